"""The variogram score's sum over pairs of components.

Short vectors lie side by side in the lanes. A long one has WIDTH of its components there, which meet each
earlier component in turn; its strips of components go to any thread.
"""

import functools
from typing import Any

import numpy as np

from fastscore.compilation import Kernel, float64, inline, int64, outline, reads, writes
from fastscore.compilation.lanes import WIDTH, Bits, Lanes, fma, lane_numbers, lane_sum, splat, sqrt, where
from fastscore.compilation.memory import gather, load, store
from fastscore.scoring.vectors.blocks import (
    Block,
    Floats,
    block_kind,
    clamped,
    copy_members,
    copy_shares,
    own_row,
    room,
)
from fastscore.special.elementary import exp, log, sqrt_by_products
from fastscore.system.threads import ordered_map

_LONG = 96  # components
_STRIP = 256  # components in a thread's task


def variogram_sums(block: Block, order: float, pair_weights: Floats, threads: int) -> Floats:
    """Each row's score. `pair_weights` is rows x components x components, flat, one row for all, or empty."""
    rows, dtype = len(block.starts), block.items.dtype
    if block.components < _LONG:
        sums = np.zeros(rows + WIDTH)
        copy = room(block.components * (block.members + 1))
        _kernel(_short, dtype)(block, order, pair_weights, 0, copy, room(block.members), sums)
        return sums[:rows]

    def strip(first: int) -> Floats:
        sums = np.zeros(rows)
        _kernel(_long, dtype)(
            block, order, pair_weights, first, room(2 * block.members + 2), room(block.members), sums
        )
        return sums

    return functools.reduce(np.add, ordered_map(strip, range(0, block.components, _STRIP), threads))


@outline
def _any_power(gap: Lanes, order: float) -> Lanes:
    return exp(order * log(gap))


@inline
def _gap(copy: Any, first: int, second: int, member: int) -> Lanes:
    return abs(load(copy, first + member * WIDTH) - load(copy, second + member * WIDTH))


@inline
def _power(gap: Lanes, order: float) -> Lanes:
    if order == 0.5:
        return sqrt(gap)
    return gap if order == 1.0 else gap * gap if order == 2.0 else _any_power(gap, order)


@inline
def _miss(copy: Any, first: int, second: int, shares: Any, members: int, order: float) -> Lanes:
    """The members' mean |x_k - x_l|^p less the outcome's, which is stored as one more member."""
    total, other, paired = splat(0.0), splat(0.0), members - members % 2 if order == 0.5 else 0
    for member in range(0, paired, 2):  # one root in the divider, and meanwhile one in the multipliers
        total = fma(sqrt(_gap(copy, first, second, member)), load(shares, member * WIDTH), total)
        root = sqrt_by_products(_gap(copy, first, second, member + 1))
        other = fma(root, load(shares, (member + 1) * WIDTH), other)
    for member in range(paired, members):
        total = fma(_power(_gap(copy, first, second, member), order), load(shares, member * WIDTH), total)
    return (total + other) - _power(_gap(copy, first, second, members), order)


@inline
def _weight(pair_weights: Any, start: Any, first: Any, second: Bits, count: int) -> Lanes:
    """That of a pair in both of its orders."""
    if not len(pair_weights):
        return splat(2.0)
    forth, back = start + first * count + second, start + second * count + first
    return gather(pair_weights, forth, 0) + gather(pair_weights, back, 0)


def _short(block: Block, order: float, pair_weights: Any, _: int, copy: Any, shares: Any, sums: Any) -> None:
    count, members = block.components, block.members
    step = (members + 1) * WIDTH
    for row in range(0, len(block.starts), WIDTH):
        rows = clamped(row, len(block.starts))
        starts, weights_start = gather(block.starts, rows, 0), own_row(pair_weights, rows, count * count)
        if row == 0 or len(block.shares) > members:
            copy_shares(block, rows, shares)
        total = splat(0.0)
        for second in range(count):
            where_from = starts + second * block.component_step
            copy_members(block, where_from, members, splat(0.0), splat(1.0), copy, second * step, WIDTH)
            store(copy, second * step + members * WIDTH, gather(block.y, rows * count, second))
            for first in range(second):
                miss = _miss(copy, first * step, second * step, shares, members, order)
                weight = _weight(pair_weights, weights_start, first, (rows & 0) + second, count)
                total = fma(miss * weight, miss, total)
        store(sums, row, total)


def _long(
    block: Block, order: float, pair_weights: Any, strip: int, copy: Any, shares: Any, sums: Any
) -> None:
    count, members = block.components, block.members
    step = (members + 1) * WIDTH
    for row in range(len(sums)):
        start, weights_start = block.starts[row], own_row(pair_weights, row, count * count)
        copy_shares(block, (lane_numbers() & 0) + row, shares)
        total = splat(0.0)
        for component in range(strip, min(strip + _STRIP, count), WIDTH):
            seconds, numbers = clamped(component, count), lane_numbers() + component
            where_from = seconds * block.component_step + start
            copy_members(block, where_from, members, splat(0.0), splat(1.0), copy, step, WIDTH)
            store(copy, step + members * WIDTH, gather(block.y, seconds, row * count))
            for first in range(min(component + WIDTH, count) - 1):
                own = start + first * block.component_step
                for member in range(members):
                    store(copy, member * WIDTH, block.items[own + member * block.member_step])
                store(copy, members * WIDTH, block.y[row * count + first])
                miss = _miss(copy, 0, step, shares, members, order)
                weight = _weight(pair_weights, weights_start, first, seconds, count)
                total += where((numbers > first) & (numbers < count), miss * weight * miss, 0.0)
        sums[row] = lane_sum(total)


@functools.cache
def _kernel(function: Any, dtype: Any) -> Kernel:
    return Kernel(function, (block_kind(dtype), float64, reads(float64), int64, *[writes(float64)] * 3))
