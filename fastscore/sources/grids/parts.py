"""The dimensions that run within a forecast: its members, quantiles, categories, bins or components."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from fastscore.errors import unknown
from fastscore.families import Forecast
from fastscore.families.parameters import column_name
from fastscore.scoring.alignment.indexes import SAME
from fastscore.scoring.alignment.items import order_by_name
from fastscore.sources.grids.cuts import Indexes, as_array

Parts = dict[str, Indexes]  # each dimension of a list, with the positions of its items in their order

_NAMING = ("levels", "categories")


def named_dims(forecast: Forecast, dataset: xr.Dataset) -> tuple[str, ...]:
    """Those that `member_id`, `levels` or `categories` name, by themselves or by a coordinate."""
    given = forecast.given.get("member_id")
    members = given if isinstance(given, list | tuple) else [given] * (given is not None)
    dims: list[Any] = []
    for name in map(column_name, members):
        if not ((name in dataset.dims or name in dataset.variables) and dataset[name].ndim == 1):
            raise unknown("dimension", str(name), map(str, dataset.dims), "member_id=")
        dims += dataset[name].dims
    for role in () if dims else _NAMING:
        if (name := column_name(forecast.given.get(role))) is not None and dataset[name].ndim == 1:
            dims += dataset[name].dims
    return tuple(map(str, dims))


def list_columns(
    forecast: Forecast, dataset: xr.Dataset, picks: Mapping[str, Indexes], cases: Collection[str]
) -> Iterator[tuple[str, Parts]]:
    """The variables that hold a list for each case. `cases` are dimensions known to tell cases apart."""
    named = named_dims(forecast, dataset)
    for role, (parameter, value) in forecast.arguments().items():
        if not (parameter and parameter.vector and (name := column_name(value)) is not None):
            continue
        dims = named or _other_dim(forecast, role, dataset[name], cases)
        # Only the members' weights can do without a dimension of the members.
        if role != "weights" and (lacking := [dim for dim in dims if dim not in dataset[name].dims]):
            raise unknown("dimension", lacking[0], map(str, dataset[name].dims), repr(name))
        for dim in dims:
            if not len(picks[dim]):
                raise ValueError(f"nothing is left of the dimension {dim!r}, so there are no forecasts")
        yield name, {dim: _in_order(forecast, dataset, dim, picks[dim]) for dim in dims}


def _other_dim(forecast: Forecast, role: str, array: xr.DataArray, cases: Collection[str]) -> tuple[str, ...]:
    """A family that has no way to name the dimension takes the one that the outcomes lack."""
    spare = [str(dim) for dim in array.dims if dim not in cases]
    if "member_id" in forecast.given and "categories" not in forecast.given:
        example = f", as in member_id={spare[0]!r}" if len(spare) == 1 else ""
        raise ValueError(
            f"name the dimension of {array.name!r} that holds the {role}{example}. It has {array.dims}"
        )
    if len(spare) != 1:
        raise ValueError(
            f"{role} needs one dimension that neither the outcomes nor by= and key= have, but {array.name!r} "
            f"has {' and '.join(map(repr, spare)) or 'none'}"
        )
    return (spare[0],)


def _in_order(forecast: Forecast, dataset: xr.Dataset, dim: str, picks: Indexes) -> Indexes:
    """Labelled items rise as in a long table, or else follow the levels or categories that are listed."""
    positions = as_array(picks)
    for role in _NAMING:
        if (given := forecast.given.get(role)) is None:
            continue
        if (name := column_name(given)) is not None:
            if dataset[name].dims == (dim,):
                return positions[np.argsort(dataset[name].values[positions], kind="stable")]
            continue
        own = column_name(forecast.given.get("member_id")) or dim
        if own in dataset.variables:
            order = order_by_name(f"{own!r}", pd.Index(dataset[own].values[positions]), role, given)
            return picks if order is None or order is SAME else positions[order]
    return picks


def with_lists(forecast: Forecast, dataset: xr.Dataset) -> Forecast:
    """The forecast as it applies to rows that hold lists."""
    changes: dict[str, Any] = {"member_id": None} if "member_id" in forecast.given else {}
    categories = column_name(forecast.given.get("categories"))
    if categories is not None and dataset[categories].dtype.kind not in "iufb":
        changes["ordered"] = False  # as in a long table; list the categories to give them an order
    for name in forecast.settings:
        if isinstance(value := forecast.given[name], Forecast):
            changes[name] = with_lists(value, dataset)
        elif isinstance(value, Mapping):
            changes[name] = {label: with_lists(one, dataset) for label, one in value.items()}
    return forecast.replace(**changes)
