"""Mean scores and interval widths, across groups or along a horizon."""

from typing import Any

import numpy as np
import pyarrow as pa

from fastscore.calls.comparison import Comparison
from fastscore.columns.schemas import Names, as_names, internal
from fastscore.errors import unknown
from fastscore.plots.canvas import COLOURS, Axes, axes, literal, set_title
from fastscore.plots.groups import as_key, label, matching, rows_of
from fastscore.plots.lines_and_dots import draw_dots, draw_lines, series_values

_MOST_POINTS = 100_000


def scores(
    result: Any, score: str | None = None, *, along: Names = None, group: Any = None, ax: Axes | None = None
) -> Axes:
    """A mean score for each group of a summary, diagnosis or comparison; a comparison's with its interval.

    `along` names the group columns that go on the axis, and each value of the others is a series. One column
    of numbers or dates, such as a horizon, gives lines. `group` keeps only some of the groups.

    Args:
        score: the score to show.
        ax: the axes to draw on; by default new ones.

    Examples:
        >>> import fastscore as fs, pyarrow as pa
        >>> table = pa.table({"lead": [1, 2, 3], "y": [0.1, 0.8, 2.0]})
        >>> ax = fs.plots.scores(fs.evaluate(table, fs.Normal(loc=0, scale=1), "y", by="lead"), "crps")
    """
    compared = isinstance(result, Comparison)
    table, by, name = _chosen(result, group)
    known = [each for each in getattr(result, "summary", result).scores if each != "pit"]
    if score is None and not known:
        raise ValueError("this result has no score but the PIT")
    score = [*getattr(result, "losses", ()), *known][0] if score is None else score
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
    plotted = series_values(rows_of(table), axis, others, columns)
    # A model keeps its colour in a group that some other model lacks.
    everyone = sorted({label(row) for row in rows_of(result.table.select(others).drop_null())})
    if len(everyone) <= len(COLOURS) and {*plotted.series} <= {*everyone}:
        plotted = plotted._replace(styles=[everyone.index(name) for name in plotted.series])

    ax, quantity = axes(ax), f"mean {literal(score, 30)}"
    kind = table.schema.field(axis[0]).type if len(axis) == 1 else pa.null()
    is_scale = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_temporal(kind)
    if is_scale and (along or axis[0] == getattr(result, "horizon", "horizon")):
        draw_lines(ax, plotted, table[axis[0]].take(plotted.first_rows), axis[0], quantity)
    else:
        draw_dots(ax, plotted, quantity)
    details = [f"{100 * result.settings.level:g}% intervals"] if compared and ax.collections else []
    if infinite := np.isinf(plotted.values).sum():
        details.append(f"{infinite:,} infinite, not drawn")
    set_title(ax, name, "; ".join(details))
    return ax


def sharpness(result: Any, *, group: Any = None, ax: Axes | None = None) -> Axes:
    """The mean widths of central intervals in each group. Among calibrated forecasts, narrower is better.

    `result` is from `diagnose`, or from `evaluate` with scores such as `width_90`.

    Args:
        group: keeps only some of the groups.
        ax: the axes to draw on; by default new ones.

    Examples:
        >>> import fastscore as fs, numpy as np, pyarrow as pa
        >>> table = pa.table({"day": range(200), "y": np.random.default_rng(0).normal(size=200)})
        >>> diagnosis = fs.diagnose(table, fs.Normal(loc=0, scale=1), "y", time="day", horizon=1)
        >>> ax = fs.plots.sharpness(diagnosis)
    """
    table, by, name = _chosen(result, group)
    widths = [column for column in table.column_names if column not in result.by and _is_width(column)]
    if not widths:
        raise ValueError("this result has no interval widths: use diagnose, or scores= such as width_90")
    series, value = internal("interval"), internal("width")
    rows = [
        row | {series: f"{column.removeprefix('width_')}% interval", value: row[column]}
        for row in rows_of(table.select([*by, *widths]))
        for column in widths
    ]
    plotted = series_values(rows, by, [series], [value])
    ax = axes(ax)
    draw_dots(ax, plotted, "mean width")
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
