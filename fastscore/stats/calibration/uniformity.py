"""Tests that PITs are uniform, from their empirical distribution function."""

from collections.abc import Callable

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
from fastscore.stats.overlap import CombinedResult, at_horizon, over_subseries
from fastscore.stats.results import Result


class UniformityResult(Result):
    """`pvalue` allows for the number of rows; `pvalue_asymptotic` is from the limit law."""

    pvalue_asymptotic: float


def kolmogorov_smirnov(
    pit: ArrayLike | None = None, *, z: ArrayLike | None = None, horizon: int = 1
) -> Result:
    """The largest distance between the PITs' distribution function and the uniform one.

    With `horizon` above 1 the test runs on sub-series.
    """
    return at_horizon(_kolmogorov_smirnov, horizon, as_pits(pit, z))


def cramer_von_mises(
    pit: ArrayLike | None = None, *, z: ArrayLike | None = None, horizon: int = 1
) -> UniformityResult | CombinedResult:
    """n times the mean squared distance between the PITs' distribution function and the uniform one.

    With `horizon` above 1 the test runs on sub-series.
    """
    return at_horizon(_cramer_von_mises, horizon, as_pits(pit, z))


def anderson_darling(
    pit: ArrayLike | None = None, *, z: ArrayLike | None = None, horizon: int = 1
) -> UniformityResult | CombinedResult:
    """Like Cramer-von Mises, with more weight on the tails. Give `z` if a PIT may round to 1.

    With `horizon` above 1 the test runs on sub-series.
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

    `test` is called with `pit=` or `z=`, whichever was given (Diebold, Gunther and Tay 1998).
    """
    name, values = as_given(pit, z)
    return over_subseries(lambda part: run_test(test, name, part, horizon=1), horizon, values)


def distance_from_uniform(pit: Floats) -> float:
    excess = np.sort(pit) - np.arange(len(pit)) / len(pit)
    return float(max(excess.max(), 1 / len(pit) - excess.min()))


def _kolmogorov_smirnov(pit: Floats) -> Result:
    pit = pit[present_rows(pit, at_least=2)]
    distance, n = distance_from_uniform(pit), len(pit)
    return Result(statistic=distance, pvalue=stats.kstwo.sf(distance, n), n=n)


def _cramer_von_mises(pit: Floats) -> UniformityResult:
    pit = pit[present_rows(pit, at_least=2)]
    test = stats.cramervonmises(pit, "uniform")
    statistic, finite = test.statistic, test.pvalue
    limit = cramer_von_mises_limit(statistic)
    # SciPy's is 1 - CDF of a truncated series: far out it is 0, noise or NaN. The limit is on the safe side.
    pvalue = finite if limit > 1e-5 and finite > 0 else limit
    return UniformityResult(statistic=statistic, pvalue=pvalue, n=len(pit), pvalue_asymptotic=limit)


def _anderson_darling(z: Floats) -> UniformityResult:
    ordered = np.sort(z[present_rows(z, at_least=2)])
    n = len(ordered)
    logs = log_ndtr(ordered) + log_ndtr(-ordered[::-1])
    statistic = -n - np.sum(np.arange(1, 2 * n, 2) * logs) / n
    limit = anderson_darling_limit(statistic)
    return UniformityResult(
        statistic=statistic,
        pvalue=anderson_darling_finite(limit, n),
        n=n,
        note=impossible_outcomes(ordered),
        pvalue_asymptotic=limit,
    )
