"""A score over two coordinates."""

from typing import Any

import numpy as np
import pyarrow as pa

from fastscore.calls.comparison import Comparison
from fastscore.columns.arrays import to_float64
from fastscore.columns.grouping import group_rows
from fastscore.columns.types import is_number
from fastscore.errors import unknown
from fastscore.plots.canvas import Axes, NothingToDraw, axes, literal, set_title
from fastscore.plots.groups import label, only, rows_of

_USUAL_NAMES = {"x": ("longitude", "lon", "x"), "y": ("latitude", "lat", "y")}
_IDEALS = {"mean_error": 0.0, "bias": 0.0, "skill": 0.0, "spread_skill": 1.0, "spread": 1.0}
_TAILS = 1  # percent of the cells at each end, which the colours need not tell apart
_LEAST_FILLED = 0.25  # of the mesh; sparser points, such as stations, are dots


def score_map(
    result: Any,
    score: str | None = None,
    *,
    x: str | None = None,
    y: str | None = None,
    group: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """A mean score in each cell of a grid, or at each station. A comparison with a baseline shows skill.

    Args:
        result: from `evaluate`, `diagnose` or `compare`, with both coordinates in `by`.
        score: a score, or another column of numbers in the table of a summary or diagnosis.
        x, y: the coordinates, unless they are named longitude and latitude, lon and lat, or x and y.
        group: the values of the other group columns, and of a comparison's `model`.
        ax: the axes to draw on; by default new ones.

    Examples:
        >>> import fastscore as fs, pyarrow as pa
        >>> from matplotlib.figure import Figure
        >>> rows = pa.table({"lat": [0, 0, 1, 1], "lon": [0, 1, 0, 1], "t": [0.0, 1.0, 2.0, 3.0]})
        >>> summary = fs.evaluate(rows, fs.Normal(loc=0, scale=1), "t", by=["lat", "lon"])
        >>> fs.plots.score_map(summary, "crps", ax=Figure().add_subplot()).get_ylabel()
        'lat'
    """
    if not hasattr(result, "by") or not isinstance(getattr(result, "table", None), pa.Table):
        raise TypeError(
            f"a map is of the result of fs.evaluate, diagnose or compare, not a {type(result).__name__}"
        )
    x, y = _coordinate(result, "x", x), _coordinate(result, "y", y)
    table, column, quantity = _values(result, score)
    others = [
        name for name in (*result.by, *["model"] * isinstance(result, Comparison)) if name not in (x, y)
    ]
    name = ""
    if others and len(table):
        groups = group_rows(table.select(others).combine_chunks().to_batches()[0], others)
        keys = rows_of(pa.table(groups.keys))
        chosen = only(keys, others, group)
        table, name = table.filter(groups.numbers(len(table)) == chosen), label(keys[chosen])
    across, up, values = points = np.array([to_float64(table[one]) for one in (x, y, column)])
    if not (is_drawn := np.isfinite(points).all(axis=0)).any():
        raise NothingToDraw("there is nothing to draw: no place has a value")

    low, high = np.percentile(values[is_drawn], [_TAILS, 100 - _TAILS])
    colours: dict[str, Any] = {"cmap": "viridis", "vmin": low, "vmax": high, "rasterized": True}
    if (ideal := _IDEALS.get(column)) is not None:
        reach = max(ideal - low, high - ideal) or 1.0
        colours |= {
            "cmap": "RdBu" if column == "skill" else "RdBu_r",
            "vmin": ideal - reach,
            "vmax": ideal + reach,
        }
    ax, is_placed = axes(ax), np.isfinite(points[:2]).all(axis=0)
    (xs, columns), (ys, rows) = (np.unique(one[is_placed], return_inverse=True) for one in (across, up))
    if min(len(xs), len(ys)) > 1 and len(rows) > max(_LEAST_FILLED * len(xs) * len(ys), len(xs), len(ys)):
        cells = np.full((len(ys), len(xs)), np.nan)
        cells[rows, columns] = values[is_placed]
        drawn: Any = ax.pcolormesh(xs, ys, cells, shading="nearest", **colours)
    else:
        size = np.clip(20_000 / is_drawn.sum(), 1, 40)
        drawn = ax.scatter(across[is_drawn], up[is_drawn], size, values[is_drawn], linewidths=0, **colours)
    ax.figure.colorbar(drawn, ax=ax, label=literal(quantity), extend="both")
    ax.set(xlabel=literal(x), ylabel=literal(y))
    infinite = np.isinf(values).sum()
    set_title(ax, name, f"{infinite:,} infinite, not drawn" if infinite else "")
    return ax


def _coordinate(result: Any, keyword: str, given: str | None) -> str:
    usual = (name for word in _USUAL_NAMES[keyword] for name in result.by if name.lower() == word)
    if (name := given or next(usual, None)) is None:
        raise ValueError(f"a map needs two coordinates in by=: name one of {list(result.by)} with {keyword}=")
    if name not in result.by:
        raise unknown("group column", name, result.by)
    if not is_number(result.table[name].type):
        raise ValueError(f"a map's coordinates are numbers, but {name!r} is {result.table[name].type}")
    return name


def _values(result: Any, score: str | None) -> tuple[pa.Table, str, str]:
    """The rows to draw, their column of values, and what that is in words."""
    table, known = result.table, [name for name in getattr(result, "summary", result).scores if name != "pit"]
    score = score or next(iter([*getattr(result, "losses", ()), *known]), "pit")
    if not isinstance(result, Comparison):
        if score not in table.column_names or not is_number(table[score].type):
            raise unknown("score", score, known)
        return table, score, score
    if score not in known:
        raise unknown("score", score, known)
    table = table.filter(np.asarray(table["score"]) == score)
    if table["skill"].null_count == len(table):
        return table, "mean", score
    rivals = table.filter(np.asarray(table["model"]) != result.baseline)
    return rivals, "skill", f"skill in {score} against {result.baseline}"
