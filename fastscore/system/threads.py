"""Run GIL-free work on threads, with results in a fixed order."""

import itertools
import numbers
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(threads: int | None) -> int:
    """How many threads to use. Arrow's default heeds OMP_NUM_THREADS, which Spark and Dask set."""
    if threads is None:
        return pa.cpu_count()
    if not isinstance(threads, int | numbers.Integral) or threads < 1:
        raise ValueError(f"threads must be a whole number of at least 1, not {threads!r}")
    return int(threads)


def ordered_map(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """`map`, on threads. It runs at most two items a thread ahead, so memory stays bounded."""
    remaining = iter(items)
    first = list(itertools.islice(remaining, 2 if threads > 1 else 0))
    if len(first) < 2:
        yield from map(function, itertools.chain(first, remaining))
        return
    # A pool for each call: a shared one would hang after a fork, and starve nested callers.
    pool = ThreadPoolExecutor(threads, thread_name_prefix="fastscore")
    try:
        pending = deque(pool.submit(function, item) for item in first)
        first.clear()
        for item in remaining:
            pending.append(pool.submit(function, item))
            if len(pending) >= 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
