from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, all_lanes, any_lane, fma, maximum, minimum, splat, sqrt, where
from fastscore.families.areas.clipping import clippable
from fastscore.families.areas.outer import Area, Bulk, Outer, area_formulas
from fastscore.families.continuous.half_line import RATE, logpdf, scale_from_rate, scaled_exp
from fastscore.families.continuous.incomplete import (
    SPIKE,
    balance,
    factor,
    gamma_quantile,
    gini,
    log_gini_step,
    next_shape,
    size_biased_shortfall,
    spike_slope,
)
from fastscore.families.core.normal import GAUSSIAN
from fastscore.families.domains import FINITE, NON_NEGATIVE, POSITIVE
from fastscore.families.forecast import Forecast, Model
from fastscore.families.formulas import term
from fastscore.families.location_scale import LOCATION_SCALE, log_distance
from fastscore.families.parameters import Values, parameter
from fastscore.special.compensated import exact_product, exact_sum
from fastscore.special.elementary import INF, SMALLEST_NORMAL, expm1, log, log_unchecked
from fastscore.special.gamma import log_quotient
from fastscore.special.incomplete_gamma import gamma_log_factor, gamma_side_and_ratio, incomplete_gamma
from fastscore.special.tails import Tail, log_lower_tail, log_upper_tail, lower_tail, side_tail

# Above this shape the rounding of x would show beside the standard deviation.
_SHARP = 1e4
# Above this one, adding 1 to the shape is lost, and the shortfall is the normal's.
_NORMAL = 1e15


@inline
def gap(y: Lanes, loc: Lanes) -> Lanes:
    return y - loc


@inline
def gap_error(y: Lanes, loc: Lanes) -> Lanes:
    return exact_sum(y, -loc)[1]


@inline
def x(z: Lanes) -> Lanes:
    return maximum(z, 0.0)


@inline
def _refined(rounded: Lanes, shape: Lanes, exact: Lanes) -> Lanes:
    return where((shape > _SHARP) & (abs(exact - rounded) < 1e-15 * shape), exact, rounded)


@inline
def offset(gap: Lanes, gap_error: Lanes, shape: Lanes, scale: Lanes, x: Lanes) -> Lanes:
    """x - shape."""
    if not any_lane(shape > _SHARP):
        return x - shape
    product, error = exact_product(shape, scale)
    return _refined(x - shape, shape, ((gap - product) + (gap_error - error)) / scale)


@inline
def offset_by_rate(gap: Lanes, gap_error: Lanes, shape: Lanes, rate: Lanes, x: Lanes) -> Lanes:
    if not any_lane(shape > _SHARP):
        return x - shape
    product, error = exact_product(gap, rate)
    return _refined(x - shape, shape, (product - shape) + fma(gap_error, rate, error))


@outline
def _extreme_log_ratio(y: Lanes, loc: Lanes, shape: Lanes, scale: Lanes) -> Lanes:
    return where(y > loc, log_distance(y, loc, scale) - log(shape), -INF)


@inline
def log_ratio(y: Lanes, loc: Lanes, shape: Lanes, scale: Lanes, x: Lanes) -> Lanes:
    """log(x/shape). A small shape has much of its mass where x underflows."""
    ratio = x / shape
    usual = (minimum(x, ratio) >= SMALLEST_NORMAL) & (ratio < INF)
    result = log_unchecked(ratio)
    return result if all_lanes(usual) else where(usual, result, _extreme_log_ratio(y, loc, shape, scale))


@inline
def log_factor(shape: Lanes, offset: Lanes, log_ratio: Lanes) -> Lanes:
    return gamma_log_factor(shape, offset, log_ratio)


@inline
def tail(shape: Lanes, x: Lanes, offset: Lanes, log_ratio: Lanes) -> Tail:
    return incomplete_gamma(shape, x, offset, log_ratio)


@inline
def unshifted_mean(shape: Lanes, scale: Lanes) -> Lanes:
    return shape * scale


@outline
def _spike_crps(y: Lanes, shape: Lanes, scale: Lanes, x: Lanes, factor: Lanes, balance: Lanes) -> Lanes:
    at_zero = -unshifted_mean(shape, scale) * expm1(log_gini_step(splat(0.0), shape))
    return fma(y, spike_slope(shape, x, splat(0.0), factor, balance), at_zero)


