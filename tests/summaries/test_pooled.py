"""Roots and ratios of means, in summaries and in comparisons."""

import numpy as np
import pyarrow as pa
import pytest

import fastscore as fs

SCORES = ["rmse", "rms_spread", "spread_skill", "normalized_crps", "squared_error", "pit"]
ENSEMBLE = fs.Ensemble(members="x")
rng = np.random.default_rng(0)
X, Y, W = rng.normal(3, 2, (120, 5)), rng.normal(3, 1, 120), rng.uniform(0, 1, 120)
TABLE = pa.table({"x": list(X), "z": list(X / 2 + 1), "y": Y, "w": W, "time": np.arange(120) // 2})


def pooled(members, weights=None):
    def mean(values):
        return np.average(values, weights=weights)

    rmse, spread = np.sqrt(mean((members.mean(axis=1) - Y) ** 2)), np.sqrt(mean(members.var(axis=1, ddof=1)))
    crps = mean(fs.crps(Y, fs.Ensemble(members=members))) / mean(abs(Y))
    return {
        "rmse": rmse,
        "rms_spread": spread,
        "spread_skill": spread * 1.2**0.5 / rmse,
        "normalized_crps": crps,
    }


def test_roots_and_ratios_are_taken_after_merging_and_loading(tmp_path):
    scorer = fs.Scorer(ENSEMBLE, "y", scores=SCORES)
    scorer.summarize(TABLE.slice(0, 17), weights="w").save(tmp_path / "first.parquet")
    summary = fs.Summary.load(tmp_path / "first.parquet") + scorer.summarize(TABLE.slice(17), weights="w")
    (row,) = summary.table.to_pylist()
    assert {name: row[name] for name in SCORES[:4]} == pytest.approx(pooled(X, W), rel=1e-13)
    assert [name for name in row if name.endswith("_std")] == ["squared_error_std", "pit_std"]
    assert set(summary.infinite) == set(SCORES)


def test_no_row_has_a_pooled_score():
    with pytest.raises(ValueError, match="rmse is a root or ratio of means"):
        fs.score(TABLE, ENSEMBLE, "y", scores=SCORES)
    assert fs.evaluate(TABLE.slice(0, 0), ENSEMBLE, "y", scores=SCORES).table["rmse"].to_pylist() == [None]


def test_a_comparison_tests_the_numerators_and_reports_the_scores():
    models = {"x": ENSEMBLE, "z": fs.Ensemble(members="z")}
    scores = ["rmse", "squared_error", "normalized_crps", "crps"]
    found = fs.compare(TABLE, models, "y", time="time", horizon=1, baseline="x", scores=scores, reps=50)
    rows = {(row["score"], row["model"]): row for row in found.table.to_pylist()}
    pairs = {row["score"]: row for row in found.pairs.to_pylist()}
    ours, rival = pooled(X / 2 + 1), pooled(X)
    for name, plain in (scores[:2], scores[2:]):
        row, pair = rows[name, "z"], pairs[name]
        assert row["lower"] < row["mean"] == pytest.approx(ours[name])
        assert row["mean"] < row["upper"]
        assert row["own_mean"] == pytest.approx(ours[name])
        assert row["skill"] == pytest.approx(1 - ours[name] / rival[name])
        assert row["scaled_skill"] == pytest.approx(ours[name] / rival[name])
        assert abs(pair["difference"]) == pytest.approx(abs(ours[name] - rival[name]))
        assert pair["pvalue"] == pairs[plain]["pvalue"]
    np.testing.assert_allclose(found.by_time["rmse"], np.sqrt(found.by_time["squared_error"]))


def test_a_summary_as_a_dataset():
    pytest.importorskip("xarray")
    rows = pa.table({"site": ["b", "a", "b", "a"], "lead": [2, 1, 1, 3], "y": [3.0, -1.0, 2.0, None]})
    summary = fs.evaluate(
        rows, fs.Normal(loc=0, scale=1), "y", by=["site", "lead"], scores=["rmse", "pit"], bins=2
    )
    dataset = summary.to_xarray()
    assert dict(dataset.sizes) == {"site": 2, "lead": 3, "pit_bin": 2}
    assert dataset.site.values.tolist() == ["a", "b"]
    assert dataset.lead.values.tolist() == [1, 2, 3]
    np.testing.assert_array_equal(dataset.rmse, [[1, np.nan, np.nan], [2, 3, np.nan]])
    np.testing.assert_array_equal(dataset.n_missing, [[0, 0, 1], [0, 0, 0]])
    np.testing.assert_array_equal(dataset.pit_histogram.sel(lead=1), [[1, 0], [0, 1]])
    assert fs.evaluate(rows, fs.Normal(loc=0, scale=1), "y").to_xarray().n.item() == 3


def test_a_printed_summary_is_narrow():
    scores = [*SCORES, "crps", "crps_fair", "overprediction", "underprediction", "interval_score_50"]
    printed = repr(fs.evaluate(TABLE, ENSEMBLE, "y", scores=scores))
    assert max(map(len, printed.splitlines())) <= 120
    assert all(name in printed for name in scores)
    assert not any(name in printed for name in ("_std", "n_missing"))
