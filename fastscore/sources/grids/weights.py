"""Weights that are no stored column: the areas of cells, and a DataArray. This module imports no xarray."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastscore.sources.source import is_instance

_CELL_AREA = re.compile(r"cell_area\(\s*(['\"]?)(.+?)\1\s*\)")


def cell_area(latitude: str) -> str:
    """Weights by the area of each cell of a latitude-longitude grid, for `weights=`.

    A latitude weighs sin(upper) - sin(lower), with its cell's bounds midway to its neighbours, before any
    `where` (Rasp and co-authors 2024). End cells extend half a spacing, cut at the poles.

    Args:
        latitude: the coordinate or column that holds the latitudes, in degrees.

    Examples:
        >>> import fastscore as fs
        >>> fs.cell_area("lat")  # which is also how the command line spells it
        'cell_area(lat)'
    """
    if not isinstance(latitude, str) or not latitude:
        raise TypeError(f"cell_area takes the name of the latitudes, not a {type(latitude).__name__}")
    return f"cell_area({latitude})"


def latitude_in(column: Any) -> str | None:
    """The name that `cell_area` was given, if that made this column's name."""
    found = _CELL_AREA.fullmatch(column) if isinstance(column, str) else None
    return found[2] if found else None


def areas(latitudes: NDArray[Any], name: str) -> NDArray[np.float64]:
    """The weight of each latitude, in any order and with repeats."""
    if latitudes.dtype.kind not in "iuf" or not (np.abs(latitudes) <= 90).all():
        raise ValueError(f"cell_area needs latitudes in degrees from -90 to 90, which {name!r} does not hold")
    distinct, places = np.unique(latitudes.astype(float), return_inverse=True)
    if len(distinct) < 2:
        return np.ones(len(latitudes))
    padded = np.concatenate([2 * distinct[:1] - distinct[1], distinct, 2 * distinct[-1:] - distinct[-2]])
    bounds = np.radians(np.clip((padded[:-1] + padded[1:]) / 2, -90, 90))
    # The difference of sines as a product, which does not cancel near the poles.
    return (2 * np.cos((bounds[1:] + bounds[:-1]) / 2) * np.sin(np.diff(bounds) / 2))[places]


class ArrayColumn(str):
    """A DataArray under the name of a column, which is what the calls pass on."""

    array: Any

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str(self),)  # workers get the values with the grid


def as_column(weights: Any) -> Any:
    if not is_instance(weights, "xarray", "DataArray"):
        return weights
    column = ArrayColumn(f"<DataArray ({', '.join(map(str, weights.dims))})>")
    column.array = weights
    return column
