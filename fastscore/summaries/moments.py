"""Weighted means and spreads that merge without cancellation, overflow or underflow.

No sum of values or of squares is kept. A group's state holds only averages, each the size of the data:

- its weights: their TOTAL, counted in a UNIT that is a power of two of about their size, and their
  VARIETY, 1 - sum(w**2) / sum(w)**2, which is (n - 1) / n for equal weights;
- for each score: the mean as CENTRE + OFFSET (two floats, so that two close means have an accurate
  difference), the root mean squared deviation SPREAD, and the number of INFINITE values.
"""

import math

import numpy as np

from fastscore.compilation import float64, inline, int32, int64, kernel, reads, writes
from fastscore.special.compensated import exact_sum
from fastscore.summaries.group_sums import FIRST, SECOND, SHIFT, WORK_COLUMNS, group_of, sum_by_group

WEIGHT_FIELDS = ("unit", "total", "variety")
UNIT, TOTAL, VARIETY = range(3)
MOMENT_FIELDS = ("centre", "offset", "spread", "infinite")
CENTRE, OFFSET, SPREAD, INFINITE = range(4)

# Values and weights of these sizes need no rescaling: no product that counts overflows or underflows.
_ORDINARY_SQUARES = 1e-200, 1e200
_ORDINARY_WEIGHTS = 1e-50, 1e50
# Taking the squared offset from the second moment may cost this factor in the variance's accuracy.
_MOST_CANCELLATION = 10.0
_NO_WEIGHTS = np.empty(0)


def _units(values: np.ndarray, codes: np.ndarray, groups: int) -> np.ndarray:
    """For each group, a power of two near its largest value. Dividing by it is exact."""
    largest = np.zeros(groups)
    np.maximum.at(largest, codes, np.abs(values))
    return np.ldexp(1.0, np.frexp(largest)[1] - 1)


def weigh(weights: np.ndarray | None, codes: np.ndarray, rows: np.ndarray, state: np.ndarray) -> np.ndarray:
    """Fill in the state of groups with `rows` positive weights each, and give the weights in their units."""
    state[:, UNIT] = rows > 0
    if weights is None:
        state[:, TOTAL] = rows
        state[:, VARIETY] = np.maximum(rows - 1, 0) / np.maximum(rows, 1)
        return _NO_WEIGHTS
    if len(weights) and not _ORDINARY_WEIGHTS[0] < weights.min() <= weights.max() < _ORDINARY_WEIGHTS[1]:
        codes = codes if len(codes) else np.zeros(len(weights), np.int32)
        state[:, UNIT] *= _units(weights, codes, len(state))
        weights = weights / state[codes, UNIT]
    _sum_weights(weights, codes, np.zeros((len(state), WORK_COLUMNS)), state)
    return weights


@kernel(reads(float64), reads(int32), writes(float64, 2), writes(float64, 2))
def _sum_weights(weights: np.ndarray, codes: np.ndarray, work: np.ndarray, state: np.ndarray) -> None:
    sum_by_group(weights, weights[:0], codes, work)
    is_dominated = False
    for group in range(len(state)):
        total = work[group, FIRST]
        if total > 0.0:
            state[group, TOTAL], state[group, VARIETY] = total, 1.0 - work[group, SECOND] / total**2
            is_dominated |= state[group, VARIETY] < 0.5
        work[group, FIRST] = work[group, SECOND] = 0.0
    if is_dominated:
        # Where one weight outweighs the rest, that subtraction cancels: sum the cross terms instead.
        for row in range(len(weights)):
            sums = work[group_of(codes, row)]
            sums[SECOND] += weights[row] * sums[FIRST]
            sums[FIRST] += weights[row]
        for group in range(len(state)):
            if state[group, TOTAL] and state[group, VARIETY] < 0.5:
                state[group, VARIETY] = 2.0 * work[group, SECOND] / state[group, TOTAL] ** 2


