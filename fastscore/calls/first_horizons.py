"""The smallest value in a column of horizons, which `where` must not change."""

from functools import partial
from typing import Any

import pyarrow as pa

from fastscore.calls.inputs import open_rows
from fastscore.calls.models import repeatable
from fastscore.calls.timeline import first_horizon
from fastscore.columns.origin import Origin
from fastscore.columns.schemas import as_names
from fastscore.columns.types import value_type
from fastscore.sources.files.csv.roles import ColumnRoles
from fastscore.sources.grids.opening import is_grid, open_grid
from fastscore.where.parsing import parse_where


def first_before_where(data: Any, horizon: Any, shared: Any) -> tuple[Any, int]:
    """The data, fit to be read again, and the `first_horizon` of all its rows.

    Without a `where` that is 1, since the rows that are scored then tell it at no cost.
    """
    if not isinstance(horizon, str) or not parse_where(shared["where"]):
        return data, 1
    if isinstance(data, dict):
        found = {name: first_before_where(one, horizon, shared) for name, one in data.items()}
        return {name: one for name, (one, _) in found.items()}, min((n for _, n in found.values()), default=1)
    if is_grid(data):
        values = open_grid(data).get(horizon)
        return data, 1 if values is None else first_horizon(pa.array(values.values.ravel()))
    data, threads = repeatable(data), shared["threads"]
    roles = ColumnRoles(labels=(horizon,), threads=threads)
    source = open_rows(data, roles, None, as_names(shared["partitions"], "partitions"))
    if pa.types.is_temporal(value_type(source.select([horizon]).field(0).type)):
        return data, 1
    return data, source.reduce([horizon], partial(_first_in, horizon), min, threads=threads)


def _first_in(horizon: str, batch: pa.RecordBatch, origin: Origin) -> int:
    return first_horizon(batch[horizon])
