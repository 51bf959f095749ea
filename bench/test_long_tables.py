"""From a long table in Parquet to a summary: speed on two cores, and peak memory."""

import os
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scoringrules as sr
from scipy import special

import fastscore as fs

KEY = ["model", "location", "horizon", "date"]
LEVELS = np.concatenate([[0.01, 0.025], np.arange(1, 20) / 20, [0.975, 0.99]])
ROWS_PER_FILE = 1_000_000
CAP_MEGABYTES = 2000
ORDERS = pytest.mark.parametrize("order", ["by forecast", "shuffled"])


@pytest.fixture
def hub(tmp_path):
    """Writes a forecast hub's table of 23 quantiles, a file at a time, and gives its number of forecasts."""

    def write(rows, order):
        forecasts, random = rows // len(LEVELS), np.random.default_rng(6)
        rows = forecasts * len(LEVELS)
        numbers = np.arange(rows, dtype=np.int32)
        if order == "shuffled":
            random.shuffle(numbers)
        centres, outcomes = random.normal(size=(2, forecasts))
        models = pa.array([f"team{number}-model" for number in range(20)])
        locations = pa.array([f"{number:02}" for number in range(50)])
        for start in range(0, rows, ROWS_PER_FILE):
            forecast, level = np.divmod(numbers[start : start + ROWS_PER_FILE], len(LEVELS))
            columns = {
                "model": models.take(forecast % 20),
                "location": locations.take(forecast // 20 % 50),
                "horizon": (forecast // 1000 % 4 + 1).astype(np.int64),
                "date": pa.array(18_000 + forecast // 4000, pa.date32()),
                "level": LEVELS[level],
                "value": centres[forecast] + special.ndtri(LEVELS)[level],
                "y": outcomes[forecast],
            }
            pq.write_table(pa.table(columns), tmp_path / f"part-{start:09}.parquet")
        return forecasts

    yield write
    shutil.rmtree(tmp_path)


def with_fastscore(folder):
    forecast = fs.Quantiles(values="value", levels="level")
    return fs.evaluate(folder, forecast, "y", key=KEY, by="model", threads=2).table


def with_polars(folder):
    wide = pl.read_parquet(folder).pivot(on="level", index=[*KEY, "y"], values="value")
    quantiles = wide.select(map(str, LEVELS)).to_numpy()
    wis = sr.crps_quantile(wide["y"].to_numpy(), quantiles, LEVELS)
    return wide.select("model", wis=wis).group_by("model").agg(pl.col("wis").mean(), n=pl.len()).sort("model")


def same_summary(ours, theirs):
    np.testing.assert_array_equal(ours["n"], theirs["n"])
    np.testing.assert_allclose(ours["wis"], theirs["wis"], rtol=1e-9)


@ORDERS
def test_long_table_to_summary(race, size, hub, tmp_path, order):
    hub(size(2e7), order)
    race(
        f"Long table to summary, rows {order}, two threads",
        ours=lambda: with_fastscore(tmp_path),
        peer=lambda: with_polars(tmp_path),
        peer_name="polars pivot + scoringrules",
        floor=1,
        rows=size(2e7),
        agree=same_summary,
    )


@ORDERS
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_for_a_table_that_does_not_fit(limit, size, hub, tmp_path, order):
    forecasts = hub(size(1e8), order)
    script = (
        "import re, resource, sys\n"
        f"resource.setrlimit(resource.RLIMIT_DATA, ({CAP_MEGABYTES * 10**6},) * 2)\n"
        "import fastscore as fs\n"
        "forecast = fs.Quantiles(values='value', levels='level')\n"
        f"summary = fs.evaluate(sys.argv[1], forecast, 'y', key={KEY}, by='model', threads=2)\n"
        f"assert sum(summary.table['n'].to_pylist()) == {forecasts}\n"
        r"print(re.search(r'VmHWM:\s*(\d+)', open('/proc/self/status').read())[1])"
    )
    # The cap counts memory that is only reserved: 1 GB at a time by Arrow, and some for each core by BLAS.
    env = os.environ | {"MIMALLOC_ARENA_RESERVE": "32MiB", "OMP_NUM_THREADS": "2"}
    peak = int(subprocess.check_output([sys.executable, "-c", script, tmp_path], env=env)) * 1024 / 1e6
    limit(f"Peak memory, evaluating 1e8 long rows, {order}", peak, CAP_MEGABYTES, "MB")
