"""The standard error of a dependent series' mean, from its slowest cosine waves.

A series' projections on the first few cosines are nearly independent, and each varies as the mean does. Their
mean square thus gives a t test with one degree of freedom for each, which holds its size in short series
where a kernel's does not (Lazarus, Lewis, Stock and Watson 2018). Each row of a matrix is a series.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from fastscore.stats.inputs import Floats

# Beyond the overlap, shocks are taken to persist at least as an AR(1) with this slope does.
_LEAST_PERSISTENCE = 0.4


class Waves(NamedTuple):
    """For each series: its projections, scaled to vary as its mean does, and how many of them to use."""

    projections: Floats
    used: NDArray[np.int64]


def too_short(times: int, horizon: int) -> str:
    """Why a series has no standard error."""
    return f"too few rows: a test at a horizon of {horizon} needs {3 * horizon + 1} times, and found {times}"


def standard_errors(series: Floats, horizon: int, *, persistent: bool = True) -> tuple[Floats, Floats]:
    """Each mean's standard error and its degrees of freedom; NaN with only three horizons' worth of times.

    Unless `persistent`, dependence is known to end with the overlap. At one step that gives Student's test.
    """
    present = ~np.isnan(series)
    times, overlap = present.sum(axis=1), overlaps(present, horizon)
    se, df = np.full((2, len(series)), np.nan)
    testable = times > 3 * overlap
    for n in np.unique(times[testable]):
        rows = np.flatnonzero(testable & (times == n))
        values = series[rows] if n == series.shape[1] else series[rows][present[rows]].reshape(-1, n)
        centred = values - values.mean(axis=1, keepdims=True)
        projections, used = waves_of(centred, overlap[rows], persistent=persistent)
        squares = np.cumsum(projections**2, axis=1)[np.arange(len(rows)), used - 1]
        # A strict alternation has no slow wave at all.
        se[rows], df[rows] = np.maximum(np.sqrt(squares / used), 1e-12 * np.ptp(values, axis=1)), used
    return se, df


def overlaps(present: NDArray[np.bool_], horizon: int) -> Floats:
    """Each series' horizon, counted in the times that it has: gaps thin out the overlap."""
    overlap, steps = np.full(len(present), float(horizon)), present.shape[1]
    if horizon > 1 and len(gappy := np.flatnonzero(~present.all(axis=1))):
        # Two times overlap by the number of windows that hold both, so the windows' squared counts add it up.
        span = min(horizon, steps)
        running = np.cumsum(np.pad(present[gappy], [(0, 0), (span, span - 1)]), axis=1)
        squares = np.sum((running[:, span:] - running[:, :-span]) ** 2.0, axis=1)
        n = np.maximum(running[:, -1], 1.0)
        fullest = np.minimum(span, n)
        without_gaps = fullest**2 * np.maximum(span, n) - (fullest**3 - fullest) / 3
        overlap[gappy] = np.maximum(horizon * (squares / without_gaps), 1.0)
    return overlap


def waves_of(centred: Floats, overlap: Floats, *, persistent: bool = True, fewest: int = 2) -> Waves:
    """The waves of series without gaps: about sqrt(n), and fewer under a long overlap or high persistence."""
    n = centred.shape[1]
    if persistent:
        slope = _slope(centred)
        wanted = np.minimum(np.minimum(n**0.5, n / (overlap + 1.5)), 0.6 * n * (1 - slope) / np.sqrt(slope))
    else:
        wanted = np.where(overlap > 1, 0.8 * n / overlap, n)
    used = np.minimum(np.maximum(np.rint(wanted), fewest), n - 1).astype(np.int64)

    frequencies = np.arange(1, used.max() + 1) / (2 * n)
    seen = spectrum(frequencies, overlap[:, None], _LEAST_PERSISTENCE if persistent else 0.0)
    if persistent:
        seen = np.minimum(seen, spectrum(frequencies, 1.0, slope[:, None]))
    retained = np.cumsum(seen, axis=1)[np.arange(len(used)), used - 1] / used
    projections = fft.dct(centred, norm="ortho")[:, 1 : len(frequencies) + 1]
    return Waves(projections / np.sqrt(n * retained[:, None]), used)


def spectrum(frequencies: Floats, overlap: Floats | float, slope: Floats | float) -> Floats:
    """The share of the long-run variance that a wave sees, in sums of `overlap` shocks from an AR(1)."""
    summing = (np.sinc(overlap * frequencies) / np.sinc(frequencies)) ** 2
    return summing / (1 + 4 * slope * (np.sin(np.pi * frequencies) / (1 - slope)) ** 2)


def _slope(centred: Floats) -> Floats:
    squares = np.einsum("kt,kt->k", centred, centred)
    products = np.einsum("kt,kt->k", centred[:, 1:], centred[:, :-1])
    return np.clip(products / np.where(squares > 0, squares, 1.0), _LEAST_PERSISTENCE, 1 - 1e-9)
