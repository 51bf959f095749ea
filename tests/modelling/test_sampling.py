import numpy as np
import pyarrow as pa
import pytest
from scipy import stats as scipy_stats

import fastscore as fs

RAGGED = pa.array([[0.0, 3.0, 4.0], [-1.0, 1.0]])


@pytest.mark.parametrize(
    "forecast",
    [
        fs.Normal(loc=[0.0, 5.0], scale=2.0),
        fs.Bernoulli(p=[0.1, 0.7]),
        fs.Ensemble(members=RAGGED, loc=[1.0, 2.0], scale=3.0),
        fs.Ensemble(members=np.arange(40.0), loc=[1.0, 2.0], scale=3.0),
        fs.KDE(sample=RAGGED, loc=[1.0, 2.0], scale=3.0),
        fs.KDE(sample=RAGGED, kernel="epanechnikov"),
        fs.KDE(sample=[0.0, 3.0, 4.0], loc=[1.0, 2.0], scale=3.0),
    ],
)
def test_draws_follow_the_forecast(forecast):
    draws = fs.sample(forecast, 5000, seed=1)
    assert draws.shape == (2, 5000)
    points = np.quantile(draws, np.linspace(0.02, 0.98, 25), axis=1, method="inverted_cdf") + 1e-9
    shares = (draws <= points[:, :, None]).mean(axis=2)
    assert np.abs(shares - forecast.cdf(points)).max() < scipy_stats.kstwo.isf(1e-3, 5000)
    assert abs(np.corrcoef(draws)[0, 1]) < 0.05


def test_the_residual_bootstrap_draws_only_residuals():
    forecast = fs.residual_forecast(np.arange(20.0), "empirical", loc=[0.0, 100.0], scale=[1.0, 2.0])
    first, second = map(set, fs.sample(forecast, 500, seed=0))
    assert (first, second) == (set(range(20)), set(range(100, 140, 2)))


def test_a_row_does_not_depend_on_the_others():
    loc = np.zeros(700)
    whole = fs.sample(fs.Normal(loc=loc, scale=1), 1000, seed=3)
    loc[[0, 300]] = np.nan
    holed = fs.sample(fs.Normal(loc=loc[:600], scale=1), 1000, seed=3)
    np.testing.assert_array_equal(holed, whole[:600] + loc[:600, None])
    assert (fs.sample(fs.Normal(loc=0, scale=1), 1000, seed=4) != whole[0]).all()


def test_categories_come_back_as_labels():
    forecast = fs.Categorical(probs=[[0.8, 0.0, 0.2], [np.nan] * 3], categories=["dry", "hail", "rain"])
    drawn, missing = fs.sample(forecast, 1000, seed=0)
    assert (set(drawn), set(missing)) == ({"dry", "rain"}, {None})
    assert np.mean(drawn == "dry") == pytest.approx(0.8, abs=0.04)


def test_what_cannot_be_sampled():
    with pytest.raises(ValueError, match="whole distribution"):
        fs.sample(fs.Quantiles(values=[1, 2], levels=[0.1, 0.5]), 5)
    with pytest.raises(ValueError, match="names the column 'mu'"):
        fs.sample(fs.Normal(loc="mu", scale=1), 5)
