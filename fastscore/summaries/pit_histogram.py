"""The PIT histogram without random draws: each row is spread evenly over its interval."""

import numpy as np

from fastscore.compilation import float64, inline, int64, kernel, reads, writes

# Rows are summed in blocks, so that rounding errors grow with neither the rows nor the blocks alone.
_BLOCK_ROWS = 1024


@inline
def _bin(position: float, bins: int) -> int:
    return int(position) if 0.0 <= position < bins else (bins - 1 if position > 0.0 else 0)


@kernel(
    *(reads(float64), reads(float64), reads(float64), reads(int64)),
    *(writes(float64), writes(float64, 2), writes(float64)),
)
def spread_over_bins(
    lower: np.ndarray,
    upper: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    block: np.ndarray,
    histogram: np.ndarray,
    squared_widths: np.ndarray,
) -> None:
    """Add up each group's weight in each bin, and its weighted squared widths. `block` is a row of zeros."""
    bins = len(block)
    weighted = len(weights) > 0
    for group in range(len(histogram)):
        for start in range(starts[group], starts[group + 1], _BLOCK_ROWS):
            squares = 0.0
            for row in range(start, min(start + _BLOCK_ROWS, starts[group + 1])):
                weight = weights[row] if weighted else 1.0
                low, high = lower[row] * bins, upper[row] * bins
                first = _bin(low, bins)
                if not low < high:
                    block[first] += weight
                    continue
                squares += weight * (upper[row] - lower[row]) ** 2
                for bin in range(first, _bin(high, bins) + 1):
                    block[bin] += weight * ((min(high, bin + 1.0) - max(low, float(bin))) / (high - low))
            squared_widths[group] += squares
            for bin in range(bins):
                histogram[group, bin] += block[bin]
                block[bin] = 0.0
