"""Does something happen as often as it should? Tests of rates that hold for rare hits and for panels.

Where outcomes tie with a quantile, its rate is known only to lie between two shares: `least` leaves the ties
out and `most` counts them. The evidence against the `expected` rate is that of the nearer one.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import betainc, betaincc, stdtr

from fastscore.stats.cosines import overlaps, standard_errors
from fastscore.stats.inputs import Floats
from fastscore.stats.results import Result


class Rates(NamedTuple):
    """Some rates, each with its p-value and the number of independent rows that it is worth."""

    least: Floats
    most: Floats
    expected: Floats
    pvalues: Floats
    effective_n: Floats

    @property
    def nearest(self) -> Floats:
        return np.clip(self.expected, self.least, self.most)


def counted_rates(least: Floats, most: Floats, expected: Floats, n: Floats | float) -> Rates:
    """The binomial test of shares among `n` independent rows, which need not be a whole number."""
    many, few = np.clip(least, 0, 1) * n, np.clip(most, 0, 1) * n
    with np.errstate(invalid="ignore"):
        too_many = np.where(many > 0, betainc(many, n - many + 1, expected), 1.0)
        too_few = np.where(few < n, betaincc(few + 1, n - few, expected), 1.0)
    pvalues = np.minimum(1.0, 2 * np.minimum(too_many, too_few))
    return Rates(least, most, expected, pvalues, np.broadcast_to(n, pvalues.shape))


def fewest_independent(present: np.ndarray, horizon: int) -> Floats:
    """What each row of times is worth if all that can be dependent is: one for each horizon."""
    return present.sum(axis=1) / overlaps(present, horizon)


def panel_rates(least: Floats, most: Floats, expected: Floats, rows: Floats, horizon: int) -> Rates:
    """The test of each row of shares at each time, over an effective number of `rows`. NaN is a gap.

    It is a t test across times, but no surer than if all rows were independent, and no less sure than if each
    time were one row.
    """
    present = ~np.isnan(least)
    expected = np.where(present, expected, np.nan)
    low, high, rate = (np.nanmean(shares, axis=1) for shares in (least, most, expected))
    fewest = fewest_independent(present, horizon)
    independent = present.sum(axis=1) / np.nanmean(np.where(present, 1 / rows, np.nan), axis=1)

    nearer, seen = np.where((low > rate)[:, None], least, most), np.clip(rate, low, high)
    se, df = standard_errors(nearer - expected, horizon, persistent=False)
    with np.errstate(divide="ignore", invalid="ignore"):
        # Shared shocks bring hits in bursts. A sample without one has both too few hits and too small a
        # standard error, so a shortfall of hits, or of misses, is measured on a log scale.
        rare, rare_seen = np.minimum(rate, 1 - rate), np.where(rate < 0.5, seen, 1 - seen)
        is_short = rare_seen < rare
        distance = np.where(is_short, rare_seen * np.log(rare / rare_seen), rare_seen - rare)
        # Nor is its variance known from more times than those that hold the hits.
        hits = np.where((rate < 0.5)[:, None], nearer, 1 - nearer)
        bursts = np.nansum(hits, axis=1) ** 2 / np.nansum(hits**2, axis=1)
        across_times = 2 * stdtr(np.where(is_short, np.minimum(df, bursts), df), -distance / se)
        worth = np.clip(np.nan_to_num(seen * (1 - seen) / se**2), fewest, independent)
    at_best = counted_rates(low, high, rate, independent).pvalues
    at_worst = counted_rates(low, high, rate, fewest).pvalues
    return Rates(low, high, rate, np.fmin(at_worst, np.maximum(across_times, at_best)), worth)


def share_band(expected: Floats, n: Floats, level: float = 0.95) -> Floats:
    """The lower and upper limits that a share among `n` independent rows stays within."""
    trials = np.ceil(n)
    return np.array(stats.binom.interval(level, trials, np.clip(expected, 0, 1))) / trials


def joint_test(rates: Rates, n: int, horizon: int) -> Result:
    """One p-value by Simes' rule, which suits rates that move together, as those of neighbouring levels do.

    The statistic is the excess of the rate with the smallest p-value.
    """
    order = np.argsort(rates.pvalues)
    pvalue = np.min(rates.pvalues[order] * len(order) / np.arange(1, len(order) + 1))
    return Result(statistic=(rates.nearest - rates.expected)[order[0]], pvalue=pvalue, n=n, horizon=horizon)
