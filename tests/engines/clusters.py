"""Real engines on loopback, started at first use. Mark a test that needs one `on_spark` or `on_dask`."""

import importlib.metadata
import itertools
import os
import shutil
import socket
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from packaging.version import Version

ROOT = Path(__file__).resolve().parents[2]
LOOPBACK = "127.0.0.1"

on_spark = pytest.mark.xdist_group("spark")
on_dask = pytest.mark.xdist_group("dask")


def spark_has(version):
    return Version(importlib.metadata.version("pyspark")) >= Version(version)


def worker_path():
    """Workers import the package, and the tests' own functions, from where this process does."""
    return os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))


def start_spark(folder, settings):
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Spark needs Java, which is absent")
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.bindAddress": LOOPBACK,
        "spark.driver.host": LOOPBACK,
        "spark.local.dir": str(folder),
        "spark.log.level": "OFF",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    } | settings
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", LOOPBACK)
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("PYTHONPATH", worker_path())
        # Two cores, and two attempts for each task.
        return SparkSession.builder.master("local[2,2]").config(map=settings).getOrCreate()


def start_cluster(folder):
    from distributed import LocalCluster

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", worker_path())
        return LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",
            local_directory=str(folder),
        )


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    with socket.create_server((LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    settings = {
        "spark.connect.grpc.binding.address": LOOPBACK,
        "spark.connect.grpc.binding.port": str(port),
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # quicker to start
        "spark.python.daemon.module": "tests.engines.warm_daemon",
        "spark.sql.execution.arrow.pyspark.validateSchema.enabled": "true",
        "spark.sql.shuffle.partitions": "3",
    }
    if spark_has("4.0"):  # before, the Connect server is a separate download
        settings["spark.plugins"] = "org.apache.spark.sql.connect.SparkConnectPlugin"
    session = start_spark(tmp_path_factory.mktemp("spark"), settings)
    yield session
    session.stop()


@pytest.fixture(scope="session")
def connect(spark):
    """A Spark Connect session on the same JVM."""
    if not spark_has("4.0"):
        pytest.skip("this Spark comes without its Connect server")
    from pyspark.sql.connect.session import SparkSession

    port = spark.conf.get("spark.connect.grpc.binding.port")
    session = SparkSession(f"sc://{LOOPBACK}:{port}")
    yield session
    session.stop()


@pytest.fixture(scope="session")
def cluster_client(tmp_path_factory):
    import dask
    from distributed import Client

    with (
        # Or the cluster gives up a worker for good that is killed again 15 seconds after the first time.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        start_cluster(tmp_path_factory.mktemp("dask")) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(cluster_client):
    """The cluster's client, which is Dask's scheduler during this test only."""
    import dask

    with cluster_client.as_current(), dask.config.set(scheduler="distributed"):
        yield cluster_client


def cut(table, partitions):
    """Slices of very unequal sizes. If there are several, the first and some others are empty."""
    if partitions == 1:
        return [table]
    ends = np.random.default_rng(0).integers(len(table), size=partitions)[np.arange(partitions - 2) * 2 // 3]
    bounds = [0, 0, *np.sort(ends), len(table)]
    return [table[start:stop] for start, stop in itertools.pairwise(bounds)]


def to_dask(table, partitions=3):
    import dask.dataframe as dd
    import pandas as pd

    parts = [part.to_pandas(types_mapper=pd.ArrowDtype) for part in cut(table, partitions)]
    return dd.from_map(lambda part: part, parts, meta=parts[0][:0])


def to_spark(session, table, partitions=3):
    """Rows go to the partitions by the hash of a few values, so that some are empty."""
    if spark_has("4.0"):
        frame = session.createDataFrame(table)
    else:  # which takes no Arrow
        path = Path(tempfile.mkdtemp(dir=session.conf.get("spark.local.dir")), "rows.parquet")
        pq.write_table(table, path, coerce_timestamps="us")
        frame = session.read.parquet(str(path))
    if partitions == 1:
        return frame.coalesce(1)
    lots = frame.selectExpr("*", f"monotonically_increasing_id() % {partitions - 1} AS lot")
    return lots.repartition(partitions, "lot").drop("lot")


def collected(frame):
    """A Spark or Dask frame as an Arrow table."""
    if hasattr(type(frame), "compute"):
        return pa.Table.from_pandas(frame.compute(), preserve_index=False)
    if spark_has("4.0"):
        return frame.toArrow()
    from pyspark.sql.pandas.types import to_arrow_schema

    batches = frame._collect_as_arrow()
    return pa.Table.from_batches(batches) if batches else to_arrow_schema(frame.schema).empty_table()


def never_computing():
    """A context in which any Dask computation fails the test."""
    import dask

    return dask.config.set(scheduler=lambda *_, **__: pytest.fail("something was computed"))


@pytest.fixture(params=["local", "dask", pytest.param("spark", marks=on_spark)])
def on_engine(request):
    """Puts an Arrow table on each engine in turn."""
    if request.param == "spark":
        session = request.getfixturevalue("spark")
        return lambda table: to_spark(session, table, 2)
    return pa.table if request.param == "local" else lambda table: to_dask(table, 3)
