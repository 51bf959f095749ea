"""Join outcomes from a second table. Every forecast stays, once: without a match, its outcome is null."""

import functools
import operator
from collections.abc import Mapping, Sequence
from functools import partial

import pyarrow as pa

from fastscore.columns.arrays import blanked, plain, plain_batch, widen_batch
from fastscore.columns.matching import as_compared, differs
from fastscore.columns.origin import Origin
from fastscore.columns.schemas import empty_batch, internal
from fastscore.columns.types import plain_schema
from fastscore.columns.values import is_missing, show, show_row
from fastscore.errors import unknown
from fastscore.sources.frames.arrow import read_table
from fastscore.sources.local import LocalSource
from fastscore.sources.source import GREATEST, LEAST, Source, extremes
from fastscore.sources.steps import Step
from fastscore.tables.join_keys import JoinKey
from fastscore.tables.lookup import Lookup
from fastscore.tables.unmatched import KeyProfile, check_unmatched

IN_MEMORY_ROWS = 2_000_000

_SAMPLE_ROWS = 1000
_OUTCOME = internal("outcome")

_Count = tuple[int, list[pa.RecordBatch]]  # rows, and some of the first


class Truth:
    """A table of outcomes. Up to `IN_MEMORY_ROWS` it is looked up in memory; beyond, the engine joins it."""

    def __init__(
        self, truth: Source, data: Source, on: Mapping[str, str], stored: str, observed: str
    ) -> None:
        """The truth's column `stored` is to become the data's column `observed`."""
        _check_names(truth, data, on, stored, observed)
        schema = plain_schema(truth.select([*on.values(), stored]))
        kind = schema.field(stored).type
        if pa.types.is_nested(kind):
            raise ValueError(f"column {stored!r} of truth= must hold single values, not {kind}")
        self._observed = pa.field(observed, pa.float64() if kind == pa.null() else kind)
        self._stored_name, self._is_rounded = stored, stored in truth.mixed_widths
        batches, is_whole = _first_rows(truth, schema.names)
        rows = pa.concat_batches(
            [widen_batch(plain_batch(b), schema) for b in batches or [empty_batch(schema)]]
        )
        keys = [JoinKey.between(data, ours, truth, theirs) for ours, theirs in on.items()]
        self._keys = [key.knowing(rows[key.theirs], data.schema.field(key.ours).type) for key in keys]
        self._compared = pa.schema([key.field for key in keys])
        self._source, self._lookup = truth, None
        if is_whole:
            self._source = LocalSource(read_table(pa.table(rows)))
            names = [*self._compared.names, _OUTCOME]
            compared = pa.record_batch(self._truth_step.function(rows, Origin()), names)
            self._lookup = Lookup(self._keys, extremes(self._compared.names, _OUTCOME, compared))

    def checked(self, data: Source) -> Source:
        """Refuse forecasts of which none has a match. A large truth tells only once it is joined."""
        return self._checked(data, self._lookup) if self._lookup else data

    def join(self, data: Source, columns: Sequence[str], threads: int | None) -> Source:
        """`data` with the outcomes. Of its own columns, at least `columns` remain."""
        ours = tuple(key.ours for key in self._keys)
        if self._lookup:
            both = pa.schema([(LEAST, self._observed.type), (GREATEST, self._observed.type)])
            joined = data.with_step(Step(ours, both, self._lookup))
        elif isinstance(data, type(self._source)):
            keyed = data.with_step(Step(ours, self._compared, partial(_forecast_keys, self._keys)))
            truth = self._source.with_step(self._truth_step)
            joined = keyed.join(truth, self._compared.names, _OUTCOME, [*columns, *ours], threads)
            joined = self._checked(joined, None)
        else:
            raise ValueError(
                "so large a truth= must be on the same engine as the forecasts: local, Dask or Spark"
            )
        agreed = partial(_agreed, ours, self._stored_name, self._is_rounded)
        return joined.with_step(Step((*ours, LEAST, GREATEST), pa.schema([self._observed]), agreed))

    @property
    def _truth_step(self) -> Step:
        reads = (*(key.theirs for key in self._keys), self._stored_name)
        gives = self._compared.append(self._observed.with_name(_OUTCOME))
        return Step(reads, gives, partial(_truth_columns, self._keys, self._stored_name, self._observed.type))

    def _checked(self, data: Source, lookup: Lookup | None) -> Source:
        """Locally, this reads only as far as the first match. A stream is watched as it goes by."""
        columns = [key.ours for key in self._keys] + ([] if lookup else [LEAST])
        profile, seen = partial(_forecast_profile, self._keys, lookup), [KeyProfile()]

        def watch(batch: pa.RecordBatch, origin: Origin) -> list[pa.Array]:
            if not seen[-1].has_match:
                seen.append(profile(batch, origin))
            return [batch[columns[0]]]

        def judge() -> None:
            ours = functools.reduce(operator.or_, seen)
            if ours.rows and not ours.has_match:
                theirs = [key.theirs for key in self._keys]
                truth = self._source.reduce(theirs, partial(_truth_profile, self._keys), operator.or_)
                check_unmatched(self._keys, ours, truth)

        if not isinstance(data, LocalSource):
            seen.append(data.reduce(columns, profile, operator.or_))
        elif data.reader.is_single_use:
            return data.with_step(Step(tuple(columns), data.select(columns[:1]), watch)).with_final_check(
                judge
            )
        else:
            for located in data.batches(columns):
                seen = [seen[0] | profile(*located)]
                if seen[0].has_match:
                    break
        judge()
        return data


