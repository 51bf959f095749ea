from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, copysign, minimum, where
from fastscore.families.domains import FINITE, NON_NEGATIVE
from fastscore.families.forecast import Forecast
from fastscore.families.location_scale import LOCATION_SCALE
from fastscore.families.parameters import Values, parameter
from fastscore.families.shortfall import of_symmetric
from fastscore.special.elementary import LOG2_E, LOG_2, exp2_negative, log, log1p_unchecked


@inline
def tails(z: Lanes) -> Lanes:
    """The mass beyond |z| on both sides."""
    return exp2_negative(abs(z) * -LOG2_E)


@inline
def standard_excess(tails: Lanes) -> Lanes:
    return tails - 0.75


@inline
def standard_logpdf(z: Lanes) -> Lanes:
    return -LOG_2 - abs(z)


@inline
def cdf(z: Lanes, tails: Lanes) -> Lanes:
    return where(z > 0.0, 1.0 - 0.5 * tails, 0.5 * tails)


@inline
def log_cdf(z: Lanes, tails: Lanes) -> Lanes:
    return where(z > 0.0, log1p_unchecked(-0.5 * tails), z - LOG_2)


@inline
def log_sf(z: Lanes, tails: Lanes) -> Lanes:
    return log_cdf(-z, tails)


@inline
def standard_quantile(level: Lanes) -> Lanes:
    return copysign(log(2.0 * minimum(level, 1.0 - level)), level - 0.5)


@inline
def tail_mean(standard_quantile: Lanes) -> Lanes:
    return abs(standard_quantile) + 1.0


class Laplace(Forecast):
    """The Laplace distribution with mean `loc` and mean absolute deviation `scale`.

    With z = (y - loc)/scale, the density is e^-|z|/(2 scale) and CRPS = scale (|z| + e^-|z| - 3/4)
    (Jordan, Krueger and Lerch 2019).

    Args:
        loc: the mean and the median.
        scale: the standard deviation over sqrt(2).

    Examples:
        >>> import fastscore as fs
        >>> fs.crps([0, 2], fs.Laplace(loc=0, scale=1)).round(3)
        array([0.25 , 1.385])
    """

    loc: Values = parameter(FINITE)
    scale: Values = parameter(NON_NEGATIVE)

    formulas = LOCATION_SCALE.extended(
        *(tails, standard_excess, standard_logpdf, standard_quantile, cdf, log_cdf, log_sf),
        tail_mean,
        standard_shortfall=of_symmetric,
        standard_variance=2.0,
        mean="loc",
    )
