"""Spark, DuckDB, polars and pandas read a scored folder back as they read its input."""

from datetime import UTC, datetime

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastscore as fs
from tests.engines.clusters import on_spark, spark_has

STANDARD = fs.Normal(loc=0, scale=1)


def frame():
    times = pd.Series(pd.to_datetime(["2024-01-01 12:00:00.000001", "2024-07-01 00:00:00.0"])).astype(
        "M8[ns]"
    )
    columns = {"y": [0.0, 0.0], "count": pd.array([2**53 + 1, None], "Int64"), "flag": pd.array([True, None])}
    return pd.DataFrame(columns | {"naive": times, "zoned": times.dt.tz_localize("Europe/Berlin")})


def scored(data, tmp_path):
    return fs.score(data, STANDARD, "y", scores="pit", output=tmp_path / "out")


@pytest.mark.parametrize("given", ["frame", "table", "stream", "file"])
def test_pandas_polars_and_duckdb(tmp_path, given):
    frame().to_parquet(path := tmp_path / "a.parquet")
    data = {
        "frame": frame(),
        "table": pq.read_table(path),
        "stream": pq.read_table(path).to_reader(),
        "file": path,
    }
    (written,) = scored(data[given], tmp_path).glob("*.parquet")
    expected = frame().astype({"naive": "M8[us]", "zoned": "datetime64[us, Europe/Berlin]"}).assign(pit=0.5)
    pd.testing.assert_frame_equal(pd.read_parquet(written.parent), expected)
    assert pl.read_parquet(written).equals(pl.DataFrame(pa.table(expected)))
    query = "SELECT y, count, flag, epoch_us(naive), epoch_us(zoned::TIMESTAMPTZ) FROM '{}'"
    assert duckdb.sql(query.format(written)).fetchall() == duckdb.sql(query.format(path)).fetchall()


def test_nanoseconds_that_count_are_kept(tmp_path):
    table = pa.table({"y": [0.0], "t": pa.array([1], pa.timestamp("ns"))})
    assert pq.read_table(scored(table, tmp_path))["t"] == table["t"]


@pytest.mark.parametrize("is_saved", [False, True])
def test_duckdbs_intervals_are_refused_before_any_work(tmp_path, is_saved):
    relation = duckdb.sql("SELECT 0.0 AS y, INTERVAL 6 HOUR AS lead")
    relation.to_parquet(str(tmp_path / "a.parquet"))
    with pytest.raises(ValueError, match="column 'lead' holds intervals"):
        scored(tmp_path / "a.parquet" if is_saved else relation, tmp_path)
    assert not (tmp_path / "out").exists()
    assert fs.evaluate(relation, STANDARD, "y", where="lead<=6h").table["n"].to_pylist() == [1]


def test_names_that_differ_only_by_case_are_refused(tmp_path):
    table = pa.table({"y": [0.0], "CRPS": [1.0]})
    with pytest.raises(ValueError, match="'crps' from 'CRPS'"):
        fs.score(table, STANDARD, "y", output=tmp_path / "out")
    written = fs.score(table, STANDARD, "y", scores={"new_crps": "crps"}, output=tmp_path / "out")
    assert pq.read_table(written).column_names == ["y", "CRPS", "new_crps"]


@on_spark
def test_spark_reads_back_what_spark_wrote(spark, tmp_path):
    columns = [
        "0d AS y",
        "id % 2 AS part",
        "IF(id = 0, double('NaN'), id) AS x",
        "TIMESTAMP '9999-12-31 00:00:00Z' AS last",
        "array(TIMESTAMP '2024-01-01 00:00:00Z') AS times",
        "TIMESTAMP_NTZ '2024-01-01 12:00' AS local",
        "make_dt_interval(3) AS lead",
        "make_ym_interval(1, 2) AS age",
        *["parse_json('{\"a\": 1}') AS payload"] * spark_has("4.0"),
    ]
    spark.range(100, numPartitions=1).selectExpr(*columns).write.partitionBy("part").parquet(
        str(tmp_path / "in")
    )
    assert fs.evaluate(tmp_path / "in", STANDARD, "y", where="x>50").table["n"].to_pylist() == [49]
    given, back = (
        spark.read.parquet(str(path)) for path in (tmp_path / "in", scored(tmp_path / "in", tmp_path))
    )
    assert back.drop("pit").schema == given.schema
    rows = [
        sorted(one.selectExpr("CAST(struct(*) AS string)").collect()) for one in (back.drop("pit"), given)
    ]
    assert rows[0] == rows[1]
    assert pq.read_table(tmp_path / "out")["last"][0].as_py() == datetime(9999, 12, 31, tzinfo=UTC)


@on_spark
def test_spark_reads_what_pandas_had_in_nanoseconds(spark, tmp_path):
    back = spark.read.parquet(str(scored(frame(), tmp_path)))
    assert [row[0] for row in back.selectExpr("unix_micros(zoned)").collect()] == [
        1704106800000001,
        1719784800000000,
    ]
    assert dict(back.dtypes)["naive"] == "timestamp_ntz"
