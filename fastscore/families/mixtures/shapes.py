"""The two shapes of a component T: the standard normal, and Epanechnikov's 3 (1 - t^2)/4 on [-1, 1].

`compact` chooses Epanechnikov's. It holds for all rows, so one kernel serves both at the cost of a branch.
"""

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, fma, maximum, minimum, polynomial, sqrt, where
from fastscore.families.location_scale import z
from fastscore.special.normal import SQRT_2PI, bell, normal_excess, scaled_tail

COMPACT_VARIANCE = 1 / 5
# E|T - T' - d| - d for two of Epanechnikov's, in powers of 2 - d.
COMPACT_PAIR_EXCESS = (0.0, 0.0, 0.0, 0.0, 0.0, 3 / 80, -1 / 80, 1 / 1120)


@inline
def reach(x: Lanes, centre: Lanes, width: Lanes, compact: bool) -> Lanes:
    """The argument of the functions below: |t|, or for Epanechnikov's the depth 1 - |t| in its support."""
    if compact:
        return maximum(0.0, width - abs(x - centre)) / width
    return abs(z(x, centre, width))


@inline
def density(reach: Lanes, compact: bool) -> Lanes:
    return 0.75 * reach * (2.0 - reach) if compact else bell(reach) * (1 / SQRT_2PI)


@inline
def tail(reach: Lanes, compact: bool) -> Lanes:
    """P(T > |t|)."""
    return 0.25 * reach * reach * (3.0 - reach) if compact else bell(reach) * scaled_tail(reach)


@inline
def excess(reach: Lanes, compact: bool) -> Lanes:
    """E|T - t| - |t|."""
    return 0.125 * reach * reach * reach * (4.0 - reach) if compact else normal_excess(minimum(reach, 40.0))


@inline
def overhang(reach: Lanes, compact: bool) -> Lanes:
    """E(T - |t|)+. It is half the excess, but keeps its relative accuracy in the tail."""
    if compact:
        return 0.5 * excess(reach, compact)
    reach = minimum(reach, 40.0)
    return bell(reach) * fma(-reach, scaled_tail(reach), 1 / SQRT_2PI)


@inline
def pair_excess(gap: Lanes, first: Lanes, second: Lanes, compact: bool) -> Lanes:
    """E|first T - second T' - gap| - |gap|. Epanechnikov's widths must be equal."""
    if compact:
        return first * polynomial(maximum(0.0, 2.0 - abs(gap) / first), COMPACT_PAIR_EXCESS)
    wider = maximum(first, second)
    ratio = minimum(first, second) / wider  # the squares of the widths may overflow
    width = wider * sqrt(1.0 + where(wider > 0.0, ratio * ratio, 0.0))
    return width * normal_excess(minimum(abs(gap) / width, 40.0))
