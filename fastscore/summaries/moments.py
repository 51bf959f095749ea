"""Weighted means and spreads that merge without cancellation, overflow or underflow.

No sum of values or of squares is kept. A group's state holds only averages, each the size of the data:

- its weights: their TOTAL, counted in a UNIT that is a power of two near the largest of them, and their
  VARIETY, 1 - sum(w**2) / sum(w)**2, which is (n - 1) / n for equal weights;
- for each score: the mean as CENTRE + OFFSET (two floats, so that two close means have an accurate
  difference), the root mean squared deviation SPREAD, and the number of INFINITE values.
"""

import math

import numpy as np

from fastscore.compilation import float64, inline, int32, int64, kernel, outline, reads, writes
from fastscore.compilation.lanes import WIDTH, lane, splat
from fastscore.compilation.memory import load

WEIGHT_FIELDS = ("unit", "total", "variety")
UNIT, TOTAL, VARIETY = range(3)
MOMENT_FIELDS = ("centre", "offset", "spread", "infinite")
CENTRE, OFFSET, SPREAD, INFINITE = range(4)

# Between these, squares that count neither overflow nor lose digits to underflow.
_SMALLEST_SQUARE, _LARGEST_SQUARE = 1e-280, 1e280


@outline
def _power_sums(values: np.ndarray, weights: np.ndarray, scale: float, centre: float) -> tuple[float, float]:
    """The sums of w d and w d**2, where d = scale * value - centre. No weights means 1 for each."""
    weighted = len(weights) > 0
    whole = len(values) - len(values) % WIDTH
    first = second = 0.0
    if whole:
        firsts = seconds = splat(0.0)
        for start in range(0, whole, WIDTH):
            deviations = load(values, start) * scale - centre
            terms = deviations * load(weights, start) if weighted else deviations
            firsts = firsts + terms
            seconds = seconds + terms * deviations
        for index in range(WIDTH):
            first += lane(firsts, index)
            second += lane(seconds, index)
    for row in range(whole, len(values)):
        deviation = values[row] * scale - centre
        term = deviation * weights[row] if weighted else deviation
        first += term
        second += term * deviation
    return first, second


@inline
def _power_of_two(size: float) -> float:
    """A power of two near `size`, whose reciprocal is a normal number too."""
    return math.ldexp(1.0, min(max(math.frexp(size)[1] - 1, -1000), 1000))


@kernel(writes(float64), reads(int64), writes(float64, 2))
def weigh(weights: np.ndarray, starts: np.ndarray, state: np.ndarray) -> None:
    """Restate each group's positive weights in its unit. Group g has rows starts[g] to starts[g + 1]."""
    for group in range(len(state)):
        own = weights[starts[group] : starts[group + 1]]
        if not len(own):
            continue
        largest = 0.0
        for weight in own:
            largest = max(largest, weight)
        unit = _power_of_two(largest)
        for row in range(len(own)):
            own[row] *= 1.0 / unit
        total, squares = _power_sums(own, own[:0], 1.0, 0.0)
        variety = 1.0 - squares / total**2
        if variety < 0.5:
            # One weight dominates and the subtraction cancels: sum the cross terms instead.
            before = pairs = 0.0
            for weight in own:
                pairs += weight * before
                before += weight
            variety = 2.0 * pairs / total**2
        state[group, UNIT], state[group, TOTAL], state[group, VARIETY] = unit, total, variety


@outline
def _centred(
    values: np.ndarray, weights: np.ndarray, total: float, scale: float
) -> tuple[float, float, float]:
    """The centre, offset and variance of scale * values."""
    centre = _power_sums(values, weights, scale, 0.0)[0] / total
    first, second = _power_sums(values, weights, scale, centre)
    if (first / total) ** 2 > 1e-3 * second / total:
        # The values differ by little more than the rounding of their mean.
        centre += first / total
        first, second = _power_sums(values, weights, scale, centre)
    offset = first / total
    return centre, offset, second / total - offset**2


