"""Histograms of the PIT and of ranks."""

from typing import Any

import numpy as np

from fastscore.plots.canvas import BAND, IDEAL, PALE, Axes, NothingToDraw, axes, set_title
from fastscore.plots.groups import diagnosed, label, only, rows_of
from fastscore.stats.calibration.histograms import PitHistogram
from fastscore.stats.results import common_fields, untested
from fastscore.summaries import Summary

_MOST_LABELLED_BINS = 12
_MOST_OUTLINED_BINS = 60


def pit_histogram(result: Any, group: Any = None, *, ax: Axes | None = None) -> Axes:
    """The PIT's density in each bin, over the band that each bar of an ideal forecast stays within.

    `result` is from `evaluate`, `diagnose`, `stats.pit_histogram` or `stats.nonrandomized_histogram`.

    Args:
        group: picks one of the result's groups, by a dict or by its values in the order of `by`.
        ax: the axes to draw on; by default new ones.

    Examples:
        >>> import fastscore as fs, numpy as np
        >>> z = np.random.default_rng(0).normal(size=200)
        >>> ax = fs.plots.pit_histogram(fs.stats.pit_histogram(z=z))
    """
    name, histogram, caveat = _histogram(result, group)
    ax, edges = axes(ax), histogram.edges
    _draw(ax, histogram, edges, name, caveat)
    bins = len(edges) - 1
    # The labels fall on edges, unless no small number divides the bins.
    ticks = np.linspace(0, 1, 1 + next((parts for parts in (5, 4, 6, 3, 2) if bins % parts == 0), 5))
    ax.set_xticks(ticks, [f"{tick:.2g}" for tick in ticks])
    if bins <= _MOST_OUTLINED_BINS:
        ax.set_xticks(edges, minor=True)
    ax.set(xlabel=f"PIT, in {bins} equal bins", ylabel="density")
    return ax


def rank_histogram(result: Any, group: Any = None, *, ax: Axes | None = None) -> Axes:
    """How often the outcome takes each rank among m members, relative to an ideal ensemble.

    `result` is from `stats.rank_histogram`, or from `evaluate` or `diagnose` with `bins` = m + 1.

    Args:
        group: picks one of the result's groups, by a dict or by its values in the order of `by`.
        ax: the axes to draw on; by default new ones.

    Examples:
        >>> import fastscore as fs
        >>> ax = fs.plots.rank_histogram(fs.stats.rank_histogram([0, 1.5, 5, 6], [[1, 2]] * 4))
    """
    name, histogram, caveat = _histogram(result, group)
    ax, ranks = axes(ax), len(histogram.counts)
    _draw(ax, histogram, np.arange(ranks + 1) + 0.5, name, caveat)
    ax.set_xticks(np.unique(np.linspace(1, ranks, ranks if ranks <= _MOST_LABELLED_BINS else 6).round()))
    ax.set(xlabel=f"rank of the outcome among {ranks - 1} members", ylabel="frequency over the ideal")
    return ax


def _draw(ax: Axes, histogram: PitHistogram, edges: np.ndarray, name: str, caveat: str) -> None:
    density, bins = histogram.density, len(edges) - 1
    if bins <= _MOST_OUTLINED_BINS:
        ax.bar(edges[:-1], density, np.diff(edges), align="edge", color=PALE, edgecolor="white")
    else:
        ax.stairs(density, edges, fill=True, color=PALE)
    ax.axhline(1, **IDEAL)
    top, band = density.max(), "no band"
    if np.isfinite(histogram.effective_n).all():
        lower, upper = histogram.band * bins / histogram.n
        ax.stairs(upper, edges, baseline=lower, fill=True, zorder=2, **BAND)
        top, band = max(top, upper.max()), f"{100 * histogram.level:g}% band"
    ax.set(xlim=edges[[0, -1]], ylim=(0, max(2, 1.05 * top)))
    set_title(ax, name, f"n = {histogram.n:,}; {band}{caveat}")


def _histogram(result: Any, group: Any) -> tuple[str, PitHistogram, str]:
    """The group's name, its histogram, and what to say of the band."""
    if isinstance(result, PitHistogram):
        return "", result, "" if np.isfinite(result.effective_n).all() else " (too few times)"
    if not isinstance(result, Summary):
        found = diagnosed(result, group, "a histogram in fs.stats, fs.evaluate or ")
        return label(found.key), *_histogram(found.histogram, None)[1:]
    if "pit" not in result.scores:
        raise ValueError("this summary has no histogram: add 'pit' to its scores=")
    keys = rows_of(result.table.select(result.by)) or [{}] * len(result.table)
    (row,) = rows_of(result.table.slice(only(keys, result.by, group), 1))
    name, n, shares = label(row, result.by), row["n"], row["pit_histogram"]
    if shares is None:
        raise NothingToDraw(f"there is nothing to draw: {name or 'the data'} has no scored row")
    histogram = PitHistogram(
        **common_fields(untested(n, 1, "a summary has no times")),
        counts=n * np.array(shares),
        level=0.95,
        effective_n=np.full(len(shares), np.nan if result.weighted else n),
    )
    return name, histogram, " (weighted)" if result.weighted else " if independent"
