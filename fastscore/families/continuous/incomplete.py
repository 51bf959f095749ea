"""Terms shared by the gamma and the beta family, whose CDFs are incomplete gamma and beta functions."""

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, Mask, any_lane, fma, minimum, sqrt, where
from fastscore.special.elementary import exp, log1p
from fastscore.special.gamma import log_gamma_slope
from fastscore.special.student import NORMAL_DF, gamma_ratio
from fastscore.special.tails import Tail, log_lower_tail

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
