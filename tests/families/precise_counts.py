"""Random count forecasts from the whole domain, and their values in mpmath."""

import mpmath as mp
import numpy as np
from scipy.special import expit

from tests.special.precise import beta_tail, digits_for, gamma_tail


def magnitudes(rng):
    edges = [-100, -8, -1, 1, 3, 8, 18]
    kind = rng.integers(6)
    return 10 ** rng.uniform(edges[kind], edges[kind + 1])


def random_case(family, rng):
    """Parameters, and an outcome in the body, in a far tail or near an end."""
    if family == "Binomial":
        n, rare = np.ceil(magnitudes(rng) * 5), 0.5 / (1 + 1 / magnitudes(rng))
        p = rng.choice([rare, rng.uniform(), 1 - max(rare, 1e-16)])
        given, mean, variance, top = {"n": n, "p": p}, n * p, n * p * (1 - p), n
    else:
        mean, size = magnitudes(rng), magnitudes(rng) if family == "NegativeBinomial" else np.inf
        given = {"mean": mean} if family == "Poisson" else {"mean": mean, "size": size}
        variance, top = mean + mean**2 / size, np.inf
    central = mean + rng.normal() * rng.choice([1, 10]) * np.sqrt(variance + 1)
    y = min(top, np.floor(abs(rng.choice([central, central, magnitudes(rng), mean * rng.uniform(0.5, 2)]))))
    return given, y + rng.choice([0, rng.uniform(-1, 1)], p=[0.8, 0.2])


def half_mean_gap(mean, size):
    """E|X - X'|/2 of a negative binomial, from its characteristic function. A binomial has size -n."""
    u, variance = np.arange(-3000, 400) / 10, mean + mean**2 / size
    sine2, cosine2, c = expit(2 * u), expit(-2 * u), float(4 * variance / size)
    base = 1 + c * sine2 if c > 0 else cosine2 + (1 + c) * sine2
    log_base = np.where(base > 0.5, np.log1p(np.maximum(-0.5, c * sine2)), np.log(base))
    weights, exponent = 0.4 / np.pi * np.sqrt(sine2) * cosine2**1.5 / base, -float(size) * log_base
    direct = variance * (weights @ np.exp(exponent))
    return direct if direct < 0.9 * mean else mean - variance * (weights @ -np.expm1(exponent))


class Precise:
    def __init__(self, mean=None, size=None, n=None, p=None):
        self.n, self.p, self.size = (one if one is None else mp.mpf(one) for one in (n, p, size))
        self.mean = mp.mpf(mean) if n is None else self.n * self.p

    def sides(self, k):
        """log P(X < k) and log P(X >= k)."""
        if k < 1 or (self.n and k > self.n):
            return (-mp.inf, 0) if k < 1 else (0, -mp.inf)
        if self.n:
            tail, is_below = beta_tail(k, self.n - k + 1, self.p, 1 - self.p)
        elif self.size:
            whole = self.mean + self.size
            tail, is_below = beta_tail(k, self.size, self.mean / whole, self.size / whole)
        else:
            tail, is_below = gamma_tail(k, self.mean)
        return (mp.log(tail), mp.log1p(-tail))[:: 1 if is_below else -1]

    def log_mass(self, k):
        if k < 0 or (self.n and k > self.n):
            return -mp.inf
        n, p, mean, size = self.n, self.p, self.mean, self.size
        if n:
            rest = mp.loggamma(n + 1) - mp.loggamma(n - k + 1) + k * mp.log(p) + (n - k) * mp.log1p(-p)
        elif size:
            odds = k * mp.log1p(size / mean) + size * mp.log1p(mean / size)
            rest = mp.loggamma(size + k) - mp.loggamma(size) - odds
        else:
            rest = k * mp.log(mean) - mean
        return rest - mp.loggamma(k + 1)

    def crps(self, y, k, cdf, mass):
        if self.n:
            deficit, gap = (self.n - k) * self.p, half_mean_gap(self.n * min(self.p, 1 - self.p), -self.n)
        else:
            size = self.size or mp.mpf(1e150)
            deficit, gap = self.mean * (1 + k / size), half_mean_gap(self.mean, size)
        return (y - self.mean) * (2 * cdf - 1) + 2 * deficit * mass - gap


def precise_values(given, y):
    with mp.workdps(digits_for(*given.values(), abs(y) + 1) + int(max(0, -np.log10(min(given.values()))))):
        law, k = Precise(**given), mp.floor(y)
        (log_cdf, log_sf), (log_cdf_left, log_sf_left) = law.sides(k + 1), law.sides(mp.ceil(y))
        values = {
            "crps": law.crps(y, k, mp.exp(log_cdf), mp.exp(law.log_mass(k))),
            "log_score": -law.log_mass(k) if k == y else mp.inf,
            "cdf": mp.exp(log_cdf),
            "cdf_left": mp.exp(log_cdf_left),
            "log_cdf": log_cdf,
            "log_sf": log_sf,
            "log_cdf_left": log_cdf_left,
            "log_sf_left": log_sf_left,
        }
        return {name: float(value) for name, value in values.items()}
