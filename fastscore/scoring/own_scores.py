"""Scores that users define: functions of the outcomes and of a forecast that holds the batch's arrays."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastscore.columns.arrays import decoded, to_float64
from fastscore.columns.status import MISSING, SCORED
from fastscore.columns.types import is_numeric
from fastscore.families.forecast import Forecast
from fastscore.families.parameters import Parameter, column_name
from fastscore.scoring import feeds

Floats = NDArray[np.float64]
OwnScore: TypeAlias = Callable[[Floats, Forecast], Any]


def own_scores(
    own: Mapping[str, OwnScore], forecast: Forecast, observed: str, batch: Any, status: NDArray[np.uint8]
) -> dict[str, Floats]:
    """Call users' functions on the sound rows. A row for which one gives NaN becomes missing."""
    rows = np.flatnonzero(status == SCORED)
    values = {name: np.full(len(status), np.nan) for name in own}
    if len(rows):
        columns = {name: _take(batch[name], rows) for name in (*forecast.columns(), observed)}
        forecast = forecast.converted(functools.partial(_with_arrays, columns))
        for name, function in own.items():
            result = feeds.numbers(function(_plain(columns[observed]), forecast), f"score {name!r}")
            if result.shape != rows.shape:
                raise ValueError(f"score {name!r} must give one value a row, not the shape {result.shape}")
            values[name][rows] = result.block(rows.shape, 0, len(rows))
            status[rows[np.isnan(values[name][rows])]] = MISSING
    return values


def _take(array: Any, rows: NDArray[np.intp]) -> Any:
    return array if len(rows) == len(array) else decoded(array).take(rows)


def _plain(array: Any) -> Any:
    return to_float64(array) if is_numeric(array.type) else array


def _with_arrays(columns: Mapping[str, Any], parameter: Parameter, value: Any) -> Any:
    """`value` with the arrays in place of columns' names."""
    if (name := column_name(value)) is not None:
        return _plain(columns[name])
    if parameter.columns(value):
        parts = [_with_arrays(columns, parameter, part) for part in value]
        return np.stack(np.broadcast_arrays(*parts), axis=-1)
    return value
