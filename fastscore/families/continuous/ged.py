import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import laguerre

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import (
    Lanes,
    Mask,
    all_lanes,
    any_lane,
    copysign,
    fma,
    maximum,
    minimum,
    splat,
    where,
)
from fastscore.families.areas.clipping import clippable
from fastscore.families.areas.outer import Area, Bulk, Outer, area_formulas
from fastscore.families.continuous.incomplete import factor, gamma_quantile
from fastscore.families.domains import FINITE, NON_NEGATIVE, Domain
from fastscore.families.forecast import Forecast
from fastscore.families.location_scale import LOCATION_SCALE, log_distance
from fastscore.families.parameters import Values, parameter
from fastscore.families.shortfall import of_symmetric
from fastscore.special.elementary import INF, LOG_2, NAN, exp, log, log1p
from fastscore.special.gamma import log_gamma1p
from fastscore.special.incomplete_beta import incomplete_beta
from fastscore.special.incomplete_gamma import incomplete_gamma, upper_gamma_ratio
from fastscore.special.tails import LOWER_REACH, Tail, log_upper_tail, lower_tail, upper_tail

_SHAPE = Domain(1e-3, 1e100, "between 0.001 and 1e100")
_NODES, _WEIGHTS = (np.ascontiguousarray(part / 2) for part in laguerre.laggauss(14))  # for e^(-2 s)
# The series takes about 3 order terms, so beyond this order it is left to the quadrature.
_LARGEST_ORDER = 20.0
_MOST_TERMS = 400


class Law(NamedTuple):
    """At variance 1, (|Z|/width)^shape is a gamma variable of shape `order`."""

    shape: Lanes
    order: Lanes
    log_width: Lanes
    log_peak: Lanes  # of the density
    mean_size: Lanes  # E|Z|


@inline
def law(shape: Lanes) -> Law:
    order = 1.0 / shape
    first, second, third = log_gamma1p(order), log_gamma1p(2.0 * order), log_gamma1p(3.0 * order)
    log_width = 0.5 * (first - third + math.log(3))
    return Law(shape, order, log_width, -LOG_2 - first - log_width, 0.5 * exp(log_width + second - first))


@inline
def central_crps(law: Law) -> Lanes:
    """The CRPS at 0: E|Z| times the chance that a gamma variable falls below one of half its shape."""
    half, order = splat(0.5), law.order
    return law.mean_size * lower_tail(incomplete_beta(2.0 * order, order, half, half, -0.5 * order))


@inline
def _log_reach(z: Lanes, law: Law) -> Lanes:
    return law.shape * (log(abs(z)) - law.log_width)


@inline
def log_reach(y: Lanes, loc: Lanes, scale: Lanes, z: Lanes, law: Law) -> Lanes:
    """The log of the gamma variable t. A small shape keeps it finite where z overflows."""
    result = _log_reach(z, law)
    if all_lanes(abs(z) < INF):
        return result
    far = law.shape * (log_distance(y, loc, scale) - law.log_width)
    return where((abs(z) == INF) & (scale > 0.0), far, result)


@outline
def _gamma_tail(order: Lanes, log_reach: Lanes) -> Tail:
    t = exp(log_reach)
    return incomplete_gamma(order, t, t - order, log_reach - log(order))


@inline
def tails(law: Law, log_reach: Lanes) -> Tail:
    """Its upper tail is P(|Z| > |z|)."""
    return _gamma_tail(law.order, log_reach)


@inline
def standard_logpdf(law: Law, log_reach: Lanes) -> Lanes:
    return law.log_peak - exp(log_reach)


@inline
def cdf(z: Lanes, tails: Tail) -> Lanes:
    tail = 0.5 * upper_tail(tails)
    return where(z > 0.0, 1.0 - tail, tail)


@inline
def log_cdf(z: Lanes, tails: Tail) -> Lanes:
    return where(z > 0.0, log1p(-0.5 * upper_tail(tails)), log_upper_tail(tails) - LOG_2)


@inline
def log_sf(z: Lanes, tails: Tail) -> Lanes:
    return log_cdf(-z, tails)


@inline
def crps(
    y: Lanes, loc: Lanes, scale: Lanes, z: Lanes, law: Law, log_reach: Lanes, tails: Tail, central_crps: Lanes
) -> Lanes:
    inner_moment = law.mean_size * lower_tail(_gamma_tail(2.0 * law.order, log_reach))
    standard = fma(abs(z), lower_tail(tails), central_crps - inner_moment)
    return where(abs(z) < INF, scale * standard, abs(y - loc))


@inline
def level_log_reach(level: Lanes, law: Law) -> Lanes:
    solved, t, log_t = gamma_quantile(law.order, abs(2.0 * level - 1.0), 2.0 * minimum(level, 1.0 - level))
    return where(solved, log(t), log_t)


@inline
def standard_quantile(level: Lanes, law: Law, level_log_reach: Lanes) -> Lanes:
    return copysign(exp(fma(law.order, level_log_reach, law.log_width)), level - 0.5)


