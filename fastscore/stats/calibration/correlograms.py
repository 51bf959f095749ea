"""Serial dependence in the PIT and its powers (Diebold, Gunther and Tay 1998)."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, ndtri

from fastscore.stats.calibration.pits import as_pits
from fastscore.stats.inputs import Floats, fraction, present_rows, whole_number
from fastscore.stats.overlap import CombinedResult, at_horizon, bonferroni
from fastscore.stats.results import Result, Untestable, or_reason, summary_of

_FEWEST_ROWS = 10
# PITs lie in [0, 1], so what varies by less than this varies by rounding alone.
_CONSTANT = 1e-12


class Correlogram(CombinedResult):
    """One row of `acf` and `band`, and one Ljung-Box test in `parts`, for each of `powers`.

    Column j is lag j + 1. An ideal forecast stays within +-`band` from lag `horizon` on. Both are NaN where
    there is nothing to correlate: at lags that the gaps leave no pair for, and for a constant power.
    """

    powers: tuple[int, ...]
    acf: Floats
    band: Floats

    @property
    def statistics(self) -> Floats:
        return np.array([part.statistic for part in self.parts])


def correlogram(
    pit: ArrayLike | None = None,
    *,
    z: ArrayLike | None = None,
    powers: Sequence[int] = (1, 2, 3, 4),
    lags: int | None = None,
    level: float = 0.95,
    horizon: int = 1,
) -> Correlogram:
    """Autocorrelations of (PIT - its mean)^power: missed dynamics in the mean, variance, skew and tails.

    `lags` is min(10, n / 5) by default, and counts on from the last lag that overlaps. With `horizon` above 1
    the tests run on sub-series, so they ask whether dependence outlasts the overlap.
    """
    values = as_pits(pit, z)
    powers = tuple(whole_number("a power", power) for power in powers)
    if not powers:
        raise ValueError("powers must not be empty")
    centred = values - values[present_rows(values, at_least=_FEWEST_ROWS)].mean()
    return correlogram_of(
        {power: centred**power for power in powers}, lags=lags, level=level, horizon=horizon, robust=False
    )


def correlogram_of(
    series: dict[int, Floats], *, lags: int | None, level: float, horizon: int, robust: bool
) -> Correlogram:
    """The correlogram of some `series` with the same gaps. If `robust`, their variance may change in time."""
    horizon, quantile = whole_number("horizon", horizon), ndtri((1 + fraction("level", level)) / 2)
    first = next(iter(series.values()))
    n = int(present_rows(first, at_least=_FEWEST_ROWS).sum())
    if np.nanmax(first) - np.nanmin(first) < _CONSTANT:
        raise Untestable("the PIT is constant, so it has no autocorrelations")
    shown = horizon - 1 + (_default_lags(n) if lags is None else whole_number("lags", lags))
    if shown >= len(first):
        raise Untestable(f"too few rows: {len(first)} time steps for lags up to {shown}")

    # A step of a sub-series spans `horizon` lags.
    test = partial(_ljung_box, lags=-((horizon - 1 - shown) // horizon), robust=robust)
    parts = [or_reason(partial(at_horizon, test, horizon, values), n, horizon) for values in series.values()]
    estimates = [_autocorrelations(values, shown, robust) for values in series.values()]
    acf, pairs = np.moveaxis(np.array(estimates), 1, 0)
    # Bartlett's formula: correlation within the overlap widens the band beyond it.
    widening = 1 + 2 * np.nansum(acf[:, : horizon - 1] ** 2, axis=1, keepdims=True)
    return Correlogram(
        **summary_of(bonferroni(parts, n=n, horizon=horizon), lags=shown),
        parts=tuple(parts),
        powers=tuple(series),
        acf=acf,
        band=quantile * np.sqrt(widening * pairs) / n,
    )


def _default_lags(n: int) -> int:
    return min(10, n // 5)


def _autocorrelations(values: Floats, lags: int, robust: bool) -> tuple[Floats, Floats]:
    """The autocorrelations at lags 1 to `lags`, and how many pairs of rows each is worth."""
    present = ~np.isnan(values)
    centred = np.where(present, values - values[present].mean(), 0.0)
    if np.abs(centred).max() <= _CONSTANT * np.abs(values[present]).max():
        return np.full(lags, np.nan), np.full(lags, np.nan)
    centred /= np.abs(centred).max()
    squares = centred**2
    pairs = _lag_products(present.astype(float), lags)
    if robust:  # large values that come together make the products vary more than their number suggests
        pairs = np.maximum(pairs, _lag_products(squares / squares[present].mean(), lags))
    acf = _lag_products(centred, lags) / squares.sum()
    return np.where(pairs > 0, acf, np.nan), np.where(pairs > 0, pairs, np.nan)


def _lag_products(values: Floats, lags: int) -> Floats:
    return np.array([values[lag:] @ values[:-lag] for lag in range(1, lags + 1)])


def _ljung_box(values: Floats, *, lags: int, robust: bool) -> Result:
    """Q = n (n + 2) sum_j r_j^2 / pairs_j, which is Ljung and Box's when no row is missing."""
    n = int(present_rows(values, at_least=_FEWEST_ROWS).sum())
    acf, pairs = _autocorrelations(values, lags, robust)
    # Among gaps, one or two pairs make a product that is far from normal.
    usable = (pairs > 0) & (_lag_products((~np.isnan(values)).astype(float), lags) >= _FEWEST_ROWS // 2)
    if not usable.any():
        raise Untestable(f"the series is constant, or too few of its rows lie within {lags} steps of another")
    statistic, df = n * (n + 2) * np.sum(acf[usable] ** 2 / pairs[usable]), int(usable.sum())
    return Result(statistic=statistic, pvalue=chdtrc(df, statistic), n=n, df=df, lags=lags)
