"""A summary should cost little more than the scores themselves, and little memory for each group."""

import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

import fastscore as fs

NORMAL = fs.Normal(loc="mu", scale="sd")


@pytest.mark.parametrize("keys", ["integer", "categorical"])
def test_evaluate_in_memory(race, size, keys):
    rng, rows = np.random.default_rng(6), size(1e7)
    group = rng.integers(0, 40, rows)
    labels = pa.DictionaryArray.from_arrays(group.astype(np.int32), [f"{n:02}" for n in range(40)])
    columns = {"mu": rng.normal(size=rows), "sd": rng.uniform(0.5, 2, rows), "y": rng.normal(size=rows)}
    table = pa.table({**columns, "group": group if keys == "integer" else labels})

    def agree(summary, scored):
        counts = np.bincount(group)
        for name in ("crps", "log_score", "pit"):
            sums = np.bincount(group, scored[name].to_numpy())
            np.testing.assert_allclose(summary[name], sums[counts > 0] / counts[counts > 0], rtol=1e-9)

    race(
        f"evaluate in memory, 40 shuffled {keys} groups",
        ours=lambda: fs.evaluate(table, NORMAL, "y", by="group", threads=1).table,
        peer=lambda: fs.score(table, NORMAL, "y", threads=1),
        peer_name="score",
        floor=0.77,
        rows=rows,
        agree=agree,
    )


# The process reports its own peak: getrusage would include that of the parent, from before the exec.
MANY_GROUPS = r"""
import re, sys, numpy as np, pyarrow as pa, fastscore as fs
groups, rng = int(sys.argv[1]), np.random.default_rng(7)
rows, step = 4 * groups, 100_000
cells = (np.arange(start, min(start + step, rows)) % groups for start in range(0, rows, step))
batches = (pa.record_batch({"cell": cell * 1_000_003, "y": rng.normal(size=len(cell))}) for cell in cells)
stream = pa.RecordBatchReader.from_batches(pa.schema({"cell": pa.int64(), "y": pa.float64()}), batches)
table = fs.evaluate(stream, fs.Normal(loc=0, scale=1), "y", by="cell", threads=2).table
assert len(table) == groups and (table["n"].to_numpy() == 4).all()
print(re.search(r"VmHWM:\s*(\d+)", open("/proc/self/status").read())[1])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_for_each_group(limit, size):
    def peak(groups):
        return 1024 * int(subprocess.check_output([sys.executable, "-c", MANY_GROUPS, str(groups)]))

    peak(size(3e5))  # compiles, which would otherwise count against the smaller run
    few, many = size(1e6), size(3e6)
    small, large, histograms = peak(few), peak(many), 2 * 10 * 8  # in the state, and in the table
    limit("Peak memory, a million groups", small / 1e6, 500 + 300 + histograms / 2, "MB")
    limit(
        "Memory for each further group, beside its histogram",
        (large - small) / (many - few) - histograms,
        300,
        "bytes",
    )
