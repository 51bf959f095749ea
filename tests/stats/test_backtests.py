import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fastscore as fs
from tests.stats.backtest_sizes import rejections

PIT = np.random.default_rng(0).uniform(size=400) ** 1.2


def test_the_shortfall_statistics_follow_the_paper():
    result, depths = fs.stats.du_escanciano(PIT, alpha=0.1, lags=3, seed=1), np.maximum(0.1 - PIT, 0) / 0.1
    assert result.statistic == pytest.approx(20 * (depths.mean() - 0.05) / np.sqrt(0.1 * (1 / 3 - 0.025)))
    centred = depths - 0.05
    correlations = [np.mean(centred[lag:] * centred[:-lag]) / np.mean(centred**2) for lag in (1, 2, 3)]
    assert result.conditional.statistic == pytest.approx(400 * np.sum(np.square(correlations)))
    mirrored = fs.stats.du_escanciano(z=-stats.norm.ppf(PIT), alpha=0.1, tail="right", lags=3, seed=1)
    assert (*mirrored, *mirrored.conditional) == pytest.approx((*result, *result.conditional))


@pytest.mark.parametrize("power", [0.8, 1.0, 1.6])
def test_the_shortfall_pvalue_is_exact(power):
    result, counts = fs.stats.du_escanciano(PIT[:60] ** power, alpha=0.1, draws=1), np.arange(1, 61)
    above = stats.binom.pmf(counts, 60, 0.1) @ stats.irwinhall.sf(60 * result.mean_depth, counts)
    assert result.pvalue == pytest.approx(2 * min(above, 1 - above), rel=1e-9)


def test_the_dynamic_quantile_statistic_is_a_regression_over_the_complete_rows():
    frame = pd.DataFrame({"hit": (PIT < 0.05) - 0.05, "var": 1e6 + np.sin(np.arange(400)), "one": 1.0})
    frame.loc[[50, 200], "hit"], frame.loc[90, "var"] = np.nan, np.nan
    hits = (frame["hit"] + 0.05).round()
    result = fs.stats.dynamic_quantile(hits=hits, x=frame[["var", "one"]][::-1], lags=2, draws=9)
    rows = frame.assign(var=frame["var"] - 1e6, a=frame["hit"].shift(1), b=frame["hit"].shift(2)).dropna()
    design = rows.drop(columns="hit").to_numpy()
    fitted = design @ np.linalg.lstsq(design, rows["hit"])[0]
    assert result.statistic == pytest.approx(fitted @ fitted / (0.05 * 0.95))
    assert (result.n, result.df) == (len(rows), 4)


def test_too_few_hits_are_named():
    calm = np.full(250, 0.5)
    result = fs.stats.du_escanciano(calm, alpha=0.01)
    assert result.pvalue == pytest.approx(2 * 0.99**250)
    dynamic = fs.stats.dynamic_quantile(calm, alpha=0.01, draws=99, seed=0)
    assert dynamic.statistic == pytest.approx(246 * 0.01 / 0.99)
    assert all("too few hits" in each.note for each in (result, result.conditional, dynamic))
    with pytest.raises(fs.stats.Untestable, match="too few rows"):
        fs.stats.dynamic_quantile(calm[:8])


def test_long_series_and_longer_horizons():
    pit = np.random.default_rng(1).uniform(size=200_000)
    shortfall, dynamic = fs.stats.du_escanciano(pit), fs.stats.dynamic_quantile(pit, lags=0)
    assert shortfall.pvalue == pytest.approx(2 * stats.norm.sf(abs(shortfall.statistic)))
    assert dynamic.pvalue == pytest.approx(stats.chi2.sf(dynamic.statistic, 1))
    for test in (fs.stats.du_escanciano, fs.stats.dynamic_quantile):
        overlapping = test(np.repeat(pit[:300], 3), horizon=3, draws=99, seed=2)
        assert overlapping.pvalue == min(1, 3 * test(pit[:300], draws=99, seed=2).pvalue)


@pytest.mark.parametrize(("days", "alpha"), [(250, 0.01), (250, 0.025), (2500, 0.025)])
def test_size(days, alpha):
    assert (rejections(days, alpha, runs=300, draws=19) <= 8).all()


def test_power():
    assert (rejections(2500, 0.05, runs=30, draws=19, ideal=False)[1:] > 80).all()
