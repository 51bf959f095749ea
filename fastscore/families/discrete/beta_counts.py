"""What the binomial and the negative binomial share: the incomplete beta function, and E|X - X'|."""

import numpy as np

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, Mask, any_lane, fma, maximum, minimum, splat, sqrt, where
from fastscore.families.discrete.counts import Cut
from fastscore.special.elementary import exp, expm1
from fastscore.special.incomplete_beta import beta_log_factor, beta_side_and_ratio

_STEPS = 18  # of the trapezoidal rule on a quarter circle
_DECAY = 32.0  # the integral ends where its integrand has fallen by e to this power
_LONG = 12.0  # a longer range needs half the step, for the integrand's branch points at w = 2 pi i
# The rule's inner nodes, and then those that halve its step.
_ANGLES = np.pi / 2 / _STEPS * np.concatenate([np.arange(1, _STEPS), np.arange(0.5, _STEPS)])
_NODES, _WEIGHTS = np.sin(_ANGLES) ** 2, np.sin(2 * _ANGLES)


@inline
def log_factor(cut: Cut) -> Lanes:
    return beta_log_factor(*cut)


@inline
def side_and_ratio(cut: Cut) -> tuple[Mask, Lanes]:
    return beta_side_and_ratio(*cut)


@outline
def gini_shares(rate: Lanes, end: Lanes) -> tuple[Lanes, Lanes]:
    """E|X - X'|/2 as a share of the mean, and 1 less that share.

    Euler's integral for either family's 2F1 makes the share J(rate)/J(0), where J(0) = 2 (1 - e^(-end/2)) and

        J(r) = 2/pi integral from 0 to `end` of e^(-r w) sqrt((e^-w - e^-end)/(1 - e^-w)) dw.

    With w = length sin^2 t the integrand is smooth and periodic, which suits the trapezoidal rule.
    """
    end = maximum(1e-290, end)
    length = minimum(end, _DECAY / (rate + 0.5))
    long = length > _LONG
    last, last_less_1 = exp(-end), expm1(-end)
    unit = length / -last_less_1  # makes the integrand 2 at t = 0, however short the range
    kept, lost = splat(1.0), splat(0.0)
    for node in range(len(_NODES) if any_lane(long) else _STEPS - 1):
        exponent = length * -_NODES[node]
        drop = expm1(exponent)
        height = where(end > 1.0, last - exp(exponent), last_less_1 - drop)
        weight = where(long | (node < _STEPS - 1), _WEIGHTS[node] * sqrt(height * unit / drop), 0.0)
        loss = expm1(rate * exponent)
        kept, lost = fma(weight, 1.0 + loss, kept), fma(weight, -loss, lost)
    step = length / sqrt(unit) / (expm1(-0.5 * end) * where(long, -4.0 * _STEPS, -2.0 * _STEPS))
    # A share this near 1 means a rate too small to have cut the range of J(0) short.
    return kept * step, where(kept * step > 0.98, lost * step, 1.0 - kept * step)
