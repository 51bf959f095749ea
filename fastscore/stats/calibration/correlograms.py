"""Serial dependence in the PIT and its powers (Diebold, Gunther and Tay 1998)."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, ndtri

from fastscore.stats.calibration.pits import as_pits
from fastscore.stats.inputs import Floats, fraction, present_rows, whole_number
from fastscore.stats.overlap import CombinedResult, bonferroni, over_subseries
from fastscore.stats.results import Result, Untestable, common_fields, or_reason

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
    shown = horizon - 1 + (min(10, n // 5) if lags is None else whole_number("lags", lags))
    if shown >= len(first):
        raise Untestable(f"too few rows: {len(first)} time steps for lags up to {shown}")

    def subseries_test(values: Floats) -> Result:
        steps = -((horizon - 1 - shown) // horizon)  # each spans `horizon` lags
        return _ljung_box(_autocorrelations(values, steps, robust))

    estimates = [_autocorrelations(values, shown, robust) for values in series.values()]
    tests = [
        partial(_ljung_box, estimate)
        if horizon == 1
        else partial(over_subseries, subseries_test, horizon, values)
        for estimate, values in zip(estimates, series.values(), strict=True)
    ]
    parts = [or_reason(test, n, horizon) for test in tests]
    acf, pairs = np.array([each.acf for each in estimates]), np.array([each.worth for each in estimates])
    # Bartlett's formula: correlation within the overlap widens the band beyond it.
    widening = 1 + 2 * np.nansum(acf[:, : horizon - 1] ** 2, axis=1, keepdims=True)
    return Correlogram(
        **common_fields(bonferroni(parts, n=n, horizon=horizon), lags=shown),
        parts=tuple(parts),
        powers=tuple(series),
        acf=acf,
        band=quantile * np.sqrt(widening * pairs) / n,
    )


class _Autocorrelations(NamedTuple):
    """At lags 1, 2, ...: the estimate, its pairs of rows, and how many independent pairs they are worth."""

    acf: Floats
    pairs: Floats
    worth: Floats
    n: int


def _autocorrelations(values: Floats, lags: int, robust: bool) -> _Autocorrelations:
    times = np.flatnonzero(present_rows(values, at_least=_FEWEST_ROWS))
    n, centred = len(times), values[times] - values[times].mean()
    if np.abs(centred).max() <= _CONSTANT * np.abs(values[times]).max():
        return _Autocorrelations(np.full(lags, np.nan), np.zeros(lags), np.full(lags, np.nan), n)
    centred /= np.abs(centred).max()
    squares = centred**2
    # No product spans more than `lags` steps, so a longer gap need not be laid out in full.
    places = np.cumsum(np.minimum(np.diff(times, prepend=times[0]), lags + 1))

    def lag_products(terms: Floats | float) -> Floats:
        spaced = np.zeros(places[-1] + 1)
        spaced[places] = terms
        # Not BLAS, whose threads cost more than these sums and would change their last bits.
        return np.array([np.einsum("t,t", spaced[lag:], spaced[:-lag]) for lag in range(1, lags + 1)])

    worth = pairs = lag_products(1.0)
    if robust:  # large values that come together make the products vary more than their number suggests
        worth = np.maximum(pairs, lag_products(squares / squares.mean()))
    acf = lag_products(centred) / squares.sum()
    return _Autocorrelations(np.where(pairs > 0, acf, np.nan), pairs, np.where(pairs > 0, worth, np.nan), n)


def _ljung_box(estimate: _Autocorrelations) -> Result:
    """Q = n (n + 2) sum_j r_j^2 / pairs_j, which is Ljung and Box's when no row is missing."""
    acf, pairs, worth, n = estimate
    # Among gaps, one or two pairs make a product that is far from normal.
    usable = pairs >= _FEWEST_ROWS // 2
    if not usable.any():
        raise Untestable(f"the series is constant, or too few rows lie within {len(acf)} steps of another")
    statistic, df = n * (n + 2) * np.sum(acf[usable] ** 2 / worth[usable]), int(usable.sum())
    return Result(statistic=statistic, pvalue=chdtrc(df, statistic), n=n, df=df, lags=len(acf))
