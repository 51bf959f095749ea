import math

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import (
    Lanes,
    any_lane,
    fma,
    maximum,
    minimum,
    splat,
    sqrt,
    where,
)
from fastscore.families.continuous.half_line import logpdf_at_end
from fastscore.families.continuous.incomplete import (
    MAX_NEWTON_STEPS,
    SPIKE,
    balance,
    factor,
    gini,
    log_gini_step,
    newton_step,
    next_shape,
    size_biased_shortfall,
    spike_slope,
)
from fastscore.families.continuous.ranges import RANGE, placed
from fastscore.families.domains import FINITE, Domain
from fastscore.families.forecast import Forecast
from fastscore.families.formulas import term
from fastscore.families.parameters import Values, parameter
from fastscore.special.elementary import INF, LOG_2, SMALLEST_NORMAL, exp, expm1, log, log1p
from fastscore.special.gamma import log_quotient
from fastscore.special.incomplete_beta import beta_log_factor, beta_offset, incomplete_beta
from fastscore.special.tails import Tail, log_lower_tail, log_upper_tail, lower_tail

_SHAPE = Domain(1e-300, 1e300, "between 1e-300 and 1e300")  # so that a + b and 1/a + 1/b are finite
_SHARP = 100.0
_LARGEST_LOG_ODDS = -math.log(SMALLEST_NORMAL)


@inline
def x(y: Lanes, lower: Lanes, below: Lanes, span: Lanes) -> Lanes:
    return where(y < lower, 0.0, minimum(below / span, 1.0))  # 1 for the 0/0 of an atom


@inline
def rest(x: Lanes, above: Lanes, span: Lanes) -> Lanes:
    """1 - x, with its own digits."""
    return where(span > 0.0, above / span, 1.0 - x)


@inline
def offset(a: Lanes, b: Lanes, x: Lanes, rest: Lanes, nearest: Lanes, lower: Lanes, upper: Lanes) -> Lanes:
    """(a + b) x - a. With large shapes the rounding of x would show beside the standard deviation."""
    rounded, sharp = b * x - a * rest, minimum(a, b) > _SHARP
    if not any_lane(sharp):
        return rounded
    exact = beta_offset(a, b, nearest, lower, upper)
    return where(sharp & (abs(exact) < INF), exact, rounded)


@inline
def weights(x: Lanes, below: Lanes, above: Lanes, span: Lanes) -> tuple[Lanes, Lanes]:
    """In the ratio of x to 1 - x. A small shape has much of its mass where x itself underflows."""
    return where(span > 0.0, below, x), where(span > 0.0, above, 1.0 - x)


@inline
def tail(a: Lanes, b: Lanes, weights: tuple[Lanes, Lanes], offset: Lanes) -> Tail:
    return incomplete_beta(a, b, weights[0], weights[1], offset)


@inline
def standard_logpdf(a: Lanes, b: Lanes, below: Lanes, above: Lanes, span: Lanes, offset: Lanes) -> Lanes:
    inside = (
        beta_log_factor(a, b, below, above, offset) - log_quotient(below, span) - log_quotient(above, span)
    )
    at_start, at_end = below == 0.0, (below == 0.0) | (above == 0.0)
    if any_lane(at_end):
        inside = where(at_end, logpdf_at_end(where(at_start, a, b), log(where(at_start, b, a))), inside)
    return inside


@inline
def logpdf(y: Lanes, nearest: Lanes, span: Lanes, shrink: Lanes, standard_logpdf: Lanes) -> Lanes:
    inside = standard_logpdf - log(span) - where(shrink < 1.0, LOG_2, 0.0)
    return where(y == nearest, where(span > 0.0, inside, 0.0), -INF)


@inline
def share(a: Lanes, b: Lanes) -> Lanes:
    """The mean on [0, 1]."""
    return a / (a + b)


@inline
def standard_variance(a: Lanes, b: Lanes, shrink: Lanes) -> Lanes:
    return share(a, b) * share(b, a) / ((a + b + 1.0) * shrink * shrink)


@outline
def _spike_crps(a: Lanes, b: Lanes, x: Lanes, factor: Lanes, balance: Lanes) -> Lanes:
    log_gini = log_gini_step(splat(0.0), a) - log_gini_step(b, a) - log1p(a / b)
    return fma(x, spike_slope(a, (a + b) * x, x, factor, balance), -share(a, b) * expm1(log_gini))


