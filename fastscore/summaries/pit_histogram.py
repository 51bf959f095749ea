"""The PIT histogram without random draws: each row is spread evenly over its interval."""

import numpy as np

from fastscore.compilation import float64, inline, int32, kernel, reads, writes
from fastscore.compilation.lanes import (
    WIDTH,
    Bits,
    Lanes,
    all_lanes,
    any_lane,
    as_bits,
    floor,
    lane,
    maximum,
    minimum,
)
from fastscore.compilation.memory import load
from fastscore.summaries.group_sums import group_of

_ROUNDING = 1e-13  # the share of a row that may be left out of a neighbouring bin


@inline
def _weight(weights: np.ndarray, row: int) -> float:
    return weights[row] if len(weights) else 1.0


@inline
def _bin(position: float, bins: int) -> int:
    # Written so that even NaN lands inside the histogram.
    position = position if position < bins - 1.0 else bins - 1.0
    return np.uint32(position if position > 0.0 else 0.0)  # type: ignore[return-value]


@inline
def _add(sums: np.ndarray, errors: np.ndarray, bin: int | np.uint32, term: float) -> None:
    """Kahan's summation: many equal fractions would all round the same way."""
    term -= errors[bin]
    total = sums[bin] + term
    errors[bin] = (total - sums[bin]) - term
    sums[bin] = total


@inline
def _bins(positions: Lanes, bins: int) -> tuple[Lanes, Bits]:
    """`_bin` of each, as a float and in the low bits of an integer."""
    places = floor(maximum(minimum(positions, bins - 1.0), 0.0))
    return places, as_bits(places + 2.0**52)


@inline
def _count_points(lower: np.ndarray, upper: np.ndarray, codes: np.ndarray, histogram: np.ndarray) -> int:
    """Count rows for as long as they are points, and say how many those were."""
    bins, start = histogram.shape[1], 0
    while start + WIDTH <= len(lower) and all_lanes(load(lower, start) == load(upper, start)):
        _, numbers = _bins(load(lower, start) * bins, bins)
        for offset in range(WIDTH):
            histogram[group_of(codes, start + offset), np.uint32(lane(numbers, offset))] += 1.0
        start += WIDTH
    return start


@inline
def _spread(low: float, high: float, weight: float, sums: np.ndarray, errors: np.ndarray) -> None:
    """`low` and `high` are counted in bins."""
    if not low < high:
        _add(sums, errors, _bin(low, len(sums)), weight)
        return
    for bin in range(_bin(low, len(sums)), _bin(high, len(sums)) + 1):
        _add(sums, errors, bin, weight * ((min(high, bin + 1.0) - max(low, float(bin))) / (high - low)))


@kernel(reads(float64), reads(float64), reads(float64), reads(int32), writes(float64, 2), writes(float64, 2))
def spread_over_bins(
    lower: np.ndarray,
    upper: np.ndarray,
    weights: np.ndarray,
    codes: np.ndarray,
    histogram: np.ndarray,
    errors: np.ndarray,
) -> bool:
    """Add up each group's weight in each bin, and say whether any interval was more than a point."""
    bins, has_atoms = histogram.shape[1], False
    counted = 0 if len(weights) else _count_points(lower, upper, codes, histogram)
    for start in range(counted, len(lower), WIDTH):
        if start + WIDTH <= len(lower):
            low, high = load(lower, start), load(upper, start)
            has_atoms |= any_lane(low != high)
            low, high = low * bins, high * bins
            # Often each lies within one bin but for rounding, as the ranks of m members do in m + 1 bins.
            (places, numbers), slack = _bins(0.5 * (low + high), bins), _ROUNDING * (high - low)
            if all_lanes((low >= places - slack) & (high <= places + 1.0 + slack)):
                for offset in range(WIDTH):
                    group, weight = group_of(codes, start + offset), _weight(weights, start + offset)
                    _add(histogram[group], errors[group], np.uint32(lane(numbers, offset)), weight)
                continue
        for row in range(start, min(start + WIDTH, len(lower))):
            group, weight = group_of(codes, row), _weight(weights, row)
            has_atoms |= lower[row] != upper[row]
            _spread(lower[row] * bins, upper[row] * bins, weight, histogram[group], errors[group])
    return has_atoms
