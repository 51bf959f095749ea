import numpy as np
import pytest
from pyarrow import csv

from fastscore import stats

EVENT_FUNCTIONS = [stats.corp, stats.kernel_calibration, stats.murphy, stats.seillier_dawid]

# Score, miscalibration and discrimination in Dimitriadis, Gneiting and Jordan (2021); uncertainty is 0.244.
NIAMEY = {
    "ENS": (0.266, 0.066, 0.044),
    "EPC": (0.234, 0.022, 0.032),
    "EMOS": (0.232, 0.018, 0.030),
    "Logistic": (0.206, 0.017, 0.056),
}


@pytest.mark.parametrize("model", NIAMEY)
def test_corp_gives_the_published_table_for_niamey(shared_data, model):
    table = csv.read_csv(shared_data / "precip_Niamey_2016.csv")
    result = stats.corp(table["obs"], table[model])
    found = (result.score, result.miscalibration, result.discrimination, result.uncertainty)
    assert tuple(round(value, 3) for value in found) == (*NIAMEY[model], 0.244)


@pytest.mark.parametrize("function", EVENT_FUNCTIONS)
def test_bad_input_is_named(function):
    for y, p, message in [
        ([0, 2], [0.1, 0.2], "y must be 0 or 1, but row 1"),
        ([0, 1], [10, 20], "p must lie between 0 and 1"),
        ([0, 1], [0.5], "same number of rows"),
        ([None, 1], [0.5, None], "too few rows: found 0"),
    ]:
        with pytest.raises(ValueError, match=message):
            function(y, p)


@pytest.mark.filterwarnings("error")
def test_certain_forecasts():
    assert stats.corp([1, 0], [0, 0.5], score="log").miscalibration == np.inf
    assert stats.corp([1, 0], [1, 0], score="log").score == 0
    assert tuple(stats.seillier_dawid([1, 0], [0, 0.5])) == (np.inf, 0)
    assert stats.seillier_dawid([0, 1, 0, 1], [0, 1, 0.5, 0.5]).df == 1
    with pytest.raises(stats.Untestable, match="nothing to test"):
        stats.seillier_dawid([0, 1], [0, 1])
    assert "too few rows" in stats.kernel_calibration([0, 1], [0, 1], bandwidth=0.005).note


def test_murphy_adds_up_and_closes_bins_on_the_left():
    rng = np.random.default_rng(0)
    p = rng.integers(0, 101, 500) / 100
    parts = stats.murphy(rng.random(500) < p, p)
    total = parts.reliability - parts.resolution + parts.uncertainty
    assert total + parts.within_variance - parts.within_covariance == pytest.approx(parts.brier, rel=1e-13)
    assert parts.counts.tolist() == np.bincount(np.minimum(np.rint(100 * p).astype(int) // 10, 9)).tolist()


def test_one_rare_event_cannot_reject_by_itself():
    y, p = [1, *[0] * 9, *[0, 1] * 50], [0.01] * 10 + [0.5] * 100
    assert stats.seillier_dawid(y, p).pvalue > 0.5
    apart = stats.seillier_dawid(y, p, bins="distinct")
    assert apart.pvalue < 0.05
    assert "1 of 2 groups have a variance below 5" in apart.note


def test_pooling_many_forecasts_leaves_the_kernel_curve_where_it_was():
    rng = np.random.default_rng(1)
    p = rng.beta(1, 3, 20_000)
    y = rng.random(len(p)) < p
    result = stats.kernel_calibration(y, p)
    weights = np.exp(-(((result.grid[:, None] - p) / 0.08) ** 2) / 2)
    assert result.curve == pytest.approx(weights @ y / weights.sum(axis=1), abs=1e-4)


@pytest.mark.parametrize("fit", [stats.corp, stats.murphy, stats.kernel_calibration])
def test_a_calibrated_curve_stays_in_its_consistency_band(fit):
    rng = np.random.default_rng(0)
    p = rng.integers(1, 20, 600) / 20
    _, lower, upper = stats.consistency_band(fit(rng.random(600) < p, p))
    name = {stats.corp: "calibrated", stats.murphy: "frequencies", stats.kernel_calibration: "curve"}[fit]
    curves = np.array([getattr(fit(rng.random(600) < p, p), name) for _ in range(60)])
    assert 0.92 < np.mean((lower <= curves) & (curves <= upper)) < 0.99
