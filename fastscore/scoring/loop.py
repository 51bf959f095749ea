"""The one row loop of all families, and the steps with which it reads and checks its inputs."""

from typing import Any

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import (
    WIDTH,
    Bits,
    Lanes,
    Mask,
    all_lanes,
    any_lane,
    as_bits,
    floor,
    lane,
    lane_numbers,
    splat,
    where,
)
from fastscore.compilation.memory import gather, load, store
from fastscore.families.items import Items
from fastscore.special.elementary import NAN, from_index

# A row's status. A higher one is FIRST_CHECK plus the number of the first check that the row fails.
SCORED, MISSING, FIRST_CHECK = 0, 1, 2


@outline
def _read_end(column: Any, row: int) -> Lanes:
    rows = lane_numbers() + row
    return gather(column, where(rows < len(column), rows, len(column) - 1), 0)


@inline
def read_column(column: Any, row: int) -> Lanes:
    """WIDTH rows of a column. The last row repeats past the end, so one value can stand for all rows."""
    if row + WIDTH <= len(column):
        return load(column, row)
    return splat(column[0]) if len(column) == 1 else _read_end(column, row)


@inline
def read_number(value: float) -> Lanes:
    return splat(value)


@inline
def read_counter(keys: Any, row: int) -> Bits:
    """Each row's key; from a single key, the numbers that follow it."""
    return lane_numbers() + (keys[0] + row) if len(keys) == 1 else _read_end(keys, row)


@inline
def longest(size: int, lists: tuple[Any, ...], row: int) -> int:
    lengths = lists[2]
    for position in range(row, row + WIDTH):
        size = max(size, lengths[position])
    return size


@inline
def is_between(value: Lanes, low: float, high: float) -> Mask:
    return (value >= low) & (value <= high)


@inline
def is_whole_between(value: Lanes, low: float, high: float) -> Mask:
    return is_between(value, low, high) & (floor(value) == value)


@inline
def doubt(so_far: Bits, value: Lanes, low: float, high: float, whole: bool) -> Bits:
    """Set the sign bit where `value` may be outside its domain. Integers do this cheaper than masks."""
    if whole or (low < 0.0 and low != -high):
        return doubt_unless(
            so_far, is_whole_between(value, low, high) if whole else is_between(value, low, high)
        )
    if low < 0.0:
        return so_far | (as_bits(high) - as_bits(abs(value)))
    return so_far | (as_bits(value) - as_bits(low)) | (as_bits(high) - as_bits(value))


@inline
def doubt_unless(so_far: Bits, holds: Mask) -> Bits:
    return so_far | as_bits(where(holds, 0.0, -1.0))


@inline
def no_doubt() -> Bits:
    return as_bits(0.0)


@inline
def is_sound(doubts: Bits) -> bool:
    return all_lanes(doubts >= 0)


@inline
def is_nan(value: Lanes) -> Mask:
    return value != value


@outline
def _inspect(copy: Any, size: int, length: Lanes, low: float, high: float, skips_missing: bool) -> Items:
    valid, gaps = length > 0.0, splat(0.0)
    for position in range(size):
        value, present = load(copy, position * WIDTH), length > position
        valid &= is_between(value, low, high) | is_nan(value) | ~present
        gaps += where(present & is_nan(value), 1.0, 0.0)
    missing = (gaps == length) | ((gaps > 0.0) & (not skips_missing))
    return Items(copy, size, length, valid & ~missing, missing, any_lane(gaps > 0.0))


@inline
def read_items(
    lists: tuple[Any, ...], row: int, size: int, low: float, high: float, padding: float, skips_missing: bool
) -> Items:
    """Turn WIDTH rows' lists on their side, so that each lane holds one row."""
    values, starts, lengths, step, copy = lists
    start, length = load(starts, row), load(lengths, row)
    if size and all_lanes(length == size):
        # Counting in floats spares the packing of masks.
        inside = splat(0.0)
        for position in range(size):
            value = gather(values, start, position * step)
            inside += where(value >= low, where(value <= high, 1.0, 0.0), 0.0)
            store(copy, position * WIDTH, value)
        if all_lanes(inside == size):
            return Items(copy, size, splat(size), inside > 0.0, inside < 0.0, False)
    else:
        for position in range(size):
            present = length > position
            value = gather(values, where(present, start + position * step, 0), 0)
            store(copy, position * WIDTH, where(present, value, padding))
    return _inspect(copy, size, from_index(length), low, high, skips_missing)


@inline
def items_valid(items: Items) -> Mask:
    return items.valid


@inline
def items_missing(items: Items) -> Mask:
    return items.missing


@inline
def first_failure(holds: Mask, code: float, later: Lanes) -> Lanes:
    return where(holds, later, code)


@inline
def missing_first(missing: Mask, later: Lanes) -> Lanes:
    return where(missing, MISSING, later)


@outline
def _finish(output: Any, row: int, values: Lanes, codes: Lanes) -> None:
    values = where(codes == SCORED, values, NAN)
    if row + WIDTH <= len(output):
        store(output, row, values)
    else:
        for position in range(len(output) - row):
            output[row + position] = lane(values, position)


@outline
def _record(status: Any, row: int, codes: Lanes) -> int:
    unscored = 0
    for position in range(min(WIDTH, len(status) - row)):
        status[row + position] = code = int(lane(codes, position))
        unscored += code != SCORED
    return unscored


def row_loop(graph: Any) -> Any:
    """The loop around `graph`, which gives WIDTH rows' results, whether they are sound, and their status.

    The loop returns the number of rows not scored. `status` must start as zeros.
    """

    def rows(inputs: tuple[Any, ...], outputs: tuple[Any, ...], status: Any) -> int:
        unscored = 0
        for row in range(0, len(status), WIDTH):
            results, (sound,), (codes,) = graph((row,) + inputs)  # noqa: RUF005
            if sound and row + WIDTH <= len(status):
                for number in range(len(outputs)):
                    store(outputs[number], row, results[number])
            else:
                for number in range(len(outputs)):
                    _finish(outputs[number], row, results[number], codes)
                unscored += _record(status, row, codes)
        return unscored

    return rows
