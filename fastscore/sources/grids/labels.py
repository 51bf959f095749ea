"""Find a forecast's labels among those of another grid."""

import numpy as np
import pandas as pd
import xarray as xr

from fastscore.sources.grids.fields import ABSENT

_LONGITUDES = ("lon", "long", "longitude", "degrees_east", "degree_east", "degrees_e", "degree_e")
_TURNS = (0, -360, 360)
_COUNTED_TIMES = ("time", "valid_time", "date", "year")
_ROUNDING = 1e-11  # of the largest label: what `arange` and `linspace` leave


def is_time(labels: xr.DataArray) -> bool:
    if labels.dtype.kind == "O":
        return labels.size > 0 and hasattr(labels.values.flat[0], "year")
    return labels.dtype.kind == "M" or (labels.dtype.kind in "iuf" and labels.name in _COUNTED_TIMES)


def positions_of(ours: xr.DataArray, theirs: xr.DataArray, owner: str) -> np.ndarray:
    """Where each of `ours` is among `theirs`. A time that they lack is ABSENT, any other label an error."""
    wanted, labels = ours.values.ravel(), theirs.values.ravel()
    if ours.dims == (ours.name,) and np.array_equal(wanted, labels):
        return np.arange(len(labels))
    index = pd.Index(labels)
    if not index.is_unique:
        raise ValueError(f"{owner} has {theirs.name}={index[index.duplicated()][0]} more than once")
    if {wanted.dtype.kind, labels.dtype.kind} <= set("iuf") and "f" in (wanted.dtype.kind, labels.dtype.kind):
        turns = _TURNS if _is_longitude(ours) or _is_longitude(theirs) else (0,)
        positions = _nearest(wanted, labels, turns)
    else:
        positions = index.get_indexer(pd.Index(wanted))
        if wanted.dtype.kind in "iu" and labels.dtype.kind in "iu" and _is_longitude(ours):
            positions = _nearest(wanted, labels, _TURNS)
    lacking = pd.Index(wanted[positions == ABSENT]).dropna().unique()
    if len(lacking) and not (is_time(ours) and ((positions != ABSENT).any() or _is_later(lacking, index))):
        raise ValueError(
            f"the grids do not match: {owner} lacks {len(lacking):,} of the data's values of "
            f"{ours.name!r}, such as {lacking[0]}. Its {theirs.name!r} {_span(index)}. Bring both onto one "
            "grid, or keep the labels that they share with where="
        )
    return positions.astype(np.int64).reshape(ours.shape)


def are_same(ours: xr.DataArray, theirs: xr.DataArray) -> bool:
    """Whether two coordinates of one length agree at each position, but for rounding and whole turns."""
    if not {ours.dtype.kind, theirs.dtype.kind} <= set("iuf"):
        return ours.variable.equals(theirs.variable)
    turns = _TURNS if _is_longitude(ours) else (0,)
    found, own = (_nearest(side.values, np.unique(theirs.values), turns) for side in (ours, theirs))
    return np.array_equal(found, own)


def with_longitudes_of(first: xr.Dataset, other: xr.Dataset) -> xr.Dataset:
    """`other`, with each longitude that is 360 from one of the first's spelt as that is."""
    for name in {*first.indexes} & {*other.indexes} & {*first.dims} & {*other.dims}:
        ours, theirs = other[name], first[name]
        are_numbers = {ours.dtype.kind, theirs.dtype.kind} <= set("iuf")
        if _is_longitude(ours) and are_numbers and first.indexes[name].is_unique:
            same, turned = (_nearest(ours.values, theirs.values, turns) for turns in ((0,), _TURNS))
            if (same != turned).any():
                labels = np.where(turned == ABSENT, ours.values, theirs.values[turned])
                other = other.assign_coords({name: (ours.dims, labels, ours.attrs)})
    return other


def _is_longitude(labels: xr.DataArray) -> bool:
    words = labels.name, labels.attrs.get("standard_name"), labels.attrs.get("units")
    return any(str(word).lower() in _LONGITUDES for word in words)


def _nearest(wanted: np.ndarray, labels: np.ndarray, turns: tuple[int, ...]) -> np.ndarray:
    """Labels are equal if only rounding tells them apart, in the narrower of their two types."""
    is_narrow = any(side.dtype.kind == "f" and side.itemsize <= 4 for side in (wanted, labels))
    wanted, labels, positions = wanted.astype(float), labels.astype(float), np.full(len(wanted), ABSENT)
    order = np.argsort(labels)[: np.count_nonzero(~np.isnan(labels))]
    if not len(order):
        return positions
    index, scale = pd.Index(labels[order]), np.abs(labels[np.isfinite(labels)]).max(initial=0)
    for turn in turns:
        nearest = order[index.get_indexer(wanted + turn, method="nearest")]
        size = np.abs(wanted) + np.abs(labels[nearest])
        tolerance = size * 2.0**-24 if is_narrow else 0.0
        is_equal = np.abs(labels[nearest] - turn - wanted) <= np.maximum(tolerance, _ROUNDING * scale)
        positions = np.where((positions == ABSENT) & is_equal, nearest, positions)
    return positions


def _is_later(times: pd.Index, known: pd.Index) -> bool:
    """Whether the outcomes are just not in yet."""
    try:
        return bool(len(known) and times.min() > known.max())
    except TypeError:  # another calendar, or no times at all
        return False


def _span(index: pd.Index) -> str:
    if len(index) < 2:
        return f"is {index[0]}" if len(index) else "is empty"
    return f"has {len(index):,} values from {index[0]} to {index[-1]}"
