"""A small table of normal forecasts, and its scores computed without fastscore."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.stats import norm

import fastscore as fs

NORMAL = fs.Normal(loc="mu", scale="sd")


def forecasts(rows=1000, seed=0):
    random = np.random.default_rng(seed)
    mu = random.normal(size=rows)
    columns = {
        "id": np.arange(rows),
        "model": np.array(["a", "b", "c"])[random.integers(3, size=rows)],
        "mu": mu,
        "sd": random.uniform(0.5, 2, rows),
        "y": mu + random.normal(size=rows),
    }
    return pa.table(columns)


def true_scores(table):
    y, mu, sd = (np.asarray(table[name], float) for name in ("y", "mu", "sd"))
    z = (y - mu) / sd
    crps = sd * (z * (2 * norm.cdf(z) - 1) + 2 * norm.pdf(z) - np.pi**-0.5)
    return {"crps": crps, "log_score": -norm.logpdf(y, mu, sd), "pit": norm.cdf(z)}


def assert_summarizes(summary, table):
    """`summary` is that of `table` by model."""
    scores, models = true_scores(table), np.asarray(table["model"])
    assert summary.table["model"].to_pylist() == sorted(set(models))
    for row in summary.table.to_pylist():
        own = models == row["model"]
        assert (row["n"], row["n_missing"], row["n_invalid"]) == (own.sum(), 0, 0)
        for name, values in scores.items():
            assert row[name] == pytest.approx(values[own].mean(), rel=1e-12)
            assert row[f"{name}_std"] == pytest.approx(values[own].std(ddof=1), rel=1e-12)
        assert row["pit_histogram"] == list(np.histogram(scores["pit"][own], 10, (0, 1))[0] / own.sum())


def assert_scored(result, table):
    """`result` holds the rows of `table`, in any order, with their scores."""
    result = result.select(["id", "crps", "log_score", "pit"]).sort_by("id")
    assert result["id"].to_pylist() == table["id"].to_pylist()
    for name, values in true_scores(table).items():
        np.testing.assert_allclose(result[name], values, rtol=1e-11)


def write(path, table, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path, **options)
    return path


def write_partitioned(folder, table):
    for model in sorted(set(table["model"].to_pylist())):
        rows = table.filter(np.asarray(table["model"]) == model).drop_columns("model")
        write(folder / f"model={model}" / "part-0.parquet", rows)
    return folder
