"""Join a truth that is too large for memory: on disk, or among the workers of Spark or Dask."""

import operator
import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from fastscore.scoring.plan import Origin
from fastscore.sources.local import LocalSource, OpenStream
from fastscore.sources.piece import Piece
from fastscore.sources.source import Source, select_fields
from fastscore.tables import spill
from fastscore.tables.outcomes import Join, Outcomes, Sighting
from fastscore.tables.regroup import regroup, unused_name
from fastscore.tables.values import plain_batch, plain_schema


class JoinedOnDisk(LocalSource):
    """Only keys go through DuckDB. The forecasts are read again, and so keep their order and types."""

    def __init__(self, inner: LocalSource, truth: LocalSource, join: Join, threads: int | None) -> None:
        self._inner, self._truth, self._join, self._threads = inner, truth, join, threads

    @property
    def schema(self) -> pa.Schema:
        return self._inner.schema.append(self._join.observed)

    def select(self, columns: Iterable[str]) -> pa.Schema:
        names = list(columns)
        self._inner.select(self._inputs(names))
        return select_fields(self.schema, names)

    def pieces(self, columns: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Piece]:
        join, results, seen = self._join, self._results(), Sighting()
        ahead = pa.schema([join.observed, join.observed]).empty_table()
        stamp = (
            secrets.token_hex()
        )  # to see whether so large a truth has changed would cost as much as the join
        for piece in self._inner.pieces(self._inputs(columns), labels):
            part = piece.part and replace(piece.part, stamp=stamp, is_independent=False)
            for batch, origin in piece.read():
                while len(ahead) < len(batch):
                    ahead = pa.concat_tables([ahead, pa.Table.from_batches([next(results)])])
                outcomes, rivals = (column.combine_chunks() for column in ahead[: len(batch)].columns)
                ahead = ahead[len(batch) :]
                batch = batch.append_column(join.observed, join.agreed(batch, outcomes, rivals)[0])
                seen = seen if seen.has_match else seen | _sight(join, batch, origin)
                yield Piece(partial(iter, [(batch.select(columns), origin)]), part)
        join.require_match(seen)

    def restore(self, schema: pa.Schema, open_stream: OpenStream) -> Any:
        return self._inner.restore(schema, open_stream)

    def _inputs(self, columns: Sequence[str]) -> list[str]:
        own = (name for name in columns if name != self._join.observed.name)
        return list(dict.fromkeys((*own, *self._join.keys.names)))

    def _results(self) -> Iterator[pa.RecordBatch]:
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
        tables = {"forecasts": (numbered, self._numbered(numbered)), "truth": (join.truth_schema, truth)}
        return spill.query(sql, tables, pa.schema([join.observed, join.observed]), self._threads)

    def _numbered(self, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        start = 0
        for batch, _ in self._inner.batches(self._join.keys.names):
            numbers = pa.array(np.arange(start, start := start + len(batch)))
            yield pa.RecordBatch.from_arrays([*self._join.keys_of(batch), numbers], schema=schema)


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
