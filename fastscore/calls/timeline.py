"""Time as `diagnose` and `compare` see it.

A time step is the next distinct time anywhere in the input, so a weekend is no gap. A gap is a step at which
a group has no scored row.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from fastscore.columns.grouping import group_rows
from fastscore.columns.keys import sort_order
from fastscore.stats.inputs import Floats, whole_number
from fastscore.stats.labels import sortable_times

# A group seen at under one step in this many would cost more for its gaps than for its rows.
_SPARSE = 16


@dataclass(frozen=True)
class Series:
    """One group's scored `rows` in time order, and the `steps` at which they lie, counted from the first."""

    horizon: int | None  # None only in a group with no scored row
    rows: np.ndarray
    steps: np.ndarray
    gaps: int

    def spaced(self, values: Floats, gap: float = np.nan) -> Floats:
        """`values`, which has an entry for each of `rows`, with one for every step."""
        length = self.steps[-1] + 1 if len(self.steps) else 0
        if length == len(values):
            return values
        spaced = np.full((length, *values.shape[1:]), gap)
        spaced[self.steps] = values
        return spaced


def group_columns(by: Sequence[str], time: Any, horizon: Any) -> tuple[str, ...]:
    """Check `time` and `horizon`. A column of horizons joins `by`, as each horizon is a series of its own."""
    if not isinstance(time, str):
        raise TypeError(f"time= takes a column name, not a {type(time).__name__}")
    if not isinstance(horizon, str):
        whole_number("horizon, in time steps,", horizon)
    elif horizon not in by:
        by = (*by, horizon)
    if time in by:
        raise ValueError(f"{time!r} is the time, so it cannot also define groups or horizons")
    return tuple(by)


def split_series(
    cells: pa.RecordBatch, scored: np.ndarray, by: Sequence[str], time: str, horizon: int | str
) -> list[Series]:
    """Each group's series, in the order of a `Summary`. `cells` has a row for each group and time."""
    groups = group_rows(cells, by)
    group_order = sort_order(groups.keys) if by else np.zeros(1, int)
    codes = groups.numbers(len(cells))
    steps = _steps(cells.column(time), time)
    if (scored & (steps < 0)).any():
        raise ValueError(f"the time (column {time!r}) is missing in a row with a forecast and an outcome")

    rows = np.flatnonzero(scored)
    rows = rows[np.argsort(codes[rows] * (steps.max(initial=0) + 1) + steps[rows], kind="stable")]
    own_rows = np.split(rows, np.cumsum(np.bincount(codes[rows], minlength=len(group_order)))[:-1])
    horizons = groups.keys[horizon].to_pylist() if isinstance(horizon, str) else [horizon] * len(group_order)
    return [_series(own_rows[group], steps, horizons[group], horizon) for group in group_order]


def _series(rows: np.ndarray, steps: np.ndarray, value: Any, horizon: int | str) -> Series:
    if not len(rows):
        return Series(None, rows, rows, 0)
    try:
        ahead = whole_number("horizon", float(value))
    except (TypeError, ValueError):
        raise ValueError(
            f"the horizon (column {horizon!r}) must be a whole number of time steps, not {value!r}; "
            "it is 1 if each outcome is known before the next forecast is made"
        ) from None
    apart = np.diff(steps[rows], prepend=steps[rows[0]])
    gaps = int(apart.sum()) + 1 - len(rows)
    if gaps > _SPARSE * len(rows):
        # Shorten each gap to one that no default lag spans, and keep every row in its sub-series.
        longest = _SPARSE + 2 * ahead
        apart = np.where(apart > longest, longest + (apart - longest) % ahead, apart)
    return Series(ahead, rows, np.cumsum(apart), gaps)


def _steps(times: pa.Array, name: str) -> np.ndarray:
    """Each row's rank among the distinct times, or -1 where it has none."""
    groups = group_rows(pa.record_batch([times], names=[name]), [name])
    distinct = groups.keys.column(0)
    if pa.types.is_string(distinct.type):
        distinct = sortable_times(distinct, f"the time (column {name!r})")
    ranks = np.empty(len(distinct), np.int64)
    ranks[sort_order(pa.record_batch([distinct], names=[name]))] = np.arange(len(distinct))
    ranks[np.asarray(distinct.is_null(nan_is_null=True))] = -1
    return ranks[groups.numbers(len(times))]
