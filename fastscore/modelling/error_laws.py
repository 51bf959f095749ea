"""The skewed t and the GED with mean 0 and variance 1, their shapes by maximum likelihood."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastscore.families import GED, Forecast, SkewedT
from fastscore.modelling.standardized_t import DF_RANGE
from fastscore.modelling.windows import Windows
from fastscore.stats.inputs import Floats

_STEP = 1e-5  # of the central differences


class ErrorLaw(NamedTuple):
    """The search runs in coordinates in which the likelihood is not flat, and `shapes` converts them."""

    family: Callable[..., Forecast]
    shapes: Callable[..., dict[str, Floats]]
    start: tuple[float, ...]
    bounds: tuple[tuple[float, float], ...]


ERROR_LAWS = {
    "skewed_t": ErrorLaw(
        SkewedT,
        lambda inverse_df, skew: {"df": 1 / inverse_df, "skew": skew},
        (1 / 6, 0.0),
        ((1 / DF_RANGE[1], 1 / DF_RANGE[0]), (-0.99, 0.99)),
    ),
    "ged": ErrorLaw(GED, lambda inverse: {"shape": 1 / inverse}, (1.0,), ((1 / 50, 1 / 0.2),)),
}


def fitted_shapes(law: ErrorLaw, windows: Windows) -> dict[str, Floats]:
    """Each window's parameters; NaN for a row without a window."""
    found = np.full((len(windows.known), len(law.start)), np.nan)
    for row in np.flatnonzero(counts := windows.counts):
        found[row] = _fit(law, windows.residuals[windows.known[row] - counts[row] : windows.known[row]])
    return law.shapes(*found.T)


def _fit(law: ErrorLaw, residuals: Floats) -> Floats:
    from scipy.optimize import minimize  # slow to import

    size = len(law.start)
    stencil = _STEP * np.hstack([np.zeros((size, 1)), np.eye(size), -np.eye(size)])

    def cost_and_slopes(point: Floats) -> tuple[float, Floats]:
        trials = law.family(**law.shapes(*(point[:, None] + stencil)[..., None]), loc=0.0, std=1.0)
        # An outlier's cost grows so fast with a GED's shape that it would stall the line search.
        costs = np.arcsinh(-trials.logpdf(residuals[None], threads=1).mean(axis=1))
        return costs[0], (costs[1 : size + 1] - costs[size + 1 :]) / (2 * _STEP)

    options = {"ftol": 1e-14, "gtol": 1e-8}
    return minimize(
        cost_and_slopes, law.start, jac=True, method="L-BFGS-B", bounds=law.bounds, options=options
    ).x
