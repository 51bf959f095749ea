"""Recognise a grid, and open a Zarr store or NetCDF files without reading their values."""

import functools
import glob
import importlib.util
import os
import tempfile
from typing import Any

from pyarrow.fs import FileType, copy_files

from fastscore.sources.files.listing import as_patterns
from fastscore.sources.source import is_instance
from fastscore.system.locations import Location, PathOrUri, locate, without_secrets

_ENGINES = {".zarr": "zarr"} | dict.fromkeys((".nc", ".nc3", ".nc4", ".netcdf", ".cdf"), "netcdf4")
_PACKAGES = {"zarr": "zarr", "netcdf4": "netCDF4"}
_ZARR_MARKS = ("zarr.json", ".zgroup")
_DURATIONS = ("days", "hours", "minutes", "seconds", "milliseconds", "microseconds", "nanoseconds")


def is_grid(data: Any) -> bool:
    if is_instance(data, "xarray", "Dataset") or is_instance(data, "xarray", "DataArray"):
        return True
    return any(map(_engine, as_patterns(data) or ()))


def open_grid(data: Any) -> Any:
    """The Dataset of data that `is_grid`."""
    if is_instance(data, "xarray", "DataArray"):
        if data.name is None:
            raise ValueError("a DataArray needs a name to be a column: pass array.rename('name')")
        return data.to_dataset()
    if (patterns := as_patterns(data)) is None:
        return data
    engine, *others = set(map(_engine, patterns))
    if others or engine is None:
        raise ValueError("the paths must be all Zarr stores, all NetCDF files or all tables")
    if not all(map(importlib.util.find_spec, ("xarray", _PACKAGES[engine]))):
        raise ImportError("reading Zarr or NetCDF needs the extra: pip install 'fastscore-engine[grids]'")
    datasets = [_opened(found, engine) for pattern in patterns for found in _matches(locate(pattern))]
    return datasets[0] if len(datasets) == 1 else _combined(datasets)


def _engine(path: PathOrUri) -> str | None:
    text = without_secrets(path).rstrip("/")
    folder = os.path.expanduser(text.removeprefix("file://"))
    if text and any(os.path.isfile(os.path.join(folder, mark)) for mark in _ZARR_MARKS):
        return "zarr"
    return _ENGINES.get(os.path.splitext(text)[1].lower())


def _matches(location: Location) -> list[Location]:
    if location.info().type != FileType.NotFound:
        return [location]
    if not (paths := sorted(glob.glob(location.path, recursive=True)) if location.is_local else []):
        raise FileNotFoundError(f"there is no {location}")
    return [*map(location.at, paths)]


def _opened(location: Location, engine: str) -> Any:
    import xarray as xr

    given: Any = os.path.abspath(location.path)  # which no library can take for an address
    if not location.is_local:
        given = _remote_store(location) if engine == "zarr" else _local_copy(location)
    options: Any = {"consolidated": False} if engine == "zarr" else {}
    try:
        dataset = xr.open_dataset(given, engine=engine, cache=False, decode_timedelta=False, **options)
    except (OSError, ValueError, KeyError) as error:
        raise ValueError(f"cannot read {location} with {_PACKAGES[engine]}: {error}") from None
    # A lead in hours is a duration, but a wave period in seconds is a number to be scored.
    leads = {
        name: one.variable for name, one in dataset.coords.items() if one.attrs.get("units") in _DURATIONS
    }
    return dataset.assign_coords(xr.decode_cf(xr.Dataset(coords=leads), decode_timedelta=True).coords)


def _remote_store(location: Location) -> Any:
    from fastscore.sources.grids.remote import RemoteStore

    return RemoteStore(location)


def _local_copy(location: Location) -> str:
    """The NetCDF library reads only local files."""
    info = location.info()
    folder = _scratch(str(location), info.size, info.mtime_ns).name
    if not os.path.exists(path := os.path.join(folder, "whole.nc")):
        handle, draft = tempfile.mkstemp(dir=folder)
        os.close(handle)
        copy_files(location.path, draft, source_filesystem=location.filesystem)
        os.replace(draft, path)
    return path


@functools.lru_cache(maxsize=64)
def _scratch(*version: Any) -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="fastscore-")


def _combined(datasets: list[Any]) -> Any:
    """Only Dask can lay files end to end without reading them."""
    import xarray as xr

    if not importlib.util.find_spec("dask"):
        raise ImportError(
            "reading several grids as one needs the extra: pip install 'fastscore-engine[dask]'"
        )
    lazy = [one.chunk(_stored_chunks(one)) for one in datasets]
    # A file for each start or member has that as a single label, along which the files are laid.
    labels = {name: [one.coords.get(name) for one in datasets] for name in datasets[0].coords}
    single = {
        name: own for name, own in labels.items() if all(one is not None and not one.ndim for one in own)
    }
    if axes := [
        name for name, own in single.items() if name != "valid_time" and len({o.item() for o in own}) > 1
    ]:
        lazy = [one.expand_dims(axes) for one in lazy]
    options: Any = {"data_vars": "minimal", "coords": "different", "compat": "equals", "join": "exact"}
    try:
        return xr.combine_by_coords(lazy, combine_attrs="identical", **options)
    except ValueError as error:
        raise ValueError(f"the files do not make one grid: {error}") from None


def _stored_chunks(dataset: Any) -> Any:
    dataset.attrs = {}  # such as the day on which each file was made
    largest = max(dataset.variables.values(), key=lambda variable: variable.size)
    return largest.encoding.get("preferred_chunks") or "auto"
