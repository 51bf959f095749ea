"""What bounds need of a standard base, with density f and tail S, at a distance z >= 0 from its centre.

The kind of base holds for all rows, so one kernel serves all three at the cost of a branch.
"""

import math
from typing import NamedTuple

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, any_lane, fma, maximum, minimum, polynomial, splat, sqrt, where
from fastscore.special.elementary import INF, LOG2_E, NAN, exp2_negative, log, log1p, log1p_unchecked
from fastscore.special.normal import SQRT_2PI, bell, scaled_tail
from fastscore.special.student import LARGEST_Q, NORMAL_DF, t_peak, t_power, t_scaled_tail

NORMAL, LOGISTIC, STUDENT = range(3)

# (-log(1 - S) - S)/S^2, to 1e-17 for S below 1/32.
_LOGISTIC_SERIES = tuple(1 / power for power in range(2, 13))
# B_2n/(2 n + 1)!: with w = log(1 + t), -Li2(-t) is w^2/4 plus w times this series in w^2.
_BERNOULLI_SERIES = tuple(
    number / math.factorial(2 * n + 1)
    for n, number in enumerate((1, 1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6))
)


class Shape(NamedTuple):
    kind: int
    df: Lanes  # huge for the light tails


class Integrals(NamedTuple):
    """Integrals from z to inf. They are NaN where the closed forms built on them do not hold."""

    tail: Lanes  # S, of f
    moment: Lanes  # G, of x f
    pair: Lanes  # H, of 2 G f
    spread: Lanes  # E|Z - Z'|/2, which is 2 H(0)


@inline
def shape(kind: int, df: Lanes) -> Shape:
    return Shape(kind, minimum(0.5 * NORMAL_DF, df))


@inline
def _radius(z: Lanes, df: Lanes) -> Lanes:
    """sqrt(df + z^2), the distance to the poles of the t density."""
    return where(z < 1e150, sqrt(fma(z, z, df)), z)


@outline
def _t_scaled_tail(df: Lanes, q: Lanes, w: Lanes) -> Lanes:
    return t_scaled_tail(df, q, w)


@outline
def mills_ratio(z: Lanes, shape: Shape) -> Lanes:
    """S(z)/f(z)."""
    if shape.kind == NORMAL:
        return where(z < 1e10, SQRT_2PI * scaled_tail(z), 1.0 / z)
    if shape.kind == LOGISTIC:
        return 1.0 + exp2_negative(z * -LOG2_E)
    df = shape.df
    q = minimum(LARGEST_Q, z * (z / df))
    return _t_scaled_tail(df, q, log1p_unchecked(q)) * _radius(z, df) / (sqrt(df) * t_peak(df))


@outline
def log_fall(z: Lanes, step: Lanes, shape: Shape) -> Lanes:
    """log f(z + step) - log f(z) for step >= 0, without the rounding of z + step."""
    if shape.kind == NORMAL:
        return -step * fma(0.5, step, z)
    if shape.kind == LOGISTIC:
        odds = exp2_negative(z * -LOG2_E)
        return fma(2.0, log((1.0 + odds) / fma(odds, exp2_negative(step * -LOG2_E), 1.0)), -step)
    radius = _radius(z, shape.df)
    ratio = step / radius
    growth = log1p(ratio * fma(2.0, z / radius, ratio))
    if any_lane(ratio > 1e150):
        growth = where(ratio > 1e150, 2.0 * (log(step) - log(radius)), growth)
    return -0.5 * (shape.df + 1.0) * growth


@inline
def smooth_length(z: Lanes, shape: Shape) -> Lanes:
    """How far from z the tail stays close to one polynomial: less than its poles, slope and bend allow."""
    if shape.kind == LOGISTIC:
        return minimum(5.0, 3.0 + z)
    radius, order = _radius(z, shape.df), shape.df + 1.0
    return radius / maximum(0.75, maximum(order * (z / radius) / 5.0, sqrt(order) / 2.25))


@outline
def _t_integrals(z: Lanes, df: Lanes, with_pair: bool) -> Integrals:
    q = z * (z / df)
    q = where(q < LARGEST_Q, q, where(z < INF, NAN, LARGEST_Q))
    w = log1p_unchecked(q)
    power, peak = where(z < INF, t_power(df, w), 0.0), t_peak(df)
    factor = where(df > 1.0, df / (df - 1.0) * peak, NAN)
    # G f is a multiple of the density of a t with 2 df - 1 degrees of freedom, at the same q.
    doubled, pair = 2.0 * df - 1.0, splat(NAN)
    spread = 2.0 * factor * peak * sqrt(df / doubled) / t_peak(doubled)
    if with_pair:
        pair = spread * where(z < INF, t_power(doubled, w), 0.0) * _t_scaled_tail(doubled, q, w)
    return Integrals(power * _t_scaled_tail(df, q, w), factor * (power * sqrt(1.0 + q)), pair, spread)


@outline
def integrals(z: Lanes, shape: Shape, with_pair: bool) -> Integrals:
    if shape.kind == STUDENT:
        return _t_integrals(z, shape.df, with_pair)
    z, pair = minimum(1e3, z), splat(NAN)
    if shape.kind == NORMAL:
        height, spread = bell(z), splat(1 / math.sqrt(math.pi))
        if with_pair:
            pair = spread * height * height * scaled_tail(math.sqrt(2) * z)
        return Integrals(height * scaled_tail(z), height * (1 / SQRT_2PI), pair, spread)
    odds = exp2_negative(z * -LOG2_E)
    tail, overhang = odds / (1.0 + odds), log1p_unchecked(odds)
    if with_pair:
        squares = where(tail < 1 / 32, tail * tail * polynomial(tail, _LOGISTIC_SERIES), overhang - tail)
        pair = fma(tail, fma(z, tail, 2.0 * overhang), -squares)
    return Integrals(tail, fma(z, tail, overhang), pair, splat(1.0))


@inline
def second_moment(z: Lanes, at: Integrals, shape: Shape) -> Lanes:
    """The integral of x^2 f from z to inf; NaN where that is infinite."""
    if shape.kind == LOGISTIC:
        overhang = log1p_unchecked(exp2_negative(z * -LOG2_E))
        dilogarithm = overhang * fma(0.25, overhang, polynomial(overhang * overhang, _BERNOULLI_SERIES))
        result = fma(z, at.moment + overhang, 2.0 * dilogarithm)
    else:
        df = shape.df
        result = where(df > 2.0, fma(df, at.tail, (df - 1.0) * z * at.moment) / (df - 2.0), NAN)
    return where((z < INF) | (shape.df <= 2.0), result, 0.0)
