"""Put the rows of all arguments in one order, that of the first with labels."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastscore.errors import unknown
from fastscore.scoring.alignment.indexes import DifferentLabels, labels_of, order_of, taken
from fastscore.scoring.alignment.items import columns_in_order, in_item_order
from fastscore.scoring.alignment.operands import (
    DASK_ARRAY,
    DASK_FRAME,
    PANDAS,
    TABLE,
    XARRAY,
    IndexedLists,
    Operand,
    container_of,
)

Dims = tuple[Hashable, ...]
_ITEMS = object()  # the name of a pandas axis that runs within a row


class Aligned(NamedTuple):
    """`values` broadcast by position, with the axes of their rows in the order of `labels`."""

    values: list[Any]
    labels: dict[Hashable, Any]  # for each axis of the rows, its index or None
    data_arrays: list[tuple[Any, list[Hashable]]]  # each with its dimension within a row, if it has one

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the DataArrays' rows."""
        sizes = {dim: size for array, _ in self.data_arrays for dim, size in array.sizes.items()}
        return tuple(sizes[dim] for dim in self.labels)

    def without(self, dims: Sequence[Hashable]) -> "Aligned":
        """For a result that lacks these dimensions of the rows."""
        arrays = [
            (array, [*own, *(dim for dim in dims if dim in array.dims)]) for array, own in self.data_arrays
        ]
        return self._replace(data_arrays=arrays)

    def labelled(self, result: Any, name: str | None = None) -> Any:
        """A value for each row as a DataArray, if an argument was one."""
        if not self.data_arrays:
            return result
        import xarray as xr

        arrays, lists = zip(*self.data_arrays, strict=True)
        # The attributes are kept for the coordinates' sake: the outcomes' own do not describe a score.
        options: Any = {"dask": "allowed", "join": "override", "keep_attrs": "override"}
        array = xr.apply_ufunc(lambda *_: result, *arrays, input_core_dims=lists, **options)
        array.attrs, array.name = {}, name
        return array


def aligned(operands: Sequence[Operand], member_dim: Hashable = None) -> Aligned:
    """Other labels are refused: a join would silently drop rows, as when two grids differ in a last digit."""
    values = [*map(columns_in_order, operands, _with_columns(operands))]
    arrays = {n: value for n, value in enumerate(values) if container_of(value) == XARRAY}
    lists = _list_dims({n: operands[n] for n in arrays}, member_dim)
    dims: dict[int, Dims] = {n: array.dims for n, array in arrays.items()}
    rows = tuple(dict.fromkeys(dim for n in dims for dim in dims[n] if dim not in lists.get(n, ())))
    indexed = [n for n, value in enumerate(values) if container_of(value) == PANDAS]
    if not arrays:
        rows = ("index", "columns")[: max((_row_axes(operands[n], values[n]) for n in indexed), default=0)]
    for n in sorted(indexed, key=lambda n: -_row_axes(operands[n], values[n])):
        known = {d: labels_of(values[m], axis) for m in reversed(dims) for axis, d in enumerate(dims[m])}
        dims[n] = _pandas_dims(operands[n], values[n], rows, known)

    leaders: dict[Hashable, tuple[str, Any]] = {}
    for n in sorted(dims):
        for axis, dim in enumerate(dims[n]):
            if dim is not _ITEMS and (labels := labels_of(values[n], axis)) is not None:
                leader, wanted = leaders.setdefault(dim, (operands[n].name, labels))
                if (order := order_of(labels, wanted)) is None:
                    raise _different(leader, operands[n].name, dim, n in arrays)
                values[n] = taken(values[n], order, axis)
    data_arrays = [(values[n], lists.get(n, [])) for n in arrays]
    within = {n: axis for n in sorted(dims) for axis, dim in enumerate(dims[n]) if dim not in rows}
    in_item_order(operands, values, within)
    for n in dims:
        if len(rows) > 1 and not operands[n].vector and _ITEMS in dims[n]:
            values[n], dims[n] = as_column(values[n]), dims[n][:1]
        values[n] = _positional(values[n], dims[n], rows, n in lists and not lists[n])
    labels = {dim: leaders[dim][1] if dim in leaders else None for dim in rows}
    return Aligned(values, labels, data_arrays)


def _different(leader: str, other: str, dim: Hashable, is_data_array: bool) -> DifferentLabels:
    aligner = "xarray.align" if is_data_array else ".align"
    return DifferentLabels(
        f"{leader} and {other} have different labels along {dim!r}, or repeated ones in another order; "
        f"use {aligner} to keep the labels in common, or .to_numpy() to go by position"
    )


