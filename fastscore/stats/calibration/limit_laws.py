"""The null distributions of the Anderson-Darling and Cramer-von Mises statistics.

Each tends to sum_k chi2_1 / e_k. Smirnov's formula gives the upper tail of such a sum directly, so it keeps
its relative accuracy where 1 - CDF is all rounding error:
    P(Q > x) = 1/pi sum_k (-1)^(k+1) integral from e_(2k-1) to e_2k of exp(-x t / 2) / (t sqrt(-D(t))) dt,
with D(t) = prod_k (1 - t / e_k).
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial.polynomial import polyval
from numpy.typing import ArrayLike

from fastscore.stats.inputs import Floats

_INTEGRALS, _NODES = 32, 96
# The finite-sample fit is off by a constant 0.0006 / n, which would swamp smaller p-values.
_SMALLEST_FITTED_PVALUE = 1e-3


def _upper_tail(
    eigenvalue: Callable[[Floats], Floats], determinant: Callable[[Floats], Floats]
) -> Callable[[ArrayLike], Floats]:
    k = np.arange(1.0, _INTEGRALS + 1)[:, None]
    start, end = eigenvalue(2 * k - 1), eigenvalue(2 * k)
    # Gauss-Chebyshev nodes absorb the inverse square roots at both ends of each integral.
    angle = np.pi * (np.arange(_NODES) + 0.5) / _NODES
    t = start + (end - start) * np.sin(angle / 2) ** 2
    weights = (-1) ** (k + 1) * np.sqrt((t - start) * (end - t) / -determinant(t)) / (t * _NODES)
    # Below this the series has not converged, and the lower tail is under 1e-20.
    smallest = 80 / end.max()

    def tail(statistics: ArrayLike) -> Floats:
        x = np.asarray(statistics, np.float64)
        total = np.zeros(x.shape)
        for nodes, own in zip(t, weights, strict=True):
            # Most statistics need only the first few integrals: the later ones are below their last bit.
            if not (open_ := (x >= smallest) & (x <= 80 / max(nodes[0] - t[0, 0], 1e-300))).any():
                break
            total[open_] += np.sum(own * np.exp(-x[open_, None] * nodes / 2), axis=1)
        return np.where(x < smallest, 1.0, np.minimum(total, 1.0))

    return tail


anderson_darling_limit = _upper_tail(
    lambda k: k * (k + 1), lambda t: -np.cos(np.pi * np.sqrt(t + 0.25)) / (np.pi * t)
)
cramer_von_mises_limit = _upper_tail(lambda k: (k * np.pi) ** 2, lambda t: np.sinc(np.sqrt(t) / np.pi))


def anderson_darling_finite(limit_pvalue: Floats, n: Floats) -> Floats:
    """The p-value for n rows, by the fitted correction of Marsaglia and Marsaglia (2004)."""
    anchor = np.maximum(limit_pvalue, _SMALLEST_FITTED_PVALUE)
    cdf, knee = 1 - anchor, 0.01265 + 0.1757 / n
    t = cdf / knee
    low = np.sqrt(t) * (1 - t) * (49 * t - 102) * polyval(1 / n, [0, 0.00006, 0.00078, 0.0037])
    shape = polyval((cdf - knee) / (0.8 - knee), [-0.00022633, 6.54034, -14.6538, 14.458, -8.259, 1.91864])
    middle = shape * polyval(1 / n, [0, 0.04213, 0.01365])
    high = polyval(cdf, [-130.2137, 745.2337, -1705.091, 1950.646, -1116.360, 255.7844]) / n
    error = np.select([cdf < knee, cdf < 0.8], [low, middle], high)
    return np.minimum(1.0, limit_pvalue * (1 - error / anchor))
