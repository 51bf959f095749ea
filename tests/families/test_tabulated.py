import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastscore as fs
from fastscore.scoring.arrays import apply_score

PARTS = ["wis", "dispersion", "overprediction", "underprediction"]


def pit_interval(y, forecast):
    return np.array([apply_score(end, y, forecast) for end in ("pit_lower", "pit_upper")])


def wis_and_parts(y, values, levels):
    table = pa.table({"y": y, "q": list(values), "tau": list(np.broadcast_to(levels, values.shape))})
    scored = fs.score(table, fs.Quantiles(values="q", levels="tau"), observed="y", scores=PARTS)
    return [scored[name].to_numpy() for name in PARTS]


@pytest.mark.parametrize("crossing", [False, True])
def test_symmetric_levels_give_the_usual_parts(crossing):
    rng = np.random.default_rng(0)
    levels, y = np.array([0.1, 0.1 + 0.2, 0.5, 0.7, 0.9]), rng.normal(size=40)
    q = rng.normal(size=(40, 5)) if crossing else np.sort(rng.normal(size=(40, 5)))
    order = rng.permutation(5)
    wis, dispersion, over, under = wis_and_parts(y, q[:, order], levels[order])
    assert_allclose(wis, 2 * (((y[:, None] < q) - levels) * (q - y[:, None])).mean(axis=1))
    assert_allclose(dispersion, (0.1 * (q[:, 4] - q[:, 0]) + 0.3 * (q[:, 3] - q[:, 1])) / 2.5)
    assert_allclose(over, (q[:, :3] - y[:, None]).clip(0) @ [1, 1, 0.5] / 2.5)
    assert_allclose(under, (y[:, None] - q[:, 2:]).clip(0) @ [0.5, 1, 1] / 2.5)


def test_parts_of_asymmetric_levels_add_up_and_are_never_negative():
    rng = np.random.default_rng(1)
    levels, q = np.sort(rng.uniform(size=(60, 6))), np.sort(rng.normal(size=(60, 6)))
    wis, *parts = wis_and_parts(rng.normal(size=60), q, levels)
    assert_allclose(sum(parts), wis)
    assert np.min(parts) >= 0


def test_levels_may_differ_in_number_by_row():
    forecast = fs.Quantiles(values=[[3, 1], [2], [1, 2, 3]], levels=[[0.75, 0.25], [0.5], [0.25, 0.5, 0.75]])
    assert_allclose(fs.wis(0, forecast), [1.5, 2, 5 / 3])
    assert_array_equal(pit_interval(2, forecast), [[0.25, 0, 0.25], [0.75, 1, 0.75]])
    assert_array_equal(pit_interval(9, forecast), [[0.75, 0.5, 0.75], [1, 1, 1]])


def test_interval_scores_of_quantiles():
    forecast = fs.Quantiles(values=[1, 2, 4], levels=np.float32([0.05, 0.5, 0.95]))
    table = pa.table({"y": [0.0, 4.0]})
    scores = ["coverage_90", "width_90", "interval_score_90", "pinball_5", "absolute_error"]
    scored = fs.score(table, forecast, observed="y", scores=scores)
    assert_allclose([scored[name] for name in scores], [[0, 1], [3, 3], [23, 3], [0.95, 0.15], [2, 2]])
    with pytest.raises(fs.InvalidForecast, match="must be among the levels"):
        fs.score(table, forecast, observed="y", scores=[*scores[:4], "pinball_25"])
    with pytest.raises(ValueError, match="use wis"):
        fs.crps(0, forecast)
    with pytest.raises(fs.InvalidForecast, match="no level may occur twice"):
        fs.wis(0, fs.Quantiles(values=[1, 2], levels=[0.3, 0.1 + 0.2]))


def test_covid_hub(shared_data):
    expected = json.loads((shared_data / "expected.json").read_text())["eurocovid_quantiles"]
    rows = pq.read_table(shared_data / "eurocovid_quantiles.parquet").drop_null()
    key = ["model", "target_type", "location", "forecast_date", "horizon", "observed"]
    wide = rows.group_by(key, use_threads=False).aggregate(
        [("predicted", "list"), ("quantile_level", "list")]
    )
    names = {name: name for name in PARTS} | {"absolute_error": "ae_median"}
    names |= {f"coverage_{level}": f"interval_coverage_{level}" for level in (50, 90)}
    forecast = fs.Quantiles(values="predicted_list", levels="quantile_level_list")
    groups = fs.evaluate(
        wide, forecast, observed="observed", by=key[:2], scores=list(names)
    ).table.to_pylist()
    assert sum(group["n"] for group in groups) == 887
    for group in groups:
        for ours, theirs in names.items():
            value = expected[f"{group['model']}.{group['target_type']}.{theirs}"]["value"]
            assert group[ours] == pytest.approx(value, rel=1e-8)


