"""Work through a forecast's rows a few at a time, where each row needs many numbers."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastscore.columns.arrays import decoded
from fastscore.columns.types import is_list
from fastscore.families import Categorical, Forecast, Histogram, Quantiles
from fastscore.families.forecast import checked
from fastscore.families.parameters import Parameter
from fastscore.scoring import feeds
from fastscore.scoring.alignment import refuse_pairs
from fastscore.scoring.arrays import apply_method
from fastscore.stats.inputs import Floats

Rows = NDArray[np.intp]
ITEMS_AT_ONCE = 1 << 21


def map_rows(
    function: Callable[..., Floats],
    forecasts: Sequence[Forecast],
    rows_at_once: int,
    width: tuple[int, ...] = (),
) -> Any:
    """`function(rows, *forecasts)` on flat parts of the forecasts, which broadcast. Missing rows are NaN.

    `rows` are the parts' places in C order, and the function gives an array of shape `width` for each.
    """
    if any(isinstance(forecast, Quantiles) for forecast in forecasts):
        raise ValueError("this needs a whole distribution, which a few Quantiles do not fix")
    masks = [*map(has_forecast, forecasts)]
    refuse_pairs(dict(zip("pq", map(np.shape, masks), strict=False)))
    masks = [*np.broadcast_arrays(*masks)]
    shape, present = masks[0].shape, np.flatnonzero(np.all(masks, axis=0))
    lengths = [1]

    def as_array(parameter: Parameter, value: Any) -> Any:
        array = feeds.as_array(value)
        if not _varies(parameter, array) or isinstance(value, str):
            return array if isinstance(array, np.ndarray) else value
        if parameter.vector and not parameter.labels:
            lengths.append(feeds.lists(array, parameter.name).length)
        return array

    forecasts = [forecast.converted(as_array) for forecast in forecasts]
    step = max(1, min(rows_at_once, ITEMS_AT_ONCE // max(lengths)))
    result = np.full((masks[0].size, *width), np.nan)
    for start in range(0, len(present), step):
        rows = present[start : start + step]
        result[rows] = function(rows, *(one.converted(partial(_take, shape, rows)) for one in forecasts))
    return result.reshape(shape + width)[()]


def has_forecast(forecast: Forecast) -> Any:
    """Which rows are not missing. An invalid one is refused here, while it still has its own number."""
    has_no_median = isinstance(checked(forecast), Categorical | Histogram)
    return ~np.isnan(apply_method("y" if has_no_median else "quantile", 0.5, forecast))


def _varies(parameter: Parameter, array: Any) -> bool:
    if isinstance(array, np.ndarray):
        return array.ndim > parameter.vector
    return hasattr(array, "null_count") and (is_list(array.type) or not parameter.vector)


def _take(shape: tuple[int, ...], rows: Rows, parameter: Parameter, value: Any) -> Any:
    if not _varies(parameter, value):
        return value
    if not isinstance(value, np.ndarray):
        return decoded(value).take(rows % len(value))
    items = value.shape[-1:] if parameter.vector else ()
    return np.broadcast_to(value, shape + items)[np.unravel_index(rows, shape)]


def padded(lists: Any) -> Floats:
    """A part's list parameter as items by rows (one column, if they share it), with NaN past a list's end."""
    feed = feeds.lists(lists, "a list")
    shape = feed.shape or (1,)
    items, starts, lengths, step = feed.block(shape, 0, shape[0])
    place = np.arange(lengths.max())[:, None]
    return np.where(
        place < lengths, items.take(starts + step * place, mode="clip").astype(np.float64), np.nan
    )


def shares(weights: Floats) -> Floats:
    """Items by rows, as shares of each row. NaN counts as 0."""
    return np.nan_to_num(weights) / np.nansum(weights, axis=0)
