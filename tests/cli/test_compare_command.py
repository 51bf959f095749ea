import json

import pyarrow.csv
import pytest

import fastscore as fs
from tests.calls.comparison.panels import MODELS, OPTIONS, side_by_side, stacked

COMMON = ["--observed", "y", "--time", "day", "--horizon", "2", "--reps", "200"]
NAMED = [f"--forecast={name}=Normal(loc={name}_mu, scale={name}_sd)" for name in MODELS]
STACKED = ["--forecast", "Normal(loc=mu, scale=sd)", "--model", "model", "--key", "site"]


@pytest.fixture
def wide(tmp_path):
    pyarrow.csv.write_csv(side_by_side(), tmp_path / "wide.csv")
    return tmp_path / "wide.csv"


@pytest.mark.parametrize(
    ("show", "name"), [([], "table"), (["--show", "pairs"], "pairs"), (["--show", "times"], "by_time")]
)
def test_json_is_the_python_result(run, wide, show, name):
    status, out, _ = run("compare", wide, *NAMED, *COMMON, "--baseline", "wide", "--format", "json", *show)
    expected = fs.compare(wide, MODELS, "y", baseline="wide", **OPTIONS)
    assert (status, json.loads(out)) == (0, getattr(expected, name).to_pylist())


def test_stacked_models_print_both_tables(run, tmp_path):
    pyarrow.csv.write_csv(stacked(side_by_side()), tmp_path / "long.csv")
    status, out, _ = run("compare", tmp_path / "long.csv", *STACKED, *COMMON)
    assert status == 0
    assert out.splitlines()[3].split()[:2] == ["crps", "good"]
    assert "adjusted_pvalue" in out
    assert "90% model confidence set" in out


@pytest.mark.parametrize("forecasts", [NAMED[:1], NAMED[:1] * 2, STACKED[:2], [*NAMED, "--model", "site"]])
def test_forecasts_must_be_named_or_stacked(run, wide, forecasts):
    status, _, error = run("compare", wide, *forecasts, *COMMON)
    assert status == 2
    assert "NAME=FORECAST" in error


@pytest.mark.parametrize("options", [{"unit": "day", "weights": "site"}, {}])
def test_units_weights_or_neither(run, wide, options):
    flags = [f"--{name}={value}" for name, value in options.items()]
    status, out, _ = run("compare", wide, *NAMED, "--observed=y", *flags, "--format=json")
    assert (status, json.loads(out)) == (0, fs.compare(wide, MODELS, "y", **options).table.to_pylist())
