"""Move lanes to and from contiguous 1-D arrays. NUMBA_BOUNDSCHECK=1 checks these accesses too."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastscore.compilation.jit import primitive
from fastscore.compilation.lanes import Bits, Lanes

# How many rows ahead to prefetch in each of many columns, which are more streams than a CPU follows.
COLUMN_LOOKAHEAD = 128


def aligned_array(size: int) -> NDArray[np.float64]:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    spare = np.empty(size + 7)
    return spare[-spare.__array_interface__["data"][0] // 8 % 8 :][:size]


@primitive
def load(array: Any, index: int) -> Lanes:
    """array[index : index + WIDTH]: `Lanes` from float32 or float64, `Bits` from signed integers."""


@primitive
def load_anew(array: Any, index: int) -> Any:
    """The one number array[index], read each time, since another thread may change it."""


@primitive
def store(array: Any, index: int, values: Lanes) -> Any:
    """array[index : index + WIDTH] = values, for float64 or 64-bit integers."""


@primitive
def gather(array: Any, indices: Bits, offset: int) -> Lanes:
    """array[indices + offset]. The indices must be in bounds in every lane, also in rows that are NaN."""


@primitive
def gather_four(array: Any, indices: Bits, offset: int) -> Any:
    """A tuple of `gather` of floats at `offset` and the three offsets after it, in far fewer instructions."""


@primitive
def scatter_add(array: Any, slots: Any, index: int, values: tuple[Lanes, ...]) -> Any:
    """For each lane in turn, add its n `values` to the n floats from array[n * slots[index + lane]] on.

    n is a multiple of 4.
    """


@primitive
def prefetch(array: Any, index: int) -> Any:
    """Start to bring what `load` would read into the cache. It is only a hint, so any index is harmless."""
