"""What is particular to Spark."""

import math
import os
import sys
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

import fastscore as fs
from tests.engines.cases import assert_same_summary
from tests.engines.clusters import collected, on_spark, spark_has, to_spark
from tests.forecast_tables import NORMAL, assert_scored, assert_summarizes, forecasts

pytestmark = on_spark


@contextmanager
def no_jobs(spark):
    tracker = spark.sparkContext.statusTracker()
    before = set(tracker.getJobIdsForGroup())
    yield
    assert set(tracker.getJobIdsForGroup()) <= before


@contextmanager
def configured(spark, settings):
    before = {name: spark.conf.get(name) for name in settings}
    try:
        for name, value in settings.items():
            spark.conf.set(name, value)
        yield
    finally:
        for name, value in before.items():
            spark.conf.set(name, value)


def test_score_is_lazy_and_keeps_the_columns_as_they_are(spark):
    columns = [
        "id",
        "1.25 AS y",
        "array(1f, 2f) AS `q0.5`",
        "named_struct('a', map('k', id)) AS `odd ``name`",
        *["parse_json('{\"a\": 1}') AS payload"] * spark_has("4.0"),
        "NULL AS nothing",
        "TIMESTAMP_NTZ '2024-01-01 12:00' AS local",
        "make_dt_interval(3) AS lead",
        "'x' AS twice",
        "'z' AS twice",
    ]
    frame = spark.range(3, numPartitions=1).selectExpr(*columns).withMetadata("id", {"unit": "none"})
    with no_jobs(spark):
        scored = fs.score(frame, fs.Ensemble(members="q0.5"), "y", scores=["absolute_error", "crps"])
    assert scored.schema.fields[:-2] == frame.schema.fields
    assert scored.dtypes[-2:] == [("absolute_error", "double"), ("crps", "double")]
    for old, new in zip(frame.collect(), scored.collect(), strict=True):
        assert repr(new[:-2]) == repr(tuple(old))
        assert new.crps == 0.25


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda frame: fs.evaluate(frame, fs.Normal(loc="muu", scale=1), "y"), "did you mean 'mu'"),
        (lambda frame: fs.score(frame, fs.Normal(loc="model", scale=1), "y"), "'model' must hold one number"),
        (lambda frame: fs.score(frame, fs.Normal(loc=0, scale=-1), "y"), "scale must"),
        (lambda frame: fs.evaluate(frame, NORMAL, "y", scores="brier"), "has no brier"),
        (lambda frame: fs.evaluate(frame, NORMAL, "y", by="modle"), "did you mean 'model'"),
        (lambda frame: fs.score(frame, NORMAL, "y", seed=1), "a seed needs key="),
        (lambda frame: fs.score(frame, NORMAL, "y", threads=0), "threads must be"),
        (lambda frame: fs.score(frame, NORMAL, "y", output="scores"), r"\.write\.parquet"),
        (lambda frame: fs.score(frame.selectExpr("*", "1 AS pit"), NORMAL, "y"), "'pit' already"),
        (lambda frame: fs.score(frame.selectExpr("*", "1 AS CRPS"), NORMAL, "y"), "'crps' from 'CRPS'"),
        (lambda frame: fs.score(frame.selectExpr("*", "y"), NORMAL, "y"), "2 columns named 'y'"),
        (
            lambda frame: fs.evaluate(frame.selectExpr("*", "INTERVAL 1 MONTH AS m"), NORMAL, "y", by="m"),
            "'m' is of type interval month",
        ),
    ],
)
def test_mistakes_surface_before_a_job_starts(spark, call, message):
    frame = spark.range(3).selectExpr("'a' AS model", "0d AS mu", "1d AS sd", "0d AS y")
    with no_jobs(spark), pytest.raises(ValueError, match=message):
        call(frame)


def test_ml_vectors_get_their_cure(spark):
    from pyspark.ml.linalg import VectorUDT
    from pyspark.sql.types import StructType

    frame = spark.createDataFrame([], StructType().add("y", "double").add("members", VectorUDT()))
    with pytest.raises(ValueError, match="vector_to_array"):
        fs.score(frame, fs.Ensemble(members="members"), "y")
    assert fs.score(frame, fs.Normal(loc=0, scale=1), "y").dtypes[1] == ("members", "vector")


def test_pandas_on_spark_is_not_read_on_the_driver(monkeypatch):
    module = SimpleNamespace(DataFrame=type("DataFrame", (), {}))  # the real one cannot import pandas 3.1
    monkeypatch.setitem(sys.modules, "pyspark.pandas", module)
    with pytest.raises(TypeError, match="to_spark"):
        fs.evaluate(module.DataFrame(), NORMAL, "y")


