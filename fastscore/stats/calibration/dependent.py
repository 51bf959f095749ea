"""Tests that PITs are uniform which estimate their serial dependence, and so use every row at any horizon."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from fastscore.stats.calibration.pits import as_pits
from fastscore.stats.covariance import long_run_covariance
from fastscore.stats.inputs import Floats, present_rows, settle_seed, whole_number
from fastscore.stats.regression import wald_statistic
from fastscore.stats.results import Result, Untestable, common_fields

_FEWEST_ROWS = 10
_GRID = np.arange(1001) / 1000


class KnueppelResult(Result):
    """The bandwidths, or Bartlett lags, of the odd and of the even moments; `lags` is the larger."""

    moments: int
    bandwidth_odd: int
    bandwidth_even: int


class RossiSekhposyanResult(Result):
    """The test of max |P|, and in `mean_square` that of mean P^2. `lags` is the block length."""

    mean_square: Result
    draws: int


def knueppel(
    pit: ArrayLike | None = None,
    *,
    z: ArrayLike | None = None,
    moments: int = 2,
    lags: int | None = None,
    horizon: int = 1,
) -> KnueppelResult:
    """Test the first 2 or 4 raw moments of the standardized PIT against a uniform's (Knueppel 2015).

    The covariance uses the quadratic spectral kernel with Andrews' bandwidth, which adapts to any `horizon`,
    or Bartlett weights if `lags` is given. A large bias inflates that covariance and can hide itself, so
    always run `subseries` too.

    Args:
        pit, z: the PITs in time order, or in their place the normal scores.
        moments: 2 or 4.

    Examples:
        >>> import fastscore as fs, numpy as np
        >>> z = np.random.default_rng(0).normal(size=200)
        >>> print(f"{fs.stats.knueppel(z=1.2 * z).pvalue:.3f}")
        0.017
    """
    if moments not in (2, 4):
        raise ValueError(f"moments must be 2 or 4, not {moments!r}")
    horizon = whole_number("horizon", horizon)
    s = np.sqrt(12) * (as_pits(pit, z) - 0.5)
    present = present_rows(s, at_least=max(_FEWEST_ROWS, 2 * horizon))
    if np.ptp(s[present]) == 0:
        raise Untestable("the PIT is constant, so its moments have no variance")
    n, statistic, bandwidths = int(present.sum()), 0.0, []
    # Odd and even moments are uncorrelated under the null, so each block has its own covariance.
    for terms in ((s, s**3), (s**2 - 1, s**4 - 9 / 5)):
        block = np.column_stack(terms[: moments // 2])
        bandwidths.append(_andrews_bandwidth(block, n) if lags is None else lags)
        kernel = "quadratic_spectral" if lags is None else "bartlett"
        covariance = long_run_covariance(block, kernel=kernel, lags=bandwidths[-1], centred=False)
        statistic += wald_statistic(block[present].mean(axis=0), covariance / (n - 1))
    return KnueppelResult(
        statistic=statistic,
        pvalue=chdtrc(moments, statistic),
        n=n,
        df=moments,
        horizon=horizon,
        lags=max(bandwidths),
        moments=moments,
        bandwidth_odd=bandwidths[0],
        bandwidth_even=bandwidths[1],
    )


def _andrews_bandwidth(block: Floats, n: int) -> int:
    """Andrews' (1991) rule for the quadratic spectral kernel, from an AR(1) fit of each column."""
    rows = np.flatnonzero(~np.isnan(block[:, 0]))
    # A series seen only every k-th step is fitted at that spacing, and its bandwidth stretched to match.
    spacing = int(np.median(np.diff(rows)))
    paired = np.diff(rows) <= spacing
    later, earlier = block[rows[1:][paired]], block[rows[:-1][paired]]
    with np.errstate(divide="ignore", invalid="ignore"):
        slope = np.sum(later * earlier, axis=0) / np.sum(earlier**2, axis=0)
        weight = np.sum((later - slope * earlier) ** 2, axis=0) ** 2 / (1 - slope) ** 4
        ratio = np.sum(4 * slope**2 * weight / (1 - slope) ** 4) / weight.sum()
    if not np.isfinite(ratio):
        raise Untestable("a moment of the PIT follows exactly from its previous value, so no bandwidth fits")
    return spacing * math.ceil(1.3221 * (n * ratio) ** 0.2)


def rossi_sekhposyan(
    pit: ArrayLike | None = None,
    *,
    z: ArrayLike | None = None,
    horizon: int = 1,
    block: int | None = None,
    draws: int = 999,
    seed: int | None = None,
) -> RossiSekhposyanResult:
    """Rossi and Sekhposyan's (2019) block bootstrap test of P(r) = sqrt(n) (share of PITs <= r, less r).

    `block` is max(n^(1/3), 2 horizon) by default. Under overlap the test rejects too often: prefer
    `calibration_tests`.

    Args:
        pit, z: the PITs in time order, or in their place the normal scores.
        horizon: how many time steps ahead the forecasts look.
        draws, seed: the number of bootstrap samples, and what makes them repeatable.

    Examples:
        >>> import fastscore as fs, numpy as np
        >>> z = np.random.default_rng(0).normal(size=200)
        >>> print(f"{fs.stats.rossi_sekhposyan(z=z + 0.5, draws=99, seed=1).statistic:.2f}")
        3.14
    """
    values = as_pits(pit, z)
    horizon, draws = whole_number("horizon", horizon), whole_number("draws", draws)
    n = int(present_rows(values, at_least=_FEWEST_ROWS).sum())
    block = max(int(np.cbrt(n)), 2 * horizon) if block is None else whole_number("block", block)
    present_rows(values, at_least=2 * block)
    process = EmpiricalProcess(values, block)
    seed = settle_seed(seed)
    generator = np.random.default_rng(seed)
    resampled = [process.resampled(generator.standard_normal(len(values) - block + 1)) for _ in range(draws)]
    pvalues = (1 + np.sum(np.array(resampled) >= process.observed, axis=0)) / (draws + 1)
    largest, mean_square = (
        Result(statistic=statistic, pvalue=pvalue, n=n, horizon=horizon, lags=block, seed=seed)
        for statistic, pvalue in zip(process.observed, pvalues, strict=True)
    )
    return RossiSekhposyanResult(**common_fields(largest), mean_square=mean_square, draws=draws)


class EmpiricalProcess:
    """The statistics (max |P|, mean P^2) of some PITs, as observed and under one bootstrap draw."""

    def __init__(self, pit: Floats, block: int) -> None:
        self.block, self.present = block, ~np.isnan(pit)
        self.cells = np.searchsorted(_GRID, pit[self.present])
        self.n = len(self.cells)
        self.cdf = np.bincount(self.cells, minlength=len(_GRID)).cumsum() / self.n
        self.observed = self._statistics(np.sqrt(self.n) * (self.cdf - _GRID))

    def resampled(self, multipliers: Floats) -> Floats:
        """`multipliers` holds a standard normal for each block of consecutive time steps."""
        weights = np.convolve(multipliers, np.ones(self.block))[self.present]
        below = np.bincount(self.cells, weights, minlength=len(_GRID)).cumsum()
        return self._statistics((below - weights.sum() * self.cdf) / np.sqrt(self.n * self.block))

    @staticmethod
    def _statistics(process: Floats) -> Floats:
        return np.array([np.abs(process).max(), np.mean(process**2)])
