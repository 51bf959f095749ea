"""xarray's DataArrays: rows are matched by the names of their dimensions and by their coordinates."""

from collections.abc import Hashable
from typing import Any

import xarray as xr

from fastscore.errors import unknown
from fastscore.scoring.containers.arguments import Call, Operand


def apply_by_name(call: Call, member_dim: str | None) -> xr.DataArray:
    operands = {
        place: operand
        for place, operand in enumerate(call.operands())
        if isinstance(operand.value, xr.DataArray)
    }
    lists = _list_dims(operands, member_dim)

    def on_arrays(*arrays: Any) -> Any:
        values = dict(zip(operands, arrays, strict=True))
        for place, dims in lists.items():
            if not dims:  # one number for the whole list
                values[place] = values[place][..., None]
        return call.with_values(values).run()

    result = xr.apply_ufunc(
        on_arrays,
        *_in_one_order(list(operands.values())),
        input_core_dims=[lists.get(place, []) for place in operands],
        dask="allowed",
        keep_attrs="override",  # for the coordinates' sake: the outcomes' own do not describe a score
    )
    result.attrs = {}
    result.name = call.formula if isinstance(call.formula, str) else None
    return result


def _list_dims(operands: dict[int, Operand], member_dim: str | None) -> dict[int, list[Hashable]]:
    """For each list, the dimension that it runs along: `member_dim`, or else the one that no row has."""
    lists = {place: operand for place, operand in operands.items() if operand.vector}
    rows = {
        dim: operand.name for operand in operands.values() if not operand.vector for dim in operand.value.dims
    }
    if lists and member_dim is not None:
        if member_dim in rows:
            raise ValueError(
                f"member_dim={member_dim!r} runs within a forecast, but {rows[member_dim]} has it"
            )
        having = [operand for operand in lists.values() if member_dim in operand.value.dims]
        if not having:
            first = next(iter(lists.values()))
            raise unknown("dimension", str(member_dim), map(str, first.value.dims), first.name)
        rows |= {dim: operand.name for operand in having for dim in operand.value.dims if dim != member_dim}
    found = {
        place: [dim for dim in operand.value.dims if dim not in rows] for place, operand in lists.items()
    }
    for place, dims in found.items():
        name = lists[place].name
        if len(dims) > 1:
            cure = "name it with member_dim=" if member_dim is None else f"none of them is {member_dim!r}"
            raise ValueError(f"{name} could run along any of the dimensions {dims} within a forecast: {cure}")
        if not any(found.values()):
            raise ValueError(
                f"{name} needs a dimension that runs within a forecast, but all of its own, "
                f"{list(lists[place].value.dims)}, are dimensions of the rows"
            )
    return found


def _in_one_order(operands: list[Operand]) -> list[xr.DataArray]:
    """The arrays, with each dimension's labels in the order of the first that has them.

    Other labels are refused: a join would silently drop rows, as when two grids differ in their last digit.
    """
    first: dict[Hashable, Operand] = {}
    arrays = []
    for operand in operands:
        array = operand.value
        for dim in set(array.dims).intersection(array.indexes):
            leader = first.setdefault(dim, operand)
            ours, theirs = array.indexes[dim], leader.value.indexes[dim]
            if ours.equals(theirs):
                continue
            is_comparable = len(ours) == len(theirs) and ours.is_unique and theirs.is_unique
            if not is_comparable or (order := ours.get_indexer(theirs)).min() < 0:
                raise ValueError(
                    f"{leader.name} and {operand.name} have different labels along {dim!r}; "
                    "to score only those in common, pass them through xarray.align first"
                )
            array = array.isel({dim: order})
        arrays.append(array)
    return arrays
