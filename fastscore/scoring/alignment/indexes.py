"""The labels along one axis of a pandas object or a DataArray, as a pandas Index."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from fastscore.scoring.alignment.operands import PANDAS, container_of

SAME = object()  # an order that changes nothing


class DifferentLabels(ValueError):
    """Two arguments cannot be matched row for row."""


def labels_of(value: Any, axis: int) -> Any:
    """None for a dimension without a coordinate."""
    return value.axes[axis] if container_of(value) == PANDAS else value.indexes.get(value.dims[axis])


def taken(value: Any, order: Any, axis: int) -> Any:
    if order is SAME:
        return value
    return value.take(order, axis) if container_of(value) == PANDAS else value.isel({value.dims[axis]: order})


def order_of(labels: Any, wanted: Any) -> Any:
    """Where each of `wanted` is among `labels`: SAME if they are identical, and None if they differ."""
    if _is_permutation(labels.names, wanted.names):
        labels = labels.reorder_levels(wanted.names)
    if labels.equals(wanted):
        return SAME
    if len(labels) != len(wanted):
        return None
    if labels.dtype.kind == wanted.dtype.kind == "f" and labels.dtype != wanted.dtype:
        return order_of(labels.astype(np.float32), wanted.astype(np.float32))
    if not (labels.is_unique and wanted.is_unique) or labels.nlevels != wanted.nlevels:
        return None
    order = labels.get_indexer(wanted)
    return order if order.min(initial=0) >= 0 and len(np.unique(order)) == len(order) else None


def _is_permutation(names: list[Hashable], wanted: list[Hashable]) -> bool:
    return list(names) != list(wanted) and len(names) == len(set(names)) and set(names) == set(wanted)
