"""Compiled code: decorators, SIMD lanes and the disk cache.

Only `backend` imports numba, and only when a kernel is not in the cache.
"""

from fastscore.compilation.jit import Kernel, inline, kernel, outline
from fastscore.compilation.kinds import (
    boolean,
    float32,
    float64,
    int32,
    int64,
    kind_of,
    reads,
    uint8,
    uint64,
    writes,
)

__all__ = [
    "Kernel",
    "boolean",
    "float32",
    "float64",
    "inline",
    "int32",
    "int64",
    "kernel",
    "kind_of",
    "outline",
    "reads",
    "uint8",
    "uint64",
    "writes",
]
