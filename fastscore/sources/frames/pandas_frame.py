"""pandas DataFrames."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fastscore.sources.reader import Frame, Piece, as_table, batch_pieces


class PandasFrame(Frame):
    """A frame's columns, and the named levels of its index."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame
        listed = [(str(name), series) for name, series in frame.items()]
        taken = {name for name, _ in listed}
        for level, name in enumerate(frame.index.names):
            if name is not None and str(name) not in taken:
                listed.append((str(name), pd.Series(frame.index.get_level_values(level))))
        self._series = dict(listed)
        self._arrays: dict[str, pa.Array | pa.ChunkedArray] = {}
        self.schema = pa.schema([(name, self._type(name, series)) for name, series in listed])
        self.rows = len(frame)
        self.restore = lambda schema, open_stream: as_table(schema, open_stream).to_pandas()

    def check(self, columns: Sequence[str]) -> None:
        super().check(columns)
        self._table(columns)

    def pieces(self, columns: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Piece]:
        return batch_pieces(self._table(columns).to_batches())

    def attach(self, rows: np.ndarray | None, added: pa.Table) -> pd.DataFrame:
        frame = self._frame if rows is None else self._frame.iloc[rows]
        return frame.assign(**{name: added[name].to_numpy() for name in added.column_names})

    def type_notes(self) -> Mapping[bytes, bytes]:
        masked = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)
        nullable = {
            name: one.array[:0] for name, one in self._series.items() if isinstance(one.array, masked)
        }
        return pa.Schema.from_pandas(pd.DataFrame(nullable), preserve_index=False).metadata

    def _type(self, name: str, series: pd.Series) -> pa.DataType:
        try:
            # Python objects show their type only when they are converted.
            return self._table([name])[0].type if series.dtype == object else _to_arrow(series.iloc[:0]).type
        except (ValueError, pa.ArrowException):
            return pa.null()  # `check` explains, should the column ever be read

    def _table(self, columns: Sequence[str]) -> pa.Table:
        for name in columns:
            if name not in self._arrays:
                try:
                    self._arrays[name] = _to_arrow(self._series[name])
                except (pa.ArrowException, OverflowError) as error:
                    raise ValueError(f"column {name!r} does not hold values of one type: {error}") from error
        return pa.table({name: self._arrays[name] for name in columns})


def _to_arrow(series: pd.Series) -> Any:
    values = series.cat.categories if isinstance(series.dtype, pd.CategoricalDtype) else series
    if isinstance(values.dtype, pd.PeriodDtype | pd.IntervalDtype):
        series = series.astype("string")  # Arrow would hold a month as its number, and a bin as a struct
    # In pandas NaN is the missing value, so a NaN key is the null group, as it is in other frames.
    return pa.array(series.sparse.to_dense() if isinstance(series.dtype, pd.SparseDtype) else series)
