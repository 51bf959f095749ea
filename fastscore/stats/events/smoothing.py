"""The calibration curve of event forecasts by kernel regression (Galbraith and van Norden 2011)."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from fastscore.scoring.alignment import by_label
from fastscore.stats.calibration.rates import share_band
from fastscore.stats.events.grouping import Pooled, as_event_forecasts, group_forecasts, pool
from fastscore.stats.inputs import Floats, as_probabilities, refuse, sums_by
from fastscore.stats.overlap import at_horizon
from fastscore.stats.results import Result, Untestable, common_fields, or_reason

# More distinct forecasts than this are pooled into cells of 1/50 bandwidth, which moves the curve by under
# 1e-4 and keeps the work linear in the rows.
_MOST_EXACT, _CELLS_PER_BANDWIDTH, _LEAST_BANDWIDTH = 2000, 50, 0.005
_POINTS_AT_ONCE = 256


class KernelCalibration(Result):
    """`curve` estimates Pr(event given the forecast) at each point of `grid`.

    A calibrated forecast's curve stays between the rows of `band` 19 times in 20, if rows are independent.
    `calibration_error` and `resolution` are its mean squared distances from the forecast and from the base
    rate. They describe, and are biased near 0 and 1; the p-value is that of regressing y - p on (1, p, p^2).
    """

    calibration_error: float
    resolution: float
    bandwidth: float
    grid: Floats
    curve: Floats
    band: Floats


@by_label("y", "p")
def kernel_calibration(
    y: ArrayLike, p: ArrayLike, *, bandwidth: float = 0.08, grid: ArrayLike | None = None, horizon: int = 1
) -> KernelCalibration:
    """Smooth the outcomes against the forecasts, with a Gaussian kernel of standard deviation `bandwidth`.

    `grid` is 101 points across the forecasts by default. With `horizon` above 1 the test runs on sub-series.
    The curve is that of Galbraith and van Norden (2011). The test regresses y - p on (1, p, p^2).

    Args:
        y, p: the outcomes, as 0 or 1, and the probabilities that were forecast for 1.

    Examples:
        >>> import fastscore as fs, numpy as np
        >>> p, u = np.random.default_rng(0).random((2, 500))
        >>> y = u < p
        >>> fs.stats.kernel_calibration(y, p, grid=[0.25, 0.75]).curve.round(2)
        array([0.23, 0.77])
    """
    if not _LEAST_BANDWIDTH <= bandwidth < np.inf:
        raise ValueError(f"bandwidth must be finite and at least {_LEAST_BANDWIDTH}, not {bandwidth!r}")
    y, p = as_event_forecasts(y, p)
    pooled = pool(y, p)
    points = (
        np.linspace(pooled.forecasts[0], pooled.forecasts[-1], 101)
        if grid is None
        else as_probabilities("grid", grid)
    )
    refuse("grid", points, np.isnan(points), "have no missing value")
    if len(pooled.forecasts) > _MOST_EXACT:
        cells = group_forecasts(pooled.forecasts, max(_MOST_EXACT, int(_CELLS_PER_BANDWIDTH / bandwidth)))
        counts = sums_by(cells, pooled.counts)
        pooled = Pooled(pooled.sums(cells, pooled.forecasts) / counts, counts, sums_by(cells, pooled.events))
    n, fitted = int(pooled.counts.sum()), _smooth(pooled, pooled.forecasts, bandwidth)[0]
    curve, ideal, worth = _smooth(pooled, points, bandwidth)
    return KernelCalibration(
        **common_fields(or_reason(partial(at_horizon, quadratic_test, horizon, y, p), n, horizon), n=n),
        calibration_error=np.sum(pooled.counts * (fitted - pooled.forecasts) ** 2) / n,
        resolution=np.sum(pooled.counts * (fitted - pooled.events.sum() / n) ** 2) / n,
        bandwidth=bandwidth,
        grid=points,
        curve=curve,
        band=share_band(ideal, worth / horizon),
    )


def _smooth(pooled: Pooled, points: Floats, bandwidth: float) -> Floats:
    """The curve, what it would be on average under calibration, and how many rows each point is worth."""
    curve, ideal, worth = found = np.empty((3, len(points)))
    expected = pooled.counts * pooled.forecasts
    for start in range(0, len(points), _POINTS_AT_ONCE):
        some = slice(start, start + _POINTS_AT_ONCE)
        exponents = ((points[some, None] - pooled.forecasts) / bandwidth) ** 2 / 2
        # Relative to the nearest forecast, or a point far from them all would give 0 / 0.
        weights = np.exp(exponents.min(axis=1, keepdims=True) - exponents)
        totals = weights @ pooled.counts
        curve[some], ideal[some] = weights @ pooled.events / totals, weights @ expected / totals
        worth[some] = totals**2 / (weights**2 @ pooled.counts)
    return found


def quadratic_test(y: Floats, p: Floats) -> Result:
    """The Wald test with the variance p (1 - p) that a calibrated forecast gives y - p."""
    pooled = pool(y, p)
    forecasts = pooled.forecasts
    variance = pooled.counts * forecasts * (1 - forecasts)
    if variance.sum() < 5:
        raise Untestable("too few rows or too rare an event to test: the forecasts' variances sum to under 5")
    terms = min(3, int(np.count_nonzero(variance)))
    design = np.vander((forecasts - forecasts.mean()) / (np.ptp(forecasts) or 1.0), terms)
    surplus = design.T @ (pooled.events - pooled.counts * forecasts)
    solution, _, df, _ = np.linalg.lstsq(design.T @ (variance[:, None] * design), surplus)
    statistic = float(surplus @ solution)
    return Result(statistic=statistic, pvalue=chdtrc(df, statistic), n=int(pooled.counts.sum()), df=int(df))
