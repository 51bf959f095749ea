import math
from itertools import accumulate

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, fma, minimum, polynomial, splat, where
from fastscore.families.continuous.extreme_value import exp_slope
from fastscore.families.continuous.log_scale import on_log_scale
from fastscore.families.continuous.logistic import LOGISTIC_LAW
from fastscore.families.continuous.power_tails import Reach, crps, reach, shortfall_of
from fastscore.families.domains import FINITE, NON_NEGATIVE
from fastscore.families.forecast import Forecast
from fastscore.families.parameters import Values, parameter
from fastscore.special.elementary import INF, exp, expm1, log
from fastscore.special.exponential_integral import four_inverses
from fastscore.special.gamma import log_gamma1p

# A polynomial within 1e-18 of 1/(1 + t) on [0, 1] (Cohen, Rodriguez Villegas and Zagier 2000).
_TERMS = 24
*_PARTS, _WHOLE = accumulate(
    _TERMS * math.comb(_TERMS + k, 2 * k) * 4**k // (_TERMS + k) for k in range(_TERMS + 1)
)
_RECIPROCAL = tuple((-1) ** k * (_WHOLE - part) / _WHOLE for k, part in enumerate(_PARTS))
_TANGENT = (1 / 3, 2 / 15, 17 / 315, 62 / 2835, 1382 / 155925, 21844 / 6081075)  # (tan x/x - 1)/x^2


@inline
def excess(reach: Reach, tail_odds: Lanes) -> Lanes:
    """The three sums are L(1, 2 - r), L(1, 2 + r) and L(e^-u, 2 - r)."""
    rate, distance = reach
    own, other, beyond, power = splat(0.0), splat(0.0), splat(0.0), splat(1.0)
    for start in range(0, _TERMS, 4):
        inverses, mirrored = four_inverses(2.0 - rate, start), four_inverses(2.0 + rate, start)
        for offset in range(4):
            weight = _RECIPROCAL[start + offset]
            own, other = fma(weight, inverses[offset], own), fma(weight, mirrored[offset], other)
            beyond, power = fma(weight * power, inverses[offset], beyond), power * tail_odds
    crossed = fma(exp((rate - 2.0) * distance), beyond, exp_slope(rate - 1.0, distance))
    return fma(1.0 + rate, own - other, fma(-2.0, crossed, 1.0))


@inline
def _log_moment(order: Lanes) -> Lanes:
    """log E e^(order Z), which is log(pi order/sin(pi order))."""
    order = minimum(1.0, order)
    return log_gamma1p(order) + log_gamma1p(-order)


@inline
def mean(loclog: Lanes, scalelog: Lanes) -> Lanes:
    return where(scalelog < 1.0, exp(loclog + _log_moment(scalelog)), INF)


@inline
def variance(loclog: Lanes, scalelog: Lanes) -> Lanes:
    log_mean, angle = _log_moment(scalelog), math.pi * scalelog
    narrow = fma(2.0, log(angle), log(polynomial(angle * angle, _TANGENT)))
    wide = log(expm1(fma(-2.0, log_mean, _log_moment(2.0 * scalelog))))
    return where(scalelog < 0.5, exp(fma(2.0, loclog + log_mean, where(angle < 0.1, narrow, wide))), INF)


class LogLogistic(Forecast):
    """The distribution whose log is logistic, also named after Fisk.

    Let s = scalelog, m = exp(loclog), u = |log(y/m)|/s, r = s above the median and -s below it, and L(w, c)
    the sum of (-w)^n/(n + c). The CRPS of Taillardat, Mestre, Zamo and Naveau (2016) is rearranged here as

        CRPS = |y - m| + m s (1 + (1 + r) (L(1, 2 - r) - L(1, 2 + r)) - 2 I),
        I = (1 - e^((r - 1) u))/(1 - r) + e^((r - 2) u) L(e^-u, 2 - r).

    This continues to every s < 2, which is where the CRPS is finite.

    Args:
        loclog: The log of the median.
        scalelog: The scale of the log. The mean is finite below 1, and the variance below 1/2.

    Examples:
        >>> import fastscore as fs
        >>> print(fs.LogLogistic(loclog=0, scalelog=0.5).cdf(2))
        0.8
    """

    loclog: Values = parameter(FINITE)
    scalelog: Values = parameter(NON_NEGATIVE)

    formulas = on_log_scale(LOGISTIC_LAW).extended(
        *(reach, excess, crps, mean, variance),
        shortfall_of([(n + 1) * weight for n, weight in enumerate(_RECIPROCAL)]),
    )
