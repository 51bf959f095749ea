"""The probability on each side of a point, kept in parts so that neither side loses digits to the other."""

from typing import NamedTuple

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, Mask, where
from fastscore.special.elementary import log, log1p


class Split(NamedTuple):
    """The weights of the components on each side of a point, and how much of each crosses to the other."""

    left: Lanes
    right: Lanes
    crossing_right: Lanes
    crossing_left: Lanes


@inline
def _sides(split: Split) -> tuple[Lanes, Lanes]:
    net, total = split.crossing_left - split.crossing_right, split.left + split.right
    return (split.left + net) / total, (split.right - net) / total


@inline
def cdf(split: Split) -> Lanes:
    below, above = _sides(split)
    return where(below < above, below, 1.0 - above)


@inline
def log_side(split: Split, direction: Lanes) -> Lanes:
    """The log of the probability below the point for a `direction` of -1, and above it for 1."""
    below, above = _sides(split)
    own, other = where(direction < 0.0, below, above), where(direction < 0.0, above, below)
    return where(own < other, log(own), log1p(-other))


@inline
def newton_step(split: Split, density: Lanes, level: Lanes) -> tuple[Lanes, Lanes, Mask]:
    """How far the CDF is above `level`, Newton's step on the nearer tail's log, and whether it is final.

    The weights cancel first, so the tails still decide in a gap where the CDF rounds to a constant.
    """
    lower = level <= 0.5
    sign, target = where(lower, 1.0, -1.0), where(lower, level, 1.0 - level) * (split.left + split.right)
    gap = where(lower, split.left - target, target - split.right) + (
        split.crossing_left - split.crossing_right
    )
    step = -sign * log1p(sign * gap / target) * ((target + sign * gap) / density)
    return gap, step, abs(gap) < 1e-10 * (split.crossing_left + split.crossing_right)
