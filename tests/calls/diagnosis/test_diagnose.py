import json
import pickle

import numpy as np
import pyarrow as pa
import pytest
from scipy.special import ndtr

import fastscore as fs
from fastscore.calls.diagnosis.reduction import Reducer
from fastscore.columns.origin import Origin
from fastscore.scoring.plan import Plan
from fastscore.stats.calibration.batteries import panel_batteries
from fastscore.stats.calibration.panels import COMPONENTS, smooth_components
from tests.engines.clusters import on_dask, on_spark, to_dask, to_spark
from tests.forecast_tables import NORMAL, write
from tests.verdict_simulations import errors, panel_errors


def table_of(z, **columns):
    """Standard normal forecasts of `z`, which has a column for each time."""
    z = np.atleast_2d(z)
    times = np.tile(np.arange(z.shape[1]), len(z))
    return pa.table({"t": times, "y": z.ravel(), "mu": np.zeros(z.size), "sd": np.ones(z.size), **columns})


def shuffled(table, batch_rows=97):
    mixed = table.take(np.random.default_rng(0).permutation(len(table)))
    return pa.RecordBatchReader.from_batches(table.schema, mixed.to_batches(batch_rows))


def diagnose(data, forecast=NORMAL, **keywords):
    return fs.diagnose(data, forecast, "y", **{"time": "t", "horizon": 1} | keywords)


def pvalues(battery):
    return pytest.approx({name: test.pvalue for name, test in battery.tests.items()}, rel=1e-6, nan_ok=True)


def found(diagnosis):
    return {name: test.pvalue for name, test in diagnosis.groups[0].battery.tests.items()}


def mixed_table():
    """A series with gaps, a panel, and a group with no outcome."""
    rng = np.random.default_rng(1)
    series = np.where(np.arange(100) % 9, errors(rng, 1, (100,)), np.nan)
    z = np.vstack([series, panel_errors(rng, 1)[:10], np.full(100, np.nan)])
    return table_of(z, g=np.repeat(["series", *["panel"] * 10, "empty"], 100))


def assert_same(one, other):
    for ours, theirs in ((one.table, other.table), (one.tests, other.tests)):
        for row, expected in zip(ours.to_pylist(), theirs.to_pylist(), strict=True):
            assert row == {
                name: pytest.approx(value) if isinstance(value, float | list) else value
                for name, value in expected.items()
            }


@pytest.mark.parametrize("horizon", [1, 4])
def test_a_series_in_any_order_gets_the_default_tests_with_its_gaps_in_place(horizon):
    z = errors(np.random.default_rng(2), horizon)
    z[[5, 6, 100]] = np.nan
    diagnosis = diagnose(shuffled(table_of(z)), horizon=horizon)
    assert found(diagnosis) == pvalues(fs.stats.calibration_tests(z=z, horizon=horizon))
    (row,), (group,) = diagnosis.table.to_pylist(), diagnosis.groups
    assert (row["n"], row["n_missing"], row["times"], row["gaps"]) == (247, 3, 247, 3)
    assert row["width_90"] == pytest.approx(3.2897073)
    assert np.asarray(group.series["z"]) == pytest.approx(z[~np.isnan(z)])
    assert group.histogram.band == pytest.approx(fs.stats.pit_histogram(z=z, horizon=horizon).band)
    assert group.correlogram.acf == pytest.approx(fs.stats.correlogram(z=z, horizon=horizon).acf)


@pytest.mark.parametrize("horizon", [1, 4])
@pytest.mark.parametrize("arrange", [shuffled, lambda table: table.to_reader(100), lambda table: table])
def test_a_panel_is_tested_on_its_means_at_each_time(horizon, arrange):
    z = panel_errors(np.random.default_rng(3), horizon)
    diagnosis = diagnose(arrange(table_of(z)), horizon=horizon)
    means = [each.mean(axis=0)[None] for each in smooth_components(ndtr(z), ndtr(z))]
    (battery,) = panel_batteries(dict(zip(COMPONENTS, means, strict=True)), np.full((1, 100), 50.0), horizon)
    assert found(diagnosis) == pvalues(battery)
    group = diagnosis.groups[0]
    assert group.histogram.counts.tolist() == np.histogram(ndtr(z), 10, (0, 1))[0].tolist()
    assert group.histogram.effective_n[0] < z.size / 2
    assert np.asarray(group.series["pit"]) == pytest.approx(ndtr(z).mean(axis=0))


def test_copies_of_a_row_are_no_more_evidence_than_the_row():
    z = errors(np.random.default_rng(4), 1)
    few, many = (diagnose(table_of(np.tile(z, (copies, 1)))) for copies in (2, 40))
    assert found(few) == pytest.approx(found(many))
    assert many.groups[0].histogram.effective_n == pytest.approx(250, rel=0.01)


