import math

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, fma
from fastscore.families.areas.clipping import clippable_symmetric
from fastscore.families.areas.shapes import NORMAL
from fastscore.families.domains import FINITE, NON_NEGATIVE
from fastscore.families.forecast import Forecast
from fastscore.families.formulas import term
from fastscore.families.location_scale import LOCATION_SCALE
from fastscore.families.parameters import Values, parameter
from fastscore.families.shortfall import of_symmetric
from fastscore.special.normal import (
    LOG_SQRT_2PI,
    normal_cdf,
    normal_excess,
    normal_log_cdf,
    normal_quantile,
    normal_tail_mean,
)

_HALF_MEAN_GAP = 1 / math.sqrt(math.pi)  # E|Z - Z'|/2


@inline
def standard_excess(z: Lanes) -> Lanes:
    return normal_excess(z) - _HALF_MEAN_GAP


@inline
def standard_logpdf(z: Lanes) -> Lanes:
    return fma(-0.5 * z, z, -LOG_SQRT_2PI)


@inline
def log_sf(z: Lanes) -> Lanes:
    return normal_log_cdf(-z)


GAUSSIAN = LOCATION_SCALE.extended(
    standard_excess,
    standard_logpdf,
    log_sf,
    cdf=normal_cdf,
    log_cdf=normal_log_cdf,
    standard_quantile=normal_quantile,
    standard_variance=1.0,
    mean="loc",
    standard_shortfall=of_symmetric,
    tail_mean=term(normal_tail_mean, z="standard_quantile"),
)


class Normal(Forecast):
    """The normal distribution with mean `loc` and standard deviation `scale`.

    With z = (y - loc)/scale, CRPS = scale (z (2 Phi(z) - 1) + 2 phi(z) - 1/sqrt(pi))
    (Gneiting, Raftery, Westveld and Goldman 2005).

    Args:
        loc: the mean.
        scale: the standard deviation. 0 gives an atom at `loc`.

    Examples:
        >>> import fastscore as fs
        >>> fs.crps([0, 2], fs.Normal(loc=0, scale=1)).round(3)
        array([0.234, 1.453])
    """

    loc: Values = parameter(FINITE)
    scale: Values = parameter(NON_NEGATIVE)

    formulas = clippable_symmetric(GAUSSIAN, NORMAL)
