"""The steps with which a kernel checks its rows."""

from fastscore.columns.status import MISSING
from fastscore.compilation import inline
from fastscore.compilation.lanes import (
    Bits,
    Lanes,
    Mask,
    all_lanes,
    as_bits,
    floor,
    where,
)


@inline
def is_between(value: Lanes, low: float, high: float) -> Mask:
    return (value >= low) & (value <= high)


@inline
def is_whole_between(value: Lanes, low: float, high: float) -> Mask:
    return is_between(value, low, high) & (floor(value) == value)


@inline
def suspect_outside(so_far: Bits, value: Lanes, low: float, high: float, whole: bool) -> Bits:
    """Set the sign bit where `value` may be outside its domain. Integers do this cheaper than masks."""
    if whole or (low < 0.0 and low != -high):
        return suspect_unless(
            so_far, is_whole_between(value, low, high) if whole else is_between(value, low, high)
        )
    if low < 0.0:
        return so_far | (as_bits(high) - as_bits(abs(value)))
    return so_far | (as_bits(value) - as_bits(low)) | (as_bits(high) - as_bits(value))


@inline
def suspect_unless(so_far: Bits, holds: Mask) -> Bits:
    return so_far | as_bits(where(holds, 0.0, -1.0))


@inline
def no_suspects() -> Bits:
    return as_bits(0.0)


@inline
def is_sound(suspects: Bits) -> bool:
    return all_lanes(suspects >= 0)


@inline
def is_nan(value: Lanes) -> Mask:
    return value != value


@inline
def first_failure(holds: Mask, code: float, later: Lanes) -> Lanes:
    return where(holds, later, code)


@inline
def missing_first(missing: Mask, later: Lanes) -> Lanes:
    return where(missing, MISSING, later)
