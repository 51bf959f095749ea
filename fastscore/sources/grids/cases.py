"""From a Dataset and the columns that a job names to its cases. Every mistake shows here, before any work."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from fastscore.columns.schemas import is_internal
from fastscore.errors import unknown
from fastscore.families import Forecast
from fastscore.sources.grids.cuts import Indexes, uncut
from fastscore.sources.grids.fields import Field, Places
from fastscore.sources.grids.grid import Grid
from fastscore.sources.grids.parts import Parts, list_columns, named_dims
from fastscore.sources.grids.selection import names_in, picked
from fastscore.sources.grids.stored import Stored
from fastscore.sources.grids.truth import Matched
from fastscore.sources.grids.units import check_units
from fastscore.sources.grids.weights import ArrayColumn, areas, latitude_in

VALUE, VARIABLE = "value", "variable"

_IN_UNITS_OF_OUTCOME = ("members", "sample", "values", "loc", "mean")


@dataclass(frozen=True)
class Job:
    """The columns that are read."""

    forecasts: Sequence[Forecast] = ()
    outcome: str | None = None  # if a grid holds it
    numbers: Sequence[str] = ()
    labels: Sequence[str] = ()
    thresholds: Sequence[str] = ()  # those of the numbers that are in the unit of the outcome
    from_truth: Mapping[str, str] = field(default_factory=dict)  # with the truth's names for them
    joined_on: Sequence[str] = ()


def as_value(dataset: xr.Dataset, variable: str, place: str) -> xr.Dataset:
    """With one of `variables=` under the name `value`."""
    if variable not in dataset.data_vars:
        raise unknown("variable", variable, map(str, dataset.data_vars), place)
    return dataset.assign({VALUE: dataset.variables[variable]})


def grid_of(
    dataset: xr.Dataset,
    picks: Mapping[str, Indexes],
    job: Job,
    truth: Matched | None = None,
    variable: str | None = None,
) -> Grid:
    """A case is a point of the dimensions that the job's columns have, apart from those within a forecast.

    For one of several `variable`s, only the forecast and the outcome count; a label beyond them is null.
    """
    forecasts = [one for forecast in job.forecasts for one in forecast.nested()]
    fields = _own_fields(dataset, picks) | ({VARIABLE: _constant(variable)} if variable else {})
    own = [*dict.fromkeys(name for forecast in job.forecasts for name in forecast.columns())]
    _require(own, fields)
    varying = {dim for name in own for dim in fields[name].dims}
    within = {dim for forecast in forecasts for dim in named_dims(forecast, dataset)}

    looked_up = dict(job.from_truth)
    for name in (*job.numbers, *job.labels):
        if name in fields or name in looked_up:
            continue
        if truth and name in truth.dataset.variables and name not in truth.dataset.dims:
            looked_up[name] = name
        elif (weights := _weights(name, dataset, picks, varying, within)) is not None:
            fields[name] = weights
    if truth:
        for name, theirs in looked_up.items():
            found = truth.field(theirs, varying, within)
            # What `truth_where` tests keeps its type: where it has a gap, there is no outcome to drop.
            fields[name] = found.without_gaps() if is_internal(name) else found
    outcome = [job.outcome] if job.outcome else []
    _require([*outcome, *job.numbers, *job.labels], fields)

    def described(name: str) -> tuple[str, xr.Variable]:
        if truth and name in looked_up:
            theirs = looked_up[name]
            shown = variable if variable and theirs == VALUE else theirs
            return f"{shown!r} of truth=", truth.dataset[theirs].variable
        return repr(variable if variable and name == VALUE else name), dataset[name].variable

    for name in (*_located(forecasts), *job.thresholds) if job.outcome else ():
        check_units(*described(name), *described(outcome[0]))

    known = {dim for name in (*outcome, *job.labels, *job.joined_on) for dim in fields[name].dims}
    lists: dict[str, Parts] = {}
    for name, parts in (found for one in forecasts for found in list_columns(one, dataset, picks, known)):
        if lists.setdefault(name, parts).keys() != parts.keys():
            raise ValueError(f"the forecasts disagree on the dimension that runs within {name!r}")
        fields[name] = _field(dataset[name].variable, {**picks, **parts}, tuple(parts))
        within |= parts.keys()

    scored = sorted([*own, *outcome] or job.numbers, key=lambda name: -_size(fields[name], picks))
    for name in (*scored, *job.numbers, *job.labels):
        is_single = name not in lists or name in (*outcome, *job.numbers, *job.labels)
        if is_single and (inner := [dim for dim in fields[name].dims if dim in within]):
            raise ValueError(
                f"{name!r} varies along {inner[0]!r}, which runs within a forecast, "
                "but each forecast needs one value of it"
                + (": are the outcomes in a truth=?" if name == job.outcome else "")
            )
    spanning = [*scored, *job.joined_on] if variable else [*scored, *job.numbers, *job.labels]
    spanned = [*_stored_order(fields[scored[0]]), *(dim for name in spanning for dim in fields[name].dims)]
    dims = tuple(dim for dim in dict.fromkeys(spanned) if dim not in within)
    usable = {name: one for name, one in fields.items() if {*one.dims} <= {*dims, *one.parts}}
    if strays := [name for name in job.numbers if name not in usable]:
        raise ValueError(f"{strays[0]!r} has {fields[strays[0]].dims}, but {variable!r} only {dims}")
    return Grid(
        dims,
        picks,
        {str(dim): size for dim, size in dataset.sizes.items() if dim in dims},
        usable,
        tuple(scored),
        absent={name: fields[name].type for name in job.labels if name not in usable},
    )


def _own_fields(dataset: xr.Dataset, picks: Mapping[str, Indexes]) -> dict[str, Field]:
    fields = {
        str(dim): Field(Stored(range(size), np.dtype(np.int64), (uncut(size),)), (_along(dim, picks),), {})
        for dim, size in dataset.sizes.items()
    }
    return fields | {str(name): _field(variable, picks) for name, variable in dataset.variables.items()}


def _along(dim: Any, picks: Mapping[str, Indexes]) -> Places:
    return Places((str(dim),), picks[str(dim)])


def _field(variable: xr.Variable, picks: Mapping[str, Indexes], parts: tuple[str, ...] = ()) -> Field:
    lengths = {dim: len(picks[dim]) for dim in parts}
    return Field(Stored.of(variable), tuple(_along(dim, picks) for dim in variable.dims), lengths)


def _constant(text: str) -> Field:
    return _field(xr.Variable((), text), {})


def _require(names: Iterable[str], fields: Mapping[str, Field]) -> None:
    for name in names:
        if name not in fields:
            raise unknown("variable or dimension", name, fields)


def _weights(
    name: str, dataset: xr.Dataset, picks: Mapping[str, Indexes], varying: set[str], within: set[str]
) -> Field | None:
    if isinstance(name, ArrayColumn):
        weights = xr.Dataset({str(name): name.array.reset_coords(drop=True)})
        return Matched(weights, picked(weights, None)[0], dataset, picks, {}, "weights=").field(
            name, varying, within
        )
    if (latitude := latitude_in(name)) is None:
        return None
    if latitude not in dataset.variables:
        raise unknown("coordinate", latitude, map(str, dataset.coords), "cell_area")
    if (labels := dataset.variables[latitude]).ndim != 1:
        raise ValueError(
            f"cell_area needs one dimension of latitudes, but {latitude!r} has {labels.dims}: "
            "pass the cells' areas as weights="
        )
    return _field(xr.Variable(labels.dims, areas(labels.values, latitude)), picks)


def _located(forecasts: Sequence[Forecast]) -> Iterable[str]:
    """The columns that are in the unit of the outcome. Members that are shifted or scaled are not."""
    for forecast in forecasts:
        moves: Any = (forecast.given.get("loc"), 0), (forecast.given.get("scale"), 1)
        is_moved = not all(np.ndim(given) == 0 and given == neutral for given, neutral in moves)
        for role, (parameter, value) in forecast.arguments().items():
            is_scaled = is_moved and role in ("members", "sample")
            if parameter and role in _IN_UNITS_OF_OUTCOME and not is_scaled:
                yield from parameter.columns(value)


def _size(field: Field, picks: Mapping[str, Indexes]) -> int:
    return int(np.prod([len(picks[dim]) for dim in field.dims]))


def _stored_order(field: Field) -> list[str]:
    """A transposed array is read in the order of its memory."""
    axes = list(range(len(field.stored.cuts)))
    if isinstance(values := field.stored.values, np.ndarray):
        axes.sort(key=lambda axis: -abs(values.strides[axis]))
    return [dim for axis in axes for dim in field.places[axis].dims]


def as_table(dataset: xr.Dataset, numbers: Sequence[str], labels: Sequence[str]) -> Grid:
    """The long table of some columns, for a truth that is joined to a table."""
    known = names_in(dataset)
    job = Job(numbers=[*numbers], labels=[name for name in labels if name in known])
    return grid_of(dataset, picked(dataset, None)[0], job)
