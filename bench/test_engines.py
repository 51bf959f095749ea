"""Spark and Dask jobs on t forecasts, beside the same jobs written with scoringrules.

Each job reads Parquet on two cores and ends in mean scores by model. The identity job moves the same columns
through the same kind of map step and computes nothing: `score` cannot be quicker than that.
"""

import timeit

import dask.dataframe as dd
import numpy as np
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
# Both sides run with the settings that docs/spark-and-dask.md advises.
SPARK_SETTINGS = {
    "spark.sql.execution.arrow.maxBytesPerBatch": str(2**31 - 1),
    "spark.sql.execution.arrow.maxRecordsPerBatch": "65536",
    "spark.sql.shuffle.partitions": "2",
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


def dask_jobs(folder, peer_scores, scratch):
    def with_peer(part):
        return part.assign(**peer_scores(*(part[name].to_numpy() for name in INPUTS)))

    def means(scored, columns=SCORES):
        return scored.groupby("model")[columns].mean().compute().sort_index().to_numpy()

    def peer():
        return means(frame.map_partitions(with_peer, meta=frame._meta.assign(**dict.fromkeys(SCORES, 0.0))))

    with start_cluster(scratch) as cluster, Client(cluster):
        frame = dd.read_parquet(folder)
        yield {
            "evaluate": (lambda: summary_means(frame), peer),
            "score": (lambda: means(fs.score(frame, FORECAST, "y")), peer),
            "identity": lambda: means(frame.map_partitions(lambda part: part, meta=frame._meta), INPUTS[:3]),
        }


def spark_jobs(folder, peer_scores, scratch):
    def means(scored, columns=SCORES):
        return np.array(sorted(scored.groupBy("model").avg(*columns).collect()))[:, 1:]

    def peer(kept):
        def step(batches):
            for batch in batches:
                scores = peer_scores(*(batch[name].to_numpy() for name in INPUTS))
                yield pa.record_batch({name: batch[name] for name in kept} | scores)

        schema = ["model long", *(f"{name} double" for name in (*kept[1:], *SCORES))]
        return means(frame.mapInArrow(step, ", ".join(schema)))

    spark = start_spark(scratch, SPARK_SETTINGS)
    frame = spark.read.parquet(folder)
    yield {
        "evaluate": (lambda: summary_means(frame), lambda: peer(["model"])),
        "score": (lambda: means(fs.score(frame, FORECAST, "y")), lambda: peer(frame.columns)),
        "identity": lambda: means(frame.mapInArrow(lambda batches: batches, frame.schema), INPUTS[:3]),
    }
    spark.stop()


@pytest.fixture(scope="module", params=["Dask", "Spark"])
def engine(request, folder, peer_scores, tmp_path_factory):
    start = dask_jobs if request.param == "Dask" else spark_jobs
    for jobs in start(folder, peer_scores, tmp_path_factory.mktemp("engine")):
        yield request.param, jobs


@pytest.mark.parametrize("call", ["evaluate", "score"])
def test_t_forecasts(race, engine, call, rows):
    name, jobs = engine
    ours, peer = jobs[call]
    race(f"{name}: {call}, t", ours=ours, peer=peer, peer_name="scoringrules", floor=4, rows=rows)


def test_identity(limit, engine, rows, smoke):
    name, jobs = engine
    seconds = min(timeit.repeat(jobs["identity"], number=1, repeat=1 if smoke else 3))
    limit(f"{name}: an identity map step in place of score", seconds / rows * 1e9, None, "ns/row")
