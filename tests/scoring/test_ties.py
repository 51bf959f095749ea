"""A float32 equals any finer number that rounds to it, and an outcome close to an edge is on it."""

import itertools

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastscore as fs

RAIN = [0, 0.1, 0.1, 0.1, 0.3]
TENTHS = np.arange(130) / 10
MIXES = [(np.float32, np.float64), (np.float64, np.float32)]


def test_events_at_a_threshold():
    rain = np.float32(RAIN)
    table = pa.table({"y": rain, "m": pa.FixedSizeListArray.from_arrays(np.tile(rain, 5), 5), "t": [0.1] * 5})
    for above in (0.1, "t"):
        found = fs.events(table, fs.Ensemble(members="m"), "y", above=above)
        assert found["occurred"].to_pylist() == [0, 0, 0, 0, 1]
        assert_allclose(found["probability"], 0.2)
    for members in (
        rain,
        np.float16(RAIN),
        np.ma.array(rain),
        pa.array(rain),
        np.tile(rain, 20),
    ):  # the last is made a table
        assert fs.event_probability(fs.Ensemble(members=members), above=0.1) == pytest.approx(0.2)
        assert fs.Ensemble(members=members).cdf(0.1) == pytest.approx(0.8)


@pytest.mark.parametrize(("outcome", "bound"), MIXES)
def test_an_outcome_on_a_bound(outcome, bound):
    base = fs.Normal(loc=-1, scale=1)
    y, lower, upper = outcome([0.7, 1.1]), bound(0.7), bound(1.1)
    assert_allclose(fs.log_score(y[0], fs.Censored(base=base, lower=lower)), 0.045589, rtol=1e-4)
    for family, more in [(fs.Censored, {"base": base}), (fs.Uniform, {})]:
        exact = fs.log_score([0.7, 1.1], family(lower=0.7, upper=1.1, **more))
        assert_allclose(fs.log_score(y, family(lower=lower, upper=upper, **more)), exact, rtol=1e-6)
    for value in (0.1, 0.7):
        assert fs.log_score(outcome(value), fs.Normal(loc=bound(value), scale=0)) == 0
        assert fs.log_score(outcome(value), fs.GPD(shape=0.1, loc=bound(value), scale=1)) == 0


def test_doubles_and_other_float32s_are_not_moved():
    rain = fs.Censored(base=fs.Normal(loc=-1, scale=1), lower=0.7)
    assert fs.log_score(float(np.float32(0.7)), rain) == np.inf
    assert fs.log_score(np.nextafter(np.float32(0.7), np.float32(0)), rain) == np.inf
    y, members = np.float32([0.1, 0.7]), np.array([[0.1, 0.2], [0.7, 0.7]])
    scores = fs.score(pa.table({"y": y, "m": list(members)}), fs.Ensemble(members="m"), "y")
    assert_array_equal(scores["crps"], fs.crps(y.astype(float), fs.Ensemble(members=members)))


@pytest.mark.parametrize("outcome", [np.float32, np.float64])
@pytest.mark.parametrize(
    "edges",
    [np.linspace(0, 13, 131), np.arange(131) * 0.1, np.arange(131) / 10, np.float32(np.arange(131) / 10)],
)
def test_an_outcome_on_an_edge_is_in_the_bin_above(outcome, edges):
    probs = np.arange(1, 131) / np.arange(1, 131).sum()
    assert_allclose(fs.log_score(outcome(TENTHS), fs.Histogram(probs=probs, edges=edges)), -np.log(probs))


def test_how_near_an_edge_counts():
    bins = fs.Histogram(probs=[0.1, 0.2, 0.3, 0.4], edges=[-np.inf, 0, 1, 3, 1e300])
    assert_allclose(bins.pdf([-5e-10, -2e-9, 1 - 5e-10, 1 - 2e-9, 3 - 1e-9]), [0.2, 0.1, 0.3, 0.2, 0.4])
    assert bins.cdf(-5e-10) == pytest.approx(0.1)
    ends = fs.Histogram(probs=[[0.25, 0.75], [1.0]], edges=[[0.1 + 0.2, 0.5, 0.7], [0.1, 0.7 - 0.4]])
    assert_allclose(ends.pdf(0.3), [0.25, 1])
    assert fs.Histogram(probs=[0.25, 0.75], edges=[-1e300, 0, 1]).pdf(-5) == pytest.approx(0.25)


