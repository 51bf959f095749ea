"""Scores of vectors on a batch, whose columns the forecast names."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fastscore.columns.arrays import list_parts, to_float64
from fastscore.columns.types import is_list
from fastscore.families.forecast import Forecast
from fastscore.families.parameters import column_name
from fastscore.scoring.vectors.arguments import Task, Vectors, vectors_of
from fastscore.scoring.vectors.blocks import Floats
from fastscore.scoring.vectors.lists import check_type, score_lists


def vector_columns(forecast: Forecast, observed: str, weights: str | None, scaled_by: str | None) -> Vectors:
    """For each array, its column, a list of columns, or a value for all rows."""
    return vectors_of(observed, forecast)._replace(weights=weights, scaled_by=scaled_by)


def check_columns(named: Vectors, schema: pa.Schema, place: str) -> None:
    for name, column, is_part in _columns(named):
        role = f"column {column!r}" + (f" of {place}" if place else "")
        check_type(name, schema.field(column).type, role, is_part)


def _columns(named: Vectors) -> Iterator[tuple[str, str, bool]]:
    for name, value in named._asdict().items():
        is_several = isinstance(value, list | tuple)
        for part in value if is_several else [value]:
            if (column := column_name(part)) is not None:
                yield name, column, is_several


def score_batch(named: Vectors, batch: Any, task: Task) -> tuple[dict[str, Floats], NDArray[np.uint8]]:
    def bound(value: Any) -> Any:
        if (column := column_name(value)) is not None:
            return batch[column]
        if isinstance(value, list | tuple) and any(map(column_name, value)):
            return [*map(bound, value)]
        return None if value is None else np.asarray(value, np.float64)

    return score_lists(Vectors(*map(bound, named)), batch.num_rows, task, threads=1)


def row_means(column: Any, of: Callable[[Floats], Floats] = np.asarray) -> Floats:
    """The mean of each row's list, such as a vector's weight. A column of single numbers stays as it is."""
    if not is_list(column.type):
        return to_float64(column)
    items, starts, lengths = list_parts(column)
    bounds = np.column_stack([starts, starts + lengths]).ravel()
    sums = np.add.reduceat(np.append(of(to_float64(items)), 0.0), bounds)[::2] if len(bounds) else lengths
    return sums / np.where(lengths > 0, lengths, np.nan)
