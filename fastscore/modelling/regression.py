"""The forecast of a linear regression with normal errors."""

import contextlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastscore.errors import unknown
from fastscore.families import Normal
from fastscore.scoring.alignment import DifferentLabels, align_named
from fastscore.scoring.alignment.operands import XARRAY, container_of
from fastscore.stats.inputs import (
    as_columns,
    as_floats,
    as_series,
    check_lengths,
    column_names,
    present_rows,
    refuse,
)
from fastscore.stats.results import Untestable


def regression_forecast(y: ArrayLike, x: ArrayLike, x_new: ArrayLike, *, intercept: bool = True) -> Normal:
    """Fit `y` on the columns of `x` by least squares, and forecast each row of `x_new`.

    The forecast is N(x_new b, s^2), with s^2 the residual sum of squares over its degrees of freedom. It
    plugs the estimates in as if they were known, so it is too narrow in small samples. Rows of `y` and `x`
    with a missing value are left out of the fit. Columns that have names in both are matched by name.

    Args:
        y, x: the past outcomes, and their regressors, with a row for each outcome.
        x_new: the regressors of the rows to forecast.
        intercept: whether to fit a constant too.

    Examples:
        >>> import fastscore as fs
        >>> fs.regression_forecast([1, 3, 2, 4], [0, 1, 2, 3], [4, 5]).loc.round(2)
        array([4.5, 5.3])
    """
    rows = {"y": y, "x": x}
    with contextlib.suppress(DifferentLabels):  # lagged series have other labels, and go by position
        rows, _ = align_named(rows, columns=["x"])
    response, regressors = as_series("y", rows["y"]), as_columns("x", rows["x"])
    check_lengths(y=response, x=regressors)
    columns = regressors.shape[1]
    new = as_floats("x_new", _matched(x_new, x, y))
    new = as_columns("x_new", new.reshape(1, -1) if new.ndim == 0 or (new.ndim == 1 and columns > 1) else new)
    if new.shape[1] != columns:
        raise ValueError(f"x has {columns} columns, but x_new has {new.shape[1]}")
    for name, values in (("y", response), ("x", regressors), ("x_new", new)):
        refuse(name, values, np.isinf(values), "be finite")
    present = present_rows(response, regressors, at_least=columns + intercept + 1)
    response, regressors = response[present], regressors[present]

    # Centred and scaled, a regressor such as a price level does not look like a second intercept.
    level, centres = (response.mean(), regressors.mean(axis=0)) if intercept else (0.0, 0.0)
    constant = intercept & (np.ptp(regressors, axis=0) == 0)
    sizes = np.abs(regressors - centres).max(axis=0)
    sizes = np.where(constant | (sizes == 0), np.inf, sizes)
    design = (regressors - centres) / sizes
    slopes, _, rank, _ = np.linalg.lstsq(design, response - level, rcond=1e-12)
    if rank < columns:
        hint = "; the intercept is already included" if constant.any() else ""
        raise Untestable(f"the columns of x are collinear{hint}")
    residual_norm = np.hypot.reduce(response - level - design @ slopes)
    scale = residual_norm / np.sqrt(len(response) - columns - intercept)
    return Normal(loc=level + (new - centres) / sizes @ slopes, scale=float(scale))


def _matched(x_new: Any, x: Any, y: Any) -> Any:
    """`x_new` with the columns of `x` in their order. One row of a pandas frame has them as its index."""
    if container_of(x) == container_of(x_new) == XARRAY and x.ndim == 2:
        shared = [dim for dim in x.dims if dim not in getattr(y, "dims", x.dims[:1])]
        x, x_new = (
            array.transpose(..., *shared[-1:], missing_dims="ignore").to_pandas() for array in (x, x_new)
        )
    wanted, found = column_names(x), column_names(x_new)
    if found is None and wanted and len(wanted) > 1 and hasattr(x_new, "keys"):
        found = list(x_new.keys())
        found = found if set(found) & set(wanted) else None
    if wanted is None or found is None or wanted == found:
        return x_new
    for name in wanted:
        if name not in found:
            raise unknown("column", str(name), list(map(str, found)), "x_new")
    return np.column_stack([as_floats("x_new", x_new[name]) for name in wanted])
