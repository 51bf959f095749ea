import math

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, copysign, fma, minimum, polynomial, where
from fastscore.families.areas.clipping import clippable_symmetric
from fastscore.families.areas.shapes import LOGISTIC
from fastscore.families.domains import FINITE, NON_NEGATIVE
from fastscore.families.forecast import Forecast
from fastscore.families.location_scale import LOCATION_SCALE
from fastscore.families.parameters import Values, parameter
from fastscore.families.shortfall import of_symmetric
from fastscore.special.coefficients import ATANH
from fastscore.special.elementary import LOG2_E, LOG_2, exp2_negative, log, log1p, log1p_unchecked

_SQRT_2 = math.sqrt(2)
_FOUR_ATANH = (4.0, *(2.0 * c for c in ATANH))  # 4 atanh(s)/s, in s^2


@inline
def tail_odds(z: Lanes) -> Lanes:
    """e^-|z|."""
    return exp2_negative(abs(z) * -LOG2_E)


@inline
def overhang(tail_odds: Lanes) -> Lanes:
    """log(1 + e^-|z|), the integral of the tail beyond |z|."""
    return log1p_unchecked(tail_odds)


@inline
def standard_excess(tail_odds: Lanes) -> Lanes:
    """2 log(1 + e^-|z|) - 1. An absolute error is harmless here, so one series about sqrt(2) serves."""
    s = (tail_odds + (1.0 - _SQRT_2)) / (tail_odds + (1.0 + _SQRT_2))
    return fma(s, polynomial(s * s, _FOUR_ATANH), LOG_2 - 1.0)


@inline
def standard_logpdf(z: Lanes, overhang: Lanes) -> Lanes:
    return fma(-2.0, overhang, -abs(z))


@inline
def cdf(z: Lanes, tail_odds: Lanes) -> Lanes:
    return where(z > 0.0, 1.0, tail_odds) / (1.0 + tail_odds)


@inline
def log_cdf(z: Lanes, overhang: Lanes) -> Lanes:
    return minimum(0.0, z) - overhang


@inline
def log_sf(z: Lanes, overhang: Lanes) -> Lanes:
    return minimum(0.0, -z) - overhang


@inline
def standard_quantile(level: Lanes) -> Lanes:
    tail = minimum(level, 1.0 - level)
    # The odds less 1 keep their digits at the centre, but overflow for a subnormal tail.
    return copysign(where(tail > 1e-300, log1p((1.0 - 2.0 * tail) / tail), log(tail)), level - 0.5)


@inline
def tail_mean(level: Lanes) -> Lanes:
    tail = minimum(level, 1.0 - level)
    return -log(tail) - (1.0 - tail) * where(tail > 1e-17, log1p(-tail) / tail, -1.0)


LOGISTIC_LAW = LOCATION_SCALE.extended(
    *(tail_odds, overhang, standard_excess, standard_logpdf, standard_quantile, cdf, log_cdf, log_sf),
    tail_mean,
    standard_shortfall=of_symmetric,
    standard_variance=math.pi**2 / 3,
    mean="loc",
)


class Logistic(Forecast):
    """The logistic distribution with mean `loc` and standard deviation `scale` pi/sqrt(3).

    With z = (y - loc)/scale, F = 1/(1 + e^-z) and CRPS = scale (z - 2 log F - 1)
    (Taillardat, Mestre, Zamo and Naveau 2016).

    Args:
        loc: the mean and the median.
        scale: at least 0, which gives an atom.

    Examples:
        >>> import fastscore as fs
        >>> fs.crps([0, 2], fs.Logistic(loc=0, scale=1)).round(3)
        array([0.386, 1.254])
    """

    loc: Values = parameter(FINITE)
    scale: Values = parameter(NON_NEGATIVE)

    formulas = clippable_symmetric(LOGISTIC_LAW, LOGISTIC)
