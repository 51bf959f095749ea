"""Calibration with many rows at each time. They share shocks, so a time is the unit of evidence, not a row.

Each row is reduced to the first orthonormal Legendre polynomials of its PIT, as in Neyman's (1937) smooth
test. Under an ideal forecast they have mean 0 and variance 1; they measure bias, spread, skew and tails.
"""

from functools import partial

import numpy as np
from scipy.special import stdtr

from fastscore.stats.inputs import Floats
from fastscore.stats.overlap import at_horizon
from fastscore.stats.results import Result, Untestable

# The higher components get their mean from rare times of extreme shocks, which a short series may lack.
_FEWEST_TIMES = {"bias": 8, "spread": 8, "skew": 50, "tails": 100}
COMPONENTS = tuple(_FEWEST_TIMES)


def smooth_components(lower: Floats, upper: Floats) -> list[Floats]:
    """The mean of each polynomial over each row's PIT interval."""
    x, h = lower + upper - 1, (upper - lower) ** 2
    square = x * x
    return [
        np.sqrt(3) * x,
        np.sqrt(5) / 2 * (3 * square + h - 1),
        np.sqrt(7) / 2 * x * (5 * (square + h) - 3),
        3 / 8 * (square * (35 * square + 70 * h - 30) + h * (7 * h - 10) + 3),
    ]


def component_test(name: str, means: Floats, rows: Floats, horizon: int) -> Result:
    """Test that a component has mean 0, from its mean at each time over an effective number of `rows`."""
    fewest, times = _FEWEST_TIMES[name], np.flatnonzero(~np.isnan(means))
    if np.unique(times % horizon, return_counts=True)[1].max(initial=0) < fewest:
        apart = "" if horizon == 1 else f" that lie {horizon} steps apart"
        raise Untestable(f"found {len(times)} times, and a panel needs {fewest}{apart}")
    return at_horizon(partial(_mean_is_zero, fewest=fewest), horizon, means, rows)


def _mean_is_zero(means: Floats, rows: Floats, *, fewest: int) -> Result:
    present = ~np.isnan(means)
    n = int(present.sum())
    if n < fewest:
        raise Untestable(f"found {n} times, and a panel needs {fewest}")
    means = means[present]
    centred = means - means.mean()
    # Never below what independent rows would give: a short run of quiet times is no evidence of precision.
    spread = np.sqrt(np.maximum(centred @ centred / (n - 1), np.mean(1 / rows[present])))
    t = float(means.mean() / spread)
    # A common shock makes these means skewed, and with them the t statistic. Hall's (1992) cubic undoes that,
    # but the skew of a short series is too noisy to reject on, so it may only weaken the evidence.
    skew = float(np.mean((centred / spread) ** 3))
    corrected = t + skew * t**2 / 3 + skew**2 * t**3 / 27 + skew / (6 * n)
    statistic = np.sqrt(n) * (corrected if abs(corrected) < abs(t) else t)
    return Result(statistic=statistic, pvalue=2 * stdtr(n - 1, -abs(statistic)), n=n, df=n - 1)
