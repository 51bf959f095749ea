"""Terms shared by the GEV and the GPD, which are both built on 1 + shape z and smooth through shape 0."""

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, any_lane, copysign, fma, minimum, polynomial, where
from fastscore.families.location_scale import log_distance
from fastscore.special.compensated import exact_product, exact_sum
from fastscore.special.elementary import INF, exp, expm1, log, log1p_unchecked, softplus
from fastscore.special.gamma import log_gamma1p

_NEGLIGIBLE = 1e-17
_NEAR_END = 1 / 64
_OVERFLOWING = 1e300
# Within this of order 0 the logs of the gammas cancel, and their series serves (DLMF 5.7.3).
_STRAIGHT = 0.01
_ZETA = (  # at 2, 3, ...
    *(1.6449340668482264, 1.2020569031595942, 1.0823232337111381, 1.03692775514337),
    *(1.0173430619844492, 1.008349277381923, 1.0040773561979444, 1.0020083928260821),
)
_BEND = tuple((-1) ** k * zeta * (2**k - 2) / k for k, zeta in enumerate(_ZETA, 2))


@inline
def exp_slope(rate: Lanes, x: Lanes) -> Lanes:
    """(e^(rate x) - 1)/rate, which is x at rate 0."""
    return where(abs(rate * x) > _NEGLIGIBLE, expm1(rate * x) / rate, x)


@outline
def _exact_base(y: Lanes, shape: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    gap, gap_error = exact_sum(y, -loc)
    product, product_error = exact_product(shape, gap)
    return ((scale + product) + (product_error + shape * gap_error)) / scale


@inline
def base(y: Lanes, shape: Lanes, loc: Lanes, scale: Lanes, z: Lanes) -> Lanes:
    """1 + shape z, which is 0 at the finite end of the support and negative beyond it."""
    rounded = 1.0 + where(shape == 0.0, 0.0, shape * z)
    near_end = abs(rounded) < _NEAR_END
    if any_lane(near_end):
        exact = _exact_base(y, shape, loc, scale)
        rounded = where(near_end & (abs(exact) < 1.0), exact, rounded)
    return rounded


@outline
def _extreme_log_base(y: Lanes, shape: Lanes, loc: Lanes, scale: Lanes, base: Lanes) -> Lanes:
    far = where(scale > 0.0, softplus(log(abs(shape)) + log_distance(y, loc, scale)), INF)
    return where(base < 1.0, log(base), far)


@inline
def reduced(y: Lanes, shape: Lanes, loc: Lanes, scale: Lanes, z: Lanes, base: Lanes) -> Lanes:
    """log(1 + shape z)/shape: the z of the same level at shape 0."""
    log_base = log1p_unchecked(shape * z)
    extreme = ((base > 0.0) & (base < _NEAR_END)) | (base > _OVERFLOWING)
    if any_lane(extreme):
        log_base = where(extreme, _extreme_log_base(y, shape, loc, scale, base), log_base)
    return where(base > 0.0, where(abs(shape * z) > _NEGLIGIBLE, log_base / shape, z), copysign(INF, z))


@inline
def log_slope(shape: Lanes, base: Lanes, reduced: Lanes) -> Lanes:
    """The log of -d/dz e^-reduced. At shape -1 it stays flat up to the end of the support."""
    return where(base >= 0.0, where(shape == -1.0, 0.0, -(1.0 + shape) * reduced), -INF)


@inline
def stretched(loc: Lanes, scale: Lanes, shape: Lanes, power: Lanes) -> Lanes:
    """loc + scale (e^(shape power) - 1)/shape, also where only a small scale keeps it finite."""
    result = fma(scale, exp_slope(shape, power), loc)
    steep = shape * power > 600.0
    if any_lane(steep):
        far = exp(fma(shape, power, log(scale) - log(abs(shape))))
        result = where(steep, loc + copysign(far, shape), result)
    return where(scale == 0.0, loc, result)


@inline
def log_power_variance(order: Lanes) -> Lanes:
    """The log of the variance of E^order/order for a standard exponential E, and an order above -1/2.

    That is Gamma(1 + order)^2 (e^bend - 1)/order^2, with bend = log Gamma(1 + 2 order)/Gamma(1 + order)^2.
    """
    order = minimum(1e300, order)
    single, series = log_gamma1p(order), polynomial(order, _BEND)
    bend = fma(-2.0, single, log_gamma1p(2.0 * order))
    far = bend + log(-expm1(-bend)) - 2.0 * log(abs(order))
    return fma(2.0, single, where(abs(order) < _STRAIGHT, log(exp_slope(order * order, series)), far))


@inline
def crps_if_finite(shape: Lanes, scale: Lanes, finite_crps: Lanes) -> Lanes:
    """From shape 2 on, even the square of the upper tail has no finite integral."""
    return where((shape >= 2.0) & (scale > 0.0), INF, finite_crps)
