"""The regularized incomplete gamma functions P(a, x) and Q(a, x), for a finite a > 0 and 0 <= x <= inf.

Callers pass offset = x - a and log_ratio = log(x/a), which they may know better than a rounded x tells.
"""

import math

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, Mask, any_lane, fma, maximum, splat, where
from fastscore.special.elementary import INF, SMALLEST_NORMAL, exp, expm1, log
from fastscore.special.gamma import deviance, log_gamma1p_slope, stirling_error
from fastscore.special.normal import LOG_SQRT_2PI
from fastscore.special.tails import (
    LOWER_REACH,
    MAX_ROUNDS,
    SMALL_SHAPE,
    Tail,
    is_near_saddle,
    saddle_ratio,
    settle,
)

_INVERSE_FACTORIALS = tuple(1 / math.factorial(n) for n in range(24))


@inline
def gamma_log_factor(a: Lanes, offset: Lanes, log_ratio: Lanes) -> Lanes:
    """log(x^a e^-x/Gamma(a)), which is x times the density."""
    return fma(0.5, log(a), -LOG_SQRT_2PI) - stirling_error(a) - deviance(a, offset, log_ratio)


@inline
def _fraction(a: Lanes, x: Lanes, offset: Lanes, is_upper: Mask, active: Mask) -> Lanes:
    """1/(b0 + a1/(b1 + ...)), by the forward recurrence, which divides only once a round.

    Legendre's fraction for Q(a, x) has a_n = n (a - n) and b_n = x - a + 1 + 2 n.
    That for P(a + 1, x) has a_n = n x and b_n = a - x + 1 + n.
    """
    scale = 1.0 / (1.0 + abs(offset))  # keeps the products in range
    b = where(is_upper, 1.0 + offset, 1.0 - offset) * scale
    b_step = where(is_upper, 2.0, 1.0) * scale
    a_start, a_slope = where(is_upper, a, x) * scale * scale, where(is_upper, -scale * scale, 0.0)
    old_top, top, old_bottom, bottom = splat(0.0), splat(1.0), splat(1.0), b
    result, n = splat(0.0), splat(0.0)
    for _ in range(MAX_ROUNDS):
        for _ in range(4):
            n += 1.0
            b += b_step
            a_n = n * fma(a_slope, n, a_start)
            old_top, top = top, fma(b, top, a_n * old_top)
            old_bottom, bottom = bottom, fma(b, bottom, a_n * old_bottom)
        result, active = settle(result, top / bottom, active)
        if not any_lane(active):
            break
    return result * scale


@outline
def upper_gamma_ratio(a: Lanes, x: Lanes, active: Mask) -> Lanes:
    """Gamma(a, x) e^x/x^a for a finite x above both LOWER_REACH and a, which may be negative."""
    return _fraction(a, x, x - a, x == x, active) if any_lane(active) else splat(0.0)


@outline
def _small_shape(a: Lanes, x: Lanes, log_ratio: Lanes) -> tuple[Mask, Lanes]:
    """Where Q(a, x) is the small tail, and its ratio: the power series of P with its 1 taken out exactly."""
    a, slope = maximum(1e-100, a), log_ratio + log(a) - log_gamma1p_slope(a)
    series = 0.0
    for n in range(len(_INVERSE_FACTORIALS) - 1, 0, -1):
        series = -x * (series + _INVERSE_FACTORIALS[n] / (a + n))
    return a * slope > -0.5, exp(x) * (expm1(-a * slope) / a - series)


@outline
def gamma_side_and_ratio(a: Lanes, x: Lanes, offset: Lanes, log_ratio: Lanes) -> tuple[Mask, Lanes]:
    """The parts of `incomplete_gamma` other than its factor."""
    spread = 1.0 / maximum(SMALLEST_NORMAL, a)
    is_upper, saddle = (offset > 0.0) & (x > LOWER_REACH), is_near_saddle(spread, offset)
    ratio, active = 0.0, ~saddle & (x < INF)
    if any_lane(active):
        fraction = _fraction(a, x, offset, is_upper, active)
        ratio = where(is_upper, fraction, fma(x, fraction, 1.0) * spread)
    if any_lane(saddle):
        skew = where(is_upper, 1.0, -1.0)
        ratio = where(saddle, saddle_ratio(spread, skew, deviance(a, offset, log_ratio)), ratio)
    small = (a < SMALL_SHAPE) & ~is_upper
    if any_lane(small):
        is_minor, minor_ratio = _small_shape(a, x, log_ratio)
        ratio = where(small & is_minor, minor_ratio, ratio)
        is_upper |= small & is_minor
    return is_upper, ratio


@inline
def incomplete_gamma(a: Lanes, x: Lanes, offset: Lanes, log_ratio: Lanes) -> Tail:
    is_upper, ratio = gamma_side_and_ratio(a, x, offset, log_ratio)
    return Tail(is_upper, gamma_log_factor(a, offset, log_ratio), ratio)
