"""Can hits be foreseen from the last few, or from the quantile itself?"""

from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from fastscore.scoring.alignment import by_label
from fastscore.stats.calibration.coverage import as_hits
from fastscore.stats.calibration.simulated_nulls import few_hits, simulated
from fastscore.stats.inputs import Floats, as_columns, check_lengths, refuse, settle_seed, whole_number
from fastscore.stats.overlap import CombinedResult, at_horizon
from fastscore.stats.results import Result, Untestable

_MOST_LAGS = 50


class DynamicQuantileResult(Result):
    """`n` and `hits` count the rows that have all their lags."""

    hits: int


@by_label("pit", "z", "hits", columns=["x"])
def dynamic_quantile(
    pit: ArrayLike | None = None,
    *,
    z: ArrayLike | None = None,
    hits: ArrayLike | None = None,
    x: ArrayLike | None = None,
    alpha: float = 0.05,
    tail: str = "left",
    lags: int = 4,
    horizon: int = 1,
    draws: int = 1999,
    seed: int | None = None,
) -> DynamicQuantileResult | CombinedResult:
    """The dynamic quantile test of a value at risk (Engle and Manganelli 2004).

    With h = hit - alpha, and X a constant, the last `lags` hits and `x`, the statistic is
    h' X (X' X)^-1 X' h/(alpha (1 - alpha)). Its p-value is simulated, with `x` held as it is.

    Args:
        pit: The PITs in time order. Or give their normal scores as `z`, or the `hits` themselves.
        z: See `pit`.
        hits: See `pit`.
        x: Columns that were known when each forecast was made. The paper takes the value at risk.
        alpha: The probability of a hit.
        tail: "left", "right", or "both" for outcomes outside the central interval.
        lags: How many earlier hits are regressors, from 0 to 50.
        horizon: Above 1, the test runs on sub-series that do not overlap.
        draws: How many ideal series are simulated.
        seed: Seeds those. The result reports it.

    Examples:
        >>> import numpy as np, fastscore as fs
        >>> clustered = np.arange(500) % 100 < 5
        >>> fs.stats.dynamic_quantile(hits=clustered, alpha=0.05, seed=1).pvalue
        0.0005
    """
    series, lags = as_hits(pit, z, hits, alpha, tail), whole_number("lags", lags, at_least=0)
    if lags > _MOST_LAGS:
        raise ValueError(f"lags may be at most {_MOST_LAGS}, not {lags}")
    columns = np.empty((len(series), 0)) if x is None else as_columns("x", x)
    check_lengths(hits=series, x=columns)
    refuse("x", columns, np.isinf(columns), "be finite")
    test = partial(_dynamic_quantile, alpha=alpha, lags=lags, draws=draws, seed=settle_seed(seed))
    return at_horizon(test, horizon, series, columns)


def _basis(columns: Floats) -> Floats:
    """Orthonormal rows that span a constant and the columns, of which some may be constant too."""
    spread = np.ptp(columns, axis=0)
    scaled = (columns - columns[0]) / np.where(spread > 1e-12 * np.abs(columns[0]), spread, np.inf)
    vectors, sizes, _ = np.linalg.svd(np.column_stack([np.ones(len(columns)), scaled]), full_matrices=False)
    return vectors[:, sizes > 1e-10 * sizes[0]].T


def _dynamic_quantile(
    hits: Floats, columns: Floats, *, alpha: float, lags: int, draws: int, seed: int
) -> DynamicQuantileResult:
    padded = np.append(np.full(lags + 1, np.nan), hits)
    complete = ~np.isnan(sliding_window_view(padded, lags + 1)[1:]).any(axis=1) & ~np.isnan(columns).any(
        axis=1
    )
    n, needed = int(complete.sum()), lags + columns.shape[1] + 2
    if n < needed:
        raise Untestable(f"too few rows: {n} have their {lags} lags, and the test needs {needed}")
    used = complete[lags:]
    basis = np.zeros((len(found := _basis(columns[complete])), len(used)))
    basis[:, used] = found

    def statistics(rows: Floats) -> Floats:
        """The fixed regressors' part of the sum of squares, and then that of what the lags add."""
        shifted = sliding_window_view(rows - alpha, len(used), axis=1) * used  # the response comes last
        fixed = shifted @ basis.T
        rest = shifted @ shifted.mT - fixed @ fixed.mT
        sizes, vectors = np.linalg.eigh(rest[:, :-1, :-1])
        added = (rest[:, -1:, :-1] @ vectors)[:, 0] ** 2 / np.where(sizes > 1e-11 * n, sizes, np.inf)
        return ((fixed[:, -1] ** 2).sum(axis=1) + added.sum(axis=1)) / (alpha * (1 - alpha))

    statistic, df = statistics(np.nan_to_num(hits)[None]).item(), len(basis) + lags
    fields = simulated(
        statistic, df, lambda pits: statistics((pits < alpha).astype(np.float64)), len(hits), draws, seed
    )
    return DynamicQuantileResult(
        **fields, n=n, lags=lags, note=few_hits(n, alpha), hits=int(hits[complete].sum())
    )
