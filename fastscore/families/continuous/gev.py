import math
from typing import NamedTuple

import numpy as np

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, Mask, any_lane, copysign, fma, maximum, minimum, splat, where
from fastscore.families.areas.clipping import clippable
from fastscore.families.areas.outer import Area, Bulk, Outer, area_formulas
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
from fastscore.special.elementary import INF, LOG_2, NAN, exp, expm1, log, log1p
from fastscore.special.exponential_integral import EIN_REACH, four_inverses, scaled_ein
from fastscore.special.gamma import log_gamma1p
from fastscore.special.incomplete_gamma import upper_gamma_ratio
from fastscore.special.tails import LOWER_REACH

# From this shape on, an integration by parts steps over the pole that the terms have at shape 1.
_HEAVY = 0.5
_SERIES_REACH, _TERMS = 4.0, 34  # enough terms for t up to that reach, and 2 more than a multiple of 4
_PLAIN_SERIES = np.array([-((-1) ** n) / math.factorial(n) for n in range(_TERMS)])
_SQUARED_SERIES = _PLAIN_SERIES * (2.0 - 2.0 ** np.arange(_TERMS))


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


@inline
def _standard_reduced(z: Lanes, shape: Lanes) -> Lanes:
    stretch = where(abs(shape * z) > 1e-17, log1p(shape * z) / shape, z)
    return where(shape * z > -1.0, stretch, copysign(INF, z))


class Law(NamedTuple):
    shape: Lanes
    bulk: Bulk


@inline
def _law(shape: Lanes) -> Law:
    rate = _log_gamma_rate(-where(shape < 1.0, shape, NAN))
    gini = exp(-shape * rate) * exp_slope(shape, splat(LOG_2))
    return Law(shape, Bulk(exp_slope(shape, -rate), gini, splat(INF), where(shape > 0.0, 1.0 / shape, INF)))


@inline
def _bulk(law: Law) -> Bulk:
    return law.bulk


@inline
def _probability(z: Lanes, side: Lanes, law: Law) -> Lanes:
    t = intensity(_standard_reduced(z, law.shape))
    return where(side > 0.0, -expm1(-t), exp(-t))


@inline
def _upper_areas(shape: Lanes, base: Lanes, t: Lanes) -> tuple[Lanes, Lanes]:
    """Under the tail 1 - e^-t and under its square, out to inf, from their power series."""
    plain, squared = splat(0.0), splat(0.0)
    for start in range(_TERMS - 4, 0, -4):
        inverses = four_inverses(-shape, start)
        for offset in range(3, -1, -1):
            plain = fma(plain, t, _PLAIN_SERIES[start + offset] * inverses[offset])
            squared = fma(squared, t, _SQUARED_SERIES[start + offset] * inverses[offset])
    plain, squared = base * t * fma(plain, t, 1.0 / (1.0 - shape)), base * t * t * squared
    return where(t > 0.0, where(shape < 1.0, plain, NAN), 0.0), where(
        t > 0.0, where(shape < 2.0, squared, NAN), 0.0
    )


@inline
def _lower_area(shape: Lanes, base: Lanes, t: Lanes, active: Mask) -> Lanes:
    """Under the tail e^-t, out to -inf. The continued fraction needs a t beyond its order."""
    fraction = base * exp(-t) * upper_gamma_ratio(-shape, t, active & (t < 1e3))
    return where(t < 1e3, where(-shape < t, fraction, NAN), 0.0)


@inline
def _outer(z: Lanes, law: Law, with_squares: bool) -> Outer:
    """In t the areas are incomplete gamma functions of order -shape (Scheuerer 2014)."""
    shape, gap = law.shape, z - law.bulk.mean
    t, base = intensity(_standard_reduced(z, shape)), maximum(0.0, fma(shape, z, 1.0))
    # Just left of the centre the fraction is slow, and the area on the other side gives this one.
    right, summed = t <= LOWER_REACH, t <= where(shape < _HEAVY, _SERIES_REACH, LOWER_REACH)
    (upper, squares), lower = _upper_areas(shape, base, t), _lower_area(shape, base, t, ~summed)
    value = where(summed, where(right, upper, upper + gap), lower)
    if with_squares:
        squares = where(right, squares, _lower_area(shape, base, 2.0 * t, ~right))
    plain, squared = Area(value, where(summed, 2.0 * upper, lower)), Area(squares, squares)
    return Outer(where(right, 1.0, -1.0), plain, squared)


_AREAS = area_formulas(_outer, _probability)


class GEV(Forecast):
    """The generalised extreme value distribution. A positive `shape` gives a heavy upper tail, 0 the Gumbel.

    With z = (y - loc)/scale, F = e^-t and t = (1 + shape z)^(-1/shape). The CRPS of Friederichs and
    Thorarinsdottir (2012) is rearranged here so that nothing cancels near shape 0:

        CRPS/scale = z + (1 - 2^shape Gamma(1 - shape))/shape + 2 I,
        I = the integral of (1 - e^-s) s^(-shape - 1) from 0 to t.

    This continues to every shape < 2, which is where the CRPS is finite.

    Args:
        shape: the tail index, which is minus the `c` of SciPy's `genextreme`.
        loc, scale: the location and the scale.

    Examples:
        >>> import fastscore as fs
        >>> fs.GEV(shape=[0, 0.15], loc=420, scale=90).quantile(0.99).round()  # 100-year levels
        array([ 834., 1016.])
    """

    shape: Values = parameter(FINITE)
    loc: Values = parameter(FINITE)
    scale: Values = parameter(NON_NEGATIVE)

    formulas = clippable(LOCATION_SCALE, _AREAS, unit="scale", law=_law, bulk=term(_bulk, law=_law)).extended(
        *(base, reduced, log_slope, intensity, cdf, log_cdf, log_sf, standard_logpdf, standard_excess, mean),
        variance,
        finite_crps=LOCATION_SCALE.named["crps"],
        crps=crps_if_finite,
        quantile=term(stretched, power=level_reduced),
        shortfall=term("clipped_shortfall", quantile="quantile", lower=-INF, upper=INF),
    )
