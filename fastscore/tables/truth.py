"""Join outcomes from a second table. Every forecast stays, once: without a match, its outcome is null."""

import operator
from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa

from fastscore.columns.arrays import plain_batch
from fastscore.columns.origin import Origin
from fastscore.columns.schemas import empty_batch
from fastscore.columns.types import plain_type, shared_type
from fastscore.errors import unknown
from fastscore.sources.arrow import ArrowReader, lazy_reader
from fastscore.sources.local import LocalSource
from fastscore.sources.source import Source
from fastscore.tables.large_truth import JoinedOnDisk, joined_by_exchange
from fastscore.tables.outcomes import Join, Outcomes, Sighting
from fastscore.tables.steps import Amendment, with_step

IN_MEMORY_ROWS = 2_000_000
_SAMPLE_ROWS = 1000

_Count = tuple[int, list[pa.RecordBatch]]  # rows, and some of the first


class Truth:
    """A table of outcomes. Up to `IN_MEMORY_ROWS`, it is held in memory and sent with every task."""

    def __init__(self, truth: Source, source: Source, observed: str, on: Sequence[str]) -> None:
        self._truth = truth
        join = _plan_join(source, truth, observed, on)
        batches, is_whole = _collect(truth, join.truth_columns)
        batches = batches or [empty_batch(truth.select(join.truth_columns))]
        rows = pa.concat_batches([plain_batch(batch) for batch in batches])
        self._join = join.knowing(rows, source.select(on))
        self._outcomes = Outcomes(self._join, join.truth_rows(rows)) if is_whole else None

    def require_match(self, source: Source, is_stream: bool) -> Source:
        """Refuse forecasts of which none has a match. Locally, this reads only as far as the first match."""
        outcomes, join = self._outcomes, self._join
        if outcomes is None:
            return source  # only the join itself can tell
        if not isinstance(source, LocalSource):
            join.require_match(source.reduce(join.keys.names, outcomes.sight, operator.or_))
            return source
        if is_stream:  # which cannot be read twice
            return ArrowReader(lazy_reader(source.schema, partial(_watched, source, outcomes, join)))
        seen = Sighting()
        for located in source.batches(join.keys.names):
            if (seen := seen | outcomes.sight(*located)).has_match:
                break
        join.require_match(seen)
        return source

    def join(self, source: Source, columns: Sequence[str], threads: int | None) -> Source:
        """`source` with the outcomes. Of its own columns, at least `columns` remain."""
        join, outcomes = self._join, self._outcomes
        if outcomes is not None:
            added = pa.schema([join.observed])
            return with_step(source, Amendment(tuple(join.keys.names), added, outcomes, outcomes.digest()))
        if isinstance(source, LocalSource) and isinstance(self._truth, LocalSource):
            return JoinedOnDisk(source, self._truth, join, threads)
        return joined_by_exchange(source, columns, self._truth, join)


def with_alias(truth: Source, name: str, alias: str) -> Source:
    """The truth with its column `name` once more, as `alias`."""
    if name not in truth.schema.names:
        raise unknown("column", name, truth.schema.names, "truth=")
    schema = pa.schema([(alias, plain_type(truth.select([name]).field(0).type))])
    return with_step(truth, Amendment((name,), schema, partial(_aliased, name, alias)))


def _aliased(name: str, alias: str, batch: pa.RecordBatch) -> pa.RecordBatch:
    return plain_batch(batch.select([name])).rename_columns([alias])


def _plan_join(source: Source, truth: Source, observed: str, on: Sequence[str]) -> Join:
    if not on:
        shared = ", ".join(repr(name) for name in truth.schema.names if name in source.schema.names)
        raise ValueError(f"truth= needs on=, the columns to join on; both tables have: {shared or 'none'}")
    for name in (*on, observed):
        if name not in truth.schema.names:
            raise unknown("column", name, truth.schema.names, "truth=")
    if observed in source.schema.names:
        raise ValueError(
            f"column {observed!r} is in the data as well as in truth=: rename or drop one of them"
        )
    keys = []
    for ours, theirs in zip(source.select(on), truth.select(on), strict=True):
        kind = shared_type(ours.type, theirs.type)
        if kind is None or pa.types.is_nested(kind):
            raise ValueError(
                f"cannot join on {ours.name!r}: it is {ours.type} in the data, {theirs.type} in truth="
            )
        keys.append((ours.name, kind))
    kind = plain_type(truth.select([observed]).field(0).type)
    if pa.types.is_nested(kind):
        raise ValueError(f"column {observed!r} of truth= must hold single values, not {kind}")
    return Join(pa.schema(keys), pa.field(observed, pa.float64() if kind == pa.null() else kind))


def _collect(truth: Source, columns: Sequence[str]) -> tuple[list[pa.RecordBatch], bool]:
    """The truth's batches, and whether those are all. Of one with too many rows, only the first."""
    if isinstance(truth, LocalSource):
        batches, rows = [], 0
        for batch, _ in truth.batches(columns):
            batches.append(batch)
            if (rows := rows + len(batch)) > IN_MEMORY_ROWS:
                return batches, False
        return batches, True
    rows, first = truth.reduce(columns, _counted, _counts_added)
    return (truth.reduce(columns, _listed, operator.add), True) if rows <= IN_MEMORY_ROWS else (first, False)


def _listed(batch: pa.RecordBatch, origin: Origin) -> list[pa.RecordBatch]:
    return [pa.concat_batches([batch])]  # a copy: a slice would pickle with all that it was cut from


def _counted(batch: pa.RecordBatch, origin: Origin) -> _Count:
    return len(batch), _listed(batch[:_SAMPLE_ROWS], origin)


def _counts_added(earlier: _Count, later: _Count) -> _Count:
    return earlier[0] + later[0], earlier[1] if earlier[0] else later[1]


def _watched(source: LocalSource, outcomes: Outcomes, join: Join) -> Iterator[pa.RecordBatch]:
    seen = Sighting()
    for batch, origin in source.batches(source.schema.names):
        seen = seen if seen.has_match else seen | outcomes.sight(batch, origin)
        yield batch
    join.require_match(seen)
