"""The PIT histogram without random draws: each row is spread evenly over its interval."""

import numpy as np

from fastscore.compilation import float64, inline, int32, kernel, reads, writes
from fastscore.compilation.lanes import WIDTH, as_bits, floor, lane, maximum, minimum
from fastscore.compilation.memory import load
from fastscore.summaries.group_sums import group_of


@inline
def _bin(position: float, bins: int) -> int:
    # Written so that even NaN lands inside the histogram.
    position = position if position < bins - 1.0 else bins - 1.0
    return np.uint32(position if position > 0.0 else 0.0)  # type: ignore[return-value]


@inline
def _add(sums: np.ndarray, errors: np.ndarray, bin: int, term: float) -> None:
    """Kahan's summation: many equal fractions would all round the same way."""
    term -= errors[bin]
    total = sums[bin] + term
    errors[bin] = (total - sums[bin]) - term
    sums[bin] = total


@kernel(reads(float64), reads(float64), reads(float64), reads(int32), writes(float64, 2), writes(float64, 2))
def spread_over_bins(
    lower: np.ndarray,
    upper: np.ndarray,
    weights: np.ndarray,
    codes: np.ndarray,
    histogram: np.ndarray,
    errors: np.ndarray,
) -> bool:
    """Add up each group's weight in each bin, and say whether any interval was more than a point.

    An empty `upper` says that none is.
    """
    bins = histogram.shape[1]
    has_atoms = False
    for row in range(len(upper)):
        has_atoms |= lower[row] != upper[row]
    if not has_atoms and not len(weights):
        whole = len(lower) - len(lower) % WIDTH
        for start in range(0, whole, WIDTH):
            positions = maximum(minimum(load(lower, start) * bins, bins - 1.0), 0.0)
            numbers = as_bits(floor(positions) + 2.0**52)  # whose low bits are now the whole number
            for offset in range(WIDTH):
                histogram[group_of(codes, start + offset), np.uint32(lane(numbers, offset))] += 1.0
        for row in range(whole, len(lower)):
            histogram[group_of(codes, row), _bin(lower[row] * bins, bins)] += 1.0
        return False
    for row in range(len(lower)):
        group = group_of(codes, row)
        weight = weights[row] if len(weights) else 1.0
        low = lower[row] * bins
        high = upper[row] * bins if has_atoms else low
        if not low < high:
            _add(histogram[group], errors[group], _bin(low, bins), weight)
            continue
        for bin in range(_bin(low, bins), _bin(high, bins) + 1):
            share = (min(high, bin + 1.0) - max(low, float(bin))) / (high - low)
            _add(histogram[group], errors[group], bin, weight * share)
    return has_atoms
