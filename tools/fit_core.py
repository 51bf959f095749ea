"""Fit the coefficients of exp, log, the normal and the t distribution: `python -m tools.fit_core`."""

from typing import Any

import mpmath as mp

from tools.fitting import fit, half_line, nodes, write_module

T_SHIFT = 6  # as in fastscore/special/student.py


def scaled_normal_tail(z: Any) -> Any:
    return mp.erfc(z / mp.sqrt(2)) * mp.exp(z * z / 2) / 2


def relative_excess(z: Any) -> Any:
    return (mp.npdf(z) - z * mp.ncdf(-z)) / mp.npdf(0)


def central_quantile(gap: Any) -> Any:
    q = mp.sqrt(mp.mpf(0.4375) ** 2 - gap)
    return mp.sqrt(2) * mp.erfinv(2 * q) / q


def squared_gamma_ratio(a: Any) -> Any:
    return mp.exp(2 * (mp.loggamma(a + 0.5) - mp.loggamma(a + 1))) / mp.pi


def cauchy_slope(excess: Any) -> Any:
    return mp.log(mp.beta(0.5, excess + 0.5) / mp.beta(0.5, (1 + excess) / 2)) / excess


def main() -> None:
    half_log = mp.log(2) / 2
    fits = {
        "EXP2": ("2^x for |x| <= 1/2", *fit(lambda x: 2**x, nodes(-0.5, 0.5), (10, 0), 1)),
        "EXPM1": (
            "(e^x - 1)/x for |x| <= log(2)/2",
            *fit(lambda x: mp.expm1(x) / x, nodes(-half_log, half_log), (10, 0), 1),
        ),
        "ATANH": (
            "2 (atanh(s) - s)/s^3 in s^2, for |s| <= 3 - sqrt(8)",
            *fit(
                lambda u: 2 * (mp.atanh(mp.sqrt(u)) / mp.sqrt(u) - 1) / u,
                nodes(0, (3 - mp.sqrt(8)) ** 2),
                (6, 0),
                mp.mpf(2) / 3,
            ),
        ),
        "NORMAL_TAIL": (
            "Phi(-z) exp(z^2/2) for z >= 0",
            *fit(scaled_normal_tail, half_line(4), (9, 10), 0.5),
        ),
        "NORMAL_BODY": (
            "(2 Phi(-z))^(1/16) for 0 <= z <= 5",
            *fit(lambda z: mp.root(2 * mp.ncdf(-z), 16), nodes(0, 5), (9, 9), 1),
        ),
        "NORMAL_EXCESS": (
            "g^(1/16) for g = (phi(z) - z Phi(-z))/phi(0) and 0 <= z <= 8.25, weighted by g",
            *fit(lambda z: mp.root(relative_excess(z), 16), nodes(0, 8.25), (7, 8), 1, relative_excess),
        ),
        "NORMAL_CENTRE": (
            "Phi^-1(1/2 + q)/q in (7/16)^2 - q^2",
            *fit(central_quantile, nodes(0, 0.4375**2), (8, 8), central_quantile(0)),
        ),
        "GAMMA_RATIO": (
            "(Gamma(a + 1/2)/Gamma(a + 1))^2/pi for a >= 0",
            *fit(squared_gamma_ratio, half_line(2), (8, 9), 1),
        ),
        "T_INTEGRAND": (
            f"sqrt(s/(1 - e^-s)) for s >= 0, weighted by exp(-{T_SHIFT} s)",
            *fit(
                lambda s: mp.sqrt(-s / mp.expm1(-s)), nodes(0, 8), (11, 0), 1, lambda s: mp.exp(-T_SHIFT * s)
            ),
        ),
        "NEAR_CAUCHY": (
            "log(B(1/2, df - 1/2)/B(1/2, df/2))/(df - 1) in df - 1, for |df - 1| <= 1/4",
            *fit(cauchy_slope, nodes(-0.25, 0.25), (7, 7), -mp.log(2)),
        ),
    }
    write_module("fastscore/special/coefficients.py", "tools/fit_core.py", fits)


if __name__ == "__main__":
    main()
