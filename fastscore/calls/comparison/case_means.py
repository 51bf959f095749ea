"""What the data is reduced to: each model's mean scores in cells of cases.

A cell holds the cases of one group and time on which every model is in one state. So any set of models
shares whole cells, and a panel in which all models forecast everything has just one cell per time.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fastscore.calls.comparison.duels import Duels
from fastscore.calls.comparison.model_scorer import ModelScorer, is_scored
from fastscore.calls.comparison.peaks import Peaks
from fastscore.columns.grouping import group_rows, places_among
from fastscore.columns.schemas import internal
from fastscore.scoring.pooled import Pooled
from fastscore.stats.inputs import Floats
from fastscore.summaries import Summary
from fastscore.summaries.layout import Layout
from fastscore.summaries.totals import summed
from fastscore.tables.regions import REGION, Regions


class Roles(NamedTuple):
    """The columns that identify a case: its group's, its time's or unit's if it has one, and any `others`."""

    by: tuple[str, ...]
    order: tuple[str, ...]
    others: tuple[str, ...]

    @property
    def cell(self) -> tuple[str, ...]:
        return (*self.by, *self.order)

    @property
    def case(self) -> tuple[str, ...]:
        return (*self.cell, *self.others)


@dataclass(frozen=True)
class Tally:
    """A batch, reduced. It has `duels` only without a time or unit, and `peaks` if cells hide cases."""

    cells: Summary
    duels: Summary | None
    peaks: Peaks | None

    def __add__(self, other: Tally) -> Tally:
        duels = None if self.duels is None or other.duels is None else self.duels + other.duels
        return Tally(self.cells + other.cells, duels, self.peaks and other.peaks and self.peaks + other.peaks)

    def in_regions(self, regions: Regions | None, by: Sequence[str]) -> Tally:
        """From the patterns of the cases to their regions."""
        if regions is None:
            return self
        regroup = partial(regions.spread, by.index(REGION))
        peaks = self.peaks and self.peaks.regrouped(partial(regions.spread, 2 + by.index(REGION)))
        return Tally(self.cells.regrouped(regroup), self.duels and self.duels.regrouped(regroup), peaks)


@dataclass(frozen=True)
class CaseMeans:
    """The rows of the arrays are cells, sorted by `keys`: the columns of their group, then the time.

    Without a time or a unit, that last column is a constant.
    """

    roles: Roles
    keys: pa.RecordBatch
    models: pa.Array
    cases: NDArray[np.int64]
    weights: Floats
    states: NDArray[np.int8]  # cells x models
    means: dict[str, Floats]  # for each score, cells x models; for a pooled one, of its numerator
    crossing: list[int]  # for each model, how many of its forecasts have crossing quantiles
    pooled: Mapping[str, Pooled]
    denominators: dict[str, Floats]  # for each pooled score that has one, cells x models
    duels: Duels
    peaks: Peaks | None
    all_scores: tuple[str, ...]  # by whose numbers the peaks go, even if some are dropped from `means`


def case_means(
    tally: Tally,
    roles: Roles,
    scorer: ModelScorer,
    *,
    keys: Sequence[pa.Array],
    models: pa.Array,
    cases: NDArray[np.int64],
    states: NDArray[np.int8],
    measures: Sequence[Floats],
) -> CaseMeans:
    """From the means of the scorer's `measures`, each as cells x models."""
    plan, weights = scorer.plan, cases.astype(np.float64)
    *terms, crossing = measures[: len(plan.terms) + 1]
    if scorer.weights is not None:
        mean_weight = np.where(is_scored(states), measures[-1], 0.0).max(axis=1, initial=0.0)
        weights, terms = (
            cases * mean_weight,
            [own / np.where(measures[-1] > 0, measures[-1], np.nan) for own in terms],
        )
    means, pooled = dict(zip(plan.terms, terms, strict=True)), plan.pooled
    constant = {} if roles.order else {internal("all"): pa.array(np.zeros(len(cases), np.int8))}
    cells = pa.record_batch(dict(zip(roles.cell, keys, strict=True)) | constant)
    return CaseMeans(
        roles=roles,
        keys=cells,
        models=models,
        cases=cases,
        weights=weights,
        states=states,
        means={name: means[pooled[name].numerator if name in pooled else name] for name in plan.scores},
        crossing=np.rint(cases @ np.nan_to_num(crossing)).astype(int).tolist(),
        pooled=pooled,
        denominators={name: means[one.denominator] for name, one in pooled.items() if one.denominator},
        duels=Duels() if tally.duels is None else _duels(tally.duels, cells, roles.by, models, plan.scores),
        peaks=tally.peaks,
        all_scores=plan.scores,
    )


def _duels(
    summary: Summary, cells: pa.RecordBatch, by: Sequence[str], models: pa.Array, scores: Sequence[str]
) -> Duels:
    (*keys, first, second), _, (*wins, met) = means_of(summary)
    groups = np.zeros(len(met), np.intp)
    if by:
        groups = places_among(pa.record_batch(keys, names=list(by)), numbered(cells, by)[0])
    a, b = (np.asarray(pc.index_in(names, models), np.intp) for names in (first, second))
    return Duels(groups, a, b, {score: own / met for score, own in zip(scores, wins, strict=True)})


def keyed_means(keys: Sequence[pa.Array], values: Sequence[Floats]) -> Summary:
    """One batch's means. Columns go by number, since the user's names could be anything."""
    layout = Layout(
        tuple(f"key {n}" for n in range(len(keys))), tuple(f"value {n}" for n in range(len(values))), 0, False
    )
    groups = group_rows(pa.record_batch(list(keys), names=layout.by), layout.by)
    all_count = np.zeros(len(keys[0]), np.uint8)
    return Summary(
        layout, [summed(groups, all_count, None, dict(zip(layout.scores, values, strict=True)), 0)]
    )


def means_of(summary: Summary) -> tuple[list[Any], NDArray[np.int64], list[Floats]]:
    """The distinct keys of some `keyed_means` in order, and each one's number of rows and mean values."""
    table = summary.table
    keys = [table[name].combine_chunks() for name in summary.by]
    return keys, table["n"].to_numpy(), [table[name].to_numpy() for name in summary.scores]


def numbered(batch: pa.RecordBatch, by: Sequence[str]) -> tuple[pa.RecordBatch, NDArray[np.int64]]:
    """The distinct keys in order of first appearance, and each row's number among them."""
    groups = group_rows(batch, by)
    return groups.keys, groups.numbers(len(batch))
