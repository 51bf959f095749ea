"""A condition on one dimension's labels picks some of them, so that the others' chunks are never read."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import xarray as xr

from fastscore.sources.grids.cuts import Indexes
from fastscore.sources.grids.fields import as_arrow
from fastscore.where.conditions import Combination, Condition, all_of


def names_in(dataset: xr.Dataset) -> list[str]:
    return [*map(str, {**dataset.sizes, **dataset.variables})]


def picked(dataset: xr.Dataset, where: Condition | None) -> tuple[dict[str, Indexes], Condition | None]:
    """The labels that pass along each dimension, and what is left of the condition to test case by case."""
    picks: dict[str, Indexes] = {str(dim): range(size) for dim, size in dataset.sizes.items()}
    rest = []
    for part in _conjuncts(where) if where else ():
        is_labels = all(name in dataset.coords or name in dataset.dims for name in part.columns)
        dims = {dim for name in part.columns for dim in dataset[name].dims} if is_labels else set()
        if len(dims) != 1 or not all(dataset[name].ndim for name in part.columns):
            rest.append(part)
            continue
        labels = pa.record_batch({name: as_arrow(dataset[name].values) for name in part.columns})
        part.check(labels.schema, names_in(dataset))
        dim = str(dims.pop())
        kept = np.intersect1d(picks[dim], np.flatnonzero(part.holds(labels))).astype(np.int64)
        picks[dim] = range(kept[0], kept[-1] + 1) if len(kept) and np.ptp(kept) < len(kept) else kept
    return picks, all_of(rest) if rest else None


def _conjuncts(condition: Condition) -> Iterator[Condition]:
    if isinstance(condition, Combination) and condition.needs_all:
        for part in condition.parts:
            yield from _conjuncts(part)
    else:
        yield condition
