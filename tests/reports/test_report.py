"""What a report says. test_browser.py checks how it looks, and test_plots.py the drawing."""

import re
import shlex
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

import fastscore as fs
from fastscore.reports import pictures
from fastscore.reports.settings import _described
from tests.calls.comparison.panels import HUB, hub
from tests.cli.conftest import run  # noqa: F401
from tests.engines.clusters import on_spark, to_spark
from tests.forecast_tables import NORMAL, true_scores, write
from tests.reports.panels import MODELS, TIMED, changed, panel, words

DATA = panel()


@pytest.fixture(autouse=True)
def unrendered(monkeypatch):
    """Plots are still drawn on their axes. Making images of them is the slow part."""
    monkeypatch.setattr(pictures.Figure, "savefig", lambda *_, **__: None)


def report(data=DATA, forecast=MODELS, **options):
    return fs.report(data, forecast, "y", **TIMED, reps=100, **options)


def test_it_leads_with_the_answer_and_ends_with_the_settings(tmp_path):
    result = report(output=tmp_path / "r.html", seed=7, bins=5, metadata={"vintage": "2024-03"})
    ideal, narrow = (true_scores(changed(DATA, "sd", DATA[name]))["crps"] for name in ("sd", "half"))
    lower, upper = fs.stats.diebold_mariano(narrow, ideal).interval
    assert result.findings[0] == (
        f"ideal is ahead of narrow on crps by {100 - 100 * ideal.mean() / narrow.mean():.2g}%, and the "
        f"advantage is clear. Mean crps {ideal.mean():.4f} against {narrow.mean():.4f}, on 200 shared cases. "
        f"The advantage is {np.mean(narrow - ideal):.4f} (95% interval {lower:.4f} to {upper:.4f}; "
        "p < 0.0001)."
    )
    assert result.findings[2].startswith("narrow: looks too narrow")
    assert result.findings[3].startswith("ideal: no clear sign of miscalibration")
    text = words((tmp_path / "r.html").read_text(encoding="utf-8"))
    limits = ["error of estimating the models", "the future will be like the past"]
    settings = ["vintage 2024-03", "Normal(loc='mu', scale='half')", "horizon 1", "bins 5", "seed 7"]
    in_order = [*result.findings, *limits, "infinite crps", *settings, fs.__version__]
    places = [text.rindex(part) for part in in_order]
    assert places == sorted(places)


def test_a_lead_within_the_noise_is_not_called_clear():
    data = changed(DATA, "half", np.resize([0.98, 1.02], 200))
    assert "but that could be chance" in report(data).findings[0]


def test_equal_models_are_level():
    assert "ideal and narrow are level on crps" in report(changed(DATA, "half", DATA["sd"])).findings[0]


def test_infinite_means_rank_nothing():
    assert "cannot be ranked" in report(changed(DATA, "y", [np.inf, *DATA["y"].to_pylist()[1:]])).findings[0]


def test_close_means_get_the_digits_that_tell_them_apart():
    lead = report(changed(DATA, "half", np.full(200, 1.00001))).findings[0]
    first, second = re.search(r"Mean crps (\S+) against (\S+),", lead).groups()
    assert float(first) < float(second)


def test_models_without_a_loss_in_common_are_said_to_be_unranked():
    assert report(scores="width_90").findings[0].startswith("The models are not ranked")


def test_groups_with_like_names_stay_apart():
    data = changed(DATA, "site", [None, "None"] * 100)
    assert [finding.split(":")[0] for finding in report(data, by="site").findings[:2]] == [
        "None",
        "site null",
    ]


def test_models_that_never_meet_are_not_ranked():
    odd = np.arange(200) % 2 == 1
    data = changed(changed(DATA, "sd", np.where(odd, 1, np.nan)), "half", np.where(odd, np.nan, 1))
    assert report(data).findings[0].startswith("The models cannot be ranked by crps")


