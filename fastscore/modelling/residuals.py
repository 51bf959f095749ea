"""Forecasts loc + scale e from a model of the mean and volatility, with e like its past residuals."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastscore.families import KDE, Ensemble, Forecast, Normal, StudentT
from fastscore.families.parameters import Parameter, Values, column_name
from fastscore.modelling.error_laws import ERROR_LAWS, fitted_shapes
from fastscore.modelling.standardized_t import fitted_df
from fastscore.modelling.windows import Windows, known_residuals, whole_sample
from fastscore.scoring.alignment import Aligned, align_named, by_label, refuse_pairs
from fastscore.scoring.alignment.operands import IndexedLists
from fastscore.stats.inputs import Floats, as_floats, as_series, check_choice, lagged, refuse, whole_number

_KINDS = ("normal", "t", *ERROR_LAWS, "kde", "empirical")
_LEAST_EXPANDING = 30


@by_label("y", "loc", "scale", result="rows")
def standardize(y: ArrayLike, *, loc: ArrayLike, scale: ArrayLike) -> Any:
    """The standardized residuals (y - loc)/scale; NaN where one of the three is missing.

    Args:
        y: the outcomes.
        loc, scale: the model's mean and volatility for each of them.

    Examples:
        >>> import fastscore as fs
        >>> fs.standardize([1, 4], loc=2, scale=[1, 4])
        array([-1. ,  0.5])
    """
    given = {"y": y, "loc": loc, "scale": scale}
    arrays = {name: as_floats(name, values) for name, values in given.items()}
    for name, values in arrays.items():
        refuse(name, np.atleast_1d(values), np.atleast_1d(np.isinf(values)), "be finite")
    refuse_pairs({name: values.shape for name, values in arrays.items()})
    scales = np.atleast_1d(arrays["scale"])
    refuse("scale", scales, scales <= 0, "be positive")
    try:
        return (arrays["y"] - arrays["loc"]) / arrays["scale"]
    except ValueError:
        shapes = ", ".join(f"{name} {values.shape}" for name, values in arrays.items())
        raise ValueError(f"the rows do not broadcast together: {shapes}") from None


def residual_forecast(
    residuals: ArrayLike, kind: str, *, loc: Values = 0.0, scale: Values = 1.0, **kde_options: Any
) -> Forecast:
    """The forecast loc + scale e, where `kind` says how e follows the standardized `residuals`:

    - "normal": with their mean and standard deviation;
    - "t": with mean 0, variance 1 and the df of `fit_standardized_t`;
    - "skewed_t" or "ged": a `SkewedT` or `GED` with mean 0 and variance 1, by maximum likelihood;
    - "kde": their kernel density, with the `bandwidth` and `kernel` of `KDE`;
    - "empirical": their own distribution, which is the residual bootstrap without its draws.

    All rows share the residuals, so those must be older than the first forecast. `loc` and `scale` may name
    columns.

    Examples:
        >>> import fastscore as fs
        >>> forecast = fs.residual_forecast([-2, -1, 1, 6], "empirical", loc=[0, 10], scale=2)
        >>> forecast.mean().round(2)
        array([ 2., 12.])
    """
    _check_kind(kind, kde_options)
    known = known_residuals(residuals)
    if kind == "normal":
        if column_name(loc) is None and column_name(scale) is None:
            given, found = align_named({"loc": loc, "scale": scale})
            return _normal(known.mean(), known.std(ddof=1), **given).converted(partial(_labelled, found))
        # A Normal cannot shift and stretch columns. One Gaussian kernel can, and is the same distribution.
        return KDE(sample=[known.mean().item()], bandwidth=known.std(ddof=1).item(), loc=loc, scale=scale)
    if kind == "t":
        return StudentT(df=fitted_df(whole_sample(known)).item(), loc=loc, std=scale)
    if law := ERROR_LAWS.get(kind):
        shapes = {name: value.item() for name, value in fitted_shapes(law, whole_sample(known)).items()}
        return law.family(**shapes, loc=loc, std=scale)
    return _of_sample(known, kind, loc, scale, kde_options)


def rolling_forecast(
    y: ArrayLike,
    kind: str,
    *,
    loc: ArrayLike,
    scale: ArrayLike,
    horizon: int,
    window: int | None = None,
    min_residuals: int | None = None,
    **kde_options: Any,
) -> Forecast:
    """For each row of a series in time order, the `residual_forecast` of the residuals known at its origin.

    Those are the residuals of the rows `horizon` or more steps earlier: the last `window` of them, or all.
    A row with fewer than `min_residuals` (by default the `window`, or else 30) has a missing forecast.
    `loc` and `scale` must themselves have been made at each row's origin.

    Args:
        y: the outcomes.
        kind, kde_options: as in `residual_forecast`.
        loc, scale: the model's mean and volatility for each row.

    Examples:
        >>> import fastscore as fs
        >>> forecast = fs.rolling_forecast([1, 3, 5, 9], "normal", loc=0, scale=1, horizon=1, window=2)
        >>> forecast.mean().round(2)
        array([nan, nan,  2.,  4.])
    """
    _check_kind(kind, kde_options)
    horizon = whole_number("horizon", horizon)
    size = None if window is None else whole_number("window", window, at_least=2)
    least = (
        (size or _LEAST_EXPANDING)
        if min_residuals is None
        else whole_number("min_residuals", min_residuals, 2)
    )
    if size is not None and least > size:
        raise ValueError(f"a window of {size} can never hold min_residuals={least}")
    given, found = align_named({"y": y, "loc": loc, "scale": scale, **kde_options})
    y, loc, scale = map(given.pop, ("y", "loc", "scale"))
    residuals = as_series("loc and scale", standardize(as_series("y", y), loc=loc, scale=scale))
    present = ~np.isnan(residuals)
    known = np.nan_to_num(lagged(np.cumsum(present, dtype=np.float64), horizon)).astype(np.int64)
    if not (known >= least).any():
        raise ValueError(f"no row has {least} residuals at its origin: the last has {known.max(initial=0)}")
    windows = Windows(residuals[present], known, min(size or len(known), len(known)), least)

    loc, scale = as_floats("loc", loc), as_floats("scale", scale)
    forecast: Forecast
    if kind == "normal":
        forecast = _normal(*_moments(windows), loc, scale)
    elif kind == "t":
        forecast = StudentT(df=fitted_df(windows), loc=loc, std=scale)
    elif law := ERROR_LAWS.get(kind):
        forecast = law.family(**fitted_shapes(law, windows), loc=loc, std=scale)
    else:
        forecast = _of_sample(windows.lists(), kind, loc, scale, given)
    return forecast.converted(partial(_labelled, found))


def _labelled(found: Aligned, parameter: Parameter, value: Any) -> Any:
    """A parameter with the labels of the rows that it was made from, so that outcomes are matched to it."""
    indexes = list(found.labels.values())
    if not indexes or np.isscalar(value) or getattr(value, "ndim", 1) == 0:
        return value
    if found.data_arrays and not parameter.vector:
        return found.labelled(np.broadcast_to(value, found.shape))
    if any(index is None for index in indexes):
        return value
    if parameter.vector:
        return IndexedLists(value, *indexes)
    import pandas as pd

    if np.shape(value) != tuple(map(len, indexes)):
        return value
    return pd.Series(value, *indexes) if len(indexes) == 1 else pd.DataFrame(value, *indexes)


def _check_kind(kind: str, kde_options: dict[str, Any]) -> None:
    check_choice("kind", kind, _KINDS)
    if kde_options and kind != "kde":
        raise TypeError(f"kind {kind!r} takes no {next(iter(kde_options))}=")


def _normal(mean: Any, std: Any, loc: Values, scale: Values) -> Normal:
    locs, scales = as_floats("loc", loc), as_floats("scale", scale)
    refuse_pairs({"loc": locs.shape, "scale": scales.shape})
    return Normal(loc=locs + scales * mean, scale=scales * std)


def _moments(windows: Windows) -> tuple[Floats, Floats]:
    # Squares are taken about a centre that every forecast knows, lest they cancel against the mean's.
    centre = np.median(windows.residuals[: windows.least])
    mean, square = (windows.means((windows.residuals - centre) ** power) for power in (1, 2))
    counts = windows.counts
    return centre + mean, np.sqrt(np.maximum(square - mean**2, 0.0) * counts / (counts - 1))


def _of_sample(sample: Any, kind: str, loc: Values, scale: Values, kde_options: dict[str, Any]) -> Forecast:
    if kind == "kde":
        return KDE(sample=sample, loc=loc, scale=scale, **kde_options)
    return Ensemble(members=sample, loc=loc, scale=scale)
