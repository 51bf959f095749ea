"""Mean scores and interval widths, across groups or along a horizon."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastscore.errors import unknown
from fastscore.front.comparison import Comparison
from fastscore.plots import canvas
from fastscore.plots.canvas import COLOURS, MARKERS, PALE, Axes, NothingToDraw, axes, literal, set_title
from fastscore.plots.groups import Row, as_key, label, matching, rows_of
from fastscore.summaries.scorer import Names, as_names
from fastscore.tables.regroup import unused_name

_MOST_NAMED = 30
_MOST_BANDS = 2  # more would hide one another and the lines
_MOST_POINTS = 100_000
# Values that span more than this ratio go on a log scale, or the small ones would all lie at 0.
_LOG_SPAN = 100


class _Grid(NamedTuple):
    """Values by series and place; NaN where there is none. `ends` are those of their intervals."""

    series: list[str]
    places: list[str]
    values: np.ndarray
    ends: np.ndarray | None
    first_rows: list[int]  # of each place
    styles: list[int]  # of each series


def scores(
    result: Any, score: str | None = None, *, along: Names = None, group: Any = None, ax: Axes | None = None
) -> Axes:
    """A mean score for each group of a summary, diagnosis or comparison; a comparison's with its interval.

    `along` names the group columns that go on the axis, and each value of the others is a series. One column
    of numbers or dates, such as a horizon, gives lines. `group` keeps only some of the groups.
    """
    compared = isinstance(result, Comparison)
    table, by, name = _chosen(result, group)
    known = [each for each in getattr(result, "summary", result).scores if each != "pit"]
    if score is None and not known:
        raise ValueError("this result has no score but the PIT")
    score = known[0] if score is None else score
    if score not in known:
        raise unknown("score", score, known)
    columns = [score]
    if compared:
        table, columns = table.filter(np.asarray(table["score"]) == score), ["mean", "lower", "upper"]
    labels = [*by, "model"] if compared else by
    axis = as_names(along, "along") or by or labels
    for column in axis:
        if column not in labels:
            raise unknown("group column", column, labels)
    others = [column for column in labels if column not in axis]
    grid = _grid(rows_of(table), axis, others, columns)
    # A model keeps its colour in a group that some other model lacks.
    everyone = sorted({label(row) for row in rows_of(result.table.select(others).drop_null())})
    if len(everyone) <= len(COLOURS) and {*grid.series} <= {*everyone}:
        grid = grid._replace(styles=[everyone.index(name) for name in grid.series])

    ax, quantity = axes(ax), f"mean {literal(score, 30)}"
    kind = table.schema.field(axis[0]).type if len(axis) == 1 else pa.null()
    is_scale = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_temporal(kind)
    if is_scale and (along or axis[0] == getattr(result, "horizon", "horizon")):
        _lines(ax, grid, table[axis[0]].take(grid.first_rows), axis[0], quantity)
    else:
        _dots(ax, grid, quantity)
    details = [f"{100 * result.settings.level:g}% intervals"] if compared and ax.collections else []
    if infinite := np.isinf(grid.values).sum():
        details.append(f"{infinite:,} infinite, not drawn")
    set_title(ax, name, "; ".join(details))
    return ax


def sharpness(result: Any, *, group: Any = None, ax: Axes | None = None) -> Axes:
    """The mean widths of central intervals in each group. Among calibrated forecasts, narrower is better.

    `result` is from `diagnose`, or from `evaluate` with scores such as `width_90`.
    """
    table, by, name = _chosen(result, group)
    widths = [column for column in table.column_names if column not in result.by and _is_width(column)]
    if not widths:
        raise ValueError("this result has no interval widths: use diagnose, or scores= such as width_90")
    series, value = (unused_name(stem, table.column_names) for stem in ("interval", "width"))
    rows = [
        row | {series: f"{column.removeprefix('width_')}% interval", value: row[column]}
        for row in rows_of(table.select([*by, *widths]))
        for column in widths
    ]
    grid = _grid(rows, by, [series], [value])
    ax = axes(ax)
    _dots(ax, grid, "mean width")
    set_title(ax, name)
    return ax


def _is_width(column: str) -> bool:
    return column.startswith("width_") and not column.endswith("_std")


def _chosen(result: Any, group: Any) -> tuple[pa.Table, list[str], str]:
    """The rows of `group`, the group columns that it leaves open, and its name."""
    if not hasattr(result, "by") or not isinstance(getattr(result, "table", None), pa.Table):
        raise TypeError(
            f"this plot draws the result of fs.evaluate, diagnose or compare, not a {type(result).__name__}"
        )
    table, key = result.table, as_key(group, result.by)
    if key:
        table = table.take(matching(rows_of(table.select(list(key))), key))
    if len(table) > _MOST_POINTS:
        raise ValueError(
            f"a plot shows at most {_MOST_POINTS:,} groups, not {len(table):,}: choose with group="
        )
    name = label(rows_of(table.slice(0, 1))[0], list(key)) if key else ""
    return table, [column for column in result.by if column not in key], name


def _grid(rows: Sequence[Row], axis: Sequence[str], others: Sequence[str], columns: Sequence[str]) -> _Grid:
    """`columns` are the value and, if it has one, the ends of its interval."""
    drawn = [(number, row) for number, row in enumerate(rows) if row[columns[0]] is not None]
    if not drawn:
        raise NothingToDraw("there is nothing to draw: no group has a value")
    places: dict[str, tuple[int, int]] = {}
    for number, row in drawn:
        places.setdefault(label(row, axis) or "all", (len(places), number))

    series = {name: number for number, name in enumerate(sorted({label(row, others) for _, row in drawn}))}
    if len(series) * len(places) > 10 * _MOST_POINTS:
        raise ValueError(f"{len(series):,} series at {len(places):,} places are too many: choose with group=")
    cells = np.full((len(columns), len(series), len(places)), np.nan)
    for _, row in drawn:
        cells[:, series[label(row, others)], places[label(row, axis) or "all"][0]] = [row[c] for c in columns]
    ends = cells[1:] if np.isfinite(cells[1:]).any() else None
    first_rows = [first for _, first in places.values()]
    return _Grid(list(series), list(places), cells[0], ends, first_rows, list(series.values()))


def _lines(ax: Axes, grid: _Grid, places: pa.ChunkedArray, name: str, quantity: str) -> None:
    order = np.asarray(pc.sort_indices(places))
    x = canvas.time_axis(ax, places.take(order), name)
    if len(grid.series) > len(COLOURS):
        # One artist for all, its lines kept apart by NaN.
        values = np.pad(grid.values[:, order], ((0, 0), (0, 1)), constant_values=np.nan)
        handles = ax.plot(
            np.tile(np.append(x, x[-1]), len(values)), values.ravel(), color=PALE, linewidth=0.7
        )
    else:
        handles = []
        for number, values in enumerate(grid.values[:, order]):
            style = grid.styles[number]
            marker = MARKERS[style] if len(x) <= _MOST_NAMED else ""
            handles += ax.plot(x, values, color=COLOURS[style], marker=marker, markersize=4)
            if grid.ends is not None and len(grid.series) <= _MOST_BANDS:
                lower, upper = grid.ends[:, number, order]
                ax.fill_between(x, lower, upper, color=COLOURS[style], alpha=0.1, linewidth=0)
    ax.set(ylabel=quantity, yscale=_scale(grid.values))
    _name_series(ax, handles, grid.series)


def _dots(ax: Axes, grid: _Grid, quantity: str) -> None:
    """A row for each place; if they are too many to name, a column for each, in order of their values."""
    count, named = len(grid.places), len(grid.places) <= _MOST_NAMED
    places = np.arange(count)
    if not named:
        finite = np.isfinite(grid.values)
        means = np.where(finite, grid.values, 0).sum(axis=0) / np.maximum(finite.sum(axis=0), 1)
        places = np.argsort(np.argsort(means)) + 1
    handles, coloured = [], len(grid.series) <= len(COLOURS)
    for number, values in enumerate(grid.values if coloured else [grid.values.ravel()]):
        shift = 0.12 * (number - (len(grid.series) - 1) / 2) if named and grid.ends is not None else 0
        at = places + shift if coloured else np.tile(places, len(grid.series))
        colour, marker = COLOURS[grid.styles[number]], MARKERS[grid.styles[number]]
        handles += ax.plot(
            *((values, at) if named else (at, values)), marker, color=colour, mew=0, ms=6 if named else 3
        )
        if named and coloured and grid.ends is not None:
            ax.hlines(at, *grid.ends[:, number], color=colour, linewidth=1.2)
    if named:
        ax.set_yticks(places, [literal(place, 40) for place in grid.places])
        ax.set(xlabel=quantity, xscale=_scale(grid.values), ylim=(count - 0.5, -0.5))
        ax.grid(axis="y", color="0.92")
        if ax.get_xscale() == "linear":
            ax.locator_params("x", nbins=4)
    else:
        ax.set(
            xlabel=f"{count:,} groups, from lowest to highest", ylabel=quantity, yscale=_scale(grid.values)
        )
    _name_series(ax, handles, grid.series)


def _scale(values: np.ndarray) -> str:
    finite = values[np.isfinite(values)]
    return "log" if len(finite) and 0 < _LOG_SPAN * finite.min() < finite.max() else "linear"


def _name_series(ax: Axes, handles: Sequence[Any], series: Sequence[str]) -> None:
    if series != [""]:
        names = series if len(handles) == len(series) else [f"{len(series):,} series"]
        canvas.legend(ax, handles, names, loc="upper left", bbox_to_anchor=(1, 1))
