import pickle
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import fastscore as fs
from fastscore.stats.comparison.multiplicity import holm
from tests.calls.comparison.panels import MODELS, OPTIONS, STACKED, assert_same_tables, side_by_side, stacked
from tests.stats import reference

WIDE = side_by_side()
LONG = stacked(WIDE)
CRPS = {
    name: fs.crps(WIDE["y"].to_numpy(), fs.Normal(loc=WIDE[f"{name}_mu"], scale=WIDE[f"{name}_sd"]))
    for name in MODELS
}
DAY = WIDE["day"].to_numpy()


def compare(data=WIDE, forecast=MODELS, **options):
    return fs.compare(data, forecast, "y", **{**OPTIONS, **options})


def compare_stacked(data=LONG, **options):
    return compare(data, STACKED, **{"model": "model", "key": "site", **options})


def rows(table, score="crps", by="model"):
    return {row[by]: row for row in table.to_pylist() if row["score"] == score}


def changed(table, name, values):
    return table.set_column(table.schema.get_field_index(name), name, pa.array(values))


def given_losses(**losses):
    """Forecasts of 0 whose absolute errors are these losses."""
    columns = {"y": np.zeros(len(next(iter(losses.values())))), **losses}
    return columns, {name: fs.Normal(loc=name, scale=1.0) for name in losses}


@pytest.mark.parametrize("weighting", ["time", "case"])
def test_each_pair_meets_on_the_cases_that_it_shares(weighting):
    pairs = compare(scores="crps", weighting=weighting).pairs.to_pylist()
    assert len(pairs) == 3
    for pair in pairs:
        a, b = CRPS[pair["model_a"]], CRPS[pair["model_b"]]
        expected = fs.stats.diebold_mariano(a, b, horizon=2, time=DAY, weighting=weighting)
        assert (pair["cases"], pair["times"]) == (np.count_nonzero(~np.isnan(a + b)), expected.n)
        found = [pair[name] for name in ("difference", "lower", "upper", "statistic", "pvalue")]
        np.testing.assert_allclose(found, [expected.mean, *expected.interval, *expected], rtol=1e-9)
    pvalues = np.array([pair["pvalue"] for pair in pairs])
    assert [pair["adjusted_pvalue"] for pair in pairs] == holm(pvalues).tolist()


def test_holm():
    adjusted = holm(np.array([0.04, np.nan, 0.01, 0.03, 0.7]))
    np.testing.assert_allclose(adjusted, [0.09, np.nan, 0.04, 0.09, 0.7])


def test_means_are_over_the_cases_that_all_share():
    shared = ~np.isnan(sum(CRPS.values()))
    by_case, by_time = compare(weighting="case"), compare()
    relative = fs.stats.relative_skill(np.column_stack(list(CRPS.values())))
    assert list(rows(by_time.table)) == ["good", "wide", "biased"]
    for (name, losses), skill in zip(CRPS.items(), relative, strict=True):
        row = rows(by_time.table)[name]
        daily = [losses[shared & (day == DAY)].mean() for day in np.unique(DAY[shared])]
        assert (row["cases"], row["times"]) == (shared.sum(), len(daily))
        assert row["lower"] < row["mean"] == pytest.approx(np.mean(daily))
        assert rows(by_case.table)[name]["mean"] == pytest.approx(losses[shared].mean())
        assert (row["own_mean"], row["relative_skill"]) == pytest.approx((np.nanmean(losses), skill))
        assert (row["own_cases"], row["n_missing"]) == (np.sum(~np.isnan(losses)), np.isnan(losses).sum())
        own = by_time.by_time.filter(pc.field("model") == name)
        np.testing.assert_allclose(own["crps"], daily)
        np.testing.assert_array_equal(own["day"], np.unique(DAY[shared]))
    assert not rows(by_time.table)["biased"]["in_set"]


def test_skill_against_a_baseline():
    result = compare(baseline="biased", weighting="case")
    shared = ~np.isnan(CRPS["good"] + CRPS["biased"])
    good, biased = (rows(result.table)[name] for name in ("good", "biased"))
    assert good["skill"] == pytest.approx(1 - CRPS["good"][shared].mean() / CRPS["biased"][shared].mean())
    assert good["scaled_skill"] == pytest.approx(good["relative_skill"] / biased["relative_skill"])
    assert biased["skill"] == 0
    assert rows(result.table, "log_score")["good"]["skill"] is None
    assert result.notes[0].endswith("can be negative: log_score.")


