"""The FluSight hub as it is published, from one command each."""

import json

import pyarrow as pa
import pytest
from click.testing import CliRunner
from pyarrow import csv

import fastscore as fs
from fastscore.cli import commands

JOB = [
    "--forecast=Quantiles(values=value, levels=output_type_id)",
    "--observed=value",
    "--partitions=model_id",
    "--on=location,target_end_date=date",
    "--where=target='wk inc flu hosp' and output_type=quantile",
]
KEY = ["model_id", "reference_date", "location", "horizon"]


@pytest.fixture
def hub(shared_data):
    return shared_data / "flusight"


def run(hub, command, *flags):
    places = [str(hub / "model-output"), f"--truth={hub / 'target-data'}"]
    return CliRunner().invoke(commands, [command, *places, *JOB, *flags], catch_exceptions=False).stdout


def check(rows, hub, name):
    expected = json.loads((hub.parent / "expected.json").read_text())["flusight"]
    found = {f"{row['model_id']}.{key}": row[own] for row in rows for key, own in (("n", "n"), (name, "wis"))}
    wanted = {key: entry["value"] for key, entry in expected.items() if key.endswith((".n", f".{name}"))}
    assert found == pytest.approx(wanted, rel=1e-9)


@pytest.mark.parametrize(("name", "flags"), [("wis", []), ("wis_log1p", ["--transform=log1p"])])
def test_every_value(hub, name, flags):
    printed = run(hub, "evaluate", f"--key={','.join(KEY[1:])}", "--by=model_id", "--format=json", *flags)
    check(json.loads(printed), hub, name)


def test_a_report(hub, tmp_path):
    flags = ["--model=model_id", "--key=location", "--time=reference_date", "--horizon=horizon"]
    assert "UMass-flusion" in run(hub, "report", *flags, f"--output={tmp_path / 'hub.html'}")
    assert "Coverage of the quantiles" in (tmp_path / "hub.html").read_text()


def test_on_each_engine(hub, on_engine):
    where = "target='wk inc flu hosp' and output_type=quantile"
    anything = fs.Normal(loc=0, scale=1)
    rows = fs.score(hub / "model-output", anything, "value", partitions="model_id", scores="crps")
    text = csv.ConvertOptions(column_types={"location": pa.string()})
    truth = csv.read_csv(hub / "target-data" / "target-hospital-admissions.csv", convert_options=text)
    options = {"truth": truth, "on": ["location", {"target_end_date": "date"}], "where": where}
    forecast = fs.Quantiles(values="value", levels="output_type_id")
    summary = fs.evaluate(on_engine(rows), forecast, "value", key=KEY, by="model_id", **options)
    check(summary.table.to_pylist(), hub, "wis")
