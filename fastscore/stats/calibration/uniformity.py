"""Tests that PITs are uniform, from their empirical distribution function."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from scipy.special import log_ndtr

from fastscore.stats.calibration.limit_laws import (
    anderson_darling_finite,
    anderson_darling_limit,
    cramer_von_mises_limit,
)
from fastscore.stats.calibration.pits import (
    as_given,
    as_normal_scores,
    as_pits,
    impossible_outcomes,
    run_test,
)
from fastscore.stats.inputs import Floats, present_rows
from fastscore.stats.overlap import CombinedResult, at_horizon, only_result, over_subseries
from fastscore.stats.results import Result, too_few


class UniformityResult(Result):
    """`pvalue` allows for the number of rows; `pvalue_asymptotic` is from the limit law."""

    pvalue_asymptotic: float


def kolmogorov_smirnov(
    pit: ArrayLike | None = None, *, z: ArrayLike | None = None, horizon: int = 1
) -> Result:
    """The largest distance between the PITs' distribution function and the uniform one.

    With `horizon` above 1 the test runs on sub-series.

    Args:
        pit, z: the PITs in time order, or in their place the normal scores.
        horizon: how many time steps ahead the forecasts look.

    Examples:
        >>> import fastscore as fs
        >>> print(f"{fs.stats.kolmogorov_smirnov([0.1, 0.2, 0.3, 0.4]).statistic:.2f}")
        0.60
    """
    return at_horizon(_kolmogorov_smirnov, horizon, as_pits(pit, z))


def cramer_von_mises(
    pit: ArrayLike | None = None, *, z: ArrayLike | None = None, horizon: int = 1
) -> UniformityResult | CombinedResult:
    """n times the mean squared distance between the PITs' distribution function and the uniform one.

    With `horizon` above 1 the test runs on sub-series.

    Args:
        pit, z: the PITs in time order, or in their place the normal scores.
        horizon: how many time steps ahead the forecasts look.

    Examples:
        >>> import fastscore as fs, numpy as np
        >>> z = np.random.default_rng(0).normal(size=200)
        >>> print(f"{fs.stats.cramer_von_mises(z=z + 0.2).pvalue:.3f}")
        0.002
    """
    return at_horizon(_cramer_von_mises, horizon, as_pits(pit, z))


def anderson_darling(
    pit: ArrayLike | None = None, *, z: ArrayLike | None = None, horizon: int = 1
) -> UniformityResult | CombinedResult:
    """Like Cramer-von Mises, with more weight on the tails. Give `z` if a PIT may round to 1.

    The test is that of Anderson and Darling (1954). With `horizon` above 1 the test runs on sub-series.

    Args:
        pit, z: the PITs in time order, or in their place the normal scores.
        horizon: how many time steps ahead the forecasts look.

    Examples:
        >>> import fastscore as fs, numpy as np
        >>> z = np.random.default_rng(0).normal(size=200)
        >>> print(f"{fs.stats.anderson_darling(z=1.2 * z).pvalue:.3f}")
        0.074
    """
    return at_horizon(_anderson_darling, horizon, as_normal_scores(pit, z))


def subseries(
    pit: ArrayLike | None = None,
    *,
    z: ArrayLike | None = None,
    horizon: int,
    test: Callable[..., Result] = kolmogorov_smirnov,
) -> CombinedResult:
    """Run a one-step `test` on each of the `horizon` sub-series that do not overlap, and combine them.

    `test` is called with `pit=` or `z=`, whichever was given (Diebold, Gunther and Tay 1998). The p-value is
    `horizon` times the smallest, and the result's `parts` are the single tests.

    Args:
        pit, z: the PITs in time order, or in their place the normal scores.
        horizon: how many time steps ahead the forecasts look.

    Examples:
        >>> import fastscore as fs, numpy as np
        >>> z = np.random.default_rng(0).normal(size=200)
        >>> len(fs.stats.subseries(z=z, horizon=3).parts)
        3
    """
    name, values = as_given(pit, z)
    return over_subseries(lambda part: run_test(test, name, part, horizon=1), horizon, values)


def distance_from_uniform(pit: Floats) -> Floats:
    """Along the last axis, which has no gaps."""
    n = pit.shape[-1]
    excess = np.sort(pit) - np.arange(n) / n
    return np.maximum(excess.max(axis=-1), 1 / n - excess.min(axis=-1))


def _kolmogorov_smirnov(pit: Floats) -> Result:
    pit = pit[present_rows(pit, at_least=2)]
    distance, n = float(distance_from_uniform(pit)), len(pit)
    return Result(statistic=distance, pvalue=stats.kstwo.sf(distance, n), n=n)


def _cramer_von_mises(pit: Floats) -> UniformityResult:
    pit = pit[present_rows(pit, at_least=2)]
    test = stats.cramervonmises(pit, "uniform")
    statistic, finite = test.statistic, test.pvalue
    limit = float(cramer_von_mises_limit(statistic))
    # SciPy's is 1 - CDF of a truncated series: far out it is 0, noise or NaN. The limit is on the safe side.
    pvalue = finite if limit > 1e-5 and finite > 0 else limit
    return UniformityResult(statistic=statistic, pvalue=pvalue, n=len(pit), pvalue_asymptotic=limit)


def _anderson_darling(z: Floats) -> UniformityResult:
    return only_result(anderson_darling_rows(z[None, present_rows(z, at_least=2)]))


def anderson_darling_rows(z: Floats) -> list[UniformityResult | str]:
    """The test of each row of normal scores, or why there is none."""
    ordered = np.sort(z, axis=1)  # with the gaps last
    counts = np.count_nonzero(~np.isnan(z), axis=1)
    n, odd = np.maximum(counts, 1.0), np.arange(1, 2 * z.shape[1], 2)
    # Both tails from the smaller one, which is the costly part.
    smaller = log_ndtr(-np.abs(ordered))
    larger = np.log1p(-np.exp(smaller))
    below, above = np.where(ordered < 0, smaller, larger), np.where(ordered < 0, larger, smaller)
    statistics = -n - np.nansum(odd * below + (2 * n[:, None] - odd) * above, axis=1) / n
    limits = anderson_darling_limit(statistics)
    columns: list[Any] = [statistics, anderson_darling_finite(limits, n), limits, counts, np.isinf(z).any(1)]
    return [
        UniformityResult(
            statistic=statistic,
            pvalue=pvalue,
            n=count,
            note=impossible_outcomes(z[row]) if is_infinite else "",
            pvalue_asymptotic=limit,
        )
        if count > 1
        else too_few(count, 2)
        for row, (statistic, pvalue, limit, count, is_infinite) in enumerate(
            zip(*(column.tolist() for column in columns), strict=True)
        )
    ]
