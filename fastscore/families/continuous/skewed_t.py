import math
from typing import NamedTuple

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, Mask, fma, minimum, polynomial, splat, sqrt, where
from fastscore.families import location_scale
from fastscore.families.areas.clipping import clippable
from fastscore.families.areas.outer import Area, Bulk, Outer, area_formulas
from fastscore.families.areas.shapes import STUDENT, Shape, integrals
from fastscore.families.continuous import two_piece
from fastscore.families.continuous.two_piece import TWO_PIECE, Piece
from fastscore.families.core import student_t
from fastscore.families.domains import FINITE, LARGEST, NON_NEGATIVE, Domain
from fastscore.families.forecast import Forecast
from fastscore.families.formulas import Formula, term
from fastscore.families.parameters import Values, parameter
from fastscore.special.elementary import INF, LOG_2, expm1, log, log1p
from fastscore.special.student import NORMAL_DF, t_peak, t_quantile, t_tail_mean

_DF = Domain(math.nextafter(2, 3), math.inf, "above 2")
_SKEW = Domain(math.nextafter(-1, 0), math.nextafter(1, 0), "above -1 and below 1")


class Law(NamedTuple):
    """The two halves of a t that have mean 0 and variance 1. Their scales are (1 -+ skew) width."""

    df: Lanes
    skew: Lanes
    mode: Lanes
    width: Lanes
    half_mean: Lanes  # E|T|
    half_crps: Lanes  # the CRPS of |T| at 0


@inline
def law(df: Lanes, skew: Lanes) -> Law:
    df = minimum(0.5 * NORMAL_DF, df)
    peak, shrink = t_peak(df), sqrt((df - 2.0) / df)
    half_mean = 2.0 * peak * df / (df - 1.0)
    gini = half_mean * peak * sqrt(df / (2.0 * df - 1.0)) / t_peak(2.0 * df - 1.0)
    a = 2.0 * skew * half_mean * shrink
    inverse_b = 1.0 / sqrt(fma(-a, a, fma(3.0 * skew, skew, 1.0)))
    return Law(df, skew, -a * inverse_b, shrink * inverse_b, half_mean, 2.0 * (half_mean - gini))


@inline
def _stretch(right: Mask, law: Law) -> Lanes:
    """Twice the mass of a piece."""
    return where(right, 1.0 + law.skew, 1.0 - law.skew)


@inline
def on_right(standardized: Lanes, law: Law) -> Mask:
    return standardized >= law.mode


@inline
def masses(on_right: Mask, law: Law) -> tuple[Lanes, Lanes]:
    return 0.5 * _stretch(on_right, law), 0.5 * _stretch(~on_right, law)


@inline
def z(standardized: Lanes, on_right: Mask, law: Law) -> Lanes:
    return (standardized - law.mode) / (_stretch(on_right, law) * law.width)


@inline
def _piece_width(law: Law, side: Lanes) -> Lanes:
    return fma(side, law.skew, 1.0) * law.width


@inline
def half_tail(power: Lanes, scaled_tail: Lanes) -> Lanes:
    return 2.0 * power * scaled_tail


@inline
def log_half_tail(log_power: Lanes, scaled_tail: Lanes) -> Lanes:
    return log_power + log(2.0 * scaled_tail)


@inline
def half_head(z: Lanes, law: Law, half_tail: Lanes) -> Lanes:
    bend = 1.0 + 1.0 / law.df
    series = polynomial(z * z * bend, (1.0, -1 / 6, (law.df + 3.0) / (40.0 * (law.df + 1.0))))
    return where(abs(z) < 5e-3, 2.0 * t_peak(law.df) * abs(z) * series, 1.0 - half_tail)


@inline
def logpdf(std: Lanes, atom: Mask, law: Law, standard_logpdf: Lanes) -> Lanes:
    return where(std > 0.0, standard_logpdf - log(law.width) - log(std), where(atom, 0.0, -INF))


@inline
def log_total_scale(law: Law) -> Lanes:
    return log(law.width) + LOG_2


@inline
def crps(
    y: Lanes,
    loc: Lanes,
    std: Lanes,
    z: Lanes,
    law: Law,
    masses: tuple[Lanes, Lanes],
    reach: tuple[Lanes, Lanes],
    power: Lanes,
    half_tail: Lanes,
) -> Lanes:
    overhang = fma(law.half_mean * power, sqrt(1.0 + reach[0]), -abs(z) * half_tail)
    scale, other_scale = 2.0 * law.width * masses[0], 2.0 * law.width * masses[1]
    standard = two_piece.crps(z, z, z, scale, other_scale, masses, overhang, law.half_mean, law.half_crps)
    return where(abs(z) < INF, std * standard, abs(y - loc))


