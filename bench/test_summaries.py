"""A summary should cost little more than the scores themselves."""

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
