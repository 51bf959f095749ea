"""Another grid, such as the truth, whose variables are matched to the data's by label."""

from collections.abc import Collection, Mapping

import numpy as np
import xarray as xr

from fastscore.errors import unknown
from fastscore.sources.grids.cuts import Indexes, as_array, as_indexer
from fastscore.sources.grids.fields import ABSENT, Field, Places
from fastscore.sources.grids.labels import is_time, positions_of
from fastscore.sources.grids.selection import names_in
from fastscore.sources.grids.stored import Stored

TRUTH = "truth="
VALID_TIME = "valid_time"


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
            raise ValueError(
                f"{self._owner} has a dimension {dim!r}, which the forecasts' cases lack. Select one of its "
                f"labels, or name their coordinate for it, as in on={{'valid_time': {dim!r}}}"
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
            positions = as_array(self._picks[dims[0]])
        if len(kept) < self.dataset[theirs].size:
            positions = np.where(np.isin(positions, kept), positions, ABSENT)
        if positions.ndim == 1 and len(positions) and positions[0] >= 0 and (np.diff(positions) == 1).all():
            return Places(dims, range(positions[0], positions[-1] + 1))
        return Places(dims, positions)

    def _refuse_other_times(self, labels: xr.DataArray) -> None:
        """Many archives call the start of a forecast `time`, as the truth calls the time that it is for."""
        is_axis = labels.dtype.kind in "MO" and is_time(labels) and labels.dims == (labels.name,)
        if not is_axis or self._owner != TRUTH:
            return
        others = {str(name): one for name, one in self._data.coords.items() if name not in self.dataset.dims}
        rivals = [name for name, one in others.items() if one.ndim and is_time(one)]
        rivals = [name for name in rivals if name == VALID_TIME or others[name].ndim > 1]
        has_leads = any(one.dtype.kind == "m" and one.dims == (name,) for name, one in others.items())
        if labels.name != VALID_TIME and (rivals or has_leads):
            raise ValueError(
                f"the data's {labels.name!r} may be the start of a forecast or the time that it is for. "
                f"Write on={{{(rivals or [VALID_TIME])[0]!r}: {labels.name!r}}} if it is the start, or else "
                f"on={labels.name!r}"
            )


def with_valid_time(dataset: xr.Dataset) -> xr.Dataset:
    """With one dimension of times and one of durations, their sum is the coordinate `valid_time`."""
    starts, leads = (
        [
            one.variable
            for name, one in dataset.coords.items()
            if one.dims == (name,) and one.dtype.kind == kind
        ]
        for kind in "Mm"
    )
    if VALID_TIME in names_in(dataset) or len(starts) != 1 or len(leads) != 1:
        return dataset
    return dataset.assign_coords({VALID_TIME: starts[0].to_base_variable() + leads[0].to_base_variable()})
