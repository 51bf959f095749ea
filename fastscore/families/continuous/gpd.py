import math

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, any_lane, fma, splat, where
from fastscore.families.continuous import hazards
from fastscore.families.continuous.extreme_value import (
    base,
    crps_if_finite,
    exp_slope,
    log_slope,
    reduced,
    stretched,
)
from fastscore.families.domains import FINITE, NON_NEGATIVE
from fastscore.families.forecast import Forecast
from fastscore.families.formulas import term
from fastscore.families.parameters import Values, parameter
from fastscore.special.elementary import INF, exp, log

# Below this shape the mass sits so close to the upper end that the CRPS is measured from there.
_STEEP = -10.0
_SERIES = tuple(1 / math.factorial(n) for n in range(2, 10))


@inline
def hazard(z: Lanes, reduced: Lanes) -> Lanes:
    return where(z > 0.0, reduced, 0.0)


@inline
def log_small_hazard(y: Lanes, loc: Lanes, scale: Lanes, base: Lanes, hazard: Lanes) -> Lanes:
    """A huge shape keeps the hazard small, and unlike z, long after it has left 0."""
    return where(base == 1.0, hazards.log_small_hazard(y, loc, scale), log(hazard))


@outline
def _steep_crps(shape: Lanes, base: Lanes, hazard: Lanes) -> Lanes:
    at_end = 2.0 / -shape / (1.0 - shape) / (2.0 - shape)
    return fma(base, 1.0 / shape + 2.0 * exp(-hazard) / (1.0 - shape), at_end)


@inline
def finite_crps(
    y: Lanes, shape: Lanes, loc: Lanes, scale: Lanes, z: Lanes, base: Lanes, hazard: Lanes
) -> Lanes:
    standard = abs(z) + fma(-2.0, exp_slope(shape - 1.0, hazard), 1.0 / (2.0 - shape))
    if any_lane(shape < _STEEP):
        steep = (shape < _STEEP) & (abs(base) < 0.5)
        standard = where(steep, _steep_crps(shape, base, hazard), standard)
    return where(abs(z) < INF, scale * standard, abs(y - loc))


@inline
def standard_logpdf(y: Lanes, loc: Lanes, log_slope: Lanes) -> Lanes:
    return where(y < loc, -INF, log_slope)


@inline
def mean(shape: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    return where(shape < 1.0, loc + scale / (1.0 - shape), where(scale > 0.0, INF, loc))


@inline
def standard_variance(shape: Lanes) -> Lanes:
    return where(shape < 0.5, 1.0 / ((1.0 - shape) * (1.0 - shape) * (1.0 - 2.0 * shape)), INF)


@inline
def _lower_shortfall(shape: Lanes, level: Lanes, hazard: Lanes) -> Lanes:
    """The integral of the standard quantile is a divided difference of exp, taken where it cancels least."""
    first, second = (shape - 1.0) * hazard, -hazard
    series, powers, power = splat(0.0), splat(0.0), splat(1.0)
    for inverse_factorial in _SERIES:
        powers, power = fma(powers, first, power), power * second
        series = fma(powers, inverse_factorial, series)
    slope = exp_slope(shape - 1.0, hazard)
    apart = where(abs(shape) > 1.0, (slope - level) / shape, slope - (1.0 - level) * exp_slope(shape, hazard))
    return where(abs(first) + hazard < 0.02, hazard * (hazard / level) * series, apart / level)


@inline
def standard_shortfall(shape: Lanes, level: Lanes, level_hazard: Lanes, tail_side: Lanes) -> Lanes:
    upper = exp_slope(shape, level_hazard) + exp(shape * level_hazard) / (1.0 - shape)
    return where(
        tail_side > 0.0, where(shape < 1.0, upper, INF), _lower_shortfall(shape, level, level_hazard)
    )


class GPD(Forecast):
    """The generalised Pareto distribution above `loc`. A positive `shape` gives a heavy tail.

    With z = (y - loc)/scale, the survival function is S = (1 + shape z)^(-1/shape), and

        CRPS/scale = |z| + 1/(2 - shape) - 2 (1 - S^(1 - shape))/(1 - shape)

    (Friederichs and Thorarinsdottir 2012). This holds for every shape < 2, which is where the CRPS is finite.

    Args:
        shape: the tail index. 0 gives the exponential distribution.
        loc, scale: the threshold, and the scale of the excess over it.

    Examples:
        >>> import fastscore as fs
        >>> fs.GPD(shape=[0, 0.5], loc=10, scale=1).mean().round(2)
        array([11., 12.])
    """

    shape: Values = parameter(FINITE)
    loc: Values = parameter(FINITE)
    scale: Values = parameter(NON_NEGATIVE)

    formulas = hazards.BY_HAZARD.extended(
        *(base, reduced, log_slope, hazard, log_small_hazard, finite_crps, standard_logpdf, mean),
        *(standard_variance, standard_shortfall),
        support_start="loc",
        crps=crps_if_finite,
        quantile=term(stretched, power="level_hazard"),
    )
