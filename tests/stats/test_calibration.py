"""Gaps, extremes and degenerate input, against brute force where there is one."""

from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import integrate, optimize
from scipy import stats as scipy_stats
from scipy.special import ndtr, ndtri

import fastscore as fs
from fastscore import stats
from fastscore.stats.calibration.limit_laws import anderson_darling_limit, cramer_von_mises_limit
from fastscore.stats.calibration.panels import smooth_components
from fastscore.stats.calibration.reading import bias_and_spread
from tests.verdict_simulations import errors

PIT_TESTS = [
    stats.anderson_darling,
    stats.berkowitz,
    stats.berkowitz_multistep,
    stats.berkowitz_tail,
    stats.calibration_tests,
    stats.christoffersen,
    stats.correlogram,
    stats.cramer_von_mises,
    stats.knueppel,
    stats.kolmogorov_smirnov,
    stats.kupiec,
    stats.pit_histogram,
    stats.subseries,
]
every_test = pytest.mark.parametrize("test", [*PIT_TESTS, partial(stats.rossi_sekhposyan, draws=9, seed=0)])
DEGENERATE = [
    [],
    [0.3],
    [0.2, 0.7, 0.4],
    [np.nan] * 60,
    [0.5] * 60,
    [0.0] * 60,
    [1.0] * 60,
    [0.0, 1.0] * 30,
    [0.25, 0.75] * 30,
    [0.3, np.nan, 0.6, np.nan, 0.9, np.nan] * 20,
]


@every_test
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("horizon", [1, 3, 10**9])
def test_degenerate_input_gives_a_pvalue_or_a_reason(test, horizon):
    for pit in DEGENERATE:
        try:
            result = test(pit, horizon=horizon)
        except stats.Untestable:
            continue
        assert 0 <= result.pvalue <= 1 or (np.isnan(result.pvalue) and result.note)
        assert repr(result).startswith(type(result).__name__)


@every_test
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"pit": [0.5, 1.2]}, "pit must lie between 0 and 1, but row 1 is 1.2"),
        ({"pit": [[0.5]]}, "one-dimensional"),
        ({"pit": ["a"]}, "must hold numbers"),
        ({"pit": np.linspace(0.1, 0.9, 50), "horizon": 0}, "horizon must be a whole number"),
        ({}, "give either"),
    ],
)
def test_bad_input_is_named(test, arguments, message):
    with pytest.raises(ValueError, match=message):
        test(**{"horizon": 1} | arguments)


@pytest.mark.parametrize(
    "test", [test for test in PIT_TESTS if test not in (stats.knueppel, stats.berkowitz_multistep)]
)
def test_beyond_one_step_no_test_sees_neighbouring_rows(test):
    # Each value three times over: all three sub-series are the same independent one.
    pit = np.random.default_rng(1).random(300)
    overlapping = test(np.repeat(pit, 3), horizon=3)
    assert (overlapping.horizon, overlapping.n) == (3, 900)
    if test not in (stats.calibration_tests, stats.correlogram):  # they choose other tests or lags
        assert overlapping.statistic == pytest.approx(test(pit, horizon=1).statistic)


def test_berkowitz_with_gaps_is_the_exact_likelihood_of_the_rows_that_remain():
    z = 0.2 + errors(np.random.default_rng(2), 1, (40,), persistence=0.6)
    z[[0, 7, 8, 20, 22]] = np.nan
    times = np.flatnonzero(~np.isnan(z))

    def loss(parameters):
        mu, log_variance, angle = parameters
        covariance = np.exp(log_variance) * np.tanh(angle) ** np.abs(times[:, None] - times)
        return -scipy_stats.multivariate_normal.logpdf(z[times] - mu, cov=covariance)

    fit = optimize.minimize(loss, np.zeros(3))
    result = stats.berkowitz(z=z)
    assert result.statistic == pytest.approx(2 * (loss(np.zeros(3)) - fit.fun), rel=1e-7)
    assert (result.n, result.rho) == (35, pytest.approx(np.tanh(fit.x[2]), abs=1e-4))


def test_a_gap_never_joins_its_two_sides():
    pairs = np.repeat(np.random.default_rng(3).random(100), 3)
    pairs[1::3] = np.nan  # so equal values are two steps apart
    acf = stats.correlogram(pairs, powers=[1]).acf[0]
    assert (abs(acf[0]) < 0.15, acf[1]) == (True, pytest.approx(0.5))
    transitions = stats.christoffersen(hits=[1, None, 1, 0, 0, None, 0, 1]).transitions
    assert transitions.tolist() == [[1, 1], [1, 0]]


