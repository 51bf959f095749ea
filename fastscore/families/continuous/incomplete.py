"""Terms shared by the families whose CDFs are incomplete gamma and beta functions."""

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, Mask, any_lane, fma, maximum, minimum, sqrt, where
from fastscore.special.elementary import INF, exp, expm1, log, log1p
from fastscore.special.gamma import log_gamma1p, log_gamma_slope, log_quotient
from fastscore.special.incomplete_gamma import incomplete_gamma
from fastscore.special.student import NORMAL_DF, gamma_ratio
from fastscore.special.tails import Tail, log_lower_tail, log_side_tail

# With a shape and an outcome both under this, nearly all mass is at 0 and the usual CRPS terms cancel.
SPIKE = 1e-3
MAX_NEWTON_STEPS = 100


@inline
def factor(tail: Tail) -> Lanes:
    return exp(tail.log_factor)


@inline
def balance(tail: Tail, factor: Lanes) -> Lanes:
    """2 F - 1."""
    return fma(-2.0 * factor, tail.ratio, 1.0) * where(tail.is_upper, 1.0, -1.0)


@inline
def gini(shape: Lanes) -> Lanes:
    """The Gini coefficient of a gamma distribution, 1/(shape B(shape, 1/2))."""
    result, huge = gamma_ratio(minimum(NORMAL_DF, shape)), shape > NORMAL_DF
    return where(huge, result * sqrt(NORMAL_DF / shape), result) if any_lane(huge) else result


@outline
def log_gini_step(shape: Lanes, step: Lanes) -> Lanes:
    """log(gini(shape + step)/gini(shape)), to 1e-13 of the step however small that is."""
    slope = log_gamma_slope(shape + 1.5, step) - log_gamma_slope(shape + 1.0, step)
    return step * slope - log1p(step / (shape + 0.5))


@inline
def spike_slope(shape: Lanes, start: Lanes, rise: Lanes, factor: Lanes, balance: Lanes) -> Lanes:
    """(CRPS(y) - CRPS(0))/y = 2 F - 1 - 2 E[X; X < y]/y, for `start` and `rise` under SPIKE.

    The terms of the partial mean's series are in the ratios (start + n rise)/(shape + n + 1).
    """
    series = 1.0
    for n in range(3, 0, -1):
        series = fma(series, fma(rise, n, start) / (shape + (n + 1)), 1.0)
    return balance - 2.0 * factor * series / (shape + 1.0)


@inline
def newton_step(tail: Tail, log_level: Lanes) -> tuple[Lanes, Mask]:
    """The step that brings the lower tail to its level, and whether another must follow.

    The variable is that in which `factor` is the density. There the log of a tail is concave, so
    Newton's method converges from any start.
    """
    log_tail = log_lower_tail(tail)
    miss = log_level - log_tail
    step = miss * where(tail.is_upper, exp(log_tail - tail.log_factor), tail.ratio)
    return step, (abs(miss) > 1e-7) & (abs(step) > 1e-15)


@outline
def gamma_quantile(shape: Lanes, below: Lanes, above: Lanes) -> tuple[Mask, Lanes, Lanes]:
    """The point with these two tails: where it was solved for, its value, and elsewhere its log."""
    upper = below > 0.5
    log_tail = log(minimum(below, above))
    # P(shape, x) <= x^shape/Gamma(1 + shape) gives a lower bound, which is exact once it is tiny.
    log_least = (log(below) + log_gamma1p(minimum(1e300, shape))) / shape
    # Chernoff's bounds put the start outside the quantile, from where no step overshoots.
    least, reach = exp(log_least), sqrt(-2.0 * log_tail) * sqrt(shape)
    x = where(upper & (least > 0.1), shape + reach - log_tail, maximum(least, shape - reach))
    solved = active = (log_least > -40.0) & (above > 0.0)
    for _ in range(MAX_NEWTON_STEPS):
        if not any_lane(active):
            break
        found = incomplete_gamma(shape, x, x - shape, log_quotient(x, shape))
        step, moving = newton_step(Tail(found.is_upper ^ upper, found.log_factor, found.ratio), log_tail)
        x = where(active, fma(x, expm1(where(upper, -step, step)), x), x)
        active &= moving
    return solved, x, where(above > 0.0, log_least, INF)


@inline
def next_shape(shape: Lanes) -> Lanes:
    """The shape of the law that weights each outcome by its size."""
    return shape + 1.0


@inline
def size_biased_shortfall(
    y: Lanes, mean: Lanes, tail: Tail, biased_tail: Tail, tail_side: Lanes, tail_mass: Lanes
) -> Lanes:
    """At the quantile y. The second term makes up for the mass that its rounding has moved."""
    log_mass = log(tail_mass)
    moved = expm1(log_side_tail(tail, tail_side) - log_mass)
    partial = mean * exp(log_side_tail(biased_tail, tail_side) - log_mass)
    return where(y < INF, where(mean < INF, partial - where(y > 0.0, y * moved, 0.0), y), INF)
