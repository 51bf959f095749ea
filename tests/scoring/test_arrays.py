import pickle
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastscore as fs
from fastscore import scoring

STANDARD = fs.Normal(loc=0, scale=1)


def test_arguments_broadcast_as_in_numpy():
    rng = np.random.default_rng(0)
    y, loc, scale = rng.normal(size=(4, 1, 3)), rng.normal(size=(3, 5)).T, rng.uniform(1, 2, 6)[::2]
    got = fs.log_score(y, fs.Normal(loc=loc, scale=scale))
    assert_allclose(got, -stats.norm.logpdf(y, loc, scale), strict=True)
    assert type(fs.crps(1, STANDARD)) is np.float64
    assert fs.crps(np.empty((0, 3)), STANDARD).shape == (0, 3)
    assert fs.crps(np.empty(0), fs.Normal(loc=0.0, scale=1.0)).shape == (0,)
    with pytest.raises(ValueError, match=r"loc \(2,\), y \(3,\)"):
        fs.crps([1, 2, 3], fs.Normal(loc=[1, 2], scale=1))


def test_a_row_has_the_same_bits_wherever_it_lies_and_on_any_number_of_threads():
    rng = np.random.default_rng(1)
    y, df = rng.standard_cauchy((700, 1000)), rng.uniform(0.6, 9, 1000)
    y[0, 5] = np.nan
    whole = fs.crps(y, fs.StudentT(df=df, loc=0, scale=1), threads=1)
    assert_array_equal(fs.crps(y, fs.StudentT(df=df, loc=0, scale=1), threads=3), whole)
    assert_array_equal(fs.crps(y[:, 3:40], fs.StudentT(df=df[3:40], loc=0, scale=1)), whole[:, 3:40])


@pytest.mark.parametrize(
    "y",
    [
        [1, None, 0],
        [Decimal(1), None, Decimal(0)],
        np.ma.masked_equal([1, 7, 0], 7),
        np.array([1, np.nan, 0], ">f4"),
        pd.Series([1, None, 0], dtype="Int8"),
        pd.Series([1, None, 0]),
        pl.Series([True, None, False]),
    ],
)
def test_arrays_of_other_libraries(y):
    assert_array_equal(fs.crps(y, STANDARD), fs.crps(np.array([1, np.nan, 0]), STANDARD), strict=True)


@pytest.mark.parametrize(
    "kind",
    [pa.float16(), pa.float32(), pa.float64(), pa.int8(), pa.uint64(), pa.decimal128(22, 2), pa.bool_()],
    ids=str,
)
def test_arrow_in_gives_arrow_out(kind):
    whole = pa.array([1, 0, None, 1, 1, None, 0, 0, 1, 0, 1]).cast(kind)
    expected = pa.array(fs.crps(whole.cast(pa.int8()).to_pylist(), STANDARD), from_pandas=True)
    assert fs.crps(whole[3:], STANDARD) == expected[3:]
    assert fs.crps(pa.chunked_array([whole[1:4], whole[:0], whole[4:]]), STANDARD) == pa.chunked_array(
        [expected[1:]]
    )


def test_encoded_and_decimal_arrow_values_are_exact():
    values = np.arange(101) / 100
    decimals = pa.array([Decimal(k) / 100 for k in range(101)], pa.decimal128(10, 2))
    for loc in (decimals, pa.array(values).dictionary_encode(), pa.compute.run_end_encode(values)):
        assert_array_equal(fs.crps(values, fs.Normal(loc=loc, scale=0)), 0)


@pytest.mark.parametrize("wrap", [np.asarray, pa.array])
def test_contiguous_float64_is_not_copied(wrap):
    y = wrap(np.ones(1_000_000))
    forecast = fs.Normal(loc=y, scale=y)
    fs.crps(y, forecast)
    tracemalloc.start()
    fs.crps(y, forecast)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 9.5e6  # the result and a byte of status a row


def test_an_invalid_row_is_named_or_left_out():
    forecast = fs.Normal(loc=[[0, 0], [np.inf, 0]], scale=[[1, np.nan], [1, -2]])
    with pytest.raises(fs.InvalidForecast, match=r"loc must be finite, but loc is inf in row \(1, 0\)"):
        fs.crps(0, forecast)
    assert_array_equal(np.isnan(fs.crps(0, forecast, on_invalid="null")), [[False, True], [True, True]])
    with pytest.raises(fs.InvalidForecast, match=r"scale is -1\.0 in row 2"):
        fs.crps(np.zeros(3), fs.Normal(loc=0.0, scale=np.array([1.0, 1, -1])))
    with pytest.raises(fs.InvalidForecast, match="level must be between 0 and 1"):
        STANDARD.quantile(95)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fs.crps(STANDARD, 1.0), "outcomes first"),
        (lambda: fs.Normal(0, 1), "by keyword: loc, scale"),
        (lambda: fs.Normal(loc=0), "needs scale="),
        (lambda: fs.Normal(loc=0, scales=1, scale=1), "did you mean 'scale'"),
        (lambda: fs.crps(0, fs.Normal(loc="mu", scale=1)), "names the column 'mu'"),
        (lambda: fs.crps(["1", "2"], STANDARD), "one number a row, not string"),
        (lambda: fs.brier(0, STANDARD), "Normal has no brier. Its scores are crps, log_score, pit"),
        (lambda: fs.crps(0, STANDARD, on_invalid="ignore"), "'raise' or 'null'"),
        (lambda: fs.crps(0, STANDARD, threads=0), "at least 1"),
    ],
)
def test_mistakes_get_a_message(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_forecasts_are_immutable_and_picklable():
    forecast = fs.StudentT(df=5, loc="mu", std=fs.col("sd"))
    assert repr(pickle.loads(pickle.dumps(forecast))) == "StudentT(df=5, loc='mu', std=col('sd'))"
    assert forecast.columns() == ("mu", "sd")
    with pytest.raises(AttributeError, match="immutable"):
        forecast.df = 3


def test_scores_of_quantiles_and_of_the_mean():
    y, forecast = np.array([-4.0, 1.5, 6.0]), fs.Normal(loc=1, scale=2)
    low, high = stats.norm.ppf([0.1, 0.9], 1, 2)
    expected = {
        "squared_error": (y - 1) ** 2,
        "absolute_error": abs(y - 1),
        "pinball_10": ((y < low) - 0.1) * (low - y),
        "coverage_80": [0, 1, 0],
        "width_80": high - low,
        "interval_score_80": high - low + 10 * np.array([low + 4, 0, 6 - high]),
    }
    scored = fs.score(pa.table({"y": y}), forecast, observed="y", scores=list(expected))
    for name, values in expected.items():
        assert_allclose(scored[name], values, rtol=1e-14)
    assert_allclose(fs.pinball(y, forecast, 0.1), expected["pinball_10"], rtol=1e-14)
    assert_allclose(fs.interval_score(y, forecast, 0.8), expected["interval_score_80"], rtol=1e-14)


def test_an_unknown_keyword_names_the_function_that_was_called():
    forecast = fs.Normal(loc=0, scale=1)
    methods = [getattr(forecast, name) for name in ("cdf", "logpdf", "pdf", "quantile", "mean", "variance")]
    for function in (*(getattr(fs, name) for name in scoring.__all__), *methods):
        with pytest.raises(TypeError, match=rf"^{function.__name__}\(\) .* 'thread'; did you mean 'threads'"):
            function(thread=1)
