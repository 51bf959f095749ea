import dataclasses
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from fastscore.stats import Result, Untestable, long_run_covariance, regression_wald
from fastscore.stats.inputs import as_series, present_rows
from fastscore.stats.overlap import over_subseries
from tests.stats import reference


def test_a_result_is_frozen_unpacks_and_prints_what_is_set():
    result = pickle.loads(pickle.dumps(Result(statistic=np.float64(1.23456), pvalue=0.5, n=7, lags=0)))
    assert tuple(result) == (1.23456, 0.5)
    assert repr(result) == "Result(statistic=1.235, pvalue=0.5, n=7, horizon=1, lags=0)"
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.pvalue = 0


def test_a_result_without_a_pvalue_must_say_why():
    with pytest.raises(ValueError, match="says why"):
        Result(statistic=0, pvalue=np.nan, n=1)


@pytest.mark.parametrize(
    "values",
    [
        [1, None, 0],
        pa.chunked_array([[1, None], [0]]),
        pa.array([True, None, False]),
        pd.Series([True, None, False], dtype="boolean"),
        np.ma.array([1, 5, 0], mask=[0, 1, 0]),
    ],
)
def test_every_kind_of_null_is_a_gap(values):
    np.testing.assert_array_equal(as_series("x", values), [1, np.nan, 0])


@pytest.mark.parametrize(
    ("kernel", "lags"), [("bartlett", 3), ("rectangular", 40), ("quadratic_spectral", 5)]
)
def test_long_run_covariance_pairs_rows_by_time_across_gaps(kernel, lags):
    rows = np.random.default_rng(0).normal(size=(60, 2))
    rows[[4, 5, 30], 0] = np.nan
    times = np.flatnonzero(~np.isnan(rows[:, 0]))
    centred = rows[times] - rows[times].mean(axis=0)
    apart = np.abs(times[:, None] - times)
    x = 6 * np.pi * np.maximum(apart, 1) / (5 * lags)
    weights = {
        "bartlett": np.maximum(1 - apart / (lags + 1), 0),
        "rectangular": apart <= lags,
        "quadratic_spectral": np.where(apart, 3 * (np.sin(x) / x - np.cos(x)) / x**2, 1),
    }[kernel]
    expected = centred.T @ weights @ centred / len(times)
    np.testing.assert_allclose(long_run_covariance(rows, kernel=kernel, lags=lags), expected, rtol=1e-10)


@pytest.mark.parametrize("unit", [1, 1e-170, 1e150])
@pytest.mark.parametrize("case", ["mz/h1", "mz/overlap"])
def test_regression_wald_matches_the_reference_in_any_unit(case, unit):
    data = reference.inputs(case)
    lags = reference.options(case)["lags"]
    result = regression_wald(data["y"] * unit, data["forecast"] * unit, null=[0, 1], lags=lags)
    units = np.array([unit, 1])
    reference.check(
        case, statistic=result.statistic, pvalue=result.pvalue, coef=result.coef / units, se=result.se / units
    )


@pytest.mark.parametrize(
    ("y", "x", "reason"),
    [
        ([1, 2, 3], [1, 5, 2], "too few rows"),
        ([1, 2, 3, 5], [2, 2, 2, 2], "constant"),
        ([3, 5, 7, 11], [1, 2, 3, 5], "fits exactly"),
        ([3, 5, 7, 1, 0], [[1, 2], [2, 4], [3, 6], [5, 10], [0, 0]], "collinear"),
    ],
)
def test_a_degenerate_regression_names_the_cause(y, x, reason):
    with pytest.raises(Untestable, match=reason):
        regression_wald(y, x)


def test_subseries_are_split_by_time_and_an_empty_one_is_left_out():
    def smallest(values):
        present = present_rows(values)
        return Result(statistic=0, pvalue=values[present].min(), n=present.sum())

    result = over_subseries(smallest, 3, np.array([0.3, np.nan, 0.2, 0.1, np.nan, 0.4]))
    assert (result.pvalues.tolist(), result.pvalue, result.n) == ([0.1, 0.2], 0.2, 4)
    assert "1 of 3 sub-series left out" in result.note
