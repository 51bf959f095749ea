"""From partitioned Parquet to a summary: speed on two cores, and peak memory."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scoringrules as sr
from scipy import special

import fastscore as fs

MODELS, HORIZONS, FILES_PER_MODEL = 4, 10, 5
BY = ["model", "horizon"]
NORMAL = fs.Normal(loc="mu", scale="sd")
STUDENT = fs.StudentT(df="df", loc="mu", scale="sd")


@pytest.fixture(scope="module")
def rows(size):
    return size(1e7)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, rows):
    """40 groups: a partition for each model, and horizons in random order within each file."""
    root, random = tmp_path_factory.mktemp("parquet") / "data", np.random.default_rng(2)
    length = rows // (MODELS * FILES_PER_MODEL)
    for model in range(MODELS):
        (root / f"model=m{model}").mkdir(parents=True)
        for part in range(FILES_PER_MODEL):
            mu, sd = random.normal(size=length), random.uniform(0.5, 2, length)
            columns = {"mu": mu, "sd": sd, "y": mu + sd * random.normal(size=length)}
            columns |= {
                "df": random.uniform(2.5, 30, length),
                "horizon": random.integers(HORIZONS, size=length),
            }
            pq.write_table(pa.table(columns), root / f"model=m{model}" / f"part-{part}.parquet")
    return root


def normal_scores(y, mu, sd):
    return sr.crps_normal(y, mu, sd), sr.logs_normal(y, mu, sd), special.ndtr((y - mu) / sd)


def student_scores(y, df, mu, sd):
    return sr.crps_t(y, df, mu, sd), sr.logs_t(y, df, mu, sd), special.stdtr(df, (y - mu) / sd)


def with_polars(folder, columns, scores_of):
    """The same summary as ours: counts, means, spreads and the PIT histogram."""
    frame = pl.scan_parquet(folder, hive_partitioning=True).select(*BY, *columns).collect()
    crps, log_score, pit = scores_of(*(frame[name].to_numpy() for name in columns))
    frame = frame.select(BY).with_columns(crps=crps, log_score=log_score, pit=pit)
    scores = pl.col("crps", "log_score", "pit")
    means = frame.group_by(BY).agg(scores.mean(), scores.std().name.suffix("_std"), n=pl.len())
    bins = frame.group_by(*BY, bin=(pl.col("pit") * 10).floor().clip(0, 9)).len()
    return means.sort(BY), bins.sort(*BY, "bin")


def same_summary(ours, theirs):
    means, bins = theirs
    for name in means.columns[len(BY) :]:
        np.testing.assert_allclose(ours[name], means[name], rtol=1e-9)
    counts = (np.stack(ours["pit_histogram"].to_numpy()) * ours["n"].to_numpy()[:, None]).round()
    np.testing.assert_array_equal(counts[counts > 0], bins["len"])


def evaluate(folder, forecast):
    return fs.evaluate(folder, forecast, "y", by=BY, threads=2).table


@pytest.mark.parametrize(
    ("name", "forecast", "scores_of", "floor"),
    [("Normal", NORMAL, normal_scores, 6), ("t", STUDENT, student_scores, 15)],
    ids=["Normal", "t"],
)
def test_parquet_to_summary(race, folder, rows, name, forecast, scores_of, floor):
    race(
        f"Parquet to summary, {name}, two threads",
        ours=lambda: evaluate(folder, forecast),
        peer=lambda: with_polars(folder, ["y", *forecast.columns()], scores_of),
        peer_name="polars + scoringrules + SciPy",
        floor=floor,
        rows=rows,
        agree=same_summary,
    )


def test_scoring_is_free_beside_a_plain_average(race, folder, rows):
    query = f"""
        SELECT model, horizon, count(*) AS n, avg(y), avg(mu), avg(sd)
        FROM read_parquet('{folder}/*/*.parquet', hive_partitioning = true)
        GROUP BY ALL ORDER BY model, horizon
    """
    with duckdb.connect(config={"threads": 2}) as connection:
        race(
            "Parquet to summary, Normal, beside a plain average",
            ours=lambda: evaluate(folder, NORMAL),
            peer=lambda: connection.sql(query).fetchnumpy(),
            peer_name="DuckDB's grouped avg",
            floor=1 / 1.15,
            rows=rows,
            agree=lambda ours, theirs: np.testing.assert_array_equal(ours["n"], theirs["n"]),
        )


def test_scoring_adds_little_to_reading(limit, best_time, folder):
    def read(path):
        file = pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 16)
        return sum(map(len, file.iter_batches(columns=["y", "mu", "sd", "horizon"], use_threads=False)))

    def read_all():
        with ThreadPoolExecutor(2) as pool:
            return sum(pool.map(read, folder.rglob("*.parquet")))

    assert sum(evaluate(folder, NORMAL)["n"].to_pylist()) == read_all()
    rounds = [(best_time(lambda: evaluate(folder, NORMAL)), best_time(read_all)) for _ in range(3)]
    ours, reading = map(min, zip(*rounds, strict=True))
    limit("Parquet to summary, Normal, over reading alone", ours / reading, 3, "times")


def peak_megabytes(folder, rows, forecast=STUDENT, by=BY, threads=2):
    # The process reports its own peak: getrusage would include that of the parent, from before the exec.
    script = (
        "import re, sys, fastscore as fs\n"
        f"forecast = fs.{type(forecast).__name__}(**{dict(forecast.given)})\n"
        f"summary = fs.evaluate(sys.argv[1], forecast, 'y', by={by}, threads={threads})\n"
        f"assert sum(summary.table['n'].to_pylist()) == {rows}\n"
        r"print(re.search(r'VmHWM:\s*(\d+)', open('/proc/self/status').read())[1])"
    )
    return int(subprocess.check_output([sys.executable, "-c", script, folder])) * 1024 / 1e6


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_does_not_grow_with_the_rows(limit, folder, rows):
    larger = folder.with_name("ten_times")
    for path in folder.rglob("*.parquet"):
        (larger / path.parent.name).mkdir(parents=True, exist_ok=True)
        for copy in range(10):
            os.link(path, larger / path.parent.name / f"{copy}-{path.name}")
    evaluate(folder, STUDENT)  # compile first, which would otherwise count against the smaller run
    small, large = peak_megabytes(folder, rows), peak_megabytes(larger, 10 * rows)
    limit("Peak memory, evaluating 1e7 rows of Parquet", small, 500, "MB")
    limit("Peak memory, evaluating 1e8 rows of Parquet", large, 500, "MB")
    limit("Peak memory for 1e8 rows over that for 1e7", large / small, 1.2, "times")
    limit(
        "Peak memory for 1e8 rows, on 16 threads", peak_megabytes(larger, 10 * rows, threads=16), 1900, "MB"
    )


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_for_members_in_columns(limit, size, tmp_path):
    """300 MB and 100 MB a thread, on files as pyarrow writes them by default."""
    names, rows, files = [f"m{member}" for member in range(51)], size(5e5), 16
    values = np.random.default_rng(0).normal(size=(len(names) + 1, rows))
    pq.write_table(pa.table(list(values), [*names, "y"]), tmp_path / "0.parquet")
    forecast = fs.Ensemble(members=names)
    fs.evaluate(tmp_path, forecast, "y")  # compile first
    for copy in range(1, files):
        os.link(tmp_path / "0.parquet", tmp_path / f"{copy}.parquet")
    for threads in (2, 8):
        peak = peak_megabytes(tmp_path, files * rows, forecast, None, threads)
        limit(f"Peak memory, 51 member columns on {threads} threads", peak, 300 + 100 * threads, "MB")


@pytest.mark.parametrize("place", ["memory", "Parquet"])
def test_time_is_linear_in_the_columns(limit, best_time, tmp_path, place):
    def time_a_member(members):
        names = [f"m{member}" for member in range(members)]
        data = pa.table(list(np.random.default_rng(0).normal(size=(members + 1, 100))), [*names, "y"])
        if place == "Parquet":
            pq.write_table(data, data := tmp_path / "wide.parquet")
        return best_time(lambda: fs.evaluate(data, fs.Ensemble(members=names), "y")) / members

    ratio = time_a_member(4000) / time_a_member(400)
    limit(f"Time a column at 4,000 members, over that at 400, in {place}", ratio, 2, "times")
