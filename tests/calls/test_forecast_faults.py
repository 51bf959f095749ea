"""Crossing quantiles and infinite losses show in every result."""

import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from scipy.special import ndtri

import fastscore as fs
from fastscore.cli.evaluate import evaluate

LEVELS = [0.05, 0.25, 0.5, 0.75, 0.95]
DAYS = 300
SOUND, REVERSED = (fs.Quantiles(values=name, levels=LEVELS) for name in ("sound", "reversed"))


@pytest.fixture(scope="module")
def table():
    """`reversed` crosses in each of the 200 rows of site b, of which one has no outcome."""
    y = np.random.default_rng(3).normal(size=DAYS)
    y[-1] = np.nan
    sound = [ndtri(LEVELS)] * DAYS
    return pa.table(
        {
            "day": range(DAYS),
            "site": ["a"] * 100 + ["b"] * 200,
            "y": y,
            "sound": sound,
            "reversed": sound[:100] + [values[::-1] for values in sound[100:]],
        }
    )


def test_a_summary_counts_the_scored_forecasts_that_cross(table, tmp_path):
    summary = fs.evaluate(table, REVERSED, "y", by="site")
    assert summary.crossing_by_group.tolist() == [0, 199]
    assert "199 forecasts have crossing quantiles" in repr(summary)
    assert "crossing" in summary._repr_html_()
    summary.save(tmp_path / "summary.parquet")
    merged = fs.Summary.load(tmp_path / "summary.parquet") + pickle.loads(pickle.dumps(summary))
    assert merged.crossing == 398
    assert fs.evaluate(table, SOUND, "y").notes == []


def test_crossing_goes_by_level_and_ties_do_not_cross():
    table = pa.table(
        {
            "levels": [[0.9, 0.1], [0.9, 0.1], [0.1, 0.5, 0.9], [0.5]],
            "values": [[3.0, 1.0], [1.0, 3.0], [2.0, 2.0, 2.0], [1.0]],
            "row": range(4),
        }
    )
    forecast = fs.Quantiles(values="values", levels="levels")
    assert fs.evaluate(table, forecast, "row", by="row").crossing_by_group.tolist() == [0, 1, 0, 0]
    mixed = fs.ByFamily("row", {0: forecast, 1: forecast, 2: fs.Normal(loc=0, scale=1), 3: forecast})
    assert fs.evaluate(table, mixed, "row", scores="pit").crossing == 1


def test_the_command_line_says_so(table, tmp_path):
    pq.write_table(table, path := tmp_path / "forecasts.parquet")
    forecast = f"Quantiles(values=reversed, levels={LEVELS})"
    result = CliRunner().invoke(evaluate, [str(path), "--forecast", forecast, "--observed", "y"])
    assert "199 forecasts have crossing quantiles" in result.output


def test_a_diagnosis_names_the_groups(table):
    diagnosis = fs.diagnose(table, REVERSED, "y", time="day", horizon=1, by="site", seed=1)
    sound, crossing = diagnosis.table["hint"].to_pylist()
    assert "crossing" not in sound
    assert "crossing" in crossing
    assert "No clear sign" not in crossing
    assert "199 forecasts have crossing quantiles" in repr(diagnosis)


def test_a_comparison_and_a_report_name_the_model(table):
    timing = {"time": "day", "horizon": 1}
    models = {"reversed": REVERSED, "sound": SOUND}
    stacked = pa.concat_tables(
        pa.table({"model": [name] * DAYS, "day": table["day"], "y": table["y"], "sound": table[name]})
        for name in models
    )
    for data, forecast, model in [(table, models, None), (stacked, SOUND, "model")]:
        text = repr(fs.compare(data, forecast, "y", model=model, **timing))
        assert "199 forecasts have crossing quantiles, scored as given (reversed: 199)" in text
    findings = fs.report(table, models, "y", **timing).findings
    assert "Crossing quantiles in 199 forecasts (reversed). They are scored as given." in findings


@pytest.mark.parametrize("rival", [0.4, 0.0])
def test_infinite_losses_give_no_skill(rival):
    table = pa.table({"day": range(40), "y": [0, 1] * 20})
    models = {"sure": fs.Bernoulli(p=1.0), "rival": fs.Bernoulli(p=rival)}
    result = fs.compare(table, models, "y", time="day", horizon=1, scores="log_score", baseline="sure")
    for row in result.table.to_pylist():
        assert row["relative_skill"] is row["scaled_skill"] is row["skill"] is None
        assert "a skill needs" in row["note"]
