"""Read each block once for all the threads that work on its batches."""

import itertools
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from fastscore.system.capacity import usable_cores

Task = TypeVar("Task")


class Load:
    """Gives what `read` does. A thread that would wait for that reads one of the `following` meanwhile."""

    def __init__(self, read: Callable[[], Any]) -> None:
        self.following: list[Load] = []
        self._read, self._lock, self._result = read, threading.Lock(), None

    def __call__(self) -> Any:
        if self._result is None and not self._reads(blocking=False):
            any(load._result is None and load._reads(blocking=False) for load in self.following)
            self._reads(blocking=True)
        return self._result

    def _reads(self, blocking: bool) -> bool:
        if not self._lock.acquire(blocking):
            return False
        try:
            if self._result is None:
                self._result = self._read()
        finally:
            self._lock.release()
        return True


def with_loads(reads: Iterable[tuple[Task, Callable[[], Any]]]) -> Iterator[tuple[Task, Load]]:
    loads = ((task, Load(read)) for task, read in reads)
    coming = deque(itertools.islice(loads, usable_cores()))
    while coming:
        task, load = coming.popleft()
        coming.extend(itertools.islice(loads, 1))
        load.following = [later for _, later in coming]
        yield task, load