@pytest.mark.parametrize(
    "test", [stats.berkowitz, stats.anderson_darling, partial(stats.berkowitz_tail, tail="right")]
)
def test_a_pit_of_exactly_one_is_reported_and_a_normal_score_avoids_it(test):
    y = np.append(np.random.default_rng(4).normal(size=200), 12.0)
    forecast = fs.Normal(loc=0, scale=1)
    rounded = test(fs.pit(y, forecast))
    assert (rounded.statistic, rounded.pvalue) == (np.inf, 0)
    assert "exactly 0 or 1 in 1 of the rows" in rounded.note
    assert np.isfinite(test(z=fs.normal_score(y, forecast)).statistic)


def test_the_limit_laws_keep_their_accuracy_far_into_the_tail():
    # There the largest term of each sum dominates: P(Q > x) tends to a constant times its own tail.
    assert anderson_darling_limit(300) == pytest.approx(
        np.sqrt(3) * scipy_stats.chi2.sf(600, 1), rel=2e-3, abs=0
    )
    expected = np.sqrt(2) * scipy_stats.chi2.sf(60 * np.pi**2, 1)
    assert cramer_von_mises_limit(60) == pytest.approx(expected, rel=2e-3, abs=0)
    for law in (anderson_darling_limit, cramer_von_mises_limit):
        assert np.diff([law(x) for x in np.geomspace(1e-4, 1e3, 300)]).max() < 1e-12
    lopsided = np.linspace(0, 1, 5002)[1:-1] ** 2
    assert stats.cramer_von_mises(lopsided).pvalue < 1e-200 > stats.anderson_darling(lopsided).pvalue


def test_coverage_of_long_series_and_of_each_tail():
    pit = np.random.default_rng(5).random(100_000)
    assert 0.01 < stats.christoffersen(pit).pvalue <= 1
    assert stats.kupiec(pit, alpha=0.1, tail="right").hits == np.sum(pit > 0.9)
    assert stats.kupiec(z=ndtri(pit), alpha=0.1, tail="both").hits == np.sum(np.abs(pit - 0.5) > 0.45)


def test_bands_widen_with_the_overlap():
    pit = np.repeat(np.random.default_rng(6).random(2000), 4)
    assert stats.pit_histogram(pit, horizon=4).effective_n == pytest.approx(2000, rel=0.1)
    assert np.isnan(stats.pit_histogram(pit[:20], horizon=4).band).all()


@pytest.mark.parametrize(
    "labels", [["b", "a", None], pa.array(["b", "a", None]).dictionary_encode(), [2, 1, np.nan]]
)
def test_regimes_are_tested_apart_and_rows_without_one_are_left_out(labels):
    pit = np.random.default_rng(7).random(90)
    regime = labels.take(np.arange(90) % 3) if isinstance(labels, pa.Array) else labels * 30
    result = stats.by_regime(pit, regime=regime)
    first, second = (stats.anderson_darling(pit[start::3]).pvalue for start in (1, 0))
    assert (result.n, result.pvalues.tolist()) == (60, [first, second])
    assert result[result.regimes[1]].pvalue == second


def test_smooth_components_are_the_polynomials_means_over_the_interval():
    found = smooth_components(np.array([0.2]), np.array([0.9]))
    for degree, value in enumerate(found, start=1):
        polynomial = np.sqrt(2 * degree + 1) * np.polynomial.Legendre.basis(degree, domain=[0, 1])
        assert value == pytest.approx(integrate.quad(polynomial, 0.2, 0.9)[0] / 0.7)


@pytest.mark.parametrize(("bias", "spread"), [(0, 1), (1.5, 1), (-0.3, 0.4), (2, 6)])
def test_bias_and_spread_are_told_apart(bias, spread):
    pit = ndtr(bias + spread * ndtri((np.arange(20_000) + 0.5) / 20_000))
    linear, quadratic, *_ = map(np.mean, smooth_components(pit, pit))
    assert bias_and_spread(linear, quadratic) == pytest.approx((bias, spread), abs=1e-3)