def test_reference_panel():
    given = reference.inputs("panel/date_means")
    columns, models = given_losses(a=20 + given["difference"], b=np.full(324, 20.0))
    result = compare(
        pa.table({**columns, "day": given["date"]}), models, scores="absolute_error", kernel="rectangular"
    )
    (pair,) = result.pairs.to_pylist()
    assert pair["model_a"] == "b"
    reference.check("panel/date_means", statistic=-pair["statistic"], pvalue=pair["pvalue"])


@pytest.mark.parametrize("by", [None, "region"])
def test_stacked_models_give_the_same_as_side_by_side(by):
    in_name_order = dict(sorted(MODELS.items()))
    expected = compare(forecast=in_name_order, by=by, baseline="wide")
    assert_same_tables(compare_stacked(by=by, baseline="wide"), expected)


def test_a_row_left_out_is_like_a_missing_one():
    present = LONG.filter(pc.field("mu").is_valid() | (pc.field("day") == 20))
    assert_same_tables(compare_stacked(present), compare_stacked(), ["pairs", "by_time"])


def test_files_and_threads_change_nothing(tmp_path):
    pq.write_to_dataset(LONG, tmp_path, partition_cols=["model", "site"])
    assert_same_tables(compare_stacked(tmp_path, threads=2), compare_stacked())


def test_a_column_of_horizons_defines_groups():
    table = WIDE.append_column("ahead", pc.if_else(pc.equal(WIDE["region"], "north"), 1, 3))
    both = compare(table, horizon="ahead", scores="crps").pairs
    for ahead in (1, 3):
        alone = compare(table, horizon=ahead, scores="crps", where=f"ahead={ahead}").pairs
        assert both.filter(pc.field("ahead") == ahead).drop_columns("ahead") == alone


def test_a_model_with_no_case_in_a_group_does_not_empty_it():
    north = pc.equal(WIDE["region"], "north")
    result = compare(changed(WIDE, "biased_mu", pc.if_else(north, None, WIDE["biased_mu"])), by="region")
    found = rows(result.table.filter(pc.field("region") == "north"))
    assert (found["biased"]["cases"], found["biased"]["note"]) == (0, "no scored case")
    assert found["good"]["cases"] == found["wide"]["cases"] > 0


def test_pairs_and_relative_skill_need_no_case_common_to_all():
    losses = np.tile([[1.0, 2.0, np.nan], [np.nan, 2.0, 4.0]], (20, 1))
    columns, models = given_losses(**dict(zip("abc", losses.T, strict=True)))
    result = compare(pa.table({**columns, "day": np.arange(40)}), models, scores="absolute_error")
    assert result.table["note"].to_pylist() == ["no case is shared by all models"] * 3
    np.testing.assert_allclose(result.table["relative_skill"], [0.5**0.5, 1, 2**0.5])
    assert result.pairs["difference"].to_pylist() == [-1, None, -2]


def test_an_infinite_score_is_kept_and_explained():
    sd = WIDE["wide_sd"].to_numpy().copy()
    sd[np.flatnonzero(~np.isnan(sum(CRPS.values())))[0]] = 0
    result = compare(changed(WIDE, "wide_sd", sd), scores="log_score")
    wide = result.table.to_pylist()[-1]
    assert (wide["model"], wide["mean"], wide["in_set"]) == ("wide", np.inf, False)
    assert wide["note"] == "a loss is infinite"
    assert result.pairs["pvalue"].null_count == 2


def test_a_horizon_longer_than_the_series_leaves_only_means():
    result = compare(horizon=500)
    assert result.table["mean"].null_count == result.pairs["difference"].null_count == 0
    assert result.pairs["pvalue"].null_count == result.table["in_set"].null_count == 6
    assert "horizon of 500" in result.pairs["note"][0].as_py()


def test_invalid_rows_are_raised_or_counted():
    table = changed(LONG, "sd", np.where(LONG["day"].to_numpy() == 3, -1.0, LONG["sd"]))
    with pytest.raises(fs.InvalidForecast, match="scale"):
        compare_stacked(table)
    invalid = table.filter((pc.field("day") == 3) & pc.field("mu").is_valid()).num_rows
    assert (
        pc.sum(compare_stacked(table, on_invalid="null", scores="crps").table["n_invalid"]).as_py() == invalid
    )


def test_a_log_mass_is_never_set_against_a_log_density():
    table = changed(WIDE, "y", (WIDE["y"].to_numpy() > 0) * 1.0)
    for mass in (fs.Bernoulli(p=0.5), fs.Normal(loc=1.0, scale=0.0)):
        models = {"mass": mass, "density": MODELS["good"]}
        with pytest.raises(ValueError, match="'mass' gives a log mass and 'density' a log density"):
            compare(table, models, scores=["crps", "log_score"])
        result = compare(table, models)
        assert result.scores == ("crps",)
        assert "log_score is left out" in result.notes[0]


