"""Probabilities as hubs publish them: bins that each give their own ends, and sums that are a little off."""

from collections.abc import Sequence
from functools import partial
from numbers import Real

import numpy as np
import pyarrow as pa

from fastscore.columns.arrays import list_parts, to_float64
from fastscore.columns.origin import Origin
from fastscore.columns.types import is_list
from fastscore.columns.values import show_row
from fastscore.errors import InvalidForecast
from fastscore.families import Categorical, Forecast, Histogram
from fastscore.sources.source import Source
from fastscore.sources.steps import Step

_LISTS = pa.list_(pa.float64())
_SAME_EDGE = 1e-6  # of a bin's width; its end and the next one's start may have been computed apart


def with_edges(source: Source, probs: Sequence[str], ends: Sequence[str], key: Sequence[str]) -> Source:
    """Lists of the bins' starts, and perhaps of their ends, become lists of edges in the first of `ends`.

    Without their ends, each bin runs to the next and the last has no end. A gap is a bin of probability 0.
    """
    gives = pa.schema([(name, _LISTS) for name in (ends[0], *probs)])
    return source.with_step(Step((*ends, *probs, *key), gives, partial(_edges, probs, ends, key)))


def _edges(
    probs: Sequence[str], ends: Sequence[str], key: Sequence[str], batch: pa.RecordBatch, origin: Origin
) -> list[pa.Array]:
    items, first, sizes = list_parts(batch[ends[0]])
    starts, owners = to_float64(items), np.repeat(np.arange(len(batch)), sizes)
    is_last = np.zeros(len(starts), bool)
    is_last[(first + sizes - 1)[sizes > 0]] = True
    following = np.where(is_last, np.inf, np.roll(starts, -1))
    stops = to_float64(list_parts(batch[ends[1]])[0]) if len(ends) > 1 else following
    with np.errstate(invalid="ignore"):
        widths = stops - starts
        slack = _SAME_EDGE * np.where(np.isfinite(widths), widths, 0)
        has_gap = ~is_last & ~(following - stops <= slack)
        overlaps = np.flatnonzero(stops - following > slack)
    if len(overlaps):
        place = overlaps[0]
        raise InvalidForecast(
            f"in the forecast with {show_row(batch, int(owners[place]), key)}, the bin from "
            f"{starts[place]:g} to {stops[place]:g} overlaps the next, which starts at {following[place]:g}"
        )

    def lists(own: np.ndarray, further: np.ndarray, is_added: np.ndarray) -> pa.Array:
        """Each bin's own value, followed by a further one where that `is_added`."""
        values = np.column_stack([own, further])[np.column_stack([np.ones(len(own), bool), is_added])]
        counts = sizes + np.bincount(owners[is_added], minlength=len(batch))
        offsets = pa.array(np.append(0, counts.cumsum()), pa.int32())
        return pa.ListArray.from_arrays(offsets, values, mask=pa.array(sizes == 0))

    shares = (to_float64(list_parts(batch[name])[0]) for name in probs)
    return [lists(starts, stops, has_gap | is_last), *(lists(p, np.zeros(len(p)), has_gap) for p in shares)]


def with_sums_normalized(source: Source, forecasts: Sequence[Forecast], tolerance: float) -> Source:
    """Probabilities whose sum is within `tolerance` of 1, or as far from 100, are divided by it."""
    if isinstance(tolerance, bool) or not isinstance(tolerance, Real) or not 0 <= tolerance < 1:
        raise ValueError(f"sum_tolerance must be a share from 0 to below 1, such as 0.05, not {tolerance!r}")
    parts = [part for one in forecasts for part in one.nested() if isinstance(part, Categorical | Histogram)]
    if not parts:
        raise ValueError("sum_tolerance= applies to the probabilities of a Categorical or a Histogram")
    for part in parts:
        columns = tuple(part.parameters["probs"].columns(part.probs))
        schema = source.select(columns)
        if columns == (part.probs,) and is_list(schema.field(0).type):
            gives, function = pa.schema([(columns[0], _LISTS)]), _normalized_lists
        elif len(schema) == len(part.probs):
            gives, function = pa.schema([(name, pa.float64()) for name in columns]), _normalized_columns
        else:
            raise ValueError("sum_tolerance= needs probs= to name a column of lists, or a column for each")
        source = source.with_step(Step(columns, gives, partial(function, columns, tolerance)))
    return source


def _divisors(sums: np.ndarray, tolerance: float) -> np.ndarray:
    is_near = np.minimum(np.abs(sums - 1), np.abs(sums / 100 - 1)) <= tolerance + 1e-7
    return np.where(is_near, sums, 1.0)


def _normalized_lists(
    columns: Sequence[str], tolerance: float, batch: pa.RecordBatch, origin: Origin
) -> list[pa.Array]:
    items, starts, sizes = list_parts(batch[columns[0]])
    owners, offsets = np.repeat(np.arange(len(batch)), sizes), np.append(0, sizes.cumsum())
    probs = to_float64(items)[np.arange(len(owners)) + (starts - offsets[:-1])[owners]]
    probs = probs / _divisors(np.bincount(owners, probs, len(batch)), tolerance)[owners]
    return [pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), probs, mask=pa.array(sizes == 0))]


def _normalized_columns(
    columns: Sequence[str], tolerance: float, batch: pa.RecordBatch, origin: Origin
) -> list[pa.Array]:
    probs = np.array([to_float64(batch[name]) for name in columns])
    return list(map(pa.array, probs / _divisors(probs.sum(axis=0), tolerance)))
