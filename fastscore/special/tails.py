"""What the incomplete gamma and beta functions share: the form of their result, and two ways to reach it."""

from typing import NamedTuple

import numpy as np

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, Mask, fma, sqrt, where
from fastscore.special.elementary import exp, log, log1p
from fastscore.special.gamma_coefficients import SADDLE
from fastscore.special.normal import SQRT_2PI, scaled_tail

# Under this shape one tail is so near 1 that the other needs a series of its own.
SMALL_SHAPE = 1 / 8
# The continued fraction for the upper tail is slow near 0, so that for the lower tail serves up to here.
LOWER_REACH = 2.0
# No continued fraction needs this many rounds, and none overflows in them.
MAX_ROUNDS = 24

_SADDLE = np.array(SADDLE)
_DEGREE = len(SADDLE) - 1


class Tail(NamedTuple):
    """One tail of a distribution, exp(log_factor) ratio, chosen so that 1 less it keeps its digits too."""

    is_upper: Mask
    log_factor: Lanes
    ratio: Lanes


@inline
def lower_tail(tail: Tail) -> Lanes:
    held = exp(tail.log_factor) * tail.ratio
    return where(tail.is_upper, 1.0 - held, held)


@inline
def upper_tail(tail: Tail) -> Lanes:
    return lower_tail(Tail(~tail.is_upper, tail.log_factor, tail.ratio))


@outline
def log_lower_tail(tail: Tail) -> Lanes:
    return where(tail.is_upper, log1p(-exp(tail.log_factor) * tail.ratio), tail.log_factor + log(tail.ratio))


@inline
def log_upper_tail(tail: Tail) -> Lanes:
    return log_lower_tail(Tail(~tail.is_upper, tail.log_factor, tail.ratio))


@inline
def side_tail(tail: Tail, side: Lanes) -> Lanes:
    """The upper tail where `side` is 1, and the lower where it is -1."""
    return lower_tail(Tail(tail.is_upper ^ (side > 0.0), tail.log_factor, tail.ratio))


@inline
def log_side_tail(tail: Tail, side: Lanes) -> Lanes:
    return log_lower_tail(Tail(tail.is_upper ^ (side > 0.0), tail.log_factor, tail.ratio))


@inline
def settle(result: Lanes, estimate: Lanes, active: Mask) -> tuple[Lanes, Mask]:
    """A continued fraction's value after one more round, and the lanes in which it still moves."""
    return where(active, estimate, result), active & (abs(estimate - result) > 2e-14 * abs(estimate))


@inline
def is_near_saddle(spread: Lanes, offset: Lanes) -> Mask:
    """Where `saddle_ratio` is exact. Only here would a continued fraction take longer as shapes grow."""
    return (spread <= 0.01) & (abs(offset) * spread <= 0.28)


@outline
def saddle_ratio(spread: Lanes, skew: Lanes, deviance: Lanes) -> Lanes:
    """The ratio of the tail away from the mean, for large shapes (Temme 1979 and 1982).

    In the variable z = sqrt(2 deviance) the density is a normal one times a power series, which integrates
    by parts. `spread` is 1/a + 1/b, and `skew` is (b - a)/(b + a) for the upper tail, or minus that for
    the lower. The gamma distribution is the limit of an infinite b.
    """
    z, step = sqrt(2.0 * deviance), sqrt(spread)
    series, last, before = 0.0, 0.0, 0.0
    for n in range(_DEGREE, -1, -1):
        coefficient = 0.0
        for power in range(n // 2, -1, -1):
            coefficient = fma(coefficient, skew * skew, _SADDLE[n, power])
        series = fma(series, step * z, last)
        last, before = fma(spread * (n + 1), before, coefficient * skew if n % 2 else coefficient), last
    return step * fma(SQRT_2PI * scaled_tail(z), last, step * series)