def as_column(value: Any) -> Any:
    """The column of a frame or table that has just one. Anything else stays as it is."""
    kind = container_of(value)
    if kind not in (PANDAS, TABLE) or value.shape[1:] != (1,):
        return value
    return value.iloc[:, 0] if kind == PANDAS else value[getattr(value, "column_names", value.columns)[0]]


def _with_columns(operands: Sequence[Operand]) -> list[Any]:
    """The values, with each one-column frame that holds a value a row as its column."""
    values = [o.value.compute() if container_of(o.value) == DASK_FRAME else o.value for o in operands]
    columns = [value if o.vector else as_column(value) for o, value in zip(operands, values, strict=True)]
    # Beside a plain matrix, a column goes down its rows, as the frame's own shape says.
    has_matrix = any(
        container_of(value) in (0, DASK_ARRAY) and len(getattr(value, "shape", ())) - o.vector > 1
        for o, value in zip(operands, columns, strict=True)
    )
    return values if has_matrix else columns


def _row_axes(operand: Operand, value: Any) -> int:
    """How many axes of a pandas object run along the rows. A flat Series of items is shared by all rows."""
    if value.ndim == 2:
        return 1 if operand.vector or value.shape[1] == 1 else 2
    if not operand.vector or isinstance(value, IndexedLists):
        return 1
    known = value.iloc[:64].dropna()
    return int(value.dtype.kind == "O" and not (len(known) and np.isscalar(known.iloc[0])))


def _pandas_dims(operand: Operand, value: Any, rows: Dims, known: Mapping[Hashable, Any]) -> Dims:
    """Its axes are those with their names, or else the last ones, unless its labels fit only another."""
    count = _row_axes(operand, value)
    if count > len(rows):
        raise ValueError(f"{operand.name} has more axes than the DataArrays: make it a DataArray too")
    dims = list(rows[len(rows) - count :])
    names = [index.name for index in value.axes[:count]]
    if set(names) <= set(rows) and len(set(names)) == count:
        dims = names
    elif count == 1 and len(rows) > 1:
        fitting = [
            d for d in rows if known.get(d) is not None and order_of(value.index, known[d]) is not None
        ]
        dims = fitting[-1:] or dims
    return (*dims, *[_ITEMS] * (value.ndim - count))


def _positional(value: Any, dims: Dims, rows: Dims, is_single: bool) -> Any:
    """`value` with an axis for each of `rows`, and then its list's. `is_single` adds a list of one item."""
    own = [dim for dim in rows if dim in dims]
    order = [*map(dims.index, own), *(axis for axis, dim in enumerate(dims) if dim not in rows)]
    if isinstance(value, IndexedLists):
        return value.lists
    if container_of(value) == PANDAS:
        if tuple(own) in (rows, ()) and order == sorted(order):
            return value  # whose dtype may say more than NumPy's could
        array = value.to_numpy()
    else:
        array = value.data
    axes = [slice(None) if dim in dims else None for dim in rows] if own else []
    return array.transpose(order)[(*axes, ..., *[None] * is_single)]


def _list_dims(operands: Mapping[int, Operand], member_dim: Hashable) -> dict[int, list[Hashable]]:
    """For each list, the dimension that it runs along: `member_dim`, or else the one that no row has."""
    lists = {place: operand for place, operand in operands.items() if operand.vector}
    rows = {
        dim: operand.name for operand in operands.values() if not operand.vector for dim in operand.value.dims
    }
    if member_dim is None:
        named = ((o.owner.given.get("member_id"), o.value.dims) for o in lists.values() if o.owner)
        member_dim = next((name for name, dims in named if name in dims), None)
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


def refuse_pairs(shapes: Mapping[str, tuple[int, ...]], any_level: bool = False) -> None:
    """Refuse rows of shape (n,) beside rows of shape (n, 1), which would broadcast to all n x n pairs.

    `any_level` lets a column of levels pass: that is how one asks for several quantiles of every row.
    """
    given = reversed(list(shapes.items()))
    names = {shape: name for name, shape in given if not (any_level and name.partition(" ")[0] == "level")}
    for shape, name in names.items():
        if len(shape) == 1 and shape[0] > 1 and (*shape, 1) in names and shape * 2 not in names:
            column = names[(*shape, 1)]
            raise ValueError(
                f"{name} has rows of shape {shape} and {column} of shape {(*shape, 1)}, which would give all "
                f"{shape[0]} x {shape[0]} pairs: write {column}.ravel(), or give both two axes to get those"
            )
