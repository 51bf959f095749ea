"""What lies in a folder is read once, or named in an error."""

import os

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

import fastscore as fs
from tests.forecast_tables import write

STANDARD = fs.Normal(loc=0, scale=1)
COIN = fs.Bernoulli(p=0.5)
ONE_ROW = pa.table({"y": [0.0]})


def count(data, **options):
    return sum(fs.evaluate(data, STANDARD, "y", **options).table["n"].to_pylist())


def groups(summary):
    return dict(zip(summary.table[0].to_pylist(), summary.table["n"].to_pylist(), strict=True))


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path / "data" / "day=1" / "a.parquet", ONE_ROW).parents[1]


def test_parquet_is_known_by_its_content(folder):
    write(folder / "day=1" / "part-0.c000", ONE_ROW)
    (folder / "notes.json").write_text("{}")
    assert count(folder) == 2


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("b.orc", lambda path: pyarrow.orc.write_table(ONE_ROW, path), "an ORC file"),
        ("000001_0", lambda path: pyarrow.orc.write_table(ONE_ROW, path), "an ORC file"),
        ("part-00001.json", lambda path: path.write_text('{"y": 1}'), "a data file"),
        ("b.parquet.1", lambda path: write(path, ONE_ROW), "may be data or a copy"),
        ("gone", lambda path: path.symlink_to("nowhere"), "is a link to nowhere"),
        ("day=2", lambda path: path.symlink_to("day=1"), "one file in two partitions"),
        ("_temporary", lambda path: path.mkdir(), "lacks _SUCCESS"),
    ],
)
def test_nothing_that_may_hold_rows_is_passed_over(folder, name, make, message):
    make(folder / name)
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        count(folder)


@pytest.mark.parametrize(
    ("link", "target"),
    [("day=1/0-latest.parquet", "a.parquet"), ("latest", "day=1"), ("a.parquet", "day=1/a.parquet")],
)
def test_a_link_beside_its_target_counts_once(folder, link, target):
    (folder / link).symlink_to(target)
    assert groups(fs.evaluate(folder, STANDARD, "y", by="day")) == {1: 1}


@pytest.mark.parametrize("replace", [os.replace, lambda new, old: old.write_bytes(new.read_bytes())])
@pytest.mark.parametrize("victim", ["a.parquet", "c.parquet"])
def test_a_file_replaced_during_a_run_is_an_error(tmp_path, replace, victim):
    for name in "abc":
        write(tmp_path / "in" / f"{name}.parquet", ONE_ROW)
    new = write(tmp_path / "new.parquet", pa.table({"y": [1.0]}))
    pending = [new]

    def meddling(y, forecast):
        while pending:
            replace(pending.pop(), tmp_path / "in" / victim)
        return y

    with pytest.raises(ValueError, match=f"{victim} changed while it was being read"):
        count(tmp_path / "in", scores=[meddling], threads=1)


def test_plain_folders_can_be_named(tmp_path):
    for model in ("team-a", "team-b"):
        write(tmp_path / model / "2024" / "kind=x" / "a.parquet", ONE_ROW)
    options = {"partitions": ["model_id", "year"], "where": "year=2024 and model_id!=team-a"}
    scored = fs.score(tmp_path, STANDARD, "y", scores="pit", **options)
    assert scored.to_pylist() == [{"y": 0, "model_id": "team-b", "year": 2024, "kind": "x", "pit": 0.5}]
    with pytest.raises(ValueError, match="If folders such as 'team-a' hold it, name them with partitions="):
        count(tmp_path, by="model_id")
    with pytest.raises(ValueError, match="names 3 levels of folders"):
        count(tmp_path, partitions=["a", "b", "c"])


@pytest.mark.parametrize("words", [["0.5", "1.0E-5", "10.25"], ["1", "NULL", "2"]])
def test_folders_read_as_numbers_draw_and_merge_as_their_text(tmp_path, words):
    for word in words:
        write(tmp_path / f"k={word}" / "a.parquet", ONE_ROW)
    as_text = pa.table({"k": sorted(words), "y": [0.0] * 3})
    ours, theirs = (fs.score(data, COIN, "y", key="k", seed=1) for data in (tmp_path, as_text))
    assert (ours["pit"], ours.column_names[:2]) == (theirs["pit"], ["y", "k"])
    ours, theirs = (fs.evaluate(data, STANDARD, "y", by="k") for data in (tmp_path, as_text))
    assert groups(ours + theirs) == groups(theirs + ours) == dict.fromkeys(groups(ours), 2)


def test_duckdbs_partitions(tmp_path):
    rows = "SELECT * FROM (VALUES (0.00001::DOUBLE, 10, 0), (2.5, NULL, 0), (10, 9, 0)) t(k, h, y)"
    duckdb.sql(f"COPY ({rows}) TO '{tmp_path}' (FORMAT parquet, PARTITION_BY (k, h))")
    assert list(groups(fs.evaluate(tmp_path, STANDARD, "y", by="h"))) == [9, 10, None]
    assert list(groups(fs.evaluate(tmp_path, STANDARD, "y", by="k"))) == [1e-5, 2.5, 10]
    assert count(tmp_path, where="k=0.00001") == count(tmp_path, where="h is null") == 1


