import math

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import (
    Lanes,
    all_lanes,
    any_lane,
    copysign,
    fma,
    minimum,
    polynomial,
    where,
)
from fastscore.families.continuous.log_scale import on_log_scale
from fastscore.families.core.normal import GAUSSIAN
from fastscore.families.domains import FINITE, NON_NEGATIVE
from fastscore.families.forecast import Forecast
from fastscore.families.parameters import Values, parameter
from fastscore.special.elementary import (
    INF,
    LOG2_E,
    exp,
    exp2_negative,
    expm1,
    log,
)
from fastscore.special.normal import SQRT_2PI, bell, normal_cdf, normal_log_cdf, scaled_tail

# Below this sdlog the terms of the closed form cancel too far, and a series in sdlog takes over.
_NARROW = 0.03


@inline
def mean(meanlog: Lanes, sdlog: Lanes) -> Lanes:
    return exp(fma(0.5 * sdlog, sdlog, meanlog))


@inline
def variance(meanlog: Lanes, sdlog: Lanes) -> Lanes:
    square = sdlog * sdlog
    log_spread = where(square > 1e-17, log(-expm1(-square)), 2.0 * log(sdlog))
    return exp(fma(2.0, meanlog + square, log_spread))


@outline
def _narrow_crps(y: Lanes, log_offset: Lanes, z: Lanes, tail: Lanes, meanlog: Lanes, sdlog: Lanes) -> Lanes:
    """(y - M) (2 Phi(z) - 1) + M (2 Phi(z) - 2 Phi(z - sdlog) - erf(sdlog/2)), with M the mean."""
    expected, variance = mean(meanlog, sdlog), sdlog * sdlog
    log_ratio = fma(-0.5, variance, log_offset)
    error = where((abs(log_ratio) < 1.0) & (sdlog > 0.0), expected * expm1(log_ratio), y - expected)
    # The slice of the density is expanded about its middle, in Hermite polynomials.
    middle = minimum(40.0, abs(z - 0.5 * sdlog))
    square = middle * middle
    second, fourth = (square - 1.0) / 24, polynomial(square, (3.0, -6.0, 1.0)) / 1920
    density = bell(middle) * polynomial(variance, (1.0, second, fourth)) * (2 / SQRT_2PI)
    spread = polynomial(variance, (1.0, -1 / 12, 1 / 160, -1 / 2688)) * (1 / math.sqrt(math.pi))
    finite = fma(error, copysign(1.0 - 2.0 * tail, z), expected * sdlog * (density - spread))
    return where(expected < INF, finite, INF)


@inline
def crps(y: Lanes, log_offset: Lanes, z: Lanes, meanlog: Lanes, sdlog: Lanes) -> Lanes:
    """Each normal tail keeps its exponent apart, since the mean overflows long before the CRPS does."""
    height = bell(z)
    tail = height * scaled_tail(abs(z))
    narrow = sdlog < _NARROW
    result = tail
    if not all_lanes(narrow):
        quarter = 0.25 * sdlog * sdlog
        middle = exp(meanlog + quarter)
        expected = middle * exp2_negative(minimum(900.0, quarter * LOG2_E))
        partial = y * height * scaled_tail(abs(z - sdlog))
        mean_below = where(z > sdlog, expected - partial, partial)
        half_least = middle * scaled_tail(sdlog * math.sqrt(0.5))  # of two draws, on average
        result = fma(y, copysign(1.0 - 2.0 * tail, z), 2.0 * (half_least - mean_below))
    if any_lane(narrow):
        result = where(narrow, _narrow_crps(y, log_offset, z, tail, meanlog, sdlog), result)
    return where(abs(y) < INF, result, INF)


@inline
def shortfall(meanlog: Lanes, sdlog: Lanes, standard_quantile: Lanes, tail_side: Lanes) -> Lanes:
    edge = -tail_side * standard_quantile
    share = normal_log_cdf(fma(tail_side, sdlog, edge)) - normal_log_cdf(edge)
    # A lower tail's exponents cancel, so there they are taken out beforehand.
    ratio = scaled_tail(abs(edge - sdlog)) * bell(edge) / normal_cdf(edge)
    apart = (tail_side < 0.0) & (sdlog > 30.0)
    return exp(meanlog + where(apart, fma(sdlog, edge, log(ratio)), fma(0.5 * sdlog, sdlog, share)))


class LogNormal(Forecast):
    """The distribution whose log is normal, with mean `meanlog` and standard deviation `sdlog`.

    With z = (log y - meanlog)/sdlog and the mean M = exp(meanlog + sdlog^2/2) (Baran and Lerch 2015),

        CRPS = y (2 Phi(z) - 1) - 2 M (Phi(z - sdlog) - Phi(-sdlog/sqrt(2))).

    Args:
        meanlog, sdlog: the mean and the standard deviation of the natural log.

    Examples:
        >>> import fastscore as fs
        >>> fs.LogNormal(meanlog=0, sdlog=[0.5, 1]).mean().round(3)
        array([1.133, 1.649])
    """

    meanlog: Values = parameter(FINITE)
    sdlog: Values = parameter(NON_NEGATIVE)

    formulas = on_log_scale(GAUSSIAN).extended(
        crps, mean, variance, shortfall, loclog="meanlog", scalelog="sdlog"
    )
