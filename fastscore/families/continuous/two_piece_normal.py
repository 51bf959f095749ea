import math

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, fma, minimum, polynomial, where
from fastscore.families.continuous.two_piece import TWO_PIECE, Piece
from fastscore.families.domains import FINITE, NON_NEGATIVE
from fastscore.families.forecast import Forecast
from fastscore.families.formulas import term
from fastscore.families.parameters import Values, parameter
from fastscore.special.elementary import expm1, log
from fastscore.special.normal import (
    LOG_SQRT_2PI,
    bell,
    normal_excess,
    normal_quantile,
    normal_tail_mean,
    scaled_tail,
)

_HALF_NORMAL_MEAN = math.sqrt(2 / math.pi)
_HALF_NORMAL_CRPS_AT_0 = 2 * (math.sqrt(2) - 1) / math.sqrt(math.pi)


@inline
def half_tail(z: Lanes) -> Lanes:
    return 2.0 * bell(z) * scaled_tail(abs(z))


@inline
def log_half_tail(z: Lanes) -> Lanes:
    return fma(-0.5 * z, z, log(2.0 * scaled_tail(abs(z))))


@inline
def half_head(z: Lanes, half_tail: Lanes) -> Lanes:
    central = _HALF_NORMAL_MEAN * abs(z) * polynomial(z * z, (1.0, -1 / 6, 1 / 40, -1 / 336))
    return where(abs(z) < 0.02, central, 1.0 - half_tail)


@inline
def half_logpdf(z: Lanes) -> Lanes:
    return fma(-0.5 * z, z, math.log(2) - LOG_SQRT_2PI)


@inline
def half_overhang(z: Lanes) -> Lanes:
    return normal_excess(minimum(abs(z), 40.0))


@inline
def piece_distance(piece: Piece) -> Lanes:
    """Near the mode the tail has lost a narrow piece's digits, and the inverse series is exact."""
    linear = piece.head / _HALF_NORMAL_MEAN
    central = linear * polynomial(linear * linear, (1.0, 1 / 6, 7 / 120))
    return where(linear < 2e-3, central, -normal_quantile(0.5 * piece.tail))


@inline
def head_moment(piece_distance: Lanes) -> Lanes:
    return -_HALF_NORMAL_MEAN * expm1(-0.5 * piece_distance * piece_distance)


@inline
def variance(scale_left: Lanes, scale_right: Lanes) -> Lanes:
    gap = scale_right - scale_left
    return fma((1 - 2 / math.pi) * gap, gap, scale_left * scale_right)


class TwoPieceNormal(Forecast):
    """Two halves of normal densities, with scales `scale_left` and `scale_right`, joined at the mode `loc`.

    Let s be the scale on the outcome's side and w = s/(s + s') that side's mass, with s' and w' for the
    other side. With z = |y - loc|/s (Gneiting and Thorarinsdottir 2010),

        CRPS = s z + 4 w s (phi(z) - z Phi(-z) - phi(0)) + 2 (sqrt(2) - 1)/sqrt(pi) (s w^2 + s' w'^2).

    Args:
        loc: the mode.
        scale_left, scale_right: the scales below and above it. Each side's mass is in proportion to its
            scale.

    Examples:
        >>> import fastscore as fs
        >>> fs.TwoPieceNormal(loc=2, scale_left=1, scale_right=[1, 3]).cdf(2).round(2)
        array([0.5 , 0.25])
    """

    loc: Values = parameter(FINITE)
    scale_left: Values = parameter(NON_NEGATIVE)
    scale_right: Values = parameter(NON_NEGATIVE)

    formulas = TWO_PIECE.extended(
        *(
            half_tail,
            log_half_tail,
            half_head,
            half_logpdf,
            half_overhang,
            piece_distance,
            head_moment,
            variance,
        ),
        tail_mean=term(normal_tail_mean, z="piece_distance"),
        half_mean=_HALF_NORMAL_MEAN,
        half_crps=_HALF_NORMAL_CRPS_AT_0,
    )