@inline
def tail_mean(law: Law, level_log_reach: Lanes) -> Lanes:
    biased, plain = _gamma_tail(2.0 * law.order, level_log_reach), tails(law, level_log_reach)
    return law.mean_size * exp(log_upper_tail(biased) - log_upper_tail(plain))


@inline
def _far_squares(distance: Lanes, t: Lanes, height: Lanes, order: Lanes, active: Mask) -> Lanes:
    """The integral of the squared tail, by Gauss and Laguerre's rule in t."""
    result = splat(0.0)
    for node in range(len(_NODES)):
        ratio = upper_gamma_ratio(order, t + _NODES[node], active)
        growth = exp((3.0 * order - 1.0) * log1p(_NODES[node] / t))
        result = fma(_WEIGHTS[node] * growth, ratio * ratio, result)
    return 0.25 * order * distance / t * height * height * result


@inline
def _pair_series(t: Lanes, order: Lanes, active: Mask) -> Lanes:
    """P(T < t, T' < T) for gamma variables of this order and twice it, over both their factors at t."""
    result, poisson, weight, weights = splat(0.0), splat(1.0), splat(1.0), splat(1.0)
    for n in range(_MOST_TERMS):
        result += where(active, poisson * weights, 0.0)
        active &= poisson * weights > 1e-17 * result
        if not any_lane(active):
            break
        weight *= fma(1.5, order, 0.5 * n) / fma(2.0, order, n + 1.0)
        poisson, weights = poisson * (2.0 * t / fma(3.0, order, n + 1.0)), weights + weight
    return result / (6.0 * order * order)


@inline
def _outer(z: Lanes, terms: tuple[Law, Lanes], with_squares: bool) -> Outer:
    law, central_crps = terms
    log_reach, order = _log_reach(z, law), law.order
    single, double = tails(law, log_reach), _gamma_tail(2.0 * order, log_reach)
    tail, moment, t = 0.5 * upper_tail(single), 0.5 * law.mean_size * upper_tail(double), exp(log_reach)
    # A far tail is an exponential, which magnifies the rounding of its argument.
    plain = squared = Area(fma(-abs(z), tail, moment), moment * where(tail < 1e-9, 100.0, 2.0))
    if with_squares:
        far = t > maximum(LOWER_REACH, 3.0 * order)
        summed = ~far & (order <= _LARGEST_ORDER)
        series = where(summed, factor(single) * factor(double) * _pair_series(t, order, summed), NAN)
        pair = 0.5 * fma(law.mean_size, 2.0 * tail + series, -central_crps)
        value = fma(tail, moment + plain.value, -pair)
        if any_lane(far):
            outer = _far_squares(abs(z), t, factor(single), order, far & (tail > 0.0))
            value = where(far, where(tail > 0.0, outer, 0.0), value)
        squared = Area(value, where(far, value, fma(tail, law.mean_size, central_crps)))
    return Outer(where(z < 0.0, -1.0, 1.0), plain, squared)


@inline
def _probability(z: Lanes, side: Lanes, terms: tuple[Law, Lanes]) -> Lanes:
    return cdf(-side * z, tails(terms[0], _log_reach(z, terms[0])))


@inline
def _terms(law: Law, central_crps: Lanes) -> tuple[Law, Lanes]:
    return law, central_crps


@inline
def _bulk(law: Law, central_crps: Lanes) -> Bulk:
    return Bulk(splat(0.0), law.mean_size - central_crps, splat(INF), splat(INF))


_AREAS = area_formulas(_outer, _probability)


class GED(Forecast):
    """The generalised error distribution (Nelson 1991), as in `arch`, with a density like exp(-|x|^shape).

    With z = (y - loc)/std, a = 1/shape, t = (z^2 Gamma(3 a)/Gamma(a))^(shape/2), and P and I the incomplete
    gamma and beta functions,

        CRPS/std = |z| P(a, t) + E|Z| (I_1/2(2 a, a) - P(2 a, t)).

    Args:
        shape: `arch`'s nu. 2 gives the normal, 1 the Laplace, and a smaller shape heavier tails.
        loc: The mean.
        std: The standard deviation.

    Examples:
        >>> import fastscore as fs
        >>> fs.GED(shape=[1, 2], loc=0, std=1).quantile(0.01).round(2)
        array([-2.77, -2.33])
    """

    shape: Values = parameter(_SHAPE, hoisted=True)
    loc: Values = parameter(FINITE)
    std: Values = parameter(NON_NEGATIVE)

    formulas = clippable(LOCATION_SCALE, _AREAS, unit="std", law=_terms, bulk=_bulk).extended(
        *(law, central_crps, log_reach, tails, standard_logpdf, cdf, log_cdf, log_sf, crps),
        *(level_log_reach, standard_quantile, tail_mean),
        standard_shortfall=of_symmetric,
        standard_variance=1.0,
        scale="std",
        mean="loc",
    )
