"""KDE and NormalMixture, with components in each row."""

import itertools
import json

import mpmath as mp
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special, stats

import fastscore as fs
from fastscore.scoring.arrays import apply_method


@mp.workdps(60)
def precise(y, loc, scale, weights):
    """A normal mixture's CRPS, log density and log upper tail, from their definitions."""

    def folded(mean, sd):
        return mean * mp.erf(mean / sd / mp.sqrt(2)) + 2 * sd * mp.npdf(mean / sd) if sd else abs(mean)

    parts = [
        (mp.mpf(m), mp.mpf(s), w / mp.fsum(weights)) for m, s, w in zip(loc, scale, weights, strict=True)
    ]
    spread = mp.fsum(w * v * folded(m - n, mp.hypot(s, t)) for m, s, w in parts for n, t, v in parts) / 2
    above = mp.fsum(w * mp.ncdf(m, y, s) if s else w * (m > y) for m, s, w in parts)
    below = mp.fsum(w * mp.ncdf(y, m, s) if s else w * (m <= y) for m, s, w in parts)
    return (
        float(mp.fsum(w * folded(y - m, s) for m, s, w in parts) - spread),
        float(mp.log(mp.fsum(w * mp.npdf(y, m, s) for m, s, w in parts if s))),
        float(mp.log(above) if above < below else mp.log1p(-below)),
    )


def pairwise_crps(y, loc, scale, weights):
    def folded(mean, sd):
        return mean * special.erf(mean / sd / np.sqrt(2)) + 2 * sd * stats.norm.pdf(mean / sd)

    weights = weights / weights.sum()
    pairs = folded(loc[:, None] - loc, np.hypot(scale[:, None], scale))
    return folded(np.subtract.outer(y, loc), scale) @ weights - weights @ pairs @ weights / 2


def test_mixtures_over_many_magnitudes():
    rng, rows = np.random.default_rng(0), []
    for _ in range(150):
        size, unit = rng.integers(1, 6), 10.0 ** rng.choice([0, 0, -200, 200])
        loc = unit * (rng.choice([0, 1e9]) + rng.normal(size=size) * 10 ** rng.uniform(-2, 6, size))
        scale, weights = unit * 10 ** rng.uniform(-3, 2, size), 10 ** rng.uniform(-12, 0, size)
        y = loc[0] + scale[0] * rng.normal() * 10 ** rng.uniform(-1, 3)
        rows.append((y, list(loc), list(scale), list(weights * 10 ** rng.uniform(-290, 307))))
    rows += [(0.0, [0, 1], [0, 1e-9], [1, 1e-9]), (1e308, [-1e308, 1e308], [1e300, 1e308], [1e308, 1e308])]
    y, loc, scale, weights = (pa.array(column) for column in zip(*rows, strict=True))
    forecast, (crps, logpdf, log_sf) = (
        fs.NormalMixture(loc=loc, scale=scale, weights=weights),
        np.array([precise(*row) for row in rows]).T,
    )
    assert_allclose(fs.crps(y, forecast), crps, rtol=1e-10)
    continuous = np.arange(len(rows)) != len(rows) - 2
    assert_allclose(fs.log_score(y, forecast).filter(continuous), -logpdf[continuous], rtol=1e-10, atol=1e-10)
    assert_allclose(apply_method("log_sf", y, forecast), log_sf, rtol=1e-10, atol=1e-300)


def test_long_rows_match_the_pair_sum_whatever_their_neighbours():
    """Narrow components are summed in pairs, wide ones on a grid, and a repeated row only once."""
    rng, rows = np.random.default_rng(1), []
    for size, narrowest in [
        (3, 1),
        (47, 1),
        (48, 0.01),
        (61, 0.01),
        (400, 0.5),
        (400, 0.01),
        (1, 1),
        (333, 1),
    ]:
        parts = rng.normal(size=size), rng.uniform(narrowest, 1.5, size), rng.uniform(size=size)
        rows += [(rng.normal(), *parts), (rng.normal(), *parts), (0.0, parts[0], parts[1], parts[2][::-1])]

    def scores(rows):
        y, loc, scale, weights = (pa.array(column) for column in zip(*rows, strict=True))
        return np.array(fs.crps(y, fs.NormalMixture(loc=loc, scale=scale, weights=weights)))

    assert_allclose(scores(rows), [pairwise_crps(*row) for row in rows], rtol=1e-12)
    assert_array_equal(scores(rows), [scores([row])[0] for row in rows])
    _, loc, scale, weights = rows[-1]
    y, shared = rng.normal(size=20), fs.NormalMixture(loc=loc, scale=scale, weights=weights)
    assert_allclose(fs.crps(y, shared), pairwise_crps(y, loc, scale, weights), rtol=1e-12)


