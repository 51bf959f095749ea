"""The two means of the energy score: of the members' distances from the outcome, and from each other.

Members are copied as their differences from the outcome, and their distances come from differences again. A
Gram matrix would be quicker, but it cancels on fields such as pressure. Short vectors lie side by side in the
lanes. A long one has its components there, and is cut into pieces that fit the cache and go to any thread.
"""

import functools
import itertools
from typing import Any

import numpy as np

from fastscore.compilation import Kernel, float64, inline, int64, kernel, outline, reads, writes
from fastscore.compilation.lanes import WIDTH, Lanes, fma, lane_numbers, lane_sum, splat, sqrt, where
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
from fastscore.special.elementary import sqrt_by_products
from fastscore.system.threads import ordered_map

_TILE = 3  # members on each side of a tile of pairs
_TILE_FITS = WIDTH == 16  # only AVX-512 has the registers for all nine sums at once
_PANEL = 96  # members on each side of a long vector's table of pairs
_STEPS = 31  # `Lanes` of components in cache at once; with 32, all members would fall in the same cache sets
_SEGMENT = 32 * _STEPS * WIDTH  # components in a thread's task


def is_long(components: int, members: int) -> bool:
    """It depends on the shape alone, so that a vector gets the same bits in any batch."""
    return components >= 96 or (components >= 8 and components * members > 1 << 16)


