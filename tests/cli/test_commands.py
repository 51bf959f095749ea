import csv
import datetime
import io
import json
import math
import os
import shlex
import subprocess
import sys
from contextlib import suppress
from decimal import Decimal

import pyarrow as pa
import pytest

import fastscore as fs
from tests.forecast_tables import NORMAL, forecasts, write, write_partitioned

OPTIONS = ("--forecast", "Normal(loc=mu, scale=sd)", "--observed", "y")


@pytest.fixture
def data(tmp_path):
    return write_partitioned(tmp_path / "data", forecasts())


@pytest.mark.parametrize(
    ("model", "forecast"),
    [
        ("t", "StudentT(df=t_df, loc=t_mu, scale=t_scale)"),
        ("t", "StudentT(df=t_df, loc=t_mu, std=t_sd)"),
        ("norm", "Normal(loc=norm_mu, scale=norm_sd)"),
        ("static", "Normal(loc=static_mu, scale=static_sd)"),
    ],
)
def test_sp500(run, shared_data, model, forecast):
    expected = json.loads((shared_data / "expected.json").read_text())["sp500"]
    arguments = ("evaluate", shared_data / "sp500_garch.parquet", "--forecast", forecast, "--observed", "ret")
    (row,) = json.loads(run(*arguments, "--format", "json")[1])
    assert row["n"] == 4030
    for name in ("crps", "log_score", "pit_histogram"):
        assert row[name] == pytest.approx(expected[f"{model}.{name}"]["value"], rel=1e-12)
    assert {"4030", f"{row['crps']:.6f}", f"{row['log_score']:.6f}"} <= set(run(*arguments)[1].split())


def test_flags_reach_their_keywords(run, data, tmp_path):
    flags = shlex.split(
        "--by model --by 'id' --scores 'pit, crps' --weights sd --bins 3 --threads 1 --format json"
    )
    status, output, errors = run("evaluate", data, *OPTIONS, *flags, "--save", tmp_path / "saved")
    expected = fs.evaluate(
        data, NORMAL, "y", by=["model", "id"], scores=["pit", "crps"], weights="sd", bins=3
    )
    assert (status, json.loads(output), errors) == (0, expected.table.to_pylist(), "")
    assert fs.Summary.load(tmp_path / "saved").table == expected.table


def test_json_is_strict(run, tmp_path):
    keys = {"day": [datetime.date(2020, 1, 2)], "level": [Decimal("0.10")], "x": [math.nan]}
    path = write(tmp_path / "a.parquet", pa.table({**keys, "mu": [0], "sd": [0], "y": [1]}))
    _, output, errors = run("evaluate", path, *OPTIONS, "--by", "day,level,x", "--format", "json")
    (row,) = json.loads(output, parse_constant=pytest.fail)
    assert [row[name] for name in (*keys, "log_score", "crps_std")] == [
        "2020-01-02",
        "0.10",
        "nan",
        "inf",
        None,
    ]
    assert errors == "log_score is infinite in 1 row.\n"


def test_csv_keeps_labels_from_becoming_formulas(run, tmp_path):
    labels = sorted(["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t1", 'plain, "quoted"\r=1'])
    table = forecasts(7).append_column("=label", [labels]).append_column("lead", [[-1] * 7])
    _, output, _ = run(
        "evaluate", write(tmp_path / "a.parquet", table), *OPTIONS, "--by", "=label,lead", "--format", "csv"
    )
    rows = list(csv.DictReader(io.StringIO(output, newline="")))
    assert [row["'=label"] for row in rows] == [*(f"'{label}" for label in labels[:-1]), labels[-1]]
    assert (rows[0]["lead"], rows[0]["crps_std"], sum(json.loads(rows[0]["pit_histogram"]))) == ("-1", "", 1)


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--by", "modle"], 1, "did you mean 'model'"),
        (["--scores", "crsp"], 1, "did you mean 'crps'"),
        (["--forecast", "Normal(loc=0, scale=mu)"], 1, "part-0.parquet"),
        (["--forecast", "Normal(loc=model, scale=1)"], 1, "'model'"),
        (["--forecast", "Normal(\nloc=0"], 1, "cannot read the forecast"),
        (["absent.parquet"], 1, "no such file or folder: absent.parquet"),
        (["--format", "xml"], 2, "--format"),
        (["--treads", "1"], 2, "--threads"),
    ],
)
def test_errors_are_one_line(run, data, flags, status, message):
    result = run("evaluate", data, *OPTIONS, *flags)
    assert result[:2] == (status, "")
    (line,) = result[2].splitlines()
    assert line.startswith("fastscore: error: ")
    assert message in line


def test_the_demo_prints_a_command_that_runs_and_ranks_the_models(run, tmp_path):
    status, output, _ = run("demo", tmp_path / "my demo", "--rows", 40_001)
    (command,) = (line for line in output.splitlines() if line.startswith("fastscore evaluate"))
    rows = {row["model"]: row for row in json.loads(run(*shlex.split(command)[1:], "--format", "json")[1])}
    assert (status, {row["n"] for row in rows.values()}) == (0, {40_001})
    assert min(rows, key=lambda model: rows[model]["crps"]) == "ideal"
    assert rows["ideal"]["crps"] == pytest.approx(1 / math.sqrt(math.pi), rel=0.02)
    assert rows["blunt"]["pit_histogram"] == pytest.approx([0.1] * 10, abs=0.01)
    assert rows["narrow"]["pit_histogram"][0] > 0.2 > 0.08 > rows["student_t"]["pit_histogram"][0]
    assert "is not empty" in run("demo", tmp_path / "my demo")[2]


def test_help_does_not_import_the_engine():
    command = [sys.executable, "-X", "importtime", "-m", "fastscore", "evaluate", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--forecast" in result.stdout
    assert not {"numba", "pyarrow", "numpy"} & set(result.stderr.split())


def test_a_terminal_gets_a_progress_bar_and_a_table_that_fits(data):
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "fastscore", "evaluate", data, *OPTIONS, "--by", "model"]
    shown = b""
    with subprocess.Popen(
        command, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm", "COLUMNS": "80"}
    ):
        os.close(theirs)
        with suppress(OSError):  # how Linux reports that the other end has closed
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    bar, table = shown.decode().split("model", 1)
    assert "1,000 rows" in bar
    assert max(map(len, table.splitlines())) <= 80


def test_evaluating_loads_no_library_that_only_other_jobs_need():
    script = "import sys, fastscore as fs; fs.evaluate; fs.score; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"scipy.stats", "duckdb", "polars", "dask", "pyspark"} & set(loaded)
