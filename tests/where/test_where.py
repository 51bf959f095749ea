import datetime
import decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastscore as fs
from fastscore.sources.files.parquet import ParquetContents
from fastscore.where.parsing import parse_where

NORMAL = fs.Normal(loc=0, scale=1)
DAYS = [datetime.date(2024, 1, day) for day in (1, 2, 3)]
TABLE = pa.table(
    {
        "y": [0.0, 1.0, 2.0, 3.0],
        "kind": ["quantile", "inc case", "it's", None],
        "step": pa.array([1, 2, 10, None], pa.int8()),
        "id": [2**53, 2**53 + 1, 0, 0],
        "hash": pa.array([2**64 - 1, 2**64 - 2, 5, 0], pa.uint64()),
        "code": ["01", "1", "10", "US"],
        "spelt": ["1.10", "1.1", "10.0", "100"],
        "at text": [
            "2024-01-01 00:00:00",
            "2024-01-01 00:10:00Z",
            "2024-01-01T10:00",
            "2024-01-01 10:00:00.50",
        ],
        "level": pa.array([0.1, -0.0, float("nan"), None], pa.float32()),
        "price": [decimal.Decimal("0.07"), decimal.Decimal("0.10"), None, None],
        "day": [*DAYS, None],
        "day text": [*map(str, DAYS), "NA"],
        "at": pa.array([0, 3600, 7200, None], pa.timestamp("s", "UTC")),
        "third": pa.array([1 / 3, 0.5, 0, 0], pa.float32()),
        "small": ["1.0E-5", "1e-05", "0.000010", "1e5"],
        "lead": pa.array([24 * 3600, 72 * 3600, 96 * 3600, None], pa.duration("s")),
        "final": [True, False, True, None],
        'odd" name; --': [1, 0, 0, 0],
    }
)
CASES = [
    ("kind=quantile", [0]),
    ("kind == 'quantile'", [0]),
    ("kind=inc case", [1]),
    ("kind='it''s'", [2]),
    ("kind!=quantile", [1, 2]),
    ('kind IN (quantile, "it\'s")', [0, 2]),
    ("kind not in(inc case)", [0, 2]),
    ("kind is null", [3]),
    ("kind is not null and step>=2", [1, 2]),
    (["step>1", "step<10"], [1]),
    ("step<1.5", [0]),
    ("step=2.0", [1]),
    ("step<1000", [0, 1, 2]),
    (f"id={2**53 + 1}", [1]),
    (f"hash={2**64 - 2}", [1]),
    ("hash<=5", [2, 3]),
    ("code=1", [1]),
    ("code=1.0", [1]),
    ("code=01", [0]),
    ("code<2", [0, 1]),
    ("spelt=1.1", [0, 1]),
    ("spelt='1.1'", [1]),
    ("spelt!=10", [0, 1, 3]),
    ({"spelt": "1.10"}, [0]),
    ({"spelt": 1.1}, [0, 1]),
    ("at text=2024-01-01", [0]),
    ("at text=2024-01-01T00:10", [1]),
    ("at text=2024-01-01 10:00:00.000", [2]),
    ("at text=2024-01-01T10:00:00.5", [3]),
    ("step>10 and kind>2024-01-01", []),
    ("kind>2024-01-01 and step>10", []),
    ("level=0.1", [0]),
    ("level=0", [1]),
    ("level!=0", [0]),
    ("level is null", [2, 3]),
    ("price=0.07", [0]),
    ("day>=2024-01-02", [1, 2]),
    ("day text<2024-01-02", [0]),
    ("at>1970-01-01 00:30", [1, 2]),
    ("at=1970-01-01T02:00+01:00", [1]),
    ("final=True", [0, 2]),
    ('"odd"" name; --"=1', [0]),
    ('kind="x\' or 1=1 --"', []),
    ({"step": [1, 10], "final": True}, [0, 2]),
    ({"day": DAYS[1]}, [1]),
    ({"kind": None}, [3]),
    ("step=1 or kind=inc case and step=10", [0]),
    ("(step=1 or kind=inc case) and step>=2", [1]),
    ("not step=1", [1, 2]),
    ("NOT (step<2 or kind='it''s')", [1]),
    ("not (kind is null) and not not step>1", [1, 2]),
    ("step between 2 and 10 and final=true", [2]),
    ("step not between 2 and 9", [0, 2]),
    ("day between 2024-01-02 and 2024-01-03", [1, 2]),
    ("level<=0.1 and level>=0.1", [0]),
    ("level>0.1 or level<0", []),
    ("not level=0", [0]),
    (f"third={1 / 3}", [0]),
    (f"third>{1 / 3}", [1]),
    ("spelt in ('1.1', 10)", [1, 2]),
    ("small=0.00001", [0, 1, 2]),
    ("small=1e-05", [0, 1, 2]),
    ("step = col(code)", [0, 2]),
    ("col(step) != col('code')", [1]),
    ("day >= col(day text)", [0, 1, 2]),
    ("kind != 'code'", [0, 1, 2]),
    ("lead <= 72h", [0, 1]),
    ("lead between 1 day and 4320min", [0, 1]),
    ({"lead": datetime.timedelta(days=4)}, [2]),
    (pc.field("step") > 1, [1, 2]),
    (pc.field("level").is_nan(), [2]),
    ([pc.field("kind").isin(["quantile", "it's"]), "step>1"], [2]),
]


