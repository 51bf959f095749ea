"""What must hold for every registered family, on ordinary forecasts from among its reference cases."""

import numpy as np
import pytest
from numpy.polynomial.legendre import leggauss
from scipy import stats

import fastscore as fs
from tests.families.reference import CASES, forecast_of

TAIL = np.logspace(-14, -3, 200)
LEVELS = np.concatenate([TAIL, np.arange(2, 999) / 1000, 1 - TAIL[::-1]])
NO_CDF = {"Quantiles", "Cumulative"}
NO_CRPS = {"Categorical"}


@np.errstate(over="ignore")
def is_ordinary(forecast):
    """Whether the bulk is resolved by doubles, and the tails are light enough to integrate."""
    far_low, low, high, far_high = forecast.quantile([1e-14, 0.05, 0.95, 1 - 1e-14], on_invalid="null")
    inner = forecast.quantile([0.01, 0.02, 0.98, 0.99], on_invalid="null")
    resolved = forecast.discrete or all(gap == 0 or gap > 1e-9 * (high - low) for gap in np.diff(inner))
    return resolved and 1e-4 * (abs(low) + abs(high)) < high - low and far_high - far_low < 1e9 * (high - low)


@pytest.fixture(scope="module", params=[name for name in fs.FAMILIES if name not in NO_CDF])
def forecasts(request):
    cases = [case for case in CASES if case["family"] == request.param and "dtype" not in case]
    usable = (
        forecast_of(case) for case in cases if not {"error", "nan", "inf"} & {*case["expected"].values()}
    )
    ordinary = list(filter(is_ordinary, usable))
    assert ordinary, f"{request.param} has no ordinary reference case"
    return ordinary[:: max(1, len(ordinary) // 4)]


def test_the_crps_is_the_integral_of_the_cdf(forecasts):
    if type(forecasts[0]).__name__ in NO_CRPS:
        with pytest.raises(ValueError, match="has no crps"):
            fs.crps(0, forecasts[0])
        return
    nodes, weights = leggauss(12)
    for forecast in forecasts:
        ends = np.unique(forecast.quantile(LEVELS))
        middles, halves = (ends[1:] + ends[:-1]) / 2, np.diff(ends) / 2
        below = forecast.cdf(middles[:, None] + halves[:, None] * nodes)
        for y in forecast.quantile([0.02, 0.4, 0.9]):
            integral = (below - (middles > y)[:, None]) ** 2 @ weights @ halves
            # A step or a gap that lies between two of the quantiles limits the quadrature.
            assert fs.crps(y, forecast) == pytest.approx(integral, rel=1e-5), forecast


def test_the_variance_is_that_of_the_cdf(forecasts):
    nodes, weights = leggauss(12)
    for forecast in forecasts:
        mean, far = forecast.mean(), forecast.quantile([1e-14, 1 - 1e-14])
        ends = np.unique([*forecast.quantile(LEVELS), mean])
        if isinstance(forecast, fs.Ensemble) or not np.ptp(far) < 1e4 * np.ptp(
            forecast.quantile([0.05, 0.95])
        ):
            continue  # an ensemble's is an estimate, and a heavy tail's lies beyond the last level
        middles, halves = (ends[1:] + ends[:-1]) / 2, np.diff(ends) / 2
        x = middles[:, None] + halves[:, None] * nodes
        integral = 2 * ((x - mean) * ((x > mean) - forecast.cdf(x))) @ weights @ halves
        assert forecast.variance() == pytest.approx(integral, rel=1e-4), forecast


def test_the_quantile_is_the_least_point_that_reaches_its_level(forecasts):
    levels = LEVELS[(LEVELS > 1e-9) & (LEVELS < 1 - 1e-9)]
    for forecast in forecasts:
        points = forecast.quantile(levels)
        nudge = 1e-11 * np.abs(points) + 1e-13 * np.ptp(points[[200, -200]]) + 1e-300
        slack = 1e-9 * np.minimum(levels, 1 - levels) + 1e-14
        assert (np.diff(points) >= 0).all(), forecast
        assert (forecast.cdf(points + nudge) >= levels - slack).all(), forecast
        assert (forecast.cdf(points - nudge) <= levels + slack).all(), forecast


def test_the_pit_of_its_own_draws_is_uniform(forecasts):
    rng = np.random.default_rng(0)
    if isinstance(forecasts[0], fs.Ensemble):
        # Its PIT is a rank: uniform when the outcome is one more draw from the members' source.
        draws = rng.poisson(3, (5000, 8))
        pits = [fs.pit(draws[:, 0], fs.Ensemble(members=draws[:, 1:]), seed=1)]
    else:
        pits = [fs.pit(forecast.quantile(rng.uniform(size=5000)), forecast, seed=1) for forecast in forecasts]
    assert min(stats.kstest(pit, "uniform").pvalue for pit in pits) > 1e-4
