"""A mean score of event forecasts, split into miscalibration, discrimination and the event's uncertainty."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import isotonic_regression
from scipy.special import xlog1py, xlogy

from fastscore.scoring.alignment import by_label
from fastscore.stats.events.grouping import Pooled, group_forecasts, pooled_cases
from fastscore.stats.inputs import Floats, check_choice, sums_by
from fastscore.stats.results import Record


class Murphy(Record):
    """brier = reliability - resolution + uncertainty + within_variance - within_covariance, exactly.

    `forecasts`, `frequencies` and `counts` describe the occupied bins: the reliability diagram. With weights,
    the `n` rows are worth `effective_n` equal ones.
    """

    brier: float
    reliability: float
    resolution: float
    uncertainty: float
    within_variance: float
    within_covariance: float
    n: int
    effective_n: float
    bins: int | str
    forecasts: Floats
    frequencies: Floats
    counts: Floats


class Corp(Record):
    """score = miscalibration - discrimination + uncertainty, exactly.

    `calibrated` is what each of the distinct `forecasts` should have been: the reliability diagram. The `n`
    rows are worth `effective_n` independent ones.
    """

    score: float
    miscalibration: float
    discrimination: float
    uncertainty: float
    n: int
    effective_n: float
    forecasts: Floats
    calibrated: Floats
    counts: Floats


@by_label("y", "p", "weights", result="pooled")
def murphy(y: ArrayLike, p: ArrayLike, *, bins: int | str = 10, weights: ArrayLike | None = None) -> Murphy:
    """Murphy's (1973) decomposition of the Brier score, over equal `bins` or the "distinct" forecasts.

    The within-bin terms are Stephenson, Coelho and Jolliffe's (2008). Reliability is biased upward.
    The cases may have any shape, and `weights` that broadcast to it.

    Args:
        y, p: the outcomes, as 0 or 1, and the probabilities that were forecast for 1.

    Examples:
        >>> import fastscore as fs
        >>> parts = fs.stats.murphy([0, 0, 1, 1], [0.2, 0.2, 0.8, 0.8], bins="distinct")
        >>> print(f"{parts.reliability:.2f} {parts.resolution:.2f} {parts.uncertainty:.2f}")
        0.04 0.25 0.25
    """
    pooled, rows, effective_n = pooled_cases(y, p, weights)
    groups = group_forecasts(pooled.forecasts, bins)
    counts = sums_by(groups, pooled.counts)
    n = counts.sum()
    forecasts, frequencies = (
        pooled.sums(groups, pooled.forecasts) / counts,
        sums_by(groups, pooled.events) / counts,
    )
    base_rate, within = pooled.events.sum() / n, pooled.forecasts - forecasts[groups]
    return Murphy(
        brier=_mean_score("brier", pooled, pooled.forecasts),
        reliability=np.sum(counts * (forecasts - frequencies) ** 2) / n,
        resolution=np.sum(counts * (frequencies - base_rate) ** 2) / n,
        uncertainty=base_rate * (1 - base_rate),
        within_variance=np.sum(pooled.counts * within**2) / n,
        within_covariance=2 * np.sum(within * (pooled.events - pooled.counts * frequencies[groups])) / n,
        n=rows,
        effective_n=effective_n,
        bins=bins,
        forecasts=forecasts,
        frequencies=frequencies,
        counts=counts,
    )


@by_label("y", "p", "weights", result="pooled")
def corp(y: ArrayLike, p: ArrayLike, *, score: str = "brier", weights: ArrayLike | None = None) -> Corp:
    """The CORP decomposition of the "brier" or "log" score (Dimitriadis, Gneiting and Jordan 2021).

    It recalibrates by isotonic regression, so there are no bins to choose. The cases may have any shape, and
    `weights` that broadcast to it. The score is `miscalibration` - `discrimination` + `uncertainty`.

    Args:
        y, p: the outcomes, as 0 or 1, and the probabilities that were forecast for 1.

    Examples:
        >>> import fastscore as fs
        >>> parts = fs.stats.corp([0, 1, 0, 1], [0.1, 0.4, 0.6, 0.9])
        >>> print(f"{parts.miscalibration:.3f} {parts.discrimination:.3f} {parts.uncertainty:.3f}")
        0.060 0.125 0.250
    """
    check_choice("score", score, ("brier", "log"))
    pooled, n, effective_n = pooled_cases(y, p, weights)
    return replace(corp_of(pooled, n, score), effective_n=effective_n)


def corp_of(pooled: Pooled, n: int, score: str = "brier") -> Corp:
    calibrated = isotonic_regression(pooled.events / pooled.counts, weights=pooled.counts).x
    base_rate = np.full_like(calibrated, pooled.events.sum() / pooled.counts.sum())
    given, best, constant = (_mean_score(score, pooled, p) for p in (pooled.forecasts, calibrated, base_rate))
    return Corp(
        score=given,
        miscalibration=max(given - best, 0.0),
        discrimination=max(constant - best, 0.0),
        uncertainty=constant,
        n=n,
        effective_n=n,
        forecasts=pooled.forecasts,
        calibrated=calibrated,
        counts=pooled.counts,
    )


def _mean_score(score: str, pooled: Pooled, p: Floats) -> float:
    events, others = pooled.events, pooled.counts - pooled.events
    losses = (
        events * (1 - p) ** 2 + others * p**2 if score == "brier" else -xlogy(events, p) - xlog1py(others, -p)
    )
    return float(losses.sum() / pooled.counts.sum())
