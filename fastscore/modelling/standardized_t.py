"""Student's t with mean 0 and variance 1, its degrees of freedom by maximum likelihood."""

import math

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import ArrayLike
from scipy.special import betaln

from fastscore.modelling.search import minimise
from fastscore.modelling.windows import Windows, known_residuals, whole_sample
from fastscore.stats.inputs import Floats
from fastscore.stats.results import Record

DF_RANGE = (2.05, 500.0)

# The log likelihood is analytic in log(df - 2), so its values at these nodes fix it to rounding error.
# That turns a fit for every window into a few rolling means.
_NODES = chebyshev.chebpts1(48)
_TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_NODES, len(_NODES) - 1))
_GRID = np.linspace(-1, 1, 17)[:, None]


class StandardizedT(Record):
    """`at_boundary` marks a df of 2.05 or 500: tails too heavy for a variance, or no heavier than normal."""

    df: float
    loglikelihood: float
    n: int
    at_boundary: bool


def fit_standardized_t(residuals: ArrayLike) -> StandardizedT:
    """Fit the df of standardized residuals, between 2.05 and 500. Missing ones are left out.

    The fit is by maximum likelihood, of a t with mean 0 and variance 1.

    Args:
        residuals: a series, such as `standardize` gives.

    Examples:
        >>> import fastscore as fs, numpy as np
        >>> residuals = np.random.default_rng(0).standard_t(5, 2000) * 0.6**0.5
        >>> round(fs.fit_standardized_t(residuals).df)
        5
    """
    known = known_residuals(residuals)
    (df,) = fitted_df(whole_sample(known))
    return StandardizedT(
        df=df, loglikelihood=_logpdf(known, df).sum(), n=len(known), at_boundary=df in DF_RANGE
    )


def fitted_df(windows: Windows) -> Floats:
    """Each window's df; NaN for a row without a window."""
    at_nodes = np.array([windows.means(_logpdf(windows.residuals, df)) for df in _df(_NODES)])
    coefficients = _TO_COEFFICIENTS @ at_nodes
    grid = np.broadcast_to(_GRID, (len(_GRID), at_nodes.shape[1]))
    best = minimise(lambda x: -chebyshev.chebval(x, coefficients, tensor=False), grid)
    # The likelihood is so flat at 500 that rounding can put its maximum a little short of it.
    df = np.select([best < -1 + 1e-6, best > 1 - 1e-6], DF_RANGE, _df(best))
    return np.where(windows.counts > 0, df, np.nan)


def _df(x: Floats) -> Floats:
    low, high = (math.log(df - 2) for df in DF_RANGE)
    return 2 + np.exp(low + (high - low) * (x + 1) / 2)


def _logpdf(residuals: Floats, df: float) -> Floats:
    return -betaln(df / 2, 0.5) - math.log(df - 2) / 2 - (df + 1) / 2 * np.log1p(residuals**2 / (df - 2))