@kernel(reads(float64), reads(float64), reads(int64), reads(float64, 2), int64, writes(float64, 3))
def describe(
    values: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    weight_state: np.ndarray,
    score: int,
    state: np.ndarray,
) -> None:
    """Fill in one score's moments for each group."""
    for group in range(len(state)):
        start, stop = starts[group], starts[group + 1]
        if start == stop:
            continue
        own, own_weights, total = values[start:stop], weights[start:stop], weight_state[group, TOTAL]
        unit = 1.0
        centre, offset, variance = _centred(own, own_weights, total, 1.0)
        if not _SMALLEST_SQUARE < variance < _LARGEST_SQUARE:
            largest = not_finite = 0.0
            for value in own:
                largest = max(largest, abs(value))
                if not math.isfinite(value):
                    not_finite += value
                    state[group, score, INFINITE] += math.isinf(value)
            if not_finite != 0.0:
                state[group, score, CENTRE], state[group, score, SPREAD] = not_finite, abs(not_finite)
                continue
            unit = _power_of_two(largest)
            centre, offset, variance = _centred(own, own_weights, total, 1.0 / unit)
        state[group, score, CENTRE], state[group, score, OFFSET] = centre * unit, offset * unit
        state[group, score, SPREAD] = math.sqrt(max(variance, 0.0)) * unit


@inline
def _merge_moments(major: np.ndarray, minor: np.ndarray, p: float, q: float, merged: np.ndarray) -> None:
    """Chan, Golub and LeVeque's update for shares p >= q. `merged` may be either of the others."""
    infinite = major[INFINITE] + minor[INFINITE]
    if math.isfinite(major[CENTRE]) and math.isfinite(minor[CENTRE]):
        # Halved, because the whole difference can overflow.
        half_gap = (0.5 * minor[CENTRE] - 0.5 * major[CENTRE]) + 0.5 * (minor[OFFSET] - major[OFFSET])
        step = 2.0 * q * half_gap + major[OFFSET]
        centre = major[CENTRE] + step
        taken = centre - major[CENTRE]
        offset = (major[CENTRE] - (centre - taken)) + (step - taken)
        within = math.hypot(math.sqrt(p) * major[SPREAD], math.sqrt(q) * minor[SPREAD])
        spread = math.hypot(within, 2.0 * math.sqrt(p * q) * half_gap)
    else:
        centre = major[CENTRE] + minor[CENTRE]
        offset, spread = 0.0, abs(centre)
    merged[CENTRE], merged[OFFSET], merged[SPREAD], merged[INFINITE] = centre, offset, spread, infinite


@kernel(
    reads(int32),
    *(reads(int64, 2), reads(float64, 2), writes(float64, 3), reads(float64, 2)),
    *(writes(int64, 2), writes(float64, 2), writes(float64, 3), writes(float64, 2)),
)
def merge_rows(
    codes: np.ndarray,
    counts: np.ndarray,
    weights: np.ndarray,
    moments: np.ndarray,
    histogram: np.ndarray,
    all_counts: np.ndarray,
    all_weights: np.ndarray,
    all_moments: np.ndarray,
    all_histogram: np.ndarray,
) -> None:
    """Merge each row of the first four arrays into row codes[row] of the last four, which start as zeros."""
    for row in range(len(codes)):
        group = codes[row]
        for status in range(counts.shape[1]):
            all_counts[group, status] += counts[row, status]
        if weights[row, TOTAL] == 0.0:
            continue
        unit = max(all_weights[group, UNIT], weights[row, UNIT])
        old_scale, new_scale = all_weights[group, UNIT] / unit, weights[row, UNIT] / unit
        old, new = all_weights[group, TOTAL] * old_scale, weights[row, TOTAL] * new_scale
        p, q = old / (old + new), new / (old + new)
        variety = p * p * all_weights[group, VARIETY] + q * q * weights[row, VARIETY] + 2.0 * p * q
        all_weights[group, UNIT], all_weights[group, TOTAL], all_weights[group, VARIETY] = (
            unit,
            old + new,
            variety,
        )
        for score in range(moments.shape[1]):
            merged, added = all_moments[group, score], moments[row, score]
            major, minor = (merged, added) if p >= q else (added, merged)
            _merge_moments(major, minor, max(p, q), min(p, q), merged)
        for bin in range(histogram.shape[1]):
            all_histogram[group, bin] = (
                all_histogram[group, bin] * old_scale + histogram[row, bin] * new_scale
            )
