"""The accumulators, against exact rational arithmetic."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastscore.columns.grouping import group_rows
from fastscore.summaries.layout import Layout
from fastscore.summaries.summary import Summary
from fastscore.summaries.totals import summed


def summarize(values, weights=None, cuts=(), upper=None, bins=0):
    """The one row of a summary of `values`, made from the pieces between `cuts`."""
    values = np.asarray(values, float)
    layout = Layout((), ("x",), bins, weights is not None)
    total = 0
    for rows in np.split(np.arange(len(values)), sorted(cuts)):
        scores = {"x": values[rows] if upper is None else (values[rows], np.asarray(upper, float)[rows])}
        shares = None if weights is None else np.asarray(weights, float)[rows]
        totals = summed(group_rows(None, ()), np.zeros(len(rows), np.uint8), shares, scores, bins)
        total += Summary(layout, [totals])
    return total.table.to_pylist()[0] | {"infinite": total.infinite["x"]}


def exact_moments(values, weights=None):
    x = list(map(Fraction, values))
    w = [Fraction(1)] * len(x) if weights is None else list(map(Fraction, weights))
    total = sum(w)
    mean = sum(a * b for a, b in zip(w, x, strict=True)) / total
    variance = sum(a * (b - mean) ** 2 for a, b in zip(w, x, strict=True)) / (
        total - sum(a * a for a in w) / total
    )
    return float(mean), float(mpmath.sqrt(mpmath.mpf(variance.numerator) / variance.denominator))


def close(value):
    return pytest.approx(value, rel=1e-12, abs=0)


@given(
    seed=st.integers(0, 2**32),
    size=st.sampled_from([1e-300, 1e-170, 1.0, 1e170, 1e290]),
    shift=st.sampled_from([0.0, 1e3, 1e9, 1e15]),
    weight_size=st.sampled_from([None, 1e-300, 1.0, 1e300]),
    cuts=st.lists(st.integers(0, 100), max_size=12),
)
def test_moments_are_accurate_under_any_split(seed, size, shift, weight_size, cuts):
    random = np.random.default_rng(seed)
    values = (random.exponential(size=100) + shift) * size
    weights = weight_size and random.lognormal(0, 3, 100) * weight_size
    mean, std = exact_moments(values, weights)
    row = summarize(values, weights, cuts)
    assert (row["n"], row["x"], row["x_std"]) == (100, close(mean), close(std))


@pytest.mark.parametrize("cuts", [(), (1,), (1, 2)])
@pytest.mark.parametrize(
    ("values", "weights"),
    [
        ([1.7e308, 1.6e308, 1.5e308], None),
        ([-1.1e308, 1.2e308, 1e308], None),
        ([1.0, 2.0, 4.0], [1.0, 1e-20, 1e-25]),
        ([1e20, 1.0, 2.0], [1e-30, 1.0, 1.0]),
        ([1.0, 2.0, 4.0], [1.7e308, 1.7e308, 1e308]),
        ([1.0, 2.0, 4.0], [5e-324, 1e-323, 5e-324]),
    ],
)
def test_extreme_values_and_weights(values, weights, cuts):
    row = summarize(values, weights, cuts)
    assert (row["x"], row["x_std"]) == tuple(map(close, exact_moments(values, weights)))


@pytest.mark.parametrize("groups", [2, 40, 3000])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_groups_of_very_different_sizes_share_a_batch(groups, is_sorted):
    random = np.random.default_rng(groups)
    keys = random.integers(groups, size=20_000)
    keys = np.sort(keys) if is_sorted else keys
    values = (random.exponential(size=len(keys)) + np.array([0, 1e9, 0, 5])[keys % 4]) * np.array(
        [1, 1, 1e-250, 1e250]
    )[keys % 4]
    weights = random.uniform(size=len(keys)) * np.array([1e-200, 1, 1e200])[keys % 3]
    status = random.choice(np.array([0, 0, 0, 1, 2, 9], np.uint8), len(keys))
    totals = summed(group_rows(pa.record_batch({"key": keys}), ["key"]), status, weights, {"x": values}, 0)
    for row in Summary(Layout(("key",), ("x",), 0, True), [totals]).table.to_pylist()[:4]:
        own = keys == row["key"]
        assert [row["n"], row["n_missing"], row["n_invalid"]] == list(
            np.bincount(np.minimum(status[own], 2), minlength=3)
        )
        if row["n"] > 1:
            expected = exact_moments(values[own & (status == 0)], weights[own & (status == 0)])
            assert (row["x"], row["x_std"]) == tuple(map(close, expected))


def test_a_long_run_of_two_values_gathers_no_rounding_error():
    values = np.tile([0.1, 0.7], 32_768)
    row = summarize(values, np.full(len(values), 0.1))
    assert row["x"] == close(0.4)
    assert row["x_std"] == close(0.3 * math.sqrt(65_536 / 65_535))


@pytest.mark.parametrize("weights", [None, np.linspace(0.1, 3, 1000)])
def test_a_constant_has_no_spread(weights):
    row = summarize(np.full(1000, 0.1), weights, cuts=(7, 500))
    assert (row["x"], row["x_std"]) == (0.1, 0.0)


@pytest.mark.parametrize("cuts", [(), (1,), (2, 3)])
def test_infinite_scores_are_counted_and_make_the_mean_infinite(cuts):
    row = summarize([1.0, math.inf, 2.0, math.inf], cuts=cuts)
    assert (row["n"], row["x"], row["x_std"], row["infinite"]) == (4, math.inf, math.inf, 2)


def test_a_row_without_weight_is_counted_but_has_no_say():
    row = summarize([1.0, math.inf, 3.0], [1.0, 0.0, 1.0])
    assert (row["n"], row["x"], row["infinite"]) == (3, 2.0, 0)


def test_what_too_few_rows_leave_undefined_is_null():
    assert summarize([]) == {"n": 0, "n_missing": 0, "n_invalid": 0, "x": None, "x_std": None, "infinite": 0}
    assert (summarize([2.0])["x"], summarize([2.0])["x_std"]) == (2.0, None)
    assert summarize([0.5], [0.0], upper=[0.5], bins=2)["pit_histogram"] is None


@pytest.mark.parametrize("cuts", [(), (1, 3)])
def test_intervals_are_spread_over_the_histogram_and_the_moments(cuts):
    lower, upper, weights = np.array([[0.0, 0.125, 1.0, 0.25], [1.0, 0.375, 1.0, 0.25], [4.0, 2.0, 1.0, 1.0]])
    row = summarize(lower, weights, cuts, upper, bins=4)
    assert row["pit_histogram"] == [close(share / 8) for share in (2, 3, 1, 2)]
    mean = np.average((lower + upper) / 2, weights=weights)
    square = np.average((lower**2 + lower * upper + upper**2) / 3, weights=weights)
    assert row["x"] == close(mean)
    assert row["x_std"] == close(math.sqrt((square - mean**2) / (1 - 22 / 64)))
