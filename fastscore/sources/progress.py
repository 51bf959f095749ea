"""Tell whoever is watching how far a pass over local data has got."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Takes the rows done in this pass, and the rows in all if that is known.
Watcher = Callable[[int, int | None], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def report(done: int, total: int | None) -> None:
    if watcher := _watcher.get():
        watcher(done, total)
