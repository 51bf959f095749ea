"""How often each default rejects a true null at 5%, and a false one. `pytest -s` prints the rates."""

import numpy as np
import pytest
from scipy.signal import lfilter

from fastscore import stats

TIMES = 250
HOLDS_ITS_SIZE = 0.08

pytestmark = pytest.mark.filterwarnings("ignore:the rectangular long-run variance")


def rejection_rate(label, pvalue, runs=600):
    rng = np.random.default_rng(2024)
    rate = np.mean([pvalue(rng) < 0.05 for _ in range(runs)])
    print(f"\n{label}: {rate:.1%}", end="")
    return rate


def overlapping(rng, horizon, *shape, times=TIMES):
    """Errors of ideal forecasts `horizon` steps ahead, with variance 1."""
    walk = rng.standard_normal((times + horizon, *shape)).cumsum(axis=0)
    return (walk[horizon:] - walk[:-horizon]) / np.sqrt(horizon)


def squared_errors(rng, horizon, models=2, handicap=1.0, times=TIMES):
    """Models with noise of their own, of which the first has `handicap` times as much."""
    noise = overlapping(rng, horizon, models, times=times)
    noise[:, 0] *= handicap
    return (overlapping(rng, horizon, 1, times=times) + noise) ** 2


def persistent(rng, slope):
    return lfilter([1], [1, -slope], rng.standard_normal(TIMES + 100))[100:]


def pairwise(test):
    def pvalue(rng, horizon, fault=1.0, **options):
        return test(*squared_errors(rng, horizon, handicap=fault).T, horizon=horizon, **options).pvalue

    return pvalue


def mincer_zarnowitz(rng, horizon, fault=1.0, **options):
    mean = persistent(rng, 0.9)
    y = mean + overlapping(rng, horizon)
    return stats.mincer_zarnowitz(y, fault * mean, horizon=horizon, **options).pvalue


def confidence_set(rng, horizon, fault=1.0, times=TIMES, **options):
    losses = squared_errors(rng, horizon, 5, fault, times)
    seed = rng.integers(2**32)
    return stats.model_confidence_set(losses, horizon=horizon, reps=200, seed=seed, **options).pvalues.min()


TESTS = {
    "diebold_mariano": pairwise(stats.diebold_mariano),
    "giacomini_white": pairwise(stats.giacomini_white),
    "mincer_zarnowitz": mincer_zarnowitz,
    "model_confidence_set": confidence_set,
}


@pytest.mark.parametrize("horizon", [1, 4, 12])
@pytest.mark.parametrize("name", TESTS)
def test_defaults_hold_their_size(name, horizon):
    runs = 300 if horizon == 12 else 600
    assert rejection_rate(f"{name}, h={horizon}", lambda r: TESTS[name](r, horizon), runs) <= HOLDS_ITS_SIZE


@pytest.mark.parametrize("name", TESTS)
def test_defaults_have_power_under_overlap(name):
    assert rejection_rate(f"{name}, power", lambda rng: TESTS[name](rng, 4, fault=2.0), runs=100) > 0.8


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("giacomini_white", {"lags": 11}),
        ("mincer_zarnowitz", {"lags": 24}),
        ("model_confidence_set", {"corrected": False}),
    ],
)
def test_the_plain_forms_do_not(name, options):
    rate = rejection_rate(f"{name}, h=12, {options}", lambda rng: TESTS[name](rng, 12, **options), runs=300)
    assert rate > HOLDS_ITS_SIZE


def test_confidence_set_of_a_short_series():
    assert rejection_rate("set, 20 times", lambda rng: confidence_set(rng, 1, times=20)) <= HOLDS_ITS_SIZE


def test_automatic_bandwidth_allows_for_persistence():
    def pvalue(rng):
        return stats.diebold_mariano(
            persistent(rng, 0.7), np.zeros(TIMES), kernel="quadratic_spectral"
        ).pvalue

    assert rejection_rate("quadratic spectral, AR(1) of 0.7", pvalue) <= HOLDS_ITS_SIZE


def test_panel_of_50_correlated_series():
    time, zeros = np.repeat(np.arange(100), 50), np.zeros(5000)

    def pvalue(rng, **options):
        differences = np.sqrt(0.2) * rng.standard_normal(100)[time] + np.sqrt(0.8) * rng.standard_normal(5000)
        return stats.diebold_mariano(differences, zeros, **options).pvalue

    assert rejection_rate("panel, pooled", pvalue) > 0.5
    assert 0.03 <= rejection_rate("panel, by time", lambda rng: pvalue(rng, time=time), runs=1000) <= 0.07
