"""The lock under which code is built or loaded. A fork waits for it, or the child would wait forever."""

import os
import sys
import threading
from contextlib import ExitStack

lock = threading.RLock()
_held_for_fork = ExitStack()


def _before_fork() -> None:
    lock.acquire()
    # The caller's own numba code compiles with the same LLVM, under numba's lock.
    if numbas := getattr(sys.modules.get("numba.core.compiler_lock"), "global_compiler_lock", None):
        _held_for_fork.enter_context(numbas)


def _after_fork() -> None:
    _held_for_fork.close()
    lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