def describe(
    values: np.ndarray, weights: np.ndarray, codes: np.ndarray, weight_state: np.ndarray, state: np.ndarray
) -> None:
    """Fill in one score's moments, a row of `state` for each group."""
    shape = len(state), WORK_COLUMNS
    if _sum_moments(values, weights, codes, weight_state, np.zeros(shape), state):
        return
    codes = codes if len(codes) else np.zeros(len(values), np.int32)
    is_finite = np.isfinite(values)
    finite = np.where(is_finite, values, 0.0)
    units = _units(finite, codes, len(state))
    _sum_moments(finite / units[codes], weights, codes, weight_state, np.zeros(shape), state)
    with np.errstate(over="ignore", invalid="ignore"):
        state *= units[:, None]
        beyond = np.bincount(codes[~is_finite], values[~is_finite], len(state))
    affected = beyond != 0
    state[affected, CENTRE], state[affected, SPREAD] = beyond[affected], np.abs(beyond[affected])
    state[:, INFINITE] = np.bincount(codes[np.isinf(values)], minlength=len(state))


@kernel(
    reads(float64), reads(float64), reads(int32), reads(float64, 2), writes(float64, 2), writes(float64, 2)
)
def _sum_moments(
    values: np.ndarray,
    weights: np.ndarray,
    codes: np.ndarray,
    weight_state: np.ndarray,
    work: np.ndarray,
    state: np.ndarray,
) -> bool:
    """Says whether all values were of ordinary size. If not, the state is of no use."""
    is_ordinary = True
    # The first pass is centred on 0, which is near enough for most scores. Any next one is on the mean.
    for _ in range(3):
        sum_by_group(values, weights, codes, work)
        is_accurate = True
        for group in range(len(state)):
            total = weight_state[group, TOTAL]
            if total > 0.0:
                centre, offset = work[group, SHIFT], work[group, FIRST] / total
                square = work[group, SECOND] / total
                variance = max(square - offset**2, 0.0)
                is_accurate &= not offset**2 > _MOST_CANCELLATION * variance
                is_ordinary &= _ORDINARY_SQUARES[0] < square + centre**2 < _ORDINARY_SQUARES[1]
                state[group, CENTRE], state[group, OFFSET] = exact_sum(centre, offset)
                state[group, SPREAD] = math.sqrt(variance)
                work[group, SHIFT] = state[group, CENTRE]
        if is_accurate:
            break
    if not is_ordinary:
        # Groups of zeros, as of a coverage that never holds, are ordinary after all.
        for row in range(len(values)):
            if values[row] and not _ORDINARY_SQUARES[0] < values[row] ** 2 < _ORDINARY_SQUARES[1]:
                return False
    return True


@inline
def _merge_moments(major: np.ndarray, minor: np.ndarray, p: float, q: float, merged: np.ndarray) -> None:
    """Chan, Golub and LeVeque's update for shares p >= q. `merged` may be either of the others."""
    infinite = major[INFINITE] + minor[INFINITE]
    if math.isfinite(major[CENTRE]) and math.isfinite(minor[CENTRE]):
        # Halved, because the whole difference can overflow.
        half_gap = (0.5 * minor[CENTRE] - 0.5 * major[CENTRE]) + 0.5 * (minor[OFFSET] - major[OFFSET])
        centre, offset = exact_sum(major[CENTRE], 2.0 * q * half_gap + major[OFFSET])
        variance = p * major[SPREAD] ** 2 + q * minor[SPREAD] ** 2 + 4.0 * p * q * half_gap**2
        spread = math.sqrt(variance)
        if q > 0.0 and not _ORDINARY_SQUARES[0] < variance < _ORDINARY_SQUARES[1]:
            within = math.hypot(math.sqrt(p) * major[SPREAD], math.sqrt(q) * minor[SPREAD])
            spread = math.hypot(within, 2.0 * math.sqrt(p * q) * half_gap)
        spread = spread if q > 0.0 else major[SPREAD]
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