@inline
def piece_distance(law: Law, piece: Piece) -> Lanes:
    return -t_quantile(law.df, 0.5 * minimum(1.0, piece.tail))


@inline
def head_moment(law: Law, piece_distance: Lanes) -> Lanes:
    return -law.half_mean * expm1(0.5 * (1.0 - law.df) * log1p(piece_distance * piece_distance / law.df))


@inline
def _df(law: Law) -> Lanes:
    return law.df


@inline
def _mode(law: Law) -> Lanes:
    return law.mode


@inline
def _half_mean(law: Law) -> Lanes:
    return law.half_mean


@inline
def _outer(point: Lanes, law: Law, with_squares: bool) -> Outer:
    right = on_right(point, law)
    distance, stretch = abs(z(point, right, law)), _stretch(right, law)
    at, unit = integrals(distance, Shape(STUDENT, law.df), with_squares), stretch * stretch * law.width
    overhang = fma(-distance, at.tail, at.moment)
    # A far tail is an exponential, which magnifies the rounding of its argument.
    size = unit * at.moment * where(at.tail < 1e-9, 100.0, 2.0)
    squares = unit * stretch * fma(at.tail, at.moment + overhang, -at.pair)
    return Outer(
        where(right, 1.0, -1.0), Area(unit * overhang, size), Area(squares, 2.0 * size * stretch * at.tail)
    )


@inline
def _probability(point: Lanes, side: Lanes, law: Law) -> Lanes:
    right = on_right(point, law)
    distance = abs(z(point, right, law))
    distance = where(distance < 1e149, distance, INF)  # the tail underflows there
    outer = _stretch(right, law) * integrals(distance, Shape(STUDENT, law.df), False).tail
    return where(right ^ (side < 0.0), outer, 1.0 - outer)


@inline
def _bulk(law: Law) -> Bulk:
    square = law.skew * law.skew
    at_mode = 0.5 * law.half_crps * fma(3.0, square, 1.0)
    return Bulk(splat(0.0), law.width * fma(law.half_mean, 1.0 + square, -at_mode), law.df, law.df)


def _of_t(name: str) -> Formula:
    """One of the t's own terms, at the outcome's z within its piece."""
    return term(name, student_t.STUDENT_T, z="z", scale=_piece_scale, capped_df=_df)


@inline
def _piece_scale(std: Lanes, on_right: Mask, law: Law) -> Lanes:
    return minimum(LARGEST, std * (_stretch(on_right, law) * law.width))


def _in_units(standard: Formula) -> Formula:
    """A point that is worked out for mean 0 and variance 1."""
    return term(location_scale.quantile, standard_quantile=term(standard, loc=_mode), scale="std")


_AREAS = area_formulas(_outer, _probability)


class SkewedT(Forecast):
    """Hansen's (1994) skewed t, as in `arch`: two halves of a t, whose scales are as 1 - skew to 1 + skew.

    Let s be the scale on the outcome's side of the mode and w that side's mass, with s' and w' for the
    other side. With z = |y - mode|/s, and S the tail of |T|,

        CRPS = s z - 2 w s (integral of S from 0 to z) + (s w^2 + s' w'^2) (integral of S^2 from 0 to inf).

    Args:
        df: The degrees of freedom, above 2: `arch`'s eta.
        skew: Between -1 and 1, and negative for a longer left tail: `arch`'s lambda.
        loc: The mean.
        std: The standard deviation.

    Examples:
        >>> import fastscore as fs
        >>> returns = fs.SkewedT(df=6, skew=-0.2, loc=0, std=1)
        >>> returns.quantile([0.01, 0.99]).round(2)
        array([-2.88,  2.21])
    """

    df: Values = parameter(_DF, hoisted=True)
    skew: Values = parameter(_SKEW, hoisted=True)
    loc: Values = parameter(FINITE)
    std: Values = parameter(NON_NEGATIVE)

    formulas = clippable(TWO_PIECE, _AREAS, unit="std", law="law", bulk=_bulk).extended(
        *(law, on_right, masses, z, log_total_scale, half_tail, log_half_tail, half_head),
        *(crps, logpdf, piece_distance, head_moment),
        rules=(),
        **{name: _of_t(name) for name in ("reach", "power", "log_power", "scaled_tail", "standard_logpdf")},
        standardized=term(location_scale.z, scale="std"),
        atom=term(location_scale.atom, scale="std"),
        scale_left=term(_piece_width, side=-1.0),
        scale_right=term(_piece_width, side=1.0),
        tail_mean=term(t_tail_mean, df=_df, z="piece_distance"),
        half_mean=_half_mean,
        quantile=_in_units(two_piece.quantile),
        shortfall=_in_units(two_piece.shortfall),
        variance=term(location_scale.variance, scale="std", standard_variance=1.0),
        mean="loc",
    )
