"""The widths and coverages of central intervals, which a diagnosis shows beside its tests."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastscore.columns.grouping import places_among
from fastscore.families.tabulated.ranks import LEVEL_SLACK
from fastscore.scoring.plan import Plan
from fastscore.summaries import Summary
from fastscore.summaries.scorer import Summarizer

USUAL_PERCENTS = (50.0, 90.0)
_MOST_UNUSUAL = 3


def percents_for(levels: np.ndarray) -> set[float]:
    """The intervals to show for some quantiles: the usual two, or else all of a few, or the nearest."""
    ends = np.round(200 * (levels - 0.5), 3)
    allowed = ends[(ends > 0) & (ends < 100) & np.isin(-ends, ends)].tolist()
    if len(allowed) <= _MOST_UNUSUAL and not {*USUAL_PERCENTS} <= {*allowed}:
        return {*allowed}
    return {min(allowed, key=lambda percent: abs(percent - usual)) for usual in USUAL_PERCENTS}


def interval_summarizers(
    plan: Plan, percents: Collection[float], by: tuple[str, ...], weights: str | None
) -> dict[float, Summarizer]:
    """Apart from the other scores: a row whose few quantiles lack an interval is still valid."""
    summarizers, scale = {}, (plan.scaled_by, plan.transform)
    for percent in percents:
        with suppress(ValueError):  # the family has no quantiles at all
            scores = [f"width_{percent:g}", f"coverage_{percent:g}"]
            own = Plan(plan.forecast, plan.observed, scores, "null", (), None, *scale)
            summarizers[percent] = Summarizer(own, by, weights, 1)
    return summarizers


@dataclass(frozen=True)
class Sharpness:
    """A summary for each interval, by its percent. `a + b` merges two."""

    summaries: Mapping[float, Summary]

    def __add__(self, other: Sharpness) -> Sharpness:
        both = {p: one + other.summaries[p] for p, one in self.summaries.items() if p in other.summaries}
        return Sharpness({**self.summaries, **other.summaries, **both})

    def columns(self, whole: Summary) -> dict[str, pa.ChunkedArray]:
        """For each of the groups of `whole`. A mean over only some of its rows would not describe a group."""
        columns: dict[str, pa.ChunkedArray] = {}
        for _, part in sorted(self.summaries.items()):
            table = part.table
            if len(table) < len(whole.table):
                places = places_among(whole.table.select(whole.by), table.select(whole.by))
                table = table.take(pa.array(places, mask=places >= len(table)))
            is_partial = pc.less(table["n"], whole.table["n"])
            columns |= {name: pc.if_else(is_partial, None, table[name]) for name in part.scores}
        return columns


def ensemble_notes(sizes: Collection[int]) -> list[str]:
    """What coverage to expect of small ensembles, whose intervals run from one member to another."""

    def ideal(size: int, percent: float) -> float:
        first, last = (math.ceil((50 + side * percent / 2) / 100 * size * LEVEL_SLACK) for side in (-1, 1))
        return (last - first) / (size + 1)

    return [
        f"An ideal ensemble of {size} members has "
        + " and ".join(f"coverage_{percent:g} = {ideal(size, percent):.2f}" for percent in USUAL_PERCENTS)
        + ". The tests allow for its size."
        for size in (sorted({min(sizes), max(sizes)}) if sizes else ())
        if any(abs(100 * ideal(size, percent) - percent) >= 0.5 for percent in USUAL_PERCENTS)
    ]
