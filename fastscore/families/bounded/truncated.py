import dataclasses
import math

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, Mask, any_lane, fma, maximum, minimum, splat, where
from fastscore.families.areas.clipping import SYMMETRIC, in_tail
from fastscore.families.areas.frame import Frame, clipped, frame, in_scales, mass
from fastscore.families.areas.moments import Ends, signed_tail
from fastscore.families.areas.shapes import LOGISTIC, NORMAL, STUDENT, Shape, log_fall
from fastscore.families.bounded.bounds import LOWER, UPPER, check_base
from fastscore.families.continuous import Logistic
from fastscore.families.core import Normal, StudentT
from fastscore.families.forecast import Forecast, Model
from fastscore.families.formulas import Formulas, Rule, term
from fastscore.families.location_scale import log_distance
from fastscore.families.parameters import Values, parameter, setting
from fastscore.special.elementary import INF, exp, log, log1p, softplus
from fastscore.special.roots import Probe, solver

_FAR = 1e300
_LOG_FAR = math.log(_FAR)


@inline
def in_order(lower: Lanes, upper: Lanes) -> Mask:
    return lower < upper


@inline
def limit_frame(loc: Lanes, scale: Lanes, df: Lanes, lower: Lanes, upper: Lanes, shape: Shape) -> Frame:
    """As the scale of a t outside the bounds goes to 0, a power law remains. Light tails leave an atom."""
    least = where(df < INF, abs(1e-100 * clipped(loc, lower, upper) - 1e-100 * loc), 0.0)
    return frame(loc, maximum(least, scale), lower, upper, shape)


@inline
def total(frame: Frame) -> Lanes:
    return mass(frame.distance, frame.left, frame.shape) + mass(frame.distance, frame.right, frame.shape)


@inline
def _log_density(y: Lanes, frame: Frame, total: Lanes) -> Lanes:
    offset, excess = abs(in_scales(y, frame.mode, frame.scale)), splat(0.0)
    if frame.shape.kind == STUDENT and any_lane(offset == INF):
        # A heavy tail still has a density where the offset overflows, and it is a power law there.
        beyond = (offset == INF) & (frame.shape.df < 1e20)
        excess = where(beyond, log_distance(y, frame.mode, frame.scale) - _LOG_FAR, 0.0)
        offset = where(beyond, _FAR, offset)
    fall = log_fall(frame.distance, offset, frame.shape) - (frame.shape.df + 1.0) * excess
    return fall - log(total) - log(frame.scale)


@inline
def logpdf(y: Lanes, lower: Lanes, upper: Lanes, frame: Frame, total: Lanes) -> Lanes:
    density = where((lower <= y) & (y <= upper), _log_density(y, frame, total), -INF)
    return where(frame.spread_out, density, where(y == frame.mode, 0.0, -INF))


@outline
def log_odds(y: Lanes, lower: Lanes, upper: Lanes, frame: Frame) -> Lanes:
    """log F(y)/(1 - F(y)), from the masses on the side of y that holds the mode and on the other."""
    x, (mode, scale, distance, left, right, spread_out, shape) = clipped(y, lower, upper), frame
    above, offset = y >= mode, abs(in_scales(x, mode, scale))
    inner = mass(distance, where(above, left, right), shape) + mass(distance, offset, shape)
    outer = mass(distance + offset, abs(in_scales(where(above, upper, lower), x, scale)), shape)
    outwards = log_fall(distance, offset, shape) + log(outer) - log(inner)
    outwards = where(spread_out & (offset < INF), outwards, -INF)
    return where(y < lower, -INF, where(above, -outwards, outwards))


@inline
def log_odds_left(y: Lanes, frame: Frame, log_odds: Lanes) -> Lanes:
    return where(~frame.spread_out & (y == frame.mode), -INF, log_odds)


@inline
def cdf(log_odds: Lanes) -> Lanes:
    odds = exp(-abs(log_odds))
    return where(log_odds > 0.0, 1.0, odds) / (1.0 + odds)


@inline
def log_cdf(log_odds: Lanes) -> Lanes:
    return -softplus(-log_odds)


@inline
def log_sf(log_odds: Lanes) -> Lanes:
    return -softplus(log_odds)


