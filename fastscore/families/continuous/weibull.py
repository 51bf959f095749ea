from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, any_lane, fma, maximum, minimum, where
from fastscore.families.continuous.extreme_value import log_power_variance
from fastscore.families.continuous.half_line import logpdf, scaled_exp
from fastscore.families.continuous.hazards import BY_HAZARD
from fastscore.families.domains import NON_NEGATIVE, POSITIVE
from fastscore.families.forecast import Forecast
from fastscore.families.parameters import Values, parameter
from fastscore.special.elementary import INF, LOG_2, exp, expm1, log, log1p
from fastscore.special.exponential_integral import EIN_REACH, scaled_ein
from fastscore.special.gamma import log_gamma1p, log_quotient
from fastscore.special.incomplete_gamma import incomplete_gamma
from fastscore.special.tails import log_side_tail

# Above this shape the rounding of y/scale would show in its power.
_SHARP = 100.0


@inline
def log_hazard(y: Lanes, shape: Lanes, scale: Lanes) -> Lanes:
    log_z = log_quotient(maximum(y, 0.0), scale)
    if any_lane(shape > _SHARP):
        log_z = where((shape > _SHARP) & (abs(log_z) < 0.5), log1p((y - scale) / scale), log_z)
    return where(scale == 0.0, where(y < 0.0, -INF, INF), shape * log_z)


@inline
def hazard(log_hazard: Lanes) -> Lanes:
    return exp(log_hazard)


@inline
def log_factor(shape: Lanes, hazard: Lanes, log_hazard: Lanes) -> Lanes:
    return where(hazard < INF, log(shape) + log_hazard - hazard, -INF)


@inline
def order(shape: Lanes) -> Lanes:
    return minimum(1e300, 1.0 / shape)


@inline
def log_standard_mean(order: Lanes) -> Lanes:
    return log_gamma1p(order)


@inline
def _growth(scale: Lanes, x: Lanes) -> Lanes:
    """scale (e^x - 1)."""
    result = scale * expm1(x)
    return where(x > 700.0, scaled_exp(scale, x), result) if any_lane(x > 700.0) else result


@inline
def crps(y: Lanes, scale: Lanes, order: Lanes, hazard: Lanes, log_standard_mean: Lanes) -> Lanes:
    """Measured from y = scale, on which the mass closes in as the shape grows."""
    linear = fma(maximum(y, 0.0), 2.0 * order * scaled_ein(order, hazard), scale - y)
    far = hazard > EIN_REACH
    if any_lane(far):
        # Right of all the mass the CRPS is linear. Mass that lies even further right is lost beside y.
        passed = where(order < hazard, _growth(scale, log_standard_mean), 0.0)
        linear = where(far, fma(-2.0, passed, y - scale), linear)
    return where(y < INF, linear + _growth(scale, fma(-LOG_2, order, log_standard_mean)), INF)


@inline
def quantile(scale: Lanes, order: Lanes, level_hazard: Lanes) -> Lanes:
    return scaled_exp(scale, order * log(level_hazard))


@inline
def mean(scale: Lanes, log_standard_mean: Lanes) -> Lanes:
    return scaled_exp(scale, log_standard_mean)


@inline
def variance(scale: Lanes, order: Lanes) -> Lanes:
    return exp(fma(2.0, log(scale) + log(order), log_power_variance(order)))


@inline
def shortfall(
    scale: Lanes,
    order: Lanes,
    log_standard_mean: Lanes,
    level_hazard: Lanes,
    tail_side: Lanes,
    tail_mass: Lanes,
) -> Lanes:
    a = 1.0 + order
    share = incomplete_gamma(a, level_hazard, level_hazard - a, log_quotient(level_hazard, a))
    return scaled_exp(scale, log_standard_mean + log_side_tail(share, tail_side) - log(tail_mass))


class Weibull(Forecast):
    """The Weibull distribution, whose survival function is e^-t with t = (y/scale)^shape.

    It is a mirrored GEV. With a = 1/shape, the CRPS of Friederichs and Thorarinsdottir (2012) becomes

        CRPS = scale (2^-a Gamma(1 + a) + 2 a I) - y,
        I = the integral of (1 - e^-s) s^(a - 1) from 0 to t.

    Args:
        shape: above 0. A shape of 1 gives the exponential distribution.
        scale: the outcome that is exceeded with probability 1/e.

    Examples:
        >>> import fastscore as fs
        >>> fs.Weibull(shape=2, scale=8).cdf([4, 8]).round(3)
        array([0.221, 0.632])
    """

    shape: Values = parameter(POSITIVE)
    scale: Values = parameter(NON_NEGATIVE)

    formulas = BY_HAZARD.extended(
        *(
            log_hazard,
            hazard,
            log_factor,
            order,
            log_standard_mean,
            crps,
            logpdf,
            quantile,
            mean,
            variance,
            shortfall,
        ),
        loc=0.0,
        log_small_hazard="log_hazard",
    )