@pytest.mark.parametrize(("outcome", "category"), MIXES)
def test_categories(outcome, category):
    forecast = fs.Categorical(probs=[0.2, 0.8], categories=category([0.1, 0.7]))
    assert_allclose(fs.log_score(outcome([0.1, 0.7]), forecast), -np.log([0.2, 0.8]))


def test_regions_of_the_array_functions():
    normal = fs.Normal(loc=0, scale=1)
    assert fs.conditional_likelihood(np.float32(0.1), normal, lower=0.1) == 0
    assert fs.conditional_likelihood(0.1, normal, upper=np.float32(0.1)) == 0


def _own(y, forecast):
    return forecast.cdf(y) + forecast.cdf(0.3)


LISTS, QUARTILES = fs.Ensemble(members="lists"), fs.Quantiles(values="lists", levels=[0.25, 0.5, 0.75])


@pytest.mark.parametrize(
    ("forecast", "scores", "transform", "mixes"),
    [
        (LISTS, ["pit", "brier_above_0.3", "brier_below_t"], None, [*MIXES, (np.float32, np.float32)]),
        (fs.Ensemble(members=["t", "u"]), [_own], None, MIXES[1:]),
        (LISTS, ["brier_above_0.3"], "sqrt", MIXES[1:]),
        (QUARTILES, ["coverage_50"], None, MIXES[:1]),
    ],
)
def test_short_decimals_score_alike_in_any_mix_of_widths(forecast, scores, transform, mixes):
    rng = np.random.default_rng(7)
    y, t, u = rng.integers(10, size=(3, 400)) / 10
    items = np.sort(rng.integers(10, size=(400, 3)) / 10).ravel()

    def means(outcome, values):
        lists = pa.FixedSizeListArray.from_arrays(values(items), 3)
        table = pa.table({"y": outcome(y), "t": values(t), "u": values(u), "lists": lists})
        summary = fs.evaluate(table, forecast, "y", scores=scores, transform=transform)
        return [summary.table[name][0].as_py() for name in summary.scores]

    expected, *others = itertools.starmap(means, [(np.float64, np.float64), *mixes])
    assert_allclose(others, [expected] * len(mixes), rtol=1e-6)


def test_statistics_of_float32():
    stats, rng = fs.stats, np.random.default_rng(2)
    p, members = rng.integers(1, 10, 300) / 10, rng.integers(10, size=(300, 4)) / 10
    narrow, events = np.float32(p), rng.random(300) < p
    assert_array_equal(stats.murphy(events, narrow, bins=10).counts, stats.murphy(events, p, bins=10).counts)
    assert stats.kupiec(narrow, alpha=0.7).hits == stats.kupiec(p, alpha=0.7).hits
    assert_array_equal(stats.pit_histogram(narrow).counts, stats.pit_histogram(p).counts)
    assert_array_equal(stats.rank_histogram(narrow, members).counts, stats.rank_histogram(p, members).counts)
    for thresholds in (None, [0.1, 0.7]):
        found, expected = (
            stats.marginal_calibration(y, fs.Ensemble(members=members), thresholds=thresholds)
            for y in (narrow, p)
        )
        assert_allclose(found.difference, expected.difference)


def test_own_scores_get_numpy_wherever_lists_have_one_length():
    seen = []

    def first(y, forecast):
        seen.append(forecast.members)
        return y

    wide = pa.table({"y": [1.0, None, 2.0], "a": [1, 2, 3], "b": [4, 5, 6], "m": [[1, 4], [2], [3, 6]]})
    long = pa.table({"case": [0, 0, 1, 1], "n": [0, 1, 0, 1], "y": [1.0, 1, 2, 2], "x": [1, 4, 3, 6]})
    fs.evaluate(wide, fs.Ensemble(members=["a", "b"]), "y", scores=first)
    fs.evaluate(wide, fs.Ensemble(members="m"), "y", scores=first)
    fs.evaluate(long, fs.Ensemble(members="x", member_id="n"), "y", key="case", scores=first)
    for members in seen:
        assert (type(members), members.dtype) == (np.ndarray, np.float64)
    assert np.concatenate(seen).tolist() == [[1, 4], [3, 6]] * 3
    fs.evaluate(wide, fs.Ensemble(members="m"), "a", scores=first)
    assert seen[-1].to_pylist() == [[1, 4], [2], [3, 6]]
