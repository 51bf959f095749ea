"""The cores and the memory that this process may use, which in a container are less than the machine's."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import pyarrow as pa

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


def usable_cores() -> int:
    """Arrow's count heeds OMP_NUM_THREADS, which Spark and Dask set, but not a container's quota."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else math.inf
    return int(min(pa.cpu_count(), allowed, _core_quota()))


@cache
def usable_memory() -> float:
    """In bytes; infinite where the system does not tell."""
    limits = [
        limit for (limit,) in (*_settings("", "memory.max"), *_settings("memory", "memory.limit_in_bytes"))
    ]
    if hasattr(os, "sysconf"):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    return min(limits, default=math.inf)


@cache
def _core_quota() -> float:
    quotas = (*_settings("", "cpu.max"), *_settings("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"))
    return min((math.ceil(time / period) for time, period in quotas if time > 0), default=math.inf)


def _settings(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in `files`, for each of our cgroups that sets them. Version 2 has no controllers."""
    lines = MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []
    for _, controllers, path in (line.split(":", 2) for line in lines):
        if controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            for group in (own, *own.parents):
                with suppress(OSError, ValueError):  # no such file, or the word "max"
                    texts = ((CGROUPS / controller / group / name).read_text() for name in files)
                    yield [int(word) for text in texts for word in text.split()]