@pytest.mark.parametrize("is_registered", [True, False])
def test_periods_in_parquet_are_months(tmp_path, is_registered):
    frame = pd.DataFrame({"month": pd.period_range("2024-01", periods=2, freq="M"), "y": 0.0})
    frame.to_parquet(path := tmp_path / "a.parquet")
    kind = pa.array(frame["month"]).type
    ordinals = pa.table({"month": [648, 649], "y": [0.0, 0.0]})
    try:
        if not is_registered:  # as in a process that has not imported pandas
            pa.unregister_extension_type(kind.extension_name)
        summary = fs.evaluate(path, STANDARD, "y", by="month")
        assert groups(summary) == {"2024-01": 1, "2024-02": 1}
        assert count(path, where="month>2024-01") == count(path, where="month=2024-02") == 1
        ours, theirs = (fs.score(data, COIN, "y", key="month", seed=1)["pit"] for data in (path, ordinals))
        assert ours == theirs
    finally:
        if not is_registered:
            pa.register_extension_type(kind)
    assert groups(summary + fs.evaluate(ordinals, STANDARD, "y", by="month")) == {"2024-01": 2, "2024-02": 2}


@pytest.mark.parametrize("opened", [str, ds.dataset])
def test_legacy_timestamps_are_instants_of_any_year(tmp_path, opened):
    times = pa.array(
        np.array(["9999-12-31", "2024-07-01T22:30"], "datetime64[us]"), pa.timestamp("us", "UTC")
    )
    table = pa.table({"t": times, "y": [0.0, 0.0]})
    path = write(tmp_path / "a.parquet", table, use_deprecated_int96_timestamps=True, store_schema=False)
    assert pq.read_table(fs.score(opened(path), STANDARD, "y", output=tmp_path / "out"))["t"] == table["t"]
    assert count(opened(path), where="t>2024-07-02T00:00+02:00") == 2
    zoneless = table[1:].set_column(0, "t", times[1:].cast(pa.timestamp("ns")))
    merged = fs.evaluate(zoneless, STANDARD, "y", by="t") + fs.evaluate(opened(path), STANDARD, "y", by="t")
    assert merged.table["n"].to_pylist() == [2, 1]


def test_a_datasets_declared_schema_holds(tmp_path):
    instant = pa.array([0], pa.timestamp("us", "UTC"))
    write(tmp_path / "in" / "007" / "a.parquet", pa.table({"y": [0], "t": instant, "id": [1]}))
    write(tmp_path / "in" / "8" / "a.parquet", pa.table({"y": [0], "t": instant, "id": [2], "later": [2.0]}))
    site = pa.schema({"site": pa.string()})
    types = {
        "y": pa.float64(),
        "t": pa.timestamp("ms", "Asia/Tokyo"),
        "id": pa.string(),
        "later": pa.float64(),
    }
    dataset = ds.dataset(
        tmp_path / "in", pa.schema([*types.items(), *site]), partitioning=ds.partitioning(site)
    )
    scored = fs.score(dataset, fs.Normal(loc=0, scale="later"), "y", scores="pit")
    written = fs.score(dataset, fs.Normal(loc=0, scale="later"), "y", scores="pit", output=tmp_path / "out")
    assert (
        scored.to_table() == pq.read_table(written) == dataset.to_table().append_column("pit", [[None, 0.5]])
    )
    assert count(dataset, where="id=2") == count(dataset, where="site='007'") == 1
    assert count(dataset, where="later is null") == count(dataset, where="t=1970-01-01T09:00+09:00") - 1 == 1


def test_a_link_between_named_folders_is_refused(tmp_path):
    write(tmp_path / "a" / "x.parquet", ONE_ROW)
    (tmp_path / "b").symlink_to("a")
    with pytest.raises(ValueError, match="one file in two partitions"):
        count(tmp_path, partitions="model")


def test_a_title_that_names_a_folders_key_is_no_header(tmp_path):
    (tmp_path / "model=a").mkdir()
    (tmp_path / "model=a" / "x.csv").write_text("model a has y as its outcome\nmu,y\n1,2\n3,4\n")
    assert count(tmp_path, by="model") == 2


def test_weeks_merge_with_their_numbers():
    weeks = pd.DataFrame({"week": pd.period_range("2024-01-01", periods=2, freq="W"), "y": 0.0})
    ours, theirs = (
        fs.evaluate(data, STANDARD, "y", by="week") for data in (weeks, weeks.assign(week=[2819, 2820]))
    )
    assert (ours + theirs).table["n"].to_pylist() == [2, 2]
