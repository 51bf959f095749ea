"""Consistency bands: where a calibrated forecast's reliability diagram would lie."""

import numpy as np
from scipy.optimize import isotonic_regression

from fastscore.stats.calibration.rates import share_band
from fastscore.stats.events.decompositions import Corp, Murphy
from fastscore.stats.events.smoothing import KernelCalibration
from fastscore.stats.inputs import Floats, sums_by

_DRAWS, _CELLS = 400, 500


def consistency_band(result: Corp | Murphy | KernelCalibration) -> tuple[Floats, ...]:
    """Forecast probabilities, and the limits that a calibrated forecast's curve keeps at each 19 times in 20.

    For CORP it refits the curve to outcomes that are drawn from the forecasts, always with the same seed
    (Dimitriadis, Gneiting and Jordan 2021). Bins and kernels have binomial limits.

    Args:
        result: from `corp`, `murphy` or `kernel_calibration`, or the `corp` of a diagnosis's group.

    Examples:
        >>> import fastscore as fs
        >>> fit = fs.stats.murphy([0, 1] * 50, [0.5] * 100)
        >>> [limit.tolist() for limit in fs.stats.consistency_band(fit)]
        [[0.5], [0.4], [0.6]]
    """
    if isinstance(result, KernelCalibration):
        return result.grid, *result.band
    if isinstance(result, Murphy):
        return result.forecasts, *share_band(
            result.forecasts, result.counts * (result.effective_n / result.n)
        )
    if not isinstance(result, Corp):
        raise TypeError(f"a band is for corp, murphy or kernel_calibration, not a {type(result).__name__}")
    # Neighbours are pooled, so that each cell has a whole number of rows and there are not too many.
    shares = result.counts / result.counts.sum()
    running = np.cumsum(shares) * result.effective_n
    cells = np.floor((running - shares * result.effective_n) / max(1.0, result.effective_n / _CELLS) + 1e-9)
    cells = np.unique(cells, return_inverse=True)[1]
    mass = sums_by(cells, shares)
    forecasts = np.minimum(sums_by(cells, shares * result.forecasts) / mass, 1.0)
    trials = np.maximum(np.diff(np.rint(np.cumsum(mass) * result.effective_n), prepend=0), 1)
    draws = np.random.default_rng(0).binomial(trials.astype(np.int64), forecasts, (_DRAWS, len(trials)))
    curves = [isotonic_regression(events / trials, weights=trials).x for events in draws]
    return forecasts, *np.quantile(curves, [0.025, 0.975], axis=0)
