"""Series of losses side by side, and the ways in which the difference of two can be degenerate."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastscore.scoring.alignment import align_named
from fastscore.scoring.alignment.operands import XARRAY, container_of
from fastscore.stats.inputs import Floats, as_columns, as_series, check_lengths, column_names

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


def named_columns(losses: Any) -> tuple[tuple[Hashable, ...], Floats]:
    """The models, by name or else by number, and a column of losses for each."""
    names = column_names(losses)
    if isinstance(losses, Mapping) or names is not None:
        given = {name: losses[name] for name in (losses if names is None else names)}
        series = {name: as_series(str(name), values) for name, values in align_named(given)[0].items()}
        check_lengths(**{str(name): values for name, values in series.items()})
        return tuple(series), np.array(list(series.values())).T
    if container_of(losses) == XARRAY and losses.ndim == 2:  # the dimension with names is that of the models
        first, last = (losses[dim].dtype.kind in "OSU" for dim in losses.dims)
        losses = losses.T if first and not last else losses
    matrix = as_columns("losses", losses)
    rows, models = matrix.shape
    if isinstance(losses, list | tuple) and 0 < rows < models and hasattr(losses[0], "__array__"):
        raise ValueError(
            f"losses lists {rows} series, which would be read as {rows} rows of {models} models: "
            "pass a dict of named series, or np.column_stack(losses)"
        )
    return tuple(range(models)), matrix


def degeneracies(a: Floats, b: Floats) -> NDArray[Any]:
    """For each row, why a - b has no variance to estimate; empty if it has one."""
    with np.errstate(invalid="ignore"):
        difference, slack = a - b, ROUNDING * np.maximum(np.abs(a), np.abs(b))
        lowest, highest = np.fmax.reduce(difference - slack, 1), np.fmin.reduce(difference + slack, 1)
    cases = [np.isinf(slack).any(axis=1), ~(lowest <= highest), (lowest <= 0) & (highest >= 0)]
    return np.array([INFINITE, "", IDENTICAL, CONSTANT], object)[np.select(cases, [0, 1, 2], 3)]


def degeneracy(a: Floats, b: Floats) -> str:
    return degeneracies(a[None], b[None])[0]


def units_of(series: Floats) -> Floats:
    """For each row, a power of two to divide by, exactly, so that squares neither underflow nor overflow."""
    largest = np.abs(series).max(axis=1, initial=0.0, where=np.isfinite(series))
    return np.ldexp(1.0, np.frexp(largest)[1] - 1)


def unit_of(values: Floats) -> float:
    return float(units_of(values.reshape(1, -1))[0])
