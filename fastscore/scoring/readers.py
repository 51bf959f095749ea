"""The steps with which a kernel reads WIDTH rows of its inputs."""

from typing import Any

import numpy as np

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import (
    WIDTH,
    Bits,
    Lanes,
    Mask,
    all_lanes,
    any_lane,
    lane,
    lane_numbers,
    likely,
    splat,
    stay_a_call,
    where,
)
from fastscore.compilation.memory import (
    COLUMN_LOOKAHEAD,
    gather,
    gather_four,
    load,
    prefetch,
    store,
)
from fastscore.compilation.networks import run_network
from fastscore.families.domains import LARGEST
from fastscore.families.items import Items, is_stopped
from fastscore.scoring.checks import is_between, is_nan, is_sound, no_suspects, suspect_outside
from fastscore.scoring.draws import Counter
from fastscore.scoring.list_inputs import ListInput
from fastscore.special.elementary import from_index


@outline
def _read_end(column: Any, row: int) -> Lanes:
    stay_a_call()
    rows = lane_numbers() + row
    return gather(column, where(rows < len(column), rows, len(column) - 1), 0)


@inline
def read_column(column: Any, row: int) -> Lanes:
    """WIDTH rows of a column. The last row repeats past the end, so one value can stand for all rows."""
    if likely(row + WIDTH <= len(column)):
        return load(column, row)
    return splat(column[0]) if likely(len(column) == 1) else _read_end(column, row)


@inline
def read_number(value: float) -> Lanes:
    return splat(value)


@inline
def read_counter(keys: Any, row: int) -> Counter:
    return keys, row


@inline
def _lengths(given: Any, copy: Any, row: int) -> Bits:
    """Once the kernel is stopped, all lists are empty."""
    lengths = load(given, row if len(given) > WIDTH else 0)
    return lengths & 0 if is_stopped(copy) else lengths


@inline
def longest(size: int, lists: ListInput, row: int) -> int:
    lengths = _lengths(lists.lengths, lists.copy, row)
    if all_lanes(lengths == lane(lengths, 0)):
        return max(size, lane(lengths, 0))
    for number in range(WIDTH):
        size = max(size, lane(lengths, number))
    return size


@outline
def _inspect(copy: Any, size: int, length: Lanes, low: float, high: float, skips_missing: bool) -> Items:
    valid, gaps = length > 0.0, splat(0.0)
    for position in range(size):
        value, present = load(copy, position * WIDTH), length > position
        valid &= is_between(value, low, high) | is_nan(value) | ~present
        gaps += where(present & is_nan(value), 1.0, 0.0)
    missing = (gaps == length) | ((gaps > 0.0) & (not skips_missing))
    return Items(copy, size, length, valid & ~missing, missing, any_lane(gaps > 0.0), False)


@inline
def _place(places: Any, position: int) -> int:
    return places[position] if len(places) else position


@inline
def _are_adjacent(start: Bits) -> bool:
    return all_lanes(start - lane_numbers() == lane(start, 0))


@inline
def _keep(copy: Any, position: int, value: Lanes, suspects: Bits, low: float, high: float) -> Bits:
    store(copy, position * WIDTH, value)
    return suspect_outside(suspects, value, low, high, False)


@inline
def _copy_even(values: Any, start: Bits, places: Any, size: int, copy: Any, low: float, high: float) -> Bits:
    """Copy lists of one length, and give the lanes that may hold an invalid item."""
    first, suspects = lane(start, 0), no_suspects()
    if len(places) and _are_adjacent(start):
        total = splat(0.0)
        for position in range(size):
            index = first + places[position]
            prefetch(values, index + COLUMN_LOOKAHEAD)
            value = load(values, index)
            total, suspects = total + value, _keep(copy, position, value, suspects, low, high)
        if (low <= -LARGEST) & (high >= LARGEST):  # a NaN or an infinity shows in the sum, which costs less
            return suspect_outside(no_suspects(), total, low, high, False)
    elif all_lanes(start == first):  # one list for all rows
        for position in range(size):
            suspects = _keep(
                copy, position, splat(values[first + _place(places, position)]), suspects, low, high
            )
    elif not len(places) and size >= 4:
        ahead = first + max(2 * WIDTH * size, 256)  # rows usually follow each other
        for block in range(0, size, 4):
            position = min(block, size - 4)
            for offset, column in enumerate(gather_four(values, start, position)):
                prefetch(values, ahead + (position + offset) * WIDTH)
                suspects = _keep(copy, position + offset, column, suspects, low, high)
    else:
        for position in range(size):
            suspects = _keep(
                copy, position, gather(values, start, _place(places, position)), suspects, low, high
            )
    return suspects


@outline
def _copy_ragged(
    values: Any, start: Bits, places: Any, size: int, length: Bits, padding: float, copy: Any
) -> None:
    for position in range(size):
        value = gather(values, where(length > position, start + _place(places, position), 0), 0)
        store(copy, position * WIDTH, where(length > position, value, padding))


@inline
def _sort_even(network: Any, values: Any, starts: Any, places: Any, size: int, copy: Any) -> bool:
    """Sort lists of one length into the copy. False means that no network fits, or that an item is NaN."""
    if len(network) == 0:  # known from its type, so the rest is not even compiled
        return False
    if size != network.size:
        return False
    if not len(places) or _are_adjacent(load(starts, 0)):
        return run_network(network.address, values, starts, places, size, network.work, copy)
    tile, tile_starts, tile_places = network.tile
    for position in range(size):
        for number in range(WIDTH):
            tile[position * WIDTH + number] = values[np.uint64(starts[number] + places[position])]
    return run_network(network.address, tile, tile_starts, tile_places, size, network.work, copy)


@inline
def read_items(
    lists: ListInput, row: int, size: int, low: float, high: float, padding: float, skips_missing: bool
) -> Items:
    """Turn WIDTH rows' lists on their side, so that each lane holds one row."""
    if len(lists.places):  # among so many streams, the CPU loses track of this one
        prefetch(lists.starts, row + COLUMN_LOOKAHEAD)
    start, length, copy = load(lists.starts, row), _lengths(lists.lengths, lists.copy, row), lists.copy
    if size and all_lanes(length == size):
        is_sorted = _sort_even(lists.network, lists.values, lists.starts[row:], lists.places, size, copy)
        if is_sorted:
            suspects = suspect_outside(no_suspects(), load(copy, 0), low, high, False)
            suspects = suspect_outside(suspects, load(copy, (size - 1) * WIDTH), low, high, False)
        else:
            suspects = _copy_even(lists.values, start, lists.places, size, copy, low, high)
        if is_sound(suspects):
            everywhere = lane_numbers() >= 0
            return Items(copy, size, splat(size), everywhere, ~everywhere, False, is_sorted)
    else:
        _copy_ragged(lists.values, start, lists.places, size, length, padding, copy)
    return _inspect(copy, size, from_index(length), low, high, skips_missing)


@inline
def items_valid(items: Items) -> Mask:
    return items.valid


@inline
def items_missing(items: Items) -> Mask:
    return items.missing
