"""Some vectors and their ensembles, in the form in which the kernels read them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from fastscore.compilation import float64, inline, int64, outline, reads
from fastscore.compilation.lanes import WIDTH, Bits, Lanes, all_lanes, lane, lane_numbers, where
from fastscore.compilation.memory import aligned_array, gather, gather_four, load, prefetch, store

Floats = NDArray[np.float64]


class Block(NamedTuple):
    """Member i of component k of row r is items[starts[r] + k component_step + i member_step]."""

    items: NDArray[Any]
    starts: NDArray[np.int64]
    component_step: int
    member_step: int
    components: int
    members: int
    y: Floats  # rows x components, flat
    shares: Floats  # the members' weights, which sum to 1: rows x members, flat, or one row for all

    @classmethod
    def of(
        cls, members: NDArray[Any], rows: tuple[NDArray[np.intp], ...], y: Floats, shares: Floats
    ) -> "Block":
        """The `rows` of `members`, whose last two axes are components and members. They are not copied."""
        steps = [stride // members.itemsize for stride in members.strides]
        reach = [step * (size - 1) for step, size in zip(steps, members.shape, strict=True)]
        lowest = members[tuple(slice(None, None, -1 if step < 0 else 1) for step in steps)]
        items = as_strided(lowest, (sum(map(abs, reach)) + 1,), (members.itemsize,), writeable=False)
        starts = sum(index * step for index, step in zip(rows, steps, strict=False))
        starts = np.asarray(starts - sum(min(span, 0) for span in reach), np.int64)
        return cls(
            items, starts, steps[-2], steps[-1], y.shape[1], shares.shape[1], y.ravel(), shares.ravel()
        )


def block_kind(dtype: Any) -> Any:
    return Block._make([reads(dtype.type), reads(int64), *[int64] * 4, reads(float64), reads(float64)])


@inline
def clamped(first: int, stop: int) -> Bits:
    """first, first + 1, ... in the lanes. The last number before `stop` repeats."""
    numbers = lane_numbers() + first
    return where(numbers < stop, numbers, stop - 1)


@inline
def own_row(table: Any, row: Any, length: int) -> Any:
    """Where `row` starts in a flat table that may have just one row for all."""
    return row * (length if len(table) > length else 0)


@outline
def copy_members(
    block: Block, starts: Bits, count: int, centre: Lanes, factor: Lanes, copy: Any, first: int, step: int
) -> None:
    """Store (member - centre) factor for `count` members from `starts`, each at its place in `copy`."""
    items, member_step, start = block.items, block.member_step, lane(starts, 0)
    if all_lanes(starts - lane_numbers() == start):
        for member in range(count):
            store(copy, first + member * step, (load(items, start + member * member_step) - centre) * factor)
    elif member_step == 1 and count >= 4:
        ahead = start + 2 * WIDTH * (lane(starts, 1) - start)  # the lanes of the call after next
        for four in range(0, count, 4):
            member = min(four, count - 4)
            for line in range(0, 4 * WIDTH, 8):
                prefetch(items, ahead + four * WIDTH + line)
            for offset, values in enumerate(gather_four(items, starts, member)):
                store(copy, first + (member + offset) * step, (values - centre) * factor)
    else:
        for member in range(count):
            store(
                copy, first + member * step, (gather(items, starts, member * member_step) - centre) * factor
            )


@outline
def copy_shares(block: Block, rows: Bits, copy: Any) -> None:
    """The weights of each member in WIDTH rows, side by side."""
    starts = own_row(block.shares, rows, block.members)
    for member in range(block.members):
        store(copy, member * WIDTH, gather(block.shares, starts, member))


def room(vectors: int) -> Floats:
    """Zeros for so many `Lanes`."""
    zeros = aligned_array(vectors * WIDTH)
    zeros.fill(0.0)
    return zeros
