"""How a kernel gets a block of lists: where their items lie, and room to copy and sort them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscore.compilation import float32, float64, int64, networks, reads, writes
from fastscore.compilation.lanes import WIDTH
from fastscore.compilation.memory import aligned_array
from fastscore.scoring.feeds import Placed

_WORTH_A_NETWORK = 20_000  # items in a block


class Network(NamedTuple):
    address: Any
    size: Any  # of the lists that it sorts
    work: Any
    tile: Any  # values, starts and places into which scattered rows are gathered, for a network by column


class ListInput(NamedTuple):
    values: Any
    starts: Any  # of the rows, whose number is a multiple of WIDTH
    lengths: Any  # if all are equal, only WIDTH of them
    places: Any  # each item's offset from its row's start; empty if the items are adjacent
    copy: Any  # becomes the values of `Items`
    network: Network | tuple[()]  # empty for a list that no formula ever sorts


_INDICES = reads(int64)
# By the items' type, and by whether the list can be sorted.
LIST_KINDS = {
    (dtype, is_sortable): ListInput(
        reads(dtype),
        _INDICES,
        _INDICES,
        _INDICES,
        writes(float64),
        Network(int64, int64, writes(float64), (writes(dtype), _INDICES, _INDICES)) if is_sortable else (),
    )
    for dtype in (float32, float64)
    for is_sortable in (False, True)
}
_ADJACENT = np.empty(0, np.int64)
_NO_NETWORK = {
    np.dtype(dtype): Network(0, -1, np.empty(0), (np.empty(0, dtype), _ADJACENT, _ADJACENT))
    for dtype in (float32, float64)
}


def list_input(block: Placed, size: int, is_sortable: bool, sorts: bool) -> ListInput:
    """`size` is the length of the block's longest list. `sorts` says that a formula will sort the lists."""
    values, starts, lengths, step = block
    starts, lengths = _padded(starts), _padded(_distinct(lengths))
    values = values if len(values) else np.zeros(1, values.dtype)
    if isinstance(step, np.ndarray):
        places = np.resize(step, size)  # another of the forecast's lists may be longer
    else:
        places = _ADJACENT if step == 1 else np.arange(size) * step
    network, (work, room) = _NO_NETWORK[values.dtype], networks.room(size)
    if sorts and size >= networks.SHORTEST and size * len(starts) >= _WORTH_A_NETWORK:
        address = networks.network_address(size, values.itemsize, bool(len(places)))
        tile = np.empty(len(places) * WIDTH, values.dtype), np.arange(WIDTH), np.arange(len(places)) * WIDTH
        network = Network(address, size, aligned_array(work), tile)
    copy = aligned_array(room + 1)
    copy[-1] = 0.0  # not stopped
    return ListInput(values, starts, lengths, places, copy, network if is_sortable else ())


def longest_list(block: Placed) -> int:
    return int(_distinct(block[2]).max())


def _distinct(lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    return lengths if lengths.strides[0] else lengths[:1]


def _padded(numbers: NDArray[np.int64]) -> NDArray[np.int64]:
    """Whole vectors, in which the last row repeats."""
    spare = -len(numbers) % WIDTH
    return np.concatenate([numbers, numbers[-1:].repeat(spare)]) if spare else numbers
