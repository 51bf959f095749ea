"""Scores that users define: functions of the outcomes and of a forecast that holds the batch's arrays."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fastscore.columns.arrays import decoded, list_parts, to_float64
from fastscore.columns.precision import precision_of, widened
from fastscore.columns.status import MISSING, SCORED
from fastscore.columns.types import is_list, is_numeric
from fastscore.families.forecast import Forecast
from fastscore.families.parameters import Column, Parameter, column_name
from fastscore.families.transforms import TRANSFORMS
from fastscore.scoring import feeds

Floats = NDArray[np.float64]
OwnScore: TypeAlias = Callable[..., Any]


def further_columns(function: OwnScore) -> dict[str, str]:
    """By argument, the columns that a function takes after the outcomes and the forecast.

    An argument without a default names its column. So does a default such as `col("unit price")`.
    """
    try:
        arguments = inspect.signature(function).parameters.values()
    except ValueError:  # compiled functions may not tell
        return {}
    columns, first = {}, 2
    for argument in arguments:
        if first and argument.kind <= argument.POSITIONAL_OR_KEYWORD:
            first -= 1
        elif isinstance(argument.default, Column):
            columns[argument.name] = argument.default.name
        elif argument.default is argument.empty and argument.kind in _BY_NAME:
            columns[argument.name] = argument.name
    return columns


_BY_NAME = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY


def own_scores(
    own: Mapping[str, OwnScore],
    forecast: Forecast,
    observed: str,
    transform: str | None,
    batch: Any,
    status: NDArray[np.uint8],
) -> dict[str, Floats]:
    """Call users' functions on the sound rows. A row for which one gives NaN becomes missing."""
    rows = np.flatnonzero(status == SCORED)
    values = {name: np.full(len(status), np.nan) for name in own}
    if not len(rows):
        return values
    columns = {name: _take(batch[name], rows) for name in (*forecast.columns(), observed)}
    forecast, y = forecast.converted(functools.partial(_with_arrays, columns)), _plain(columns[observed])
    if transform:
        forecast, y = _moved(forecast, transform, len(rows)), TRANSFORMS[transform].on_arrays(y)
    for name, function in own.items():
        further = {key: _plain(_take(batch[one], rows)) for key, one in further_columns(function).items()}
        result = feeds.numbers(function(y, forecast, **further), f"score {name!r}")
        if result.shape != rows.shape:
            raise ValueError(f"score {name!r} must give one value a row, not the shape {result.shape}")
        values[name][rows] = result.block(rows.shape, 0, len(rows))
        status[rows[np.isnan(values[name][rows])]] = MISSING
    return values


def _take(array: Any, rows: NDArray[np.intp]) -> Any:
    return array if len(rows) == len(array) else decoded(array).take(rows)


def _plain(array: Any) -> Any:
    """A column as NumPy: float64 for numbers, and a matrix for lists that all have one length."""
    if is_numeric(array.type):
        return widened(to_float64(array), precision_of(array))
    if not is_list(array.type):
        return decoded(array).to_numpy(zero_copy_only=False)
    items, starts, lengths = list_parts(array)
    present = lengths > 0  # the others are rows of another family
    size = lengths.max(initial=0)
    if not size or (lengths[present] != size).any():
        return array
    if not isinstance(matrix := _plain(items), np.ndarray):
        return array
    if present.all() and np.array_equal(starts, np.arange(len(starts)) * size):
        matrix = matrix[: len(starts) * size].reshape(-1, size, *matrix.shape[1:])
    else:
        matrix = matrix[(starts * present)[:, None] + np.arange(size)]
        matrix[~present] = None
    return widened(np.asarray(matrix), precision_of(array))


def _with_arrays(columns: Mapping[str, Any], parameter: Parameter, value: Any) -> Any:
    """`value` with the arrays in place of columns' names."""
    if (name := column_name(value)) is not None:
        return _plain(columns[name])
    if parameter.columns(value):
        parts = [_with_arrays(columns, parameter, part) for part in value]
        return widened(np.stack(np.broadcast_arrays(*parts), axis=-1), min(map(precision_of, parts)))
    return value


def _moved(forecast: Forecast, transform: str, rows: int) -> Forecast:
    """An ensemble or quantile forecast of arrays, with its values on another scale."""
    if "forecasts" in forecast.given:
        members = forecast.given["forecasts"].items()
        return forecast.replace(forecasts={label: _moved(one, transform, rows) for label, one in members})
    name = "members" if "members" in forecast.given else "values"
    feed = feeds.lists(forecast.given[name], name)
    items, lengths = feed.flattened((rows,), 0, rows)
    neutral = {key: value for key, value in {"loc": 0.0, "scale": 1.0}.items() if key in forecast.given}
    with np.errstate(all="ignore"):  # rows of another family may hold anything
        if neutral:
            loc, scale = (np.broadcast_to(forecast.given[key], rows).repeat(lengths) for key in neutral)
            items = loc + scale * items
        items = TRANSFORMS[transform].on_arrays(items)
    if isinstance(feed, feeds.Matrix):
        return forecast.replace(**{name: items.reshape(rows, -1)}, **neutral)
    lists = pa.LargeListArray.from_arrays(np.append(0, np.cumsum(lengths)), items)
    return forecast.replace(**{name: lists}, **neutral)
