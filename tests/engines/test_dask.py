"""What is particular to Dask DataFrames."""

import operator
import threading
from datetime import date
from decimal import Decimal

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from dask.dataframe.utils import assert_eq

import fastscore as fs
from fastscore.engines import open_engine
from fastscore.engines.dask import FAN_IN
from fastscore.sources.batching import BATCH_ROWS
from tests.engines.cases import (
    BY,
    ENSEMBLE,
    SEEDED,
    STUDENT,
    assert_same_scores,
    assert_same_summary,
    awkward,
)
from tests.engines.clusters import collected, cut, never_computing, on_dask, to_dask
from tests.forecast_tables import NORMAL, assert_summarizes, forecasts, write, write_partitioned


def as_objects():
    return dask.config.set({"dataframe.convert-string": False})


def test_score_is_lazy_and_keeps_index_divisions_and_dtypes():
    local = forecasts().to_pandas().astype({"model": "category", "mu": "float32", "sd": "Float64"})
    local = local.set_index(pd.date_range("2024-01-01", periods=len(local), name="day"))
    frame = dd.from_pandas(local, npartitions=4)
    with never_computing():
        scored = fs.score(frame, NORMAL, "y")
    assert scored.divisions == frame.divisions
    assert_eq(scored, fs.score(local, NORMAL, "y"), check_exact=True)  # this checks `meta` too


def test_an_index_with_repeats_is_a_column():
    table = forecasts()
    frame = dd.from_pandas(table.to_pandas().set_index("model"), npartitions=3)
    assert_summarizes(fs.evaluate(frame, NORMAL, "y", by="model"), table)
    assert_eq(fs.score(frame, NORMAL, "y"), fs.score(frame.compute(), NORMAL, "y"))


def test_filtered_rows_keep_their_index_and_their_numbers():
    local = forecasts(30).to_pandas().assign(mixed=[1, "a"] * 15)
    with as_objects():
        frame = dd.from_pandas(local, npartitions=3)
        with never_computing():
            scored = fs.score(frame, NORMAL, "y", where="id >= 15", missing=-9999)
        assert scored.divisions == frame.divisions
        assert_eq(scored, fs.score(local, NORMAL, "y")[15:], check_exact=True)
    broken = frame.assign(sd=frame["sd"].where(frame["id"] % 7 != 3, -1))
    with pytest.raises(fs.InvalidForecast, match="row 7 of partition 1"):
        fs.score(broken, NORMAL, "y", where=["id >= 15", "id < 20"]).compute()


def test_gathered_keys_keep_their_dtypes_in_every_partition():
    keys = {
        "model": pd.Categorical(["a", "b"]),
        "run": pd.array([1, None], "Int16"),
        "issued": pd.date_range("2024-01-01", periods=2, tz="Europe/Berlin"),
        "day": [date(2024, 1, 1), None],
        "final": [True, False],
        "site": ["x", None],
    }
    wide = pd.DataFrame(keys | {"y": 1.0})
    long = pd.concat([wide.assign(member=0, value=0.0), wide.assign(member=1, value=2.0)], ignore_index=True)
    with as_objects():
        frame = dd.from_pandas(long, npartitions=4)
    scored = fs.score(frame, fs.Ensemble(members="value", member_id="member"), "y", key=list(keys))
    for partition in scored.partitions:
        assert partition.compute().dtypes.equals(scored.dtypes)
    result = scored.compute().sort_values("model", ignore_index=True)
    pd.testing.assert_frame_equal(result[[*wide, "crps"]], wide.assign(crps=0.5))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"forecast": fs.Normal(loc="muu", scale=1)}, "did you mean 'mu'"),
        ({"scores": "brier"}, "has no brier"),
        ({"seed": 1}, "a seed needs key="),
        ({"output": "scores"}, r"\.to_parquet"),
    ],
)
def test_mistakes_surface_before_anything_is_computed(options, message):
    with never_computing(), pytest.raises(ValueError, match=message):
        fs.score(to_dask(forecasts()), **{"forecast": NORMAL, "observed": "y"} | options)


@pytest.mark.parametrize("call", [fs.score, fs.evaluate])
def test_lists_turned_into_text_get_their_cure(call):
    local = pd.DataFrame({"y": [1.0, 1.0], "members": [[0.0, 2.0], [1.0]]})
    with pytest.raises(ValueError, match=r"'members' holds text.*convert-string.*ArrowDtype"):
        call(dd.from_pandas(local), ENSEMBLE, "y")


def test_both_cures_work():
    local = pd.DataFrame({"y": [1.0, 1.0], "members": [[0.0, 2.0], [1.0]]})
    with as_objects():
        objects = dd.from_pandas(local, npartitions=2)
    arrow = dd.from_pandas(local.astype({"members": pd.ArrowDtype(pa.list_(pa.float64()))}), npartitions=2)
    for frame in (objects, arrow):
        with never_computing():
            scored = fs.score(frame, ENSEMBLE, "y")
        assert scored["crps"].compute().tolist() == [0.5, 0]