def test_a_component_of_scale_zero_is_an_atom():
    forecast = fs.NormalMixture(loc=[0, 2, 0], scale=[0, 1, 0], weights=[1, 2, 1])
    below = stats.norm.cdf(-2) / 2
    assert_allclose(fs.log_score([0, 2], forecast), [np.log(2), -np.log(stats.norm.pdf(0) / 2)], rtol=1e-14)
    assert_allclose(forecast.cdf(0), below + 0.5, rtol=1e-14)
    assert_allclose(apply_method("cdf_left", 0, forecast), below, rtol=1e-14)
    assert_array_equal(forecast.quantile([0, 0.02, 0.5, 1]), [-np.inf, 0, 0, np.inf])
    assert_array_equal(fs.crps([np.inf, -np.inf], forecast), np.inf)
    assert forecast.mean() == 1


def test_quantiles_invert_the_cdf():
    rng = np.random.default_rng(2)
    loc, scale, weights = rng.normal(size=(200, 4)) * 5, *10 ** rng.uniform(-2, 1, (2, 200, 4))
    levels = np.concatenate([rng.uniform(size=100), 10 ** rng.uniform(-290, 0, 100)])
    for forecast in (
        fs.NormalMixture(loc=loc, scale=scale, weights=weights),
        fs.KDE(sample=loc, bandwidth=scale[:, 0], loc=1, scale=2),
    ):
        assert_allclose(forecast.cdf(forecast.quantile(levels)), levels, rtol=1e-9)


def test_a_median_between_far_components():
    for gap in (20, 1000):
        forecast = fs.NormalMixture(loc=[0, gap], scale=[1, 3], weights=[1, 1])
        assert_allclose(forecast.quantile(0.5), gap / 4, rtol=1e-12)
    flat = fs.KDE(sample=[0, 10], bandwidth=2, kernel="epanechnikov")
    assert_allclose(flat.quantile([0, 0.25, 0.5, 1]), [-2, 0, 2, 12], atol=1e-12)


@pytest.mark.parametrize("size", [5, 60])
def test_epanechnikov_against_the_integrals(size):
    sample, y = np.random.default_rng(3).normal(size=size), 1.3
    forecast = fs.KDE(sample=sample, bandwidth=0.7, kernel="epanechnikov", loc=1, scale=2)
    knots = np.sort(np.r_[1 + 2 * (sample - 0.7), 1 + 2 * (sample + 0.7), y])

    def integral(function, edges):
        return sum(integrate.fixed_quad(function, *ends)[0] for ends in itertools.pairwise(edges))

    def density(x):
        return (
            np.mean(np.maximum(0, 0.75 - 0.75 * (np.subtract.outer((x - 1) / 2, sample) / 0.7) ** 2), -1)
            / 1.4
        )

    assert_allclose(fs.log_score([y, 99], forecast), [-np.log(density(y)), np.inf], rtol=1e-13)
    assert_allclose(forecast.cdf(y), integral(density, knots[knots <= y]), rtol=1e-13)
    assert_allclose(
        fs.crps(y, forecast), integral(lambda x: (forecast.cdf(x) - (x > y)) ** 2, knots), rtol=1e-12
    )


def test_epanechnikov_keeps_its_digits_at_the_edge():
    y = -0.3 + 1e-13
    depth = float((mp.mpf(0.3) + y) / 0.3)
    forecast = fs.KDE(sample=[0.0], bandwidth=0.3, kernel="epanechnikov")
    assert_allclose(forecast.cdf(y), 0.75 * depth**2, rtol=1e-12)


