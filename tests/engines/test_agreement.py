"""Every engine gives the local answers, however the rows are split and whatever fails on the way."""

import os
import signal
from functools import partial

import numpy as np
import pyarrow as pa
import pytest

import fastscore as fs
from tests.engines.cases import (
    BY,
    ENSEMBLE,
    POISSON,
    SEEDED,
    STUDENT,
    assert_same_scores,
    assert_same_summary,
    awkward,
)
from tests.engines.clusters import collected, on_dask, on_spark, to_dask, to_spark

TABLE = awkward()
SPARK = pytest.param("spark", marks=on_spark)
CONNECT = pytest.param("connect", marks=on_spark)
CLUSTER = pytest.param("client", marks=on_dask)


@pytest.fixture
def spread(request):
    """Puts a table on the engine that the test's parameter names."""
    if request.param == "threads":
        return to_dask
    engine = request.getfixturevalue(request.param)
    return to_dask if request.param == "client" else partial(to_spark, engine)


def assert_agrees(frame, forecast):
    local = fs.evaluate(TABLE, forecast, "y", by=BY, **SEEDED)
    assert sum(local.table["n_missing"].to_pylist()) > 0
    assert_same_summary(fs.evaluate(frame, forecast, "y", by=BY, **SEEDED), local)
    scored = fs.score(frame, forecast, "y", **SEEDED)
    assert type(scored) is type(frame)
    assert_same_scores(collected(scored), fs.score(TABLE, forecast, "y", **SEEDED))


@pytest.mark.parametrize("partitions", [1, 7, 64])
@pytest.mark.parametrize("spread", ["threads", CLUSTER, SPARK], indirect=True)
def test_any_partitioning_agrees_with_a_local_run(spread, partitions):
    frame = spread(TABLE, partitions)
    if hasattr(frame, "compute"):
        sizes = frame.map_partitions(len).compute().tolist()
    else:
        sizes = frame.selectExpr("spark_partition_id() AS part").groupBy("part").count().collect()
        sizes = [row["count"] for row in sizes] + [0] * (frame.rdd.getNumPartitions() - len(sizes))
    assert (len(sizes), sum(sizes), 0 in sizes) == (partitions, len(TABLE), partitions > 1)
    for forecast in (STUDENT, ENSEMBLE, POISSON):
        assert_agrees(frame, forecast)


@pytest.mark.parametrize("spread", [CONNECT], indirect=True)
def test_spark_connect_agrees_with_a_local_run(spread):
    assert_agrees(spread(TABLE), ENSEMBLE)


@pytest.mark.parametrize("spread", ["threads", SPARK], indirect=True)
def test_a_frame_without_rows(spread):
    frame, table = spread(TABLE[:0], 1), TABLE[:0]
    for by in (None, BY):
        assert_same_summary(*(fs.evaluate(data, STUDENT, "y", by=by) for data in (frame, table)))
    assert_same_scores(collected(fs.score(frame, STUDENT, "y")), fs.score(table, STUDENT, "y"))


@pytest.mark.parametrize("spread", ["threads", CLUSTER, SPARK, CONNECT], indirect=True)
def test_an_invalid_row_raises_the_same_error(spread):
    table = pa.table({"y": [0.0, 1, 2], "sd": [1, 1, -3.0]})
    message = r"^Normal: scale must .* \(column 'sd'\) is -3.0 in row 2 of partition 0; .* counts them$"
    with pytest.raises(fs.InvalidForecast, match=message):
        fs.evaluate(spread(table, 1), fs.Normal(loc=0, scale="sd"), "y")


@pytest.mark.parametrize("spread", ["threads", SPARK], indirect=True)
def test_unseeded_draws_never_repeat(spread):
    frame = spread(pa.table({"y": np.zeros(300)}), 4)
    draws = collected(fs.score(frame, fs.Bernoulli(p=0.5), "y", scores="pit"))["pit"]
    assert len(draws.unique()) == 300


@pytest.mark.parametrize("spread", ["threads", CLUSTER, SPARK], indirect=True)
def test_a_long_table_is_filtered_gathered_and_joined(spread):
    wide = TABLE[:300]
    members = wide["members"].combine_chunks()
    long = wide.select(["id", *BY]).take(members.value_parent_indices())
    long = long.append_column("member", [np.arange(len(long))]).append_column("value", members.flatten())
    long = long.take(np.random.default_rng(0).permutation(len(long)))
    truth = pa.table({"id": wide["id"].cast(pa.uint16()), "y": wide["y"].cast(pa.uint64())})
    forecast = fs.Ensemble(members="value", member_id="member")
    options = {"key": ["id", *BY], "seed": 1, "truth": truth, "on": "id", "where": "id >= 20"}
    frame = spread(long)
    assert_same_summary(*(fs.evaluate(data, forecast, "y", by="site", **options) for data in (frame, long)))
    ours, local = (
        collected(fs.score(frame, forecast, "y", **options)),
        fs.score(long, forecast, "y", **options),
    )
    assert_same_scores(ours, local)


@pytest.mark.parametrize("spread", ["threads", CLUSTER, SPARK], indirect=True)
def test_a_large_truth_is_joined_on_the_workers(spread, monkeypatch):
    expected = fs.evaluate(TABLE, ENSEMBLE, "y", by=BY)
    monkeypatch.setattr("fastscore.tables.truth.IN_MEMORY_ROWS", 10)
    forecasts, truth = spread(TABLE.drop_columns("y")), spread(TABLE.select(["id", "y"]), 2)
    assert_same_summary(fs.evaluate(forecasts, ENSEMBLE, "y", by=BY, truth=truth, on="id"), expected)


def failing_once(marker, fail):
    """A score that calls `fail` in the first task to reach it, after that task's other scores."""

    def steady(y, forecast):
        if marker is not None:
            try:
                marker.touch(exist_ok=False)
            except FileExistsError:
                return y
            fail()
        return y

    return ["crps", "pit", steady]


def assert_survives(frame, folder, fail):
    clean = SEEDED | {"scores": failing_once(None, None)}
    troubled = SEEDED | {"scores": failing_once(folder / "evaluate", fail)}
    assert_same_summary(
        fs.evaluate(frame, POISSON, "y", by=BY, **troubled), fs.evaluate(TABLE, POISSON, "y", by=BY, **clean)
    )
    troubled = SEEDED | {"scores": failing_once(folder / "score", fail)}
    assert_same_scores(
        collected(fs.score(frame, POISSON, "y", **troubled)), fs.score(TABLE, POISSON, "y", **clean)
    )
    assert {path.name for path in folder.iterdir()} == {"evaluate", "score"}


@on_dask
def test_a_dask_worker_killed_in_mid_job_changes_nothing(client, tmp_path):
    before = set(client.run(os.getpid).values())
    assert_survives(to_dask(TABLE, 16), tmp_path, lambda: os.kill(os.getpid(), signal.SIGKILL))
    assert before - set(client.run(os.getpid).values())


@on_spark
def test_a_spark_task_that_fails_once_changes_nothing(spark, tmp_path):
    assert_survives(to_spark(spark, TABLE, 4), tmp_path, lambda: 1 / 0)