def test_each_horizon_of_a_column_is_its_own_series():
    rng = np.random.default_rng(5)
    z = np.vstack([errors(rng, 4), errors(rng, 1)])
    diagnosis = diagnose(table_of(z, h=np.repeat([4, 1], 250)), horizon="h")
    assert [(group.key, group.panel) for group in diagnosis.groups] == [({"h": 1}, False), ({"h": 4}, False)]
    assert diagnosis.groups[1].battery.pvalue == pytest.approx(
        fs.stats.calibration_tests(z=z[0], horizon=4).pvalue
    )


@pytest.mark.parametrize("rows", [1, 5])
@pytest.mark.parametrize(
    ("bias", "spread", "hint"),
    [
        (0, 1, "No clear sign of miscalibration."),
        (1.5, 1, "Looks biased (outcomes lie above the forecasts)."),
        (-20, 1, "Looks biased (outcomes lie below the forecasts)."),
        (0, 1.5, "Looks too narrow (too many outcomes in the tails)."),
        (0, 0.7, "Looks too wide (too many outcomes near the centre)."),
    ],
)
def test_the_hint_names_the_fault_and_the_table_its_size(rows, bias, spread, hint):
    z = bias + spread * errors(np.random.default_rng(6), 1, (rows, 1000))
    (row,) = diagnose(table_of(z)).table.to_pylist()
    assert row["hint"] == hint
    if bias > -20:
        assert (row["bias"], row["spread"]) == pytest.approx((bias, spread), abs=0.1)


def test_a_tiny_fault_in_many_rows_is_rejected_and_shown_to_be_tiny():
    diagnosis = diagnose(table_of(0.02 + errors(np.random.default_rng(7), 1, (1000, 300))))
    assert diagnosis.groups[0].battery.pvalue < 1e-10
    assert diagnosis.groups[0].hint.startswith("Looks nearly right outside the far tails: 0.")
    assert diagnosis.tests.to_pylist()[0]["effect"] == pytest.approx(0.02, abs=0.005)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("horizon", [1, 3])
@pytest.mark.parametrize(
    "z",
    [
        [],
        [0.3],
        [np.nan] * 5,
        [0.0] * 50,
        [np.inf] * 50,
        [[0.1], [0.5]],
        np.zeros((3, 50)),
        np.full((2, 50), 99.0),
    ],
)
def test_too_little_or_constant_data_never_gives_a_nan_without_a_reason(z, horizon):
    diagnosis = diagnose(table_of(z), horizon=horizon)
    (row,) = diagnosis.table.to_pylist()
    assert row["pvalue"] is not None or row["hint"].startswith("Not tested: ")
    assert all(test["pvalue"] is not None or test["note"] for test in diagnosis.tests.to_pylist())
    assert "NaN" not in json.dumps(diagnosis.table.to_pylist() + diagnosis.tests.to_pylist())
    assert row["hint"] in repr(diagnosis)


def test_a_short_panel_is_told_how_many_times_it_needs_and_how_far_off_it_looks():
    z = 5 * np.random.default_rng(0).normal(size=(40, 11))
    assert diagnose(table_of(z), horizon=3).groups[0].faults == ("too narrow",)
    hint = diagnose(table_of(z), horizon=4).groups[0].hint
    assert hint.startswith("Not tested: found 11 times, and a panel needs 13 at a horizon of 4.")
    assert f"90% intervals cover {np.mean(abs(z) < 1.644854):.1%}" in hint
    assert f"spread is {z.std():.2f}" in hint


def test_bias_spread_and_tails_are_those_of_the_normal_scores():
    z = np.random.default_rng(0).standard_t(4, (4, 500))
    for table in (table_of(z), table_of(z.ravel())):
        (row,) = diagnose(table).table.select(["bias", "spread", "below_1", "above_99"]).to_pylist()
        assert list(row.values()) == pytest.approx(
            [z.mean(), z.std(), np.mean(z < -2.326348), np.mean(z > 2.326348)]
        )


def test_a_tiny_autocorrelation_in_many_rows_is_no_fault():
    (group,) = diagnose(table_of(errors(np.random.default_rng(0), 1, (200_000,), 0.02))).groups
    assert group.battery.pvalue < 1e-6
    assert group.hint.startswith("Looks nearly right")


def test_the_sp500s_static_normal_has_thin_tails_and_is_not_too_wide(shared_data):
    forecast = fs.Normal(loc="static_mu", scale="static_sd")
    (group,) = fs.diagnose(
        shared_data / "sp500_garch.parquet", forecast, "ret", time="date", horizon=1
    ).groups
    assert (round(group.spread, 2), round(group.below_1, 4)) == (1.18, 0.0256)
    assert group.hint.startswith("Has tails too thin (2.6% of outcomes lie below the 1% quantile")
    assert "too wide" not in group.hint


