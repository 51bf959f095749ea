import mpmath
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats
from scipy.special import ndtr, ndtri_exp

import fastscore as fs
from tests.forecast_tables import NORMAL

STANDARD = fs.Normal(loc=0.0, scale=1.0)


def test_the_normal_score_of_a_normal_is_its_standardized_error_however_far_out():
    y = np.array([-np.inf, -1e150, -1e6, -40, -2.4, -1e-3, 0, 0.5, 2.3, 8.5, 39, 1e9, np.inf, np.nan])
    np.testing.assert_allclose(fs.normal_score(y, STANDARD), y, rtol=1e-12)
    assert fs.normal_score(pa.array([1.0, None]), STANDARD).to_pylist() == [pytest.approx(1), None]


def test_the_normal_score_of_a_t_where_its_pit_rounds_to_one():
    y = np.array([3.0, 1e4, 1e30])
    expected = -ndtri_exp(stats.t.logsf(y, 5))
    np.testing.assert_allclose(fs.normal_score(y, fs.StudentT(df=5, loc=0, scale=1)), expected, rtol=1e-10)


def test_at_a_jump_the_normal_score_is_drawn_as_the_pit_is():
    y, forecast = np.arange(100) % 2, fs.Bernoulli(p=np.linspace(0.001, 0.999, 100))
    for options in ({"seed": 1}, {"seed": 1, "key": np.arange(100)[::-1]}):
        expected = fs.pit(y, forecast, **options)
        np.testing.assert_allclose(ndtr(fs.normal_score(y, forecast, **options)), expected, rtol=1e-11)
    # The PIT interval is [1 - 1e-40, 1], which no float can hold.
    tails = ndtr(-fs.normal_score(np.ones(500), fs.Bernoulli(p=1e-40), seed=2))
    assert stats.kstest(tails / 1e-40, "uniform").pvalue > 0.01


def test_event_probabilities_are_accurate_in_both_tails():
    found = fs.event_probability(STANDARD, above=[-1, 20, -21, 2], below=[1, 21, -20, 1])
    far = float(mpmath.ncdf(-20) - mpmath.ncdf(-21))
    np.testing.assert_allclose(found, [2 * ndtr(1) - 1, far, far, 0], rtol=1e-12)
    assert fs.event_probability(STANDARD, above=1) == pytest.approx(fs.event_probability(STANDARD, below=-1))


def test_an_atom_at_a_threshold_is_outside_the_event():
    coin = fs.Bernoulli(p=0.3)
    assert fs.event_probability(coin, above=[0, 1]).tolist() == pytest.approx([0.3, 0])
    assert fs.event_probability(coin, below=[0, 1]).tolist() == pytest.approx([0, 0.7])


def test_events_of_a_table_with_a_column_for_a_threshold():
    frame = pd.DataFrame({"mu": 1.0, "sd": 1.0, "y": [2, 1, None, 5], "last": [1, 1, 0, None]})
    rises = fs.events(frame, NORMAL, "y", above="last")
    np.testing.assert_allclose(rises["probability"].astype(float), [0.5, 0.5, ndtr(1), np.nan])
    np.testing.assert_array_equal(rises["occurred"].astype(float), [1, 0, np.nan, np.nan])
    assert fs.stats.murphy(rises["occurred"], rises["probability"]).brier == 0.25
    between = fs.events(pa.table(frame), NORMAL, "y", above=1, below=5)
    assert between["occurred"].to_pylist() == [1, 0, None, 0]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, "needs above=, below= or both"),
        ({"above": "lats"}, "did you mean 'last'"),
        ({"above": "name"}, "column 'name'"),
        ({"above": [1, 2]}, "a number or a column"),
        ({"below": 0}, "scale.*row 1"),
    ],
)
def test_bad_events_are_named(keywords, message):
    table = pa.table({"mu": [0, 0], "sd": [1, -1], "y": [0, 0], "last": [0, 0], "name": ["a", "b"]})
    with pytest.raises((ValueError, TypeError), match=message):
        fs.events(table, NORMAL, "y", **keywords)


def test_a_forecast_without_a_cdf_has_no_event_probability():
    forecast = fs.Quantiles(values=[1.0, 2.0], levels=[0.1, 0.9])
    with pytest.raises(ValueError, match="Quantiles has no event_probability"):
        fs.event_probability(forecast, above=1)
    with pytest.raises(ValueError, match="Quantiles has no CDF"):
        fs.events(pa.table({"y": [1.0]}), forecast, "y", above=1)


def test_fixed_thresholds_that_leave_no_outcome_are_refused():
    with pytest.raises(ValueError, match="no y is above 1 and below -1"):
        fs.event_probability(fs.Normal(loc=0, scale=1), above=1, below=-1)


def test_events_keep_a_frames_index_even_where_a_large_truth_moves_the_rows(monkeypatch):
    monkeypatch.setattr("fastscore.tables.truth.IN_MEMORY_ROWS", 0)
    frame = pd.DataFrame({"day": [2, 1, 0], "mu": 0.0, "sd": 1.0})
    options = {"truth": pa.table({"day": range(3), "y": [-1, 1, 2]}), "on": "day", "where": "day != 1"}
    assert fs.events(frame, NORMAL, "y", above=0, **options)["occurred"].to_dict() == {0: 1, 2: 0}
