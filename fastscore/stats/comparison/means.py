"""The mean of a serially dependent series, and how far to trust it."""

import math

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from fastscore.stats.comparison.losses import unit_of
from fastscore.stats.covariance import KERNELS, long_run_covariance
from fastscore.stats.inputs import Floats, check_choice, present_rows, whole_number
from fastscore.stats.results import Record, Untestable

NOT_POSITIVE = "the rectangular long-run variance was not positive, so Bartlett weights were used"


class Mean(Record):
    """(mean - its expectation) / se follows Student's t with `df`, or the normal if that is None."""

    mean: float
    se: float
    df: int | None
    kernel: str
    lags: int
    note: str = ""

    def cdf(self, statistic: float) -> float:
        return ndtr(statistic) if self.df is None else stdtr(self.df, statistic)

    def interval(self, level: float) -> tuple[float, float]:
        tail = (1 - level) / 2
        half_width = -self.se * float(ndtri(tail) if self.df is None else stdtrit(self.df, tail))
        return self.mean - half_width, self.mean + half_width


def choose_kernel(kernel: str | None, lags: int | None) -> str:
    """The kernel that the two options call for, after checking them."""
    if lags is not None:
        whole_number("lags", lags, at_least=0)
    if kernel is None:
        return "rectangular" if lags is None else "bartlett"
    check_choice("kernel", kernel, KERNELS)
    return kernel


def count_times(series: Floats, horizon: int) -> int:
    """How many times are no gap; they must outnumber the horizon."""
    n = np.count_nonzero(present_rows(series, at_least=2))
    if horizon >= n:
        raise Untestable(f"too few rows: a horizon of {horizon} needs more than the {n} times found")
    return int(n)


def estimate_mean(
    series: Floats, *, horizon: int, kernel: str, lags: int | None = None, small_sample: bool = True
) -> Mean:
    """The mean of a finite series with gaps, and its standard error from the long-run variance."""
    n = count_times(series, horizon)
    unit = unit_of(series)
    scaled = series / unit
    if lags is None:
        lags = _bandwidth(scaled, horizon) if kernel == "quadratic_spectral" else horizon - 1
    elif lags >= n:
        raise Untestable(f"too few rows: {lags} lags need more than the {n} times found")

    note = ""
    variance = long_run_covariance(scaled, kernel=kernel, lags=lags).item()
    # With every lag at full weight the estimate is exactly zero, give or take rounding.
    if kernel == "rectangular" and lags and variance <= 1e-12 * np.nanvar(scaled):
        kernel, note = "bartlett", NOT_POSITIVE
        variance = long_run_covariance(scaled, kernel=kernel, lags=lags).item()

    df = None
    if small_sample:
        retained, df = _small_sample(n, horizon, kernel, lags)
        variance /= retained
    se = math.sqrt(max(variance, 0.0) / n)
    return Mean(mean=np.nanmean(scaled) * unit, se=se * unit, df=df, kernel=kernel, lags=lags, note=note)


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
