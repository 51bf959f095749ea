"""The two shapes of a component T: the standard normal, and Epanechnikov's 3 (1 - t^2)/4 on [-1, 1].

`compact` chooses Epanechnikov's. It holds for all rows, so one kernel serves both at the cost of a branch.
"""

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, maximum, minimum, polynomial, sqrt, where
from fastscore.special.normal import SQRT_2PI, bell, normal_excess, scaled_tail

# E|T - T' - d| - d for two of Epanechnikov's, in powers of 2 - d.
COMPACT_PAIR_EXCESS = (0.0, 0.0, 0.0, 0.0, 0.0, 3 / 80, -1 / 80, 1 / 1120)


@inline
def density(t: Lanes, compact: bool) -> Lanes:
    if compact:
        return 0.75 * maximum(0.0, (1.0 - t) * (1.0 + t))
    return bell(t) * (1 / SQRT_2PI)


@inline
def tail(t: Lanes, compact: bool) -> Lanes:
    """P(T > |t|)."""
    if compact:
        depth = maximum(0.0, 1.0 - abs(t))
        return 0.25 * depth * depth * (3.0 - depth)
    return bell(t) * scaled_tail(abs(t))


@inline
def excess(t: Lanes, compact: bool) -> Lanes:
    """E|T - t| - |t|."""
    if compact:
        depth = maximum(0.0, 1.0 - abs(t))
        return 0.125 * depth * depth * depth * (4.0 - depth)
    return normal_excess(minimum(abs(t), 40.0))


@inline
def pair_excess(gap: Lanes, first: Lanes, second: Lanes, compact: bool) -> Lanes:
    """E|first T - second T' - gap| - |gap|. Epanechnikov's widths must be equal."""
    if compact:
        return first * polynomial(maximum(0.0, 2.0 - abs(gap) / first), COMPACT_PAIR_EXCESS)
    wider = maximum(first, second)
    ratio = minimum(first, second) / wider  # the squares of the widths may overflow
    width = wider * sqrt(1.0 + where(wider > 0.0, ratio * ratio, 0.0))
    return width * excess(gap / width, False)
