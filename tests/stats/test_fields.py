"""The ROC and the economic value; and decompositions of cases on several axes, with weights."""

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import fastscore as fs

RNG = np.random.default_rng(0)
P = RNG.integers(0, 11, (6, 5, 8)) / 10
EVENTS = (RNG.uniform(size=P.shape) < P**2).astype(float)
Y, MEMBERS = RNG.normal(size=P.shape).round(1), RNG.normal(size=(*P.shape, 4)).round(1)
COPIES = np.array([0, 1, 2, 3, 1])[None, :, None]
CALLS = {
    "roc": (EVENTS, P, ["area", "hit_rates", "base_rate"]),
    "economic_value": (EVENTS, P, ["values", "potential"]),
    "corp": (EVENTS, P, ["score", "miscalibration", "discrimination"]),
    "murphy": (EVENTS, P, ["brier", "reliability", "resolution", "within_covariance"]),
    "hersbach": (Y, MEMBERS, ["crps", "reliability", "widths", "frequencies"]),
    "rank_histogram": (Y, MEMBERS, ["density"]),
}


def test_the_area_is_the_mann_whitney_statistic():
    hit, other = P[EVENTS == 1], P[EVENTS == 0]
    expected = stats.mannwhitneyu(hit, other).statistic / len(hit) / len(other)
    assert fs.stats.roc(EVENTS, P).area == pytest.approx(expected, rel=1e-14)


def test_the_value_is_that_of_the_expenses():
    found, rate = fs.stats.economic_value(EVENTS, P), EVENTS.mean()
    for ratio, face, best, threshold in zip(
        found.ratios, found.values, found.potential, found.thresholds, strict=True
    ):
        spent = {cut: np.where(cut <= P, ratio, EVENTS).mean() for cut in (ratio, np.inf, *np.unique(P))}
        value = {
            cut: (min(ratio, rate) - one) / (min(ratio, rate) - ratio * rate) for cut, one in spent.items()
        }
        assert [face, best, best] == pytest.approx(
            [value[ratio], max(value.values()), value[threshold]], abs=1e-12
        )


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("is_labelled", [False, True])
def test_weights_on_a_grid_are_copies_of_cases(name, is_labelled):
    y, forecasts, fields = CALLS[name]
    rows = np.arange(y.size).repeat(np.broadcast_to(COPIES, y.shape).ravel())
    expected = getattr(fs.stats, name)(y.ravel()[rows], forecasts.reshape(y.size, *forecasts.shape[3:])[rows])
    weights = 1e200 * COPIES
    if is_labelled:
        dims = ["time", "lat", "lon", "member"]
        y, forecasts = xr.DataArray(y, dims=dims[:3]), xr.DataArray(forecasts, dims=dims[: forecasts.ndim]).T
        weights = xr.DataArray(weights.ravel(), dims="lat")
    found = getattr(fs.stats, name)(y, forecasts, weights=weights)
    assert found.n == 6 * 4 * 8
    for field in fields:
        np.testing.assert_allclose(getattr(found, field), getattr(expected, field), rtol=1e-9, atol=1e-13)


def test_unequal_weights_widen_the_bands_and_withhold_the_test():
    assert fs.stats.corp(EVENTS, P, weights=COPIES).effective_n == pytest.approx(48 * 7**2 / 15)
    assert np.isnan(fs.stats.rank_histogram(Y, MEMBERS, weights=COPIES).pvalue)
    assert fs.stats.rank_histogram(Y, MEMBERS, weights=2).pvalue == fs.stats.rank_histogram(Y, MEMBERS).pvalue


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fs.stats.roc([0, 0], [0.1, 0.2]), "never occurred"),
        (lambda: fs.stats.roc(EVENTS, P.T), "must have the shape of y"),
        (lambda: fs.stats.roc(EVENTS, P, weights=np.ones(8)), "each axis of y"),
        (lambda: fs.stats.corp(EVENTS, P, weights=-COPIES), "at least 0"),
        (lambda: fs.stats.economic_value(EVENTS, P, ratios=[1]), "between 0 and 1"),
        (lambda: fs.stats.rank_histogram(Y, MEMBERS, horizon=2), "several axes"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()
