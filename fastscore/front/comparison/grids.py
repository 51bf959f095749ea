"""Quantile levels and histogram edges. Some scores rank forecasts only if those are the same."""

from typing import Any

import numpy as np
import pyarrow as pa

from fastscore.families import Forecast
from fastscore.scoring.binding import bind_column
from fastscore.stats.inputs import Floats

_ODD = np.uint32(0x9E3779B1)


def grid_name(forecast: Forecast) -> str | None:
    """The parameter that holds the forecast's grid, if it has one."""
    return next((name for name in ("levels", "edges") if name in forecast.parameters), None)


def fingerprints(forecast: Forecast, batch: pa.RecordBatch) -> Floats:
    """A positive number for each row that is the same for the same grid, in any order; NaN without one."""
    name, rows = grid_name(forecast), len(batch)
    if name is None or not rows:
        return np.full(rows, np.nan)
    feed = bind_column(batch, "", name, forecast.parameters[name], forecast.given[name])
    distinct = rows if feed.shape else 1
    items, starts, lengths, step = feed.block((distinct,), 0, distinct)
    totals = np.zeros(distinct, np.uint32)
    hashes = _hashed(items)
    for place in range(lengths.max()):
        totals += hashes.take(starts + step * place, mode="clip") * (place < lengths)
    return np.broadcast_to(totals + 1.0, rows).copy()


def _hashed(items: Any) -> np.ndarray:
    # Rounding makes 1 - 0.95 and a stored float32 the same level as 0.05; adding zero drops the sign of -0.
    with np.errstate(over="ignore"):
        bits = (items.astype(np.float32) + np.float32(0)).view(np.uint32) + _ODD
    for _ in range(2):
        bits = (bits ^ bits >> 15) * _ODD
    return bits ^ bits >> 15


def first_mismatch(means: Floats) -> tuple[int, int, int] | None:
    """A cell, and two models whose mean fingerprints differ in it."""
    lowest, highest = np.fmin.reduce(means, axis=1), np.fmax.reduce(means, axis=1)
    for cell in np.flatnonzero(highest - lowest > 1e-10 * highest)[:1]:
        one, other = sorted((int(np.nanargmin(means[cell])), int(np.nanargmax(means[cell]))))
        return int(cell), one, other
    return None