def test_missing_invalid_and_infinite_rows_are_counted():
    data = changed(DATA, "half", [None, None, None, -1.0, -1.0, 0.0, *[1.1] * 194])
    result = report(data, on_invalid="null", scores=["log_score", "coverage_90"])
    assert "ideal is ahead of narrow on log_score; the advantage cannot be tested" in result.findings[0]
    assert [finding.split(".")[0] for finding in result.findings[-3:]] == [
        "Left out: 3 forecasts with a missing parameter or outcome (narrow)",
        "Left out: 2 forecasts with an invalid value (narrow)",
        "An infinite log_score in 1 forecast (narrow)",
    ]
    assert "infinite coverage_90 ideal 200 0 0 0 0 narrow 195 3 2 1 0" in words(result.html)


def test_a_forecast_that_lacks_a_quantile_is_told_of_and_parts_of_the_wis_rank_nothing():
    levels, wide = [[0.25, 0.75]] * 200, [[-9.0, 9.0]] * 199
    data = DATA.append_column("q", pa.array(levels)).append_column("r", pa.array([[0.25], *levels[1:]]))
    data = data.append_column("v", pa.array([[-9.0], *wide]))
    models = {"sharp": fs.Quantiles(values="q", levels="q"), "vague": fs.Quantiles(values="v", levels="r")}
    findings = report(data, models, scores=["overprediction", "wis"]).findings
    assert findings[0].startswith("sharp is ahead of vague on wis")
    assert findings[-1].startswith("Not compared: 1 forecast with other quantile levels")
    assert findings[-1].endswith("(vague).")


def test_forecasts_and_outcomes_may_have_the_same_column_name():
    quantiles = {"a": {0.25: -0.7, 0.75: 0.7}, "b": {0.25: 1.0, 0.75: 2.0}}
    hub = pa.Table.from_pylist(
        [
            {"model": model, "day": day, "q": level, "y": value}
            for model, own in quantiles.items()
            for day in range(30)
            for level, value in own.items()
        ]
    )
    options = {"model": "model", "truth": DATA.select(["day", "y"]), "on": "day"}
    apart = report(hub.rename_columns({"y": "v"}), fs.Quantiles(values="v", levels="q"), **options)
    assert report(hub, fs.Quantiles(values="y", levels="q"), **options).findings == apart.findings


@on_spark
def test_spark_gives_the_same_findings(spark):
    data = panel(40)
    found = report(to_spark(spark, data), scores="crps")
    assert found.findings == report(data, scores="crps").findings
    assert "a pyspark DataFrame" in words(found.html)


def test_without_a_time_nothing_is_claimed_to_be_tested():
    findings = fs.report(DATA, MODELS, "y").findings
    assert findings[0].startswith("ideal has the lowest mean crps")
    assert "narrow is furthest from a flat histogram" in findings[-1]
    assert "untested" in findings[-1]


def test_without_a_time_means_over_different_cases_rank_nothing():
    data = changed(DATA, "half", [None, *[0.4] * 199])
    assert fs.report(data, MODELS, "y").findings[0].endswith("different cases, so none is ahead.")


@pytest.mark.parametrize("options", [{}, TIMED])
def test_data_with_nothing_to_score_gives_a_page_that_says_so(options):
    data = changed(DATA, "y", np.full(200, np.nan))
    assert fs.report(data, NORMAL, "y", by="site", **options).findings[0] == "No row could be scored."


def test_event_forecasts_get_reliability_diagrams():
    data = pa.table({"day": range(40), "p": np.linspace(0.1, 0.9, 40), "y": [0, 0, 1, 1] * 10})
    assert 'alt="Reliability diagram"' in fs.report(data, fs.Bernoulli(p="p"), "y", **TIMED).html


def test_quantiles_get_their_own_intervals_and_a_plot_of_their_levels():
    levels = [0.025, 0.1, 0.9, 0.975]
    page = fs.report(DATA, fs.Quantiles(values=[-2.8, -1.8, 1.8, 2.8], levels=levels), "y", **TIMED).html
    assert 'alt="Coverage of each level"' in page
    assert 'alt="PIT histogram"' not in page
    assert "coverage_80" in page
    assert "coverage_95" in page


