from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import kstwo

from fastscore import stats


def uniform(rng):
    return rng.random()


@pytest.mark.parametrize(("alternative", "expected"), [("greater", 0.01), ("less", 1), ("two-sided", 0.02)])
def test_pvalue_counts_the_observation_itself(alternative, expected):
    assert stats.monte_carlo_test(2.0, float, uniform, reps=99, alternative=alternative).pvalue == expected


def test_workers_do_not_change_the_draws():
    alone = stats.monte_carlo_test(0.5, float, uniform, reps=50)
    with ThreadPoolExecutor(2) as pool:
        pooled = stats.monte_carlo_test(0.5, float, uniform, reps=50, seed=alone.seed, workers=pool.map)
    np.testing.assert_array_equal(pooled.null_distribution, alone.null_distribution)
    assert len(set(alone.null_distribution)) == 50


def test_failed_replicates_are_counted_against_rejecting():
    def fragile(value):
        if value < 0.2:
            raise RuntimeError("no convergence")
        return value

    result = stats.monte_carlo_test(2.0, fragile, uniform, reps=99, seed=0)
    assert 5 < result.failed < 40
    assert result.pvalue == (1 + result.failed) / 100
    assert "RuntimeError: no convergence" in result.note
    with pytest.raises(stats.Untestable, match="9 of 9 replicates failed"):
        stats.monte_carlo_test(2.0, fragile, lambda rng: 0.0, reps=9)


def test_it_holds_its_size_where_estimation_error_breaks_the_plain_test():
    def distance(y):
        pit = np.sort(ndtr((y[20:] - y[:20].mean()) / y[:20].std()))
        return np.abs(pit - (np.arange(200) + 0.5) / 200).max() + 0.5 / 200

    def simulate(rng):
        return rng.standard_normal(220)

    rng = np.random.default_rng(3)
    results = [stats.monte_carlo_test(simulate(rng), distance, simulate, reps=19, seed=s) for s in range(300)]
    assert np.mean(np.array([result.statistic for result in results]) > kstwo.isf(0.05, 200)) > 0.4
    assert 0.02 <= np.mean([result.pvalue <= 0.05 for result in results]) <= 0.08