@inline
def crps(
    gap: Lanes, shape: Lanes, scale: Lanes, x: Lanes, offset: Lanes, factor: Lanes, balance: Lanes
) -> Lanes:
    result = fma(scale, fma(offset, balance, 2.0 * factor) - shape * gini(shape), maximum(-gap, 0.0))
    spike = maximum(shape, x) < SPIKE
    if any_lane(spike):
        result = where(spike, _spike_crps(gap, shape, scale, x, factor, balance), result)
    return where((x < INF) & (gap < INF), result, gap)


@inline
def unshifted_quantile(level: Lanes, shape: Lanes, scale: Lanes) -> Lanes:
    solved, x, log_x = gamma_quantile(shape, level, 1.0 - level)
    return where(solved, scale * x, scaled_exp(scale, log_x))


@inline
def shifted(loc: Lanes, value: Lanes) -> Lanes:
    return loc + value


@inline
def shortfall(loc: Lanes, shape: Lanes, scale: Lanes, value: Lanes, normal: Lanes) -> Lanes:
    return loc + where(shape > _NORMAL, scale * fma(sqrt(shape), normal, shape), value)


@outline
def _standard_tail(x: Lanes, shape: Lanes) -> Tail:
    x = maximum(x, 0.0)
    return incomplete_gamma(shape, x, x - shape, log_quotient(x, shape))


@inline
def _probability(x: Lanes, side: Lanes, shape: Lanes) -> Lanes:
    return side_tail(_standard_tail(x, shape), side)


@inline
def _outer(x: Lanes, shape: Lanes, with_squares: bool) -> Outer:
    """By parts, the squares leave a tail at twice the shape and point (Scheuerer and Hamill 2015)."""
    x = maximum(x, 0.0)
    found, side = _standard_tail(x, shape), where(x > shape, 1.0, -1.0)
    height, mass = factor(found), side_tail(found, side)
    lost = abs(x - shape) * mass
    plain = squared = Area(height - lost, height + lost)
    if with_squares:
        is_upper, ratio = gamma_side_and_ratio(
            2.0 * shape, 2.0 * x, 2.0 * (x - shape), log_quotient(x, shape)
        )
        held = 2.0 * height * height * ratio
        pair = where(is_upper ^ (side < 0.0), held, shape * gini(shape) - held)
        squared = Area(fma(mass, 2.0 * height - lost, -pair), 4.0 * mass * height)
    return Outer(side, plain, squared)


@inline
def _bulk(shape: Lanes) -> Bulk:
    return Bulk(shape, shape * gini(shape), splat(INF), splat(INF))


_AREAS = area_formulas(_outer, _probability)
_UNSHIFTED_SHORTFALL = term(
    term(size_biased_shortfall, mean=unshifted_mean, biased_tail=term("tail", shape=next_shape)),
    y=unshifted_quantile,
    loc=0.0,
)


class Gamma(Forecast):
    """The gamma distribution above `loc`, with mean `loc` + `shape` `scale`. Give `scale` or `rate`.

    With x = (y - loc)/scale, and F and f the CDF and density at scale 1 (Scheuerer and Moeller 2015),

        CRPS/scale = (x - shape) (2 F(x) - 1) + 2 x f(x) - 1/B(1/2, shape).

    Args:
        shape: above 0.
        scale, rate: the scale, or its inverse.
        loc: where the support starts.

    Examples:
        >>> import fastscore as fs
        >>> fs.Gamma(shape=[1, 3], rate=0.5).mean().round(2)
        array([2., 6.])
    """

    shape: Values = parameter(POSITIVE)
    scale: Values = parameter(NON_NEGATIVE, default=None)
    rate: Values = parameter(RATE, default=None)
    loc: Values = parameter(FINITE, default=0.0)

    one_of = ("scale", "rate")
    formulas = clippable(LOCATION_SCALE, _AREAS, unit="scale", law="shape", bulk=_bulk).extended(
        *(gap, gap_error, x, offset, log_ratio, log_factor, tail, factor, balance, crps),
        support_start="loc",
        logpdf=term(logpdf, y="gap", log_factor="log_factor"),
        quantile=term(shifted, value=unshifted_quantile),
        mean=term(shifted, value=unshifted_mean),
        shortfall=term(shortfall, value=_UNSHIFTED_SHORTFALL, normal=term("standard_shortfall", GAUSSIAN)),
        standard_variance="shape",
        cdf=lower_tail,
        log_cdf=log_lower_tail,
        log_sf=log_upper_tail,
    )

    def model(self) -> Model:
        return Model(self.formulas if self.rate is None else _BY_RATE, self.arguments())


_BY_RATE = Gamma.formulas.extended(scale=scale_from_rate, offset=offset_by_rate)
