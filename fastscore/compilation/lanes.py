"""SIMD values for numba: one number from each of `WIDTH` rows, used as if it were a single number.

A formula written on `Lanes` is vector code by construction, where an auto-vectorised loop falls back to
scalars without a word. The operations are portable LLVM IR, which each CPU splits into its own registers.
Plain numbers mix freely with lanes. Choose with `where`, and skip rare work with `if any_lane(mask)`.
"""

from typing import Any, TypeAlias

from fastscore.compilation import target
from fastscore.compilation.jit import primitive

# Two registers' worth: enough for operations to hide each other's latency, while more would spill.
WIDTH = 16 if "+avx512f" in target.FEATURES else 8

# For annotations: these values exist only inside compiled code.
Lanes: TypeAlias = Any  # float64
Bits: TypeAlias = Any  # 64-bit integers, which wrap around, shift logically and compare as signed
Mask: TypeAlias = Any  # booleans

# The functions behind `**`, by whether the exponent is lanes. `special` defines them, since they need log.
POWERS: dict[bool, Any] = {}


@primitive
def where(mask: Mask, chosen: Lanes, otherwise: Lanes) -> Lanes:
    """`chosen` in the lanes where `mask` holds, `otherwise` in the rest. Both are always computed."""


@primitive
def minimum(a: Lanes, b: Lanes) -> Lanes:
    """The smaller value; `b` if either is NaN."""


@primitive
def maximum(a: Lanes, b: Lanes) -> Lanes:
    """The larger value; `b` if either is NaN."""


@primitive
def fma(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """a b + c in one instruction where the CPU has one. Others round twice, so do not rely on exactness."""


@primitive
def sqrt(x: Lanes) -> Lanes:
    """The square root."""


@primitive
def floor(x: Lanes) -> Lanes:
    """The largest whole number that is at most x."""


@primitive
def copysign(magnitude: Lanes, sign: Lanes) -> Lanes:
    """The size of `magnitude` with the sign of `sign`."""


@primitive
def polynomial(x: Lanes, coefficients: tuple[Lanes, ...]) -> Lanes:
    """The sum of coefficients[k] x^k, expanded at compile time."""


@primitive
def any_lane(mask: Mask) -> Any:
    """Whether `mask` holds in some lane. Python's `if` can test this, to skip work that is rarely needed."""


@primitive
def all_lanes(mask: Mask) -> Any:
    """Whether `mask` holds everywhere. The code is laid out for the case that it does."""


@primitive
def likely(condition: bool) -> Any:
    """`condition`, with the code laid out for the case that it is true."""


@primitive
def stay_a_call() -> Any:
    """Keep the calling function out of the loops that call it, where it would take up registers."""


@primitive
def splat(value: float) -> Lanes:
    """A number in every lane. Rarely needed, since numbers convert by themselves."""


@primitive
def lane(values: Lanes, index: int) -> Any:
    """The scalar in one lane."""


@primitive
def lane_sum(values: Lanes) -> Any:
    """The sum of all lanes, as a scalar."""


@primitive
def lane_numbers() -> Bits:
    """0, 1, ..., WIDTH - 1."""


@primitive
def as_bits(x: Lanes) -> Bits:
    """The IEEE 754 encoding of each value."""


@primitive
def from_bits(bits: Bits) -> Lanes: ...
