"""The steps with which a kernel reads WIDTH rows of its inputs."""

from typing import Any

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
from fastscore.compilation.memory import gather, gather_four, load, prefetch, store
from fastscore.compilation.networks import run_network
from fastscore.families.items import Items
from fastscore.scoring.checks import is_between, is_nan, is_sound, no_suspects, suspect_outside
from fastscore.scoring.draws import Counter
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
def longest(size: int, lists: tuple[Any, ...], row: int) -> int:
    lengths = lists[2]
    for position in range(row, row + WIDTH):
        size = max(size, lengths[position])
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


@outline
def _copy_even(values: Any, start: Bits, step: int, size: int, copy: Any) -> None:
    first = lane(start, 0)
    if all_lanes(start == first):  # one list for all rows
        for position in range(size):
            store(copy, position * WIDTH, values[first + position * step])
    elif step == 1 and size >= 4:
        ahead = first + max(2 * WIDTH * size, 256)  # rows usually follow each other
        for block in range(0, size, 4):
            position = min(block, size - 4)
            for offset in range(0, 4 * WIDTH, 8):
                prefetch(values, ahead + block * WIDTH + offset)
            for offset, column in enumerate(gather_four(values, start, position)):
                store(copy, (position + offset) * WIDTH, column)
    else:
        for position in range(size):
            store(copy, position * WIDTH, gather(values, start, position * step))


@outline
def _copy_ragged(
    values: Any, start: Bits, step: int, size: int, length: Bits, padding: float, copy: Any
) -> None:
    for position in range(size):
        value = gather(values, where(length > position, start + position * step, 0), 0)
        store(copy, position * WIDTH, where(length > position, value, padding))


@inline
def read_items(
    lists: tuple[Any, ...], row: int, size: int, low: float, high: float, padding: float, skips_missing: bool
) -> Items:
    """Turn WIDTH rows' lists on their side, so that each lane holds one row."""
    values, starts, lengths, step, copy, network, network_size = lists
    start, length = load(starts, row), load(lengths, row)
    if size and all_lanes(length == size):
        fits = size == network_size and (step == 1 or all_lanes(start - lane_numbers() == starts[row]))
        is_sorted = fits and run_network(network, values, starts, row, step, copy)
        suspects = no_suspects()
        if is_sorted:
            suspects = suspect_outside(suspects, load(copy, 0), low, high, False)
            suspects = suspect_outside(suspects, load(copy, (size - 1) * WIDTH), low, high, False)
        else:
            _copy_even(values, start, step, size, copy)
            for position in range(size):
                suspects = suspect_outside(suspects, load(copy, position * WIDTH), low, high, False)
        if is_sound(suspects):
            everywhere = lane_numbers() >= 0
            return Items(copy, size, splat(size), everywhere, ~everywhere, False, is_sorted)
    else:
        _copy_ragged(values, start, step, size, length, padding, copy)
    return _inspect(copy, size, from_index(length), low, high, skips_missing)


@inline
def items_valid(items: Items) -> Mask:
    return items.valid


@inline
def items_missing(items: Items) -> Mask:
    return items.missing
