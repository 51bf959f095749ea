"""Tests that two forecasts have the same expected loss."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from fastscore.scoring.alignment import by_label
from fastscore.stats.comparison.losses import CONSTANT, IDENTICAL, degeneracy, paired
from fastscore.stats.comparison.means import NOT_POSITIVE, choose_kernel, count_times, estimate_mean
from fastscore.stats.comparison.panels import WEIGHTINGS, reduce_panel, time_steps
from fastscore.stats.inputs import Floats, as_series, check_choice, check_lengths, fraction, whole_number
from fastscore.stats.results import Result

_ALTERNATIVES = ("two-sided", "less", "greater")

_REGION_WEIGHTS = {
    "center": lambda x: np.exp(-(x**2) / 2) / math.sqrt(2 * math.pi),
    "tails": lambda x: -np.expm1(-(x**2) / 2),
    "right": ndtr,
    "left": lambda x: ndtr(-x),
}


class DifferenceResult(Result):
    """`mean` is that of loss_a - loss_b, so a negative one favours a; `interval` is always two-sided.

    `degenerate` marks identical losses, a constant difference or an infinite loss.
    """

    mean: float
    se: float
    interval: tuple[float, float]
    kernel: str | None = None
    degenerate: bool = False


@by_label("loss_a", "loss_b", "time")
def diebold_mariano(
    loss_a: ArrayLike,
    loss_b: ArrayLike,
    *,
    horizon: int = 1,
    time: ArrayLike | None = None,
    weighting: str = "time",
    kernel: str | None = None,
    lags: int | None = None,
    hln: bool = True,
    alternative: str = "two-sided",
    level: float = 0.95,
) -> DifferenceResult:
    """Test for equal expected loss (Diebold and Mariano 1995). "less" is the alternative that a is better.

    The long-run variance gives full weight to lags up to `horizon` - 1. For a difference that persists for
    longer, give `lags` (Bartlett weights) or `kernel="quadratic_spectral"`, which picks its own bandwidth.
    `hln` is the small-sample correction of Harvey, Leybourne and Newbold (1997), with Student's t.

    For a panel, `time` gives each row's time. The test then runs on one mean per time; with
    `weighting="case"` a time counts in proportion to its rows.
    """
    check_choice("alternative", alternative, _ALTERNATIVES)
    check_choice("weighting", weighting, WEIGHTINGS)
    a, b = paired(loss_a, loss_b)
    if time is not None:
        steps = time_steps(time, a)
        a, b = reduce_panel(a, steps, weighting), reduce_panel(b, steps, weighting)
    result = compare_means(
        a,
        b,
        horizon=whole_number("horizon", horizon),
        kernel=choose_kernel(kernel, lags),
        lags=None if lags is None else int(lags),
        hln=hln,
        alternative=alternative,
        level=fraction("level", level),
    )
    if result.note == NOT_POSITIVE:
        warnings.warn(result.note, RuntimeWarning, stacklevel=2)
    return result


def compare_means(
    a: Floats,
    b: Floats,
    *,
    horizon: int,
    kernel: str,
    lags: int | None,
    level: float,
    hln: bool = True,
    alternative: str = "two-sided",
) -> DifferenceResult:
    """`diebold_mariano` on checked series with the same gaps. A fallback shows only in the note."""
    n = count_times(a, horizon)
    if reason := degeneracy(a, b):
        return _degenerate(a, b, reason, n, horizon)
    estimate = estimate_mean(a - b, horizon=horizon, kernel=kernel, lags=lags, small_sample=hln)
    statistic = estimate.mean / estimate.se
    less, greater = estimate.cdf(statistic), estimate.cdf(-statistic)
    return DifferenceResult(
        statistic=statistic,
        pvalue={"less": less, "greater": greater, "two-sided": 2 * min(less, greater)}[alternative],
        n=n,
        horizon=horizon,
        interval=estimate.interval(level),
        **vars(estimate),
    )


def _degenerate(a: Floats, b: Floats, reason: str, n: int, horizon: int) -> DifferenceResult:
    identical, present = reason == IDENTICAL, ~np.isnan(a)
    with np.errstate(invalid="ignore"):  # inf - inf: neither forecast is ahead
        mean = 0.0 if identical else float(np.mean(a[present] - b[present]))
    return DifferenceResult(
        statistic=0.0 if identical else math.nan,
        pvalue=1.0 if identical else math.nan,
        n=n,
        horizon=horizon,
        mean=mean,
        se=0.0 if reason in (IDENTICAL, CONSTANT) else math.nan,
        interval=(0.0, 0.0) if identical else (math.nan, math.nan),
        degenerate=True,
        note=reason,
    )


@by_label("log_score_a", "log_score_b", "standardized", "time")
def amisano_giacomini(
    log_score_a: ArrayLike,
    log_score_b: ArrayLike,
    standardized: ArrayLike,
    *,
    weight: str,
    time: ArrayLike | None = None,
    **options: Any,
) -> DifferenceResult:
    """Compare log scores weighted towards a region (Amisano and Giacomini 2007). It always warns.

    The weighted score is improper: it rewards extra mass where the weight is large. `standardized` is the
    outcome, standardized with past data; `weight` is "center", "tails", "right" or "left". The `options`
    are those of `diebold_mariano`, here without the small-sample correction by default.
    """
    check_choice("weight", weight, _REGION_WEIGHTS)
    a, b = paired(log_score_a, log_score_b)
    weights = _REGION_WEIGHTS[weight](as_series("standardized", standardized))
    check_lengths(log_score_a=a, standardized=weights)
    warnings.warn(
        "the weighted log score is improper and can prefer a wrong forecast to the truth; "
        "use the censored likelihood score",
        stacklevel=2,
    )
    # A weight that underflows must not turn an infinite loss into a gap.
    weights = np.maximum(weights, np.finfo(np.float64).tiny)
    return diebold_mariano(weights * a, weights * b, time=time, **{"hln": False, **options})
