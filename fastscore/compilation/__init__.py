"""Everything that touches numba and LLVM: decorators, SIMD lanes, the disk cache and threads."""

from numba.types import boolean, float32, float64, int32, int64, uint8, uint64

from fastscore.compilation.jit import Kernel, inline, kernel, outline, reads, writes
from fastscore.compilation.threads import ordered_map, thread_count

__all__ = [
    "Kernel",
    "boolean",
    "float32",
    "float64",
    "inline",
    "int32",
    "int64",
    "kernel",
    "ordered_map",
    "outline",
    "reads",
    "thread_count",
    "uint8",
    "uint64",
    "writes",
]
