"""Are the outcomes beyond a quantile as far out as the forecast said, and at random times?"""

import math
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from scipy.special import ndtr

from fastscore.stats.calibration.pits import as_pits
from fastscore.stats.calibration.simulated_nulls import few_hits, simulated
from fastscore.stats.inputs import Floats, check_choice, fraction, present_rows, settle_seed, whole_number
from fastscore.stats.overlap import CombinedResult, at_horizon
from fastscore.stats.results import Result, untested

_MOST_HITS = 4000  # the exact law costs their square, and by then it is the normal one


class ShortfallResult(Result):
    """The test of the mean depth, which should be alpha/2. `conditional` tests that depths do not cluster."""

    hits: int
    mean_depth: float
    conditional: Result


def du_escanciano(
    pit: ArrayLike | None = None,
    *,
    z: ArrayLike | None = None,
    alpha: float = 0.025,
    tail: str = "left",
    lags: int = 5,
    horizon: int = 1,
    draws: int = 1999,
    seed: int | None = None,
) -> ShortfallResult | CombinedResult:
    """Backtest the expected shortfall (Du and Escanciano 2017).

    A row's depth, the paper's cumulative violation, is max(alpha - pit, 0)/alpha. The statistic is the mean
    depth in standard errors from alpha/2, and is positive if the risk was understated. Its two-sided p-value
    is exact. The conditional test is Box and Pierce's on the depths, with a simulated p-value.

    Args:
        pit: The PITs in time order. Or give their normal scores as `z`.
        z: See `pit`.
        alpha: The probability of the tail.
        tail: "left" or "right".
        lags: How many autocorrelations the conditional test sums.
        horizon: Above 1, the test runs on sub-series that do not overlap.
        draws: How many ideal series the conditional test simulates.
        seed: Seeds those. The result reports it.

    Examples:
        >>> import numpy as np, fastscore as fs
        >>> y = np.random.default_rng(0).normal(0, 1.3, 500)
        >>> fs.stats.du_escanciano(fs.pit(y, fs.Normal(loc=0, scale=1))).pvalue < 0.001
        True
    """
    check_choice("tail", tail, ("left", "right"))
    pits, alpha, lags = as_pits(pit, z), fraction("alpha", alpha), whole_number("lags", lags)
    test = partial(_du_escanciano, alpha=alpha, lags=lags, draws=draws, seed=settle_seed(seed))
    return at_horizon(test, horizon, pits if tail == "left" else 1 - pits)


def _depths(pits: Floats, alpha: float) -> Floats:
    return np.maximum(1 - pits / alpha, 0.0)


def _du_escanciano(pits: Floats, *, alpha: float, lags: int, draws: int, seed: int) -> ShortfallResult:
    depths = _depths(pits[present_rows(pits)], alpha)
    n, total = len(depths), float(depths.sum())
    statistic = (total - n * alpha / 2) / math.sqrt(n * alpha * (1 / 3 - alpha / 4))
    return ShortfallResult(
        statistic=statistic,
        pvalue=min(1.0, 2 * _nearer_tail(total, n, alpha, statistic)),
        n=n,
        note=few_hits(n, alpha),
        hits=int(np.count_nonzero(depths)),
        mean_depth=total / n,
        conditional=_conditional(pits, alpha, lags, draws, seed),
    )


def _nearer_tail(total: float, n: int, alpha: float, statistic: float) -> float:
    """The total depth is a sum of a binomial number of uniforms (Loeser, Wied and Ziggel 2019)."""
    likely = max(n * alpha, 2 * total)
    most = min(n, math.ceil(likely + 10 * math.sqrt(likely)) + 40)
    if most > _MOST_HITS:
        return float(ndtr(-abs(statistic)))
    # The chances that k uniforms sum to at most, and to at least, total - j, by de Boor's recurrence.
    points = total - np.arange(math.floor(total) + 2)
    tails, result = np.array([points >= 0, points <= 0], np.float64), np.zeros(2)
    for k, mass in enumerate(stats.binom.pmf(np.arange(most + 1), n, alpha), 1):
        result += mass * tails[:, 0]
        share = np.minimum(points[:-1] / k, 1.0)
        tails[:, :-1] = share * tails[:, :-1] + (1 - share) * tails[:, 1:]
    return float(result.min())


def _conditional(pits: Floats, alpha: float, lags: int, draws: int, seed: int) -> Result:
    present = ~np.isnan(pits)
    n, pairs = int(present.sum()), [int(np.sum(present[lag:] & present[:-lag])) for lag in range(1, lags + 1)]

    def box_pierce(rows: Floats) -> Floats:
        """It is 0 without two hits, where every depth's equal gap from its mean would look like a cluster."""
        depths = np.where(present, _depths(rows, alpha), 0.0)
        centred = depths - alpha / 2 * present
        squares = sum(
            (np.vecdot(centred[:, lag:], centred[:, :-lag]) / count) ** 2
            for lag, count in enumerate(pairs, 1)
        )
        variance = np.maximum(np.vecdot(centred, centred) / n, 1e-100)
        return np.where(np.count_nonzero(depths, axis=1) < 2, 0.0, n * squares / variance**2)

    if (hits := np.count_nonzero(pits < alpha)) < 2:
        return untested(n, 1, f"too few hits to see them cluster: found {hits}")
    if not all(pairs):
        return untested(n, 1, f"too few rows: no two are {pairs.index(0) + 1} steps apart")
    fields = simulated(box_pierce(pits[None]).item(), lags, box_pierce, len(pits), draws, seed)
    return Result(**fields, n=n, lags=lags, note=few_hits(n, alpha))
