"""Probabilities as hubs give them: outcomes of 0 and 1, CDFs, a row for each bin, sums that are off."""

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import csv

import fastscore as fs
from tests.engines.clusters import collected

CLASSES = ["low", "middle", "high"]
PMF = pa.table(
    {
        "site": np.repeat(["a", "b", "c"], 3),
        "id": CLASSES * 3,
        "value": [0.2, 0.5, 0.3, 0.6, 0.3, 0.1, 0.1, 0.1, 0.8],
        "hit": [0, 1, 0, 0, 0, 1, None, None, None],
    }
)
ORDERED = fs.Categorical(probs="value", categories=CLASSES, member_id="id")
RPS, LOGS = [0.04 + 0.09, 0.36 + 0.81, np.nan], [-np.log(0.5), -np.log(0.1), np.nan]


def scored(data, forecast, observed, score, **keywords):
    rows = fs.score(data, forecast, observed, key="site", scores=score, **keywords)
    return (rows if isinstance(rows, pa.Table) else collected(rows)).sort_by("site")[score]


def test_a_row_for_each_category(on_engine):
    np.testing.assert_allclose(scored(on_engine(PMF[::-1]), ORDERED, fs.one_hot("hit"), "rps"), RPS)
    truth = {"truth": PMF.select(["site", "id", "hit"]), "on": ["site", "id"]}
    unordered = fs.Categorical(probs="value", categories="id")
    got = scored(on_engine(PMF.drop_columns("hit")), unordered, "hit", "log_score", **truth)
    np.testing.assert_allclose(got, LOGS)


def test_a_truth_that_lists_only_what_occurred(place):
    truth = pa.table({"site": ["a", "b"], "id": ["middle", "high"], "value": [1, 1]})
    np.testing.assert_allclose(scored(PMF, ORDERED, "value", "rps", truth=truth, on=["site", "id"]), RPS)


def test_a_column_for_each_category(tmp_path):
    marks = pa.table({"site": ["a", "b", "c"], "x": [0, 0, None], "y": [1, 0, None], "z": [0, 1, None]})
    csv.write_csv(marks, tmp_path / "truth.csv")
    observed = fs.one_hot("x", "y", "z")
    got = scored(PMF, ORDERED, observed, "rps", truth=tmp_path / "truth.csv", on="site")
    np.testing.assert_allclose(got, RPS)
    wide = marks.append_column("p", pa.array(PMF["value"].to_numpy().reshape(3, 3).tolist()))
    np.testing.assert_allclose(
        scored(wide, fs.Categorical(probs="p", categories=CLASSES), observed, "rps"), RPS
    )


@pytest.mark.parametrize("marks", [[0, 0, 0], [1, 1, 0], [0, 0.5, 0.5]])
def test_indicators_that_mark_no_one_category(marks):
    table = PMF[:3].set_column(3, "hit", pa.array(marks))
    with pytest.raises(ValueError, match=r"must be one 1 and otherwise 0, but for \(site='a'\)"):
        scored(table, ORDERED, fs.one_hot("hit"), "rps")
    assert scored(table, ORDERED, fs.one_hot("hit"), "rps", on_invalid="null").null_count == 1


def test_points_of_a_cdf(on_engine):
    edges, y = np.tile([20, 5, 10], 3), np.repeat([10, 21, 0], 3)
    probs = np.tile([0.9, 0.2, 0.6], 3)
    table = pa.table(
        {"site": PMF["site"], "id": edges.astype(str), "value": probs, "y": y, "hit": y <= edges}
    )
    expected = ((probs - (y <= edges)) ** 2).reshape(3, 3).sum(axis=1)
    forecast = fs.Cumulative(probs="value", edges="id")
    np.testing.assert_allclose(scored(on_engine(table), forecast, "y", "rps"), expected)
    np.testing.assert_allclose(scored(table, forecast, fs.one_hot("hit"), "rps"), expected)
    np.testing.assert_allclose(scored(table, forecast, "y", "log_score"), -np.log([0.4, 0.1, 0.2]))


BINS = pa.table(
    {
        "site": ["a", "a", "a", "b", "b"],
        "start": [0.3, 0.0, 0.1, 0.0, 2.0],
        "end": [1.0, 0.1, 0.1 + 0.2, 1.0, 4.0],
        "value": [0.52, 0.26, 0.26, 25, 72],
        "y": [0.3, 0.3, 0.3, 1.5, 1.5],
    }
)


def test_a_row_for_each_bin(on_engine):
    wide = fs.Histogram(
        probs=[[0.25, 0.25, 0.5], [25 / 97, 0, 72 / 97]], edges=[[0, 0.1, 0.3, 1], [0, 1, 2, 4]]
    )
    long = fs.Histogram(probs="value", edges=["start", "end"])
    got = scored(on_engine(BINS), long, "y", "crps", sum_tolerance=0.04)
    np.testing.assert_allclose(got, fs.crps([0.3, 1.5], wide))


def test_bins_with_only_their_starts():
    got = scored(BINS, fs.Histogram(probs="value", edges="start"), "y", "log_score", sum_tolerance=0.05)
    np.testing.assert_allclose(got, -np.log([0.5, 25 / 97]))


def test_sums_beyond_the_tolerance_and_bins_that_overlap():
    long = fs.Histogram(probs="value", edges=["start", "end"])
    assert scored(BINS, long, "y", "crps", sum_tolerance=0.035, on_invalid="null").null_count == 1
    with pytest.raises(fs.InvalidForecast, match="site='a', the bin from 0 to 5 overlaps"):
        scored(BINS.set_column(2, "end", pa.array([5.0] * 5)), long, "y", "crps")


def test_sums_of_columns_are_normalised_and_come_back_as_stored():
    table = pa.table({"p": [0.26], "q": [0.78], "y": ["up"]})
    forecast = fs.Categorical(probs=["p", "q"], categories=["down", "up"])
    rows = fs.score(table, forecast, "y", scores="brier", sum_tolerance=0.05).to_pylist()
    assert rows == [{"p": 0.26, "q": 0.78, "y": "up", "brier": pytest.approx(0.125)}]