@pytest.mark.parametrize("series", [1, 20])
def test_a_small_ensemble_does_not_understate_its_faults(series):
    draws = np.random.default_rng(0).standard_normal((5, series, 20_000 // series))
    table = table_of(0.5 + 1.5 * draws[0], **{f"m{n}": draws[n].ravel() for n in range(1, 5)})
    (group,) = diagnose(table, fs.Ensemble(members=[f"m{n}" for n in range(1, 5)]), seed=0).groups
    assert (group.bias, group.spread) == pytest.approx((0.5, 1.5), abs=0.05)
    assert group.faults == ("biased", "too narrow")


@pytest.mark.parametrize("series", [1, 20])
def test_overdispersed_counts_with_the_right_mean_are_not_biased(series):
    y = np.random.default_rng(0).negative_binomial(3, 0.5, (series, 10_000 // series))
    (group,) = diagnose(table_of(y), fs.Poisson(mean=3), seed=0).groups
    assert group.bias == pytest.approx((y.mean() - 3) / np.sqrt(3))
    assert "too narrow" in group.faults
    assert "biased" not in group.faults


def test_a_small_ensemble_is_told_what_coverage_to_expect():
    draws = np.random.default_rng(0).standard_normal((11, 4000))
    table = table_of(draws[0], **{f"m{n}": draws[n] for n in range(1, 11)})
    diagnosis = diagnose(table, fs.Ensemble(members=[f"m{n}" for n in range(1, 11)]), seed=0)
    assert diagnosis.table["coverage_90"][0].as_py() == pytest.approx(9 / 11, abs=0.02)
    assert "An ideal ensemble of 10 members has coverage_50 = 0.45 and coverage_90 = 0.82." in repr(diagnosis)
    assert diagnosis.groups[0].faults == ()


def test_groups_of_every_kind_lie_side_by_side_and_the_result_pickles():
    diagnosis = pickle.loads(pickle.dumps(diagnose(mixed_table(), by="g")))
    assert diagnosis.table["n_missing"].to_pylist() == [100, 0, 12]
    assert diagnosis.table["hint"][0].as_py() == "Not tested: every row is missing, invalid or of weight 0."
    assert [group.panel for group in diagnosis.groups] == [False, True, False]
    assert_same(diagnosis, diagnose(shuffled(mixed_table()), by="g", threads=1))
    assert "<th>coverage_90</th>" in diagnosis._repr_html_()
    assert diagnose(mixed_table().slice(0, 0), by="g").tests.num_rows == 0


def test_weights_shape_the_histogram_as_in_evaluate_and_weight_zero_is_a_gap():
    table = mixed_table()
    weights = np.random.default_rng(8).random(len(table))
    weights[[1, 2, 3]] = [0, np.nan, -1]
    diagnosis = diagnose(table.append_column("w", pa.array(weights)), by="g", weights="w", on_invalid="null")
    for group, shares in zip(
        diagnosis.groups[1:], diagnosis.table["pit_histogram"].to_pylist()[1:], strict=True
    ):
        assert group.histogram.shares == pytest.approx(shares)
    assert diagnosis.table.select(["n", "n_invalid", "times"]).to_pylist()[2] == {
        "n": 86,
        "n_invalid": 1,
        "times": 85,
    }


def event_table():
    rng = np.random.default_rng(9)
    p = rng.integers(1, 100, 300) / 100
    return pa.table({"t": np.arange(300), "p": p, "y": rng.random(300) < p})


def test_draws_are_those_of_score_and_repeats_show_their_range():
    table, forecast = event_table(), fs.Binomial(n=2, p="p")
    table = table.set_column(2, "y", table["y"].cast(pa.float64()))
    diagnosis = diagnose(shuffled(table), forecast, seed=3, repeats=4)
    (group,), (row,) = diagnosis.groups, diagnosis.table.to_pylist()
    scored = fs.score(table, forecast, "y", scores="pit", key="t", seed=3)
    assert np.asarray(group.series["pit"]) == pytest.approx(np.asarray(scored["pit"]), rel=1e-12)
    assert [battery.seed for battery in group.draws] == [3, 4, 5, 6]
    assert row["pvalue_min"] == min(battery.pvalue for battery in group.draws) < row["pvalue_max"]
    assert group.histogram.shares == pytest.approx(row["pit_histogram"])
    fresh = diagnose(table, forecast)
    assert f"seed {fresh.seed}" in repr(fresh)
    assert found(diagnose(table, forecast, seed=fresh.seed)) == found(fresh)


def test_event_forecasts_get_corp():
    table = event_table()
    (row,) = diagnose(shuffled(table), fs.Bernoulli(p="p")).table.to_pylist()
    expected = fs.stats.corp(table["y"], table["p"])
    assert (row["miscalibration"], row["discrimination"]) == pytest.approx(
        (expected.miscalibration, expected.discrimination)
    )


def test_quantiles_are_diagnosed_with_whichever_intervals_they_have():
    z = errors(np.random.default_rng(12), 1)
    forecast = fs.Quantiles(values=[-0.3, 0.0, 0.3], levels=[0.25, 0.5, 0.75])
    diagnosis = diagnose(table_of(z), forecast, seed=0)
    (row,) = diagnosis.table.to_pylist()
    assert (row["n"], row["width_50"], row["width_90"]) == (250, pytest.approx(0.6), None)
    assert row["hint"].startswith("Looks too narrow")
    assert "lacks its ends" in repr(diagnosis)


def test_it_takes_the_inputs_of_evaluate(tmp_path):
    table = table_of(errors(np.random.default_rng(10), 1, (2, 60)), g=np.repeat(["a", "b"], 60))
    path = write(tmp_path / "forecasts.parquet", table.drop_columns("y"))
    joined = diagnose(path, truth=table.select(["g", "t", "y"]), on=["g", "t"], where="g = b", scores="crps")
    assert_same(joined, diagnose(table.slice(60).to_pandas(), scores="crps"))


def test_what_leaves_a_worker_grows_with_the_times_and_not_with_the_rows():
    reducer = Reducer(Plan(NORMAL, "y", ["pit"]), (), "t", None, 10)
    batches = table_of(np.random.default_rng(11).normal(size=(2000, 20))).to_batches(20_000)
    assert len(pickle.dumps(reducer(batches[0], Origin()) + reducer(batches[1], Origin()))) < 8000


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"horizon": 0}, "horizon, in time steps, must be a whole number"),
        ({"horizon": None}, "horizon, in time steps, must be a whole number"),
        ({"horizon": "h"}, "unknown column 'h'"),
        ({"time": "tt"}, "unknown column 'tt'"),
        ({"by": "t"}, "cannot also define groups"),
        ({"by": "spread"}, "two columns named 'spread'"),
        ({"repeats": 0}, "repeats must be"),
        ({"horizon": "y"}, "column 'y'.*not 0.1"),
    ],
)
def test_bad_arguments_are_named(keywords, message):
    with pytest.raises(ValueError, match=message):
        diagnose(table_of([0.1, 0.2], spread=[1, 1]), **keywords)


