"""The types of kernels' arguments, as plain values. A tuple's kind is a tuple, named or not, of kinds."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

Kind: TypeAlias = Any

boolean, float32, float64 = np.bool_, np.float32, np.float64
int32, int64, uint8, uint64 = np.int32, np.int64, np.uint8, np.uint64


@dataclass(frozen=True)
class Array:
    dtype: Kind
    ndim: int
    strided: bool
    readonly: bool


def reads(dtype: Kind, ndim: int = 1, strided: bool = False) -> Array:
    """An input array, C-contiguous unless `strided`. It may be one of Arrow's read-only views."""
    return Array(dtype, ndim, strided, readonly=True)


def writes(dtype: Kind, ndim: int = 1) -> Array:
    """A C-contiguous output array."""
    return Array(dtype, ndim, strided=False, readonly=False)


def kind_of(value: Any) -> Kind:
    """The kind of an input: a number, an array or a tuple of such."""
    if isinstance(value, np.ndarray):
        return reads(value.dtype.type, value.ndim, strided=not value.flags.c_contiguous)
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(kind_of, value))
    return np.dtype(type(value)).type
