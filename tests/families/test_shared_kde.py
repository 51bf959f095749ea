"""A sample that all rows share gives what the direct sums give, from tables built once."""

import json
import pickle

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import fastscore as fs
from fastscore.families.mixtures.shared import gaussian, pieces
from fastscore.scoring.arrays import apply_method

_RNG = np.random.default_rng(0)
SAMPLES = {
    "normal": (_RNG.normal(size=2000), 0.2),
    "sharp edges around a gap": (np.r_[_RNG.uniform(size=1500), _RNG.uniform(40, 41, 1500)], 0.1),
    "tight clusters": (np.r_[_RNG.normal(size=900) * 1e-6, 3, 5 + _RNG.normal(size=900) * 1e-3], 0.02),
    "heavy tails": (_RNG.standard_cauchy(1000), 0.3),
    "outlier": (np.r_[1e12, _RNG.normal(size=1000)], 0.3),
    "large offset": (1e9 + _RNG.normal(size=1000) * 1e-2, 2e-3),
    "bandwidth below the rounding": (1e9 + _RNG.normal(size=300) * 1e-5, 1e-8),
    "ties on a lattice": (np.r_[np.zeros(900), _RNG.gamma(1, 1, 1000).round(1), 0.1 + 0.2], 0.5),
    "one value": (np.full(100, 3.0), 0.5),
    "sparse": (_RNG.normal(size=500), 1e-5),
    "huge": (_RNG.normal(size=200) * 1e200, 3e199),
    "tiny": (_RNG.normal(size=200) * 1e-200, 3e-201),
}


def probes(sample, width):
    """Points on the values, at their kernels' ends, among them, in the gaps and far outside."""
    rng, low, high = np.random.default_rng(1), sample.min(), sample.max()
    some, outside = rng.choice(sample, 12), width * np.r_[10 ** rng.uniform(-3, 8, 12), 1 - 1e-6]
    near = [some + width * shift for shift in (0, -1, 1, 2 * rng.normal(size=12))]
    return np.r_[*near, rng.uniform(low, high, 20), low - outside, high + outside, -np.inf, np.inf, np.nan]


def assert_like_direct_sums(sample, width, kernel):
    shared, direct = (fs.KDE(sample=s, bandwidth=width, kernel=kernel) for s in (sample, sample[None]))
    x = probes(sample, width)
    assert_allclose(fs.log_score(x, shared), fs.log_score(x, direct), rtol=1e-12, atol=1e-10)
    for name in ("cdf", "log_sf", "crps"):
        assert_allclose(apply_method(name, x, shared), apply_method(name, x, direct), rtol=1e-10, atol=1e-300)
    levels = [0, 1e-200, 1e-4, 0.05, 0.3, 0.5, 0.77, 1 - 1e-12, 1, np.nan]
    assert_allclose(shared.quantile(levels), direct.quantile(levels), rtol=1e-12, atol=1e-9 * width)


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
@pytest.mark.parametrize("name", SAMPLES)
def test_tables_match_the_direct_sums(name, kernel):
    assert_like_direct_sums(*SAMPLES[name], kernel)


def test_a_table_that_runs_out_of_pieces_stays_right(monkeypatch):
    monkeypatch.setattr(pieces, "_MOST_FITS", 100)
    assert_like_direct_sums(np.random.default_rng(2).standard_t(2, 1000), 0.3, "gaussian")


def test_200000_values_against_scipy():
    rng = np.random.default_rng(3)
    sample = np.r_[rng.uniform(size=100_000), rng.normal(30, 1, 100_000)]
    x = probes(sample, 0.2)[:-3]
    forecast, t = fs.KDE(sample=sample, bandwidth=0.2, loc=1, scale=2), np.subtract.outer(x, sample) / 0.2
    expected = special.logsumexp(-t * t / 2, axis=1) - np.log(len(sample) * 0.4 * np.sqrt(2 * np.pi))
    assert_allclose(fs.log_score(1 + 2 * x, forecast), -expected, rtol=1e-12, atol=1e-10)
    assert_allclose(forecast.cdf(1 + 2 * x), special.ndtr(t).mean(axis=1), rtol=1e-10, atol=1e-300)
    assert_allclose(forecast.mean(), 1 + 2 * sample.mean())


@pytest.mark.parametrize("rule", ["normal_reference", "robust"])
@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
def test_bandwidth_rules_match_those_of_a_row(rule, kernel):
    for name in ("heavy tails", "large offset", "huge", "tiny"):
        sample = SAMPLES[name][0]
        shared, direct = (fs.KDE(sample=s, bandwidth=rule, kernel=kernel) for s in (sample, sample[None]))
        assert_allclose(fs.log_score(sample[:9], shared), fs.log_score(sample[:9], direct), atol=1e-11)


def test_faulty_samples_fail_as_they_do_in_a_row():
    values = np.arange(2e6)  # more than a row may hold
    assert_array_equal(fs.log_score([0, 1], fs.KDE(sample=np.r_[values, np.nan])), np.nan)
    for forecast, message in [
        (fs.KDE(sample=np.r_[values, np.inf]), "sample must be finite"),
        (fs.KDE(sample=values * 0 + 0.1), "give a bandwidth"),
        (fs.KDE(sample=values, bandwidth=-1), "bandwidth must be"),
    ]:
        with pytest.raises(fs.InvalidForecast, match=message):
            fs.log_score(0.0, forecast)


def test_only_the_needed_table_is_built_and_only_once(monkeypatch):
    built = []
    monkeypatch.setattr(gaussian, "fit_pieces", lambda *given: built.append(1) or pieces.fit_pieces(*given))
    sample = np.random.default_rng(4).normal(size=500)
    scorer = fs.Scorer(fs.KDE(sample=sample), observed="y", scores=["log_score"])
    for _ in range(3):
        scored = pickle.loads(pickle.dumps(scorer))(pa.record_batch({"y": [0.5]}))
    exact = stats.gaussian_kde(sample, 1.06 * 500**-0.2).logpdf(0.5)
    assert_allclose(scored["log_score"], -exact, rtol=1e-11)
    assert len(built) == 1


def test_sp500(shared_data):
    expected = json.loads((shared_data / "expected.json").read_text())["sp500"]
    days, summaries = pq.read_table(shared_data / "sp500_garch.parquet"), []
    fits = pq.read_table(shared_data / "sp500_residuals.parquet")
    for fit in fits.to_pylist():
        forecast = fs.KDE(sample=fit["std_resid"], loc="norm_mu", scale="norm_sd")
        summaries.append(
            fs.evaluate(days.filter(pc.field("fit_id") == fit["fit_id"]), forecast, observed="ret")
        )
    (row,) = sum(summaries[1:], summaries[0]).table.to_pylist()
    for name in ("crps", "log_score", "pit_histogram"):
        assert row[name] == pytest.approx(expected[f"kde.{name}"]["value"], rel=1e-10)
    own = fits.take(pc.index_in(days["fit_id"], fits["fit_id"]))
    forecast = fs.KDE(
        sample=own["std_resid"], bandwidth=own["bandwidth"], loc=days["norm_mu"], scale=days["norm_sd"]
    )
    assert np.mean(fs.crps(days["ret"], forecast)) == pytest.approx(row["crps"], rel=1e-10)
