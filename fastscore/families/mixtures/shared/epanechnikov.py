"""An Epanechnikov kernel density on a shared sample, from power sums over the values within a bandwidth.

The sample is cut into blocks just under two bandwidths long, so such a window is the end of one block and the
start of the next. The tables hold power sums of the distances from a value to those before it in its block,
and to those after it. Unlike differences of running totals, these hold nothing that must cancel.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import Polynomial

from fastscore.compilation import boolean, float64, inline, int64, kernel, reads, writes
from fastscore.compilation.lanes import Bits, Lanes, fma, maximum, polynomial, splat, where
from fastscore.compilation.memory import gather
from fastscore.families.formulas import Formulas, term
from fastscore.families.mixtures import split as splits
from fastscore.families.mixtures.shapes import COMPACT_PAIR_EXCESS
from fastscore.families.mixtures.shared.sample import Sample, bare_beyond, bare_crps, bare_quantile, extremes
from fastscore.families.mixtures.shared.search import Floats, Search, count_up_to, search_in
from fastscore.families.mixtures.split import Split, log_side, newton_step
from fastscore.special.elementary import log
from fastscore.special.roots import Probe, solver

_POWERS = 5
# Only every so many cuts keep their sums, and the values between are added one by one. With a large sample
# that is faster than tables too big for the cache.
_SHIFT = 3
_SPACING = 1 << _SHIFT


class Windows(NamedTuple):
    sample: Sample
    values: Search
    counts: Any  # of each value; only the first if there are no ties
    blocks: Search  # each block's first value
    starts: Any  # two zeros, where each later block starts, and the number of values
    before: Any  # at the kept cuts, the power sums of the value before; distances are in bandwidths
    after: Any  # the same for the value after


class Window(NamedTuple):
    """The cut between a window's two parts, and each part's sums of the powers 1 to 4 of the depth 1 - t."""

    cut: Bits
    left: tuple[Lanes, ...]
    right: tuple[Lanes, ...]


@kernel(reads(float64), float64, writes(float64))
def _steps_in_blocks(values: Any, bandwidth: float, steps: Any) -> None:
    """At each cut, the distance across it; it is left alone between blocks."""
    start = 0
    for cut in range(1, len(values)):
        if values[cut] - values[start] >= bandwidth * (2 - 2e-15):
            start = cut
        else:
            steps[cut] = (values[cut] - values[cut - 1]) / bandwidth


@kernel(reads(float64), reads(float64), boolean, int64, writes(float64), writes(float64, 2))
def _sum_powers(steps: Any, counts: Any, forwards: bool, shift: int, running: Any, sums: Any) -> None:
    """Carry the sums from value to value by the binomial theorem, and keep those at every 2^shift-th cut."""
    for number in range(len(counts)):
        index = number if forwards else len(counts) - 1 - number
        step, cut = (steps[index], index + 1) if forwards else (steps[index + 1], index)
        for lowest in range(len(running)):
            if step < 0.0:
                running[lowest] = 0.0
            else:
                for power in range(len(running) - 1, lowest, -1):
                    running[power] += step * running[power - 1]
        running[0] += counts[index]
        if cut >> shift << shift == cut:
            for power in range(len(running)):
                sums[cut >> shift, power] = running[power]


def _power_sums(sample: Sample, powers: int, shift: int) -> tuple[Any, Floats, Floats]:
    """The blocks' starts as in `Windows`, and the sums before and after the kept cuts."""
    counts, steps = sample.counts, np.full(len(sample.below), -1.0)
    _steps_in_blocks(sample.values, sample.bandwidth, steps)
    before, after = np.zeros((2, (len(counts) >> shift) + 1, powers))
    for forwards, sums in ((True, before), (False, after)):
        _sum_powers(steps, counts, forwards, shift, np.zeros(powers), sums)
    return np.pad(np.flatnonzero(steps < 0), (1, 0)), before, after