@pytest.mark.parametrize(
    ("model", "forecast"),
    [
        ("static", fs.Normal(loc="static_mu", scale="static_sd")),
        ("norm", fs.Normal(loc="norm_mu", scale="norm_sd")),
        ("t", fs.StudentT(df="t_df", loc="t_mu", scale="t_scale")),
    ],
)
def test_the_berkowitz_statistics_of_the_sp500(shared_data, model, forecast):
    expected = json.loads((shared_data / "expected.json").read_text())["sp500"]
    (group,) = fs.diagnose(
        shared_data / "sp500_garch.parquet", forecast, "ret", time="date", horizon=1
    ).groups
    assert group.battery["berkowitz"].statistic == pytest.approx(
        expected[f"{model}.berkowitz_lr"]["value"], rel=1e-5
    )
    assert group.effects["anderson_darling"].size == pytest.approx(
        expected[f"{model}.pit_ks_statistic"]["value"], rel=1e-8
    )


@on_dask
def test_dask_gives_the_same_diagnosis(client):
    assert_same(diagnose(to_dask(mixed_table(), 5), by="g"), diagnose(mixed_table(), by="g"))


@on_spark
def test_spark_gives_the_same_diagnosis(spark):
    assert_same(diagnose(to_spark(spark, mixed_table(), 3), by="g"), diagnose(mixed_table(), by="g"))


@pytest.mark.parametrize(("series", "horizon"), [(1, 1), (1, 4), (3, 1)])
def test_the_hint_tells_of_outcomes_that_were_ruled_out(series, horizon):
    z = np.random.default_rng(0).standard_normal((series, 200))
    z[0, 5] = np.inf
    (group,) = fs.diagnose(table_of(z), NORMAL, "y", time="t", horizon=horizon).groups
    assert "ruled out" in group.hint


def test_the_time_is_part_of_a_long_tables_key():
    day, member = np.divmod(np.arange(120), 4)
    data = pa.table({"day": day, "member": member, "value": np.cos(np.arange(120)), "y": np.sin(day)})
    forecast = fs.Ensemble(members="value", member_id="member")
    plain, keyed = (
        fs.diagnose(data, forecast, "y", time="day", horizon=1, seed=1, key=key) for key in (None, "day")
    )
    assert plain.table == keyed.table
    assert plain.table["n"].to_pylist() == [30]
