import math

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, any_lane, fma, maximum, minimum, splat, sqrt, where
from fastscore.families.continuous.half_line import logpdf_at_end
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
from fastscore.families.domains import Domain
from fastscore.families.forecast import Forecast
from fastscore.families.formulas import Formulas
from fastscore.families.parameters import Values, parameter
from fastscore.special.elementary import INF, SMALLEST_NORMAL, exp, expm1, log, log1p
from fastscore.special.incomplete_beta import beta_log_factor, beta_offset, incomplete_beta
from fastscore.special.tails import Tail, log_lower_tail, log_upper_tail, lower_tail

_SHAPE = Domain(1e-300, 1e300, "between 1e-300 and 1e300")  # so that a + b and 1/a + 1/b are finite
_LARGEST_LOG_ODDS = -math.log(SMALLEST_NORMAL)


@inline
def x(y: Lanes) -> Lanes:
    return minimum(1.0, maximum(0.0, y))


@inline
def offset(a: Lanes, b: Lanes, x: Lanes) -> Lanes:
    return beta_offset(a, b, x)


@inline
def tail(a: Lanes, b: Lanes, x: Lanes, offset: Lanes) -> Tail:
    return incomplete_beta(a, b, x, 1.0 - x, offset)


@inline
def logpdf(y: Lanes, a: Lanes, b: Lanes, x: Lanes, offset: Lanes) -> Lanes:
    inside = beta_log_factor(a, b, x, 1.0 - x, offset) - log(x * (1.0 - x))
    at_end = (y == 0.0) | (y == 1.0)
    if any_lane(at_end):
        inside = where(at_end, logpdf_at_end(where(y == 0.0, a, b), log(where(y == 0.0, b, a))), inside)
    return where(y == x, inside, -INF)


@inline
def mean(a: Lanes, b: Lanes) -> Lanes:
    return a / (a + b)


@inline
def variance(a: Lanes, b: Lanes) -> Lanes:
    return mean(a, b) * mean(b, a) / (a + b + 1.0)


@outline
def _spike_crps(a: Lanes, b: Lanes, x: Lanes, factor: Lanes, balance: Lanes) -> Lanes:
    log_gini = log_gini_step(splat(0.0), a) - log_gini_step(b, a) - log1p(a / b)
    return fma(x, spike_slope(a, (a + b) * x, x, factor, balance), -mean(a, b) * expm1(log_gini))


@inline
def crps(y: Lanes, a: Lanes, b: Lanes, x: Lanes, offset: Lanes, factor: Lanes, balance: Lanes) -> Lanes:
    total = a + b
    half_gap = (a / total) * (b / total) * gini(a) * (gini(b) / gini(total))  # E|X - X'|/2
    result = fma(offset, balance, 2.0 * factor) / total - half_gap
    # A spike at 1 is the mirror image of one at 0.
    small, large, distance = minimum(a, b), maximum(a, b), where(a < b, x, 1.0 - x)
    spike = (small < SPIKE * minimum(1.0, large)) & (distance * (large + 1.0) < SPIKE)
    if any_lane(spike):
        mirrored = where(a < b, balance, -balance)
        result = where(spike, _spike_crps(small, large, distance, factor, mirrored), result)
    return result + abs(y - x)


@inline
def quantile(level: Lanes, a: Lanes, b: Lanes) -> Lanes:
    """Solves for the log odds of a lower quantile: of the mirror image, for a level above 1/2."""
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
    odds = exp(-abs(log_odds))
    return where((log_odds < 0.0) ^ upper, odds, 1.0) / (1.0 + odds)


class Beta(Forecast):
    """The beta distribution on [0, 1], with mean a/(a + b).

    With F and f its CDF and density (Taillardat, Mestre, Zamo and Naveau 2016),

        CRPS = (y - a/(a + b)) (2 F(y) - 1) + 2 (y (1 - y) f(y) - B(2 a, 2 b)/B(a, b)^2)/(a + b).
    """

    a: Values = parameter(_SHAPE)
    b: Values = parameter(_SHAPE)

    formulas = Formulas(
        *(x, offset, tail, factor, balance, crps, logpdf, quantile, mean, variance),
        cdf=lower_tail,
        log_cdf=log_lower_tail,
        log_sf=log_upper_tail,
    )
