"""The order of the items within a forecast: its quantiles, categories, members or components."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastscore.scoring.alignment.indexes import SAME, DifferentLabels, labels_of, order_of, taken
from fastscore.scoring.alignment.operands import TABLE, XARRAY, Operand, container_of

_SAME_LEVEL = 1e-7  # as in a `Quantiles` forecast


def in_item_order(operands: Sequence[Operand], values: list[Any], axes: Mapping[int, int]) -> None:
    """Reorder the lists among `values`. `axes` has the axis along which each labelled one runs.

    Labels that are the forecast's levels or categories follow those. Otherwise a list follows an earlier one
    of its forecast that has the same labels, and stays as it is if there is none.
    """
    for place, axis in axes.items():
        name, _, _, owner = operands[place]
        labels = labels_of(values[place], axis)
        if owner is None or labels is None:
            continue
        siblings = {operands[n].name: n for n in range(len(operands)) if operands[n].owner is owner}
        order = None
        if named_by := owner.parameters[name].named_by:
            names = values[siblings[named_by]]
            # Along one dimension, xarray has paired them already.
            is_paired = container_of(names) == container_of(values[place]) == XARRAY
            if not (is_paired and values[place].dims[axis] in names.indexes):
                order = order_by_name(name, labels, named_by, names)
        for earlier in (n for n in siblings.values() if n < place and n in axes):
            if order is None and (wanted := labels_of(values[earlier], axes[earlier])) is not None:
                order = order_of(labels, wanted)
        if order is not None:
            values[place] = taken(values[place], order, axis)


def columns_in_order(operand: Operand, value: Any) -> Any:
    """A table's columns, or a list of their names, in the order of the levels or categories so named."""
    owner, is_table = operand.owner, container_of(value) == TABLE
    if owner is None or (keyword := owner.parameters[operand.name].named_by) not in ("levels", "categories"):
        return value
    columns = getattr(value, "column_names", None) or value.columns if is_table else value
    if not isinstance(columns, list | tuple) or not all(isinstance(name, str) for name in columns):
        return value
    try:
        order = order_by_name(operand.name, np.array(columns, object), keyword, owner.given[keyword])
    except DifferentLabels:
        if is_table:
            raise
        order = None  # listed by hand, so only some may be named after what they hold
    if order is None or order is SAME:
        return value
    ordered = [columns[place] for place in order]
    return value.select(ordered) if is_table else ordered


def order_by_name(role: str, labels: Any, keyword: str, names: Any) -> Any:
    """Where each of `names` is among `labels`; None if they share no value."""
    listed = np.asarray(names, object if isinstance(names, list | tuple) else None)
    if listed.ndim != 1 or not all(map(np.isscalar, listed)):  # they differ by row, or are columns
        return None
    if keyword == "edges":
        return _order_of_bins(labels, listed)
    places = _places(labels, listed, _SAME_LEVEL if keyword == "levels" else 0.0)
    is_match = len(places) == len(labels) and sorted(places) == list(range(len(labels)))
    if max(places, default=-1) < 0 or places == list(range(len(labels))):
        return SAME if is_match else None
    cure = f"relabel {role}, or pass {role}.to_numpy() to go by position"
    if type(labels).__name__ == "RangeIndex" and labels.name is None and labels.start == 0:
        if not is_match:  # pandas' own numbering, which merely overlaps
            return None
        cure = f"write {role}[{keyword}] to go by label, or {role}.to_numpy() to go by position"
    elif is_match:
        return places
    raise DifferentLabels(f"{role} is labelled {labels.tolist()}, but {keyword} is {listed.tolist()}: {cure}")


def _order_of_bins(labels: Any, edges: Any) -> Any:
    """Bins may be labelled with intervals, as `value_counts` leaves them, or with edges on either side."""
    if len(labels) and hasattr(labels[0], "left"):
        return np.argsort([interval.left for interval in labels])
    orders = (_places(labels, ends, 0.0) for ends in (edges[: len(labels)], edges[1:]))
    return next((order for order in orders if sorted(order) == list(range(len(labels)))), None)


def _places(labels: Any, names: Any, tolerance: float) -> list[int]:
    """The place of each name among the labels, or -1. Numbers also match as text, and as float32."""
    by_text = {str(label): place for place, label in enumerate(labels)}
    numbers = np.array([_number(label) for label in labels])

    def place(name: Any) -> int:
        if isinstance(name, str) or str(name) in by_text:
            return by_text.get(str(name), -1)
        near = np.abs(numbers - _number(name)) <= tolerance
        if np.float32 in (labels.dtype, type(name)):
            near |= numbers.astype(np.float32) == np.float32(name)
        return int(near.argmax()) if near.any() else -1

    return [*map(place, names)]


def _number(label: Any) -> float:
    try:
        return float(label)
    except (TypeError, ValueError):
        return np.nan
