"""Histograms of the PIT, with the bands that an ideal forecast stays within."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from scipy.special import chdtrc

from fastscore.columns.precision import on_marks
from fastscore.scoring.alignment import by_label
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
from fastscore.stats.results import Result, common_fields, or_reason, untested
from fastscore.summaries.pit_histogram import spread_over_bins

_FEWEST_TIMES = 8
_UNWEIGHTED, _ONE_GROUP = np.empty(0), np.empty(0, np.int32)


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
        return misplaced_share(self.shares)

    @property
    def band(self) -> Floats:
        return self._band(self.level)

    @property
    def simultaneous_band(self) -> Floats:
        return self._band(1 - (1 - self.level) / len(self.counts))

    def _band(self, level: float) -> Floats:
        trials = np.ceil(self.effective_n)
        return np.array(stats.binom.interval(level, trials, 1 / len(self.counts))) * (self.n / trials)


def misplaced_share(shares: Floats) -> float:
    """The share of the rows that would have to move to make a histogram flat."""
    return float(np.abs(shares - 1 / len(shares)).sum() / 2)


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
    values = on_marks(values, np.arange(1, bins) / bins)
    n = int(present_rows(values).sum())
    test = or_reason(partial(pearson, values, values, bins, horizon), n, horizon)
    return series_histogram(values, values, bins, test, level=level)


@by_label("lower", "upper")
def nonrandomized_histogram(
    lower: ArrayLike, upper: ArrayLike, *, bins: int = 10, level: float = 0.95, horizon: int = 1
) -> PitHistogram:
    """Spread each row evenly over its PIT interval [F(y-), F(y)] (Czado, Gneiting and Held 2009).

    Such counts vary less than a multinomial's, so the bands are on the wide side and there is no test.
    """
    lower, upper = as_probabilities("lower", lower), as_probabilities("upper", upper)
    check_lengths(lower=lower, upper=upper)
    refuse("lower", lower, lower > upper, "not exceed upper")
    bins, horizon = whole_number("bins", bins, at_least=2), whole_number("horizon", horizon)
    no_test = untested(len(lower), horizon, "rows are spread over bins: test the randomized PIT")
    return series_histogram(lower, upper, bins, no_test, level=level)


def pearson(lower: Floats, upper: Floats, bins: int, horizon: int) -> Result:
    """Pearson's test that all bins are equally likely."""

    def test(lower: Floats, upper: Floats) -> Result:
        present = present_rows(lower, upper, at_least=2 * bins)
        n = int(present.sum())
        counts = spread_rows(lower[present], upper[present], bins)
        statistic = np.sum((counts - n / bins) ** 2) / (n / bins)
        return Result(statistic=statistic, pvalue=chdtrc(bins - 1, statistic), n=n, df=bins - 1, bins=bins)

    return at_horizon(test, horizon, lower, upper)


def spread_rows(
    lower: Floats,
    upper: Floats,
    bins: int,
    weights: Floats = _UNWEIGHTED,
    codes: np.ndarray = _ONE_GROUP,
    groups: int = 1,
) -> Floats:
    """The weight in each bin for each of `groups`; `codes` gives each row's."""
    totals = np.zeros((groups, bins))
    spread_over_bins(lower, upper, weights, codes.astype(np.int32), totals, np.zeros(totals.shape))
    return totals


def series_histogram(
    lower: Floats, upper: Floats, bins: int, test: Result, *, level: float, weights: Floats | None = None
) -> PitHistogram:
    """The histogram of one PIT interval at each time, around its `test`."""
    present = present_rows(lower, upper)
    n, independent = int(present.sum()), test.horizon == 1 and weights is None
    rows = (lower[present], upper[present], bins, _UNWEIGHTED if weights is None else weights[present])
    totals = spread_rows(*rows) if independent else spread_rows(*rows, np.flatnonzero(present), len(present))
    return histogram_of(totals, test, n=n, level=level, independent=independent)


def histogram_of(
    totals: Floats, test: Result, *, n: int, level: float, independent: bool = False
) -> PitHistogram:
    """The histogram of `n` rows, from their weight in each bin at each time."""
    shares = totals.sum(axis=0) / totals.sum()
    inflation = np.ones(len(shares)) if independent else _inflation(totals, shares, n, test.horizon)
    return PitHistogram(
        **common_fields(test, n=n, bins=len(shares)),
        counts=np.round(n * shares, 9),  # whole counts stay whole
        level=fraction("level", level),
        effective_n=n / inflation,
    )


def _inflation(totals: Floats, shares: Floats, n: int, horizon: int) -> Floats:
    """How much more each bin's share varies than that of n independent rows would."""
    weights, total = totals.sum(axis=1), totals.sum()
    times = np.count_nonzero(weights)
    if times < _FEWEST_TIMES * horizon:
        return np.full(len(shares), np.nan)
    ratios = np.ones(len(shares))
    for number in np.flatnonzero((shares > 0) & (shares < 1)):
        share = shares[number]
        deviations = (totals[:, number] - share * weights) / total
        variance = (
            len(totals) * long_run_covariance(deviations, kernel="rectangular", lags=horizon - 1).item()
        )
        ratios[number] = variance * times / (times - 1) / (share * (1 - share) / n)
    # Mirror bins are alike under an ideal forecast, and two estimates are steadier than one.
    return np.clip((ratios + ratios[::-1]) / 2, 1.0, n)
