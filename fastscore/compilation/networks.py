"""Sorting networks that put the lists of WIDTH rows in order as they are read, in the lists' own precision.

Each is a small function of its own, which kernels call by its address. So one cached kernel serves every
length, and a new length costs only the compilation of its network.
"""

import functools
from typing import Any

from fastscore.compilation import cache
from fastscore.compilation.jit import backend, primitive
from fastscore.compilation.lanes import WIDTH

SHORTEST = 4  # a shorter list fills no chunk
# Up to here a network is written out for its length. A longer one would overflow the instruction cache.
LONGEST_WRITTEN_OUT = 96
RUN = 2 * WIDTH  # items of a longer list that are in registers at once
SKEW = 64  # one place is left free after so many, or items a power of two apart would evict each other


def network_address(length: int, itemsize: int, by_column: bool) -> int:
    """The network for floats of `itemsize` bytes: adjacent within a row, or `by_column` across the rows."""
    return _address(length if length <= LONGEST_WRITTEN_OUT else _capacity(length), itemsize, by_column)


def _capacity(length: int) -> int:
    return 1 << (length - 1).bit_length()


def room(length: int) -> tuple[int, int]:
    """How many float64 a network needs for its work, and for its copy."""
    return (_capacity(length) + _capacity(length) // SKEW) * WIDTH // 2, (length + RUN) * WIDTH


@functools.cache
def _address(length: int, itemsize: int, by_column: bool) -> int:
    return cache.address_of(
        "network",
        repr((length, itemsize, by_column)),
        cache.source_digest(__name__),
        lambda: backend("networks").network(length, itemsize, by_column),
    )


@primitive
def run_network(address: int, items: Any, starts: Any, places: Any, size: int, work: Any, copy: Any) -> Any:
    """Sort the lists that begin at the first WIDTH `starts` into `copy`. False means that an item is NaN.

    By column, the rows are adjacent and `places` has each item's offset.
    """
