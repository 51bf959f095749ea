"""Serial dependence in the PIT and its powers (Diebold, Gunther and Tay 1998)."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, ndtri

from fastscore.stats.calibration.pits import as_pits
from fastscore.stats.inputs import Floats, fraction, present_rows, whole_number
from fastscore.stats.overlap import CombinedResult, joint_fields, over_rows
from fastscore.stats.results import Result, Untestable, too_few, untested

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

    Each power gets a Ljung-Box test. The diagnostic is that of Diebold, Gunther and Tay (1998).

    Args:
        pit, z: the PITs in time order, or in their place the normal scores.
        level: the probability of the bands.
        horizon: how many time steps ahead the forecasts look.

    Examples:
        >>> import fastscore as fs, numpy as np
        >>> z = np.random.default_rng(0).normal(size=200)
        >>> fs.stats.correlogram(z=z, powers=[1], lags=3).acf.round(2)
        array([[ 0.06,  0.08, -0.01]])
    """
    values = as_pits(pit, z)
    powers = tuple(whole_number("a power", power) for power in powers)
    if not powers:
        raise ValueError("powers must not be empty")
    horizon, level = whole_number("horizon", horizon), fraction("level", level)
    present_rows(values, at_least=_FEWEST_ROWS)
    (result,) = correlograms_of(centred_powers(values[None], powers), lags=lags, level=level, horizon=horizon)
    if not isinstance(result, Correlogram):
        raise Untestable(result.note)
    return result


def centred_powers(pit: Floats, powers: Sequence[int] = (1, 2, 3, 4)) -> dict[int, Floats]:
    centred = pit - np.nanmean(pit, axis=1, keepdims=True)
    # Products, since a general power of a negative number is some fifty times slower.
    return {power: reduce(np.multiply, [centred] * power) for power in powers}


def correlograms_of(
    series: Mapping[int, Floats],
    *,
    horizon: int,
    lags: int | None = None,
    level: float = 0.95,
    robust: bool = False,
    corrected: bool = False,
) -> list[Result]:
    """A `Correlogram` for each row of the matrices, or a result that says why there is none.

    All rows have equally many gaps. If `robust`, their variance may change in time. `corrected` is as in
    `_ljung_box`.
    """
    first = next(iter(series.values()))
    (count, steps), n = first.shape, int(np.count_nonzero(~np.isnan(first[0])))
    shown = horizon - 1 + (min(10, n // 5) if lags is None else whole_number("lags", lags))
    if n < _FEWEST_ROWS:
        return [untested(n, horizon, too_few(n, _FEWEST_ROWS))] * count
    if shown >= steps:
        return [untested(n, horizon, f"too few rows: {steps} time steps for lags up to {shown}")] * count

    stacked = np.stack(list(series.values()), axis=1).reshape(-1, steps)
    estimate = _autocorrelations(stacked, shown, robust)
    spans = -((horizon - 1 - shown) // horizon)  # each lag of a sub-series spans `horizon` steps

    def test(rows: Floats) -> list[Result | str]:
        return _ljung_box(estimate if horizon == 1 else _autocorrelations(rows, spans, robust), corrected)

    tests, width = over_rows(test, horizon, stacked, n), len(series)
    # Bartlett's formula: correlation within the overlap widens the band beyond it.
    widening = 1 + 2 * np.nansum(estimate.acf[:, : horizon - 1] ** 2, axis=1, keepdims=True)
    band = ndtri((1 + level) / 2) * np.sqrt(widening * estimate.worth) / n
    constant = np.nanmax(first, axis=1) - np.nanmin(first, axis=1) < _CONSTANT

    def result(row: int) -> Result:
        if constant[row]:
            return untested(n, horizon, "the PIT is constant, so it has no autocorrelations")
        own = slice(row * width, (row + 1) * width)
        joint = joint_fields(tests[own], n=n, horizon=horizon, lags=shown)
        return Correlogram(**joint, powers=tuple(series), acf=estimate.acf[own], band=band[own])

    return [result(row) for row in range(count)]


class _Autocorrelations(NamedTuple):
    """By series and lag: the estimate, its pairs of rows, and how many independent pairs they are worth."""

    acf: Floats
    pairs: Floats
    worth: Floats
    n: np.ndarray


def _autocorrelations(series: Floats, lags: int, robust: bool) -> _Autocorrelations:
    present = ~np.isnan(series)
    n, values = present.sum(axis=1), np.where(present, series, 0.0)
    centred = (values - (values.sum(axis=1) / np.maximum(n, 1))[:, None]) * present
    size = np.abs(centred).max(axis=1)
    varies = size > _CONSTANT * np.abs(values).max(axis=1)
    centred /= np.where(varies, size, np.inf)[:, None]
    total = np.where(varies, np.einsum("kt,kt->k", centred, centred), 1.0)[:, None]

    def lag_products(terms: Floats) -> Floats:
        # Not BLAS, whose threads cost more than these sums and would change their last bits.
        sums = [np.einsum("kt,kt->k", terms[:, lag:], terms[:, :-lag]) for lag in range(1, lags + 1)]
        return np.stack(sums, axis=1)

    worth = pairs = lag_products(present[: 1 if present.all() else None].astype(float)) * varies[:, None]
    if robust:  # large values that come together make the products vary more than their number suggests
        worth = np.maximum(pairs, lag_products(centred**2 * (n[:, None] / total)))
    acf = lag_products(centred) / total
    return _Autocorrelations(np.where(pairs > 0, acf, np.nan), pairs, np.where(pairs > 0, worth, np.nan), n)


def _ljung_box(estimate: _Autocorrelations, corrected: bool) -> list[Result | str]:
    """Q = n (n + 2) sum_j r_j^2 / pairs_j, which is Ljung and Box's when no row is missing.

    In a short series Q varies more than its chi-square, since the lags share their rows. If `corrected`, it
    is referred to a scaled chi-square with that variance.
    """
    acf, pairs, worth, counts = estimate
    # Among gaps, one or two pairs make a product that is far from normal.
    usable, lags = pairs >= _FEWEST_ROWS // 2, acf.shape[1]
    statistics = counts * (counts + 2.0) * np.where(usable, acf**2 / worth, 0.0).sum(axis=1)
    dfs = usable.sum(axis=1)
    unusable = f"the series is constant, or too few rows lie within {lags} steps of another"
    scale = 1 + corrected * 2 * (dfs - 1) / np.maximum(counts, _FEWEST_ROWS)
    columns = (statistics, chdtrc(np.maximum(dfs, 1) / scale, statistics / scale), counts, dfs)
    return [
        too_few(n, _FEWEST_ROWS)
        if n < _FEWEST_ROWS
        else Result(statistic=statistic, pvalue=pvalue, n=n, df=df, lags=lags)
        if df
        else unusable
        for statistic, pvalue, n, df in zip(*(column.tolist() for column in columns), strict=True)
    ]
