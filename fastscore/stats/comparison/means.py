"""The means of serially dependent series, and how far to trust them. Each row of a matrix is a series."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from fastscore.stats.comparison.losses import INFINITE, units_of
from fastscore.stats.cosines import standard_errors, too_short
from fastscore.stats.covariance import KERNELS, long_run_covariance
from fastscore.stats.inputs import Floats, check_choice, present_rows, whole_number
from fastscore.stats.results import Untestable

NOT_POSITIVE = "the rectangular long-run variance was not positive, so Bartlett weights were used"
COSINE = "cosine"
INDEPENDENT = "independent"  # for units that have no order, and so no kernel to choose


@dataclass(frozen=True)
class Variance:
    """How the variance of a mean is estimated."""

    horizon: int
    kernel: str = COSINE
    lags: int | None = None
    small_sample: bool = True


class Means(NamedTuple):
    """(mean - its expectation) / se follows Student's t with `df`, or the normal where that is infinite.

    Where `se` is NaN, `notes` says why.
    """

    mean: Floats
    se: Floats
    df: Floats
    lags: Floats
    notes: NDArray[Any]

    def cdf(self, statistic: Floats) -> Floats:
        return np.where(np.isinf(self.df), ndtr(statistic), stdtr(self.df, statistic))

    def margin(self, level: float) -> Floats:
        """Half the width of the interval."""
        df, which = np.unique(self.df, return_inverse=True)  # few, and their quantiles are slow
        tail = (1 - level) / 2
        return -self.se * np.where(np.isinf(df), ndtri(tail), stdtrit(df, tail))[which]


def choose_kernel(kernel: str | None, lags: int | None, hln: bool = True) -> str:
    """The kernel that the options call for, after checking them."""
    if lags is not None:
        whole_number("lags", lags, at_least=0)
    if kernel is None:
        return "bartlett" if lags is not None else COSINE if hln else "rectangular"
    check_choice("kernel", kernel, (COSINE, *KERNELS))
    if kernel == COSINE and (lags is not None or not hln):
        raise ValueError(f"lags= and hln=False are for the kernels {', '.join(KERNELS)}, not for {COSINE}")
    return kernel


def count_times(series: Floats, horizon: int) -> int:
    """How many times are no gap; they must outnumber the horizon."""
    n = np.count_nonzero(present_rows(series, at_least=2))
    if horizon >= n:
        raise Untestable(f"too few rows: a horizon of {horizon} needs more than the {n} times found")
    return int(n)


def estimate_means(series: Floats, variance: Variance) -> Means:
    """Each series' mean, and its standard error from the long-run variance."""
    present, units = ~np.isnan(series), units_of(series)
    times, scaled = present.sum(axis=1), series / units[:, None]
    with np.errstate(invalid="ignore"):  # no time at all, or infinite losses of both signs
        mean = np.where(present, scaled, 0.0).sum(axis=1) / times * units
    se, df, lags = np.full((3, len(series)), np.nan)
    infinite = np.isinf(series).any(axis=1)
    notes = np.array(["", INFINITE], object)[infinite.astype(np.intp)]
    finite = np.flatnonzero(~infinite)

    if variance.kernel in (COSINE, INDEPENDENT):
        in_time = variance.kernel == COSINE
        se[finite], df[finite] = standard_errors(scaled[finite], variance.horizon, persistent=in_time)
        for row in finite[np.isnan(se[finite])]:
            few_units = f"too few rows: a test needs 4 units, and found {times[row]}"
            notes[row] = too_short(times[row], variance.horizon) if in_time else few_units
    else:
        for row in finite:
            try:
                se[row], df[row], lags[row], notes[row] = _from_kernel(scaled[row], variance)
            except Untestable as reason:
                notes[row] = str(reason)
    return Means(mean, se * units, df, lags, notes)


def score_intervals(series: Floats, variance: Variance, level: float) -> tuple[Means, Floats, Floats]:
    """Mean scores, and the ends of their intervals.

    Scores are skewed to the right. A sample that lacks the rare large ones has both a low mean and a low
    standard error, so the upper end reaches further, as it would on a log scale from the least score.
    """
    means = estimate_means(series, variance)
    margin = means.margin(level)
    with np.errstate(invalid="ignore"):
        above_least = means.mean - np.fmin.reduce(series, axis=1, initial=np.inf)
        stretch = 1 + margin / np.where(above_least > 0, above_least, np.inf)
    return means, means.mean - margin, means.mean + margin * stretch


def _from_kernel(series: Floats, variance: Variance) -> tuple[float, float, int, str]:
    """The standard error, its degrees of freedom, the lags and a note."""
    horizon, kernel, lags = variance.horizon, variance.kernel, variance.lags
    n = count_times(series, horizon)
    if lags is None:
        lags = _bandwidth(series, horizon) if kernel == "quadratic_spectral" else horizon - 1
    elif lags >= n:
        raise Untestable(f"too few rows: {lags} lags need more than the {n} times found")

    note = ""
    long_run = long_run_covariance(series, kernel=kernel, lags=lags).item()
    # With every lag at full weight the estimate is exactly zero, give or take rounding.
    if kernel == "rectangular" and lags and long_run <= 1e-12 * np.nanvar(series):
        kernel, note = "bartlett", NOT_POSITIVE
        long_run = long_run_covariance(series, kernel=kernel, lags=lags).item()
    retained, df = _small_sample(n, horizon, kernel, lags) if variance.small_sample else (1.0, math.inf)
    return math.sqrt(max(long_run, 0.0) / retained / n), df, lags, note


def _small_sample(n: int, horizon: int, kernel: str, lags: int) -> tuple[float, int]:
    """The share of the variance that survives centring, and the degrees of freedom of its estimate."""
    if kernel == "quadratic_spectral" and lags:
        # The kernel integrates to 1.25 and its square to 1, which gives the equivalent chi-square.
        return 1 / (1 + 1.25 * lags / n), max(1, round(n / lags))
    return (n + 1 - 2 * horizon + horizon * (horizon - 1) / n) / n, n - 1  # Harvey et al. (1997)


def _bandwidth(series: Floats, horizon: int) -> int:
    """A quadratic spectral bandwidth for intervals, which need a longer one than a point estimate does.

    It is twice the AR(1) rule of Andrews (1991), at least 2.5 n^(1/3) and the overlap, and at most n / 2.
    """
    n = np.count_nonzero(~np.isnan(series))
    centred = np.nan_to_num(series - np.nanmean(series))
    slope = float(np.clip(centred[1:] @ centred[:-1] / (centred @ centred or 1.0), 0.0, 0.999))
    andrews = 1.3221 * (4 * n * slope**2 / (1 - slope) ** 4) ** 0.2
    return math.ceil(min(max(2 * andrews, 2.5 * n ** (1 / 3), 2 * horizon), n / 2))