@pytest.mark.parametrize(("kernel", "factor"), [("gaussian", 1.06), ("epanechnikov", 2.345)])
@pytest.mark.parametrize("rule", ["normal_reference", "robust"])
def test_bandwidth_rules(kernel, factor, rule):
    rng = np.random.default_rng(4)
    samples = [rng.standard_t(2, size) for size in range(2, 30)] + [np.r_[np.zeros(7), 3]]

    def by_hand(sample):
        spread = sample.std(ddof=1)
        if rule == "robust":
            spread = min(spread, stats.iqr(sample) / 1.34) or spread
        return factor * spread * len(sample) ** -0.2

    y, widths = np.array([sample[0] for sample in samples]), [by_hand(sample) for sample in samples]
    expected = fs.log_score(y, fs.KDE(sample=pa.array(samples), bandwidth=widths, kernel=kernel))
    for unit in (1, 1e-200, 1e200):
        forecast = fs.KDE(sample=pa.array([s * unit for s in samples]), bandwidth=rule, kernel=kernel)
        assert_allclose(fs.log_score(y * unit, forecast) - np.log(unit), expected, rtol=1e-12, atol=1e-12)


def test_a_kde_of_scale_zero_is_an_atom_at_loc():
    forecast = fs.KDE(sample=[1.0, 5.0], bandwidth=1, loc=2, scale=0)
    assert_array_equal(fs.crps([2, 5], forecast), [0, 3])
    assert_array_equal(fs.log_score([2, 5], forecast), [0, np.inf])
    assert_array_equal(forecast.cdf([1, 2]), [0, 1])
    assert forecast.quantile(0.1) == 2


@pytest.mark.parametrize(
    ("forecast", "message"),
    [
        (fs.KDE(sample=[2.0, 2.0]), "give a bandwidth"),
        (fs.KDE(sample=[0.1] * 3, bandwidth="robust"), "give a bandwidth"),
        (fs.KDE(sample=[2.0]), "give a bandwidth"),
        (fs.KDE(sample=[1.0, 2.0], bandwidth=0), "bandwidth must be finite and above 0"),
        (fs.KDE(sample=[1.0, np.inf]), "sample must be finite"),
        (fs.NormalMixture(loc=[0, 1], scale=[1, 1], weights=[0, 0]), "some weight must be above 0"),
        (fs.NormalMixture(loc=[0, 1], scale=[1, 1, 1], weights=1), "loc and scale must have as many"),
        (fs.NormalMixture(loc=[0, 1], scale=1, weights=[1, 2, 3]), "loc and weights must have as many"),
    ],
)
def test_invalid_forecasts_name_the_cause(forecast, message):
    with pytest.raises(fs.InvalidForecast, match=message):
        fs.log_score(0.0, forecast)
    assert np.isnan(fs.log_score(0.0, forecast, on_invalid="null"))


def test_missing_values_and_bad_settings():
    scores = fs.log_score(0.0, fs.KDE(sample=pa.array([[0, 1], [0, None], None, []]), bandwidth="robust"))
    assert_array_equal(np.isnan(scores), [False, True, True, True])
    with pytest.raises(ValueError, match="epanechnikov"):
        fs.KDE(sample=[0, 1], kernel="epanechnikof")
    with pytest.raises(TypeError, match="leave bandwidth= out"):
        fs.KDE(sample=[0, 1], bandwidth=None)


def test_the_16_published_gdp_figures(shared_data):
    expected = json.loads((shared_data / "expected.json").read_text())["gdp_mixture"]
    table = pq.read_table(shared_data / "gdp_mixture.parquet")
    y, mixture = table["actual"], fs.NormalMixture(loc=table["means"], scale=table["sds"])
    figures = {
        "crps_mixture": fs.crps(y, mixture),
        "crps_draws": fs.crps(y, fs.Ensemble(members=table["draws"])),
        "logs_mixture": fs.log_score(y, mixture),
        "logs_kde": fs.log_score(y, fs.KDE(sample=table["draws"], bandwidth="robust")),
    }
    for name, values in figures.items():
        for quarter, value in zip(table["quarter"].to_pylist(), values.to_pylist(), strict=True):
            case = expected.pop(f"{quarter}.{name}")
            assert value == pytest.approx(case["value"], rel=1e-10)
            assert f"{value:.{3 if 'crps' in name else 2}f}" == case["published"]["value"]
    assert not expected
