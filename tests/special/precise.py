"""Gamma and beta tails in mpmath, by methods that the product does not use: plain series and quadrature."""

import mpmath as mp

LARGE = 3000  # beyond this shape the series are slow near the mean


def _logs(tail, is_upper):
    logs = float(mp.log(tail)), float(mp.log1p(-tail))
    return logs[::-1] if is_upper else logs


def _outward_integral(log_density, start, slope, curvature):
    """The integral of a log-concave density from `start` in the direction in which it falls."""
    unit, top, precision = (
        (-1 if slope > 0 else 1) / (abs(slope) + mp.sqrt(curvature)),
        log_density(start),
        mp.mp.dps,
    )

    def relative(t):
        with mp.workdps(precision):
            return mp.exp(log_density(start + unit * t) - top)

    with mp.workdps(16):
        integral = mp.quad(relative, [0, 3, 12, 70], method="gauss-legendre")
    return abs(unit) * integral * mp.exp(top)


def digits_for(*shapes):
    return 40 + int(max(0, mp.log10(max(shapes))) + max(0, -mp.log10(min(shapes))))


def _series(ratio):
    """1 + r(0) + r(0) r(1) + ..., whose terms are positive."""
    total = term = mp.mpf(1)
    n = 0
    while term > mp.eps * total:
        term *= ratio(n)
        total, n = total + term, n + 1
    return total


def gamma_tail(a, x):
    """One of P(a, x) and Q(a, x), and whether it is Q. Call it with enough digits for the complement."""
    a, x = mp.mpf(a), mp.mpf(x)
    norm = mp.loggamma(a)
    if x < a / 2 or (a < LARGE and x < a + 30):
        return mp.exp(a * mp.log(x) - x - norm) / a * _series(lambda n: x / (a + n + 1)), False
    return _outward_integral(lambda s: a * s - mp.exp(s) - norm, mp.log(x), a - x, x), x >= a


def beta_tail(a, b, x, y):
    """One of I_x(a, b) and its complement, and whether it is the complement. x + y = 1."""
    a, b = mp.mpf(a), mp.mpf(b)
    norm = mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)
    for p, q, u, v, is_upper in (a, b, x, y, False), (b, a, y, x, True):
        expected = (p + q) * u
        if u < 0.9 and (expected < p / 2 or (p < LARGE and expected < p + 30)):
            series = _series(lambda n, p=p, u=u: (a + b + n) * u / (p + 1 + n))
            return mp.exp(p * mp.log(u) + q * mp.log(v) - norm) / p * series, is_upper
    slope = a * y - b * x
    log_density = lambda s: a * s - (a + b) * mp.log1p(mp.exp(s)) - norm  # noqa: E731
    return _outward_integral(log_density, mp.log(x / y), slope, (a + b) * x * y), slope <= 0


def gamma_log_tails(a, x):
    with mp.workdps(digits_for(a, x + a)):
        return _logs(*gamma_tail(a, x))


def beta_log_tails(a, b, x):
    with mp.workdps(digits_for(a, b)):
        return _logs(*beta_tail(a, b, mp.mpf(x), 1 - mp.mpf(x)))