def test_rows_are_scored_by_the_executors_on_one_thread(spark):
    driver = os.getpid()

    def elsewhere(y, forecast):
        return np.full(
            len(y), os.getpid() != driver and threading.current_thread() is threading.main_thread()
        )

    summary = fs.evaluate(to_spark(spark, forecasts()), NORMAL, "y", scores=[elsewhere])
    assert summary.table["elsewhere"].to_pylist() == [1]


def test_small_batches_large_types_and_several_threads(spark):
    table = forecasts()
    settings = {
        "spark.sql.execution.arrow.maxRecordsPerBatch": "37",
        "spark.sql.execution.arrow.useLargeVarTypes": "true",
    }
    with configured(spark, settings):
        frame = to_spark(spark, table, 1)
        assert_summarizes(fs.evaluate(frame, NORMAL, "y", by="model"), table)
        assert_scored(collected(fs.score(frame, NORMAL, "y", threads=3)), table)


def test_the_session_zone_changes_no_key_or_draw(spark):
    times = [datetime(2024, 10, 27, hour, 30, tzinfo=UTC) for hour in (0, 1)]  # both 2:30 in Berlin
    table, coin = pa.table({"time": times, "y": [0, 0]}), fs.Bernoulli(p=0.5)
    options = {"scores": "pit", "key": "time", "seed": 1}
    with configured(spark, {"spark.sql.session.timeZone": "Europe/Berlin"}):
        frame = to_spark(spark, table, 1)
        assert (
            collected(fs.score(frame, coin, "y", **options))["pit"]
            == fs.score(table, coin, "y", **options)["pit"]
        )
        keys = fs.evaluate(frame, coin, "y", by="time").table["time"]
    assert keys.cast(table["time"].type) == table["time"]


def test_nan_is_missing_and_groups_are_sparks_own(spark):
    table = pa.table({"key": [0.0, -0.0, math.nan, None], "y": [1.0, math.nan, 2.0, None]})
    frame, forecast = to_spark(spark, table, 1), fs.Normal(loc=0, scale=1)
    summary = fs.evaluate(frame, forecast, "y", by="key")
    assert len(summary.table) == frame.groupBy("key").count().count() == 3
    assert_same_summary(summary, fs.evaluate(table, forecast, "y", by="key"))
    # Null, not NaN, which would poison Spark's own average.
    (mean,) = fs.score(frame, forecast, "y").selectExpr("avg(crps)").collect()[0]
    assert mean == pytest.approx(fs.crps([1, 2], forecast).mean(), rel=1e-14)


def test_a_duplicate_in_a_long_table_is_a_value_error(spark):
    frame = spark.range(2, numPartitions=1).selectExpr("1 AS day", "1 AS member", "id AS value", "0 AS y")
    with pytest.raises(ValueError, match="day=1") as caught:
        fs.evaluate(frame, fs.Ensemble(members="value", member_id="member"), "y", key="day")
    assert "Traceback" not in str(caught.value)


def test_where_keeps_the_rows_that_match(spark):
    table = forecasts()
    frame = to_spark(spark, table, 1).withColumnRenamed("model", "the.model")
    scored = fs.score(frame, NORMAL, "y", where="id >= 900")
    assert scored.schema.fields[:-3] == frame.schema.fields
    assert_scored(collected(scored), table[900:])


def test_a_scorer_in_a_step_of_ones_own(spark):
    from pyspark.sql.pandas.types import from_arrow_schema

    frame, scorer = to_spark(spark, forecasts(), 1), fs.Scorer(NORMAL, "y")
    schema = from_arrow_schema(scorer.schema(forecasts().schema))
    assert_scored(collected(frame.mapInArrow(lambda batches: map(scorer, batches), schema)), forecasts())


def test_evaluate_reads_only_its_columns(spark):
    frame = to_spark(spark, forecasts(), 1).selectExpr("*", "raise_error('read') AS other")
    assert_summarizes(fs.evaluate(frame, NORMAL, "y", by="model"), forecasts())


@pytest.mark.parametrize(
    ("zone", "hours"), [("GMT+8", 8), ("PST", -8), ("UTC+05:30", 5.5), ("-03", -3), ("Z", 0)]
)
def test_any_session_zone_that_java_knows(spark, zone, hours):
    midnight = datetime(2024, 1, 2, tzinfo=UTC) - timedelta(hours=hours)
    table = pa.table({"time": [midnight - timedelta(seconds=1), midnight], "y": [0.0, 0.0]})
    with configured(spark, {"spark.sql.session.timeZone": zone}):
        summary = fs.evaluate(
            to_spark(spark, table, 1), fs.Normal(loc=0, scale=1), "y", by="time", where="time>=2024-01-02"
        )
    assert summary.table["time"].to_pylist() == [midnight]
