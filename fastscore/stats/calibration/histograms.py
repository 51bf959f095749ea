"""Histograms of the PIT, with the bands that an ideal forecast stays within."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from fastscore.columns.precision import on_marks
from fastscore.scoring.alignment import by_label
from fastscore.stats.calibration.pits import as_pits
from fastscore.stats.calibration.rates import share_band
from fastscore.stats.inputs import (
    Floats,
    as_probabilities,
    check_lengths,
    fraction,
    present_rows,
    refuse,
    whole_number,
)
from fastscore.stats.overlap import at_horizon, only_result
from fastscore.stats.results import Result, common_fields, or_reason, too_few, untested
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
        return self.n * share_band(np.array(1 / len(self.counts)), self.effective_n, level)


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

    With `horizon` above 1 the bands widen for the overlap, and the test runs on sub-series. The result has
    the `counts`, a `band` for each bar, a `simultaneous_band`, and Pearson's test.

    Args:
        pit, z: the PITs in time order, or in their place the normal scores.
        bins, level: the number of equal bins, and the probability of the bands.
        horizon: how many time steps ahead the forecasts look.

    Examples:
        >>> import fastscore as fs, numpy as np
        >>> z = np.random.default_rng(0).normal(size=200)
        >>> fs.stats.pit_histogram(z=2 * z, bins=5).shares.round(3)  # too narrow a forecast gives a U
        array([0.34 , 0.11 , 0.095, 0.125, 0.33 ])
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

    Args:
        lower, upper: the ends of each row's interval, as `pit_interval` gives them.
        bins, level: the number of equal bins, and the probability of the bands.
        horizon: how many time steps ahead the forecasts look.

    Examples:
        >>> import fastscore as fs
        >>> fs.stats.nonrandomized_histogram([0, 0.5], [1, 0.75], bins=4).counts.round(2)
        array([0.25, 0.25, 1.25, 0.25])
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
        return only_result(
            pearson_rows(spread_rows(lower[present], upper[present], bins), int(present.sum()))
        )

    return at_horizon(test, horizon, lower, upper)


def pearson_rows(counts: Floats, n: int) -> list[Result | str]:
    """Pearson's test of each row of `counts`, which all add up to `n`; or why there is none."""
    bins = counts.shape[1]
    if n < 2 * bins:
        return [too_few(n, 2 * bins)] * len(counts)
    statistics = np.sum((counts - n / bins) ** 2, axis=1) / (n / bins)
    return [
        Result(statistic=statistic, pvalue=pvalue, n=n, df=bins - 1, bins=bins)
        for statistic, pvalue in zip(statistics.tolist(), chdtrc(bins - 1, statistics).tolist(), strict=True)
    ]


def row_counts(lower: Floats, upper: Floats, bins: int) -> Floats:
    """The histogram of each row of PIT intervals without gaps."""
    count, n = lower.shape
    return spread_rows(lower.ravel(), upper.ravel(), bins, codes=np.arange(count).repeat(n), groups=count)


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
    if independent:
        return counted_histogram(spread_rows(*rows)[0], test, n=n, level=level)
    return histogram_of(spread_rows(*rows, np.flatnonzero(present), len(present)), test, n=n, level=level)


def histogram_of(totals: Floats, test: Result, *, n: int, level: float) -> PitHistogram:
    """The histogram of `n` rows, from their weight in each bin at each time."""
    shares = totals.sum(axis=0) / totals.sum()
    inflation = _inflation(totals, shares, n, test.horizon)
    return counted_histogram(n * shares, test, n=n, level=level, inflation=inflation)


def counted_histogram(
    counts: Floats, test: Result, *, n: int, level: float, inflation: Floats | float = 1.0
) -> PitHistogram:
    """The histogram of `n` rows, whose counts vary `inflation` times as much as independent ones would."""
    return PitHistogram(
        **common_fields(test, n=n, bins=len(counts)),
        counts=counts.round(9),  # whole counts stay whole
        level=fraction("level", level),
        effective_n=np.full(len(counts), n / inflation),
    )


def _inflation(totals: Floats, shares: Floats, n: int, horizon: int) -> Floats:
    """How much more each bin's share varies than that of n independent rows would."""
    weights, total = totals.sum(axis=1), totals.sum()
    times = np.count_nonzero(weights)
    if times < _FEWEST_TIMES * horizon:
        return np.full(len(shares), np.nan)
    deviations = (totals - shares * weights[:, None]) / total
    variance = np.einsum("tb,tb->b", deviations, deviations)
    for lag in range(1, horizon):
        variance += 2 * np.einsum("tb,tb->b", deviations[lag:], deviations[:-lag])
    binomial = shares * (1 - shares) / n
    ratios = np.divide(variance * times / (times - 1), binomial, out=np.ones(len(shares)), where=binomial > 0)
    # Mirror bins are alike under an ideal forecast, and two estimates are steadier than one.
    return np.clip((ratios + ratios[::-1]) / 2, 1.0, n)
