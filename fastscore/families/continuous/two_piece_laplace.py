from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, fma, polynomial, where
from fastscore.families.continuous import laplace
from fastscore.families.continuous.two_piece import TWO_PIECE, Piece
from fastscore.families.domains import FINITE, NON_NEGATIVE
from fastscore.families.forecast import Forecast
from fastscore.families.formulas import term
from fastscore.families.parameters import Values, parameter
from fastscore.special.elementary import expm1, log, log1p

_HEAD_SERIES = (0.0, 0.0, 1 / 2, -1 / 3, 1 / 8, -1 / 30, 1 / 144, -1 / 840)  # 1 - (1 + u) e^-u


@inline
def log_half_tail(z: Lanes) -> Lanes:
    return -abs(z)


@inline
def half_head(z: Lanes) -> Lanes:
    return -expm1(-abs(z))


@inline
def piece_distance(piece: Piece) -> Lanes:
    return -where(piece.head < 0.5, log1p(-piece.head), log(piece.tail))


@inline
def head_moment(piece: Piece, piece_distance: Lanes) -> Lanes:
    series = polynomial(piece_distance, _HEAD_SERIES)
    return where(piece_distance < 0.02, series, fma(-piece_distance, piece.tail, piece.head))


@inline
def variance(scale_left: Lanes, scale_right: Lanes) -> Lanes:
    return fma(scale_left, scale_left, scale_right * scale_right)


class TwoPieceLaplace(Forecast):
    """Two exponential densities, back to back at the mode: the asymmetric Laplace distribution.

    Let s be the scale on the outcome's side and w = s/(s + s') that side's mass, with s' and w' for the
    other side. With z = |y - loc|/s (Jordan, Krueger and Lerch 2019),

        CRPS = s z + 2 w s (e^-z - 1) + (s w^2 + s' w'^2)/2.

    Args:
        loc: The mode.
        scale_left: The mean distance from the mode of the outcomes below it.
        scale_right: The same for those above it.

    Examples:
        >>> import fastscore as fs
        >>> forecast = fs.TwoPieceLaplace(loc=0, scale_left=1, scale_right=3)
        >>> print(forecast.mean(), forecast.variance())
        2.0 10.0
    """

    loc: Values = parameter(FINITE)
    scale_left: Values = parameter(NON_NEGATIVE)
    scale_right: Values = parameter(NON_NEGATIVE)

    formulas = TWO_PIECE.extended(
        *(log_half_tail, half_head, piece_distance, head_moment, variance),
        half_tail=laplace.tails,
        half_logpdf="log_half_tail",
        half_overhang="half_tail",
        tail_mean=term(laplace.tail_mean, standard_quantile="piece_distance"),
        half_mean=1.0,
        half_crps=0.5,
    )
