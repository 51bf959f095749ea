"""The ROC curve, and the economic value of probabilities."""

import numpy as np

from fastscore.plots.canvas import BLUE, IDEAL, ORANGE, Axes, axes, legend, set_title, thinned
from fastscore.stats.events.discrimination import EconomicValue, Roc

_MOST_MARKED = 60


def roc(result: Roc, *, ax: Axes | None = None) -> Axes:
    """The hit rate against the false alarm rate, from `stats.roc`. The diagonal is no discrimination.

    Args:
        ax: the axes to draw on; by default new ones.

    Examples:
        >>> import fastscore as fs
        >>> ax = fs.plots.roc(fs.stats.roc([0, 1, 0, 1], [0.1, 0.4, 0.6, 0.9]))
    """
    if not isinstance(result, Roc):
        raise TypeError(f"this plot draws the result of fs.stats.roc, not a {type(result).__name__}")
    ax, shown = axes(ax), thinned(len(result.thresholds))
    marker = "." if len(shown) <= _MOST_MARKED else ""
    ax.plot(
        result.false_alarm_rates[shown], result.hit_rates[shown], color=BLUE, marker=marker, clip_on=False
    )
    ax.axline((0, 0), (1, 1), **IDEAL)
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="false alarm rate", ylabel="hit rate")
    set_title(ax, "", f"n = {result.n:,}; area {result.area:.3f}")
    return ax


def economic_value(result: EconomicValue, *, ax: Axes | None = None) -> Axes:
    """The value for each cost-loss ratio, from `stats.economic_value`. Climatology has 0.

    Args:
        ax: the axes to draw on; by default new ones.

    Examples:
        >>> import fastscore as fs
        >>> ax = fs.plots.economic_value(fs.stats.economic_value([0, 1, 0, 1], [0.1, 0.4, 0.6, 0.9]))
    """
    if not isinstance(result, EconomicValue):
        raise TypeError(
            f"this plot draws the result of fs.stats.economic_value, not a {type(result).__name__}"
        )
    ax, order = axes(ax), np.argsort(result.ratios)
    marker = "." if len(order) <= _MOST_MARKED else ""
    lines = [
        ax.plot(result.ratios[order], values[order], style, color=colour, marker=marker)[0]
        for values, style, colour in ((result.values, "-", BLUE), (result.potential, ":", ORANGE))
    ]
    ax.axhline(0, **IDEAL)
    # Towards the ends, a wrong probability's value falls without bound.
    lowest = np.clip(result.values.min(initial=0) - 0.03, -0.25, None)
    ax.set(xlim=(0, 1), ylim=(lowest, 1.02), xlabel="cost-loss ratio", ylabel="relative economic value")
    legend(ax, lines, ["at face value", "at the best threshold"], loc="upper right")
    set_title(ax, "", f"n = {result.n:,}; base rate {result.base_rate:.3g}")
    return ax
