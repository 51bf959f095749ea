"""A summary of files knows what it holds."""

import pickle

import pyarrow.parquet as pq
import pytest

import fastscore as fs
from tests.forecast_tables import NORMAL, assert_summarizes, forecasts, write, write_partitioned

TABLE = forecasts(300)


def evaluate(data, forecast=NORMAL, **options):
    return fs.evaluate(data, forecast, "y", by="model", **options)


def test_a_retried_day_is_not_added_twice(tmp_path):
    monday, tuesday = (write(tmp_path / f"{day}.parquet", TABLE.slice(150 * day, 150)) for day in (0, 1))
    (evaluate(monday) + evaluate(tuesday)).save(tmp_path / "total")
    total = fs.Summary.load(tmp_path / "total")
    assert_summarizes(total, TABLE)
    write(tuesday, pq.read_table(tuesday))  # the retry has made its file again
    for holder in (total, pickle.loads(pickle.dumps(total))):
        for again in (tuesday, [monday, tuesday], tmp_path / "*.parquet"):
            with pytest.raises(ValueError, match="same job on the same"):
                holder + evaluate(again)


def test_other_rows_or_jobs_from_the_same_place_add_up(tmp_path):
    today = write(tmp_path / "today.parquet", TABLE[:100])
    total = evaluate(today)
    write(today, TABLE[100:])
    total += evaluate(today, where="id<200") + evaluate(today, where="id>=200")
    assert_summarizes(total, TABLE)
    assert sum((total + evaluate(today, fs.Normal(loc=0, scale=1))).table["n"].to_pylist()) == 500


def test_filters_on_partitions_that_overlap(tmp_path):
    folder = write_partitioned(tmp_path, TABLE)
    total = evaluate(folder, where="model<=b")
    assert_summarizes(total + evaluate(folder / "model=c"), TABLE)
    with pytest.raises(ValueError, match="on the same file,"):
        total + evaluate(folder, where="model>=b")


def test_a_job_is_the_same_however_it_is_spelt(tmp_path):
    data, truth = (
        write(tmp_path / "a.parquet", TABLE.drop_columns("y")),
        write(tmp_path / "t" / "a.parquet", TABLE),
    )
    part = evaluate(data, truth=truth.parent, on="id", where="id=2")
    for where in ({"id": 2}, None):
        with pytest.raises(ValueError, match="same job on the same file"):
            part + evaluate(data, truth=f"{truth.parent}/", on="id", where=where)
