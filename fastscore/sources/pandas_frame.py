"""pandas DataFrames. Only the columns that a job reads are converted."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import pandas as pd
import pyarrow as pa

from fastscore.columns.schemas import select_fields
from fastscore.sources.arrow import batch_pieces
from fastscore.sources.local import LocalSource, OpenStream
from fastscore.sources.piece import Piece
from fastscore.sources.source import Extension

_ROW = "_fastscore_row"


class PandasFrame(LocalSource):
    """A frame's columns, and the named levels of its index."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame
        self._series = [(str(name), series) for name, series in frame.items()]
        taken = {name for name, _ in self._series}
        for level, name in enumerate(frame.index.names):
            if name is not None and str(name) not in taken:
                self._series.append((str(name), pd.Series(frame.index.get_level_values(level))))
        self._by_name = dict(self._series)
        self._arrays: dict[str, pa.Array | pa.ChunkedArray] = {}

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema([(name, self._type(name, series)) for name, series in self._series])

    @property
    def rows(self) -> int:
        return len(self._frame)

    def select(self, columns: Iterable[str]) -> pa.Schema:
        return self._table(select_fields(self.schema, columns).names).schema

    def pieces(self, columns: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Piece]:
        return batch_pieces(self._table(columns).to_batches())

    def restore(self, schema: pa.Schema, open_stream: OpenStream) -> pd.DataFrame:
        return super().restore(schema, open_stream).to_pandas()

    def extend(self, extension: Extension, *, threads: int | None = None) -> pd.DataFrame:
        table = self.added_columns(extension, threads)
        return self._frame.assign(**{name: table[name].to_numpy() for name in table.column_names})

    def only_flagged(self, frame: pd.DataFrame, flag: str) -> pd.DataFrame:
        """The rows of a result of `extend` in which the column `flag` is true, without that column."""
        return frame[frame[flag].to_numpy(bool)].drop(columns=flag)

    def _type(self, name: str, series: pd.Series) -> pa.DataType:
        try:
            # Python objects show their type only when they are converted.
            return self._table([name])[0].type if series.dtype == object else _to_arrow(series.iloc[:0]).type
        except (ValueError, pa.ArrowException):
            return pa.null()  # `select` explains, should the column ever be read

    def _table(self, columns: Sequence[str]) -> pa.Table:
        for name in columns:
            if name not in self._arrays:
                try:
                    self._arrays[name] = _to_arrow(self._by_name[name])
                except (pa.ArrowException, OverflowError) as error:
                    raise ValueError(f"column {name!r} does not hold values of one type: {error}") from error
        return pa.table({name: self._arrays[name] for name in columns})


class NumberedFrame(PandasFrame):
    """Rows carry their numbers, by which `restore` takes them from the frame as they were."""

    def __init__(self, frame: pd.DataFrame) -> None:
        super().__init__(frame)
        self._by_name[_ROW] = pd.Series(range(len(frame)))
        self._series.append((_ROW, self._by_name[_ROW]))

    def pieces(self, columns: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Piece]:
        # A column that Arrow cannot hold travels as nulls. If the job needed it, `select` has refused.
        kinds = dict(zip(self.schema.names, self.schema.types, strict=True))
        arrays = (
            pa.nulls(self.rows) if kinds[name] == pa.null() else self._table([name])[0] for name in columns
        )
        return batch_pieces(pa.table(list(arrays), names=list(columns)).to_batches())

    def restore(self, schema: pa.Schema, open_stream: OpenStream) -> pd.DataFrame:
        table = pa.Table.from_batches(open_stream(), schema)
        if _ROW not in schema.names:  # a long table, whose rows have been gathered
            return table.to_pandas()
        added = (name for name in schema.names if name not in self._by_name)
        rows = self._frame.iloc[table[_ROW].to_numpy()]
        return rows.assign(**{name: table[name].to_numpy() for name in added})


def _to_arrow(series: pd.Series) -> Any:
    values = series.cat.categories if isinstance(series.dtype, pd.CategoricalDtype) else series
    if isinstance(values.dtype, pd.PeriodDtype | pd.IntervalDtype):
        series = series.astype("string")  # Arrow would hold a month as its number, and a bin as a struct
    # In pandas NaN is the missing value, so a NaN key is the null group, as it is in other frames.
    return pa.array(series.sparse.to_dense() if isinstance(series.dtype, pd.SparseDtype) else series)
