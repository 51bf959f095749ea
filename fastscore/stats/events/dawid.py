"""Seillier-Moiseiwitsch and Dawid's (1993) test that events happen as often as they were forecast to."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import chdtrc

from fastscore.scoring.alignment import by_label
from fastscore.stats.events.grouping import as_event_forecasts, group_forecasts, pool
from fastscore.stats.inputs import Floats, sums_by
from fastscore.stats.overlap import at_horizon
from fastscore.stats.results import Result, Untestable

_MOST_DISTINCT = 21  # 0, 0.05, ..., 1
# A group's count is near enough normal from a variance of 5. Below 2, one rare event can reject by itself.
_SAFE_VARIANCE, _LEAST_VARIANCE = 5, 2


@by_label("y", "p")
def seillier_dawid(y: ArrayLike, p: ArrayLike, *, bins: int | str | None = None, horizon: int = 1) -> Result:
    """The sum over groups of (sum (y - p))^2 / sum p (1 - p), with one degree of freedom for each group.

    Groups are equal `bins`, or the "distinct" forecasts. By default they are the distinct forecasts if there
    are at most 21, else 10 bins, and thin neighbours are joined. With `horizon` above 1 the test runs on
    sub-series.

    The test is that of Seillier-Moiseiwitsch and Dawid (1993).

    Args:
        y, p: the outcomes, as 0 or 1, and the probabilities that were forecast for 1.

    Examples:
        >>> import fastscore as fs
        >>> print(f"{fs.stats.seillier_dawid([1] * 30 + [0] * 70, [0.2] * 100).pvalue:.3f}")
        0.012
    """
    return at_horizon(partial(_seillier_dawid, bins=bins), horizon, *as_event_forecasts(y, p))


def _seillier_dawid(y: Floats, p: Floats, *, bins: int | str | None) -> Result:
    pooled = pool(y, p)
    forecasts, n = pooled.forecasts, int(pooled.counts.sum())
    default = "distinct" if len(forecasts) <= _MOST_DISTINCT else 10
    groups = group_forecasts(forecasts, default if bins is None else bins)
    surplus = sums_by(groups, pooled.events - pooled.counts * forecasts)
    variance = pooled.sums(groups, forecasts * (1 - forecasts))

    certain = variance == 0
    if surplus[certain].any():
        return Result(
            statistic=np.inf, pvalue=0.0, n=n, note="an outcome that was given probability 0 happened"
        )
    if certain.all():
        raise Untestable("every forecast is 0 or 1 and came true, which leaves nothing to test")
    surplus, variance = surplus[~certain], variance[~certain]
    if bins is None:
        joined = _join_thin(variance)
        surplus, variance = sums_by(joined, surplus), sums_by(joined, variance)

    statistic, df, thin = np.sum(surplus**2 / variance), len(variance), np.sum(variance < _SAFE_VARIANCE)
    note = f"{thin} of {df} groups have a variance below {_SAFE_VARIANCE}, so the p-value is rough"
    return Result(
        statistic=statistic, pvalue=chdtrc(df, statistic), n=n, df=df, bins=df, note=note if thin else ""
    )


def _join_thin(variance: Floats) -> NDArray[np.intp]:
    """Renumber the groups so that each has the least variance or more; a thin remainder joins the last."""
    joined, complete, held = [], 0, 0.0
    for own in variance:
        joined.append(complete)
        held += own
        if held >= _LEAST_VARIANCE:
            complete, held = complete + 1, 0.0
    return np.minimum(joined, max(complete - 1, 0))
