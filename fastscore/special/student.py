"""The standard t distribution, through the incomplete beta function I_x(a, 1/2).

With a = df/2, q = z^2/df, x = 1/(1 + q) and w = log(1 + q), twice the tail beyond |z| is

    I_x(a, 1/2) = integral from w to inf of exp(-a s) s^(-1/2) h(s) ds / B(a, 1/2),   h = sqrt(s/(1 - e^-s)).

The recurrence in a (DLMF 8.17.20) splits off SHIFT positive terms and leaves the integral at a + SHIFT.
Under that extra decay a fixed polynomial stands in for h, and each of its powers integrates to an erfc plus
elementary terms. So one formula without branches or iteration serves every df and every z.
"""

import math

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import (
    Lanes,
    any_lane,
    copysign,
    fma,
    maximum,
    minimum,
    polynomial,
    sqrt,
    where,
)
from fastscore.special.coefficients import GAMMA_RATIO_P, GAMMA_RATIO_Q, T_INTEGRAND
from fastscore.special.elementary import (
    INF,
    LOG2_E,
    exp,
    exp2_negative,
    expm1,
    log,
    log1p_unchecked,
    softplus,
)
from fastscore.special.normal import normal_quantile, scaled_tail_fraction

SHIFT = 6
# Beyond this df every probability that a double can hold equals the normal's.
NORMAL_DF = 1e30
LARGEST_Q = 1e300

_DEGREE = len(T_INTEGRAND) - 1
_MOMENTS = tuple(c * math.gamma(k + 0.5) / math.sqrt(math.pi) for k, c in enumerate(T_INTEGRAND))
_FACTORS = tuple(math.sqrt(0.5) / math.gamma(k + 1.5) for k in range(_DEGREE))


@inline
def squared_gamma_ratio(a: Lanes) -> Lanes:
    return polynomial(a, GAMMA_RATIO_P) / polynomial(a, GAMMA_RATIO_Q)


@inline
def inverse_squared_gamma_ratio(a: Lanes) -> Lanes:
    return polynomial(a, GAMMA_RATIO_Q) / polynomial(a, GAMMA_RATIO_P)


@inline
def gamma_ratio(a: Lanes) -> Lanes:
    """1/(a B(a, 1/2)), for 0 <= a <= NORMAL_DF."""
    return sqrt(squared_gamma_ratio(a))


@inline
def t_peak(df: Lanes) -> Lanes:
    """The density at 0, for df <= NORMAL_DF."""
    return 0.5 * sqrt(df) * gamma_ratio(0.5 * df)


@inline
def t_power(df: Lanes, w: Lanes) -> Lanes:
    """x^a."""
    return exp2_negative(df * (-0.5 * LOG2_E) * w)


@inline
def t_scaled_tail(df: Lanes, q: Lanes, w: Lanes) -> Lanes:
    """The tail beyond |z| over x^a, for df <= NORMAL_DF and q <= LARGEST_Q.

    What depends on df alone is kept apart from q and w, so that it leaves the loop when rows share a df.
    Divisions and roots set the pace, so fractions share a denominator where they can.
    """
    a = 0.5 * df
    x = 1.0 / (1.0 + q)

    # Term k of the recurrence is x^k times the product of (a + i + 1/2)/(a + i + 1) over i < k.
    r0, r1, r2, r3, r4 = a + 0.5, a + 1.5, a + 2.5, a + 3.5, a + 4.5
    d4 = a + 5.0
    d3 = d4 * (a + 4.0)
    d2 = d3 * (a + 3.0)
    d1 = d2 * (a + 2.0)
    d0 = d1 * (a + 1.0)
    rate = a + SHIFT
    common = 1.0 / (d0 * rate)
    n0 = 0.5 * gamma_ratio(a) * (common * rate)
    n1 = n0 * r0
    n2 = n1 * r1
    n3 = n2 * r2
    n4 = n3 * r3
    terms = polynomial(x, (n0 * d0, n1 * d1, n2 * d2, n3 * d3, n4 * d4, n4 * r4))

    # Integration by parts, from the highest power down. The total at w = 0 is the normalising constant.
    inverse = common * d0
    reach = minimum(w, 100.0)  # past this the integral is nothing beside the terms
    moment = inverse * _MOMENTS[_DEGREE]
    series = moment * _FACTORS[_DEGREE - 1]
    for k in range(_DEGREE - 1, 0, -1):
        moment = (moment + _MOMENTS[k]) * inverse
        series = fma(series, reach, moment * _FACTORS[k - 1])
    score = sqrt((rate + rate) * reach)
    above, below = scaled_tail_fraction(score)
    total = 2.0 + 2.0 * moment
    integral = fma(score * series, below, above * total) / (below * total)

    cube = x * x * x
    return fma(cube * cube, integral, sqrt(q * x) * terms)


@outline
def t_tail_mean(df: Lanes, z: Lanes) -> Lanes:
    """E[T | T > |z|], for df <= NORMAL_DF."""
    q = minimum(LARGEST_Q, z * (z / df))
    root = where(q < LARGEST_Q, sqrt(1.0 + q), abs(z) / sqrt(df))
    return where(
        df > 1.0, df / (df - 1.0) * t_peak(df) * (root / t_scaled_tail(df, q, log1p_unchecked(q))), INF
    )


@outline
def t_tail_log_q(df: Lanes, log_tail: Lanes, normal_score: Lanes) -> Lanes:
    """The log q at which the log of the tail is `log_tail`, given the normal's quantile there.

    The log tail is concave in log q, so Newton's method converges from any start.
    """
    start = normal_score * normal_score / df
    log_q = where(start > 40.0, start, log(expm1(start)))
    log_q = where(df < 1.0, minimum(log_q, 1500.0), log_q)
    active = log_q > -INF
    for _ in range(60):
        q, w = minimum(LARGEST_Q, exp(log_q)), softplus(log_q)
        scaled = t_scaled_tail(df, q, w)
        slope = 0.25 * df * gamma_ratio(0.5 * df) * sqrt(q / (1.0 + q)) / scaled
        step = (fma(-0.5 * df, w, log(scaled)) - log_tail) / slope
        log_q = where(active, log_q + step, log_q)
        active &= abs(step) > 1e-8 * maximum(1.0, 1e-3 * abs(log_q))
        if not any_lane(active):
            break
    return log_q


@inline
def t_quantile(df: Lanes, level: Lanes) -> Lanes:
    """For df <= NORMAL_DF."""
    tail = minimum(level, 1.0 - level)
    # Near the centre the tail is too flat to solve for, and the inverse series is exact.
    linear = (0.5 - tail) / t_peak(df)
    small = linear * linear * (1.0 + 1.0 / df)
    central = small < 1e-5
    z = linear * polynomial(small, (1.0, 1 / 6, (7.0 * df + 1.0) / (120.0 * (df + 1.0))))
    solve = ~central & (tail > 0.0)
    if any_lane(solve):
        tail = where(solve, tail, 0.25)
        log_q = t_tail_log_q(df, log(tail), normal_quantile(tail))
        z = where(solve, exp(0.5 * (log_q + log(df))), z)
    return copysign(where(solve | central, z, INF), level - 0.5)
