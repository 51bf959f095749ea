"""Plots of results, with matplotlib. Each draws on `ax=`, or on a new figure, and returns the axes."""

from fastscore.plots.curves import marginal_calibration, quantile_coverage, reliability
from fastscore.plots.discrimination import economic_value, roc
from fastscore.plots.fan import fan_chart
from fastscore.plots.histograms import pit_histogram, rank_histogram
from fastscore.plots.maps import score_map
from fastscore.plots.means import scores, sharpness
from fastscore.plots.scorecards import scorecard
from fastscore.plots.series import correlogram, cumulative_difference, pit_over_time

__all__ = [
    "correlogram",
    "cumulative_difference",
    "economic_value",
    "fan_chart",
    "marginal_calibration",
    "pit_histogram",
    "pit_over_time",
    "quantile_coverage",
    "rank_histogram",
    "reliability",
    "roc",
    "score_map",
    "scorecard",
    "scores",
    "sharpness",
]
