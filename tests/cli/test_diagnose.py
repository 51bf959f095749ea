import json

import pytest

from tests.calls.diagnosis.test_diagnose import diagnose, mixed_table
from tests.forecast_tables import write


@pytest.fixture
def command(run, tmp_path):
    path = write(tmp_path / "forecasts.parquet", mixed_table())
    shared = ("--forecast", "Normal(loc=mu, scale=sd)", "--observed", "y", "--time", "t", "--by", "g")
    return lambda *more: run("diagnose", path, *shared, *more)


def test_it_prints_what_python_does(command):
    assert command("--horizon", 4) == (0, f"{diagnose(mixed_table(), by='g', horizon=4)!r}\n", "")


def test_json_has_a_row_for_each_group_or_test(command):
    expected = diagnose(mixed_table(), by="g", horizon="sd")
    assert json.loads(command("--horizon", "sd", "--format", "json")[1]) == expected.table.to_pylist()
    assert (
        json.loads(command("--horizon", "sd", "--format", "json", "--tests")[1]) == expected.tests.to_pylist()
    )


def test_the_horizon_is_required(command):
    assert command() == (2, "", "fastscore: error: Missing option '--horizon'.\n")
