"""A hub's own layout: a folder for each model, and `value` in the forecasts and the truth alike."""

from datetime import date

import pyarrow as pa
import pytest

import fastscore as fs

FORECAST = fs.Quantiles(values="value", levels="level")
TEXT = "site,week,level,value\nx,1,0.5,10\nx,2,0.5,20\n"


def test_forecasts_and_truth_may_both_be_called_value(tmp_path):
    (tmp_path / "a.csv").write_text(TEXT)
    (tmp_path / "truth.csv").write_text("week,value\n1,13\n2,-9999\n")
    options = {"key": "week", "truth": tmp_path / "truth.csv", "on": "week", "missing": -9999}
    (row,) = fs.evaluate(tmp_path / "a.csv", FORECAST, observed="value", **options).table.to_pylist()
    assert (row["n"], row["n_missing"], row["wis"]) == (1, 1, 3)


def test_a_clash_names_a_join_column_that_the_key_lacks(tmp_path):
    (tmp_path / "a.csv").write_text(TEXT)
    truth = pa.table({"week": [1], "y": [1]})
    with pytest.raises(ValueError, match="They differ in 'week'"):
        fs.evaluate(tmp_path, FORECAST, observed="y", key="site", truth=truth, on="week")


def test_a_clash_between_files_names_them(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(TEXT)
    truth = pa.table({"week": [1], "y": [1]})
    with pytest.raises(ValueError, match=r"a\.csv and .*b\.csv"):
        fs.evaluate(tmp_path, FORECAST, observed="y", key="week", truth=truth, on="week")


@pytest.mark.parametrize(
    ("values", "truth", "message"),
    [
        ([1.0], {"day": ["2020-02-30"], "value": [1]}, "cannot join on 'day'.*2020-02-30"),
        ([1.0], {"day": ["2020-02-01"], "y": [1]}, "unknown column 'value' in truth="),
        (["1"], {"day": ["2020-02-01"], "value": [1]}, "column 'value' holds text"),
    ],
)
def test_messages_name_the_column(values, truth, message):
    table = pa.table({"day": [date(2020, 2, 1)], "level": [0.5], "value": values})
    with pytest.raises(ValueError, match=message):
        fs.evaluate(table, FORECAST, observed="value", key="day", truth=pa.table(truth), on="day")
