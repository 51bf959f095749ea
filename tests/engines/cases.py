"""One table for all engines, with awkward keys and some rows that cannot be scored."""

from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa

import fastscore as fs

BY = ["site", "issued", "price"]
SEEDED = {"key": [*BY, "draw"], "seed": 7, "on_invalid": "null"}
STUDENT = fs.StudentT(df="nu", loc="mu", scale="sd")
ENSEMBLE = fs.Ensemble(members="members")
POISSON = fs.Poisson(mean="rate")


def awkward(rows=2000):
    random = np.random.default_rng(1)

    def pick(values, kind):
        return pa.array(values, kind).take(random.integers(len(values), size=rows))

    def spoiled(values):
        values[random.random(rows) < 0.02] *= -1
        return pa.array(values, mask=random.random(rows) < 0.02)

    sizes = random.integers(6, size=rows)
    members = random.poisson(3, sizes.sum()).astype(float)  # with ties, so that the PIT is drawn
    times = [datetime(2024, 3, 31, 1, 30, 0, 1, UTC), datetime(1969, 1, 1, tzinfo=UTC), None]
    return pa.table(
        {
            "id": np.arange(rows),
            "draw": pa.array(np.arange(rows) + 2**60, mask=np.arange(rows) == 5),
            "site": pick(["007", "7", "", "Köln", None], pa.string()),
            "issued": pick(times, pa.timestamp("us", "UTC")),
            "price": pick([Decimal("0.07"), Decimal("-1200.00"), None], pa.decimal128(10, 2)),
            "y": pa.array(random.poisson(3, rows), mask=random.random(rows) < 0.02),
            "nu": random.uniform(2.5, 30, rows),
            "mu": pick([Decimal("2.57"), Decimal("3.29")], pa.decimal128(5, 2)),
            "sd": spoiled(random.uniform(0.5, 2, rows)),
            "rate": spoiled(random.uniform(1, 6, rows)),
            "members": pa.ListArray.from_arrays(np.append(0, sizes.cumsum()), members),
        }
    )


def assert_same_summary(ours, theirs):
    """Keys and counts exactly, and the rest to 1e-12."""
    ours, theirs = ours.table, theirs.table
    assert ours.column_names == theirs.column_names
    for name, kind in zip(theirs.column_names, theirs.schema.types, strict=True):
        one, other = ours[name].combine_chunks(), theirs[name].combine_chunks()
        if pa.types.is_nested(kind):
            one, other = one.flatten(), other.flatten()
        if pa.types.is_floating(other.type):
            np.testing.assert_allclose(one, other, rtol=1e-12, atol=1e-15, err_msg=name)
        else:
            assert one.to_pylist() == other.to_pylist(), name


def assert_same_scores(ours, theirs, order="id"):
    """Bit for bit. pandas holds NaN where Arrow holds null."""
    assert ours.column_names == theirs.column_names
    ours, theirs = ours.sort_by(order), theirs.sort_by(order)
    for name in theirs.column_names:
        assert ours[name].to_pylist() == theirs[name].to_pylist(), name
