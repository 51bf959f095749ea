"""Every kind of local data gives the same answers, and comes back as the kind that it was."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.feather as feather
import pytest

import fastscore as fs
from fastscore.sources.batching import BATCH_ROWS
from tests.forecast_tables import (
    NORMAL,
    assert_scored,
    assert_summarizes,
    forecasts,
    write,
    write_partitioned,
)

TABLE = forecasts(BATCH_ROWS + 5000)


class CStream:
    def __init__(self, table):
        self.__arrow_c_stream__ = table.__arrow_c_stream__


def ipc_file(table, folder):
    feather.write_feather(table, folder / "a.arrow", chunksize=1000)
    return folder / "a.arrow"


def ipc_stream(table, folder):
    with pa.ipc.new_stream(folder / "a.arrows", table.schema) as writer:
        writer.write_table(table, 30_000)
    return folder / "a.arrows"


def categorical(table):
    return pl.DataFrame(table).with_columns(pl.col("model").cast(pl.Categorical))


KINDS = {
    "table": (lambda table, _: table, pa.Table),
    "small chunks": (lambda table, _: pa.Table.from_batches(table.to_batches(999), table.schema), pa.Table),
    "batch": (
        lambda table, _: pa.record_batch([c.combine_chunks() for c in table], table.schema),
        pa.RecordBatch,
    ),
    "reader": (lambda table, _: table.to_reader(), pa.RecordBatchReader),
    "C stream": (lambda table, _: CStream(table), pa.RecordBatchReader),
    "pandas": (lambda table, _: table.to_pandas(), pd.DataFrame),
    "polars": (lambda table, _: pl.DataFrame(table), pl.DataFrame),
    "polars categorical": (lambda table, _: categorical(table), pl.DataFrame),
    "polars lazy": (lambda table, _: categorical(table).lazy(), pl.LazyFrame),
    "duckdb": (lambda table, _: duckdb.from_arrow(table), duckdb.DuckDBPyRelation),
    "parquet": (lambda table, folder: str(write(folder / "a.parquet", table)), pa.Table),
    "ipc file": (ipc_file, pa.Table),
    "ipc stream": (ipc_stream, pa.Table),
    "dataset": (lambda table, folder: ds.dataset(write(folder / "a.parquet", table)), ds.Dataset),
    "dataset in memory": (lambda table, _: ds.dataset(table), ds.Dataset),
}


def as_table(result):
    if isinstance(result, pl.LazyFrame):
        result = result.collect()
    return result.to_table() if isinstance(result, ds.Dataset) else pa.table(result)


@pytest.mark.parametrize("kind", KINDS)
def test_evaluate(kind, tmp_path):
    make, _ = KINDS[kind]
    one, three = (fs.evaluate(make(TABLE, tmp_path), NORMAL, "y", by="model", threads=n) for n in (1, 3))
    assert_summarizes(one, TABLE)
    assert one.table == three.table


@pytest.mark.parametrize("rows", [0, len(TABLE)])
@pytest.mark.parametrize("kind", KINDS)
def test_score(kind, rows, tmp_path):
    make, returned = KINDS[kind]
    result = fs.score(make(TABLE.slice(0, rows), tmp_path), NORMAL, observed="y")
    assert isinstance(result, returned)
    result = as_table(result)
    assert result.column_names == [*TABLE.column_names, "crps", "log_score", "pit"]
    assert_scored(result, TABLE.slice(0, rows))


@pytest.mark.parametrize("kind", KINDS)
def test_no_rows_give_no_groups_or_one_empty_one(kind, tmp_path):
    make, _ = KINDS[kind]
    assert fs.evaluate(make(TABLE.slice(0, 0), tmp_path), NORMAL, "y", by="model").table.num_rows == 0
    assert fs.evaluate(make(TABLE.slice(0, 0), tmp_path), NORMAL, "y").table["n"].to_pylist() == [0]


@pytest.mark.parametrize("kind", KINDS)
def test_a_seed_without_a_key_draws_by_position(kind, tmp_path):
    at_atom = fs.Normal(loc="y", scale=0)
    expected = fs.score(TABLE, at_atom, "y", seed=3)["pit"]
    assert len(expected.unique()) == len(TABLE)
    assert as_table(fs.score(KINDS[kind][0](TABLE, tmp_path), at_atom, "y", seed=3))["pit"] == expected


@pytest.mark.parametrize("kind", ["reader", "polars lazy", "duckdb", "dataset"])
def test_lazy_data_is_checked_at_once_and_scored_when_it_is_read(kind, tmp_path):
    data = KINDS[kind][0](TABLE, tmp_path)
    with pytest.raises(ValueError, match="unknown column 'Y'"):
        fs.score(data, NORMAL, "Y")
    result = fs.score(data, fs.Normal(loc=0, scale="mu"), "y")
    with pytest.raises(Exception, match="scale"):
        as_table(result)


def test_lazy_results_take_further_queries():
    expected = fs.score(TABLE, NORMAL, "y").filter(pc.field("crps") > 1)["id"].to_pylist()
    frame = fs.score(pl.LazyFrame(TABLE), NORMAL, "y")
    assert frame.filter(pl.col("crps") > 1).select("id").collect()["id"].to_list() == expected
    assert frame.filter(pl.col("crps") > 1).head(5).collect()["id"].to_list() == expected[:5]
    assert frame.head(3).collect().height == 3
    relation = fs.score(duckdb.from_arrow(TABLE), NORMAL, "y")
    assert relation.filter("crps > 1").count("*").fetchall() == [(len(expected),)]
    assert relation.count("*").fetchall() == [(len(TABLE),)]
    dataset = fs.score(ds.dataset(TABLE), NORMAL, "y")
    assert dataset.to_table(["id"], filter=pc.field("crps") > 1)["id"].to_pylist() == expected
    assert (dataset.count_rows(), dataset.head(3).num_rows) == (len(TABLE), 3)


def test_a_scored_relation_answers_many_queries_as_duckdb_would():
    rows = duckdb.sql("SELECT 0.0::DOUBLE AS y, x FROM (VALUES ('nan'::DOUBLE), (1), (7)) AS given(x)")
    scored = fs.score(rows, fs.Normal(loc=0, scale=1), "y")
    for condition in ("x > 5", "x < 5", "x = 'nan'"):
        assert scored.filter(condition).count("*").fetchall() == rows.filter(condition).count("*").fetchall()
    assert scored.order("x").limit(1).project("x, pit").fetchall() == [(1.0, 0.5)]


def test_pandas_keeps_its_index_and_columns_that_arrow_cannot_hold():
    frame = pd.DataFrame(
        {"y": [0.0, np.nan], "odd": [1, "a"], 7: [1, 2]}, index=pd.Index(["p", "p"], name="site")
    )
    forecast = fs.Normal(loc=0, scale=1)
    result = fs.score(frame, forecast, "y", scores=["pit"])
    pd.testing.assert_frame_equal(result, frame.assign(pit=[0.5, np.nan]))
    assert "pit" not in frame
    assert fs.evaluate(frame, forecast, "y", by="site").table["n_missing"].to_pylist() == [1]
    with pytest.raises(ValueError, match="'odd' does not hold values of one type"):
        fs.evaluate(frame, forecast, "y", by="odd")


def test_filtered_pandas_rows_keep_their_index_and_types():
    frame = pd.DataFrame(
        {"y": [5.0, 0.0, 0.0], "odd": [1, "a", None], "k": pd.array([1, None, 3], "Int8")}, index=[9, 8, 7]
    )
    result = fs.score(frame, fs.Normal(loc=0, scale=1), "y", scores="pit", where="y < 1")
    pd.testing.assert_frame_equal(result, frame.iloc[1:].assign(pit=0.5))


def test_pandas_periods_and_bins_are_grouped_by_their_text():
    months = pd.PeriodIndex(["2020-01", None], freq="M")
    frame = pd.DataFrame({"y": 0.0, "month": months, "bin": pd.cut([1, 3], [0, 2, 4])})
    summary = fs.evaluate(frame, fs.Normal(loc=0, scale=1), "y", by=["month", "bin"])
    assert summary.table.select(summary.by).to_pydict() == {
        "month": ["2020-01", None],
        "bin": ["(0, 2]", "(2, 4]"],
    }


def test_polars_keeps_columns_that_arrow_cannot_hold():
    frame = pl.DataFrame(
        {"y": pl.Series([0], dtype=pl.Int128), "thing": pl.Series([object()], dtype=pl.Object)}
    )
    result = fs.score(frame, fs.Normal(loc=0, scale=1), "y", scores="pit")
    assert (result.dtypes, result["pit"].item()) == ([pl.Int128, pl.Object, pl.Float64], 0.5)


@pytest.mark.parametrize("kind", KINDS)
def test_output(kind, tmp_path):
    table = TABLE.slice(0, 100)
    written = ds.dataset(
        fs.score(KINDS[kind][0](table, tmp_path), NORMAL, "y", output=tmp_path / "out")
    ).to_table()
    assert_scored(written, table)
    assert written["model"].to_pylist() == table["model"].to_pylist()


def test_a_dataset_shows_only_the_columns_that_it_declares(tmp_path):
    dataset = ds.dataset(write(tmp_path / "a.parquet", TABLE.slice(0, 9)), pa.schema({"y": pa.float64()}))
    result = fs.score(dataset, fs.Normal(loc=0, scale=1), "y", scores="pit", where="y > -9")
    assert result.to_table().column_names == ["y", "pit"]


@pytest.mark.parametrize("name", ['a "b"', "^.*$", "*", "a.b"])
@pytest.mark.parametrize("kind", ["polars", "polars lazy", "duckdb", "parquet"])
def test_a_column_name_is_never_a_pattern_or_a_query(kind, name, tmp_path):
    table = TABLE.slice(0, 50)
    data = KINDS[kind][0](table.rename_columns({"y": name}), tmp_path)
    assert_summarizes(fs.evaluate(data, NORMAL, name, by="model"), table)


def test_a_dataset_keeps_its_partitions_and_its_filter(tmp_path):
    dataset = ds.dataset(write_partitioned(tmp_path, TABLE), partitioning="hive")
    assert_summarizes(fs.evaluate(dataset, NORMAL, "y", by="model"), TABLE)
    condition = pc.field("id") < 100
    assert_summarizes(
        fs.evaluate(dataset.filter(condition), NORMAL, "y", by="model"), TABLE.filter(condition)
    )


@pytest.mark.parametrize(
    ("data", "forecast", "error", "message"),
    [
        ({"y": [1.0]}, NORMAL, TypeError, "cannot read a dict"),
        (pl.Series([1.0]), NORMAL, TypeError, "cannot read a Series"),
        ("", NORMAL, ValueError, "a path is empty"),
        ([], NORMAL, ValueError, "list of files is empty"),
        (TABLE, "Normal", TypeError, "expected a forecast"),
        (TABLE.append_column("y", TABLE["y"]), NORMAL, ValueError, "2 columns named 'y'"),
        (TABLE.append_column("crps", TABLE["y"]), NORMAL, ValueError, "column 'crps' already"),
    ],
)
def test_bad_arguments(data, forecast, error, message):
    with pytest.raises(error, match=message):
        fs.score(data, forecast, "y")
