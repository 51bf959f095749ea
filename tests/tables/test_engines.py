"""Gathering, joining and filtering on Dask's threads and on Spark."""

import datetime
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastscore as fs
from fastscore.tables import truth
from tests.engines.clusters import collected, never_computing, on_spark, to_dask, to_spark
from tests.tables import hub
from tests.tables.hub import KEY, QUANTILES, SAMPLES, with_cell, with_column

ON = ["site", "date"]


@pytest.fixture(params=["dask", pytest.param("spark", marks=on_spark)])
def spread(request):
    if request.param == "dask":
        return lambda table: to_dask(table, 8)
    session = request.getfixturevalue("spark")
    return lambda table: to_spark(session, table, 3)


def in_order(frame):
    return collected(frame).sort_by([(name, "ascending") for name in KEY])


def test_a_large_truth_on_the_same_engine(spread, monkeypatch):
    monkeypatch.setattr(truth, "IN_MEMORY_ROWS", 0)
    outcomes = with_column(hub.truth(), "date", hub.truth()["date"].cast(pa.string()))
    outcomes = pa.concat_tables([outcomes[1:], outcomes[5:]])
    data = spread(hub.long().drop_columns("y"))
    scored = in_order(fs.score(data, QUANTILES, "y", key=KEY, truth=spread(outcomes), on=ON))
    lacking = np.isin(np.arange(48), [0, 1, 24, 25])
    np.testing.assert_allclose(scored["wis"], np.where(lacking, np.nan, hub.expected("wis")), rtol=1e-13)


def test_a_column_missing_from_the_key(spread):
    with pytest.raises(ValueError, match=r"two rows with the key .*missing from key=.*'horizon'"):
        fs.evaluate(spread(hub.long()), SAMPLES, "y", key=KEY[:-1])


def test_score_is_lazy_and_draws_as_locally():
    keywords = {"key": KEY, "seed": 3, "where": "horizon=2", "missing": -9999}
    table = with_cell(hub.long(), "value", 0, -9999.0)
    with never_computing():
        frame = fs.score(to_dask(table, 8), SAMPLES, "y", **keywords)
    assert in_order(frame).to_pylist() == fs.score(table, SAMPLES, "y", **keywords).to_pylist()


@pytest.mark.parametrize("kind", [pa.table, to_dask])
def test_a_small_truth_and_a_filter(kind):
    keywords = {"on": ON, "where": "model=beta", "scores": "crps"}
    forecast, data = fs.Ensemble(members="value"), to_dask(hub.wide().drop_columns("y"))
    scored = in_order(fs.score(data, forecast, "y", truth=kind(hub.truth()), **keywords))
    np.testing.assert_allclose(scored["crps"], hub.expected("crps")[24:], rtol=1e-13)
    summary = fs.evaluate(data, forecast, "y", truth=kind(hub.truth()), **keywords)
    assert summary.table["crps"].to_pylist() == pytest.approx([hub.expected("crps")[24:].mean()])


def test_a_filter_on_a_wide_table():
    scored = fs.score(to_dask(hub.wide()), fs.Normal(loc=0, scale=1), "y", where="site=01 and horizon<2")
    assert collected(scored)["site"].to_pylist() == ["01"] * 6


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("price=0.1", 1),
        ("price!=0.5", 1),
        ("level=0.50", 2),
        ("final=1", 1),
        ("day=2024-01-02T00:00", 2),
        ("price=7", 0),
    ],
)
def test_a_filter_keeps_the_same_rows_where_an_engine_holds_text(tmp_path, where, rows):
    """Dask turns Python objects into text, and the names of folders are text locally."""
    columns = {
        "y": [0.0, 1.0, 2.0],
        "price": [Decimal("0.10"), Decimal("0.50"), Decimal("0.50")],
        "level": [0.1, 0.5, 0.5],
        "final": [True, None, False],
        "day": [datetime.date(2024, 1, day) for day in (1, 2, 2)],
    }
    table = pa.table(columns)
    pq.write_to_dataset(table, tmp_path, partition_cols=["level", "day"])
    for data in (table, tmp_path, dd.from_pandas(table.to_pandas(), 2)):
        assert fs.evaluate(data, fs.Normal(loc=0, scale=1), "y", where=where).table["n"].to_pylist() == [rows]


