"""A bounded distribution seen from its mode, the point between the bounds that is nearest to loc.

Lengths are taken from the given numbers before they are standardized, and masses are relative to a density
nearby. So a narrow interval keeps its width, and a far one its mass.
"""

from typing import NamedTuple

from numpy.polynomial import legendre

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, Mask, any_lane, fma, maximum, minimum, splat, where
from fastscore.families.areas.shapes import Shape, log_fall, mills_ratio
from fastscore.families.location_scale import z
from fastscore.special.elementary import INF, exp


def gauss_rule(points: int) -> tuple[tuple[float, float], ...]:
    """The nodes and weights of Gauss and Legendre on [0, 1]."""
    nodes, weights = legendre.leggauss(points)
    return tuple(zip(((nodes + 1) / 2).tolist(), (weights / 2).tolist(), strict=True))


# An interval with less than this share of the tail is integrated, since the difference of tails would cancel.
_NARROW = 1 / 256
_NARROW_RULE = gauss_rule(5)


class Frame(NamedTuple):
    """`distance` (from loc to the mode), `left` and `right` (from there to the bounds) are in scales."""

    mode: Lanes
    scale: Lanes
    distance: Lanes
    left: Lanes
    right: Lanes
    spread_out: Mask  # the row is valid, and not an atom at the mode
    shape: Shape


@inline
def clipped(x: Lanes, lower: Lanes, upper: Lanes) -> Lanes:
    return minimum(upper, maximum(lower, x))


@outline
def in_scales(x: Lanes, origin: Lanes, scale: Lanes) -> Lanes:
    return where(x == origin, 0.0, z(x, origin, scale))


@inline
def frame(loc: Lanes, scale: Lanes, lower: Lanes, upper: Lanes, shape: Shape) -> Frame:
    mode = clipped(loc, lower, upper)
    distance = abs(in_scales(mode, loc, scale))
    spread_out = (scale > 0.0) & (distance < INF) & (lower <= upper) & (shape.df > 0.0)
    left, right = in_scales(mode, lower, scale), in_scales(upper, mode, scale)
    return Frame(mode, scale, distance, left, right, spread_out, shape)


@outline
def mass(start: Lanes, length: Lanes, shape: Shape) -> Lanes:
    """The probability from `start` >= 0 outwards over `length`, divided by the density at `start`."""
    if not any_lane(length > 0.0):
        return splat(0.0)
    result = whole = mills_ratio(start, shape)
    if any_lane(length < INF):
        fall = exp(log_fall(start, length, shape))
        result = whole - where(fall > 0.0, fall * mills_ratio(start + length, shape), 0.0)
    narrow = (result < _NARROW * whole) & (length > 0.0)
    if any_lane(narrow):
        mean = splat(0.0)
        for node, weight in _NARROW_RULE:
            mean = fma(weight, exp(log_fall(start, node * length, shape)), mean)
        result = where(narrow, mean * length, result)
    return where(length > 0.0, result, 0.0)
