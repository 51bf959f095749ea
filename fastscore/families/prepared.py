"""Work done once for a sample that all rows share."""

import functools
import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastscore.families.forecast import Forecast


def shared_sample(value: Any) -> NDArray[np.float64] | None:
    """`value` as float64 if it is one flat list of numbers, which every row then shares."""
    if isinstance(value, str) or len(getattr(value, "shape", [0])) != 1 or hasattr(value, "__dask_graph__"):
        return None
    if isinstance(value, np.ma.MaskedArray):
        return np.ma.filled(value.astype(np.float64), np.nan)
    try:
        first = np.asarray(value[:1])
        return np.asarray(value, np.float64) if first.ndim == 1 and first.dtype.kind in "fiub" else None
    except (TypeError, ValueError):
        return None


@functools.lru_cache(maxsize=4)
def _slot(*content: Any) -> list[Any]:
    return []


def prepared(forecast: Forecast, build: Callable[..., Any], *arguments: Any) -> Any:
    """`build(*arguments)`, remembered by the forecast, and by content for its copies on workers."""
    if build not in (memo := forecast.__dict__.setdefault("_prepared", {})):
        slot = _slot(build, *(hashlib.sha256(a.tobytes()).digest() if np.ndim(a) else a for a in arguments))
        if not slot:
            slot.append(build(*arguments))
        memo[build] = slot[0]
    return memo[build]