@pytest.mark.parametrize("options", [{}, {"dtype_backend": "pyarrow"}])
@pytest.mark.parametrize("forecast", [STUDENT, ENSEMBLE])
def test_parquet_as_dask_reads_it(tmp_path, forecast, options):
    table = awkward().drop_columns("draw").append_column("draw", [np.arange(2000)])
    for number, part in enumerate(cut(table, 5)):
        write(tmp_path / f"{number}.parquet", part)
    frame = dd.read_parquet(tmp_path, **options)
    assert_same_summary(*(fs.evaluate(data, forecast, "y", by=BY, **SEEDED) for data in (frame, table)))
    ours, local = (
        collected(fs.score(frame, forecast, "y", **SEEDED)),
        fs.score(table, forecast, "y", **SEEDED),
    )
    assert_same_scores(*(scored.select(["id", "crps", "pit"]) for scored in (ours, local)))


def test_partition_columns_and_unknown_categories_are_groups(tmp_path):
    table = forecasts()
    frame = dd.read_parquet(write_partitioned(tmp_path, table))
    assert_summarizes(fs.evaluate(frame, NORMAL, "y", by="model"), table)
    frame = frame.assign(odd=(frame["id"] % 2).astype("category"))
    summary = fs.evaluate(frame, NORMAL, "y", by="odd", where="odd = 1")
    assert summary.table.select(["odd", "n"]).to_pylist() == [{"odd": 1, "n": 500}]


def test_objects_are_matched_whichever_partition_shows_their_type():
    days = [None, None, date(2024, 1, 1), date(2024, 1, 2), date(2024, 1, 2), None]
    prices = [Decimal(text) for text in ("1.5", "2.5", "1000.5", "0.125", "3", "4")]
    local = pd.DataFrame({"day": days, "price": prices, "mixed": [1, "a"] * 3})
    options = {"truth": pa.table({"day": ["2024-01-02"], "y": [1.0]}), "on": "day", "by": "price"}
    with as_objects():
        frame = dd.from_pandas(local, npartitions=3)
    forecast = fs.Normal(loc="price", scale=1)
    assert_same_summary(*(fs.evaluate(data, forecast, "y", **options) for data in (frame, local)))


def test_a_wrong_meta_changes_no_value():
    table = forecasts()
    frame = dd.from_pandas(table.to_pandas(), npartitions=3)
    frame = frame.map_partitions(lambda part: part, meta=frame._meta.astype({"mu": int, "y": "float32"}))
    assert_summarizes(fs.evaluate(frame, NORMAL, "y", by="model"), table)


def test_users_scores_see_only_real_rows_on_the_tasks_thread():
    lock, seen = threading.Lock(), []  # Dask cannot hash a lock

    def noted(y, forecast):
        with lock:
            seen.append((len(y), threading.current_thread().name))
        return y

    count = BATCH_ROWS + 1000  # threads share the work only from two batches on
    frame = dd.from_pandas(forecasts(count).to_pandas(), npartitions=1)
    fs.score(frame, NORMAL, "y", scores=[noted]).compute()
    fs.evaluate(frame, NORMAL, "y", scores=[noted])
    assert sum(rows for rows, _ in seen) == 2 * count
    assert not any(name.startswith("fastscore") for _, name in seen)
    fs.evaluate(frame, NORMAL, "y", scores=[noted], threads=2)
    assert seen[-1][1].startswith("fastscore")


def test_results_merge_as_a_tree_in_the_order_of_the_partitions():
    frame = dd.from_pandas(pd.DataFrame({"id": range(100)}), npartitions=100)
    source = open_engine(frame)
    assert source.reduce(["id"], lambda batch, _: batch["id"].to_pylist(), operator.add) == list(range(100))
    depth = source.reduce(["id"], lambda *_: 0, lambda earlier, later: max(earlier, later) + 1)
    assert depth < 3 * FAN_IN


def test_evaluate_reads_only_its_columns():
    asked = []

    def read(number, columns=None):
        asked.append(columns)
        return forecasts().to_pandas()[columns]

    frame = dd.from_map(read, [0], meta=forecasts(0).to_pandas())
    fs.evaluate(frame, NORMAL, "y")
    assert sorted(asked[-1]) == ["mu", "sd", "y"]


@on_dask
def test_workers_take_kernels_from_the_disk_cache(client):
    def compiled(y, forecast):
        from numba.core import event

        with event.install_recorder("numba:compile") as recorder:
            fs.width(y, forecast, 0.5)
        return np.full(len(y), len(recorder.buffer))

    fs.width(np.zeros(3), fs.Normal(loc=np.zeros(3), scale=np.ones(3)), 0.5)
    summary = fs.evaluate(to_dask(forecasts()), NORMAL, "y", scores=[compiled])
    assert summary.table["compiled"].to_pylist() == [0]


def test_a_filter_keeps_a_choice_of_partitions_and_the_index(tmp_path):
    for day in range(4):
        write(tmp_path / f"day={day}" / "a.parquet", forecasts(3))
    frame = dd.read_parquet(tmp_path)
    assert fs.evaluate(frame.partitions[[1, 2]], NORMAL, "y", by="day", where="day>=2").table[
        "day"
    ].to_pylist() == [2]
    assert fs.score(frame, NORMAL, "y", where="day=1 and id>0").compute().index.tolist() == [1, 2]
