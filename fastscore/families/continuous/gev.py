from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, any_lane, fma, minimum, where
from fastscore.families.continuous import hazards
from fastscore.families.continuous.extreme_value import (
    base,
    crps_if_finite,
    exp_slope,
    log_power_variance,
    log_slope,
    reduced,
    stretched,
)
from fastscore.families.domains import FINITE, NON_NEGATIVE
from fastscore.families.forecast import Forecast
from fastscore.families.formulas import term
from fastscore.families.location_scale import LOCATION_SCALE
from fastscore.families.parameters import Values, parameter
from fastscore.special.elementary import INF, LOG_2, exp, expm1, log
from fastscore.special.exponential_integral import EIN_REACH, scaled_ein
from fastscore.special.gamma import log_gamma1p

# From this shape on, an integration by parts steps over the pole that the terms have at shape 1.
_HEAVY = 0.5


@inline
def intensity(reduced: Lanes) -> Lanes:
    """t = -log F."""
    return exp(-reduced)


@inline
def cdf(intensity: Lanes) -> Lanes:
    return exp(-intensity)


@inline
def log_cdf(intensity: Lanes) -> Lanes:
    return 0.0 - intensity


@inline
def log_sf(intensity: Lanes, reduced: Lanes) -> Lanes:
    return hazards.log_cdf(intensity, -reduced)


@inline
def standard_logpdf(log_slope: Lanes, intensity: Lanes) -> Lanes:
    return where(intensity < INF, log_slope - intensity, -INF)


@inline
def _log_gamma_rate(order: Lanes) -> Lanes:
    """log Gamma(1 + order)/order."""
    order = where(abs(order) < 1e-100, 1e-100, minimum(1e300, order))
    return log_gamma1p(order) / order


@outline
def _heavy_excess(z: Lanes, shape: Lanes, reduced: Lanes, intensity: Lanes, rest: Lanes) -> Lanes:
    below, above = exp(-intensity), -expm1(-intensity)
    bracket = below - above + 2.0 * (exp_slope(1.0 - shape, -reduced) - rest)
    return fma(z, 2.0 * where(z > 0.0, -above, below), bracket / shape)


@inline
def standard_excess(z: Lanes, shape: Lanes, reduced: Lanes, intensity: Lanes) -> Lanes:
    heavy, far = shape >= _HEAVY, intensity > EIN_REACH
    order = where(heavy, 1.0 - minimum(2.0, shape), -shape)
    rate = _log_gamma_rate(order)
    constant, integral = exp_slope(order, rate - LOG_2), exp(-order * reduced) * scaled_ein(order, intensity)
    excess = 2.0 * (minimum(z, 0.0) + integral) + constant
    if any_lane(heavy):
        excess = where(heavy, _heavy_excess(z, shape, reduced, intensity, constant + integral), excess)
    if any_lane(far):
        # Left of all the mass the CRPS is linear. Mass that lies even further left is lost beside |z|.
        flat = constant - where(order < intensity, 2.0 * exp_slope(order, rate), 0.0)
        excess = where(far, where(heavy, (-1.0 - flat - constant) / shape, flat), excess)
    return excess


@inline
def level_reduced(level: Lanes) -> Lanes:
    return -log(-log(level))


@inline
def mean(shape: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    finite = stretched(loc, scale, shape, -_log_gamma_rate(-shape))
    return where((shape < 1.0) | (scale == 0.0), finite, INF)


@inline
def variance(shape: Lanes, scale: Lanes) -> Lanes:
    finite = exp(fma(2.0, log(scale), log_power_variance(-shape)))
    return where(scale == 0.0, 0.0, where(shape < 0.5, finite, INF))


class GEV(Forecast):
    """The generalised extreme value distribution. A positive `shape` gives a heavy upper tail, 0 the Gumbel.

    With z = (y - loc)/scale, F = e^-t and t = (1 + shape z)^(-1/shape). The CRPS of Friederichs and
    Thorarinsdottir (2012) is rearranged here so that nothing cancels near shape 0:

        CRPS/scale = z + (1 - 2^shape Gamma(1 - shape))/shape + 2 I,
        I = the integral of (1 - e^-s) s^(-shape - 1) from 0 to t.

    This continues to every shape < 2, which is where the CRPS is finite.
    """

    shape: Values = parameter(FINITE)
    loc: Values = parameter(FINITE)
    scale: Values = parameter(NON_NEGATIVE)

    formulas = LOCATION_SCALE.extended(
        *(base, reduced, log_slope, intensity, cdf, log_cdf, log_sf, standard_logpdf, standard_excess, mean),
        variance,
        finite_crps=LOCATION_SCALE.named["crps"],
        crps=crps_if_finite,
        quantile=term(stretched, power=level_reduced),
    )
