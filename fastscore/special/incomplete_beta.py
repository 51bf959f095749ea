"""The regularized incomplete beta function I_x(a, b) and its complement, for a, b > 0 with a finite sum.

The point comes as two weights, x/(x + y): pass x and 1 - x, or odds. With them comes its distance from the
mean, offset = (a + b) x/(x + y) - a, which decides the accuracy for large shapes (see `beta_offset`).
"""

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import (
    Lanes,
    Mask,
    all_lanes,
    any_lane,
    as_bits,
    fma,
    from_bits,
    maximum,
    minimum,
    splat,
    where,
)
from fastscore.special.compensated import exact_product, exact_sum
from fastscore.special.elementary import SMALLEST_NORMAL, exp, expm1, log, log1p, log_unchecked
from fastscore.special.gamma import deviance, log_gamma1p_slope, log_gamma_slope, log_quotient, stirling_error
from fastscore.special.normal import LOG_SQRT_2PI
from fastscore.special.tails import (
    LOWER_REACH,
    MAX_ROUNDS,
    SMALL_SHAPE,
    Tail,
    is_near_saddle,
    saddle_ratio,
    settle,
)

_SERIES_TERMS = 54  # they shrink at least as fast as 0.52^n


@outline
def beta_offset(a: Lanes, b: Lanes, point: Lanes, lower: Lanes, upper: Lanes) -> Lanes:
    """b x - a (1 - x) without its roundings, for a point a share x of the way from `lower` to `upper`."""
    # A power of two brings the lengths near 1 without rounding them.
    unit = from_bits((2046 - (as_bits(minimum(upper - lower, 1e300)) >> 52)) << 52)
    (below, below_error), (above, above_error) = exact_sum(point, -lower), exact_sum(upper, -point)
    (gain, gain_error), (loss, loss_error) = exact_product(b, below * unit), exact_product(a, above * unit)
    errors = (gain_error - loss_error) + (b * (below_error * unit) - a * (above_error * unit))
    return ((gain - loss) + errors) / ((upper - lower) * unit)


@outline
def _far_log_ratio(a: Lanes, total: Lanes, x: Lanes, whole: Lanes) -> Lanes:
    return log_quotient(x, whole) - log_quotient(a, total)


@inline
def _side_deviance(a: Lanes, total: Lanes, x: Lanes, whole: Lanes, offset: Lanes) -> Lanes:
    share, mean = x / whole, a / total
    usual = minimum(share, mean) >= SMALLEST_NORMAL
    log_ratio = log_unchecked(share / mean)
    if not all_lanes(usual):
        log_ratio = where(usual, log_ratio, _far_log_ratio(a, total, x, whole))
    return deviance(a, offset, log_ratio)


@outline
def _deviance(a: Lanes, b: Lanes, x: Lanes, y: Lanes, offset: Lanes) -> Lanes:
    return _side_deviance(a, a + b, x, x + y, offset) + _side_deviance(b, a + b, y, x + y, -offset)


@outline
def beta_log_factor(a: Lanes, b: Lanes, x: Lanes, y: Lanes, offset: Lanes) -> Lanes:
    """log(x^a y^b/B(a, b)) for x + y = 1, which is x y times the density."""
    errors = stirling_error(a) + stirling_error(b) - stirling_error(a + b)
    precision = minimum(a, b) * (maximum(a, b) / (a + b))
    return fma(0.5, log(precision), -LOG_SQRT_2PI) - errors - _deviance(a, b, x, y, offset)


@inline
def _fraction(a: Lanes, b: Lanes, x: Lanes, y: Lanes, offset: Lanes, active: Mask) -> Lanes:
    """The ratio of I_x(a, b) for x + y = 1, by the forward recurrence.

    This is the even part of DLMF 8.17.22, whose denominators do not cancel when they are written with the
    offset (DiDonato and Morris 1992).
    """
    scale = 1.0 / (1.0 + abs(offset))  # keeps the products in range
    start, rise, inverse = (1.0 - offset) * scale, (1.0 + y) * scale, 1.0 / (a + 1.0)
    share = maximum(1.0, a) * inverse  # (a + n)/(a + 2 n + 1); the first leaves a tiny a to the result
    old_top, top, old_bottom, bottom = splat(0.0), splat(1.0), splat(1.0), start * share
    result, n, reach = splat(0.0), splat(0.0), x * scale
    for _ in range(MAX_ROUNDS):
        for _ in range(3):
            pull = (n + 1.0) * ((b - (n + 1.0)) * reach)
            a_n = (share * pull) * ((a + b + n) * inverse * reach)
            n += 1.0
            b_n = fma(pull, inverse, n * scale)
            inverse = 1.0 / (a + (2.0 * n + 1.0))
            share = (a + n) * inverse
            b_n = fma(share, fma(rise, n, start), b_n)
            old_top, top = top, fma(b_n, top, a_n * old_top)
            old_bottom, bottom = bottom, fma(b_n, bottom, a_n * old_bottom)
        result, active = settle(result, top / bottom, active)
        if not any_lane(active):
            break
    return result * scale / minimum(1.0, maximum(SMALLEST_NORMAL, a))


@outline
def _small_shape(a: Lanes, b: Lanes, x: Lanes, whole: Lanes) -> tuple[Mask, Lanes]:
    """Where 1 - I_x(a, b) is the small tail, and its ratio: the series of I with its 1 taken out exactly."""
    a = maximum(1e-100 * minimum(1.0, b), a)
    slope = log_quotient(x, whole) + log_gamma_slope(b + 1.0, a) - log_gamma1p_slope(a) - log1p(a / b) / a
    x /= whole
    series = 0.0
    for n in range(_SERIES_TERMS, 0, -1):
        series = (n - b) * x * (1.0 / n) * (series + 1.0 / (a + n))
    return a * slope > -0.5, exp(-b * log1p(-x)) * (expm1(-a * slope) / a - series)


@outline
def beta_side_and_ratio(a: Lanes, b: Lanes, x: Lanes, y: Lanes, offset: Lanes) -> tuple[Mask, Lanes]:
    """The parts of `incomplete_beta` other than its factor."""
    whole, spread = x + y, 1.0 / a + 1.0 / b
    saddle = is_near_saddle(spread, offset)
    is_upper = offset > where(saddle, 0.0, LOWER_REACH * ((y - x) / whole))
    # The upper tail is the lower tail of the mirror image.
    a, b, x, y = where(is_upper, b, a), where(is_upper, a, b), where(is_upper, y, x), where(is_upper, x, y)
    offset = where(is_upper, -offset, offset)
    ratio = 0.0
    if any_lane(~saddle):
        ratio = _fraction(a, b, x / whole, y / whole, offset, ~saddle)
    if any_lane(saddle):
        ratio = where(saddle, saddle_ratio(spread, (a - b) / (a + b), _deviance(a, b, x, y, offset)), ratio)
    small = a < SMALL_SHAPE
    if any_lane(small):
        is_minor, minor_ratio = _small_shape(a, b, x, whole)
        ratio = where(small & is_minor, minor_ratio, ratio)
        is_upper ^= small & is_minor
    return is_upper, ratio


@inline
def incomplete_beta(a: Lanes, b: Lanes, x: Lanes, y: Lanes, offset: Lanes) -> Tail:
    is_upper, ratio = beta_side_and_ratio(a, b, x, y, offset)
    return Tail(is_upper, beta_log_factor(a, b, x, y, offset), ratio)