def test_hersbach_skips_missing_rows_and_takes_one_member():
    result = stats.hersbach([1.0, np.nan, -2.0, 5.0], [[0.0], [0.0], [0.0], [np.nan]])
    assert (result.n, result.crps) == (2, pytest.approx(1.5))


def test_marginal_calibration_leaves_out_a_row_that_lacks_either_part():
    result = stats.marginal_calibration([0, 1, np.nan, 9], fs.Normal(loc=[0, 1, 5, np.nan], scale=1))
    assert (result.n, result.thresholds.tolist(), result.observed.tolist()) == (2, [0, 1], [0.5, 1])
    assert result.forecast == pytest.approx([(0.5 + ndtr(-1)) / 2, (0.5 + ndtr(1)) / 2])


def test_the_histogram_of_a_forecasts_pit_intervals():
    intervals = stats.pit_interval([0, 1], fs.Bernoulli(p=0.25))
    assert stats.nonrandomized_histogram(*intervals, bins=4).counts == pytest.approx([1 / 3, 1 / 3, 1 / 3, 1])


def test_regimes_may_be_bins_periods_or_months():
    rng = np.random.default_rng(0)
    pit, x, days = rng.random(90), rng.random(90), pd.date_range("2024-01-01", periods=90)
    for regime, codes in [
        (pd.qcut(pd.Series(x), 3), pd.qcut(x, 3, labels=False)),
        (days.to_period("M"), days.month),
        (days.to_numpy().astype("datetime64[M]"), days.month),
        (pd.Series([None, *"ab" * 44, "a"], dtype="string"), [np.nan, *[0, 1] * 44, 0]),
    ]:
        result, expected = (stats.by_regime(pit, regime=labels) for labels in (regime, codes))
        assert result.pvalues.tolist() == expected.pvalues.tolist()
        assert result[result.regimes[1]] is result.parts[1]


def test_a_seasonal_dummy_is_tested_although_it_is_constant_in_each_subseries():
    z, first_quarter = np.random.default_rng(0).standard_normal(200), np.arange(200) % 4 == 0
    assert stats.conditional_calibration(z=z, x=first_quarter, horizon=4).pvalue > 0.05
    assert stats.conditional_calibration(z=z + first_quarter, x=first_quarter, horizon=4).pvalue < 1e-6


def test_members_may_be_a_column_of_lists():
    rng = np.random.default_rng(0)
    y, members = rng.random(30), rng.random((30, 4))
    for lists in (
        pa.chunked_array([[None], members[1:].tolist()], pa.list_(pa.float64())),
        pd.Series([None, *members[1:]]),
    ):
        assert stats.hersbach(y, lists).reliability == stats.hersbach(y[1:], members[1:]).reliability
    with pytest.raises(ValueError, match="they have 1 to 2"):
        stats.rank_histogram([0, 1], pa.array([[1.0], [1.0, 2.0]]))


@every_test
def test_every_test_runs_within_regimes_and_subseries(test):
    pit, early = np.random.default_rng(0).random(400), np.arange(400) < 200
    found = stats.by_regime(pit, regime=early, test=test, horizon=2)[True]
    assert (found.pvalue, found.horizon) == (test(np.where(early, pit, np.nan), horizon=2).pvalue, 2)
    assert stats.subseries(pit, test=test, horizon=2).parts[1].pvalue == test(pit[1::2], horizon=1).pvalue


@pytest.mark.parametrize("horizon", [1, 3])
def test_a_test_without_a_horizon_runs_on_each_regimes_subseries(horizon):
    options = {"z": np.random.default_rng(0).normal(size=200), "regime": np.arange(200) < 80}
    own = stats.by_regime(test=lambda z: stats.anderson_darling(z=z), horizon=horizon, **options)
    assert list(own.pvalues) == list(stats.by_regime(horizon=horizon, **options).pvalues)


def test_a_tie_with_the_lowest_member_is_no_outlier():
    rng = np.random.default_rng(0)
    draws = rng.gamma(2, size=(4000, 11)) * (rng.random((4000, 1)) < 0.5)
    found = stats.hersbach(draws[:, 0], draws[:, 1:])
    assert found.frequencies[0] == np.mean(draws[:, 0] < draws[:, 1:].min(axis=1))
    assert found.crps == pytest.approx(fs.crps(draws[:, 0], fs.Ensemble(members=draws[:, 1:])).mean())
