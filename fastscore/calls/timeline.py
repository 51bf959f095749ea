"""Time as `diagnose` and `compare` see it.

A time step is the next distinct time in the same group, so a weekend is no gap and no group depends on
another. A gap is a step at which the group has rows, but no scored one.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
import pyarrow as pa

from fastscore.columns.grouping import group_rows
from fastscore.columns.keys import sort_order
from fastscore.columns.types import value_type
from fastscore.stats.inputs import Floats, whole_number
from fastscore.stats.labels import sortable_times

Horizon = int | str | timedelta | np.timedelta64
_DAYS_IN_A_MONTH = 30


@dataclass(frozen=True)
class Series:
    """One group's scored `rows` in time order, and the `steps` at which they lie, counted from the first."""

    horizon: int | None  # None only in a group with no scored row
    rows: np.ndarray
    steps: np.ndarray

    @property
    def length(self) -> int:
        return int(self.steps[-1]) + 1 if len(self.steps) else 0

    @property
    def gaps(self) -> int:
        return self.length - len(self.rows)


def spaced(values: Floats, steps: np.ndarray, gap: float = np.nan) -> Floats:
    """Series of one length, given at their `steps`, with an entry for every step. Each row is a series."""
    length = steps[0, -1] + 1
    if length == steps.shape[1]:
        return values
    filled = np.full((len(steps), length, *values.shape[2:]), gap)
    filled[np.arange(len(steps))[:, None], steps] = values
    return filled


def group_columns(by: Sequence[str], time: Any, horizon: Any) -> tuple[str, ...]:
    """Check `time` and `horizon`. A column of horizons joins `by`, as each horizon is a series of its own."""
    if not isinstance(time, str):
        raise TypeError(f"time= takes a column name, not a {type(time).__name__}")
    if not isinstance(horizon, str | timedelta | np.timedelta64):
        _steps_ahead(horizon)
    elif isinstance(horizon, str) and horizon not in by:
        by = (*by, horizon)
    if time in by:
        raise ValueError(f"{time!r} is the time, so it cannot also define groups or horizons")
    return tuple(by)


def first_horizon(values: pa.Array | pa.ChunkedArray) -> int:
    """The value in a column of horizons that stands for one step: 1, or else the smallest if that is less."""
    least = 1.0
    for value in () if pa.types.is_temporal(value_type(values.type)) else values.unique().to_pylist():
        with suppress(TypeError, ValueError):  # it is refused later if its rows are scored
            least = min(least, float(value))
    return math.floor(least) if -math.inf < least <= 0 else 1


def horizon_notes(
    horizon: Horizon | None, first: int, series: Sequence[Series], kinds: pa.Schema
) -> list[str]:
    """How the horizons were read, where they were not given as time steps."""
    if first != 1:
        return [f"{horizon} is counted from its smallest value: {first} is one time step ahead."]
    kind = kinds.field(horizon).type if isinstance(horizon, str) else None
    if isinstance(horizon, timedelta | np.timedelta64) or (kind is not None and pa.types.is_temporal(kind)):
        steps = sorted({each.horizon for each in series if each.horizon})
        span = " to ".join(map(str, dict.fromkeys([*steps[:1], *steps[-1:]])))
        return [f"The horizon is a duration. In steps of each group's usual spacing in time, it is {span}."]
    return []