def test_a_mass_outside_a_scores_region_is_no_obstacle():
    table = changed(WIDE, "y", np.maximum(WIDE["y"], 0.0))
    models = {"atom": fs.Normal(loc=0.0, scale="y"), "density": MODELS["good"]}
    assert compare(table, models, scores="censored_likelihood_above_1").pairs["pvalue"].null_count == 0
    with pytest.raises(ValueError, match="log mass"):
        compare(table, models, scores="censored_likelihood_below_1")


def test_printing_and_pickling():
    result = compare(forecast={"<b>": MODELS["good"], "other\x1b": MODELS["wide"]})
    assert "\x1b" not in repr(result)
    assert "adjusted_pvalue" in repr(result)
    assert "&lt;b&gt;" in result._repr_html_()
    assert_same_tables(pickle.loads(pickle.dumps(result)), result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"forecast": STACKED}, "dict of named forecasts"),
        ({"forecast": {"good": MODELS["good"]}}, "two or more"),
        ({"baseline": "god"}, "did you mean 'good'"),
        ({"time": "dey"}, "did you mean 'day'"),
        ({"horizon": 0}, "horizon"),
        ({"horizon": None}, "go together"),
        ({"unit": "site"}, "not both"),
        ({"time": None, "unit": "site", "lags": 2}, "need time="),
        ({"kernel": "cosine", "lags": 2}, "not for cosine"),
        ({"weights": "region"}, "not numbers"),
        ({"weights": "y"}, "weights must be finite and at least 0"),
        ({"level": 95}, "level must"),
        ({"data": WIDE.slice(0, 0)}, "nothing to compare"),
        ({"data": WIDE.rename_columns({"region": "score"}), "by": "score"}, "two columns named 'score'"),
    ],
)
def test_bad_side_by_side_input(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        compare(**options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"key": None}, "more than once; is a column that identifies a case missing from key="),
        ({"time": None, "horizon": None, "key": None}, "name the columns that identify one"),
        ({"weights": "sd"}, "another weight than a rival's"),
        ({"by": "model"}, "names the models"),
        ({"where": "model=good"}, "names only 'good'"),
        ({"baseline": "god"}, "did you mean 'good'"),
        ({"data": changed(LONG, "y", np.arange(len(LONG)))}, "another outcome than a rival's"),
        ({"data": changed(LONG, "model", pa.nulls(len(LONG), pa.string()))}, "has no model"),
        ({"data": LONG.slice(0, 0)}, "nothing to compare"),
    ],
)
def test_bad_stacked_input(options, message):
    with pytest.raises(ValueError, match=message):
        compare_stacked(**options)


def long_quantiles(**levels):
    rows = [
        {"model": model, "day": day, "q": float(q), "v": 4 * float(q) - 2, "y": np.sin(day)}
        for model, own in levels.items()
        for day in range(30)
        for q in own
    ]
    return pa.Table.from_pylist(rows), fs.Quantiles(values="v", levels="q"), "y"


def test_wis_is_compared_only_at_the_same_levels():
    same = long_quantiles(a=[0.05, 0.5, 0.95], b=np.float32([0.95, 0.5, 1 - 0.95]))
    assert fs.compare(*same, model="model", **OPTIONS).scores == ("wis",)
    other = long_quantiles(a=[0.05, 0.5, 0.95], b=[0.25, 0.5, 0.75])
    with pytest.raises(ValueError, match=r"wis: 'a' and 'b' have different quantile levels .* day=0"):
        fs.compare(*other, model="model", **OPTIONS)
    table, *rest = long_quantiles(a=[0.5], b=[0.25, 0.5, 0.75])
    with pytest.raises(ValueError, match="different quantile levels"):  # although b meets a in few cases
        fs.compare(table.slice(0, 30 + 3 * 5), *rest, model="model", **OPTIONS)
    assert fs.compare(*other, model="model", where="q == 0.5", **OPTIONS).pairs["pvalue"].to_pylist() == [1]

    fixed = {name: fs.Quantiles(values=[-1, 1], levels=[q, 1 - q]) for name, q in (("a", 0.1), ("b", 0.2))}
    for scores in (None, [fs.wis]):
        with pytest.raises(ValueError, match="different quantile levels"):
            fs.compare(WIDE, fixed, "y", scores=scores, **OPTIONS)


