import math

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, Mask, fma, maximum, minimum, polynomial, where
from fastscore.families.domains import FINITE, NON_NEGATIVE
from fastscore.families.forecast import Forecast
from fastscore.families.location_scale import LOCATION_SCALE
from fastscore.families.parameters import Values, parameter
from fastscore.special.elementary import INF, log, log1p
from fastscore.special.normal import LOG_SQRT_2PI, bell, normal_excess, normal_quantile, scaled_tail

_HALF_NORMAL_MEAN = math.sqrt(2 / math.pi)
_HALF_NORMAL_CRPS_AT_0 = 2 * (math.sqrt(2) - 1) / math.sqrt(math.pi)


@inline
def on_right(y: Lanes, loc: Lanes, scale_left: Lanes, scale_right: Lanes) -> Mask:
    """The mode belongs to the wider piece, since the other may be empty."""
    return (y > loc) | ((y == loc) & (scale_right >= scale_left))


@inline
def scale(on_right: Mask, scale_left: Lanes, scale_right: Lanes) -> Lanes:
    """The scale of the outcome's piece."""
    return where(on_right, scale_right, scale_left)


@inline
def other_scale(on_right: Mask, scale_left: Lanes, scale_right: Lanes) -> Lanes:
    return where(on_right, scale_left, scale_right)


@inline
def masses(scale: Lanes, other_scale: Lanes) -> tuple[Lanes, Lanes]:
    """The masses of the two pieces, from a ratio, since the sum of the scales may overflow."""
    ratio = minimum(minimum(scale, other_scale) / maximum(scale, other_scale), 1.0)
    major = 1.0 / (1.0 + ratio)
    wider = scale >= other_scale
    return where(wider, major, ratio * major), where(wider, ratio * major, major)


@inline
def log_total_scale(scale_left: Lanes, scale_right: Lanes) -> Lanes:
    wide = maximum(scale_left, scale_right)
    return log(wide) + log1p(minimum(minimum(scale_left, scale_right) / wide, 1.0))


@inline
def crps(
    y: Lanes, loc: Lanes, z: Lanes, scale: Lanes, other_scale: Lanes, masses: tuple[Lanes, Lanes]
) -> Lanes:
    mass, other_mass = masses
    own = mass * fma(
        2.0, normal_excess(minimum(abs(z), 40.0)) - _HALF_NORMAL_MEAN, _HALF_NORMAL_CRPS_AT_0 * mass
    )
    inside = where(abs(z) < INF, scale * (abs(z) + own), abs(y - loc))
    return fma(_HALF_NORMAL_CRPS_AT_0 * other_mass * other_mass, other_scale, inside)


@inline
def logpdf(z: Lanes, atom: Mask, log_total_scale: Lanes) -> Lanes:
    density = fma(-0.5 * z, z, math.log(2) - LOG_SQRT_2PI) - log_total_scale
    return where(abs(z) < INF, density, where(atom, 0.0, -INF))


@inline
def outer_mass(z: Lanes, masses: tuple[Lanes, Lanes]) -> Lanes:
    """The mass beyond y, seen from the mode."""
    return 2.0 * masses[0] * bell(z) * scaled_tail(abs(z))


@inline
def inner_mass(z: Lanes, masses: tuple[Lanes, Lanes], outer_mass: Lanes) -> Lanes:
    """All the rest, which is small where y is near the mode and the other piece is narrow."""
    central = _HALF_NORMAL_MEAN * abs(z) * polynomial(z * z, (1.0, -1 / 6, 1 / 40, -1 / 336))
    return where((abs(z) < 0.02) & (masses[1] < 0.25), fma(masses[0], central, masses[1]), 1.0 - outer_mass)


@inline
def cdf(on_right: Mask, inner_mass: Lanes, outer_mass: Lanes) -> Lanes:
    return where(on_right, inner_mass, outer_mass)


@inline
def log_tails(
    z: Lanes, scale: Lanes, log_total_scale: Lanes, inner_mass: Lanes, outer_mass: Lanes
) -> tuple[Lanes, Lanes]:
    """The logs of the inner and the outer mass."""
    far = fma(-0.5 * z, z, log(2.0 * scaled_tail(abs(z)))) + (log(scale) - log_total_scale)
    small = outer_mass < 0.5
    log_outer = where(small, where(scale > 0.0, far, -INF), log1p(-inner_mass))
    return where(small, log1p(-outer_mass), log(inner_mass)), log_outer


@inline
def log_cdf(on_right: Mask, log_tails: tuple[Lanes, Lanes]) -> Lanes:
    return where(on_right, log_tails[0], log_tails[1])


@inline
def log_sf(on_right: Mask, log_tails: tuple[Lanes, Lanes]) -> Lanes:
    return log_cdf(~on_right, log_tails)


@inline
def quantile(level: Lanes, loc: Lanes, scale_left: Lanes, scale_right: Lanes) -> Lanes:
    left_mass, right_mass = masses(scale_left, scale_right)
    past_mode = where(level < 0.5, level - left_mass, right_mass - (1.0 - level))
    right = past_mode > 0.0
    mass, scale = where(right, right_mass, left_mass), where(right, scale_right, -scale_left)
    # Near the mode the tail has lost the digits of a narrow piece's mass, and the inverse series is exact.
    linear = abs(past_mode) / (_HALF_NORMAL_MEAN * mass)
    central = linear * polynomial(linear * linear, (1.0, 1 / 6, 7 / 120))
    z = where(linear < 2e-3, central, -normal_quantile(0.5 * where(right, 1.0 - level, level) / mass))
    return where(scale == 0.0, loc, fma(scale, where(mass > 0.0, z, INF), loc))


@inline
def mean(loc: Lanes, scale_left: Lanes, scale_right: Lanes) -> Lanes:
    return fma(_HALF_NORMAL_MEAN, scale_right - scale_left, loc)


@inline
def variance(scale_left: Lanes, scale_right: Lanes) -> Lanes:
    gap = scale_right - scale_left
    return fma((1 - 2 / math.pi) * gap, gap, scale_left * scale_right)


class TwoPieceNormal(Forecast):
    """Two halves of normal densities, with scales `scale_left` and `scale_right`, joined at the mode `loc`.

    Let s be the scale on the outcome's side and w = s/(s + s') that side's mass, with s' and w' for the
    other side. With z = |y - loc|/s (Gneiting and Thorarinsdottir 2010),

        CRPS = s z + 4 w s (phi(z) - z Phi(-z) - phi(0)) + 2 (sqrt(2) - 1)/sqrt(pi) (s w^2 + s' w'^2).
    """

    loc: Values = parameter(FINITE)
    scale_left: Values = parameter(NON_NEGATIVE)
    scale_right: Values = parameter(NON_NEGATIVE)

    formulas = LOCATION_SCALE.extended(
        *(on_right, scale, other_scale, masses, log_total_scale, outer_mass, inner_mass, log_tails),
        *(crps, logpdf, cdf, log_cdf, log_sf, quantile, mean, variance),
    )