def _half_pair_excess(sample: Sample) -> float:
    """Half of what smoothing adds to E|X - X'|. A value's earlier partners lie in its block and the last."""
    values, counts, excess = sample.values, sample.counts, Polynomial(COMPACT_PAIR_EXCESS)
    starts, before, after = _power_sums(sample, len(excess), 0)
    earlier_start, start = (np.repeat(part, np.diff(starts[1:])) for part in (starts[:-2], starts[1:-1]))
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
        values, (starts, before, after) = sample.values, _power_sums(sample, _POWERS, _SHIFT)
        counts = sample.counts if len(values) < sample.size else sample.counts[:1]
        blocks = search_in(values[starts[1:-1]])
        return Windows(sample, search_in(values), counts, blocks, starts, before.ravel(), after.ravel())

    return {"windows": windows, "half_pair_excess": functools.partial(_half_pair_excess, sample)}


@inline
def _depth(x: Lanes, windows: Windows, index: Bits, side: int) -> Lanes:
    reach = windows.sample.bandwidth
    return (reach + side * (x - gather(windows.values.keys, index, 0))) * (1.0 / reach)


@inline
def _part(x: Lanes, windows: Windows, sums: Any, outer: Bits, inner: Bits, side: int) -> tuple[Lanes, ...]:
    """The depth sums between two cuts, on the left (-1) or the right (1) of the window."""
    kept, length = (outer if side > 0 else outer + (_SPACING - 1)) >> _SHIFT, (outer - inner) * side
    loose, outermost = (outer - (kept << _SHIFT)) * side, outer - (side + 1) // 2
    stored = loose < length
    row, depth = (
        where(stored, kept * _POWERS, 0),
        _depth(x, windows, where(stored, outermost - loose * side, 0), side),
    )
    s0, s1, s2 = gather(sums, row, 0), gather(sums, row, 1), gather(sums, row, 2)
    s3, s4 = gather(sums, row, 3), gather(sums, row, 4)
    first = where(stored, fma(depth, s0, s1), 0.0)
    second = where(stored, polynomial(depth, (s2, 2.0 * s1, s0)), 0.0)
    third = where(stored, polynomial(depth, (s3, 3.0 * s2, 3.0 * s1, s0)), 0.0)
    fourth = where(stored, polynomial(depth, (s4, 4.0 * s3, 6.0 * s2, 4.0 * s1, s0)), 0.0)
    loose = where(stored, loose, length)
    for number in range(_SPACING - 1):
        index = where(loose > number, outermost - number * side, 0)
        depth = where(loose > number, _depth(x, windows, index, side), 0.0)
        term = (
            depth * gather(windows.counts, index, 0) if len(windows.counts) > 1 else depth * windows.counts[0]
        )
        first, second = first + term, fma(term, depth, second)
        third, fourth = fma(term * depth, depth, third), fma(term * depth, depth * depth, fourth)
    return first, second, third, fourth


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
    last = _before(values, end)
    block = count_up_to(windows.blocks, last)
    start, earliest = (
        gather(windows.starts, block, 0),
        gather(windows.starts, where(block > 0, block - 1, 0), 0),
    )
    first = where(first < earliest, earliest, first)  # a third block is within rounding of the edge
    # A whole block could be either part. It goes where its depths are small, so that its tail stays exact.
    all_behind = (gather(windows.starts, block, 1) == end) & (last < x)
    cut = where((first < end) & ((first < start) | ((first == start) & ~all_behind)), start, end)
    return Window(
        cut, _part(x, windows, windows.after, first, cut, -1), _part(x, windows, windows.before, end, cut, 1)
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
def _excess(window: Window, sample: Sample) -> Lanes:
    left, right = window.left, window.right
    return fma(0.5, left[2] + right[2], -0.125 * (left[3] + right[3])) * (sample.bandwidth / sample.size)


@inline
def standard_crps(x: Lanes, window: Window, windows: Windows, half_pair_excess: float) -> Lanes:
    sample = windows.sample
    return bare_crps(sample, window.cut, x, splat(0.0)) + (_excess(window, sample) - half_pair_excess)


@inline
def beyond(quantile: Lanes, tail_side: Lanes, windows: Windows, distances: Floats) -> Lanes:
    sample, around = windows.sample, window(quantile, windows)
    return fma(0.5, _excess(around, sample), bare_beyond(sample, distances, around.cut, quantile, tail_side))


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
    *(window, split, splits.cdf, standard_logpdf, standard_crps, standard_quantile, beyond),
    log_cdf=term(log_side, direction=-1.0),
    log_sf=term(log_side, direction=1.0),
)
