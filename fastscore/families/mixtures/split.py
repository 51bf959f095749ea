"""The probability on each side of a point, kept in parts so that neither side loses digits to the other."""

from typing import NamedTuple

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, Mask, minimum, splat, where
from fastscore.special.elementary import NAN, log, log1p
from fastscore.special.roots import Probe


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
def _surplus(split: Split, level: Lanes) -> tuple[Lanes, Lanes]:
    """The weight that `level` puts in its nearer tail, and how far the left weight exceeds `level`."""
    target = minimum(level, 1.0 - level) * (split.left + split.right)
    return target, where(level <= 0.5, split.left - target, target - split.right)


@inline
def newton_step(split: Split, density: Lanes, level: Lanes) -> Probe:
    """Newton's step towards a quantile, on the log of the nearer tail.

    The weights cancel first, so the tails still decide in a gap where the CDF rounds to a constant.
    """
    sign, (target, surplus) = where(level <= 0.5, 1.0, -1.0), _surplus(split, level)
    gap = surplus + (split.crossing_left - split.crossing_right)
    step = -sign * log1p(sign * gap / target) * ((target + sign * gap) / density)
    return Probe(gap, step, abs(gap) < 1e-10 * (split.crossing_left + split.crossing_right))


@inline
def in_void(split: Split, level: Lanes) -> Mask:
    """Whether the quantile lies in this gap, which is so wide that only the tails' logarithms can decide."""
    return (_surplus(split, level)[1] == 0.0) & (split.crossing_left + split.crossing_right < 1e-280)


@inline
def void_step(log_crossing_left: Lanes, log_crossing_right: Lanes) -> Probe:
    gap = where(log_crossing_left < log_crossing_right, -1.0, 1.0)
    return Probe(gap, splat(NAN), gap == 0.0)
