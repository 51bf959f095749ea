"""The randomized PIT's uniform draws: a pure function of a seed and each row's counter."""

import hashlib
import operator
import secrets
from typing import Any

from fastscore.columns.hashing import mix
from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import (
    Lanes,
    all_lanes,
    fma,
    from_bits,
    lane_numbers,
    minimum,
    stay_a_call,
    where,
)
from fastscore.compilation.memory import gather

# The rows' keys, or one key that counts up from row to row; and the first of WIDTH rows.
Counter = tuple[Any, int]


def stream(seed: int | None) -> int:
    """The 63 bits that key the generator: fresh ones for no seed, and unrelated ones for nearby seeds."""
    if seed is None:
        return secrets.randbits(63)
    digest = hashlib.sha256(str(operator.index(seed)).encode()).digest()
    return int.from_bytes(digest[:8], "little") >> 1


@outline
def uniform(counter: Counter, stream: int) -> Lanes:
    """A draw strictly between 0 and 1. The stream enters twice, so that no two are shifts of each other."""
    stay_a_call()
    keys, row = counter
    rows = lane_numbers() + row
    own = rows + keys[0] if len(keys) == 1 else gather(keys, where(rows < len(keys), rows, len(keys) - 1), 0)
    bits = mix(mix(own + stream) ^ stream)
    return from_bits((bits >> 12) | 0x3FF0000000000000) - (1.0 - 2.0**-53)


@inline
def pit(pit_lower: Lanes, pit_upper: Lanes, counter: Counter, stream: int) -> Lanes:
    if all_lanes(~(pit_lower < pit_upper)):
        return pit_upper
    return minimum(fma(uniform(counter, stream), pit_upper - pit_lower, pit_lower), pit_upper)
