"""Forecasts of events and counts, on arrays."""

import numpy as np
import pytest
import scoringrules as sr
from scipy import special, stats

import fastscore as fs


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def poisson(rng, size):
    mean = rng.uniform(0.5, 50, size(1e6))
    return rng.poisson(mean).astype(float), mean


def test_poisson_randomized_pit(race, rng, poisson):
    y, mean = poisson

    def jump():
        return np.where(y > 0, special.pdtr(y - 1, mean), 0), special.pdtr(y, mean)

    def peer():
        start, end = jump()
        return start + rng.random(len(y)) * (end - start)

    def agree(ours, theirs):
        start, end = jump()
        draws = fs.pit(np.zeros(len(y)), fs.Poisson(mean=0), seed=1)  # a jump from 0 to 1
        np.testing.assert_allclose(ours, start + draws * (end - start), rtol=1e-9)

    race(
        "Poisson randomized PIT",
        ours=lambda: fs.pit(y, fs.Poisson(mean=mean), seed=1, threads=1),
        peer=peer,
        peer_name="SciPy pdtr",
        floor=6,
        rows=len(y),
        agree=agree,
    )


def race_crps(race, job, y, forecast, peer, floor=4):
    race(
        job,
        ours=lambda: fs.crps(y, forecast, threads=1),
        peer=peer,
        peer_name="scoringrules",
        floor=floor,
        rows=len(y),
    )


def test_poisson_crps(race, poisson):
    y, mean = poisson
    race_crps(race, "Poisson CRPS", y, fs.Poisson(mean=mean), lambda: sr.crps_poisson(y, mean), floor=6)


def test_bernoulli_crps(race, rng, size):
    p = rng.uniform(size=size(1e4))
    y, n = 1.0 * rng.binomial(1, p), np.ones(len(p))
    race_crps(race, "Bernoulli CRPS", y, fs.Bernoulli(p=p), lambda: sr.crps_binomial(y, n, p))


def test_bernoulli_brier_score(race, rng, size):
    """The same number as the CRPS, by the peer's fastest route. Both sides wait for memory."""
    p = rng.uniform(size=size(1e7))
    y = 1.0 * (rng.uniform(size=len(p)) < p)
    race(
        "Bernoulli Brier score",
        ours=lambda: fs.brier(y, fs.Bernoulli(p=p), threads=1),
        peer=lambda: sr.brier_score(y, p),
        peer_name="scoringrules",
        floor=None,
        rows=len(y),
    )


def test_binomial_crps(race, rng, size):
    p = rng.uniform(0.05, 0.95, size(1e4))
    n = np.full(len(p), 20.0)  # the peer sums over the outcomes, so a larger n would flatter us
    y = rng.binomial(20, p).astype(float)
    race_crps(race, "Binomial CRPS, n = 20", y, fs.Binomial(n=n, p=p), lambda: sr.crps_binomial(y, n, p))


def test_negative_binomial_crps(race, rng, size):
    mean, shape = rng.uniform(0.5, 50, size(3e5)), rng.uniform(0.5, 20, size(3e5))
    y = rng.negative_binomial(shape, shape / (shape + mean)).astype(float)
    forecast = fs.NegativeBinomial(mean=mean, size=shape)
    race_crps(race, "Negative binomial CRPS", y, forecast, lambda: sr.crps_negbinom(y, shape, mu=mean))


def test_poisson_quantile(race, poisson):
    mean = poisson[1][: len(poisson[1]) // 10]
    race(
        "Poisson quantile",
        ours=lambda: fs.Poisson(mean=mean).quantile(0.95, threads=1),
        peer=lambda: stats.poisson.ppf(0.95, mean),
        peer_name="SciPy",
        floor=None,
        rows=len(mean),
    )
