"""Models stacked under a column. Each row is scored where it lies, and only its scores move to its case."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fastscore.calls.comparison.case_means import (
    CaseMeans,
    Roles,
    Tally,
    case_means,
    keyed_means,
    means_of,
    numbered,
)
from fastscore.calls.comparison.duels import meetings
from fastscore.calls.comparison.model_scorer import ABSENT, OFF_GRID, ModelScorer, is_scored
from fastscore.calls.comparison.peaks import Peaks, peak_rows
from fastscore.calls.levels_and_edges import off_grid
from fastscore.columns.arrays import plain_batch, to_float64
from fastscore.columns.hashing import hash_keys
from fastscore.columns.origin import Origin
from fastscore.columns.schemas import internal
from fastscore.columns.types import plain_schema
from fastscore.scoring.vectors.lists import depth_of
from fastscore.scoring.vectors.tables import row_means
from fastscore.sources.source import Source
from fastscore.sources.steps import Step
from fastscore.stats.inputs import Floats
from fastscore.tables.regions import REGION, Regions
from fastscore.tables.stacking import stack, with_name

_SAME = 1e-6  # relative; one model's file may hold an outcome or a weight as float32


def stacked_cells(
    sources: Mapping[Any, Source],
    scorers: Mapping[Any, ModelScorer],
    model: str,
    roles: Roles,
    regions: Regions | None,
    threads: int | None,
) -> CaseMeans:
    """One source under None, whose column `model` names the models; or a source for each model."""
    scorer = max(scorers.values(), key=lambda one: one.measures)  # with crossing quantiles, if any has them
    labels, scored = [*roles.case, model], {}
    for name, source in sources.items():
        own = scorers[name]
        source = source if name is None else with_name(source, model, name, own.plan.observed)
        steps = _Steps(scorer, model, roles, plain_schema(source.select(labels)))
        columns = tuple(dict.fromkeys([*own.columns, *labels]))
        scored[name] = source.with_step(Step(columns, steps.scored_schema, partial(steps.score, own)))
    held = steps.scored_schema.names
    rows = scored[None] if None in scored else stack(scored, held, labels, threads)
    # The pattern of regions is no part of a case's identity. It must merely agree among its models.
    key = tuple(name for name in roles.case if not (regions and name == REGION))
    steps = _Steps(scorer, model, roles, rows.select(labels), key)
    matched = rows.gather(key, held, steps.match, steps.matched_schema, threads)
    tally = matched.reduce(steps.matched_schema.names, steps.tally, operator.add, threads=threads)
    tally = tally.in_regions(regions, roles.by)
    (*found, line_up, models, states), cases, means = means_of(tally.cells)

    # From a row for each cell and model to a column for each model.
    numbers = [str(n) for n in range(len(roles.cell) + 1)]
    cells, cell = numbered(pa.record_batch([*found, line_up], names=numbers), numbers)
    names = models.drop_null().unique().sort()
    named = np.asarray(models.is_valid())
    place = cell[named], np.asarray(pc.index_in(models.drop_null(), names))

    def widened(values: NDArray, absent: float) -> NDArray:
        wide = np.full((len(cells), len(names)), absent, values.dtype)
        wide[place] = values[named]
        return wide

    return case_means(
        tally,
        roles,
        scorer,
        keys=cells.columns[:-1],
        models=names,
        cases=widened(cases, 0).max(axis=1, initial=0),
        states=widened(np.asarray(states), ABSENT),
        measures=[widened(values, np.nan) for values in scorer.with_crossing(means)],
    )


@dataclass(frozen=True)
class _Steps:
    """The three things done to batches. After the labels come a state, two extra columns and the measures."""

    scorer: ModelScorer
    model: str
    roles: Roles
    labels: pa.Schema  # of the case's columns and the model
    key: tuple[str, ...] = ()  # the columns by which rows are brought together

    def _schema(self, *extra: pa.DataType, values: int) -> pa.Schema:
        kinds = [pa.int8(), *extra, *[pa.float64()] * values]
        return pa.schema(
            [*self.labels, *(pa.field(internal(f"compared {n}"), kind) for n, kind in enumerate(kinds))]
        )

    @property
    def scored_schema(self) -> pa.Schema:
        return self._schema(pa.int64(), pa.float64(), values=self.scorer.measures)

    @property
    def matched_schema(self) -> pa.Schema:
        return self._schema(pa.int64(), self.labels.field(self.model).type, values=self._values)

    @property
    def _values(self) -> int:
        """Enough columns for a forecast's measures, and for the sums of a duel."""
        return max(self.scorer.measures, 0 if self.roles.order else len(self.scorer.plan.scores) + 1)

    def score(self, own: ModelScorer, batch: pa.RecordBatch, origin: Origin) -> list[pa.Array]:
        """The extra columns are the grid's fingerprint and the outcome."""
        states, grids, scores = own(batch, origin)
        scores = own.with_crossing(scores) if own.measures < self.scorer.measures else scores
        observed = batch[own.plan.observed]
        is_label = depth_of(observed.type) is None
        outcomes = hash_keys([observed]).astype(float) if is_label else row_means(observed, np.abs)
        labels = plain_batch(batch.select(self.labels.names)).columns
        return pa.record_batch([*labels, states, grids, outcomes, *scores], schema=self.scored_schema).columns

    def match(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Given whole cases, make the first extra column their line-up: a hash of their models and states.

        Only here are rivals sure to be together. So without a time or unit the sums of their duels are added
        as further rows, which have the rival in the second extra column.
        """
        batch = plain_batch(batch)
        states, grids, outcomes, *columns = batch.columns[len(self.labels) :]
        measures, case = list(map(to_float64, columns)), numbered(batch, self.roles.case)[1]
        self._check(
            batch, case, np.flatnonzero(is_scored(np.asarray(states))), to_float64(outcomes), measures
        )
        states = pa.array(np.where(off_grid(case, np.asarray(grids)), OFF_GRID, states), pa.int8())
        line_ups = np.zeros(len(batch), np.int64)
        # A sum ignores the order of rows. hash_keys does not mix in its last column, so one more follows.
        np.add.at(line_ups, case, hash_keys([batch[self.model], states, states]))
        labels, nobody = batch.columns[: len(self.labels)], pa.nulls(len(batch), batch[self.model].type)
        matched = self._matched([*labels, states, line_ups[case], nobody], measures)
        if self.roles.order:
            return matched
        return pa.concat_batches([matched, self._duels(batch, case, is_scored(np.asarray(states)), measures)])

    def _matched(self, leading: Sequence[object], values: Sequence[Floats]) -> pa.RecordBatch:
        unused = [np.zeros(len(values[0]))] * (self._values - len(values))
        return pa.record_batch([*leading, *values, *unused], schema=self.matched_schema)

    def _duels(
        self, batch: pa.RecordBatch, case: NDArray, scored: NDArray, measures: list[Floats]
    ) -> pa.RecordBatch:
        rows = np.flatnonzero(scored)
        models = batch[self.model].take(rows)
        names, row_of_case = models.unique().sort(), np.zeros(case.max(initial=-1) + 1, np.intp)
        row_of_case[case[rows]] = rows

        def widened(values: NDArray) -> NDArray:
            wide = np.zeros((len(names), len(row_of_case)), values.dtype)
            wide[np.asarray(pc.index_in(models, names), np.intp), case[rows]] = values[rows]
            return wide

        groups, weights = numbered(batch, self.roles.by)[1], self.scorer.row_weights(measures)
        losses = [*map(widened, self.scorer.losses(measures))]
        met = meetings(groups[row_of_case], widened(scored), losses, weights[row_of_case])
        labels = [batch[name].take(row_of_case[met.cases]) for name in self.roles.case]
        unused = [np.zeros(len(met.cases), kind) for kind in (np.int8, np.int64)]
        return self._matched([*labels, names.take(met.first), *unused, names.take(met.second)], met.sums)

    def tally(self, batch: pa.RecordBatch, origin: Origin) -> Tally:
        width, by = len(self.labels), self.roles.by
        duels = peaks = None
        if not self.roles.order:
            is_duel = batch.column(width + 2).is_valid()
            own, batch = batch.filter(is_duel), batch.filter(pc.invert(is_duel))
            sums = own.columns[width + 3 :][: len(self.scorer.plan.scores) + 1]
            duels = keyed_means(
                [*(own[n] for n in (*by, self.model)), own.column(width + 2)], [*map(to_float64, sums)]
            )
        states, line_up, _, *columns = batch.columns[width:]
        measures = list(map(to_float64, columns[: self.scorer.measures]))
        if self.roles.others:
            entries, losses = numbered(batch, [*by, self.model])[1], self.scorer.losses(measures)
            found = [peak_rows(entries, loss) for loss in losses]
            rows, scores = np.concatenate(found), np.arange(len(found)).repeat([*map(len, found)])
            values = np.concatenate([loss[own] for loss, own in zip(losses, found, strict=True)])
            peaks = Peaks.of(
                batch[self.model].take(rows),
                scores,
                batch.select(self.roles.case).take(rows),
                values,
                len(by),
            )
        keys = [*(batch[name] for name in self.roles.cell), line_up, batch[self.model], states]
        return Tally(keyed_means(keys, measures), duels, peaks)

    def _check(
        self, batch: pa.RecordBatch, case: NDArray, scored: NDArray, outcomes: Floats, measures: list[Floats]
    ) -> None:
        def refuse(rows: NDArray, problem: str) -> None:
            if len(rows):
                where = ", ".join(f"{name}={batch[name][rows[0]]}" for name in (*self.key, self.model))
                raise ValueError(f"the forecast with {where} {problem}")

        def unlike_a_rival(values: Floats) -> NDArray:
            of_case = np.zeros(len(batch))
            of_case[case[scored]] = values[scored]
            return scored[~np.isclose(values[scored], of_case[case[scored]], rtol=_SAME, atol=0)]

        if len(self.key) < len(self.roles.case):
            keyed = numbered(batch, self.key)[1]
            case_of = np.zeros(len(batch), np.int64)
            case_of[keyed] = case
            refuse(
                np.flatnonzero(case_of[keyed] != case),
                "lies in other regions than a rival's. A region must hold whole cases; is its column "
                "missing from key=?",
            )
        nameless = np.asarray(batch[self.model].is_null(nan_is_null=True))
        refuse(scored[nameless[scored]], "has no model")
        advice = "; is a column that identifies a case missing from key=?"
        entry = numbered(batch, self.labels.names)[1]
        repeated = (np.bincount(entry)[entry] > 1) & ~nameless
        refuse(np.flatnonzero(repeated), f"is there more than once{advice}")
        refuse(unlike_a_rival(outcomes), f"has another outcome than a rival's{advice}")
        if self.scorer.weights is not None:
            refuse(
                unlike_a_rival(measures[-1]), "has another weight than a rival's, but a weight is the case's"
            )
