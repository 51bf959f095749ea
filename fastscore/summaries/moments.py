"""Weighted means and spreads that merge without cancellation, overflow or underflow.

No sum of values or of squares is kept. A group's state holds only averages, each the size of the data:

- its weights: their TOTAL, counted in a UNIT that is a power of two of about their size, and their
  VARIETY, 1 - sum(w**2) / sum(w)**2, which is (n - 1) / n for equal weights;
- for each score: the mean as CENTRE + OFFSET (two floats, so that two close means have an accurate
  difference), the root mean squared deviation SPREAD, and the number of INFINITE values.
"""

import math
from collections.abc import Sequence

import numpy as np

from fastscore.compilation import float64, inline, int32, int64, kernel, reads, writes
from fastscore.special.compensated import exact_sum
from fastscore.summaries.group_sums import COLUMNS, TOGETHER, WORK, Work, group_of, sum_by_group, work_for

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
    _sum_weights(weights, codes, work_for(len(state)), state)
    return weights


@kernel(reads(float64), reads(int32), WORK, writes(float64, 2))
def _sum_weights(weights: np.ndarray, codes: np.ndarray, work: Work, state: np.ndarray) -> None:
    sum_by_group((weights, weights, weights, weights), 1, weights[:0], codes, work, False)
    sums, is_dominated = work.sums[:, 0], False
    for group in range(len(state)):
        total = sums[group, 0]
        if total > 0.0:
            state[group, TOTAL], state[group, VARIETY] = total, 1.0 - sums[group, 1] / total**2
            is_dominated |= state[group, VARIETY] < 0.5
        sums[group, 0] = sums[group, 1] = 0.0
    if is_dominated:
        # Where one weight outweighs the rest, that subtraction cancels: sum the cross terms instead.
        for row in range(len(weights)):
            own = sums[group_of(codes, row)]
            own[1] += weights[row] * own[0]
            own[0] += weights[row]
        for group in range(len(state)):
            if state[group, TOTAL] and state[group, VARIETY] < 0.5:
                state[group, VARIETY] = 2.0 * sums[group, 1] / state[group, TOTAL] ** 2


def describe(
    columns: Sequence[np.ndarray], weights: np.ndarray, codes: np.ndarray, weight_state: np.ndarray
) -> np.ndarray:
    """The moments of each group's values in each column, as groups x columns x MOMENT_FIELDS."""
    state = np.zeros((len(weight_state), len(columns), len(MOMENT_FIELDS)))
    for first in range(0, len(columns), TOGETHER):
        some = columns[first : first + TOGETHER]
        padded = (*some, *[some[0]] * (TOGETHER - len(some)))
        extreme = _sum_moments(padded, first, weights, codes, weight_state, work_for(len(state)), state)
        for number in range(extreme.bit_length()):
            if extreme >> number & 1:
                state[:, first + number] = _describe_extreme(some[number], weights, codes, weight_state)
    return state


def _describe_extreme(
    values: np.ndarray, weights: np.ndarray, codes: np.ndarray, weight_state: np.ndarray
) -> np.ndarray:
    """One column's moments, where some of its values are huge, tiny or not finite."""
    groups = len(weight_state)
    codes = codes if len(codes) else np.zeros(len(values), np.int32)
    is_finite = np.isfinite(values)
    finite = np.where(is_finite, values, 0.0)
    units, scaled = _units(finite, codes, groups), np.zeros((groups, 1, len(MOMENT_FIELDS)))
    _sum_moments(
        (finite / units[codes],) * TOGETHER, 0, weights, codes, weight_state, work_for(groups), scaled
    )
    with np.errstate(over="ignore", invalid="ignore"):
        state = scaled[:, 0] * units[:, None]
        beyond = np.bincount(codes[~is_finite], values[~is_finite], groups)
    affected = beyond != 0
    state[affected, CENTRE], state[affected, SPREAD] = beyond[affected], np.abs(beyond[affected])
    state[:, INFINITE] = np.bincount(codes[np.isinf(values)], minlength=groups)
    return state


@inline
def _read_sums(column: int, weight_state: np.ndarray, work: Work, state: np.ndarray) -> tuple[bool, bool]:
    """Fill in one column's state and move its shifts to the means. Is it accurate, and of ordinary size?"""
    is_accurate = is_ordinary = True
    for group in range(len(state)):
        total = weight_state[group, TOTAL]
        if total > 0.0:
            centre, offset = work.shifts[column, group], work.sums[group, column, 0] / total
            square = work.sums[group, column, 1] / total
            variance = max(square - offset**2, 0.0)
            is_accurate &= not offset**2 > _MOST_CANCELLATION * variance
            is_ordinary &= _ORDINARY_SQUARES[0] < square + centre**2 < _ORDINARY_SQUARES[1]
            state[group, CENTRE], state[group, OFFSET] = exact_sum(centre, offset)
            state[group, SPREAD] = math.sqrt(variance)
            work.shifts[column, group] = state[group, CENTRE]
    return is_accurate, is_ordinary


@kernel(COLUMNS, int64, reads(float64), reads(int32), reads(float64, 2), WORK, writes(float64, 3))
def _sum_moments(
    columns: tuple[np.ndarray, ...],
    first: int,
    weights: np.ndarray,
    codes: np.ndarray,
    weight_state: np.ndarray,
    work: Work,
    state: np.ndarray,
) -> int:
    """Fill in the state from column `first` on. Gives a bit for each column whose values are too extreme."""
    wanted, doubtful, extreme = (1 << min(TOGETHER, state.shape[1] - first)) - 1, 0, 0
    # The first pass is centred on 0, which is near enough for most scores. Any next one is on the mean.
    for attempt in range(3):
        if wanted:
            sum_by_group(columns, wanted, weights, codes, work, attempt > 0)
        for column in range(TOGETHER):
            if wanted >> column & 1:
                is_accurate, is_ordinary = _read_sums(column, weight_state, work, state[:, first + column])
                wanted -= is_accurate << column
                doubtful |= (not is_ordinary) << column
    for column in range(TOGETHER):
        # Groups of zeros, as of a coverage that never holds, are ordinary after all.
        values, is_extreme = columns[column], False
        for row in range(len(values) if doubtful >> column & 1 else 0):
            square = values[row] ** 2
            is_extreme |= (values[row] != 0.0) & ~(
                (square > _ORDINARY_SQUARES[0]) & (square < _ORDINARY_SQUARES[1])
            )
        extreme |= is_extreme << column
    return extreme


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
    *(reads(int64, 2), reads(float64, 2), reads(float64, 3), reads(float64, 2)),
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
    """Merge each row of the first four arrays into row codes[row] of the last four."""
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
            if p >= q:
                _merge_moments(merged, added, p, q, merged)
            else:
                _merge_moments(added, merged, q, p, merged)
        for bin in range(histogram.shape[1]):
            all_histogram[group, bin] = (
                all_histogram[group, bin] * old_scale + histogram[row, bin] * new_scale
            )
