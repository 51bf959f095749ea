"""The calibration of quantile forecasts, level by level.

Quantiles of a count tie with the outcome, so the PIT is not uniform between two levels. What a right forecast
does promise is P(y < q) <= level <= P(y <= q).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from fastscore.stats.calibration.batteries import Battery, battery_of, moment_tests, uneven_correlograms
from fastscore.stats.calibration.panels import too_short_a_panel
from fastscore.stats.calibration.rates import (
    Rates,
    counted_rates,
    fewest_independent,
    joint_test,
    panel_rates,
    share_band,
)
from fastscore.stats.cosines import overlaps
from fastscore.stats.inputs import Floats, sums_by
from fastscore.stats.results import Record, untested

# With more ties at a level than this, even a right forecast's PITs follow its own slow changes.
_MOST_TIES = 0.05
_FEWEST_FOR_MOMENTS = 5


class QuantileCoverage(Record):
    """For each of the `levels`, the shares of outcomes that lie `below` its quantile and `at_most` at it.

    A right forecast has the level between the two. `pvalues` test that, each by itself, and `band` has the
    limits that a right forecast's share stays within 19 times in 20. Both are NaN for too short a panel.
    """

    levels: Floats
    below: Floats
    at_most: Floats
    pvalues: Floats
    effective_n: Floats
    n: int

    @property
    def nearest(self) -> Floats:
        """The shares, with ties counted as far as they bring them to the level."""
        return np.clip(self.levels, self.below, self.at_most)

    @property
    def band(self) -> Floats:
        return share_band(self.levels, self.effective_n)


class Placed(NamedTuple):
    """Outcomes, each at a time step and between a `lower` and an `upper` level, with their `weight`."""

    steps: NDArray[np.intp]
    lower: Floats
    upper: Floats
    weight: Floats


def level_battery(
    levels: Floats, placed: Placed, pit: Floats, rows: Floats | None, horizon: int, n: int
) -> tuple[Battery, QuantileCoverage]:
    """The default tests of `n` quantile forecasts, and their coverage.

    `pit` is the mean PIT at each time step, and `rows` the effective number of rows there if it is a panel.
    """
    present = ~np.isnan(pit)
    times = int(present.sum())
    below, at_most = _shares(levels, placed._replace(steps=np.zeros_like(placed.steps)), 1)
    reason = "" if rows is None else too_short_a_panel(times, horizon)
    if rows is None:
        equal = Placed(np.zeros_like(placed.steps), placed.lower, placed.upper, np.ones(len(placed.steps)))
        least, most = _shares(levels, equal, 1)
    else:
        least, most = _shares(levels, placed, len(pit))

    def rates(least: Floats, most: Floats, expected: Floats) -> Rates:
        if rows is None:
            return counted_rates(
                least[:, 0], most[:, 0], expected, fewest_independent(present[None], horizon)
            )
        return panel_rates(least, most, expected[:, None], rows, horizon)

    # A shock that all rows share moves every level, but cancels between the two ends of an interval.
    low = np.arange(len(levels) // 2)
    high = len(levels) - 1 - low
    found = {"levels": rates(least, most, levels)}
    if len(low):
        found["intervals"] = rates(
            least[high] - most[low], most[high] - least[low], levels[high] - levels[low]
        )
    tests = {
        name: untested(times, horizon, reason) if reason else joint_test(own, times, horizon)
        for name, own in found.items()
    }
    if rows is None and len(levels) >= _FEWEST_FOR_MOMENTS:
        means, squares = _score_moments(levels, least[:, 0], most[:, 0])
        pooled = moment_tests(means, squares, times, overlaps(present[None], horizon), horizon)
        tests |= {name: own[0] for name, own in pooled.items()}
    if (at_most - below).max() > _MOST_TIES:
        tests["correlogram"] = untested(times, horizon, "too many outcomes tie with a quantile")
    else:
        centred = pit[None] - 0.5
        tests["correlogram"] = uneven_correlograms({1: centred, 2: centred**2}, horizon)[0]
    unknown = np.full(len(levels), np.nan)
    return battery_of(tests, times, horizon), QuantileCoverage(
        levels=levels,
        below=below[:, 0],
        at_most=at_most[:, 0],
        pvalues=unknown if reason else found["levels"].pvalues,
        effective_n=unknown if reason else found["levels"].effective_n,
        n=n,
    )


def _score_moments(levels: Floats, least: Floats, most: Floats) -> list[tuple[Floats, Floats]]:
    """The least and the most that the normal scores' mean, and their mean square, can be given the ties.

    An outcome between two levels counts as the mean of a standard normal between them.
    """
    z = ndtri(levels)
    density, widths = np.exp(-z * z / 2) / np.sqrt(2 * np.pi), np.diff(levels, prepend=0, append=1)
    bounds = []
    for start, integral in ((0.0, -density), (1.0, -z * density)):
        between = start + np.diff(integral, prepend=0, append=0) / widths
        ends = -np.diff(between) * np.stack([least, most])
        bounds.append((between[-1:] + ends.min(axis=0).sum(), between[-1:] + ends.max(axis=0).sum()))
    return bounds


def _shares(levels: Floats, placed: Placed, length: int) -> tuple[Floats, Floats]:
    """For each level and time step, the shares of outcomes below the quantile and at most at it.

    An outcome whose forecast lacks a level counts as a tie with it, unless its neighbours settle the matter.
    """

    def running(first_level: NDArray[np.intp]) -> Floats:
        sums = sums_by(first_level * length + placed.steps, placed.weight, (len(levels) + 1) * length)
        totals = np.cumsum(sums.reshape(-1, length), axis=0)
        return totals[:-1] / np.where(totals[-1] > 0, totals[-1], np.nan)

    return running(np.searchsorted(levels, placed.upper)), running(
        np.searchsorted(levels, placed.lower, "right")
    )