def _check_names(truth: Source, data: Source, on: Mapping[str, str], stored: str, observed: str) -> None:
    ours, theirs = set(data.schema.names), truth.schema.names
    if not on:
        shared = ", ".join(repr(name) for name in theirs if name in ours)
        raise ValueError(f"truth= needs on=, the columns to join on; both tables have: {shared or 'none'}")
    for name in (*on.values(), stored):
        if name not in theirs:
            raise unknown("column", name, theirs, "truth=")
    if observed in ours:
        raise ValueError(
            f"column {observed!r} is in the data as well as in truth=: rename or drop one of them"
        )


def _forecast_keys(keys: Sequence[JoinKey], batch: pa.RecordBatch, origin: Origin) -> list[pa.Array]:
    return [key.of_forecasts(batch[key.ours]) for key in keys]


def _truth_columns(
    keys: Sequence[JoinKey], stored: str, kind: pa.DataType, batch: pa.RecordBatch, origin: Origin
) -> list[pa.Array]:
    outcomes = plain(batch[stored])
    outcomes = (
        as_compared(outcomes, kind) if outcomes.type != kind else blanked(outcomes, is_missing(outcomes))
    )
    return [*(key.compared(batch[key.theirs]) for key in keys), outcomes]


def _agreed(
    on: Sequence[str], name: str, is_rounded: bool, batch: pa.RecordBatch, origin: Origin
) -> list[pa.Array]:
    """The outcomes, unless the truth holds two for one of the forecasts."""
    least, greatest = plain(batch[LEAST]), plain(batch[GREATEST])
    if (conflicts := differs(least, greatest, is_rounded)).any():
        row = int(conflicts.argmax())
        raise ValueError(
            f"truth= has conflicting values of {name!r} for ({show_row(batch, row, on)}): "
            f"{show(least[row])} and {show(greatest[row])}. Is a column missing from on=?"
        )
    return [least]


def _forecast_profile(
    keys: Sequence[JoinKey], lookup: Lookup | None, batch: pa.RecordBatch, origin: Origin
) -> KeyProfile:
    outcomes = lookup(batch, origin)[0] if lookup else batch[LEAST]
    return KeyProfile.of(keys, [batch[key.ours] for key in keys], outcomes.null_count < len(batch))


def _truth_profile(keys: Sequence[JoinKey], batch: pa.RecordBatch, origin: Origin) -> KeyProfile:
    return KeyProfile.of(keys, [batch[key.theirs] for key in keys])


def _first_rows(truth: Source, columns: Sequence[str]) -> tuple[list[pa.RecordBatch], bool]:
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