def test_weights_decide_who_is_ahead():
    day, site = np.divmod(np.arange(120), 2)
    noise = np.random.default_rng(0).normal(0, 0.05, (2, 120))
    columns = {"a": np.where(site, 3, 0) + noise[0], "b": 1 + noise[1], "w": np.where(site, 0.1, 1)}
    data = pa.table({"day": day, "y": np.zeros(120), **columns})
    models = {name: fs.Normal(loc=name, scale=1) for name in "ab"}
    assert report(data, models).findings[0].startswith("b is ahead of a")
    assert report(data, models, weights="w").findings[0].startswith("a is ahead of b")


def test_models_are_tested_across_units_or_only_ranked():
    tested = fs.report(DATA, MODELS, "y", unit="day", scores=["coverage_90", "crps"], reps=100)
    assert re.match("ideal is ahead of narrow on crps .* is clear", tested.findings[0])
    assert "cannot be tested" in fs.report(DATA, MODELS, "y", baseline="narrow").findings[0]


def test_a_wild_forecast_is_named_and_decides_nothing():
    found = report(hub(5.8e12), HUB, model="model", key="site", baseline="baseline").findings
    assert found[0].startswith("best is ahead of")
    assert any("'rival' has a crps" in finding and "day=3, site=1" in finding for finding in found)


def test_a_stream_is_never_read_twice_as_if_it_were_empty():
    assert fs.report(DATA.to_reader(), NORMAL, "y").findings == fs.report(DATA, NORMAL, "y").findings
    with pytest.raises(ValueError, match="reads the data twice"):
        fs.report(DATA.to_reader(), MODELS, "y")


def test_the_settings_hold_no_password():
    assert _described(["s3://me:se/cret@bucket/a?token=1", "b?.csv"]) == "s3://bucket/a, b?.csv"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": "data.csv"}, r"must end in \.html"),
        ({"output": "absent/r.html"}, "no folder absent"),
        ({"time": "day"}, "go together"),
        ({"kernel": "bartlett"}, "need time="),
        ({"basline": "ideal"}, "unexpected keyword"),
        ({"metadata": "2024"}, "takes a dict"),
        ({"by": "model"}, "names the models"),
        ({"model": "site"}, "or one forecast and the model= column"),
        ({"unit": "site", **TIMED}, "not both"),
    ],
)
def test_bad_arguments_are_refused_before_the_data_is_read(options, message):
    with pytest.raises((ValueError, TypeError, OSError), match=message):
        fs.report("no such file.parquet", MODELS, "y", **options)


def test_the_command(run, tmp_path):  # noqa: F811
    arguments = [write(tmp_path / "d.parquet", DATA), "--observed", "y", "--output", tmp_path / "r.html"]
    arguments += ["--forecast", "Normal(loc=mu, scale=sd)", "--metadata"]
    status, output, _ = run("report", *arguments, "window=a=b")
    assert (status, output.split(". ")[0]) == (0, f"The mean crps is {true_scores(DATA)['crps'].mean():.4f}")
    assert "window a=b" in words((tmp_path / "r.html").read_text(encoding="utf-8"))
    assert "NAME=VALUE" in run("report", *arguments, "window")[2]


def test_the_demo_offers_a_command_that_runs(run, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    offer = run("demo", "my demo", "--rows", 3000)[1].splitlines()[-1]
    status, output, _ = run(*shlex.split(offer)[1:], "--reps", 50)
    assert (status, output.split(" of ")[0]) == (0, "ideal is ahead")
    assert (tmp_path / "report.html").exists()


def test_without_the_extra_the_error_names_it():
    code = "import sys; sys.modules['matplotlib'] = None; import fastscore as fs; fs.report(0, 0, 0)"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "install fastscore with its extra 'plot'" in error.splitlines()[-1]
