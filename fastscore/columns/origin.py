"""Where rows came from, for messages and for seeded draws."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Origin(NamedTuple):
    """Where a batch's first row lies."""

    file: str | None = None
    row: int | None = 0  # in its file or table; None for forecasts gathered from many rows
    position: int | None = None  # in the whole input, where that is known
    kept: NDArray[np.int64] | None = None  # after a filter, each row's offset from `row` and `position`
