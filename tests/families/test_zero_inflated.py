import numpy as np
import pyarrow as pa
import pytest
from numpy import inf
from numpy.testing import assert_allclose
from scipy import stats

import fastscore as fs
from tests.families.continuous.inputs import compute

Y = np.array([-inf, -2, 0, 0.5, 1, 7, 60, inf])


@pytest.mark.parametrize("p", [0.0, 0.3, 1 - 1e-9, 1.0])
@pytest.mark.parametrize("twin", [stats.poisson(2.5), stats.binom(9, 0.2)], ids=["Poisson", "Binomial"])
@np.errstate(divide="ignore")
def test_counts_against_their_sums(twin, p):
    counts = np.arange(200)
    masses = (1 - p) * twin.pmf(counts) + p * (counts == 0)
    above = (1 - p) * twin.sf(counts)
    got, passed = (
        compute(Y, fs.ZeroInflated(base=fs.from_scipy(twin), p=p)),
        np.clip(Y[:, None] - counts, 0, 1),
    )
    crps = passed @ (1 - above) ** 2 + (1 - passed) @ above**2 + np.maximum(-Y, 0) + np.maximum(Y - 200, 0)
    assert_allclose(got["crps"], crps, 1e-12)
    assert_allclose(got["logpdf"], np.log((Y[:, None] == counts) @ masses), 1e-12, 1e-15)
    assert_allclose(got["cdf_left"], (Y[:, None] > counts) @ masses, 1e-12)
    assert_allclose(np.exp(got["log_cdf"]), (Y[:, None] >= counts) @ masses, 1e-12)
    assert_allclose(np.exp(got["log_sf"]), (Y[:, None] < counts) @ masses, 1e-12)
    assert_allclose(got["mean"], masses @ counts, 1e-12)


def test_a_dry_day_has_a_mass_and_a_pit_interval():
    rain = fs.ZeroInflated(base=fs.Gamma(shape=0.5, scale=2), p=0.4)
    assert fs.log_score(0, rain) == pytest.approx(-np.log(0.4))
    assert fs.stats.pit_interval(0, rain) == (0, 0.4)
    assert rain.quantile([0, 0.4, 1]).tolist() == [0, 0, inf]


def test_bad_input():
    with pytest.raises(TypeError, match="needs a Poisson"):
        fs.ZeroInflated(base=fs.Normal(loc=0, scale=1), p=0.5)
    with pytest.raises(fs.InvalidForecast, match="use Censored"):
        fs.log_score(0, fs.ZeroInflated(base=fs.Gamma(shape=1, scale=1, loc=-1), p=0.5))
    table, forecast = (
        pa.table({"y": [1], "a": [1.5], "b": [0.5]}),
        fs.ZeroInflated(base=fs.Binomial(n=3, p="a"), p="b"),
    )
    with pytest.raises(fs.InvalidForecast, match=r"base\.p must be between 0 and 1.* is 1\.5"):
        fs.score(table, forecast, "y", scores=["log_score"])
