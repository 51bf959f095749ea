"""How formulas see a parameter that is a list in each row: members, components, quantiles, probabilities."""

from typing import Any, NamedTuple

from fastscore.compilation import inline
from fastscore.compilation.lanes import WIDTH, Lanes, Mask
from fastscore.compilation.memory import load, load_anew, store


class Items(NamedTuple):
    """The lists of WIDTH rows side by side, in a private copy that formulas may reorder.

    All of a family's lists have the same `size`. Past its `length`, a row holds the parameter's padding.
    There is room for one more item after `size`. The last number in `values` is the flag of `is_stopped`.
    """

    values: Any
    size: int
    length: Lanes
    valid: Mask  # the row is not empty and every item is in the domain
    missing: Mask
    has_gaps: bool  # some item is NaN
    is_sorted: bool = False  # it was sorted as it was read


@inline
def item(items: Items, position: int) -> Lanes:
    """Each row's item at `position`, counted from 0."""
    return load(items.values, position * WIDTH)


@inline
def put(items: Items, position: int, value: Lanes) -> None:
    store(items.values, position * WIDTH, value)


def request_stop(values: Any) -> None:
    """From another thread, ask the kernel that works on these `values` to return at once, with any result."""
    values[-1] = 1.0


@inline
def is_stopped(values: Any) -> bool:
    return load_anew(values, len(values) - 1) != 0.0


@inline
def total(items: Items) -> Lanes:
    """The sum of each row, for a parameter padded with 0."""
    result = 0.0
    for position in range(items.size):
        result += item(items, position)
    return result


@inline
def same_length(first: Items, second: Items) -> Mask:
    return first.length == second.length