@pytest.mark.parametrize(
    "score",
    [
        *("coverage_90", "width_90", "dispersion", "overprediction", "underprediction"),
        *(fs.dispersion, partial(fs.width, level=0.9)),
    ],
)
def test_what_is_no_loss_is_shown_and_ranks_nothing(score):
    table, *rest = long_quantiles(a=[0.05, 0.95], b=[0.05, 0.95])
    table = changed(table, "v", np.where(np.asarray(table["model"]) == "a", 3, 0.4) * table["v"].to_numpy())
    result = fs.compare(table, *rest, model="model", scores={"other": score, "wis": "wis"}, **OPTIONS)
    own = fs.evaluate(table, *rest, by="model", key="day", scores={"other": score}).table.to_pydict()
    shown = rows(result.table, "other")
    assert list(shown) == list(rows(result.table, "wis"))
    assert [shown[model]["mean"] for model in own["model"]] == pytest.approx(own["other"])
    assert {row[name] for row in shown.values() for name in ("lower", "win_rate", "in_set", "skill")} == {
        None
    }
    assert (result.losses, result.pairs["score"].to_pylist()) == (("wis",), ["wis"])


@pytest.mark.parametrize("scores", ["pit", {"z": fs.normal_score}])
def test_the_pit_is_not_compared(scores):
    with pytest.raises(ValueError, match="is not a loss"):
        compare(scores=scores)


@pytest.mark.parametrize("models", ["ab", "abc"])
@pytest.mark.parametrize("scores", [None, ["wis", "pinball_50"]])
def test_a_forecast_that_lacks_a_quantile_is_counted_and_left_out(models, scores):
    table, *rest = long_quantiles(**dict.fromkeys(models, (0.05, 0.5, 0.95)))
    table = changed(table, "v", np.random.default_rng(0).normal(table["v"], 0.2))
    hurt = (pc.field("model") == "a") & (pc.field("day") == 4)
    found, expected = (
        fs.compare(table.filter(~dropped), *rest, model="model", scores=scores, **OPTIONS)
        for dropped in (hurt & (pc.field("q") == 0.95), hurt)
    )
    assert_same_tables(found, expected, ["pairs", "by_time"])
    assert found.table.drop_columns("n_off_grid") == expected.table.drop_columns("n_off_grid")
    counts = {model: row["n_off_grid"] for model, row in rows(found.table, "wis").items()}
    assert counts == {model: int(model == "a") for model in models}
    assert "'a' and 'b' have different quantile levels or bins at day=4" in found.notes[0]
    assert "n_off_grid" in repr(found)
    assert "n_off_grid" not in repr(expected)


def test_the_grid_of_a_case_is_that_of_most_models_and_else_the_longest():
    usual, short, long = [0.25, 0.75], [0.25], [0.25, 0.5, 0.75]
    # On day 0 a has a level too many, and on day 1 its only rival has one too few.
    levels = {"a": [long, usual], "b": [usual, short], "c": [usual, None]}
    table = pa.table(
        {"day": range(30), "y": np.ones(30)} | {n: own + [usual] * 28 for n, own in levels.items()}
    )
    result = compare(table, {name: fs.Quantiles(values=name, levels=name) for name in levels})
    found = {model: (row["n_off_grid"], row["n_missing"]) for model, row in rows(result.table, "wis").items()}
    assert found == {"a": (1, 0), "b": (1, 0), "c": (0, 1)}
    assert result.table["cases"].to_pylist() == [28] * 3


def test_log_scores_of_histograms_are_compared_only_on_the_same_bins():
    data = WIDE.append_column("edge", pa.array(np.where(np.asarray(WIDE["day"]) == 7, 1.0, 0.0)))
    fixed, moving = (fs.Histogram(probs=[0.5, 0.5], edges=[-9, edge, 9]) for edge in (0, "edge"))
    result = fs.compare(data, {"fixed": fixed, "moving": moving}, "y", **OPTIONS)
    assert "log_score" not in result.scores
    assert "bins at day=7" in result.notes[0]
    assert result.table["cases"][0].as_py() == len(data)
    asked = fs.compare(data, {"fixed": fixed, "moving": moving}, "y", scores="log_score", **OPTIONS)
    assert (asked.table["cases"][0].as_py(), sum(asked.table["n_off_grid"].to_pylist())) == (len(data) - 4, 4)


def test_the_function_log_score_is_checked_like_its_name():
    data = pa.table({"day": range(30), "y": np.zeros(30), "mu": np.zeros(30)})
    models = {"mass": fs.Normal(loc="mu", scale=0), "density": fs.Normal(loc="mu", scale=1)}
    with pytest.raises(ValueError, match="log mass"):
        fs.compare(data, models, "y", scores={"ignorance": fs.log_score}, **OPTIONS)
