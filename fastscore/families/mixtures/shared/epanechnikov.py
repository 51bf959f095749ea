"""An Epanechnikov kernel density on a shared sample, from power sums over the values within a bandwidth.

The sample is cut into blocks just under two bandwidths long, so such a window is the end of one block and the
start of the next. Each value keeps the power sums of the distances to those before it in its block, and to
those after it. Unlike differences of running totals, these hold nothing that must cancel.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import Polynomial

from fastscore.compilation import float64, inline, int64, kernel, reads, writes
from fastscore.compilation.lanes import Bits, Lanes, Mask, any_lane, fma, maximum, polynomial, splat, where
from fastscore.compilation.memory import gather
from fastscore.families.formulas import Formulas, term
from fastscore.families.mixtures import split as splits
from fastscore.families.mixtures.shapes import COMPACT_PAIR_EXCESS
from fastscore.families.mixtures.shared.sample import Sample, bare_crps, bare_quantile, extremes
from fastscore.families.mixtures.shared.search import Floats, Search, count_up_to, search_in
from fastscore.families.mixtures.split import Split, log_side, newton_step
from fastscore.special.elementary import log, to_index
from fastscore.special.roots import Probe, solver

# A value's record fills one cache line: the sums of the powers 0 to 4, and then where its block starts, where
# the block before starts, and whether it ends its block. With a large sample, cache misses are the main cost.
_POWERS, _START, _EARLIER_START, _IS_LAST, _RECORD = 5, 5, 6, 7, 8


class Windows(NamedTuple):
    sample: Sample
    values: Search
    before: Any  # at each cut, the record of the value before it; distances are in bandwidths
    after: Any  # at each cut, the power sums of the value after it


class Window(NamedTuple):
    """The cut between a window's two parts, and each part's sums of the powers 1 to 4 of the depth 1 - t."""

    cut: Bits
    left: tuple[Lanes, ...]
    right: tuple[Lanes, ...]


@inline
def _move(sums: Any, source: int, target: int, step: float, powers: int) -> None:
    """Power sums seen from `step` further away, by the binomial theorem."""
    for power in range(powers):
        sums[target, power] = sums[source, power]
    for lowest in range(1, powers):
        for power in range(powers - 1, lowest - 1, -1):
            sums[target, power] += step * sums[target, power - 1]


@kernel(reads(float64), reads(float64), float64, int64, writes(float64, 2), writes(float64, 2))
def _fill_records(values: Any, counts: Any, bandwidth: float, powers: int, before: Any, after: Any) -> None:
    start = earlier_start = 0
    for index in range(len(values)):
        if values[index] - values[start] >= bandwidth * (2 - 2e-15):
            start, earlier_start, before[index, -1] = index, start, 1.0
        if index > start:
            _move(before, index, index + 1, (values[index] - values[index - 1]) / bandwidth, powers)
        before[index + 1, 0] += counts[index]
        before[index + 1, -3], before[index + 1, -2] = start, earlier_start
    before[-1, -1] = 1.0
    for index in range(len(values) - 1, -1, -1):
        if not before[index + 1, -1]:
            _move(after, index + 1, index, (values[index + 1] - values[index]) / bandwidth, powers)
        after[index, 0] += counts[index]


def _records(sample: Sample, powers: int) -> Floats:
    shape = (2, len(sample.below), powers + _RECORD - _POWERS)
    spare = np.zeros(math.prod(shape) + _RECORD)
    records = spare[-spare.ctypes.data // 8 % _RECORD :][: math.prod(shape)].reshape(shape)
    _fill_records(sample.values, sample.counts, sample.bandwidth, powers, *records)
    return records


def _half_pair_excess(sample: Sample) -> float:
    """Half of what smoothing adds to E|X - X'|. A value's earlier partners lie in its block and the last."""
    values, counts, excess = sample.values, sample.counts, Polynomial(COMPACT_PAIR_EXCESS)
    before, after = _records(sample, len(excess))
    start, earlier_start = before[1:, -3].astype(int), before[1:, -2].astype(int)
    first = np.clip(np.searchsorted(values, values - 2 * sample.bandwidth), earlier_start, start)
    depths = np.where(first < start, 2 - (values - values[first]) / sample.bandwidth, 0)
    total = -np.sum(counts**2) * excess(2) / 2  # a value pairs with itself only once
    for power in range(len(excess)):
        taylor = excess.deriv(power) / math.factorial(power)
        earlier = np.where(first < start, taylor(depths) * after[first, power], 0)
        total += np.sum(counts * (earlier + (-1) ** power * taylor(2) * before[1:, power]))
    return float(total) / sample.size**2 * sample.bandwidth


def epanechnikov_tables(sample: Sample) -> dict[str, Callable[[], Any]]:
    def windows() -> Windows:
        before, after = _records(sample, _POWERS)
        return Windows(sample, search_in(sample.values), before.ravel(), after.ravel())

    return {"windows": windows, "half_pair_excess": functools.partial(_half_pair_excess, sample)}


@inline
def _power_sums(records: Any, cut: Bits) -> tuple[Lanes, ...]:
    row = cut * _RECORD
    lowest = gather(records, row, 0), gather(records, row, 1), gather(records, row, 2)
    return (*lowest, gather(records, row, 3), gather(records, row, 4))


@inline
def _depth_sums(sums: tuple[Lanes, ...], depth: Lanes, present: Mask) -> tuple[Lanes, ...]:
    s0, s1, s2, s3, s4 = sums
    return (
        where(present, fma(depth, s0, s1), 0.0),
        where(present, polynomial(depth, (s2, 2.0 * s1, s0)), 0.0),
        where(present, polynomial(depth, (s3, 3.0 * s2, 3.0 * s1, s0)), 0.0),
        where(present, polynomial(depth, (s4, 4.0 * s3, 6.0 * s2, 4.0 * s1, s0)), 0.0),
    )


@inline
def _before(values: Search, cut: Bits) -> Lanes:
    return gather(values.keys, where(cut > 0, cut - 1, len(values.keys) - 1), 0)


@inline
def window(x: Lanes, windows: Windows) -> Window:
    values, reach = windows.values, windows.sample.bandwidth
    first, end = count_up_to(values, x - reach), count_up_to(values, x + reach)
    # x - reach and x + reach are rounded, which may misplace one value each.
    first = where(x - _before(values, first) < reach, first - 1, first)
    end = where(_before(values, end) - x >= reach, end - 1, end)
    left, right = _power_sums(windows.after, first), _power_sums(windows.before, end)
    start = to_index(gather(windows.before, end * _RECORD, _START))
    earliest = to_index(gather(windows.before, end * _RECORD, _EARLIER_START))
    if any_lane(first < earliest):  # a third block is within rounding of the edge, where it adds nothing
        first = where(first < earliest, earliest, first)
        left = _power_sums(windows.after, first)
    behind, ahead = x - gather(values.keys, first, 0), _before(values, end) - x
    # A whole block could be either part. It goes where its depths are small, so that its tail stays exact.
    all_behind = (gather(windows.before, end * _RECORD, _IS_LAST) > 0.0) & (ahead < 0.0)
    has_right = (first < end) & ((first < start) | ((first == start) & ~all_behind))
    cut = where(has_right, start, end)
    return Window(
        cut,
        _depth_sums(left, (reach - behind) / reach, first < cut),
        _depth_sums(right, (reach - ahead) / reach, has_right),
    )


@inline
def _density(window: Window, windows: Windows) -> Lanes:
    left, right = window.left, window.right
    parts = fma(2.0, left[0], -left[1]) + fma(2.0, right[0], -right[1])
    return maximum(0.0, parts) * (0.75 / windows.sample.bandwidth)


@inline
def standard_logpdf(window: Window, windows: Windows) -> Lanes:
    return log(_density(window, windows) / windows.sample.size)


@inline
def split(window: Window, windows: Windows) -> Split:
    below, left, right = gather(windows.sample.below, window.cut, 0), window.left, window.right
    crossing_right, crossing_left = fma(0.75, left[1], -0.25 * left[2]), fma(0.75, right[1], -0.25 * right[2])
    return Split(below, windows.sample.size - below, crossing_right, crossing_left)


@inline
def standard_crps(x: Lanes, window: Window, windows: Windows, half_pair_excess: float) -> Lanes:
    sample, left, right = windows.sample, window.left, window.right
    excess = fma(0.5, left[2] + right[2], -0.125 * (left[3] + right[3])) * (sample.bandwidth / sample.size)
    return bare_crps(sample, window.cut, x, splat(0.0)) + (excess - half_pair_excess)


@inline
def _probe(x: Lanes, problem: tuple[Windows, Lanes]) -> Probe:
    windows, level = problem
    around = window(x, windows)
    return newton_step(split(around, windows), _density(around, windows), level)


_solve = solver(_probe)


@inline
def standard_quantile(level: Lanes, windows: Windows, ranks: Search) -> Lanes:
    sample, (first, last) = windows.sample, extremes(windows.sample)
    low, high = first - sample.bandwidth, last + sample.bandwidth
    start, inside = bare_quantile(sample, ranks, level), (level > 0.0) & (level < 1.0)
    return where(level == 0.0, low, _solve((windows, level), low, high, start, inside))


EPANECHNIKOV = Formulas(
    *(window, split, splits.cdf, standard_logpdf, standard_crps, standard_quantile),
    log_cdf=term(log_side, direction=-1.0),
    log_sf=term(log_side, direction=1.0),
)