@pytest.mark.parametrize(("where", "rows"), CASES)
def test_rows_kept(tmp_path, where, rows):
    assert fs.score(TABLE, NORMAL, "y", where=where)["y"].to_pylist() == rows
    for size in (1, 2, 4):
        pq.write_table(TABLE, tmp_path / "t.parquet", row_group_size=size)
        assert fs.score(tmp_path / "t.parquet", NORMAL, "y", where=where)["y"].to_pylist() == rows
        assert fs.evaluate(tmp_path / "t.parquet", NORMAL, "y", where=where).table["n"].to_pylist() == [
            len(rows)
        ]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("", "cannot read where"),
        ("kind", "cannot read where"),
        ("(kind=a or kind=b", "cannot read where"),
        ("step between 1", "cannot read where"),
        ("(" * 60 + "step=1" + ")" * 60, "at most 50 levels"),
        ("kind != code", r"code is also a column's name. Write 'code' for the text, or col\(code\)"),
        ("kind in (a, spelt)", "spelt is also a column's name"),
        ("day = col(step)", "cannot compare 'day'"),
        ("lead < 72", "write a duration as 72h"),
        (pc.field("kind") > 1, "cannot apply"),
        (pc.field("knid") == "a", "unknown column 'knid'"),
        ("kind=a,step=1", "cannot read where"),
        ("kind=a and", "cannot read where"),
        ("step=1; drop table t", "cannot read where"),
        ("len(kind)>1", "cannot read where"),
        ("knid=a", "unknown column 'knid'.*'kind'"),
        ("step=two", "column 'step' is int8, which 'two' is not"),
        ("step<1,234", "cannot read where"),
        ("day>01/02/2024", "which '01/02/2024' is not"),
        ("kind>2024-01-01", "'quantile' in column 'kind' is no YYYY-MM-DD date"),
    ],
)
def test_refused(where, message):
    with pytest.raises(ValueError, match=message):
        fs.evaluate(TABLE, NORMAL, "y", where=where)


def test_another_librarys_expression_is_no_filter():
    with pytest.raises(TypeError, match="where= takes text"):
        parse_where(pl.col("step") > 1)


COMPARISONS = st.builds(
    "{} {} {}".format,
    st.sampled_from("ift"),
    st.sampled_from(["=", "!=", "<", "<=", ">", ">="]),
    st.integers(-1, 3),
) | st.sampled_from(["i is null", "f is null", "t is not null", "i in (0, 2)", "f not in (1, 2)"])
CONDITIONS = st.recursive(
    COMPARISONS,
    lambda inner: (
        inner.map("not ({})".format)
        | st.builds("({} {} {})".format, inner, st.sampled_from(["and", "or"]), inner)
    ),
    max_leaves=4,
)


@given(CONDITIONS, st.lists(st.tuples(*[st.none() | st.integers(0, 3)] * 3), min_size=1, max_size=8))
def test_rows_kept_are_those_of_sql_whatever_is_skipped(tmp_path_factory, where, rows):
    i, f, t = (pa.array(column, pa.int32()) for column in zip(*rows, strict=True))
    table = pa.table({"y": range(len(rows)), "i": i, "f": f, "t": t})
    expected = duckdb.from_arrow(table).filter(where).project("y").fetchall()
    stored = table.set_column(2, "f", f.cast(pa.float32()).fill_null(np.nan)).set_column(
        3, "t", t.cast(pa.string())
    )
    folder = tmp_path_factory.mktemp("where")
    pq.write_to_dataset(stored, folder, partition_cols=["i"], row_group_size=2)
    for data in (stored, folder):
        assert sorted(fs.score(data, NORMAL, "y", where=where)["y"].to_pylist()) == [y for (y,) in expected]


def test_a_day_starts_at_local_midnight_in_text_as_in_timestamps(tmp_path):
    times = pd.date_range("2024-07-01 20:00", periods=10, freq="h", tz="Europe/Berlin")
    frame = pd.DataFrame({"t": times, "y": 0.0})
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_csv(tmp_path / "a.csv", index=False)
    for data in (frame, tmp_path / "a.parquet", tmp_path / "a.csv"):
        for where, rows in {"t>=2024-07-02": 6, "t=2024-07-02": 1, "t>=2024-07-02T00:00Z": 4}.items():
            assert fs.evaluate(data, NORMAL, "y", where=where).table["n"].to_pylist() == [rows]
        with pytest.raises(ValueError, match="has no zone"):
            fs.evaluate(data, NORMAL, "y", where="t>=2024-07-02 01:00")


@pytest.mark.parametrize("where", ["day=2 and y>=0", (pc.field("day") == 2) & (pc.field("y") >= 0)])
def test_a_partition_that_cannot_match_is_never_opened(tmp_path, where):
    pq.write_to_dataset(pa.table({"day": [1, 2, 3], "y": [0.0] * 3}), tmp_path, partition_cols=["day"])
    (tmp_path / "day=3" / "broken.parquet").write_text("no footer")
    assert fs.evaluate(tmp_path, NORMAL, "y", where=where).table["n"].to_pylist() == [1]


