"""Another grid, such as the truth, whose variables are matched to the data's by label."""

import re
from collections.abc import Collection, Mapping

import numpy as np
import xarray as xr

from fastscore.errors import unknown
from fastscore.sources.grids.cuts import Indexes, as_array, as_indexer
from fastscore.sources.grids.fields import ABSENT, Field, Places
from fastscore.sources.grids.labels import are_same, is_time, positions_of
from fastscore.sources.grids.selection import names_in
from fastscore.sources.grids.stored import Stored

TRUTH = "truth="
VALID_TIME = "valid_time"

_LEAD_NAME = re.compile(r"(?i)lead|^(step|horizon|fhr|forecast_?(hour|period)s?)$")
_LEVEL_NAME = re.compile(r"(?i)lev(el)?$|isobaric|pressure|height|depth")


class Matched:
    def __init__(
        self,
        other: xr.Dataset,
        kept: Mapping[str, Indexes],
        data: xr.Dataset,
        picks: Mapping[str, Indexes],
        on: Mapping[str, str],
        owner: str,
    ) -> None:
        """`kept` and `picks` are the labels that remain of each. `owner` is the other grid in messages."""
        self.dataset, self._kept, self._data, self._picks, self._owner = other, kept, data, picks, owner
        self._on: dict[str, tuple[str, str]] = {}  # by the other's dimension: our coordinate, and its own
        for ours, theirs in on.items():
            if theirs not in names_in(other):
                raise unknown("dimension", theirs, map(str, {**other.sizes, **other.coords}), owner)
            if other[theirs].ndim > 1:
                raise ValueError(
                    f"on= names a coordinate of one dimension, but {theirs!r} of {owner} has "
                    f"{other[theirs].dims}. Dimensions of the same name are matched without it"
                )
            if (dim := str(next(iter(other[theirs].dims), theirs))) in self._on:
                raise ValueError(f"on= matches the dimension {dim!r} of {owner} twice")
            self._on[dim] = ours, theirs
        self._places: dict[str, Places] = {}

    def field(self, name: str, varying: Collection[str], within: Collection[str]) -> Field:
        """The forecasts' variables have the dimensions `varying`, of which those `within` run along lists."""
        variable = self.dataset[name].variable
        dims = [*map(str, variable.dims), *self._single_labels(varying, within)]
        for dim in dims:
            if dim not in self._places:
                self._places[dim] = self._match(dim, within)
        return Field(Stored.of(variable), tuple(map(self._places.__getitem__, dims)), {})

    def _single_labels(self, varying: Collection[str], within: Collection[str]) -> list[str]:
        """A truth at one level holds for no other. The step and member of an analysis say nothing."""
        single = {str(name): one for name, one in self.dataset.coords.items() if not one.ndim}
        return [
            name
            for name, label in single.items()
            if name in self._on
            or (_LEVEL_NAME.search(name) and name in self._data.coords and not self._data[name].ndim)
            or (
                name in varying and name not in within and label.dtype.kind not in ("mM" if self._on else "m")
            )
        ]

    def _match(self, dim: str, within: Collection[str]) -> Places:
        ours, theirs = self._on.get(dim, (dim, dim))
        kept = self._kept.get(dim, range(1))
        if ours not in names_in(self._data) or ours in within:
            if len(kept) == 1:
                return Places((), np.array(kept[0]))
            example = VALID_TIME if is_time(self.dataset[theirs]) else "<coordinate>"
            raise ValueError(
                f"{self._owner} has a dimension {dim!r}, which the forecasts' cases lack. Select one of its "
                f"labels, or name their coordinate for it, as in on={{{example!r}: {dim!r}}}"
            )
        labels = self._data[ours]
        is_labelled = ours in self._data.variables and theirs in self.dataset.variables
        if not is_labelled and labels.shape != self.dataset[theirs].shape:
            raise ValueError(
                f"the grids do not match: {dim!r} has {labels.size:,} points in the data and "
                f"{self.dataset[theirs].size:,} in {self._owner}, and not both have labels for them"
            )
        if dim not in self._on:
            self._refuse_other_times(labels)
        dims = tuple(map(str, labels.dims))
        if is_labelled:
            labels = labels.isel({own: as_indexer(self._picks[own]) for own in dims})
            positions = positions_of(labels.compute(), self.dataset[theirs].compute(), self._owner)
        else:
            self._refuse_other_points(dim)
            positions = as_array(self._picks[dims[0]])
        if len(kept) < self.dataset[theirs].size:
            positions = np.where(np.isin(positions, kept), positions, ABSENT)
        if positions.ndim == 1 and len(positions) and positions[0] >= 0 and (np.diff(positions) == 1).all():
            return Places(dims, range(positions[0], positions[-1] + 1))
        return Places(dims, positions)

    def _refuse_other_points(self, dim: str) -> None:
        """A dimension without labels goes by position, which the coordinates along it must bear out."""
        for name in self._data.coords.keys() & self.dataset.coords.keys():
            ours, theirs = self._data[name], self.dataset[name]
            if ours.dims == theirs.dims == (dim,) and not are_same(ours, theirs):
                raise ValueError(
                    f"the grids do not match: {dim!r} has no labels, and its coordinate {name!r} differs "
                    f"between the data and {self._owner}. Name a coordinate that identifies its points in on="
                )

    def _refuse_other_times(self, labels: xr.DataArray) -> None:
        """Many archives call the start of a forecast `time`, as the truth calls the time that it is for."""
        is_axis = labels.dtype.kind in "MO" and is_time(labels) and labels.dims in ((), (labels.name,))
        if not is_axis or self._owner != TRUTH:
            return
        others = {str(name): one for name, one in self._data.coords.items() if name not in self.dataset.dims}
        rivals = [
            name
            for name, one in others.items()
            if is_time(one)
            and (name == VALID_TIME or one.ndim > 1)
            and not one.variable.equals(labels.variable)
        ]
        if labels.name != VALID_TIME and (rivals or any(map(_is_lead, others.values()))):
            raise ValueError(
                f"the data's {labels.name!r} may be the start of a forecast or the time that it is for. "
                f"Write on={{{(rivals or [VALID_TIME])[0]!r}: {labels.name!r}}} if it is the start, or else "
                f"on={labels.name!r}"
            )


def _is_lead(labels: xr.DataArray) -> bool:
    """A dimension or a single label that looks ahead: as a duration, or as a number that is named so."""
    is_counted = labels.dtype.kind in "iuf" and _LEAD_NAME.search(str(labels.name))
    is_axis = labels.dims in ((), (labels.name,))
    return bool(is_axis and (labels.dtype.kind == "m" or is_counted) and labels.values.astype(bool).any())


def with_valid_time(dataset: xr.Dataset) -> xr.Dataset:
    """With one axis of times and one of durations, their sum is the coordinate `valid_time`."""
    starts, leads = _axes(dataset, "M"), _axes(dataset, "m")
    if VALID_TIME in names_in(dataset) or len(starts) != 1 or len(leads) != 1:
        return dataset
    return dataset.assign_coords({VALID_TIME: starts[0].to_base_variable() + leads[0].to_base_variable()})


def _axes(dataset: xr.Dataset, kind: str) -> list[xr.Variable]:
    """The dimensions whose labels are of this NumPy kind, or else the single labels that `sel` leaves."""
    coords = {name: one.variable for name, one in dataset.coords.items() if one.dtype.kind == kind}
    dimensions = [one for name, one in coords.items() if one.dims == (name,)]
    return dimensions or [one for one in coords.values() if not one.ndim]
