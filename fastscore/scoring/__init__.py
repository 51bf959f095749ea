"""Run the families' formulas on arrays and Arrow batches."""

from fastscore.scoring.events import event_probability
from fastscore.scoring.functions import (
    absolute_error,
    brier,
    censored_likelihood,
    conditional_likelihood,
    coverage,
    crps,
    dispersion,
    dss,
    fz,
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
from fastscore.scoring.normal_scores import normal_score
from fastscore.scoring.vectors.functions import energy_score, variogram_score

__all__ = [
    "absolute_error",
    "brier",
    "censored_likelihood",
    "conditional_likelihood",
    "coverage",
    "crps",
    "dispersion",
    "dss",
    "energy_score",
    "event_probability",
    "fz",
    "interval_score",
    "log_score",
    "normal_score",
    "overprediction",
    "pinball",
    "pit",
    "rps",
    "squared_error",
    "twcrps",
    "underprediction",
    "variogram_score",
    "width",
    "wis",
]
