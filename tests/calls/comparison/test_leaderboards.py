"""Weights, units, win rates and the order of models that share few cases."""

import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import ttest_rel

import fastscore as fs
from tests.calls.comparison.panels import HUB, MODELS, OPTIONS, STACKED, assert_same_tables, hub, stacked
from tests.calls.comparison.test_compare import CRPS, DAY, WIDE, compare, rows

SITE = WIDE["site"].to_numpy()
UNTIMED = {"time": None, "horizon": None}


def pair_means(a, b, labels, weights):
    """Both models' weighted mean CRPS for each label, on the cases that they share."""
    shared = ~np.isnan(CRPS[a] + CRPS[b]) & (weights > 0)
    masks = [shared & (labels == label) for label in np.unique(labels[shared])]
    return [np.array([np.average(CRPS[name][own], weights=weights[own]) for own in masks]) for name in (a, b)]


@pytest.mark.parametrize("weighting", ["time", "case"])
def test_a_weight_counts_as_copies_of_its_row(weighting):
    copies = WIDE.take(np.repeat(np.arange(len(WIDE)), SITE))
    options = {"weighting": weighting, "baseline": "wide", "scores": ["crps", "rmse", "coverage_90"]}
    weighted, copied = compare(weights="site", **options), compare(copies, **options)
    counts = ["cases", "own_cases", "n_missing"]
    for result in (weighted, copied):
        result.table, result.pairs = result.table.drop_columns(counts), result.pairs.drop_columns("cases")
    assert_same_tables(weighted, copied, ["table", "pairs"])


@pytest.mark.parametrize(
    ("options", "labels"), [({}, DAY), (UNTIMED | {"unit": "day"}, DAY), (UNTIMED, np.arange(len(DAY)))]
)
def test_the_win_rate_is_the_mean_share_of_wins_over_each_rival(options, labels):
    found = rows(compare(**options).table)
    for model in MODELS:
        means = [pair_means(model, rival, labels, np.ones(len(DAY))) for rival in MODELS if rival != model]
        assert found[model]["win_rate"] == pytest.approx(
            np.mean([np.mean(own < rival) for own, rival in means])
        )


def test_a_tie_is_half_a_win():
    for options in ({}, UNTIMED):
        result = compare(forecast={"a": MODELS["good"], "b": MODELS["good"]}, scores="crps", **options)
        assert result.table["win_rate"].to_pylist() == [0.5, 0.5]


def test_units_get_a_paired_t_test_whatever_their_names():
    names = np.char.add("series ", DAY.astype(str))
    result = compare(
        WIDE.append_column("id", pa.array(names)), unit="id", weights="site", scores="crps", **UNTIMED
    )
    for pair in result.pairs.to_pylist():
        expected = ttest_rel(*pair_means(pair["model_a"], pair["model_b"], names, SITE))
        assert (pair["statistic"], pair["pvalue"]) == pytest.approx((expected.statistic, expected.pvalue))
    assert result.by_time.column_names == ["model", "id", "cases", "crps"]


def test_without_a_time_or_unit_there_are_means_and_skills_but_no_test():
    result = compare(baseline="wide", scores="crps", **UNTIMED)
    expected = compare(baseline="wide", scores="crps", weighting="case")
    for name in ("mean", "skill", "relative_skill"):
        np.testing.assert_allclose(result.table[name], expected.table[name])
    assert [result.table[name].null_count for name in ("lower", "skill_lower", "in_set")] == [3] * 3
    assert (result.pairs["pvalue"].null_count, result.pairs["difference"].null_count) == (3, 0)
    assert "Nothing is tested" in result.notes[-1]


@pytest.mark.parametrize("options", [{}, {"by": "region", "weights": "site"}, {"unit": "day"}])
def test_stacked_models_give_the_same_as_side_by_side_without_a_time(options):
    long = fs.compare(stacked(WIDE), STACKED, "y", model="model", key=["day", "site"], reps=50, **options)
    assert_same_tables(long, fs.compare(WIDE, dict(sorted(MODELS.items())), "y", reps=50, **options))


def test_a_skills_interval_holds_it_and_claims_no_more_than_the_pairs_test():
    result = compare(baseline="wide", scores="crps", level=0.995)
    found = rows(result.table)
    assert found["wide"]["skill_lower"] == found["wide"]["skill_upper"] == 0
    for pair in result.pairs.to_pylist():
        if "wide" in pair.values():
            row = found[pair["model_b" if pair["model_a"] == "wide" else "model_a"]]
            assert row["skill_lower"] < row["skill"] < row["skill_upper"]
            assert row["skill_lower"] <= 0 <= row["skill_upper"] or pair["pvalue"] < 0.005


@pytest.mark.parametrize("timing", [OPTIONS | {"key": "site"}, {"key": ["day", "site"]}])
def test_one_wild_forecast_does_not_order_the_table_and_is_named(timing):
    usual, wild = (
        fs.compare(hub(loss), HUB, "y", model="model", scores="crps", **timing) for loss in (0.8, 5.8e12)
    )
    assert usual.table["model"].to_pylist() == ["best", "rival", "baseline", "poor"]
    assert wild.table["model"].to_pylist() == ["best", "baseline", "poor", "rival"]
    skills = {model: row["relative_skill"] for model, row in rows(wild.table).items()}
    assert min(skills, key=skills.get) == "poor"  # the hubs' formula stays as it is
    assert usual.wild_cases == []
    assert "'rival' has a crps" in wild.notes[0]
    assert "day=3, site=1" in wild.notes[0]


def test_a_wild_forecast_is_named_among_models_side_by_side():
    mu = WIDE["wide_mu"].to_numpy().copy()
    row = np.flatnonzero(~np.isnan(sum(CRPS.values())))[0]
    mu[row] = 1e9
    (note,) = compare(WIDE.set_column(6, "wide_mu", pa.array(mu)), key="site", scores="crps").wild_cases
    assert note.startswith("'wide' has a crps")
    assert f"at day={DAY[row]}, site={SITE[row]}." in note


def test_the_one_case_that_all_share_does_not_order_the_table():
    losses = np.tile([1.0, 2.0, 3.0], (60, 1))
    losses[np.arange(60), np.arange(60) % 3], losses[0] = np.nan, [3, 2, 1]
    table = pa.table({"day": range(60), "y": np.zeros(60), **dict(zip("abc", losses.T, strict=True))})
    result = compare(
        table, {name: fs.Normal(loc=name, scale=1) for name in "cba"}, scores=["crps", "log_score"]
    )
    assert result.table["model"].to_pylist() == [*"abc", *"abc"]
    assert result.table["note"][0].as_py().startswith("few cases are shared by all models")
