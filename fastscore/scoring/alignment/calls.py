"""Alignment for functions that take whole arrays and forecasts by name."""

import functools
import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

import numpy as np

from fastscore.families.forecast import Forecast
from fastscore.scoring.alignment.operands import (
    XARRAY,
    Operand,
    container_of,
    is_container,
    operands_of,
    with_values,
)
from fastscore.scoring.alignment.rows import Aligned, aligned

Function = TypeVar("Function", bound=Callable[..., Any])


def align_named(
    arguments: Mapping[str, Any], lists: Collection[str] = (), columns: Collection[str] = ()
) -> tuple[dict[str, Any], Aligned]:
    """Arrays and forecasts, matched by label in the order of the first that has labels.

    Those named in `lists` hold a list in each row, or one flat list for all rows. Those in `columns` have a
    row for each row, with one value or several.
    """
    operands: list[Operand] = []
    for name, value in arguments.items():
        vector = name in lists or (name in columns and len(getattr(value, "shape", ())) > 1)
        operands += operands_of(value) if isinstance(value, Forecast) else [Operand(name, value, vector)]
    arrays = [operand for operand in operands if container_of(operand.value) == XARRAY]
    # Where nothing names the rows' dimensions, a plain argument's lists run along its last, as in NumPy.
    is_unnamed = arrays and all(operand.vector and not operand.owner for operand in arrays)
    found = aligned(operands, arrays[0].value.dims[-1] if is_unnamed else None)
    values = iter(found.values)
    return {
        name: with_values(value, values) if isinstance(value, Forecast) else next(values)
        for name, value in arguments.items()
    }, found


def aligned_forecast(forecast: Forecast) -> Forecast:
    return align_named({"forecast": forecast})[0]["forecast"]


def by_label(
    *names: str, lists: Collection[str] = (), columns: Collection[str] = (), result: str = "series"
) -> Callable[[Function], Function]:
    """Make a function get these arguments as `align_named` leaves them. `result` says what it makes of rows:

    - "series": one result for a series, so DataArrays must all run along one dimension;
    - "pooled": one result, in which the order of rows plays no part, so DataArrays are flattened;
    - "rows": a value for each row, which is a DataArray if an argument was.
    """

    def decorate(function: Any) -> Any:
        signature = inspect.signature(function)

        @functools.wraps(function)
        def call(*positional: Any, **keywords: Any) -> Any:
            if not any(map(is_container, (*positional, *keywords.values()))):
                return function(*positional, **keywords)
            bound = signature.bind(*positional, **keywords)
            given = {name: bound.arguments.get(name) for name in (*names, *lists, *columns)}
            values, found = align_named({n: v for n, v in given.items() if v is not None}, lists, columns)
            if result != "rows" and found.data_arrays and len(found.labels) > 1:
                values = _flattened(values, found, lists, result == "pooled")
            bound.arguments.update(values)
            returned = function(*bound.args, **bound.kwargs)
            return found.labelled(returned) if result == "rows" else returned

        return call

    return decorate


def _flattened(values: dict[str, Any], found: Aligned, lists: Collection[str], pools: bool) -> dict[str, Any]:
    (leader, within), dims = found.data_arrays[0], list(found.labels)
    if not pools or leader.ndim - len(within) < len(dims):
        needed = "run along dimensions of the first" if pools else "all run along one dimension"
        raise ValueError(f"here {' and '.join(values)} must {needed}, but their rows have {dims}")

    def flat(value: Any, vector: bool) -> Any:
        if np.ndim(value) <= vector:
            return value
        items = np.shape(value)[-1:] * vector
        return np.broadcast_to(np.asarray(value), found.shape + items).reshape(-1, *items)

    return {
        name: value.converted(lambda parameter, part: flat(part, parameter.vector))
        if isinstance(value, Forecast)
        else flat(value, name in lists)
        for name, value in values.items()
    }