def test_a_stored_column_counts_rather_than_its_folder(tmp_path):
    for folder, days in {"day=1": [1, 2], "day=3": [3]}.items():
        (tmp_path / folder).mkdir()
        pq.write_table(pa.table({"day": days, "y": days}), tmp_path / folder / "a.parquet")
    assert fs.score(tmp_path, NORMAL, "y", where="day=2")["y"].to_pylist() == [2]


def test_partitions_and_row_groups_are_skipped(tmp_path, monkeypatch):
    table = pa.table({"kind": ["a", "b"] * 50, "step": range(100), "y": np.zeros(100)})
    pq.write_to_dataset(table, tmp_path, partition_cols=["kind"], row_group_size=10, use_threads=False)
    read, original = [], ParquetContents._read

    def spy(self, *arguments):
        for batch in original(self, *arguments):
            read.append(len(batch))
            yield batch

    monkeypatch.setattr(ParquetContents, "_read", spy)
    assert fs.evaluate(tmp_path, NORMAL, "y", where="kind=a and step>=90").table["n"].to_pylist() == [5]
    assert sum(read) == 10


def test_messages_and_draws_keep_the_rows_of_the_input():
    table = pa.table({"y": [0, 1, 0, 1], "p": [0.5, 0.5, 0.5, 1.5], "step": range(4)})
    forecast = fs.Bernoulli(p="p")
    with pytest.raises(fs.InvalidForecast, match="row 3"):
        fs.evaluate(table, forecast, "y", where="step>1")
    whole = fs.score(table, forecast, "y", seed=1, on_invalid="null")
    assert fs.score(table, forecast, "y", seed=1, where="step in (0, 2)")["pit"] == whole["pit"].take([0, 2])


@pytest.mark.parametrize("kind", [pl.DataFrame, pl.LazyFrame, pd.DataFrame])
def test_frames_come_back_as_they_were_given(kind):
    frame = kind({"y": [0.0, 1.0], "kind": ["a", "b"], "tags": [["x"], ["y", "z"]]})
    scored = fs.score(frame, NORMAL, "y", where="kind=b")
    assert isinstance(scored, kind)
    scored = scored.collect() if kind is pl.LazyFrame else scored
    assert [list(tags) for tags in scored["tags"]] == [["y", "z"]]


def test_pandas_keeps_its_index():
    frame = pd.DataFrame({"k": [1, 2, 3], "mu": [0, -9999, 0]}, index=[9, 8, 7])
    keywords = {"truth": pa.table({"k": [2, 3], "y": [1, 1]}), "on": "k", "missing": -9999, "scores": "crps"}
    scored = fs.score(frame, fs.Normal(loc="mu", scale=0), "y", where="k>1", **keywords)
    expected = frame[1:].assign(y=1, crps=[np.nan, 1])
    pd.testing.assert_frame_equal(scored, expected, check_dtype=False)
    assert fs.score(frame, fs.Normal(loc="mu", scale=0), "y", where="k>3", **keywords).empty


@pytest.mark.parametrize(
    "leads", [["6h", "24h", "96h", "120h"], ["0 days 06:00:00", "1 days", "4 days", "5 days"]]
)
def test_text_that_spells_durations_or_dates(leads):
    table = pa.table({"y": range(4), "lead": leads, "day": [f"2020-0{month}-20" for month in range(1, 5)]})
    for where, rows in {
        "lead<=72h": [0, 1],
        "lead=1d": [1],
        "day>=13/03/2020": [2, 3],
        "day=20/02/2020": [1],
    }.items():
        assert fs.score(table, NORMAL, "y", where=where)["y"].to_pylist() == rows
    for where in ("day>=20200213", "day<=72h"):
        with pytest.raises(ValueError, match="'2020-01-20' in column 'day' is no"):
            fs.score(table, NORMAL, "y", where=where)


@pytest.mark.parametrize("where", [pc.field("x").isin([np.nan]), pc.field("y").is_null()])
def test_statistics_never_judge_what_they_leave_out(tmp_path, where):
    pq.write_table(pa.table({"x": [1.0, np.nan], "y": [1, -999]}), tmp_path / "a.parquet")
    assert fs.score(tmp_path, NORMAL, "y", where=where, missing=-999)["y"].to_pylist() == [-999]


def test_an_error_names_the_keyword_that_holds_the_condition():
    rows, forecast = pa.table({"day": [1], "y": [0.0]}), fs.Normal(loc=0, scale=1)
    with pytest.raises(ValueError, match=r"^regions\['late'\]: column 'day' is int64"):
        fs.evaluate(rows, forecast, "y", regions={"late": "day > monday"})
    with pytest.raises(ValueError, match=r"^truth_where: column 'day' is int64"):
        fs.evaluate(rows.select(["day"]), forecast, "y", truth=rows, on="day", truth_where="day > monday")
