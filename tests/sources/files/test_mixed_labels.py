"""A hub whose teams store the same labels in different types."""

from datetime import date

import pandas as pd
import pytest

import fastscore as fs

ROWS = pd.DataFrame(
    [(date(2024, 1, 13), horizon, "01", p, 10 * p) for horizon in (0, 1) for p in (0.1, 0.5, 0.9)],
    columns=["day", "horizon", "site", "level", "value"],
).assign(y=6.0, kind="quantile")
FORECAST = fs.Quantiles(values="value", levels="level")
JOB = {"partitions": "team", "key": ["day", "horizon", "site"], "where": "kind=quantile and horizon>=0"}


def hub(folder, rows, form):
    for team, own, suffix in (("a", ROWS, "csv"), ("b", rows, form), ("c", ROWS, "parquet")):
        (folder / team).mkdir()
        getattr(own, f"to_{suffix}")(folder / team / f"week.{suffix}", index=False)
    return folder


@pytest.mark.parametrize(
    ("rows", "form"),
    [
        (ROWS.astype({"level": str, "horizon": str, "day": str}), "parquet"),
        (ROWS.astype({"day": "M8[ns]", "level": "f4"}), "parquet"),
        (
            ROWS.assign(level=ROWS.level.map("{:.3f}".format), horizon=1.0 * ROWS.horizon, day="1/13/2024"),
            "csv",
        ),
        (pd.concat([ROWS, ROWS[:1].assign(kind="pmf", level="high", horizon="NA", day="NA")]), "csv"),
    ],
)
def test_the_teams_meet_on_every_case(tmp_path, rows, form):
    table = fs.compare(hub(tmp_path, rows, form), FORECAST, "y", model="team", **JOB).table
    assert table["cases"].to_pylist() == table["own_cases"].to_pylist() == [2, 2, 2]
    assert table["mean"].to_pylist() == pytest.approx([(0.5 + 0.5 + 0.3) / 1.5] * 3, rel=1e-12)
    one = fs.evaluate(tmp_path, FORECAST, "y", by="team", **JOB | {"where": "horizon=1 and day=2024-01-13"})
    assert one.table["n"].to_pylist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS.assign(site=1), "column 'site' of .*week.csv: it is text such as '01' here"),
        (ROWS.assign(day="2024-01-13 12:00"), "column 'day' of .*week.parquet: .* '2024-01-13 12:00' is not"),
        (ROWS.assign(day=20240113), "column 'day' is date32.* but int64"),
    ],
)
def test_labels_that_may_differ_are_refused(tmp_path, rows, message):
    with pytest.raises(ValueError, match=message):
        fs.evaluate(hub(tmp_path, rows, "parquet"), FORECAST, "y", by="team", **JOB)


def test_folders_that_have_a_name_are_not_offered_for_an_unknown_column(tmp_path):
    with pytest.raises(ValueError, match="unknown column 'state'") as refusal:
        fs.evaluate(hub(tmp_path, ROWS, "csv"), FORECAST, "y", by="state", **JOB)
    assert "partitions=" not in str(refusal.value)
