"""Calibration of ensembles: the outcome's rank among the members, and the parts of the CRPS."""

from functools import partial

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from fastscore.columns.arrays import list_parts, to_float64
from fastscore.columns.precision import comparable, precision_of
from fastscore.columns.types import is_list
from fastscore.scoring import feeds
from fastscore.scoring.alignment import by_label
from fastscore.stats.calibration.histograms import PitHistogram, pearson, series_histogram
from fastscore.stats.fields import case_weights, flattened
from fastscore.stats.inputs import (
    Floats,
    as_floats,
    as_series,
    check_lengths,
    present_rows,
    refuse,
    whole_number,
)
from fastscore.stats.results import Record, or_reason, untested

_VALUES_AT_ONCE = 1 << 18


class Hersbach(Record):
    """crps = reliability + potential, the CRPS that is left once the ensemble is calibrated.

    For each of the m + 1 intervals that the sorted members mark off, `widths` is its mean width and
    `frequencies` how often the outcome lay below it, which should be 0, 1/m, ..., 1 (as it is for no width).
    """

    crps: float
    reliability: float
    potential: float
    n: int
    widths: Floats
    frequencies: Floats


@by_label("y", "weights", lists=["members"], result="pooled")
def rank_histogram(
    y: ArrayLike,
    members: ArrayLike,
    *,
    level: float = 0.95,
    horizon: int = 1,
    weights: ArrayLike | None = None,
) -> PitHistogram:
    """How often the outcome takes each of the m + 1 ranks among the members of its row (Hamill 2001).

    A tie is split evenly between its ranks, which makes the test conservative. With `horizon` above 1 the
    bands widen for the overlap, and the test runs on sub-series.

    The outcomes may have any shape, with the members on one more axis, and `weights` that broadcast to it.
    The test and the bands take all cases as independent, and with unequal weights there is no test.

    Args:
        level: the probability of the bands.

    Examples:
        >>> import fastscore as fs
        >>> fs.stats.rank_histogram([0, 1.5, 5, 6], [[1, 2]] * 4).counts.round(2)
        array([1., 1., 2.])
    """
    if horizon != 1 and np.ndim(y) > 1:
        raise ValueError("horizon= is for a series in time, but y has several axes")
    y, members, weights = flattened(y, "members", members, weights, has_members=True)
    precision = min(precision_of(feeds.as_array(values)) for values in (y, members))
    y, members = (comparable(values, precision) for values in _as_ensembles(y, members))
    shares = case_weights(weights, y)
    present = present_rows(y, members, shares)
    ranks = members.shape[1] + 1
    lower = np.where(present, np.sum(members < y[:, None], axis=1) / ranks, np.nan)
    upper = (np.sum(members <= y[:, None], axis=1) + 1) / ranks
    if np.ptp(shares[present]) > 0:
        test = untested(
            int(present.sum()), whole_number("horizon", horizon), "the cases have unequal weights"
        )
        return series_histogram(lower, upper, ranks, test, level=level, weights=shares)
    test = or_reason(partial(pearson, lower, upper, ranks, horizon), int(present.sum()), horizon)
    return series_histogram(lower, upper, ranks, test, level=level)


@by_label("y", "weights", lists=["members"], result="pooled")
def hersbach(y: ArrayLike, members: ArrayLike, *, weights: ArrayLike | None = None) -> Hersbach:
    """Hersbach's (2000) decomposition of the mean CRPS of ensembles, one in each row of `members`.

    The outcomes may have any shape, with the members on one more axis, and `weights` that broadcast to it.
    The CRPS is `reliability` + `potential`.

    Examples:
        >>> import fastscore as fs
        >>> parts = fs.stats.hersbach([0.5, 3.0], [[0, 1, 2], [0, 1, 2]])
        >>> print(f"{parts.crps:.2f} {parts.reliability:.2f} {parts.potential:.2f}")
        0.97 0.28 0.69
    """
    y, members, weights = flattened(y, "members", members, weights, has_members=True)
    y, members = _as_ensembles(y, members)
    refuse("y", y, np.isinf(y), "be finite")
    refuse("members", members, np.isinf(members), "be finite")
    shares = case_weights(weights, y)
    rows = np.flatnonzero(present_rows(y, members, shares))
    n, m = len(rows), members.shape[1]
    below, above, sums = np.zeros(m + 1), np.zeros(m + 1), np.zeros(3)
    for some in np.array_split(rows, 1 + n * m // _VALUES_AT_ONCE):
        offsets, share = np.sort(members[some], axis=1) - y[some, None], shares[some]
        # Clipping the outcome into each interval keeps those that end exactly at it.
        below[1:] += share @ np.diff(np.minimum(offsets, 0), axis=1, append=0)
        above[:-1] += share @ np.diff(np.maximum(offsets, 0), axis=1, prepend=0)
        # An outcome that ties with the lowest or the highest member is no outlier.
        sums += share @ (offsets[:, 0] > 0), share @ (offsets[:, -1] < 0), share.sum()

    outliers, total = sums[:2], sums[2]
    nominal, widths = np.arange(m + 1) / m, (below + above) / total
    frequencies = np.divide(above / total, widths, out=nominal.copy(), where=widths > 0)
    # The two outer intervals have no far end: their width is the mean distance of the outcomes in them.
    frequencies[[0, -1]] = outliers[0] / total, (total - outliers[1]) / total
    widths[[0, -1]] *= total / np.where(outliers > 0, outliers, total)
    reliability, potential = widths @ (frequencies - nominal) ** 2, widths @ (frequencies * (1 - frequencies))
    return Hersbach(
        crps=reliability + potential,
        reliability=reliability,
        potential=potential,
        n=n,
        widths=widths,
        frequencies=frequencies,
    )


def _as_ensembles(y: ArrayLike, members: ArrayLike) -> tuple[Floats, Floats]:
    outcomes, given = as_series("y", y), feeds.as_array(members)
    matrix = as_floats("members", given) if isinstance(given, np.ndarray) else _from_lists(given)
    if matrix.ndim not in (1, 2) or not matrix.shape[-1]:
        raise ValueError(f"members must have one row of members per outcome, not shape {matrix.shape}")
    if matrix.ndim == 1:
        matrix = np.broadcast_to(matrix, (len(outcomes), len(matrix)))
    check_lengths(y=outcomes, members=matrix)
    return outcomes, matrix


def _from_lists(column: pa.Array) -> Floats:
    """A table's column of lists. A null or empty one is a gap."""
    if not is_list(column.type):
        return as_floats("members", column)
    items, starts, lengths = list_parts(column)
    size, present = lengths.max(initial=0), lengths > 0
    if (lengths[present] != size).any():
        raise ValueError(f"all rows need as many members, but they have {lengths[present].min()} to {size}")
    matrix = np.full((len(lengths), size), np.nan)
    matrix[present] = to_float64(items)[starts[present, None] + np.arange(size)]
    return matrix
