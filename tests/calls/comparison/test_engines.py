"""`compare` and users' own scores give the same answer on every engine."""

import duckdb
import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest

import fastscore as fs
from tests.calls.comparison.panels import MODELS, OPTIONS, STACKED, assert_same_tables, side_by_side, stacked
from tests.engines.clusters import collected, on_dask, on_spark, to_dask, to_spark

WIDE = side_by_side()
LONG = stacked(WIDE)


def dawid_sebastiani(y, forecast):
    return ((y - forecast.mean()) / forecast.scale) ** 2 + 2 * np.log(forecast.scale)


def own_scores():
    cost = 3.0  # a closure, which plain pickle cannot send
    return {
        "dawid_sebastiani": dawid_sebastiani,
        "shortfall": lambda y, forecast: cost * np.maximum(y - forecast.quantile(0.9), 0),
        "crps": "crps",
    }


def check_own_scores(data):
    y, mu, sd = (LONG[name].to_numpy() for name in ("y", "mu", "sd"))
    (row,) = fs.evaluate(data, STACKED, "y", scores=own_scores()).table.to_pylist()
    assert row["n_missing"] == np.isnan(mu).sum()
    assert row["dawid_sebastiani"] == pytest.approx(np.nanmean(((y - mu) / sd) ** 2 + 2 * np.log(sd)))
    assert row["shortfall"] == pytest.approx(np.nanmean(3 * np.maximum(y - mu - 1.2815515655446 * sd, 0)))


def check_stacked(convert):
    options = {"model": "model", "key": "site", "by": "region", "scores": own_scores(), **OPTIONS}
    assert_same_tables(*(fs.compare(one, STACKED, "y", **options) for one in (convert(LONG), LONG)))
    untimed = {"model": "model", "key": ["site", "day"], "by": "region", "weights": "site"}
    assert_same_tables(*(fs.compare(one, STACKED, "y", **untimed) for one in (convert(LONG), LONG)))


def check_side_by_side(data):
    assert_same_tables(*(fs.compare(one, MODELS, "y", **OPTIONS) for one in (data, WIDE)))


def to_parquet(table, folder):
    pq.write_to_dataset(table, folder, partition_cols=["region"])
    return folder


@pytest.mark.parametrize(
    "convert",
    [
        pytest.param(lambda table, _: table.to_reader(max_chunksize=50), id="reader"),
        pytest.param(lambda table, _: table.to_pandas(), id="pandas"),
        pytest.param(lambda table, _: pl.from_arrow(table).lazy(), id="polars"),
        pytest.param(lambda table, _: duckdb.from_arrow(table), id="duckdb"),
        pytest.param(to_parquet, id="parquet"),
    ],
)
def test_local_engines(convert, tmp_path):
    check_own_scores(convert(LONG, tmp_path / "own"))
    folders = iter("ab")
    check_stacked(lambda table: convert(table, tmp_path / next(folders)))
    check_side_by_side(convert(WIDE, tmp_path / "wide"))


@on_dask
def test_dask(client):
    check_own_scores(to_dask(LONG))
    check_stacked(lambda table: to_dask(table, 5))
    check_side_by_side(to_dask(WIDE, 5))
    assert collected(fs.score(to_dask(LONG), STACKED, "y", scores=own_scores()))["shortfall"].null_count > 0


@on_spark
def test_spark(spark):
    check_own_scores(to_spark(spark, LONG))
    check_stacked(lambda table: to_spark(spark, table, 4))
