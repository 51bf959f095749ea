"""Columns by pattern, and quantile levels from their names."""

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import csv

import fastscore as fs


@pytest.mark.parametrize(
    ("names", "levels"),
    [
        ("q0.05 q0.5", [0.05, 0.5]),
        ("0.01 0.99", [0.01, 0.99]),
        ("m2_.1 m2_.9", [0.1, 0.9]),
        ("p10 p50 p90", [0.1, 0.5, 0.9]),
        ("q05 q75", [0.05, 0.75]),
        ("q5 q95", [0.05, 0.95]),
        ("q5 q50", [0.05, 0.5]),
        ("q2.5 q97.5", [0.025, 0.975]),
        ("1% 5%", [0.01, 0.05]),
        ("ETS-lo-95 ETS-lo-80 ETS-median ETS-hi-80", [0.025, 0.1, 0.5, 0.9]),
        ("lower_99.9 upper_99.9", [0.0005, 0.9995]),
    ],
)
def test_levels_in_names(names, levels):
    assert fs.Quantiles(values=names.split()).levels == levels


@pytest.mark.parametrize(
    "names",
    [
        "q1 q2 q3",
        "q025 q975",
        "q1 q25 q5 q75 q9",
        "q0.5 q0.50",
        "a0.1 b0.9",
        "ETS ETS-lo-80",
        "A-lo-80 B-hi-80",
        "q0 q1",
    ],
)
def test_ambiguous_names(names):
    with pytest.raises(ValueError, match="cannot read quantile levels"):
        fs.Quantiles(values=names.split())


@pytest.mark.parametrize("kind", ["csv", "table", "stream"])
def test_ninety_nine_quantiles(tmp_path, kind):
    rng, levels = np.random.default_rng(0), np.arange(1, 100) / 100
    values, y = np.sort(rng.normal(size=(20, 99))), rng.normal(size=20)
    table = pa.table({"y": y} | {f"{level:g}": values[:, n] for n, level in list(enumerate(levels))[::-1]})
    csv.write_csv(table, tmp_path / "a.csv")
    data = {"csv": tmp_path / "a.csv", "table": table, "stream": table.to_reader()}[kind]
    got = fs.evaluate(data, fs.Quantiles(values="0.*"), "y").table["wis"][0].as_py()
    assert got == pytest.approx(fs.wis(y, fs.Quantiles(values=values, levels=levels)).mean(), rel=1e-13)


TABLE = pa.table({"m10": [4.0], "m2": [0.0], "w02": [0.75], "w10": [0.25], "w*": [[1.0, 3.0]], "my": [0.0]})


def test_columns_pair_up_by_number_and_a_columns_name_is_no_pattern():
    forecast = fs.Ensemble(members="m[0-9]*", weights="w??")
    assert fs.score(TABLE, forecast, "my", scores="mean_error")["mean_error"].to_pylist() == [1.0]
    assert fs.score(TABLE, fs.Ensemble(members="w*"), "my", scores="mean_error")[
        "mean_error"
    ].to_pylist() == [2.0]


@pytest.mark.parametrize(
    ("forecast", "message"),
    [
        (fs.Ensemble(members="m*"), "also matches 'my'"),
        (fs.Ensemble(members="x*"), "no column matches"),
        (fs.Quantiles(values="w??", levels=[0.1, 0.9]), "leave out levels="),
        (fs.Categorical(probs="w??", categories=[0, 1]), "list the columns"),
    ],
)
def test_refusals(forecast, message):
    with pytest.raises(ValueError, match=message):
        fs.evaluate(TABLE, forecast, "my")
