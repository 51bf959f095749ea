"""One ragged panel of three models, side by side and stacked."""

import numpy as np
import pyarrow as pa
import pytest

import fastscore as fs

MODELS = {name: fs.Normal(loc=f"{name}_mu", scale=f"{name}_sd") for name in ("good", "wide", "biased")}
STACKED = fs.Normal(loc="mu", scale="sd")
OPTIONS = {"time": "day", "horizon": 2, "reps": 200}


def side_by_side(days=60, sites=4, absent=0.15):
    """Rows in no order. Each model skips some cases, and nobody has a forecast on day 20."""
    rng = np.random.default_rng(5)
    day, site = np.divmod(rng.permutation(days * sites), sites)
    signal = rng.standard_normal(len(day))
    columns = {"day": day, "site": site, "region": np.where(site % 2, "north", "south")}
    columns["y"] = signal + rng.standard_normal(len(day))
    for name, bias, sd in (("good", 0.0, 1.0), ("wide", 0.0, 1.8), ("biased", 1.0, 1.0)):
        skipped = (rng.random(len(day)) < absent) | (day == 20)
        columns[f"{name}_mu"] = pa.array(signal + bias, mask=skipped)
        columns[f"{name}_sd"] = np.full(len(day), sd)
    return pa.table(columns)


def stacked(wide):
    labels = wide.select(["day", "site", "region", "y"])
    parts = [
        labels.append_column("model", pa.array([name] * len(wide)))
        .append_column("mu", wide[f"{name}_mu"])
        .append_column("sd", wide[f"{name}_sd"])
        for name in MODELS
    ]
    return pa.concat_tables(parts).take(np.random.default_rng(6).permutation(len(MODELS) * len(wide)))


def assert_same_tables(ours, expected, names=("table", "pairs", "by_time")):
    for name in names:
        one, other = (getattr(result, name).to_pylist() for result in (ours, expected))
        assert len(one) == len(other) > 0
        for row, expected_row in zip(one, other, strict=True):
            close = {k: pytest.approx(v, rel=1e-9) for k, v in expected_row.items() if isinstance(v, float)}
            assert row == expected_row | close


HUB = fs.Normal(loc="miss", scale=0.0)


def hub(wild_loss):
    """Stacked models that share no case all together. Only `poor` meets the rival's one wild forecast."""
    rng = np.random.default_rng(7)
    day, site = np.divmod(np.arange(120), 4)
    parts = []
    for model, loss, first in [("best", 0.6, 10), ("rival", 0.8, 0), ("baseline", 1.0, 5), ("poor", 1.16, 0)]:
        miss = loss * rng.uniform(0.9, 1.1, 120)
        miss[13] = wild_loss if model == "rival" else miss[13]
        table = pa.table({"model": [model] * 120, "day": day, "site": site, "miss": miss, "y": np.zeros(120)})
        parts.append(table.filter((day >= first) & ((day < 10) | (model != "poor"))))
    return pa.concat_tables(parts)
