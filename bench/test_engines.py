"""Spark and Dask jobs on t forecasts. Each reads Parquet on two cores and ends in mean scores by model."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scoringrules as sr
from distributed import Client
from scipy import special

import fastscore as fs
from tests.engines.clusters import start_cluster, start_spark

FORECAST = fs.StudentT(df="nu", loc="mu", scale="sd")
INPUTS = ["y", "nu", "mu", "sd"]
SCORES = ["crps", "log_score", "pit"]
FILES = 8
ADVISED = {  # in docs/spark-and-dask.md
    "spark.sql.execution.arrow.maxBytesPerBatch": str(2**31 - 1),
    "spark.sql.execution.arrow.maxRecordsPerBatch": "65536",
}


@pytest.fixture(scope="module")
def rows(size):
    return size(1e7)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, rows):
    folder, rng = tmp_path_factory.mktemp("forecasts"), np.random.default_rng(1)
    for number in range(FILES):
        n = rows // FILES
        nu, mu, sd = rng.uniform(2.5, 30, n), rng.normal(size=n), rng.uniform(0.5, 2, n)
        columns = {"model": rng.integers(10, size=n), "y": mu + sd * rng.standard_t(nu)}
        table = pa.table(columns | {"nu": nu, "mu": mu, "sd": sd})
        pq.write_table(table, folder / f"{number}.parquet", use_dictionary=["model"])
    return str(folder)


@pytest.fixture(scope="module")
def peer_scores():
    """Made here, so that it is sent to the workers by value."""

    def scores(y, nu, mu, sd):
        values = sr.crps_t(y, nu, mu, sd), sr.logs_t(y, nu, mu, sd), special.stdtr(nu, (y - mu) / sd)
        return dict(zip(SCORES, values, strict=True))

    return scores


def summary_means(frame):
    table = fs.evaluate(frame, FORECAST, "y", by="model").table
    return np.column_stack([table[name] for name in SCORES])


@pytest.fixture(scope="module")
def dask_jobs(folder, peer_scores, tmp_path_factory):
    def with_peer(part):
        return part.assign(**peer_scores(*(part[name].to_numpy() for name in INPUTS)))

    def means(scored):
        return scored.groupby("model")[SCORES].mean().compute().sort_index().to_numpy()

    def peer():
        return means(frame.map_partitions(with_peer, meta=frame._meta.assign(**dict.fromkeys(SCORES, 0.0))))

    with start_cluster(tmp_path_factory.mktemp("dask")) as cluster, Client(cluster):
        frame = dd.read_parquet(folder)
        yield {
            "evaluate": (lambda: summary_means(frame), peer),
            "score": (lambda: means(fs.score(frame, FORECAST, "y")), peer),
        }


@pytest.mark.parametrize("call", ["evaluate", "score"])
def test_dask(race, dask_jobs, call, rows):
    ours, peer = dask_jobs[call]
    race(f"Dask: {call}, t", ours=ours, peer=peer, peer_name="scoringrules", floor=4, rows=rows)


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    session = start_spark(tmp_path_factory.mktemp("spark"), {"spark.sql.shuffle.partitions": "2"})
    yield session
    session.stop()


@pytest.fixture(scope="module")
def expected_means(folder, peer_scores):
    rows = pd.read_parquet(folder)
    scores = pd.DataFrame(peer_scores(*(rows[name].to_numpy() for name in INPUTS)))
    return scores.groupby(rows["model"]).mean().to_numpy()


@pytest.mark.parametrize("call", ["evaluate", "score"])
@pytest.mark.parametrize("settings", ["advised", "default"])
def test_spark(race, spark, folder, expected_means, settings, call, rows):
    """Most of any such job is Spark's own conversion to Arrow and back, so that is the peer."""

    def means(scored, columns):
        return np.array(sorted(scored.groupBy("model").avg(*columns).collect()))[:, 1:]

    for name, value in ADVISED.items():
        spark.conf.set(name, value) if settings == "advised" else spark.conf.unset(name)
    frame = spark.read.parquet(folder)
    jobs = {
        "evaluate": lambda: summary_means(frame),
        "score": lambda: means(fs.score(frame, FORECAST, "y"), SCORES),
    }
    race(
        f"Spark: {call}, t, {settings} settings",
        ours=jobs[call],
        peer=lambda: means(frame.mapInArrow(lambda batches: batches, frame.schema), INPUTS[:3]),
        peer_name="a mapInArrow that computes nothing",
        floor=1 / 1.3,
        rows=rows,
        agree=lambda ours, _: np.testing.assert_allclose(ours, expected_means, rtol=1e-9),
    )
