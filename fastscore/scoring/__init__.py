"""Run the families' formulas on arrays and Arrow batches."""

from fastscore.scoring.functions import (
    absolute_error,
    brier,
    coverage,
    crps,
    dispersion,
    interval_score,
    log_score,
    overprediction,
    pinball,
    pit,
    rps,
    squared_error,
    twcrps,
    underprediction,
    width,
    wis,
)

__all__ = [
    "absolute_error",
    "brier",
    "coverage",
    "crps",
    "dispersion",
    "interval_score",
    "log_score",
    "overprediction",
    "pinball",
    "pit",
    "rps",
    "squared_error",
    "twcrps",
    "underprediction",
    "width",
    "wis",
]
