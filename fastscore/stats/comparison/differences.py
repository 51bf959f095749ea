"""Tests that two forecasts have the same expected loss."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

from fastscore.scoring.alignment import by_label
from fastscore.stats.comparison.losses import IDENTICAL, INFINITE, degeneracies, paired
from fastscore.stats.comparison.means import (
    NOT_POSITIVE,
    Means,
    Variance,
    choose_kernel,
    count_times,
    estimate_means,
)
from fastscore.stats.comparison.panels import WEIGHTINGS, reduce_panel, time_steps
from fastscore.stats.inputs import Floats, as_series, check_choice, check_lengths, fraction, whole_number
from fastscore.stats.results import Result, Untestable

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


class Differences(NamedTuple):
    """The tests of many pairs of series. `means.notes` explains each missing statistic."""

    means: Means
    statistic: Floats
    degenerate: NDArray[np.bool_]

    def pvalues(self, alternative: str = "two-sided") -> Floats:
        signed = {"less": self.statistic, "greater": -self.statistic, "two-sided": -np.abs(self.statistic)}
        pvalues = self.means.cdf(signed[alternative]) * (2 if alternative == "two-sided" else 1)
        return np.where(self.degenerate & (self.statistic == 0), 1.0, pvalues)

    def intervals(self, level: float) -> tuple[Floats, Floats]:
        margin = np.where(self.degenerate, self.statistic, self.means.margin(level))  # 0 or NaN
        return self.means.mean - margin, self.means.mean + margin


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

    The default `kernel`, "cosine", allows for a difference that persists beyond the overlap, and holds its
    size in short series. With at most 3 * `horizon` times it gives no p-value.

    `kernel="rectangular"` is the textbook test, with full weight on lags below `horizon`. `lags` alone gives
    Bartlett weights, and "quadratic_spectral" picks its own bandwidth. These three get the small-sample
    correction of Harvey, Leybourne and Newbold (1997) unless `hln` is false, which alone means "rectangular".

    For a panel, `time` gives each row's time. The test then runs on one mean per time; with
    `weighting="case"` a time counts in proportion to its rows.

    Args:
        loss_a, loss_b: the two models' losses, in time order.
        horizon: how many time steps ahead the forecasts look.
        level: of the interval for the mean difference.

    Examples:
        >>> import fastscore as fs, numpy as np
        >>> y = np.random.default_rng(0).normal(size=200)
        >>> a, b = y**2, (y - 0.5) ** 2
        >>> test = fs.stats.diebold_mariano(a, b)
        >>> print(f"{test.mean:.2f} {test.pvalue:.3f}")
        -0.23 0.004
    """
    check_choice("alternative", alternative, _ALTERNATIVES)
    check_choice("weighting", weighting, WEIGHTINGS)
    a, b = paired(loss_a, loss_b)
    if time is not None:
        steps = time_steps(time, a)
        a, b = reduce_panel(a, steps, weighting), reduce_panel(b, steps, weighting)
    horizon, level = whole_number("horizon", horizon), fraction("level", level)
    variance = Variance(horizon, choose_kernel(kernel, lags, hln), None if lags is None else int(lags), hln)
    n = count_times(a, horizon)
    if lags is not None and lags >= n:
        raise Untestable(f"too few rows: {lags} lags need more than the {n} times found")
    test = compare_means(a[None], b[None], variance)
    mean, se, df, used_lags, note = (values[0] for values in test.means)
    if note == NOT_POSITIVE:
        warnings.warn(note, RuntimeWarning, stacklevel=2)
    lower, upper = test.intervals(level)
    return DifferenceResult(
        statistic=test.statistic[0],
        pvalue=test.pvalues(alternative)[0],
        n=n,
        df=int(df) if math.isfinite(df) else None,
        horizon=horizon,
        lags=None if math.isnan(used_lags) else int(used_lags),
        note=note,
        mean=mean,
        se=se,
        interval=(lower.item(), upper.item()),
        kernel=None if test.degenerate[0] else "bartlett" if note == NOT_POSITIVE else variance.kernel,
        degenerate=test.degenerate[0],
    )


def compare_means(a: Floats, b: Floats, variance: Variance) -> Differences:
    """`diebold_mariano` on each row of two matrices with the same gaps."""
    with np.errstate(invalid="ignore"):
        difference = a - b
    means, reasons = estimate_means(difference, variance), degeneracies(a, b)
    means.mean[(np.isnan(difference) & ~np.isnan(a)).any(axis=1)] = np.nan  # inf - inf: neither is ahead
    # A single time is too few, not constant.
    degenerate = (reasons == INFINITE) | ((reasons != "") & (np.sum(~np.isnan(a), axis=1) > 1))
    identical = degenerate & (reasons == IDENTICAL)
    means.mean[identical] = 0.0
    means.se[degenerate] = np.where(reasons[degenerate] == INFINITE, np.nan, 0.0)
    means.df[degenerate] = means.lags[degenerate] = np.nan
    means.notes[degenerate] = reasons[degenerate]
    statistic = np.where(identical, 0.0, means.mean / np.where(degenerate, np.nan, means.se))
    return Differences(means, statistic, degenerate)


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
    are those of `diebold_mariano`, here by default as published: `hln` is false.

    Args:
        log_score_a, log_score_b: the two models' log scores, in time order.
        time: each row's time, for a panel.

    Examples:
        >>> import fastscore as fs, numpy as np, warnings
        >>> y = np.random.default_rng(0).normal(size=200)
        >>> a, b = (fs.log_score(y, fs.Normal(loc=0, scale=scale)) for scale in (1, 2))
        >>> with warnings.catch_warnings(action="ignore"):
        ...     test = fs.stats.amisano_giacomini(a, b, y, weight="tails")
        >>> print(f"{test.mean:.3f}")  # above 0: the right forecast loses
        0.011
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
