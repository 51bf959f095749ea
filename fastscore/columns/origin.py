"""Where rows came from, for messages and for seeded draws."""

from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


class Cells(Protocol):
    """The points of a grid that a batch's rows are, by the rows' offsets."""

    def numbers(self, offsets: NDArray[np.int64]) -> NDArray[np.int64]:
        """Their positions in the long table that the grid stands for."""

    def described(self, offset: int) -> str: ...


class Origin(NamedTuple):
    """Where a batch's first row lies."""

    file: str | None = None
    row: int | None = 0  # in its file or table; None for forecasts gathered from many rows
    position: int | None = None  # in the whole input, where that is known
    kept: NDArray[np.int64] | None = None  # after a filter, each row's offset from `row` and `position`
    cells: Cells | None = None

    def offsets(self, rows: int) -> NDArray[np.int64]:
        """How far each of a batch's rows lies from `row` and `position`."""
        return np.arange(rows) if self.kept is None else self.kept


Located = tuple[pa.RecordBatch, Origin]
