import numpy as np
import pytest

import fastscore as fs
from fastscore.scoring.arrays import apply_method


def test_pit_spreads_each_outcome_over_its_jump():
    key = np.arange(1000)
    v = fs.pit(np.zeros(1000), fs.Bernoulli(p=0.0), seed=3, key=key)  # a jump from 0 to 1 is the bare draw
    assert np.histogram(v, 10, (0, 1))[0].min() > 60
    forecast = fs.Bernoulli(p=0.2)
    np.testing.assert_allclose(fs.pit(np.zeros(1000), forecast, seed=3, key=key), 0.8 * v, rtol=1e-15)
    np.testing.assert_allclose(fs.pit(np.ones(1000), forecast, seed=3, key=key), 0.8 + 0.2 * v, rtol=1e-15)


def test_log_score_keeps_the_digits_of_a_rare_event():
    p = np.concatenate([np.logspace(-300, -0.01, 500), 1 - np.logspace(-15, -0.5, 100)])
    np.testing.assert_allclose(fs.log_score(0, fs.Bernoulli(p=p)), -np.log1p(-p), rtol=1e-15)
    np.testing.assert_allclose(fs.log_score(True, fs.Bernoulli(p=p)), -np.log(p), rtol=1e-15)
    assert list(fs.log_score([0, 1, 0, 1], fs.Bernoulli(p=[0, 0, 1, 1]))) == [0, np.inf, np.inf, 0]


def test_distribution_at_and_between_the_outcomes():
    x, forecast = [-1, 0, 0.5, 1, 2], fs.Bernoulli(p=0.25)
    assert list(forecast.cdf(x)) == [0, 0.75, 0.75, 1, 1]
    np.testing.assert_allclose(np.exp(forecast.logpdf(x)), [0, 0.75, 0, 0.25, 0])
    np.testing.assert_allclose(np.exp(apply_method("log_sf_left", x, forecast)), [1, 1, 0.25, 0.25, 0])
    assert list(forecast.quantile([0, 0.75, 0.76, 1])) == [0, 0, 1, 1]
    assert list(fs.Bernoulli(p=[0, 1e-20, 1]).quantile([1, 1, 0])) == [0, 1, 1]


@pytest.mark.parametrize("y", [2, 0.5, -1, np.inf])
def test_an_outcome_must_be_0_or_1(y):
    with pytest.raises(fs.InvalidForecast, match="0 or 1"):
        fs.brier(y, fs.Bernoulli(p=0.5))
