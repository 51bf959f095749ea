"""Checks on the arguments of the tests.

A series is in time order with one entry per time step. NaN or null marks a gap: it keeps its place, so
that the neighbours on its two sides are never taken for consecutive.
"""

import operator
from collections.abc import Collection
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastscore.errors import unknown
from fastscore.scoring.alignment import as_column
from fastscore.scoring.feeds import unmasked
from fastscore.stats.results import Untestable

Floats = NDArray[np.float64]


def as_floats(name: str, values: Any) -> Floats:
    """`values` as float64, with NaN for whatever is null or masked."""
    try:
        values = unmasked(values)
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"found {array.dtype}")
        if array.dtype.kind == "O" and hasattr(values, "isna"):
            array = np.where(values.isna(), np.nan, array)  # pandas' NA has no float
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from None


def as_series(name: str, values: ArrayLike) -> Floats:
    series = as_floats(name, as_column(values))
    if series.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, not of shape {series.shape}")
    return series


def as_columns(name: str, values: ArrayLike) -> Floats:
    """A matrix with one row per time; a series becomes its only column."""
    matrix = as_floats(name, values)
    if matrix.ndim not in (1, 2):
        raise ValueError(f"{name} must have one row per time, not shape {matrix.shape}")
    return matrix[:, None] if matrix.ndim == 1 else matrix


def column_names(values: Any) -> list[Any] | None:
    """Those of a table or data frame of any library; None for anything else."""
    names = getattr(values, "column_names", getattr(values, "columns", None))
    return None if names is None else list(names)


def as_probabilities(name: str, values: ArrayLike) -> Floats:
    series = as_series(name, values)
    refuse(name, series, (series < 0) | (series > 1), "lie between 0 and 1")
    return series


def as_outcomes(name: str, values: ArrayLike) -> Floats:
    """Whether an event happened, as 0 or 1."""
    series = as_series(name, values)
    refuse(name, series, (series != 0) & (series != 1) & ~np.isnan(series), "be 0 or 1")
    return series


def refuse(name: str, values: Floats, wrong: NDArray[np.bool_], rule: str) -> None:
    """Raise for the first `wrong` value; `rule` completes "name must ..."."""
    if wrong.any():
        raise ValueError(f"{name} must {rule}, but row {np.argwhere(wrong)[0][0]} is {values[wrong][0]}")


def check_lengths(**arrays: NDArray[Any]) -> None:
    if len({len(array) for array in arrays.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(array)}" for name, array in arrays.items())
        raise ValueError(f"the inputs must have the same number of rows: {lengths}")


def present_rows(*arrays: Floats, at_least: int = 1) -> NDArray[np.bool_]:
    """Which rows are a gap in none of the series or matrices."""
    present = np.ones(len(arrays[0]), dtype=bool)
    for array in arrays:
        present &= ~np.isnan(array).any(axis=tuple(range(1, array.ndim)))
    found = np.count_nonzero(present)
    if found < at_least:
        missing = f" ({len(present) - found} more are missing)" if found < len(present) else ""
        raise Untestable(f"too few rows: found {found}{missing}, need at least {at_least}")
    return present


def lagged(values: Floats, steps: int) -> Floats:
    """Each row's value `steps` time steps earlier; the first rows are gaps."""
    earlier = np.full(values.shape, np.nan)
    earlier[steps:] = values[: max(len(values) - steps, 0)]
    return earlier


def whole_number(name: str, value: Any, at_least: int = 1) -> int:
    """`value` as an int, for a horizon or a number of lags, bins or draws."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < at_least:
        raise ValueError(f"{name} must be a whole number of at least {at_least}, not {value!r}")
    return operator.index(value)


def fraction(name: str, value: Any) -> float:
    """`value` as a float, for a level or a tail probability."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must lie strictly between 0 and 1, not {value!r}")
    return float(value)


def settle_seed(seed: int | None) -> int:
    """The seed given, or a fresh one that the result can report."""
    if seed is None:
        return int(np.random.default_rng().integers(2**32))
    return whole_number("seed", seed, at_least=0)


def check_choice(name: str, value: str, choices: Collection[str]) -> None:
    if not isinstance(value, str) and value is not None:
        raise TypeError(
            f"{name} must be one of {', '.join(map(repr, choices))}, not a {type(value).__name__}"
        )
    if value not in choices:
        raise unknown(name, str(value), choices)


def sums_by(groups: ArrayLike, values: ArrayLike, size: int = 0) -> Floats:
    """The sum of `values` in each of the groups 0, 1, ..., of which there are at least `size`."""
    return np.asarray(np.bincount(np.asarray(groups), np.asarray(values), size), np.float64)
