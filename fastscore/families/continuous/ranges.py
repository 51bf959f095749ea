"""Terms shared by the families that fill the range from `lower` to `upper`. Equal ends are an atom."""

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, Mask, fma, maximum, minimum, where
from fastscore.families.formulas import Rule
from fastscore.families.location_scale import LOCATION_SCALE
from fastscore.special.elementary import INF


@inline
def is_ordered(lower: Lanes, upper: Lanes) -> Mask:
    return lower <= upper


@inline
def shrink(lower: Lanes, upper: Lanes) -> Lanes:
    """The factor on all lengths below: they are halved where the width would overflow."""
    return where(upper - lower < INF, 1.0, 0.5)


@inline
def span(lower: Lanes, upper: Lanes, shrink: Lanes) -> Lanes:
    return upper * shrink - lower * shrink


@inline
def nearest(y: Lanes, lower: Lanes, upper: Lanes) -> Lanes:
    return minimum(upper, maximum(lower, y))


@inline
def below(nearest: Lanes, lower: Lanes, shrink: Lanes) -> Lanes:
    return span(lower, nearest, shrink)


@inline
def above(nearest: Lanes, upper: Lanes, shrink: Lanes) -> Lanes:
    return span(nearest, upper, shrink)


@inline
def placed(share: Lanes, rest: Lanes, lower: Lanes, upper: Lanes, span: Lanes, shrink: Lanes) -> Lanes:
    """The point a `share` of the way up, measured from the nearer end, so that the ends come out exactly."""
    low = share < 0.5
    return fma(where(low, share, -rest) / shrink, span, where(low, lower, upper))


RANGE = LOCATION_SCALE.extended(
    *(shrink, span, nearest, below, above),
    loc="lower",
    scale="span",
    rules=[Rule(is_ordered, "lower must be at most upper", shows=("lower", "upper"))],
)
