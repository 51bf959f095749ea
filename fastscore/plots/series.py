"""Plots along time: the PIT, its autocorrelations, and one model's advantage over another."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastscore.calls.comparison import Comparison
from fastscore.errors import unknown
from fastscore.plots import canvas
from fastscore.plots.canvas import (
    BAND,
    BLUE,
    GREY,
    IDEAL,
    ORANGE,
    PALE,
    Axes,
    NothingToDraw,
    axes,
    literal,
    set_title,
)
from fastscore.plots.groups import diagnosed, label, only, rows_of
from fastscore.stats.calibration.correlograms import Correlogram

_BLOCKS, _SHORTEST_BLOCK = 40, 10
_MOMENTS = {1: "mean", 2: "variance", 3: "skew", 4: "tails"}


def pit_over_time(result: Any, group: Any = None, *, ax: Axes | None = None) -> Axes:
    """The PIT at each time of a diagnosis, or a panel's mean PIT, with its mean over runs of times.

    Args:
        result: from `diagnose`.
        group: picks one of the result's groups, by a dict or by its values in the order of `by`.
        ax: the axes to draw on; by default new ones.

    Examples:
        >>> import fastscore as fs, numpy as np, pyarrow as pa
        >>> table = pa.table({"day": range(200), "y": np.random.default_rng(0).normal(size=200)})
        >>> diagnosis = fs.diagnose(table, fs.Normal(loc=0, scale=1), "y", time="day", horizon=1)
        >>> ax = fs.plots.pit_over_time(diagnosis)
    """
    found = diagnosed(result, group)
    assert found.series is not None
    ax, pit = axes(ax), found.series["pit"].to_numpy()
    times, shown = canvas.time_axis(ax, found.series["time"], "time"), canvas.thinned(len(pit))
    size = np.clip(60 / np.sqrt(len(shown)), 1.5, 6)
    ax.plot(times[shown], pit[shown], ".", color=BLUE, alpha=0.5, ms=size * 1.5, mew=0, rasterized=True)
    ax.axhline(0.5, **IDEAL)
    detail = f"{len(pit):,} times" + (f", {len(shown):,} shown" if len(shown) < len(pit) else "")
    if (blocks := min(_BLOCKS, len(pit) // _SHORTEST_BLOCK)) > 2:
        bounds = np.linspace(0, len(pit), blocks + 1).astype(int)
        means = np.add.reduceat(pit, bounds[:-1]) / np.diff(bounds)
        ax.plot(times[(bounds[:-1] + bounds[1:]) // 2], means, color=ORANGE)
        detail += f"; line: means of {len(pit) // blocks:,}"
    ax.set(ylim=(-0.02, 1.02), ylabel="mean PIT" if found.panel else "PIT")
    set_title(ax, label(found.key), detail)
    return ax


def correlogram(result: Any, group: Any = None, *, power: int = 1, ax: Axes | None = None) -> Axes:
    """The autocorrelations of the centred PIT to a `power`: missed dynamics in the mean for 1, and so on.

    `result` is from `diagnose` or `stats.correlogram`. Lags within the horizon are pale, and have no band.

    Args:
        group: picks one of the result's groups, by a dict or by its values in the order of `by`.
        power: from 1 to 4. A panel or quantiles have 1 and 2, and an event has 1.
        ax: the axes to draw on; by default new ones.

    Examples:
        >>> import fastscore as fs, numpy as np
        >>> z = np.random.default_rng(0).normal(size=200)
        >>> ax = fs.plots.correlogram(fs.stats.correlogram(z=z), power=2)
    """
    name = ""
    if not isinstance(result, Correlogram):
        found = diagnosed(result, group, "fs.stats.correlogram or ")
        assert found.battery
        name, result = label(found.key), found.correlogram
        if result is None:
            raise ValueError(f"there is no correlogram: {found.battery['correlogram'].note}")
    if power not in result.powers:
        raise ValueError(f"power must be one of {result.powers}, not {power!r}")
    ax, row = axes(ax), result.powers.index(power)
    acf, band, overlap = result.acf[row], result.band[row], result.horizon - 1
    lags = np.arange(1, len(acf) + 1)
    ax.bar(lags, acf, min(0.5, len(acf) / 16), color=[PALE if lag <= overlap else BLUE for lag in lags])
    edges = np.arange(overlap, len(acf) + 1) + 0.5
    ax.fill_between(edges.repeat(2)[1:-1], -band[overlap:].repeat(2), band[overlap:].repeat(2), **BAND)
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.locator_params("x", integer=True, min_n_ticks=1)
    ax.set(xlim=(0.5, len(acf) + 0.5), xlabel="lag, in time steps", ylabel="autocorrelation")
    set_title(ax, name, f"PIT to the power {power}" + (f" ({_MOMENTS[power]})" if power in _MOMENTS else ""))
    return ax


def cumulative_difference(
    result: Comparison,
    a: Any = None,
    b: Any = None,
    *,
    score: str | None = None,
    group: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The running total of b's score less a's, which rises while a is better. By default, the best two.

    It uses the cases that all of the group's models share, and weights times as the comparison did.

    Args:
        result: from `compare`.
        a, b: the two models' names.
        score: the loss to sum.
        group: picks one of the result's groups, by a dict or by its values in the order of `by`.
        ax: the axes to draw on; by default new ones.

    Examples:
        >>> import fastscore as fs, numpy as np, pyarrow as pa
        >>> table = pa.table({"day": range(200), "y": np.random.default_rng(0).normal(size=200)})
        >>> models = {"right": fs.Normal(loc=0, scale=1), "biased": fs.Normal(loc=1, scale=1)}
        >>> ax = fs.plots.cumulative_difference(fs.compare(table, models, "y", time="day", horizon=1))
    """
    if not isinstance(result, Comparison):
        raise TypeError(f"this plot draws the result of fs.compare, not a {type(result).__name__}")
    if result.time is None or result.horizon is None or not result.losses:
        raise ValueError("this plot follows a loss over time, so the comparison needs time= and a loss")
    score = result.losses[0] if score is None else score
    if score not in result.losses:
        raise unknown("loss", score, result.losses)
    table = result.table.filter(pc.field("score") == score)
    rows = rows_of(table)
    firsts = {label(row, result.by): number for number, row in reversed(list(enumerate(rows)))}
    numbers = sorted(firsts.values())
    first = numbers[only([rows[number] for number in numbers], result.by, group)]
    name, key = label(rows[first], result.by), {column: table[column][first] for column in result.by}
    ranked = _where(table, key).filter(pc.field("cases") > 0)["model"]
    if len(ranked) < 2:
        raise NothingToDraw(f"there is nothing to draw: no two models share a case in {name or 'the data'}")

    names = list(map(str, ranked.to_pylist()))
    for model in (a, b):
        if model is not None and str(model) not in names:
            raise unknown("model", str(model), names, name)
    spare = (model for model in names if model not in (str(a), str(b)))
    a, b = (next(spare) if model is None else str(model) for model in (a, b))
    own, rival = (_where(result.by_time, key | {"model": ranked[names.index(model)]}) for model in (a, b))
    by_case = result.settings.weighting == "case"
    with np.errstate(invalid="ignore"):  # infinite scores
        gains = rival[score].to_numpy() - own[score].to_numpy()
        total = np.cumsum(gains * own["cases"].to_numpy() if by_case else gains)

    ax = axes(ax)
    times, shown = canvas.time_axis(ax, own[result.time], result.time), canvas.thinned(len(total))
    ax.plot(times[shown], total[shown], color=BLUE, marker="o" if len(total) == 1 else "")
    ax.axhline(0, **IDEAL)
    ax.set_ylabel(f"cumulative gain in {literal(score, 24)}")
    detail = f"rises while {literal(a, 30)} is\nbetter than {literal(b, 30)}"
    detail = detail if len(a + b) > 14 else detail.replace("\n", " ")
    set_title(ax, name, detail + ("" if np.isfinite(total[-1]) else "\n(ends at an infinite score)"))
    return ax


def _where(table: pa.Table, key: dict[str, pa.Scalar]) -> pa.Table:
    for name, value in key.items():
        # Unlike equality, this lets a null or NaN label match itself.
        table = table.filter(pc.is_in(table[name], pa.repeat(value, 1)))
    return table
