"""Models stacked under a column. Each row is scored where it lies, and only its scores move to its case."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fastscore.calls.comparison.case_means import CaseMeans, keyed_means, numbered, reduce_means, score_means
from fastscore.calls.comparison.grids import off_grid
from fastscore.calls.comparison.model_scorer import ABSENT, OFF_GRID, ModelScorer, is_scored
from fastscore.columns.arrays import plain_batch, to_float64
from fastscore.columns.hashing import hash_keys
from fastscore.columns.origin import Origin
from fastscore.columns.schemas import unused_name
from fastscore.columns.types import is_numeric, plain_schema
from fastscore.sources.source import Source
from fastscore.summaries import Summary
from fastscore.tables.regroup import regroup

_SAME_OUTCOME = 1e-6  # relative; one model's file may hold it as float32


def stacked_cells(
    source: Source, scorer: ModelScorer, model: str, keys: Sequence[str], threads: int | None
) -> CaseMeans:
    plan = scorer.plan
    case = tuple(name for name in dict.fromkeys([*keys, *plan.key]) if name != model)
    steps = _Steps(scorer, model, tuple(keys), case, plain_schema(source.select([*case, model])))
    scored = source.map(list(dict.fromkeys([*plan.columns, *case, model])), steps.score, steps.scored_schema)
    matched = regroup(scored, case, steps.scored_schema.names, steps.match, steps.matched_schema, threads)
    (*found, line_up, models, states), cases, means = reduce_means(
        matched, steps.matched_schema.names, steps.summarize, threads=threads
    )

    # From a row for each cell and model to a column for each model.
    numbers = [str(n) for n in range(len(keys) + 1)]
    cells, cell = numbered(pa.record_batch([*found, line_up], names=numbers), numbers)
    names = models.drop_null().unique().sort()
    named = np.asarray(models.is_valid())
    place = cell[named], np.asarray(pc.index_in(models.drop_null(), names))

    def widened(values: NDArray, absent: float) -> NDArray:
        wide = np.full((len(cells), len(names)), absent, values.dtype)
        wide[place] = values[named]
        return wide

    crossing = means[-1] if plan.forecast.may_cross else 0.0
    return CaseMeans(
        keys=pa.record_batch(cells.columns[:-1], names=list(keys)),
        models=names,
        cases=widened(cases, 0).max(axis=1, initial=0),
        states=widened(np.asarray(states), ABSENT),
        crossing=[round(count) for count in widened(crossing * cases, 0).sum(axis=0)],
        **score_means(plan, [widened(values, np.nan) for values in means[: len(plan.terms)]]),
    )


@dataclass(frozen=True)
class _Steps:
    """The three things done to batches. After the labels come a state, some extra columns and the scores."""

    scorer: ModelScorer
    model: str
    keys: tuple[str, ...]
    case: tuple[str, ...]
    labels: pa.Schema  # of the case's columns and the model

    def _schema(self, labels: Sequence[str], *extra: pa.DataType) -> pa.Schema:
        stem = unused_name("added", self.labels.names)
        kinds = [pa.int8(), *extra, *[pa.float64()] * self.scorer.measures]
        added = [pa.field(f"{stem}{n}", kind) for n, kind in enumerate(kinds)]
        return pa.schema([*map(self.labels.field, labels), *added])

    @property
    def scored_schema(self) -> pa.Schema:
        return self._schema(self.labels.names, pa.int64(), pa.float64())

    @property
    def matched_schema(self) -> pa.Schema:
        return self._schema([*self.keys, self.model], pa.int64())

    def score(self, batch: pa.RecordBatch, origin: Origin) -> pa.RecordBatch:
        """The extra columns are the grid's fingerprint and the outcome."""
        states, grids, scores = self.scorer(batch, origin)
        observed = batch[self.scorer.plan.observed]
        outcomes = to_float64(observed) if is_numeric(observed.type) else hash_keys([observed]).astype(float)
        labels = plain_batch(batch.select(self.labels.names)).columns
        return pa.record_batch([*labels, states, grids, outcomes, *scores], schema=self.scored_schema)

    def match(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Given whole cases, make the one extra column their line-up: a hash of their models and states."""
        states, grids, outcomes, *scores = batch.columns[len(self.labels) :]
        cases, case = numbered(batch, self.case)
        self._check(batch, case, np.flatnonzero(is_scored(np.asarray(states))), to_float64(outcomes))
        states = pa.array(np.where(off_grid(case, np.asarray(grids)), OFF_GRID, states), pa.int8())
        line_ups = np.zeros(len(cases), np.int64)
        # A sum ignores the order of rows. hash_keys does not mix in its last column, so one more follows.
        np.add.at(line_ups, case, hash_keys([batch[self.model], states, states]))
        labels = [batch[name] for name in (*self.keys, self.model)]
        return pa.record_batch([*labels, states, line_ups[case], *scores], schema=self.matched_schema)

    def summarize(self, batch: pa.RecordBatch, origin: Origin) -> Summary:
        *keys, model, states, line_up = batch.columns[: len(self.keys) + 3]
        scores = batch.columns[len(self.keys) + 3 :]
        return keyed_means([*keys, line_up, model, states], list(map(to_float64, scores)))

    def _check(self, batch: pa.RecordBatch, case: NDArray, scored: NDArray, outcomes: NDArray) -> None:
        def refuse(rows: NDArray, problem: str) -> None:
            if len(rows):
                where = ", ".join(f"{name}={batch[name][rows[0]]}" for name in self.labels.names)
                raise ValueError(f"the forecast with {where} {problem}")

        nameless = np.asarray(batch[self.model].is_null(nan_is_null=True))
        refuse(scored[nameless[scored]], "has no model")
        advice = "; is a column that identifies a case missing from key=?"
        entry = numbered(batch, self.labels.names)[1]
        repeated = (np.bincount(entry)[entry] > 1) & ~nameless
        refuse(np.flatnonzero(repeated), f"is there more than once{advice}")
        outcome_of_case = np.zeros(len(batch))
        outcome_of_case[case[scored]] = outcomes[scored]
        agrees = np.isclose(outcomes[scored], outcome_of_case[case[scored]], rtol=_SAME_OUTCOME, atol=0)
        refuse(scored[~agrees], f"has another outcome than a rival's{advice}")
