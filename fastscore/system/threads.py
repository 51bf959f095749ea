"""Run GIL-free work on threads, with results in a fixed order."""

import itertools
import numbers
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from typing import TypeVar

from fastscore.system.capacity import usable_cores, usable_memory

Item = TypeVar("Item")
Result = TypeVar("Result")


_BYTES_FOR_LIBRARIES = 300_000_000
_POLL_SECONDS = 0.1
_worker = threading.local()


def thread_count(threads: int | None, bytes_each: int = 0) -> int:
    """How many threads to use: by default one for each core, if there is memory for that many."""
    if threads is None:
        room = (usable_memory() - _BYTES_FOR_LIBRARIES) / bytes_each if bytes_each else usable_cores()
        return max(1, int(min(usable_cores(), room)))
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
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(threads, "fastscore", setattr, (_worker, "abandoned", abandoned))
    try:
        pending = deque(pool.submit(function, item) for item in first)
        first.clear()
        for item in remaining:
            pending.append(pool.submit(function, item))
            if len(pending) >= 2 * threads:
                yield _finished(pending.popleft()).result()
        while pending:
            yield _finished(pending.popleft()).result()
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def interruptibly(work: Callable[[], Result], stop: Callable[[], None]) -> Result:
    """Do long compiled `work` on a thread of its own, so that this one hears Ctrl-C or the end of its map.

    `stop` must make the work end soon.
    """
    with ThreadPoolExecutor(1, "fastscore") as pool:
        try:
            future = _finished(pool.submit(work))
        except BaseException:
            stop()
            raise
    return future.result()


def _finished(future: Future[Result]) -> Future[Result]:
    """Wait in short spells: once polars is imported, Ctrl-C no longer breaks into an endless wait."""
    abandoned = getattr(_worker, "abandoned", None)
    while not (future.done() or wait([future], _POLL_SECONDS).done):
        if abandoned and abandoned.is_set():
            raise CancelledError
    return future
