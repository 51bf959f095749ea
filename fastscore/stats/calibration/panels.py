"""Calibration with many rows at each time. They share shocks, so a time is the unit of evidence, not a row.

Each row is reduced to the first orthonormal Legendre polynomials of its PIT, as in Neyman's (1937) smooth
test. Under an ideal forecast they have mean 0 and variance 1; they measure bias, spread, skew and tails.
"""

import numpy as np
from scipy.special import stdtr

from fastscore.stats.cosines import standard_errors
from fastscore.stats.inputs import Floats
from fastscore.stats.results import Result, untested

COMPONENTS = ("bias", "spread", "skew", "tails")
_FEWEST_TIMES = 8
# The higher components get their mean from rare times of extreme shocks, which a short series may lack.
_FEWEST_HORIZONS = {"skew": 50, "tails": 100}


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


def too_short_a_panel(times: int, horizon: int, fewest_horizons: int = 0) -> str:
    """Why a panel cannot be tested; empty if it can."""
    needed = max(_FEWEST_TIMES, 3 * horizon + 1, fewest_horizons * horizon)
    ahead = f" at a horizon of {horizon}" if horizon > 1 else ""
    return f"found {times} times, and a panel needs {needed}{ahead}" if times < needed else ""


def component_tests(name: str, means: Floats, rows: Floats, horizon: int) -> list[Result]:
    """Test that a component has mean 0, from its mean at each time over an effective number of `rows`.

    Each row of the matrices is a panel, and all have equally many times.
    """
    n = int(np.count_nonzero(~np.isnan(means[0])))
    if reason := too_short_a_panel(n, horizon, _FEWEST_HORIZONS.get(name, 0)):
        return [untested(n, horizon, reason)] * len(means)
    se, df = standard_errors(means, horizon, persistent=False)
    # Never below what independent rows would give: a short run of quiet times is no evidence of precision.
    least_variance = np.nanmean(1 / rows, axis=1)
    mean = np.nanmean(means, axis=1)
    t = mean / np.maximum(se, np.sqrt(least_variance / n))
    # A common shock makes these means skewed, and with them the t statistic. Hall's (1992) cubic undoes that,
    # but the skew of a short series is too noisy to reject on, so it may only weaken the evidence.
    centred = means - mean[:, None]
    squares = centred * centred
    variance = np.maximum(np.nansum(squares, axis=1) / (n - 1), least_variance)
    skew = np.nanmean(squares * centred, axis=1) / variance**1.5 * np.sqrt(horizon / n)
    corrected = t + skew * t**2 / 3 + skew**2 * t**3 / 27 + skew / 6
    statistics = np.where(np.abs(corrected) < np.abs(t), corrected, t)
    columns = (statistics, 2 * stdtr(df, -np.abs(statistics)), df.astype(int))
    return [
        Result(statistic=statistic, pvalue=pvalue, n=n, df=own_df, horizon=horizon)
        for statistic, pvalue, own_df in zip(*(column.tolist() for column in columns), strict=True)
    ]
