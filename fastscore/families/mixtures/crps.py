"""A mixture's CRPS, E|X - x| - E|X - X'|/2 (Grimit, Gneiting, Berrocal and Johnson 2006).

Both terms are measured from a pivot in the bulk of the mixture. Otherwise a light component far away would
inflate both, and their difference would lose its digits. The second term, less E|centre - pivot|, is the
`baseline`, which does not depend on x. Lengths are halved on the way, so that no difference overflows.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastscore.compilation import float64, inline, kernel, outline, writes
from fastscore.compilation.lanes import (
    WIDTH,
    Lanes,
    fma,
    lane,
    lane_numbers,
    maximum,
    minimum,
    splat,
    where,
)
from fastscore.families.items import Items, is_stopped, request_stop
from fastscore.families.mixtures import shapes
from fastscore.families.mixtures.components import (
    Mixture,
    component,
    one_component,
    run_of_components,
    weighted,
)
from fastscore.families.mixtures.sums import mean
from fastscore.special.elementary import INF, from_index
from fastscore.system.threads import interruptibly

# From this many components on, the lanes work on one row at a time.
LONG = 48
# The trapezoid rule on F (1 - F) errs by exp(-(pi width/step)^2), and tails end 8 widths out: both 1e-14.
_STEP, _REACH = 0.55, 8.0


@inline
def pivot(mixture: Mixture) -> Lanes:
    """The centre that is nearest to the mean."""
    average, best, least = mean(mixture), 0.0, INF
    for position in range(mixture.centres.size):
        centre, _, weight = component(mixture, position)
        distance = where(weight > 0.0, abs(0.5 * centre - 0.5 * average), INF)
        best, least = where(distance < least, centre, best), minimum(distance, least)
    return best


@inline
def _overlap(a: Lanes, b: Lanes) -> Lanes:
    """The length that the ways from 0 to a and to b share: (|a| + |b| - |a - b|)/2."""
    return abs(minimum(maximum(a, minimum(b, 0.0)), maximum(b, 0.0)))


@inline
def _pair(a: Lanes, a_width: Lanes, b: Lanes, b_width: Lanes, pivot: Lanes, compact: bool) -> Lanes:
    a, b = 0.5 * a, 0.5 * b
    excess = shapes.pair_excess(a - b, 0.5 * a_width, 0.5 * b_width, compact)
    return fma(-0.5, excess, _overlap(fma(-0.5, pivot, a), fma(-0.5, pivot, b)))


@outline
def _pairs_across_rows(mixture: Mixture, pivot: Lanes, size: int) -> Lanes:
    result, share = splat(0.0), 1.0 / mixture.total
    for first in range(size):
        centre, width, weight = component(mixture, first)
        partial = 0.0
        for second in range(first + 1):
            other, other_width, other_weight = component(mixture, second)
            both_orders = other_weight * share * (1.0 if second == first else 2.0)
            partial = fma(
                both_orders, _pair(other, other_width, centre, width, pivot, mixture.compact), partial
            )
        result = fma(weight * share, partial, result)
    return result


@inline
def _sum_lanes(values: Lanes) -> float:
    result = 0.0
    for number in range(WIDTH):
        result += lane(values, number)
    return result


@outline
def _pairs_within_row(mixture: Mixture, row: int, length: int, pivot: Lanes) -> float:
    result, share = splat(0.0), 1.0 / lane(mixture.total, row)
    for first in range(0, length, WIDTH):
        if is_stopped(mixture.centres.values):
            break
        centres, widths, weights = run_of_components(mixture, row, first, length)
        partial = 0.0
        for second in range(min(first + WIDTH, length)):
            other, other_width, other_weight = one_component(mixture, row, second)
            both_orders = other_weight * share * (1.0 if second >= first else 2.0)
            pair = _pair(splat(other), splat(other_width), centres, widths, pivot, mixture.compact)
            partial = fma(both_orders, pair, partial)
        result = fma(weights * share, partial, result)
    return _sum_lanes(result)


@outline
def _spread_on_grid(
    mixture: Mixture, row: int, length: int, pivot: float, start: float, step: float, nodes: int
) -> float:
    """E|X - X'|/2, as the integral of F (1 - F). The grid starts at `start` from the pivot."""
    result, total = splat(0.0), lane(mixture.total, row)
    for first in range(0, nodes, WIDTH):
        if is_stopped(mixture.centres.values):
            break
        x = fma(from_index(lane_numbers() + first), step, start)
        below, above = 0.0, 0.0
        for position in range(length):
            centre, width, weight = one_component(mixture, row, position)
            t = (x - (centre - pivot)) / width
            tail = shapes.tail(abs(t), False)
            below = fma(weight, where(t > 0.0, 1.0 - tail, tail), below)
            above = fma(weight, where(t > 0.0, tail, 1.0 - tail), above)
        result = fma(below / total, above / total, result)
    return step * _sum_lanes(result)


