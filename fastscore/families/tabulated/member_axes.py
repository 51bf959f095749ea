"""Bring an ensemble's members onto one axis: the last, or the dimension that `member_id` names."""

import math
from numbers import Integral
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from fastscore.errors import unknown


def on_one_axis(members: Any, weights: Any, axis: Any, member_id: Any) -> dict[str, Any]:
    """The `members`, `weights` and `member_id` of the same ensemble without `axis`. Arrays become views."""
    if isinstance(member_id, Integral):
        raise TypeError(
            f"member_id= takes a name; for the number of the members' axis, write axis={member_id}"
        )
    if axis is not None and member_id is not None:
        raise ValueError("axis= and member_id= both say where the members are: give one of them")
    if hasattr(members, "dims"):
        if axis is not None:
            member_id = [members.dims[n] for n in normalize_axis_tuple(axis, members.ndim, "axis")]
        return _by_name(members, weights, member_id)
    if axis is None:
        return {"member_id": tuple(member_id) if isinstance(member_id, list) else member_id}
    members = members if hasattr(members, "ndim") else np.asarray(members)
    if not members.ndim or (isinstance(members, np.ndarray) and members.dtype.kind in "US"):
        raise ValueError("axis= is for an array of members, not for the names of columns")
    axes = normalize_axis_tuple(axis, members.ndim, "axis")
    if np.ndim(weights) == members.ndim:
        sizes = [members.shape[n] if n in axes else size for n, size in enumerate(np.shape(weights))]
        is_whole = tuple(sizes) == np.shape(weights)
        weights = _last(weights if is_whole else np.broadcast_to(weights, sizes), axes)
    elif np.ndim(weights) == len(axes) > 1:
        weights = np.broadcast_to(weights, [members.shape[n] for n in axes]).ravel()
    elif np.ndim(weights) > 1:
        raise ValueError("with axis=, weights need all the axes of members, or only those that axis= names")
    return {"members": _last(members, axes), "weights": weights}


def _last(array: Any, axes: tuple[int, ...]) -> Any:
    if hasattr(array, "columns") and len(axes) == 1:  # a frame keeps its labels
        return array if axes[0] else array.T
    array = array if hasattr(array, "reshape") else np.asarray(array)
    rows = [n for n in range(array.ndim) if n not in axes]
    shape = [*(array.shape[n] for n in rows), math.prod(array.shape[n] for n in axes)]
    return array.transpose([*rows, *axes]).reshape(shape)


def _by_name(members: Any, weights: Any, member_id: Any) -> dict[str, Any]:
    dims = list(member_id) if isinstance(member_id, list | tuple) else [member_id] * (member_id is not None)
    for dim in dims:
        if dim not in members.dims:
            raise unknown("dimension", str(dim), map(str, members.dims), "members")
    if len(dims) < 2:
        return {"member_id": next(iter(dims), None)}
    name = "_and_".join(map(str, dims))
    if hasattr(weights, "dims"):
        absent = {dim: members[dim].values for dim in dims if dim not in weights.dims}
        weights = weights.expand_dims(absent).stack({name: dims})
    elif np.ndim(weights) == len(dims):
        weights = np.broadcast_to(weights, [members.sizes[dim] for dim in dims]).ravel()
    return {"members": members.stack({name: dims}), "weights": weights, "member_id": name}
