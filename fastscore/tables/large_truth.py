"""Join a truth that is too large for memory: on disk, or among the workers of Spark or Dask."""

import itertools
import operator
import secrets
import tempfile
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import IO, Any

import numpy as np
import pyarrow as pa

from fastscore.columns.arrays import plain_batch
from fastscore.columns.origin import Origin
from fastscore.columns.schemas import select_fields, unused_name
from fastscore.columns.types import plain_schema
from fastscore.sources.local import Derived, LocalSource
from fastscore.sources.piece import Part, Piece
from fastscore.sources.source import Source
from fastscore.tables import spill
from fastscore.tables.outcomes import Join, Outcomes, Sighting
from fastscore.tables.regroup import regroup


class JoinedOnDisk(Derived):
    """Only keys go through DuckDB. The forecasts wait in a temporary file, and keep their order and types."""

    def __init__(self, inner: LocalSource, truth: LocalSource, join: Join, threads: int | None) -> None:
        self._inner, self._truth, self._join, self._threads = inner, truth, join, threads
        self._result_schema = pa.schema([join.observed, join.observed])

    @property
    def schema(self) -> pa.Schema:
        return self._inner.schema.append(self._join.observed)

    def select(self, columns: Iterable[str]) -> pa.Schema:
        names = list(columns)
        self._inner.select(self._inputs(names))
        return select_fields(self.schema, names)

    def pieces(self, columns: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Piece]:
        join, seen = self._join, Sighting()
        # To see whether so large a truth has changed would cost as much as the join.
        stamp = secrets.token_hex()
        with tempfile.TemporaryFile() as file:
            spool = _Spool(file, self._inner.select(self._inputs(columns)))
            results = self._results(spool.passing(self._inner))
            # Asking for the first result fills the spool.
            ahead = pa.Table.from_batches(itertools.islice(results, 1), self._result_schema)
            for batch, origin, part in spool.replay():
                while len(ahead) < len(batch):
                    ahead = pa.concat_tables([ahead, pa.Table.from_batches([next(results)])])
                outcomes, rivals = (column.combine_chunks() for column in ahead[: len(batch)].columns)
                ahead = ahead[len(batch) :]
                batch = batch.append_column(join.observed, join.agreed(batch, outcomes, rivals)[0])
                seen = seen if seen.has_match else seen | _sight(join, batch, origin)
                part = part and replace(part, stamp=stamp, is_independent=False)
                yield Piece(partial(iter, [(batch.select(columns), origin)]), part)
            results.close()
        join.require_match(seen)

    def _inputs(self, columns: Sequence[str]) -> list[str]:
        own = (name for name in columns if name != self._join.observed.name)
        return list(dict.fromkeys((*own, *self._join.keys.names)))

    def _results(self, forecasts: Iterable[pa.RecordBatch]) -> Generator[pa.RecordBatch, None, None]:
        """An outcome and its rival for each forecast, in their order."""
        join = self._join
        keys, last = ", ".join(f"c{place}" for place in range(len(join.keys))), f"c{len(join.keys)}"
        sql = f"""
            SELECT least, nullif(greatest, least) FROM forecasts
            LEFT JOIN (SELECT {keys}, min({last}) AS least, max({last}) AS greatest FROM truth GROUP BY ALL)
            USING ({keys}) ORDER BY {last}
        """
        truth = (join.truth_rows(batch) for batch, _ in self._truth.batches(join.truth_columns))
        numbered = join.keys.append(pa.field("", pa.int64()))
        tables = {
            "forecasts": (numbered, self._numbered(forecasts, numbered)),
            "truth": (join.truth_schema, truth),
        }
        return spill.query(sql, tables, self._result_schema, self._threads)

    def _numbered(self, forecasts: Iterable[pa.RecordBatch], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        start = 0
        for batch in forecasts:
            numbers = pa.array(np.arange(start, start := start + len(batch)))
            yield pa.RecordBatch.from_arrays([*self._join.keys_of(batch), numbers], schema=schema)


class _Spool:
    """Keeps a source's batches on disk, since a second reading could give them in another order."""

    def __init__(self, file: IO[bytes], schema: pa.Schema) -> None:
        self._file, self._names = file, schema.names
        self._schema = schema.append(pa.field("", pa.int32()))  # for `Origin.kept`
        self._writer = pa.ipc.new_stream(file, self._schema)
        self._places: list[tuple[Origin, Part | None]] = []

    def passing(self, source: LocalSource) -> Iterator[pa.RecordBatch]:
        for piece in source.pieces(self._names):
            for batch, origin in piece.read():
                kept = pa.array(np.arange(len(batch)) if origin.kept is None else origin.kept, pa.int32())
                self._writer.write_batch(
                    pa.RecordBatch.from_arrays([*batch.columns, kept], schema=self._schema)
                )
                self._places.append((origin._replace(kept=None), piece.part))
                yield batch

    def replay(self) -> Iterator[tuple[pa.RecordBatch, Origin, Part | None]]:
        self._writer.close()
        self._file.seek(0)
        for batch, (origin, part) in zip(pa.ipc.open_stream(self._file), self._places, strict=True):
            kept = batch.columns[-1].to_numpy().astype(np.int64)
            yield batch.select(range(len(self._names))), origin._replace(kept=kept), part


def joined_by_exchange(source: Source, columns: Sequence[str], truth: Source, join: Join) -> Source:
    """Stack the two tables and regroup them by key, so that each batch can look its own outcomes up."""
    own = plain_schema(source.select([*columns, *join.keys.names]))
    prefix = unused_name("truth", own.names)
    extra = (*join.truth_schema.types, pa.bool_())
    stacked = pa.schema([*own, *((f"{prefix}{place}", kind) for place, kind in enumerate(extra))])
    forecasts: Any = source.map(own.names, partial(_forecast_rows, join, stacked), stacked)
    outcomes: Any = truth.map(join.truth_columns, partial(_truth_rows, join, stacked), stacked)
    if type(outcomes) is not type(forecasts):
        raise ValueError(
            "so large a truth= must be on the same engine as the forecasts: local, Dask or Spark"
        )
    key = stacked.names[len(own) : -2]
    function = partial(_look_up, join, len(own))
    joined = regroup(forecasts.followed_by(outcomes), key, stacked.names, function, own.append(join.observed))
    join.require_match(joined.reduce(join.truth_columns, partial(_sight, join), operator.or_))
    return joined


def _forecast_rows(join: Join, stacked: pa.Schema, batch: pa.RecordBatch, origin: Origin) -> pa.RecordBatch:
    extra = [*join.keys_of(batch), pa.nulls(len(batch), join.observed.type), pa.repeat(False, len(batch))]
    return pa.RecordBatch.from_arrays([*plain_batch(batch).columns, *extra], schema=stacked)


def _truth_rows(join: Join, stacked: pa.Schema, batch: pa.RecordBatch, origin: Origin) -> pa.RecordBatch:
    extra = [*join.truth_rows(batch).columns, pa.repeat(True, len(batch))]
    absent = [pa.nulls(len(batch), kind) for kind in stacked.types[: -len(extra)]]
    return pa.RecordBatch.from_arrays([*absent, *extra], schema=stacked)


def _look_up(join: Join, own: int, batch: pa.RecordBatch) -> pa.RecordBatch:
    is_truth = np.asarray(batch.columns[-1])
    truth = pa.RecordBatch.from_arrays(batch.filter(is_truth).columns[own:-1], schema=join.truth_schema)
    forecasts = batch.select(range(own)).filter(~is_truth)
    return forecasts.append_column(join.observed, Outcomes(join, truth)(forecasts)[0])


def _sight(join: Join, batch: pa.RecordBatch, origin: Origin) -> Sighting:
    return join.sight(batch, has_match=batch[join.observed.name].null_count < len(batch))
