"""Quantiles and tables of mixed families."""

import numpy as np
import pyarrow as pa
import scoringrules as sr

import fastscore as fs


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
