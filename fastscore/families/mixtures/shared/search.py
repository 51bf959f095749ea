"""Find points among sorted keys: a table of equal buckets, then a binary search within the bucket."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscore.compilation import inline
from fastscore.compilation.lanes import Bits, Lanes, any_lane, maximum, minimum, where
from fastscore.compilation.memory import gather
from fastscore.special.elementary import to_index

Floats = NDArray[np.float64]

_MOST_BUCKETS = 1 << 15  # the table stays in cache


class Search(NamedTuple):
    keys: Any  # and a NaN after them
    starts: Any  # the number of keys before each bucket
    origin: float
    rate: float  # buckets in a unit of length


def search_in(keys: Floats) -> Search:
    """The buckets cover the bulk of the keys, so that a few far ones cannot crowd the rest into one."""
    buckets = min(2 * len(keys), _MOST_BUCKETS)
    first, third = keys[len(keys) // 4], keys[3 * len(keys) // 4]
    origin, end = max(keys[0], first - 3 * (third - first)), min(keys[-1], third + 3 * (third - first))
    rate = buckets / max(end - origin, 1e-290)
    with np.errstate(over="ignore"):
        sizes = np.bincount(
            np.rint(np.clip((keys - origin) * rate, 0, buckets)).astype(int), None, buckets + 1
        )
    return Search(np.append(keys, np.nan), np.cumulative_sum(sizes, include_initial=True), origin, rate)


@inline
def count_up_to(search: Search, x: Lanes) -> Bits:
    """The number of keys that are at most x; 0 for NaN."""
    bucket = to_index(minimum(maximum((x - search.origin) * search.rate, 0.0), len(search.starts) - 2))
    low, high = gather(search.starts, bucket, 0), gather(search.starts, bucket, 1)
    while any_lane(low < high):
        middle = (low + high) >> 1
        passed = gather(search.keys, middle, 0) <= x
        low, high = where(passed, middle + 1, low), where(passed, high, middle)
    return low
