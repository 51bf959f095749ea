"""Histograms of the PIT, with the bands that an ideal forecast stays within."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from scipy.special import chdtrc

from fastscore.stats.calibration.pits import as_pits
from fastscore.stats.covariance import long_run_covariance
from fastscore.stats.inputs import (
    Floats,
    as_probabilities,
    check_lengths,
    fraction,
    present_rows,
    refuse,
    whole_number,
)
from fastscore.stats.overlap import at_horizon
from fastscore.stats.results import Result, Untestable, or_reason, summary_of, untested

_FEWEST_TIMES = 8


class PitHistogram(Result):
    """`counts` in equal bins [a, b), the last one closed, and Pearson's test that they are equal.

    The rows of `band` are the lower and upper limit for each count at `level`; `simultaneous_band` holds all
    the counts at once. `effective_n` is how many independent rows each bin's count is worth. It and the bands
    are NaN if dependent rows cover too few times to tell.
    """

    counts: Floats
    level: float
    effective_n: Floats

    @property
    def edges(self) -> Floats:
        return np.arange(len(self.counts) + 1) / len(self.counts)

    @property
    def shares(self) -> Floats:
        return self.counts / self.n

    @property
    def density(self) -> Floats:
        return self.shares * len(self.counts)

    @property
    def misplaced(self) -> float:
        """The share of the rows that would have to move to make the histogram flat."""
        return float(np.abs(self.shares - 1 / len(self.counts)).sum() / 2)

    @property
    def band(self) -> Floats:
        return self._band(self.level)

    @property
    def simultaneous_band(self) -> Floats:
        return self._band(1 - (1 - self.level) / len(self.counts))

    def _band(self, level: float) -> Floats:
        trials = np.ceil(self.effective_n)
        return np.array(stats.binom.interval(level, trials, 1 / len(self.counts))) * (self.n / trials)


def pit_histogram(
    pit: ArrayLike | None = None,
    *,
    z: ArrayLike | None = None,
    bins: int = 10,
    level: float = 0.95,
    horizon: int = 1,
) -> PitHistogram:
    """The histogram of continuous or randomized PITs.

    With `horizon` above 1 the bands widen for the overlap, and the test runs on sub-series.
    """
    values, bins = as_pits(pit, z), whole_number("bins", bins, at_least=2)
    n = int(present_rows(values).sum())
    test = or_reason(partial(pearson, values, bins, horizon), n, horizon)
    return histogram_of(bin_shares(values, values, bins), test, n=n, level=level)


def nonrandomized_histogram(
    lower: ArrayLike, upper: ArrayLike, *, bins: int = 10, level: float = 0.95, horizon: int = 1
) -> PitHistogram:
    """Spread each row evenly over its PIT interval [F(y-), F(y)] (Czado, Gneiting and Held 2009).

    Such counts vary less than a multinomial's, so the bands are on the wide side and there is no test.
    """
    lower, upper = as_probabilities("lower", lower), as_probabilities("upper", upper)
    check_lengths(lower=lower, upper=upper)
    refuse("lower", lower, lower > upper, "not exceed upper")
    n = int(present_rows(lower, upper).sum())
    no_test = untested(
        n, whole_number("horizon", horizon), "rows are spread over bins: test the randomized PIT"
    )
    return histogram_of(
        bin_shares(lower, upper, whole_number("bins", bins, at_least=2)), no_test, n=n, level=level
    )


def pearson(pit: Floats, bins: int, horizon: int) -> Result:
    def test(pit: Floats) -> Result:
        present = pit[present_rows(pit)]
        return equal_counts(
            np.bincount(np.searchsorted(np.arange(1, bins) / bins, present, "right"), None, bins)
        )

    return at_horizon(test, horizon, pit)


def equal_counts(counts: np.ndarray) -> Result:
    """Pearson's test."""
    n, bins = round(counts.sum()), len(counts)
    if n < 2 * bins:
        raise Untestable(f"too few rows: found {n}, need at least {2 * bins} for {bins} bins")
    statistic = np.sum((counts - n / bins) ** 2) / (n / bins)
    return Result(statistic=statistic, pvalue=chdtrc(bins - 1, statistic), n=n, df=bins - 1, bins=bins)


def bin_shares(lower: Floats, upper: Floats, bins: int) -> Iterator[Floats]:
    """For each bin in turn, the part of each row's interval that lies in it; NaN in a gap."""
    width = upper - lower
    point = width <= 0
    whole = np.where(np.isnan(width), np.nan, 1.0)
    width = np.where(point, 1.0, width)
    before = whole * 0
    for edge in np.arange(1, bins) / bins:
        below = np.where(point, upper < edge, np.clip(edge - lower, 0, width) / width)
        yield below - before
        before = below
    yield whole - before


def histogram_of(
    shares: Iterable[Floats], test: Result, *, n: int, level: float, weights: Floats | None = None
) -> PitHistogram:
    """The histogram of `n` rows, from each bin's share of the rows at each time, and the times' `weights`."""
    level = fraction("level", level)
    means, inflation = [], []
    for share in shares:
        present = ~np.isnan(share)
        times = int(present.sum())
        weight = np.ones(len(share)) if weights is None else weights / weights[present].mean()
        means.append(mean := np.mean(weight[present] * share[present]))
        if (test.horizon == 1 and times == n and weights is None) or not 0 < mean < 1:
            inflation.append(1.0)
        elif times < _FEWEST_TIMES * test.horizon:
            inflation.append(np.nan)
        else:
            deviations = weight * (share - mean)
            variance = long_run_covariance(deviations, kernel="rectangular", lags=test.horizon - 1).item()
            inflation.append(variance / (times - 1) / (mean * (1 - mean) / n))
    # Mirror bins are alike under an ideal forecast, and two estimates are steadier than one.
    steadier = np.maximum((np.array(inflation) + inflation[::-1]) / 2, 1.0)
    return PitHistogram(
        **summary_of(test, n=n, bins=len(means)),
        counts=np.round(n * np.array(means), 9),
        level=level,
        effective_n=n / steadier,
    )
