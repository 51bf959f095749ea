from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, copysign, minimum, where
from fastscore.families.domains import FINITE, NON_NEGATIVE
from fastscore.families.forecast import Forecast
from fastscore.families.location_scale import LOCATION_SCALE
from fastscore.families.parameters import Values, parameter
from fastscore.special.elementary import LOG2_E, LOG_2, exp2_negative, log, log1p_unchecked


@inline
def tail(z: Lanes) -> Lanes:
    """The mass beyond |z| on one side."""
    return 0.5 * exp2_negative(abs(z) * -LOG2_E)


@inline
def standard_excess(tail: Lanes) -> Lanes:
    return 2.0 * tail - 0.75


@inline
def standard_logpdf(z: Lanes) -> Lanes:
    return -LOG_2 - abs(z)


@inline
def cdf(z: Lanes, tail: Lanes) -> Lanes:
    return where(z > 0.0, 1.0 - tail, tail)


@inline
def log_cdf(z: Lanes, tail: Lanes) -> Lanes:
    return where(z > 0.0, log1p_unchecked(-tail), z - LOG_2)


@inline
def log_sf(z: Lanes, tail: Lanes) -> Lanes:
    return log_cdf(-z, tail)


@inline
def standard_quantile(level: Lanes) -> Lanes:
    return copysign(log(2.0 * minimum(level, 1.0 - level)), level - 0.5)


class Laplace(Forecast):
    """The Laplace distribution with mean `loc` and mean absolute deviation `scale`.

    With z = (y - loc)/scale, the density is e^-|z|/(2 scale) and CRPS = scale (|z| + e^-|z| - 3/4)
    (Jordan, Krueger and Lerch 2019).
    """

    loc: Values = parameter(FINITE)
    scale: Values = parameter(NON_NEGATIVE)

    formulas = LOCATION_SCALE.extended(
        tail, standard_excess, standard_logpdf, standard_quantile, cdf, log_cdf, log_sf, mean="loc"
    )