@pytest.mark.parametrize("most", [0, 100])
@pytest.mark.parametrize(
    ("keys", "message"),
    [([1, 1], "conflicting values of 'y'"), ([7, 8], "no forecast has a match.*such as 7")],
)
def test_a_truth_that_does_not_fit(monkeypatch, most, keys, message):
    monkeypatch.setattr(truth, "IN_MEMORY_ROWS", most)
    data, outcomes = to_dask(pa.table({"k": [1, 2]}), 1), to_dask(pa.table({"k": keys, "y": [3, 4]}), 1)
    with pytest.raises(ValueError, match=message):
        fs.evaluate(data, fs.Normal(loc=0, scale=1), "y", truth=outcomes, on="k")


def test_a_large_truth_on_another_engine(monkeypatch):
    monkeypatch.setattr(truth, "IN_MEMORY_ROWS", 0)
    with pytest.raises(ValueError, match="must be on the same engine"):
        fs.evaluate(to_dask(hub.long().drop_columns("y")), SAMPLES, "y", key=KEY, truth=hub.truth(), on=ON)


@pytest.fixture(params=["dask", pytest.param("spark", marks=on_spark)])
def read_folder(request):
    if request.param == "dask":
        return dd.read_parquet
    return lambda folder: request.getfixturevalue("spark").read.parquet(str(folder))


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("day<3", 8),
        ("not day>=3 and x>0.1", 2),
        ("day in (1, 2) and x<=0.1", 4),
        ("day=1 or day=2 and x is null", 5),
    ],
)
def test_a_filter_skips_files(read_folder, tmp_path, where, rows):
    table = pa.table(
        {
            "day": np.repeat([1, 2, 3], 4),
            "x": pa.array([0, 0.1, 0.2, np.nan] * 3, pa.float32()),
            "y": [0] * 12,
        }
    )
    pq.write_to_dataset(table, tmp_path, partition_cols=["day"])
    frame, (last,) = read_folder(tmp_path), tmp_path.glob("day=3/*")
    last.write_bytes(bytes(last.stat().st_size))
    assert fs.evaluate(frame, fs.Normal(loc=0, scale=1), "y", where=where).table["n"].to_pylist() == [rows]
    assert len(collected(fs.score(frame, fs.Normal(loc=0, scale=1), "y", where=where))) == rows


@on_spark
def test_spark_skips_partitions_of_dates_that_it_holds_as_text(spark, tmp_path):
    days = ["2024-01-01", "2024-01-02", "2024-01-02 06:00"]
    pq.write_to_dataset(pa.table({"day": days, "y": [0, 0, 0]}), tmp_path, partition_cols=["day"])
    frame, (first,) = spark.read.schema("y long, day string").parquet(str(tmp_path)), tmp_path.glob("*-01/*")
    first.write_bytes(bytes(first.stat().st_size))
    summary = fs.evaluate(frame, fs.Normal(loc=0, scale=1), "y", by="day", where="day>2024-01-01")
    assert summary.table["day"].to_pylist() == days[1:]


def test_a_large_truth_with_awkward_keys(spread, monkeypatch):
    monkeypatch.setattr(truth, "IN_MEMORY_ROWS", 0)
    ids, sites = [2**60, 2**60 + 1, None, 5] * 3, ["a"] * 4 + ["b"] * 4 + [None] * 4
    data = pa.table({"n": range(12), "id": ids, "site": sites})
    outcomes = pa.table({"id": ids[:7] + ids[8:], "site": sites[:7] + sites[8:], "y": np.arange(11.0)})
    scored = fs.score(spread(data), fs.Normal(loc=0, scale=1), "y", truth=spread(outcomes), on=["id", "site"])
    assert scored.columns[0] == "n"
    assert collected(scored).sort_by("n")["y"].to_pylist() == [0, 1, None, 3, 4, 5] + [None] * 6
