import numpy as np
import pytest
from arch.bootstrap import MCS

import fastscore as fs

MODELS = 20


@pytest.mark.parametrize(("statistic", "method"), [("range", "R"), ("max", "max")])
def test_confidence_set(race, size, statistic, method):
    times, reps = size(5000), max(size(5000), 2000)
    block = int(np.sqrt(times))
    rng = np.random.default_rng(0)
    handicaps = np.linspace(0, 5, MODELS) / np.sqrt(times)  # from no worse than the best to clearly worse
    losses = rng.standard_normal((times, 1)) ** 2 + rng.standard_normal((times, MODELS)) + handicaps

    def ours():
        return fs.stats.model_confidence_set(
            losses, statistic=statistic, block=block, reps=reps, seed=1
        ).pvalues

    def peer():
        procedure = MCS(losses, 0.1, reps=reps, block_size=block, method=method, seed=1)
        procedure.compute()
        return procedure.pvalues.sort_index().to_numpy().ravel()

    race(
        f"Model confidence set ({statistic}), {MODELS} models, {times:,} times",
        ours=ours,
        peer=peer,
        peer_name="arch",
        floor=5,
        rows=times,
        agree=lambda a, b: np.testing.assert_allclose(a, b, atol=3 / np.sqrt(reps)),  # the resamples differ
    )
