import numpy as np
import pytest

from fastscore import stats
from tests.stats import reference


@pytest.mark.parametrize(("case", "options"), [("gw/h1", {}), ("gw/overlap", {"horizon": 4, "lags": 3})])
def test_giacomini_white_reference(case, options):
    result = stats.giacomini_white(**reference.inputs(case), **options)
    reference.check(case, statistic=result.statistic, pvalue=result.pvalue)


@pytest.mark.parametrize(
    ("case", "options"), [("mz/h1", {"lags": 0}), ("mz/overlap", {"horizon": 4, "lags": 8})]
)
def test_mincer_zarnowitz_reference(case, options):
    result = stats.mincer_zarnowitz(**reference.inputs(case), **options)
    reference.check(case, statistic=result.statistic, pvalue=result.pvalue, coef=result.coef, se=result.se)


def test_overlapping_regression_keeps_the_whole_series_coefficients():
    result = stats.mincer_zarnowitz(**reference.inputs("mz/overlap"), horizon=4)
    reference.check("mz/overlap", coef=result.coef, se=result.se)


def test_instruments_find_a_winner_that_changes_with_the_regime():
    rng = np.random.default_rng(1)
    regime = np.tile([1.0, -1.0], 200)
    a, b = regime + rng.standard_normal(400), np.zeros(400)
    assert stats.diebold_mariano(a, b, kernel="rectangular").pvalue > 0.05
    assert stats.giacomini_white(a, b, instruments=regime).pvalue < 1e-10


def test_a_constant_among_the_instruments_changes_nothing():
    given = reference.inputs("gw/h1")
    previous = np.concatenate([[np.nan], (given["loss_a"] - given["loss_b"])[:-1]])
    result = stats.giacomini_white(**given, instruments=np.column_stack([np.ones(250), previous]))
    reference.check("gw/h1", statistic=result.statistic, pvalue=result.pvalue)


def test_mincer_zarnowitz_refuses_what_it_cannot_test():
    y = reference.inputs("mz/h1")["y"]
    with pytest.raises(stats.Untestable, match="constant"):
        stats.mincer_zarnowitz(y, np.ones(250))
    with pytest.raises(stats.Untestable, match="horizon of 300"):
        stats.mincer_zarnowitz(y, y[::-1], horizon=300)
    with pytest.raises(ValueError, match="forecast must be finite"):
        stats.mincer_zarnowitz(y, np.full(250, np.inf))


@pytest.mark.parametrize("test", [stats.giacomini_white, stats.mincer_zarnowitz])
def test_a_kernel_without_lags_is_not_ignored(test):
    with pytest.raises(ValueError, match="needs lags="):
        test(*np.random.default_rng(0).random((2, 50)), horizon=2, kernel="quadratic_spectral")