@inline
def base_tail(level: Lanes, ends: Ends) -> Lanes:
    """The mirrored base's probability beyond the quantile."""
    near, far = signed_tail(ends.near, ends.at_near), ends.at_far.tail
    return minimum(1.0, maximum(0.0, fma(where(ends.sign > 0.0, 1.0 - level, level), near - far, far)))


@inline
def _probe(x: Lanes, problem: tuple[Lanes, Lanes, Frame, Lanes, Lanes]) -> Probe:
    lower, upper, frame, total, target = problem
    odds = log_odds(x, lower, upper, frame)
    gap, log_run = odds - target, log_cdf(odds) + log_sf(odds) - _log_density(x, frame, total)
    return Probe(gap, -gap * exp(log_run), abs(gap) < 1e-7)


_solve = solver(_probe)


@inline
def quantile(
    level: Lanes, lower: Lanes, upper: Lanes, frame: Frame, total: Lanes, ends: Ends, base_quantile: Lanes
) -> Lanes:
    """Newton's method, from the base's quantile or, where that has cancelled, from a uniform density."""
    guess = fma(-ends.sign * frame.scale, base_quantile + frame.distance, frame.mode)
    from_lower, length = (lower > -INF) & ((level <= 0.5) | (upper == INF)), total * frame.scale
    uniform = where(from_lower, fma(level, length, lower), fma(level - 1.0, length, upper))
    start = where((lower < guess) & (guess < upper), guess, where(abs(uniform) < INF, uniform, frame.mode))
    problem = lower, upper, frame, total, log(level) - log1p(-level)
    root = _solve(problem, lower, upper, start, frame.spread_out & (level > 0.0) & (level < 1.0))
    return where(frame.spread_out, where(level == 0.0, lower, root), frame.mode)


def _formulas(base: Formulas) -> Formulas:
    return SYMMETRIC.extended(
        *(total, logpdf, log_odds, log_odds_left, cdf, log_cdf, log_sf, base_tail, quantile),
        lower=-INF,
        upper=INF,
        scale=term("scale", within=base),
        frame=limit_frame,
        shortfall=in_tail("mean"),
        cdf_left=term(cdf, log_odds="log_odds_left"),
        log_cdf_left=term(log_cdf, log_odds="log_odds_left"),
        log_sf_left=term(log_sf, log_odds="log_odds_left"),
        base_quantile=term("standard_quantile", within=base, level="base_tail"),
        rules=[Rule(in_order, "lower must be below upper", shows=("lower", "upper"))],
    )


_KINDS: dict[type[Forecast], int] = {Normal: NORMAL, Logistic: LOGISTIC, StudentT: STUDENT}
_FORMULAS = {base: _formulas(base.formulas) for base in _KINDS}
# Every base gets a df in each row, so that the three share their kernels.
_DF = dataclasses.replace(StudentT.parameters["df"], hoisted=False)


class Truncated(Forecast):
    """A Normal, Logistic or StudentT `base`, given that it lies between the bounds.

    A bound may be left out. For the standardized base let D be its probability between the bounds, G the
    integral of x f from x to inf and H that of 2 G f. With F the truncated CDF and z between the bounds
    (Jordan, Krueger and Lerch 2019),

        CRPS/scale = z (2 F(z) - 1) + 2 G(z)/D - (H(lower) - H(upper))/D^2.

    Args:
        base: the forecast before the bounds apply.
        lower, upper: the bounds. Use an infinite one for a row that has none.

    Examples:
        >>> import fastscore as fs
        >>> wind = fs.Truncated(base=fs.Normal(loc=0, scale=1), lower=0)
        >>> wind.cdf([0, 1]).round(3)
        array([0.   , 0.683])
    """

    base: Forecast = setting()
    lower: Values = parameter(LOWER, default=None)
    upper: Values = parameter(UPPER, default=None)

    def check(self) -> None:
        check_base(self, _KINDS)

    def model(self) -> Model:
        base, arguments = type(self.base), self.base.arguments()
        _, df = arguments.pop("df", (None, math.inf))
        constants = {"kind": (None, _KINDS[base]), "truncated": (None, True)}
        return Model(_FORMULAS[base], {"df": (_DF, df), **arguments, **self.arguments(), **constants})
