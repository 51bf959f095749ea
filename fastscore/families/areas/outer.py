"""The CRPS and moments of loc + unit Z between bounds, from the areas that lie beyond single points.

Each closed form also sums its terms' sizes. A row in which it has cancelled is integrated numerically.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, Mask, any_lane, copysign, fma, maximum, splat, where
from fastscore.families.areas.adaptive import integrator
from fastscore.families.areas.frame import clipped, in_scales
from fastscore.families.formulas import Formulas
from fastscore.families.shortfall import from_overhang
from fastscore.special.elementary import INF

# The terms are right to a few 1e-15, so a result this much smaller than them is still right to 5e-11.
_MOST_CANCELLATION = 1e4


class Area(NamedTuple):
    """A value, or NaN where its closed form does not hold, and the sum of its terms' sizes."""

    value: Lanes
    size: Lanes


class Outer(NamedTuple):
    """The areas under the tail beyond a point, and under its square. The tail leads away from the centre."""

    side: Lanes  # 1 to the right of the centre, and -1 to its left
    plain: Area
    squared: Area


class Bulk(NamedTuple):
    mean: Lanes
    gini: Lanes  # E|Z - Z'|/2
    left_index: Lanes  # far out, each tail falls as |z|^-index
    right_index: Lanes


@inline
def _is_doubtful(area: Area) -> Mask:
    return ~((area.size <= fma(_MOST_CANCELLATION, area.value, 1e-300)) & (area.value < INF))


@inline
def _either(mask: Mask, chosen: Area, otherwise: Area) -> Area:
    return Area(where(mask, chosen.value, otherwise.value), where(mask, chosen.size, otherwise.size))


@inline
def _closed_crps(z: Lanes, left: Lanes, right: Lanes, low: Outer, at: Outer, high: Outer, bulk: Bulk) -> Area:
    ends = low.squared.size + high.squared.size
    whole = fma(at.side, z - bulk.mean, 2.0 * at.plain.value) - bulk.gini
    whole_size = abs(z - bulk.mean) + 2.0 * at.plain.size + bulk.gini
    around = Area(whole - low.squared.value - high.squared.value, whole_size + ends)
    # With both bounds in one tail, the score is measured from the nearer.
    near, inside = _either(low.side > 0.0, low.plain, high.plain), where(low.side > 0.0, left, right)
    crossed = where(inside > 0.0, fma(-2.0, near.value - at.plain.value, inside), 0.0)
    beyond = Area(
        fma(low.side, low.squared.value - high.squared.value, crossed),
        ends + where(inside > 0.0, 2.0 * (near.size + at.plain.size), 0.0),
    )
    return _either(low.side == high.side, beyond, around)


@inline
def _area_from(z: Lanes, side: Lanes, at: Outer, bulk: Bulk) -> Area:
    """Under the tail on `side` of z, whether or not that leads away from the centre."""
    gap = where(at.side == side, 0.0, side * (bulk.mean - z))
    return Area(at.plain.value + gap, at.plain.size + abs(gap))


