"""log Gamma, and the pieces into which its large terms cancel exactly (Loader 2000)."""

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import Lanes, all_lanes, any_lane, fma, maximum, polynomial, where
from fastscore.special.coefficients import ATANH
from fastscore.special.elementary import INF, SMALLEST_NORMAL, log, log1p_unchecked, log_unchecked
from fastscore.special.gamma_coefficients import LOG_GAMMA_P, LOG_GAMMA_Q, STIRLING_P, STIRLING_Q
from fastscore.special.normal import LOG_SQRT_2PI


@inline
def log_gamma1p_slope(a: Lanes) -> Lanes:
    """log Gamma(1 + a)/a for -1/2 <= a <= 3/2."""
    return (a - 1.0) * polynomial(a, LOG_GAMMA_P) / polynomial(a, LOG_GAMMA_Q)


@outline
def _small_stirling_error(a: Lanes) -> Lanes:
    return a * (log_gamma1p_slope(a) + 1.0) - (a + 0.5) * log(a) - LOG_SQRT_2PI


@inline
def stirling_error(a: Lanes) -> Lanes:
    """log Gamma(a) - ((a - 1/2) log a - a + log sqrt(2 pi)), for a > 0."""
    inverse = 1.0 / a
    error = inverse * polynomial(inverse, STIRLING_P) / polynomial(inverse, STIRLING_Q)
    return where(a < 1.0, _small_stirling_error(a), error) if any_lane(a < 1.0) else error


@outline
def log_gamma1p(a: Lanes) -> Lanes:
    """log Gamma(1 + a) for a finite a > -1, with its relative accuracy at the zeros a = 0 and a = 1."""
    logarithm = log(where(a < 0.0, 1.0 + a, a))
    near = where(a < -0.5, 1.0 + a, a)
    small = near * log_gamma1p_slope(near) - where(a < -0.5, logarithm, 0.0)
    large = fma(a + 0.5, logarithm - 1.0, LOG_SQRT_2PI + 0.5) + stirling_error(maximum(1.0, a))
    return where(a > 1.5, large, small)


@inline
def log_gamma(a: Lanes) -> Lanes:
    """log Gamma(a), for a above 0."""
    return log_gamma1p(a) - log(a)


@outline
def log_gamma_slope(b: Lanes, a: Lanes) -> Lanes:
    """(log Gamma(b + a) - log Gamma(b))/a for b >= 1 and a >= 0, to an absolute 1e-14 however small a is."""
    u, v = 1.0 / b, 1.0 / (b + a)
    # Horner's rule gives the polynomials at u and, alongside, their divided differences between u and v.
    p, q, p_slope, q_slope = 0.0, 0.0, 0.0, 0.0
    for k in range(len(STIRLING_P) - 1, -1, -1):
        p_slope, q_slope = fma(p_slope, v, p), fma(q_slope, v, q)
        p, q = fma(p, u, STIRLING_P[k]), fma(q, u, STIRLING_Q[k])
    error_slope = p / q + v * (p_slope - q_slope * p / q) / polynomial(v, STIRLING_Q)
    step = maximum(1e-100, a * u)
    return log(b + a) + ((1.0 - 0.5 * u) * log1p_unchecked(step) / step - 1.0) - u * v * error_slope


@outline
def _log_difference(x: Lanes, y: Lanes) -> Lanes:
    return log(x) - log(y)


@inline
def log_quotient(x: Lanes, y: Lanes) -> Lanes:
    """log(x/y), also where x/y leaves the range of doubles."""
    quotient = x / y
    usual = (quotient >= SMALLEST_NORMAL) & (quotient < INF)
    result = log_unchecked(quotient)
    return result if all_lanes(usual) else where(usual, result, _log_difference(x, y))


@inline
def deviance(a: Lanes, offset: Lanes, log_ratio: Lanes) -> Lanes:
    """x - a - a log(x/a) for a > 0, from offset = x - a and log_ratio = log(x/a). Neither implies the other.

    Near x = a the result has the relative accuracy of `offset`.
    """
    s = (0.5 * offset) / fma(0.5, offset, a)  # log(x/a) = 2 atanh(s)
    near = s * fma(-a * s, s * polynomial(s * s, ATANH), offset)
    return where(abs(s) < 0.17, near, where(offset < INF, fma(-a, log_ratio, offset), offset))
