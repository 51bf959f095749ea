"""Values by series and place, drawn as lines along a scale or as dots."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastscore.plots import canvas
from fastscore.plots.canvas import COLOURS, MARKERS, PALE, Axes, NothingToDraw, literal
from fastscore.plots.groups import Row, label

MOST_NAMED = 30
_MOST_BANDS = 2  # more would hide one another and the lines
_MOST_CELLS = 1_000_000
# Values that span more than this ratio go on a log scale, or the small ones would all lie at 0.
_LOG_SPAN = 100


class SeriesValues(NamedTuple):
    """Values by series and place; NaN where there is none. `ends` are those of their intervals."""

    series: list[str]
    places: list[str]
    values: np.ndarray
    ends: np.ndarray | None
    first_rows: list[int]  # of each place
    styles: list[int]  # of each series


def series_values(
    rows: Sequence[Row], axis: Sequence[str], others: Sequence[str], columns: Sequence[str]
) -> SeriesValues:
    """`columns` are the value and, if it has one, the ends of its interval."""
    drawn = [(number, row) for number, row in enumerate(rows) if row[columns[0]] is not None]
    if not drawn:
        raise NothingToDraw("there is nothing to draw: no group has a value")
    places: dict[str, tuple[int, int]] = {}
    for number, row in drawn:
        places.setdefault(label(row, axis) or "all", (len(places), number))

    series = {name: number for number, name in enumerate(sorted({label(row, others) for _, row in drawn}))}
    if len(series) * len(places) > _MOST_CELLS:
        raise ValueError(f"{len(series):,} series at {len(places):,} places are too many: choose with group=")
    cells = np.full((len(columns), len(series), len(places)), np.nan)
    for _, row in drawn:
        cells[:, series[label(row, others)], places[label(row, axis) or "all"][0]] = [row[c] for c in columns]
    ends = cells[1:] if np.isfinite(cells[1:]).any() else None
    first_rows = [first for _, first in places.values()]
    return SeriesValues(list(series), list(places), cells[0], ends, first_rows, list(series.values()))


def draw_lines(ax: Axes, plotted: SeriesValues, places: pa.ChunkedArray, name: str, quantity: str) -> None:
    order = np.asarray(pc.sort_indices(places))
    x = canvas.time_axis(ax, places.take(order), name)
    if len(plotted.series) > len(COLOURS):
        # One artist for all, its lines kept apart by NaN.
        values = np.pad(plotted.values[:, order], ((0, 0), (0, 1)), constant_values=np.nan)
        handles = ax.plot(
            np.tile(np.append(x, x[-1]), len(values)), values.ravel(), color=PALE, linewidth=0.7
        )
    else:
        handles = []
        for number, values in enumerate(plotted.values[:, order]):
            style = plotted.styles[number]
            marker = MARKERS[style] if len(x) <= MOST_NAMED else ""
            handles += ax.plot(x, values, color=COLOURS[style], marker=marker, markersize=4)
            if plotted.ends is not None and len(plotted.series) <= _MOST_BANDS:
                lower, upper = plotted.ends[:, number, order]
                ax.fill_between(x, lower, upper, color=COLOURS[style], alpha=0.1, linewidth=0)
    ax.set(ylabel=quantity, yscale=_scale(plotted.values))
    _name_series(ax, handles, plotted.series)


def draw_dots(ax: Axes, plotted: SeriesValues, quantity: str) -> None:
    """A row for each place; if they are too many to name, a column for each, in order of their values."""
    count, named = len(plotted.places), len(plotted.places) <= MOST_NAMED
    places = np.arange(count)
    if not named:
        finite = np.isfinite(plotted.values)
        means = np.where(finite, plotted.values, 0).sum(axis=0) / np.maximum(finite.sum(axis=0), 1)
        places = np.argsort(np.argsort(means)) + 1
    handles, coloured = [], len(plotted.series) <= len(COLOURS)
    for number, values in enumerate(plotted.values if coloured else [plotted.values.ravel()]):
        shift = 0.12 * (number - (len(plotted.series) - 1) / 2) if named and plotted.ends is not None else 0
        at = places + shift if coloured else np.tile(places, len(plotted.series))
        colour, marker = COLOURS[plotted.styles[number]], MARKERS[plotted.styles[number]]
        handles += ax.plot(
            *((values, at) if named else (at, values)), marker, color=colour, mew=0, ms=6 if named else 3
        )
        if named and coloured and plotted.ends is not None:
            ax.hlines(at, *plotted.ends[:, number], color=colour, linewidth=1.2)
    if named:
        ax.set_yticks(places, [literal(place, 40) for place in plotted.places])
        ax.set(xlabel=quantity, xscale=_scale(plotted.values), ylim=(count - 0.5, -0.5))
        ax.grid(axis="y", color="0.92")
        if ax.get_xscale() == "linear":
            ax.locator_params("x", nbins=4)
    else:
        ax.set(
            xlabel=f"{count:,} groups, from lowest to highest", ylabel=quantity, yscale=_scale(plotted.values)
        )
    _name_series(ax, handles, plotted.series)


def _scale(values: np.ndarray) -> str:
    finite = values[np.isfinite(values)]
    return "log" if len(finite) and 0 < _LOG_SPAN * finite.min() < finite.max() else "linear"


def _name_series(ax: Axes, handles: Sequence[Any], series: Sequence[str]) -> None:
    if series != [""]:
        names = series if len(handles) == len(series) else [f"{len(series):,} series"]
        canvas.legend(ax, handles, names, loc="upper left", bbox_to_anchor=(1, 1))