def area_formulas(outer: Callable[..., Outer], tail: Callable[..., Lanes]) -> Formulas:
    """The formulas of `clipping.CLIPPED`, which need `loc`, `unit`, `law` and its `bulk`.

    `outer(z, law, with_squares)` takes a finite z. `tail` is as for `integrator`.
    """
    integrate = integrator(tail)

    @outline
    def at(z: Lanes, law: Any, with_squares: bool) -> Outer:
        finite, nothing = abs(z) < INF, Area(splat(0.0), splat(0.0))
        if not any_lane(finite):
            return Outer(copysign(1.0, z), nothing, nothing)
        found = outer(where(finite, z, 0.0), law, with_squares)
        side = where(finite, found.side, copysign(1.0, z))
        return Outer(side, _either(finite, found.plain, nothing), _either(finite, found.squared, nothing))

    @inline
    def crps(y: Lanes, lower: Lanes, upper: Lanes, loc: Lanes, unit: Lanes, law: Any, bulk: Bulk) -> Lanes:
        nearest = clipped(y, lower, upper)
        z, left, right = (
            in_scales(nearest, loc, unit),
            in_scales(nearest, lower, unit),
            in_scales(upper, nearest, unit),
        )
        low, high = at(in_scales(lower, loc, unit), law, True), at(in_scales(upper, loc, unit), law, True)
        area = _closed_crps(z, left, right, low, at(z, law, False), high, bulk)
        value, ordinary = area.value, (unit > 0.0) & (abs(z) < INF)
        doubtful = ordinary & _is_doubtful(area)
        if any_lane(doubtful):
            below = integrate(z, left, splat(-1.0), law, bulk.left_index, 2.0, 0.0, doubtful)
            above = integrate(z, right, splat(1.0), law, bulk.right_index, 2.0, 0.0, doubtful)
            value = where(doubtful, below + above, value)
        return where(ordinary, fma(unit, abs(value), abs(y - nearest)), abs(y - clipped(loc, lower, upper)))

    @outline
    def between(
        start: Lanes, end: Lanes, side: Lanes, loc: Lanes, unit: Lanes, law: Any, bulk: Bulk
    ) -> Lanes:
        """The area under the tail on `side`, from `start` out to `end`."""
        z, far, length = (
            in_scales(start, loc, unit),
            in_scales(end, loc, unit),
            abs(in_scales(end, start, unit)),
        )
        whole, rest = (
            _area_from(z, side, at(z, law, False), bulk),
            _area_from(far, side, at(far, law, False), bulk),
        )
        area = Area(whole.value - rest.value, whole.size + rest.size)
        value, ordinary = area.value, (unit > 0.0) & (abs(z) < INF) & (length > 0.0)
        doubtful = ordinary & _is_doubtful(area)
        if any_lane(doubtful):
            index = where(side > 0.0, bulk.right_index, bulk.left_index)
            value = where(doubtful, integrate(z, length, side, law, index, 1.0, 0.0, doubtful), value)
        return where(ordinary, unit * value, 0.0)

    @inline
    def mean(lower: Lanes, upper: Lanes, loc: Lanes, unit: Lanes, law: Any, bulk: Bulk) -> Lanes:
        origin, one = clipped(loc, lower, upper), splat(1.0)
        above = between(origin, upper, one, loc, unit, law, bulk)
        return origin + (above - between(origin, lower, -one, loc, unit, law, bulk))

    @inline
    def variance(
        mean: Lanes, lower: Lanes, upper: Lanes, loc: Lanes, unit: Lanes, law: Any, bulk: Bulk
    ) -> Lanes:
        centre = clipped(mean, lower, upper)
        z, left, right = (
            in_scales(centre, loc, unit),
            in_scales(centre, lower, unit),
            in_scales(upper, centre, unit),
        )
        ordinary = (unit > 0.0) & (abs(z) < INF)
        below = integrate(z, left, splat(-1.0), law, bulk.left_index, 1.0, 1.0, ordinary)
        above = integrate(z, right, splat(1.0), law, bulk.right_index, 1.0, 1.0, ordinary)
        square, one = 2.0 * unit * (unit * (below + above)), splat(1.0)
        # What the mean lost to rounding shows where nearly all mass lies on one bound.
        drift = between(centre, upper, one, loc, unit, law, bulk) - between(
            centre, lower, -one, loc, unit, law, bulk
        )
        result = where(square < INF, maximum(fma(-drift, drift, square), 0.0), square)
        return where(ordinary, result, where(abs(mean) < INF, 0.0, INF))

    @inline
    def beyond(
        quantile: Lanes,
        tail_side: Lanes,
        lower: Lanes,
        upper: Lanes,
        loc: Lanes,
        unit: Lanes,
        law: Any,
        bulk: Bulk,
    ) -> Lanes:
        return between(quantile, where(tail_side > 0.0, upper, lower), tail_side, loc, unit, law, bulk)

    return Formulas(crps, mean, variance, beyond, shortfall=from_overhang)