@inline
def standard_crps(
    a: Lanes, b: Lanes, x: Lanes, rest: Lanes, offset: Lanes, factor: Lanes, balance: Lanes
) -> Lanes:
    total = a + b
    half_gap = (a / total) * (b / total) * gini(a) * (gini(b) / gini(total))  # E|X - X'|/2
    result = fma(offset, balance, 2.0 * factor) / total - half_gap
    # A spike at 1 is the mirror image of one at 0.
    small, large, distance = minimum(a, b), maximum(a, b), where(a < b, x, rest)
    spike = (small < SPIKE * minimum(1.0, large)) & (distance * (large + 1.0) < SPIKE)
    if any_lane(spike):
        mirrored = where(a < b, balance, -balance)
        result = where(spike, _spike_crps(small, large, distance, factor, mirrored), result)
    return result


@inline
def crps(y: Lanes, nearest: Lanes, span: Lanes, shrink: Lanes, standard_crps: Lanes) -> Lanes:
    return fma(span, standard_crps / shrink, abs(y - nearest))


@inline
def quantile_log_odds(level: Lanes, a: Lanes, b: Lanes) -> Lanes:
    """Solves for a lower quantile: of the mirror image, for a level above 1/2."""
    upper = level > 0.5
    a, b, log_tail = where(upper, b, a), where(upper, a, b), log(minimum(level, 1.0 - level))
    # The odds are a ratio of two gamma variables. Start with each about as far out as the level.
    score = sqrt(-2.0 * log_tail)
    log_odds = log(a) - score / sqrt(a) - log(b + score * sqrt(b) - log_tail)
    active = log_tail > -INF
    point = minimum(_LARGEST_LOG_ODDS, maximum(-_LARGEST_LOG_ODDS, log_odds))
    for _ in range(MAX_NEWTON_STEPS):
        if not any_lane(active):
            break
        odds = exp(-abs(point))
        x, rest = where(point < 0.0, odds, 1.0), where(point < 0.0, 1.0, odds)
        step, moving = newton_step(incomplete_beta(a, b, x, rest, (b * x - a * rest) / (x + rest)), log_tail)
        log_odds = where(active, point + step, log_odds)
        previous, point = point, minimum(_LARGEST_LOG_ODDS, maximum(-_LARGEST_LOG_ODDS, log_odds))
        active &= moving & (abs(point - previous) > 4e-16 * abs(point))
    return where(upper, -log_odds, log_odds)


@inline
def _share_at(quantile_log_odds: Lanes, side: Lanes) -> Lanes:
    odds = exp(-abs(quantile_log_odds))
    return where(side * quantile_log_odds < 0.0, odds, 1.0) / (1.0 + odds)


@inline
def _complement(share: Lanes) -> Lanes:
    return 1.0 - share


_STANDARD_SHORTFALL = term(
    term(size_biased_shortfall, mean=share, biased_tail=term("tail", a=term(next_shape, shape="a"))),
    y=term(_share_at, side=1.0),
    lower=0.0,
    upper=1.0,
)


class Beta(Forecast):
    """The beta distribution from `lower` to `upper`, with its mean a share a/(a + b) of the way up.

    On [0, 1], with F and f its CDF and density (Taillardat, Mestre, Zamo and Naveau 2016),

        CRPS = (y - a/(a + b)) (2 F(y) - 1) + 2 (y (1 - y) f(y) - B(2 a, 2 b)/B(a, b)^2)/(a + b).

    Args:
        a, b: the shapes, from 1e-300 to 1e300.
        lower, upper: the ends of the range.

    Examples:
        >>> import fastscore as fs
        >>> fs.Beta(a=[1, 3], b=1, upper=100).mean().round(2)
        array([50., 75.])
    """

    a: Values = parameter(_SHAPE)
    b: Values = parameter(_SHAPE)
    lower: Values = parameter(FINITE, default=0.0)
    upper: Values = parameter(FINITE, default=1.0)

    formulas = RANGE.extended(
        *(x, rest, weights, offset, tail, factor, balance, crps, logpdf, quantile_log_odds),
        *(standard_crps, standard_logpdf, standard_variance),
        quantile=term(placed, share=term(_share_at, side=1.0), rest=term(_share_at, side=-1.0)),
        mean=term(placed, share=share, rest=term(share, a="b", b="a")),
        shortfall=term(term(placed, rest=_complement), share=_STANDARD_SHORTFALL),
        cdf=lower_tail,
        log_cdf=log_lower_tail,
        log_sf=log_upper_tail,
    )
