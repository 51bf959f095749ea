"""Do outcomes leave an interval, or pass a quantile, as often as they should and at random times?"""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from scipy.special import chdtrc, rel_entr

from fastscore.columns.precision import on_marks
from fastscore.stats.calibration.pits import as_pits
from fastscore.stats.inputs import (
    Floats,
    as_outcomes,
    check_choice,
    fraction,
    present_rows,
)
from fastscore.stats.overlap import CombinedResult, at_horizon
from fastscore.stats.results import Result, Untestable


class KupiecResult(Result):
    """`pvalue_exact` is that of the two-sided binomial test."""

    hits: int
    rate: float
    pvalue_exact: float


class ChristoffersenResult(Result):
    """The statistic is the sum of the two parts'. `transitions[i, j]` counts steps from hit i to hit j."""

    unconditional: KupiecResult
    independence: Result
    transitions: np.ndarray


def kupiec(
    pit: ArrayLike | None = None,
    *,
    z: ArrayLike | None = None,
    hits: ArrayLike | None = None,
    alpha: float = 0.05,
    tail: str = "left",
    horizon: int = 1,
) -> KupiecResult | CombinedResult:
    """Test that hits have probability `alpha` (Kupiec 1995).

    A hit is a PIT in the "left" or "right" tail of that probability, or with "both" outside the central
    interval of 1 - alpha. Or give the `hits` themselves. With `horizon` above 1 it runs on sub-series,
    and with their exact p-values, as they hold few hits.

    Args:
        pit, z: the PITs in time order, or in their place the normal scores.
        hits: in their place, 1 for each hit and 0 otherwise.
        horizon: how many time steps ahead the forecasts look.

    Examples:
        >>> import fastscore as fs
        >>> print(f"{fs.stats.kupiec(hits=[1] * 20 + [0] * 230, alpha=0.05).pvalue:.3f}")
        0.044
    """
    test = partial(_kupiec if horizon == 1 else _exact_kupiec, alpha=alpha)
    return at_horizon(test, horizon, as_hits(pit, z, hits, alpha, tail))


def christoffersen(
    pit: ArrayLike | None = None,
    *,
    z: ArrayLike | None = None,
    hits: ArrayLike | None = None,
    alpha: float = 0.05,
    tail: str = "left",
    horizon: int = 1,
) -> ChristoffersenResult | CombinedResult:
    """Test that hits have probability `alpha` and do not cluster (Christoffersen 1998). See `kupiec`.

    The result's `unconditional` and `independence` test each of the two alone.

    Args:
        pit, z: the PITs in time order, or in their place the normal scores.
        hits, alpha, tail: as in `kupiec`.
        horizon: how many time steps ahead the forecasts look.

    Examples:
        >>> import fastscore as fs
        >>> hits = [0] * 50 + [1] * 5 + [0] * 45  # the right number, all in a row
        >>> print(f"{fs.stats.christoffersen(hits=hits, alpha=0.05).pvalue:.3f}")
        0.000
    """
    return at_horizon(partial(_christoffersen, alpha=alpha), horizon, as_hits(pit, z, hits, alpha, tail))


def as_hits(
    pit: ArrayLike | None, z: ArrayLike | None, hits: ArrayLike | None, alpha: float, tail: str
) -> Floats:
    check_choice("tail", tail, ("left", "right", "both"))
    alpha = fraction("alpha", alpha)
    if sum(given is not None for given in (pit, z, hits)) != 1:
        raise ValueError("give either pit=, z= or hits=")
    if hits is not None:
        return as_outcomes("hits", hits)
    left = {"left": alpha, "right": 0.0, "both": alpha / 2}[tail]
    values = on_marks(as_pits(pit, z), [left, 1 - (alpha - left)])
    return np.where(np.isnan(values), np.nan, (values < left) | (values > 1 - (alpha - left)))


def _deviance(counts: ArrayLike, expected: ArrayLike) -> float:
    """The likelihood ratio of counts, as a sum of logarithms: the product of probabilities underflows."""
    return max(0.0, 2 * float(np.sum(rel_entr(counts, expected))))


def _kupiec(hits: Floats, *, alpha: float) -> KupiecResult:
    n, count = int(present_rows(hits).sum()), int(np.nansum(hits))
    statistic = _deviance([count, n - count], [n * alpha, n * (1 - alpha)])
    sparse = n * min(alpha, 1 - alpha) < 5
    return KupiecResult(
        statistic=statistic,
        pvalue=chdtrc(1, statistic),
        n=n,
        df=1,
        note=f"{n * alpha:.3g} of {n} rows should be hits, so the chi-square p-value is rough"
        if sparse
        else "",
        hits=count,
        rate=count / n,
        pvalue_exact=stats.binomtest(count, n, alpha).pvalue,
    )


def _exact_kupiec(hits: Floats, *, alpha: float) -> KupiecResult:
    result = _kupiec(hits, alpha=alpha)
    return replace(result, pvalue=result.pvalue_exact, df=None, note="")


def _christoffersen(hits: Floats, *, alpha: float) -> ChristoffersenResult:
    unconditional = _kupiec(hits, alpha=alpha)
    steps = 2 * hits[:-1] + hits[1:]
    transitions = np.bincount(steps[~np.isnan(steps)].astype(int), minlength=4).reshape(2, 2)
    pairs = int(transitions.sum())
    if not pairs:
        raise Untestable("no two rows are consecutive, so hits cannot be seen to cluster")
    clustering = _deviance(transitions, np.outer(transitions.sum(axis=1), transitions.sum(axis=0) / pairs))
    statistic = unconditional.statistic + clustering
    return ChristoffersenResult(
        statistic=statistic,
        pvalue=chdtrc(2, statistic),
        n=unconditional.n,
        df=2,
        note=unconditional.note,
        unconditional=unconditional,
        independence=Result(statistic=clustering, pvalue=chdtrc(1, clustering), n=pairs, df=1),
        transitions=transitions,
    )
