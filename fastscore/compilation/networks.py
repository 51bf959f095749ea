"""Sorting networks written out for one length of list, so that they run in registers.

Each is a small function of its own, which kernels call by its address. So one cached kernel serves every
length, and a new length costs only the compilation of its network.
"""

import functools
from typing import Any

from fastscore.compilation import cache
from fastscore.compilation.jit import backend, primitive

# Longer networks overflow the instruction cache; shorter lists fill no chunk.
LENGTHS = range(4, 129)


@functools.cache
def network_address(length: int, itemsize: int, by_column: bool) -> int:
    """The network for floats of `itemsize` bytes: adjacent within a row, or `by_column` across the rows."""
    return cache.address_of(
        "network",
        repr((length, itemsize, by_column)),
        cache.source_digest(__name__),
        lambda: backend("networks").network(length, itemsize, by_column),
    )


@primitive
def run_network(address: int, items: Any, starts: Any, row: int, step: int, copy: Any) -> Any:
    """Sort the lists of WIDTH rows into `copy`. False means that an item is NaN, and the copy void."""
