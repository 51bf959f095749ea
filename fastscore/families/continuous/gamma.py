from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, all_lanes, any_lane, fma, maximum, minimum, splat, sqrt, where
from fastscore.families.continuous.half_line import RATE, logpdf, scale_from_rate, scaled_exp
from fastscore.families.continuous.incomplete import (
    MAX_NEWTON_STEPS,
    SPIKE,
    balance,
    factor,
    gini,
    log_gini_step,
    newton_step,
    spike_slope,
)
from fastscore.families.domains import NON_NEGATIVE, POSITIVE
from fastscore.families.forecast import Forecast, Model
from fastscore.families.location_scale import LOCATION_SCALE
from fastscore.families.parameters import Values, parameter
from fastscore.special.compensated import exact_product
from fastscore.special.elementary import INF, SMALLEST_NORMAL, exp, expm1, log, log_unchecked
from fastscore.special.gamma import log_gamma1p, log_quotient
from fastscore.special.incomplete_gamma import gamma_log_factor, incomplete_gamma
from fastscore.special.tails import Tail, log_lower_tail, log_upper_tail, lower_tail

# Above this shape the rounding of x would show beside the standard deviation.
_SHARP = 1e4


@inline
def x(z: Lanes) -> Lanes:
    return maximum(z, 0.0)


@inline
def _refined(rounded: Lanes, shape: Lanes, exact: Lanes) -> Lanes:
    return where((shape > _SHARP) & (abs(exact - rounded) < 1e-15 * shape), exact, rounded)


@inline
def offset(y: Lanes, shape: Lanes, scale: Lanes, x: Lanes) -> Lanes:
    """x - shape."""
    if not any_lane(shape > _SHARP):
        return x - shape
    product, error = exact_product(shape, scale)
    return _refined(x - shape, shape, ((y - product) - error) / scale)


@inline
def offset_by_rate(y: Lanes, shape: Lanes, rate: Lanes, x: Lanes) -> Lanes:
    if not any_lane(shape > _SHARP):
        return x - shape
    product, error = exact_product(y, rate)
    return _refined(x - shape, shape, (product - shape) + error)


@outline
def _extreme_log_ratio(y: Lanes, shape: Lanes, scale: Lanes) -> Lanes:
    return where(y > 0.0, log(y) - log(scale) - log(shape), -INF)


@inline
def log_ratio(y: Lanes, shape: Lanes, scale: Lanes, x: Lanes) -> Lanes:
    """log(x/shape). A small shape has much of its mass where x underflows."""
    ratio = x / shape
    usual = (minimum(x, ratio) >= SMALLEST_NORMAL) & (ratio < INF)
    result = log_unchecked(ratio)
    return result if all_lanes(usual) else where(usual, result, _extreme_log_ratio(y, shape, scale))


@inline
def log_factor(shape: Lanes, offset: Lanes, log_ratio: Lanes) -> Lanes:
    return gamma_log_factor(shape, offset, log_ratio)


@inline
def tail(shape: Lanes, x: Lanes, offset: Lanes, log_ratio: Lanes) -> Tail:
    return incomplete_gamma(shape, x, offset, log_ratio)


@inline
def mean(shape: Lanes, scale: Lanes) -> Lanes:
    return shape * scale


@outline
def _spike_crps(y: Lanes, shape: Lanes, scale: Lanes, x: Lanes, factor: Lanes, balance: Lanes) -> Lanes:
    at_zero = -mean(shape, scale) * expm1(log_gini_step(splat(0.0), shape))
    return fma(y, spike_slope(shape, x, splat(0.0), factor, balance), at_zero)


@inline
def crps(
    y: Lanes, shape: Lanes, scale: Lanes, x: Lanes, offset: Lanes, factor: Lanes, balance: Lanes
) -> Lanes:
    result = fma(scale, fma(offset, balance, 2.0 * factor) - shape * gini(shape), maximum(-y, 0.0))
    spike = maximum(shape, x) < SPIKE
    if any_lane(spike):
        result = where(spike, _spike_crps(y, shape, scale, x, factor, balance), result)
    return where(x < INF, result, y)


@inline
def quantile(level: Lanes, shape: Lanes, scale: Lanes) -> Lanes:
    upper = level > 0.5
    log_tail = log(minimum(level, 1.0 - level))
    # P(shape, x) <= x^shape/Gamma(1 + shape) gives a lower bound, which is exact once it is tiny.
    log_least = (log(level) + log_gamma1p(minimum(1e300, shape))) / shape
    # Chernoff's bounds put the start outside the quantile, from where no step overshoots.
    least, reach = exp(log_least), sqrt(-2.0 * log_tail) * sqrt(shape)
    x = where(upper & (least > 0.1), shape + reach - log_tail, maximum(least, shape - reach))
    solved = active = (log_least > -40.0) & (level < 1.0)
    for _ in range(MAX_NEWTON_STEPS):
        if not any_lane(active):
            break
        found = incomplete_gamma(shape, x, x - shape, log_quotient(x, shape))
        step, moving = newton_step(Tail(found.is_upper ^ upper, found.log_factor, found.ratio), log_tail)
        x = where(active, fma(x, expm1(where(upper, -step, step)), x), x)
        active &= moving
    return where(solved, scale * x, scaled_exp(scale, where(level < 1.0, log_least, INF)))


class Gamma(Forecast):
    """The gamma distribution with mean `shape` `scale`. Give `scale`, or its inverse `rate`.

    With x = y/scale, and F and f the CDF and density at scale 1 (Scheuerer and Moeller 2015),

        CRPS/scale = (x - shape) (2 F(x) - 1) + 2 x f(x) - 1/B(1/2, shape).
    """

    shape: Values = parameter(POSITIVE)
    scale: Values = parameter(NON_NEGATIVE, default=None)
    rate: Values = parameter(RATE, default=None)

    one_of = ("scale", "rate")
    formulas = LOCATION_SCALE.extended(
        *(x, offset, log_ratio, log_factor, tail, factor, balance, crps, logpdf, quantile, mean),
        loc=0.0,
        standard_variance="shape",
        cdf=lower_tail,
        log_cdf=log_lower_tail,
        log_sf=log_upper_tail,
    )

    def model(self) -> Model:
        return Model(self.formulas if self.rate is None else _BY_RATE, self.arguments())


_BY_RATE = Gamma.formulas.extended(scale=scale_from_rate, offset=offset_by_rate)
