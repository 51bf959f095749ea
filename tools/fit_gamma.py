"""Derive the coefficients of the gamma, beta and Poisson functions: `python -m tools.fit_gamma`."""

from typing import Any

import mpmath as mp

from tools.fitting import fit, half_line, nodes, write_module

SADDLE_DEGREE = 16


def scaled_stirling_error(inverse: Any) -> Any:
    a = 1 / inverse
    return a * (mp.loggamma(a) - (a - 0.5) * mp.log(a) + a - mp.log(2 * mp.pi) / 2)


def poisson_spread(mean: Any) -> Any:
    share = mp.exp(-2 * mean) * (mp.besseli(0, 2 * mean) + mp.besseli(1, 2 * mean))
    return (1 / share**2 - 1) / mean


def poisson_match(mean: Any) -> Any:
    return (mp.exp(4 * mean) / mp.besseli(0, 2 * mean) ** 2 - 1) / mean


def saddle_series(skew: Any) -> list[Any]:
    """The Taylor coefficients of z/u, where u du/dz = z (1 + skew u - (1 - skew^2) u^2/4)."""
    u = [mp.mpf(0), mp.mpf(1)]
    for n in range(2, SADDLE_DEGREE + 2):
        square = mp.fsum(u[i] * u[n - 1 - i] for i in range(n))
        known = mp.fsum(u[i] * u[n + 1 - i] for i in range(2, n))
        u.append((skew * u[n - 1] - (1 - skew**2) * square / 4) / (n + 1) - known / 2)
    series = [mp.mpf(1)]
    for n in range(1, SADDLE_DEGREE + 1):
        series.append(-mp.fsum(u[i + 1] * series[n - i] for i in range(1, n + 1)))
    return series


def saddle_table() -> tuple[tuple[float, ...], ...]:
    """Coefficient n is skew^(n mod 2) times a polynomial in skew^2, which interpolation recovers exactly."""
    size = SADDLE_DEGREE // 2 + 1
    rows = []
    for n in range(SADDLE_DEGREE + 1):
        skews = range(1, n // 2 + 2)
        powers = mp.matrix([[s ** (2 * j + n % 2) for j in range(len(skews))] for s in skews])
        row = mp.lu_solve(powers, [saddle_series(mp.mpf(s))[n] for s in skews])
        rows.append((*map(float, row), *[0.0] * (size - len(row))))
    return tuple(rows)


def main() -> None:
    fits = {
        "STIRLING": (
            "a (log Gamma(a) less Stirling's formula) in 1/a, for a >= 1",
            *fit(scaled_stirling_error, nodes(0, 1), (8, 8), mp.mpf(1) / 12),
        ),
        "LOG_GAMMA": (
            "log Gamma(1 + a)/(a (a - 1)) for -1/2 <= a <= 3/2",
            *fit(lambda a: mp.loggamma(1 + a) / (a * (a - 1)), nodes(-0.5, 1.5), (8, 8), +mp.euler),
        ),
        "POISSON_SPREAD": (
            "((exp(-2 m) (I0(2 m) + I1(2 m)))^-2 - 1)/m for m >= 0",
            *fit(poisson_spread, half_line(2), (14, 14), 2),
        ),
        "POISSON_MATCH": (
            "((exp(-2 m) I0(2 m))^-2 - 1)/m for m >= 0",
            *fit(poisson_match, half_line(2), (15, 15), 4),
        ),
        "SADDLE": ("Temme's expansion: a row for each power of z, in skew^2", saddle_table(), (1.0,), 2**-53),
    }
    write_module("fastscore/special/gamma_coefficients.py", "tools/fit_gamma.py", fits)


if __name__ == "__main__":
    main()
