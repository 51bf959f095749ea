"""Ensembles, quantiles, categories and tables of mixed families."""

import itertools
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
import scoringrules as sr

import fastscore as fs


def close_for(dtype):
    return lambda ours, theirs: np.testing.assert_allclose(
        ours, theirs, rtol=1e-9 if dtype == "float64" else 1e-4
    )


@pytest.mark.parametrize(
    ("count", "dtype", "floor"),
    [(11, "float64", 4), (51, "float64", 4), (51, "float32", 5), (1000, "float64", 1.5)],
)
def test_ensemble_crps(race, size, fastest, count, dtype, floor):
    rng, rows = np.random.default_rng(1), size(1e7 / count)
    members, y = rng.standard_normal((rows, count), dtype), rng.standard_normal(rows, dtype)
    estimators = {
        f"scoringrules {name}, {backend}": partial(
            sr.crps_ensemble, y, members, estimator=name, backend=backend
        )
        for name, backend in itertools.product(["qd", "int"], ["numpy", "numba"])
    }
    peer_name, peer = fastest(estimators)
    race(
        f"Ensemble CRPS, {count:,} members, {dtype}",
        ours=lambda: fs.crps(y, fs.Ensemble(members=members), threads=1),
        peer=peer,
        peer_name=peer_name,
        floor=floor,
        rows=rows,
        agree=close_for(dtype),
    )


def test_a_shared_ensemble_costs_its_logarithm(limit, size, best_time):
    rng, rows = np.random.default_rng(2), size(1e6)
    y, scale = rng.normal(size=rows), rng.uniform(0.5, 2, rows)
    for count in (2_000, 200_000):
        forecast = fs.Ensemble(members=rng.normal(size=count), scale=scale)
        seconds = best_time(lambda f=forecast: fs.crps(y, f, threads=1))
        limit(f"Shared ensemble CRPS, {count:,} members", seconds / rows * 1e9, None, "ns/row")


def test_wis(race, size):
    rng, rows = np.random.default_rng(3), size(1e6)
    lower = np.array([0.01, 0.025, *np.arange(1, 10) / 20])
    levels = np.concatenate([lower, [0.5], 1 - lower[::-1]])
    values, y = np.sort(rng.normal(size=(rows, 23))), rng.normal(size=rows)
    median, below, above = (
        np.ascontiguousarray(part) for part in (values[:, 11], values[:, :11], values[:, :11:-1])
    )
    race(
        "WIS, 23 quantiles",
        ours=lambda: fs.wis(y, fs.Quantiles(values=values, levels=levels), threads=1),
        # Its default NumPy form gives another number than the WIS.
        peer=lambda: sr.weighted_interval_score(y, median, below, above, 2 * lower, backend="numba"),
        peer_name="scoringrules, numba",
        floor=3,
        rows=rows,
    )


def test_mixed_families(limit, size, best_time):
    rng, rows = np.random.default_rng(4), size(4e6)
    labels = pa.array(["normal", "t"]).take(rng.integers(0, 2, rows))
    y, scale, df = rng.normal(size=rows), rng.uniform(0.5, 2, rows), rng.uniform(3, 30, rows)
    table = pa.table({"family": labels, "y": y, "scale": scale, "df": df})
    forecasts = {"normal": fs.Normal(loc=0, scale="scale"), "t": fs.StudentT(df="df", loc=0, scale="scale")}

    def seconds(data, forecast):
        return best_time(lambda: fs.evaluate(data, forecast, observed="y", threads=1))

    apart = sum(seconds(table.filter(pa.compute.field("family") == name), f) for name, f in forecasts.items())
    together = seconds(table, fs.ByFamily("family", forecasts))
    limit("ByFamily, normal and t rows shuffled", together / apart, None, "times each alone")
