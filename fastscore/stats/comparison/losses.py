"""Two series of losses side by side, and the ways in which their difference can be degenerate."""

import numpy as np
from numpy.typing import ArrayLike

from fastscore.stats.inputs import Floats, as_series, check_lengths

IDENTICAL = "the losses are identical"
CONSTANT = "the losses differ by a constant, which leaves no variance to test against"
INFINITE = "a loss is infinite"

# Losses this close, relative to their size, differ by rounding alone.
ROUNDING = 16 * np.finfo(np.float64).eps


def paired(loss_a: ArrayLike, loss_b: ArrayLike) -> tuple[Floats, Floats]:
    """Both series, each with a gap wherever the other has one."""
    a, b = as_series("loss_a", loss_a), as_series("loss_b", loss_b)
    check_lengths(loss_a=a, loss_b=b)
    gaps = np.isnan(a) | np.isnan(b)
    return np.where(gaps, np.nan, a), np.where(gaps, np.nan, b)


def degeneracy(a: Floats, b: Floats) -> str:
    """Why a - b has no variance to estimate; empty if it has one."""
    if np.isinf(a).any() or np.isinf(b).any():
        return INFINITE
    difference, slack = a - b, ROUNDING * np.maximum(np.abs(a), np.abs(b))
    lowest, highest = np.nanmax(difference - slack), np.nanmin(difference + slack)
    if lowest > highest:
        return ""
    return IDENTICAL if lowest <= 0 <= highest else CONSTANT


def unit_of(values: Floats) -> float:
    """A power of two to divide by, exactly, so that squares neither underflow nor overflow."""
    largest = np.abs(values[np.isfinite(values)]).max(initial=0.0)
    return float(np.ldexp(1.0, np.frexp(largest)[1] - 1))