def mean_distances(block: Block, roots: Floats, threads: int) -> Floats:
    """Each row's sum of w_i |x_i - y|, and of w_i w_j |x_i - x_j| over i < j.

    `roots` multiply the components: rows x components, flat, or one row for all.
    """
    rows, size = len(block.starts), -(-block.members // _TILE) * _TILE
    if not is_long(block.components, block.members):
        sums = np.zeros((2, rows + WIDTH))
        copy, shares = room(size * block.components), room(size)
        _short_kernel(block.items.dtype)(block, roots, copy, shares, *sums)
        return sums[:, :rows]

    segments = range(0, block.components, _SEGMENT)
    is_whole = len(segments) == 1

    def piece(task: tuple[int, int, int]) -> Floats:
        """Whole vectors give their sums at once. A segment gives only its share of each squared distance."""
        height, width = (-(-min(size - first, _PANEL) // WIDTH) * WIDTH for first in task[:2])
        table, own = np.zeros((1 if is_whole else rows, height, width)), np.zeros((2, rows * is_whole))
        copy = room(2 * min(size, _PANEL) * _STEPS)
        _long_kernel(block.items.dtype)(block, roots, task, copy, table, own)
        return own if is_whole else table

    panels = list(itertools.combinations_with_replacement(range(0, block.members, _PANEL), 2))
    pieces = ordered_map(piece, ((*pair, start) for pair in panels for start in segments), threads)
    sums = np.zeros((2, rows))
    for pair in panels:
        total = functools.reduce(np.add, itertools.islice(pieces, len(segments)))
        if is_whole:
            sums += total
        else:
            _add_all_roots(total, block.shares, block.members, pair, sums)
    return sums


@inline
def _add_squares(a: Lanes, b: tuple[Lanes, ...], sums: tuple[Lanes, ...]) -> tuple[Lanes, ...]:
    first, second, third = a - b[0], a - b[1], a - b[2]
    return fma(first, first, sums[0]), fma(second, second, sums[1]), fma(third, third, sums[2])


@inline
def _three(copy: Any, first: int, step: int) -> tuple[Lanes, ...]:
    return load(copy, first), load(copy, first + step), load(copy, first + 2 * step)


@inline
def _line(copy: Any, a: int, b: int, length: int, step: int) -> tuple[Lanes, ...]:
    sums: tuple[Lanes, ...] = splat(0.0), splat(0.0), splat(0.0)
    for offset in range(0, length, WIDTH):
        sums = _add_squares(load(copy, a + offset), _three(copy, b + offset, step), sums)
    return sums


@inline
def _tile(copy: Any, a: int, b: int, length: int, step: int) -> tuple[Any, ...]:
    """The squared distances of the three members from `a` on to each of the three from `b` on."""
    if not _TILE_FITS:
        return (
            _line(copy, a, b, length, step),
            _line(copy, a + step, b, length, step),
            _line(copy, a + 2 * step, b, length, step),
        )
    top = middle = bottom = splat(0.0), splat(0.0), splat(0.0)
    for offset in range(0, length, WIDTH):
        others = _three(copy, b + offset, step)
        top = _add_squares(load(copy, a + offset), others, top)
        middle = _add_squares(load(copy, a + step + offset), others, middle)
        bottom = _add_squares(load(copy, a + 2 * step + offset), others, bottom)
    return top, middle, bottom


@inline
def _squared_norm(copy: Any, first: int, length: int) -> Lanes:
    total = splat(0.0)
    for offset in range(first, first + length, WIDTH):
        total = fma(load(copy, offset), load(copy, offset), total)
    return total


@inline
def _add_distances(squares: tuple[Lanes, ...], shares: tuple[Lanes, ...], total: Lanes) -> Lanes:
    # The divider takes two roots while the multipliers, which would otherwise wait for it, take the third.
    total = fma(sqrt(squares[1]), shares[1], fma(sqrt(squares[0]), shares[0], total))
    return fma(sqrt_by_products(squares[2]), shares[2], total)


def _short(block: Block, roots: Any, copy: Any, shares: Any, errors: Any, spreads: Any) -> None:
    count, step = block.components, block.components * WIDTH
    for row in range(0, len(block.starts), WIDTH):
        rows = clamped(row, len(block.starts))
        starts = gather(block.starts, rows, 0)
        if row == 0 or len(block.shares) > block.members:
            copy_shares(block, rows, shares)
        for component in range(count):
            y, root = (
                gather(block.y, rows * count, component),
                gather(roots, own_row(roots, rows, count), component),
            )
            where_from = starts + component * block.component_step
            copy_members(block, where_from, block.members, y, root, copy, component * WIDTH, step)
        error, spread = splat(0.0), splat(0.0)
        for a in range(0, block.members, _TILE):
            own = _three(shares, a * WIDTH, WIDTH)
            norms = (
                _squared_norm(copy, a * step, step),
                _squared_norm(copy, (a + 1) * step, step),
                _squared_norm(copy, (a + 2) * step, step),
            )
            error = _add_distances(norms, own, error)
            within = _tile(copy, a * step, a * step, step, step)
            top = fma(sqrt(within[0][1]), own[1], sqrt(within[0][2]) * own[2])
            middle, bottom = sqrt(within[1][2]) * own[2], splat(0.0)
            for b in range(a + _TILE, block.members, _TILE):
                squares, theirs = (
                    _tile(copy, a * step, b * step, step, step),
                    _three(shares, b * WIDTH, WIDTH),
                )
                top = _add_distances(squares[0], theirs, top)
                middle = _add_distances(squares[1], theirs, middle)
                bottom = _add_distances(squares[2], theirs, bottom)
            spread += fma(top, own[0], fma(middle, own[1], bottom * own[2]))
        store(errors, row, error)
        store(spreads, row, spread)


@inline
def _copy_panel(
    block: Block, roots: Any, row: int, first: int, start: int, stop: int, copy: Any, at: int
) -> None:
    """Components `start` to `stop` of a panel's members. The lanes past the end hold 0."""
    count = min(block.members - first, _PANEL)
    for component in range(start, stop, WIDTH):
        components = clamped(component, stop)
        y = gather(block.y, components, row * block.components)
        root = gather(roots, components, own_row(roots, row, block.components))
        root = where(lane_numbers() + component < stop, root, 0.0)
        starts = components * block.component_step + (block.starts[row] + first * block.member_step)
        copy_members(block, starts, count, y, root, copy, at + component - start, _STEPS * WIDTH)


def _long(block: Block, roots: Any, task: tuple[int, int, int], copy: Any, tables: Any, sums: Any) -> None:
    """Add a segment's squared distances between two panels to `tables`, or finish each row into `sums`."""
    first, second, segment = task
    step, end = _STEPS * WIDTH, min(segment + _SEGMENT, block.components)
    other = 0 if first == second else len(copy) // 2
    height, width = min(block.members - first, _PANEL), min(block.members - second, _PANEL)
    for row in range(len(block.starts)):
        table = tables[0 if sums.size else row]
        for start in range(segment, end, step):
            length = min(step, end - start)
            _copy_panel(block, roots, row, first, start, start + length, copy, 0)
            if other:
                _copy_panel(block, roots, row, second, start, start + length, copy, other)
            for a in range(0, height, _TILE):
                for b in range(0 if other else a, width, _TILE):
                    squares = _tile(copy, a * step, other + b * step, length, step)
                    _add_sums(table[a], b, squares[0])
                    _add_sums(table[a + 1], b, squares[1])
                    _add_sums(table[a + 2], b, squares[2])
            for a in range(0 if other else height):  # the diagonal holds the distances from the outcome
                table[a, a] += lane_sum(_squared_norm(copy, a * step, length))
        if sums.size:
            _add_roots(table, block.shares, block.members, (first, second), row, sums)
            for a in range(len(table)):
                for b in range(0, table.shape[1], WIDTH):
                    store(table[a], b, 0.0)


@inline
def _add_sums(line: Any, first: int, squares: tuple[Lanes, ...]) -> None:
    line[np.uint64(first)] += lane_sum(squares[0])  # unsigned, or each index would be tested for its sign
    line[np.uint64(first + 1)] += lane_sum(squares[1])
    line[np.uint64(first + 2)] += lane_sum(squares[2])


@outline
def _add_roots(table: Any, shares: Any, members: int, panels: tuple[int, int], row: int, sums: Any) -> None:
    first, second = panels
    own, height, spread = own_row(shares, row, members), min(members - first, _PANEL), splat(0.0)
    for b in range(0, min(members - second, _PANEL), WIDTH):
        theirs, total = lane_numbers() + (second + b), splat(0.0)
        for a in range(min(height, second + b + WIDTH - first)):
            distances = where(theirs > first + a, sqrt(load(table[a], b)), 0.0)
            total = fma(distances, shares[own + first + a], total)
        spread += where(theirs < members, total * gather(shares, clamped(second + b, members), own), 0.0)
    sums[1, row] += lane_sum(spread)
    for a in range(height if first == second else 0):
        sums[0, row] += shares[own + first + a] * np.sqrt(table[a, a])


@kernel(reads(float64, 3), reads(float64), int64, (int64, int64), writes(float64, 2))
def _add_all_roots(tables: Any, shares: Any, members: int, panels: tuple[int, int], sums: Any) -> None:
    for row in range(len(tables)):
        _add_roots(tables[row], shares, members, panels, row, sums)


@functools.cache
def _short_kernel(dtype: Any) -> Kernel:
    return Kernel(_short, (block_kind(dtype), reads(float64), *[writes(float64)] * 4))


@functools.cache
def _long_kernel(dtype: Any) -> Kernel:
    task = int64, int64, int64
    return Kernel(
        _long,
        (block_kind(dtype), reads(float64), task, writes(float64), writes(float64, 3), writes(float64, 2)),
    )