def split_series(
    cells: pa.RecordBatch,
    scored: np.ndarray,
    by: Sequence[str],
    time: str,
    horizon: Horizon | None,
    first: int = 1,
) -> list[Series]:
    """Each group's series, in the order of a `Summary`. `cells` has a row for each group and time.

    Without a `horizon` the "times" are independent units, whose order means nothing. `first` is the value in
    a column of horizons that stands for one step.
    """
    groups = group_rows(cells, by)
    group_order = sort_order(groups.keys) if by else np.zeros(1, int)
    codes = groups.numbers(len(cells))
    times, ranks = _ranks(cells.column(time), time, in_time=horizon is not None)
    if (scored & (ranks < 0)).any():
        role = "unit" if horizon is None else "time"
        raise ValueError(f"the {role} (column {time!r}) is missing in a row with a forecast and an outcome")

    rows = np.flatnonzero(ranks >= 0)
    rows = rows[np.argsort(codes[rows] * len(times) + ranks[rows], kind="stable")]
    own_rows = np.split(rows, np.cumsum(np.bincount(codes[rows], minlength=len(group_order)))[:-1])
    column = groups.keys[horizon] if isinstance(horizon, str) else None
    values: Any = (
        [1 if horizon is None else horizon] * len(group_order) if column is None else _listed(column)
    )

    def series(rows: np.ndarray, value: Any) -> Series:
        steps = np.flatnonzero(scored[rows])
        if not len(steps):
            return Series(None, steps, steps)
        if isinstance(value, timedelta | np.timedelta64):
            ahead = _steps_in(value, times.take(ranks[rows]), time)
        else:
            ahead = _steps_ahead(value) if column is None else _steps_from(value, first, str(horizon))
        return Series(ahead, rows[steps], steps - steps[0])

    return [series(own_rows[group], values[group]) for group in group_order]


def _listed(horizons: pa.Array) -> list[Any]:
    if pa.types.is_duration(horizons.type):
        return list(horizons.to_numpy(zero_copy_only=False))
    if horizons.type == pa.month_day_nano_interval():  # as DuckDB's INTERVAL arrives
        return [
            each and timedelta(_DAYS_IN_A_MONTH * each.months + each.days, each.nanoseconds / 1e9)
            for each in horizons.to_pylist()
        ]
    return horizons.to_pylist()


def _steps_ahead(horizon: Any) -> int:
    try:
        return whole_number("horizon, in time steps,", horizon)
    except ValueError as error:
        raise ValueError(
            f"{error}; it is 1 if each outcome is known before the next forecast is made"
        ) from None


def _steps_from(value: Any, first: int, name: str) -> int:
    try:
        return whole_number("horizon", float(value) - first + 1)
    except (TypeError, ValueError):
        raise ValueError(
            f"the horizon (column {name!r}) must be a duration or a whole number of time steps, not {value!r}"
        ) from None


def _steps_in(duration: Any, times: pa.Array, name: str) -> int:
    """A duration in steps of the median spacing of `times`, rounded up and at least 1."""
    if not (
        pa.types.is_date(times.type) or pa.types.is_timestamp(times.type) or pa.types.is_duration(times.type)
    ):
        raise ValueError(
            f"the horizon is a duration, so the time (column {name!r}) must hold dates or timestamps, "
            f"not {times.type}; or give the horizon in time steps"
        )
    duration = np.timedelta64(duration)
    if np.isnat(duration):
        raise ValueError("the horizon is missing in a row with a forecast and an outcome")
    spacings = np.sort(np.diff(times.to_numpy(zero_copy_only=False)))
    return max(1, math.ceil(duration / spacings[(len(spacings) - 1) // 2])) if len(spacings) else 1


def _ranks(times: pa.Array, name: str, *, in_time: bool) -> tuple[pa.Array, np.ndarray]:
    """The distinct times in order, and each row's rank among them, or -1 where it has none."""
    groups = group_rows(pa.record_batch([times], names=[name]), [name])
    distinct = groups.keys.column(0)
    if in_time and pa.types.is_string(distinct.type):
        distinct = sortable_times(distinct, f"the time (column {name!r})")
    order = sort_order(pa.record_batch([distinct], names=[name]))
    ranks = np.empty(len(distinct), np.int64)
    ranks[order] = np.arange(len(distinct))
    ranks[np.asarray(distinct.is_null(nan_is_null=True))] = -1
    return distinct.take(order), ranks[groups.numbers(len(times))]
