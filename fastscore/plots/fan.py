"""The fan chart."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from fastscore.families import Forecast
from fastscore.families.forecast import checked
from fastscore.plots.canvas import BLUE, Axes, axes, legend, time_axis
from fastscore.scoring.alignment import by_label
from fastscore.stats.inputs import as_series, fraction

_MOST_FORECASTS = 100_000


@by_label("observed", "forecast", "time")
def fan_chart(
    forecast: Forecast,
    observed: ArrayLike | None = None,
    *,
    time: ArrayLike | None = None,
    levels: Sequence[float] = (0.5, 0.9),
    ax: Axes | None = None,
) -> Axes:
    """The median and the central intervals at `levels` of a forecast made of arrays, with the outcomes.

    Args:
        forecast, observed: one series, of up to 100,000 rows.
        time: each row's place on the horizontal axis.
        ax: the axes to draw on; by default new ones.

    Examples:
        >>> import fastscore as fs
        >>> ax = fs.plots.fan_chart(fs.Normal(loc=[0, 1, 2], scale=[1, 2, 3]), [0.5, -1, 4])
    """
    levels = sorted((fraction("a level", level) for level in levels), reverse=True)
    outcomes = None if observed is None else as_series("observed", observed)
    times = None if time is None else pa.array(time, from_pandas=True)
    median = np.atleast_1d(checked(forecast).quantile(0.5))
    if median.ndim > 1:
        raise ValueError(f"a fan chart needs one series of forecasts, not the shape {median.shape}")
    lengths = {len(values) for values in (outcomes, times) if values is not None} | ({len(median)} - {1})
    if len(lengths) > 1:
        raise ValueError(f"forecast, observed and time differ in length: {sorted(lengths)}")
    count = max(lengths, default=1)
    if not 0 < count <= _MOST_FORECASTS:
        raise ValueError(f"a fan chart shows 1 to {_MOST_FORECASTS:,} forecasts, not {count:,}")
    if times is None:
        times = pa.array(np.arange(count))
    elif times.null_count or len(times.unique()) < count:
        raise ValueError("time must be present and different in each row: choose one series of forecasts")
    # Text has no certain order, so it stays as it was given.
    is_text = not (pa.types.is_primitive(times.type) or pa.types.is_decimal(times.type))
    order = np.arange(count) if is_text else pc.sort_indices(times).to_numpy()

    def in_order(values: ArrayLike) -> np.ndarray:
        return np.broadcast_to(values, count)[order]

    ends = [[in_order(forecast.quantile((1 + side * level) / 2)) for side in (-1, 1)] for level in levels]
    ax = axes(ax)
    x = time_axis(ax, times.take(order), "row" if time is None else "time")
    drawn: dict[str, object] = {}
    for number, (level, (lower, upper)) in enumerate(zip(levels, ends, strict=True), 1):
        shade = 1 - (1 - np.array([0, 0.45, 0.7])) * 0.55 * number / len(levels)
        drawn[f"{100 * level:g}%"] = ax.fill_between(x, lower, upper, color=tuple(shade), linewidth=0)
    (drawn["median"],) = ax.plot(x, in_order(median), color=BLUE, linewidth=1)
    if outcomes is not None:
        size = np.clip(60 / np.sqrt(count), 1.5, 6)
        (drawn["outcome"],) = ax.plot(x, outcomes[order], ".", color="black", markersize=size)
    legend(ax, list(drawn.values()), list(drawn), loc="lower left", bbox_to_anchor=(0, 1), ncols=len(drawn))
    return ax