@outline
def _long_row(mixture: Mixture, row: int, length: int, pivot: float) -> float:
    """Half the baseline of one row, from its pairs or from a grid, whichever has fewer terms."""
    start, end, narrowest, distance = INF, -INF, INF, 0.0
    for position in range(length):
        centre, width, weight = one_component(mixture, row, position)
        start, end = min(start, centre - pivot - _REACH * width), max(end, centre - pivot + _REACH * width)
        narrowest = min(narrowest, abs(width))
        distance += weight / lane(mixture.total, row) * abs(centre - pivot)
    nodes = (end - start) / (_STEP * narrowest)
    if mixture.compact or not 0.0 < nodes < 0.5 * length:
        return _pairs_within_row(mixture, row, length, splat(pivot))
    return 0.5 * (
        distance - _spread_on_grid(mixture, row, length, pivot, start, _STEP * narrowest, int(nodes) + 1)
    )


@inline
def _repeats_previous(mixture: Mixture, row: int, length: int) -> bool:
    same = row > 0 and lane(mixture.centres.length, row - 1) == length
    position = 0
    while same and position < length:
        same = one_component(mixture, row, position) == one_component(mixture, row - 1, position)
        position += 1
    return same


@inline
def baseline(mixture: Mixture, pivot: Lanes) -> Lanes:
    """A row's own length picks its method, so that its bits do not depend on its neighbours."""
    lengths = where(mixture.centres.valid & (mixture.total > 0.0), mixture.centres.length, 0.0)
    result, previous, short_size = splat(0.0), 0.0, 0
    for row in range(WIDTH):
        length = int(lane(lengths, row))
        if length < LONG:
            short_size = max(short_size, length)
            continue
        if not _repeats_previous(mixture, row, length):
            previous = _long_row(mixture, row, length, lane(pivot, row))
        result = where(lane_numbers() == row, previous, result)
    return where(lengths < LONG, _pairs_across_rows(mixture, pivot, short_size), result)


@inline
def crps(x: Lanes, mixture: Mixture, pivot: Lanes, baseline: Lanes) -> Lanes:
    way, share, change = 0.5 * x - 0.5 * pivot, 1.0 / mixture.total, 0.0
    for position in range(mixture.centres.size):
        centre, width, weight = component(mixture, position)
        common = _overlap(0.5 * centre - 0.5 * pivot, way)
        excess = 0.5 * width * shapes.excess(shapes.reach(x, centre, width, mixture.compact), mixture.compact)
        change = fma(weight * share, ((abs(way) - common) - common) + excess, change)
    return where(abs(x) < INF, 2.0 * maximum(0.0, baseline + change), INF)


@inline
def _copies(values: Any) -> Items:
    size = len(values) // WIDTH
    length = splat(size)
    return Items(values, size, length, length > 0.0, length < 0.0, False)


@kernel(writes(float64), writes(float64), writes(float64))
def _baseline_of_copies(centres: Any, widths: Any, weights: Any) -> float:
    mixture = weighted(_copies(centres), _copies(widths), _copies(weights))
    return lane(baseline(mixture, pivot(mixture)), 0)


def shared_baseline(*components: NDArray[np.float64]) -> float:
    """The baseline of one normal mixture, given its centres, widths and weights."""
    copies = [np.append(np.repeat(values, WIDTH), 0.0) for values in components]
    return interruptibly(partial(_baseline_of_copies, *copies), partial(request_stop, copies[0]))
