"""The gamma and beta functions against mpmath. Log tails show the relative accuracy of both tails."""

import mpmath as mp
import numpy as np
import pytest

from fastscore.compilation import float64, kernel, reads, writes
from fastscore.compilation.lanes import WIDTH, splat
from fastscore.compilation.memory import load, store
from fastscore.special.gamma import log_gamma1p, log_gamma_slope, log_quotient
from fastscore.special.incomplete_beta import beta_offset, incomplete_beta
from fastscore.special.incomplete_gamma import incomplete_gamma
from fastscore.special.tails import log_lower_tail, log_upper_tail
from tests.special.precise import beta_log_tails, gamma_log_tails

pytestmark = pytest.mark.xdist_group("counts")
SIGNATURE = reads(float64, 2), writes(float64, 2)


@kernel(*SIGNATURE)
def log_gammas(given, results):
    for row in range(0, given.shape[1], WIDTH):
        a, b = load(given[0], row), load(given[1], row)
        store(results[0], row, log_gamma1p(a))
        store(results[1], row, log_gamma_slope(b, abs(a)))


@kernel(*SIGNATURE)
def gamma_tails(given, results):
    for row in range(0, given.shape[1], WIDTH):
        a, x = load(given[0], row), load(given[1], row)
        tail = incomplete_gamma(a, x, x - a, log_quotient(x, a))
        store(results[0], row, log_lower_tail(tail))
        store(results[1], row, log_upper_tail(tail))


@kernel(*SIGNATURE)
def beta_tails(given, results):
    for row in range(0, given.shape[1], WIDTH):
        a, b, x = load(given[0], row), load(given[1], row), load(given[2], row)
        tail = incomplete_beta(a, b, x, 1.0 - x, beta_offset(a, b, x, splat(0.0), splat(1.0)))
        store(results[0], row, log_lower_tail(tail))
        store(results[1], row, log_upper_tail(tail))


def run(function, *columns):
    given = np.array(np.broadcast_arrays(*columns), float)
    padded = np.pad(given, ((0, 0), (0, -given.shape[1] % WIDTH)), "edge")
    results = np.empty((2, padded.shape[1]))
    function(padded, results)
    return results[:, : given.shape[1]].T


def shapes(rng, rows):
    """A fifth each: tiny, small, ordinary, large and huge."""
    edges = np.array([-300, -3, 0, 2.3, 6, 20])
    kind = rng.integers(5, size=rows)
    return 10 ** rng.uniform(edges[kind], edges[kind + 1])


def gamma_cases(rng, rows):
    a = shapes(rng, rows)
    central = abs(a + rng.normal(size=rows) * rng.choice([1, 10], rows) * np.sqrt(a + 1))
    return a, np.choose(
        rng.integers(3, size=rows), [central, a * rng.uniform(0.5, 2, rows), shapes(rng, rows)]
    )


def beta_cases(rng, rows):
    a, b = shapes(rng, rows), shapes(rng, rows)
    sd = np.sqrt((a + 1) * (b + 1) / (a + b + 2) ** 3)
    central = abs(a / (a + b) + rng.normal(size=rows) * rng.choice([1, 10], rows) * sd)
    odds = shapes(rng, rows)
    x = np.choose(
        rng.integers(3, size=rows), [central, a / (a + b) * rng.uniform(0.5, 2, rows), odds / (1 + odds)]
    )
    return a, b, np.where((x > 0) & (x < 1), x, rng.uniform(size=rows))


def test_log_gamma_keeps_its_digits_at_its_zeros_and_in_differences():
    rng = np.random.default_rng(1)
    near = 10 ** rng.uniform(-15, 0, 50)
    a = np.concatenate([shapes(rng, 100), rng.uniform(-1, 3, 100), -near, near - 1, 1 - near, 1 + near])
    b = 1 + shapes(rng, len(a))
    with mp.workdps(340):
        steps = [(mp.mpf(one), abs(mp.mpf(one)), other) for one, other in zip(a, b, strict=True)]
        exact = [(mp.loggamma(1 + a), (mp.loggamma(b + h) - mp.loggamma(b)) / h) for a, h, b in steps]
    got, exact = run(log_gammas, a, b), np.array(exact, float)
    np.testing.assert_allclose(got[:, 0], exact[:, 0], rtol=1e-14)
    np.testing.assert_allclose(got[:, 1], exact[:, 1], rtol=1e-15, atol=1e-14)


@pytest.mark.parametrize(
    ("function", "cases", "exact"),
    [(gamma_tails, gamma_cases, gamma_log_tails), (beta_tails, beta_cases, beta_log_tails)],
    ids=["gamma", "beta"],
)
def test_both_tails_over_the_whole_domain(function, cases, exact):
    columns = cases(np.random.default_rng(2), 160)
    got = run(function, *columns)
    np.testing.assert_allclose(got, [exact(*case) for case in zip(*columns, strict=True)], 5e-12, 1e-300)
    alone = [run(function, *[column[[row]] for column in columns])[0] for row in range(len(got))]
    np.testing.assert_array_equal(got, alone, err_msg="a row depends on its neighbours")


def test_the_ends_of_the_support():
    a = np.array([5e-324, 1e-300, 0.01, 1, 7.5, 1e4, 1e300])
    for tails in run(gamma_tails, a, 0), run(beta_tails, a, 3, 0), run(beta_tails, 3, a, 1)[:, ::-1]:
        np.testing.assert_array_equal(tails, [[-np.inf, 0]] * len(a))
    np.testing.assert_array_equal(run(gamma_tails, a, np.inf), [[0, -np.inf]] * len(a))