@pytest.mark.parametrize(
    "encode",
    [
        list,
        np.array,
        pa.array,
        lambda y: pa.array(y, pa.string_view()),
        lambda y: pa.array(y).dictionary_encode(),
    ],
)
def test_categories_keep_their_listed_order(encode):
    forecast = fs.Categorical(probs=[0.2, 0.5, 0.3], categories=["low", "mid", "high"])
    y = encode(["low", "mid", "high", "low"])
    assert_allclose(fs.rps(y, forecast), [0.73, 0.13, 0.53, 0.73])
    assert_allclose(pit_interval(y, forecast), [[0, 0.2, 0.7, 0], [0.2, 0.7, 1, 0.2]])


def test_categories_by_row_and_outcomes_that_are_none_of_them():
    table = pa.table(
        {
            "p": [[0.9, 0.1], [0.2, 0.3, 0.5], [1.0], [1.0]],
            "c": [["b", "a"], ["a", "b", "c"], ["a"], ["a"]],
            "y": ["a", "c", None, "z"],
        }
    )
    forecast = fs.Categorical(probs="p", categories="c")
    with pytest.raises(fs.InvalidForecast, match=r"one of the categories.*'y'\) is 'z'.*row 3"):
        fs.evaluate(table, forecast, observed="y")
    (row,) = fs.evaluate(table, forecast, observed="y", on_invalid="null").table.to_pylist()
    assert (row["n"], row["n_missing"], row["n_invalid"]) == (2, 1, 1)
    assert row["log_score"] == pytest.approx(-np.log([0.1, 0.5]).mean())
    with pytest.raises(ValueError, match="no order"):
        fs.score(table, forecast.replace(ordered=False), observed="y", scores=["rps"])


def test_nan_among_words_is_missing_and_categories_must_differ():
    forecast = fs.Categorical(probs=[0.25, 0.75], categories={"a": 0, "b": 1}.keys())
    assert_allclose(fs.log_score(["a", np.nan], forecast), [np.log(4), np.nan])
    with pytest.raises(ValueError, match="must all differ"):
        forecast.replace(categories=["a", "a"])


def test_integers_that_round_to_one_float_are_never_taken_for_each_other():
    largest = 2**53 - 1
    forecast = fs.Categorical(probs=[0.25, 0.75], categories=[0, largest])
    assert fs.log_score(largest, forecast) == pytest.approx(np.log(4 / 3))
    for sign in (1, -1):
        with pytest.raises(fs.InvalidForecast, match="make them text"):
            fs.log_score(sign * (2**60 + 1), forecast.replace(categories=[0, sign * 2**60]))
    with pytest.raises(ValueError, match="make them text"):
        fs.ByFamily([2**60 + 1], {2**60: forecast})


def test_only_numeric_categories_have_a_mean():
    assert fs.Categorical(probs=[0.25, 0.75], categories=[0, 4]).mean() == 3
    with pytest.raises(fs.InvalidForecast, match="numbers in rising order"):
        fs.Categorical(probs=[0.25, 0.75], categories=["a", "b"]).mean()


def test_histogram_with_edges_by_row_and_open_ends():
    forecast = fs.Histogram(probs=[[0.2, 0.8], [0.1, 0.6, 0.3]], edges=[[-np.inf, 0, np.inf], [0, 1, 2, 4]])
    assert_allclose(fs.log_score([-50, 4], forecast), -np.log([0.2, 0.3]))
    assert_allclose(pit_interval([0, 1], forecast), [[0.2, 0.1], [1, 0.7]])
    assert_allclose(fs.rps([0, 1], forecast), [0.04, 0.1])
    assert_allclose(forecast.cdf([0, 3]), [0.2, 0.85])
    assert_allclose(forecast.quantile([0.2, 0.85]), [0, 3])
    assert_allclose(fs.crps([0, 5], forecast, on_invalid="null"), [np.nan, 0.01 / 3 + 0.19 + 1.46 + 1])
    with pytest.raises(fs.InvalidForecast, match="open-ended"):
        forecast.cdf([1, 1])
    shared = fs.Histogram(probs=[0.2, 0.8], edges=[-np.inf, 0, np.inf])
    assert fs.score(pa.table({"y": [1]}), shared, observed="y").column_names == ["y", "log_score", "pit"]
