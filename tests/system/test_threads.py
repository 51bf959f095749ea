import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastscore as fs
from fastscore.system.threads import ordered_map


def test_results_keep_their_order_and_the_input_is_read_only_as_needed():
    source = itertools.count()
    assert list(itertools.islice(ordered_map(lambda n: n * n, source, 3), 10)) == [n * n for n in range(10)]
    assert next(source) <= 10 + 2 * 3


def test_the_first_error_in_order_is_the_one_raised():
    with pytest.raises(KeyError, match="2"):
        list(ordered_map({0: 0, 1: 1}.__getitem__, range(50), 4))


def test_callers_may_use_threads_of_their_own():
    y = np.random.default_rng(0).normal(size=600_000)
    forecast = fs.StudentT(df=np.abs(y) + 1, loc=0, scale=1)
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda threads: fs.crps(y, forecast, threads=threads), [1, 2, 3] * 4))
    assert all(np.array_equal(result, results[0]) for result in results)
