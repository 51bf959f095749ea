"""Quantile levels and histogram edges. Some scores rank forecasts only if those are the same."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fastscore.columns.grouping import group_rows
from fastscore.families import Forecast
from fastscore.scoring.binding import bind_column

_ODD = np.uint32(0x9E3779B1)


def grid_name(forecast: Forecast) -> str | None:
    """The parameter that holds the forecast's grid, if it has one."""
    return next((name for name in ("levels", "edges") if name in forecast.parameters), None)


def fingerprints(forecast: Forecast, batch: pa.RecordBatch) -> NDArray[np.int64]:
    """A number for each row's grid, whatever its order. It is greater for a longer one, and 0 for none."""
    name, rows = grid_name(forecast), len(batch)
    if name is None or not rows:
        return np.zeros(rows, np.int64)
    items, starts, lengths, step = _lists(forecast, name, batch)
    totals = np.zeros(len(starts), np.uint32)
    hashes = _hashed(items)
    for place in range(lengths.max()):
        totals += hashes.take(starts + step * place, mode="clip") * (place < lengths)
    return np.broadcast_to(lengths.astype(np.int64) << 32 | totals, rows)


def distinct_grids(
    forecast: Forecast, batch: pa.RecordBatch, by: Sequence[str], rows: NDArray[np.intp]
) -> tuple[NDArray[np.intp], list[NDArray[np.float64]]]:
    """One of the `rows` for each grid that a group has among them, and those grids."""
    name = grid_name(forecast)
    if name is None or not len(rows):
        return rows[:0], []
    pairs = {
        "group": group_rows(batch, by).numbers(len(batch))[rows],
        "grid": fingerprints(forecast, batch)[rows],
    }
    groups = group_rows(pa.record_batch(pairs), list(pairs))
    owners = np.empty(len(groups.keys), np.intp)
    owners[groups.numbers(len(rows))] = rows
    items, starts, lengths, step = _lists(forecast, name, batch)
    places = owners if len(starts) > 1 else np.zeros_like(owners)
    return owners, [items[starts[row] + step * np.arange(lengths[row])].astype(np.float64) for row in places]


def _lists(forecast: Forecast, name: str, batch: pa.RecordBatch) -> tuple[Any, Any, Any, int]:
    """A grid's items, each row's start and length, and the step between items. A shared grid is one row."""
    feed = bind_column(batch, "", name, forecast.parameters[name], forecast.given[name])
    distinct = len(batch) if feed.shape else 1
    items, starts, lengths, step = feed.block((distinct,), 0, distinct)
    return items, np.broadcast_to(starts, distinct), np.broadcast_to(lengths, distinct), step


def _hashed(items: Any) -> np.ndarray:
    # Rounding makes 1 - 0.95 and a stored float32 the same level as 0.05; adding zero drops the sign of -0.
    with np.errstate(over="ignore"):
        bits = (items.astype(np.float32) + np.float32(0)).view(np.uint32) + _ODD
    for _ in range(2):
        bits = (bits ^ bits >> 15) * _ODD
    return bits ^ bits >> 15


def off_grid(case: NDArray[np.int64], grids: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Which forecasts have another grid than their case: that of most of its models, or else the longest.

    Both arguments have an entry for each forecast: the number of its case, and its fingerprint.
    """
    has_grid = grids > 0
    if not has_grid.any() or np.ptp(grids[has_grid]) == 0:
        return np.zeros(len(grids), bool)

    def is_greatest(values: NDArray[np.int64]) -> NDArray[np.bool_]:
        greatest = np.zeros(case.max() + 1, np.int64)
        np.maximum.at(greatest, case, values)
        return values == greatest[case]

    alike = group_rows(pa.record_batch({"case": case, "grid": grids}), ["case", "grid"]).numbers(len(case))
    votes = np.bincount(alike)[alike] * has_grid
    return has_grid & ~is_greatest(grids * is_greatest(votes))
