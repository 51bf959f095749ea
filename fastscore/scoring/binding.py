"""Find the feed of each argument: in the arrays that were passed, or in the columns of a batch."""

import contextlib
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa

from fastscore.columns.types import is_list, is_numeric
from fastscore.families.forecast import Forecast
from fastscore.families.parameters import Column, Parameter, column_name, point
from fastscore.scoring import feeds, labels
from fastscore.scoring.float_columns import FloatColumns


def _feed(parameter: Parameter, value: Any, role: str) -> Any:
    if parameter.domain.labels:
        return labels.label_lists(value, role) if parameter.vector else labels.labels(value, role)
    return feeds.lists(value, role) if parameter.vector else feeds.numbers(value, role)


def bind_array(name: str, parameter: Parameter, value: Any) -> Any:
    if not parameter.vector:  # small calls feel every check that the usual arguments do not need
        if type(value) is float or type(value) is int:
            return feeds.Numbers(np.array(float(value)))
        if type(value) is np.ndarray and value.dtype.char == "d":
            return feeds.Numbers(value)
    if isinstance(value, str | Column | list | tuple) and (columns := parameter.columns(value)):  # noqa: SIM102
        if not (name == "y" and parameter.domain.labels):
            raise ValueError(
                f"{name} names the column {columns[0]!r}: pass arrays here, or a table to fs.score"
            )
    return _feed(parameter, value, name)


def bind_column(batch: Any, place: str, name: str, parameter: Parameter, value: Any) -> Any:
    """Without a batch, columns stand empty."""
    if (column := column_name(value)) is not None:
        array = pa.nulls(0) if batch is None else batch[column]
        if type(array) is pa.DoubleArray and not (parameter.vector or parameter.labels):
            return feeds.Numbers(array)  # the usual case, which every batch feels
        role = f"column {column!r}" + (f" of {place}" if place else "")
        if parameter.vector and pa.types.is_null(array.type):
            return feeds.Matrix(np.empty((len(array), 0)))
        if (
            parameter.vector
            and not is_list(array.type)
            and (is_numeric(array.type) or parameter.domain.labels)
        ):
            raise ValueError(
                f"{name} needs a list in each row, but {role} holds single values; "
                "name a list column or several columns. For members, samples, quantiles or probabilities "
                "in one row each, see the manual on long tables"
            )
        return _feed(parameter, array, role)
    if columns := parameter.columns(value):
        if len(columns) == len(value):  # there is no constant among them
            if batch is None:
                return feeds.Matrix(np.empty((0, len(columns))))
            if isinstance(batch, pa.RecordBatch) and (floats := FloatColumns.of(batch.select(columns))):
                return floats
        return feeds.Columns([bind_column(batch, place, name, point(parameter.domain), one) for one in value])
    feed = _feed(parameter, value, name)
    if feed.shape:
        raise ValueError(
            f"with a table, {name} cannot be an array of rows: add it as a column, and name that"
        )
    return feed


def refuse_numbers_as_names(forecast: Forecast, columns: Sequence[str]) -> None:
    """A pivot names its columns 1, 2, ...; listed without quotes, they would be scored as constants."""
    numbered = set()
    for name in columns:
        with contextlib.suppress(ValueError):
            numbered.add(float(name))

    def check(parameter: Parameter, value: Any) -> Any:
        is_listed = isinstance(value, list | tuple) or hasattr(
            value, "is_monotonic_increasing"
        )  # or an index
        is_data = parameter.name in ("members", "sample", "values", "probs")
        if is_data and is_listed and len(value) and all(isinstance(v, Real) and v in numbered for v in value):
            raise ValueError(
                f"{parameter.name} lists numbers, but the data has columns with just those names: "
                "quote them to name the columns, or pass a NumPy array to mean the numbers"
            )
        return value

    if numbered:
        forecast.converted(check)
