"""What is done to one batch: score its rows, or sum them up. Every engine runs these same steps."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa

from fastscore.columns.arrays import from_float64
from fastscore.columns.grouping import group_rows
from fastscore.columns.keys import check_keys
from fastscore.columns.origin import Origin
from fastscore.columns.schemas import Names, as_names
from fastscore.errors import unknown
from fastscore.families import Forecast
from fastscore.scoring.plan import Plan, Scores
from fastscore.summaries.layout import Layout
from fastscore.summaries.summary import Summary
from fastscore.summaries.totals import Rows
from fastscore.summaries.weights import check_weights, weighed

MOST_BINS = 10_000
_BATCH_ROWS = 65_536


@dataclass(frozen=True)
class RowScores:
    """A batch to its scores, with null in each row that has none."""

    plan: Plan

    def __post_init__(self) -> None:
        if pooled := list(self.plan.pooled):
            raise ValueError(
                f"{pooled[0]} is a root or ratio of means, so no single row has it: "
                "ask evaluate, compare or Scorer.summarize for it"
            )

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([(name, pa.float64()) for name in self.plan.scores])

    @property
    def needs_positions(self) -> bool:
        return self.plan.needs_positions

    def check_free(self, names: Sequence[str]) -> None:
        for name in self.plan.scores:
            if name in names:
                raise ValueError(
                    f"the data has a column {name!r} already: rename it, or leave it out of scores="
                )

    def columns(self, batch: pa.RecordBatch, origin: Origin) -> list[pa.Array]:
        return self(batch, origin).columns

    def __call__(self, batch: pa.RecordBatch, origin: Origin) -> pa.RecordBatch:
        computed = self.plan.compute(batch, origin)
        arrays = [
            from_float64(values, computed.status, computed.unscored) for values in computed.values.values()
        ]
        return pa.RecordBatch.from_arrays(arrays, schema=self.schema)


class Summarizer:
    """A batch to its `Summary`."""

    def __init__(self, plan: Plan, by: tuple[str, ...], weights: str | None, bins: int) -> None:
        if isinstance(bins, bool) or not isinstance(bins, int | np.integer) or not 1 <= bins <= MOST_BINS:
            raise ValueError(f"bins must be a whole number from 1 to {MOST_BINS:,}, not {bins!r}")
        if not isinstance(weights, str | None):
            raise TypeError(f"weights= takes a column name, not a {type(weights).__name__}")
        self._plan = plan
        self._weights = weights
        bins = int(bins) if "pit" in plan.scores else 0
        self._layout = Layout(
            by, plan.scores, bins, weights is not None, plan.scaled_by, plan.transform, plan.pooled
        )
        values = [*plan.values, *([] if weights is None else [weights])]
        # The key serves only to point at an invalid forecast.
        self.labels = tuple(name for name in dict.fromkeys([*by, *plan.key]) if name not in values)
        self.columns = (*dict.fromkeys(values), *self.labels)

    def check(self, schema: pa.Schema) -> None:
        self._plan.check(schema)
        present = set(schema.names)
        for name in self.columns:
            if name not in present:
                raise unknown("column", name, schema.names)
        check_keys(schema, self._layout.by)
        check_weights(self._plan, self._weights, schema)

    def __call__(self, batch: pa.RecordBatch, origin: Origin) -> Summary:
        computed = self._plan.compute(batch, origin, draw=False, weights=self._weights)
        status, weights = computed.status, None
        if self._weights is not None:
            weights, status = weighed(self._plan, self._weights, batch, status, origin)
        values: list[Any] = [
            computed.pit_interval if name == "pit" else computed.values[name] for name in self._layout.terms
        ]
        groups = group_rows(batch, self._layout.by)
        rows = Rows(groups, status, weights, values, self._layout.bins, computed.crossing)
        return Summary(self._layout, [rows.smallest()])


class Scorer:
    """Scores Arrow batches, for a map step of your own. It pickles, and runs on the caller's thread.

    The keywords are those of `score`. A scorer sees one batch at a time, so a `seed` needs a `key`.

    Examples:
        >>> import fastscore as fs, pyarrow as pa
        >>> scorer = fs.Scorer(fs.Normal(loc="mu", scale=1), "y", scores="crps")
        >>> batch = pa.record_batch({"mu": [0.0, 1.0], "y": [0.0, 3.0]})
        >>> scorer(batch)["crps"].to_numpy().round(3)
        array([0.234, 1.453])
    """

    def __init__(
        self,
        forecast: Forecast,
        observed: str,
        *,
        scores: Scores = None,
        key: Names = None,
        seed: int | None = None,
        on_invalid: str = "raise",
        scaled_by: str | None = None,
        transform: str | None = None,
    ) -> None:
        self._plan = Plan(
            forecast, observed, scores, on_invalid, as_names(key, "key"), seed, scaled_by, transform
        )
        if self._plan.needs_positions:
            raise ValueError("a seed needs key= in a Scorer, or every batch would repeat the same draws")

    @property
    def _rows(self) -> RowScores:
        return RowScores(self._plan)

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that a batch must have."""
        return self._plan.columns

    def schema(self, given: pa.Schema) -> pa.Schema:
        """The schema of the result for batches of schema `given`, which is checked."""
        self._plan.check(given)
        self._rows.check_free(given.names)
        return pa.schema([*given, *self._rows.schema], given.metadata)

    def __call__(self, batch: pa.RecordBatch | pa.Table) -> pa.RecordBatch | pa.Table:
        """The batch, followed by a float64 column for each score."""
        schema = self.schema(_schema_of(batch))
        if isinstance(batch, pa.Table):
            scores = pa.Table.from_batches([self._rows(*part) for part in _parts(batch)], self._rows.schema)
        else:
            scores = self._rows(batch, Origin())
        return type(batch).from_arrays([*batch.columns, *scores.columns], schema=schema)

    def summarize(
        self,
        batch: pa.RecordBatch | pa.Table,
        by: Names = None,
        *,
        weights: str | None = None,
        bins: int = 10,
    ) -> Summary:
        """The batch's summary, to be added to those of the other batches."""
        summarizer = Summarizer(self._plan, as_names(by, "by"), weights, bins)
        summarizer.check(_schema_of(batch))
        parts = _parts(pa.table(batch.select(summarizer.columns)))
        return reduce(operator.add, (summarizer(*part) for part in parts))


def _schema_of(batch: Any) -> pa.Schema:
    if not isinstance(batch, pa.RecordBatch | pa.Table):
        raise TypeError(f"a Scorer takes a pyarrow RecordBatch or Table, not a {type(batch).__name__}")
    return batch.schema


def _parts(table: pa.Table) -> list[tuple[pa.RecordBatch, Origin]]:
    batches = table.to_batches(_BATCH_ROWS) or [pa.RecordBatch.from_pylist([], table.schema)]
    rows = np.cumsum([0, *map(len, batches[:-1])])
    return [(batch, Origin(row=int(row))) for batch, row in zip(batches, rows, strict=True)]
