"""Calibration as a curve: of event probabilities, of quantiles, and of the forecasts' climate."""

from typing import Any

import numpy as np

from fastscore.plots.canvas import BAND, BLUE, IDEAL, PALE, Axes, axes, set_title
from fastscore.plots.groups import diagnosed, label
from fastscore.stats.calibration.marginal import MarginalCalibration
from fastscore.stats.events.bands import consistency_band
from fastscore.stats.events.decompositions import Corp, Murphy
from fastscore.stats.events.smoothing import KernelCalibration

_USE_BINS, _USE_HEIGHT = 20, 0.15


def reliability(result: Any, group: Any = None, *, ax: Axes | None = None) -> Axes:
    """How often an event followed each forecast probability. Pale bars show how often each was made.

    At each probability, a calibrated forecast's curve stays within the grey band 19 times in 20.
    `result` is from `diagnose` of a `Bernoulli`, `stats.corp`, `stats.murphy` or `stats.kernel_calibration`.

    Args:
        group: picks one of the result's groups, by a dict or by its values in the order of `by`.
        ax: the axes to draw on; by default new ones.

    Examples:
        >>> import fastscore as fs, numpy as np
        >>> p, u = np.random.default_rng(0).random((2, 500))
        >>> y = u < p
        >>> ax = fs.plots.reliability(fs.stats.murphy(y, p))
    """
    name = ""
    if not isinstance(result, Corp | Murphy | KernelCalibration):
        found = diagnosed(result, group, "fs.stats.corp, murphy, kernel_calibration or ")
        name, result = label(found.key), found.corp
        if result is None:
            raise ValueError("a reliability diagram is for Bernoulli forecasts: fs.events makes them")
    ax = axes(ax)
    if isinstance(result, KernelCalibration):
        ax.plot(result.grid, result.curve, color=BLUE, clip_on=False)
        method = f"bandwidth {result.bandwidth:g}"
    elif isinstance(result, Murphy):
        ax.plot(result.forecasts, result.frequencies, "o-", color=BLUE, markersize=4, clip_on=False)
        method = f"{len(result.forecasts)} occupied bins"
    else:
        # The fit is flat between its jumps, so the points beside those are all of it.
        steps = np.diff(result.calibrated, prepend=np.nan, append=np.nan) != 0
        corners = steps[:-1] | steps[1:]
        ax.plot(result.forecasts[corners], result.calibrated[corners], ".-", color=BLUE, ms=4, clip_on=False)
        method = "isotonic fit"
    if not isinstance(result, KernelCalibration):
        use, edges = np.histogram(result.forecasts, _USE_BINS, (0, 1), weights=result.counts)
        ax.stairs(_USE_HEIGHT * use / use.max(), edges, fill=True, color=PALE, alpha=0.6, zorder=0)
    _band(ax, *consistency_band(result))
    ax.axline((0, 0), (1, 1), **IDEAL)
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="forecast probability", ylabel="observed frequency")
    set_title(ax, name, f"n = {result.n:,}; {method}; 95% band")
    return ax


def quantile_coverage(result: Any, group: Any = None, *, ax: Axes | None = None) -> Axes:
    """The share of outcomes below each quantile of a forecast, against its level.

    Where outcomes tie with a quantile, a bar runs from the share below it to the share at most at it. A right
    forecast's bar or dot meets the grey band 19 times in 20.

    Args:
        result: from `diagnose` of a `Quantiles` forecast.
        group: which of its groups to draw, if it has several.
        ax: the axes to draw on; by default new ones.

    Examples:
        >>> import pyarrow as pa
        >>> from matplotlib.figure import Figure
        >>> import fastscore as fs
        >>> days = pa.table({"day": range(40), "y": [0, 1, 2, 3] * 10})
        >>> quartiles = fs.Quantiles(values=[0.5, 2.5], levels=[0.25, 0.75])
        >>> diagnosis = fs.diagnose(days, quartiles, "y", time="day", horizon=1)
        >>> fs.plots.quantile_coverage(diagnosis, ax=Figure().add_subplot()).get_xlabel()
        'level'
    """
    found = diagnosed(result, group)
    if (coverage := found.coverage) is None:
        raise ValueError("this plot is for Quantiles forecasts: pit_histogram shows the others")
    ax, has_band = axes(ax), np.isfinite(coverage.effective_n).all()
    if has_band:
        _band(ax, coverage.levels, *coverage.band)
    ax.vlines(coverage.levels, coverage.below, coverage.at_most, color=BLUE, linewidth=1)
    ax.plot(coverage.levels, coverage.nearest, ".", color=BLUE, clip_on=False)
    ax.axline((0, 0), (1, 1), **IDEAL)
    # Levels in one tail would be lost in a corner of the whole square.
    shares = np.concatenate([coverage.levels, coverage.below, coverage.at_most])
    limits = (max(0.0, 1 - 2 * (1 - shares.min())), min(1.0, 2 * shares.max()))
    ax.set(xlim=limits, ylim=limits, xlabel="level", ylabel="outcomes below the quantile")
    set_title(
        ax, label(found.key), f"n = {coverage.n:,}; {'95% band' if has_band else 'no band (too few times)'}"
    )
    return ax


def _band(ax: Axes, x: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> None:
    order = np.argsort(x)
    if len(x) > 1:
        ax.fill_between(x[order], lower[order], upper[order], **BAND)
    else:
        ax.vlines(x, lower, upper, color=BAND["color"], alpha=BAND["alpha"], linewidth=12)


def marginal_calibration(result: MarginalCalibration, *, ax: Axes | None = None) -> Axes:
    """The mean forecast CDF less the outcomes' CDF, from `stats.marginal_calibration`. Ideally it is 0.

    Args:
        ax: the axes to draw on; by default new ones.

    Examples:
        >>> import fastscore as fs
        >>> result = fs.stats.marginal_calibration([-1, 1, 2, 3], fs.Normal(loc=0, scale=1))
        >>> ax = fs.plots.marginal_calibration(result)
    """
    if not isinstance(result, MarginalCalibration):
        raise TypeError(
            f"this plot draws the result of fs.stats.marginal_calibration, not a {type(result).__name__}"
        )
    ax, order = axes(ax), np.argsort(result.thresholds)
    ax.plot(result.thresholds[order], result.difference[order], ".-", color=BLUE, markersize=3)
    ax.axhline(0, **IDEAL)
    ax.set(xlabel="threshold", ylabel="forecast CDF less observed CDF")
    set_title(ax, "", f"n = {result.n:,}")
    return ax
