"""A row's components, whether they are a mixture's own or the copies of a kernel around a sample."""

from typing import NamedTuple

from fastscore.compilation import inline
from fastscore.compilation.lanes import WIDTH, Bits, Lanes, lane, lane_numbers, maximum, splat, where
from fastscore.compilation.memory import gather
from fastscore.families.items import Items, item, put, total


class Mixture(NamedTuple):
    """The components of WIDTH rows. What is None is left out of the compiled code."""

    centres: Items
    widths: Items | None
    bandwidth: Lanes  # the width of all components, without `widths`
    weights: Items | None  # at most 1, and exactly 1 where they are equal, so that their sums are counts
    total: Lanes
    compact: bool  # the shape is Epanechnikov's


@inline
def smoothed(points: Items, bandwidth: Lanes, compact: bool) -> Mixture:
    return Mixture(points, None, bandwidth, None, points.length, compact)


@inline
def equally_weighted(loc: Items, scale: Items) -> Mixture:
    return Mixture(loc, scale, splat(0.0), None, loc.length, False)


@inline
def weighted(loc: Items, scale: Items, weights: Items) -> Mixture:
    heaviest = splat(0.0)
    for position in range(weights.size):
        heaviest = maximum(item(weights, position), heaviest)
    for position in range(weights.size):
        put(weights, position, item(weights, position) / heaviest)
    return Mixture(loc, scale, splat(0.0), weights, total(weights), False)


@inline
def _across(items: Items | None, position: int, otherwise: Lanes) -> Lanes:
    if items is None:
        return otherwise
    return item(items, position)


@inline
def component(mixture: Mixture, position: int) -> tuple[Lanes, Lanes, Lanes]:
    """The centre, width and weight at one position of every row. Past a row's end the weight is 0."""
    present = mixture.centres.length > position
    return (
        where(present, item(mixture.centres, position), 0.0),
        _across(mixture.widths, position, mixture.bandwidth),
        _across(mixture.weights, position, where(present, 1.0, 0.0)),
    )


@inline
def _one(items: Items | None, index: int, otherwise: float) -> float:
    if items is None:
        return otherwise
    return items.values[index]


@inline
def one_component(mixture: Mixture, row: int, position: int) -> tuple[float, float, float]:
    index = position * WIDTH + row
    width = _one(mixture.widths, index, lane(mixture.bandwidth, row))
    return mixture.centres.values[index], width, _one(mixture.weights, index, 1.0)


@inline
def _along(items: Items | None, indices: Bits, otherwise: Lanes) -> Lanes:
    if items is None:
        return otherwise
    return gather(items.values, indices, 0)


@inline
def run_of_components(mixture: Mixture, row: int, first: int, length: int) -> tuple[Lanes, Lanes, Lanes]:
    """WIDTH components of one row, from `first` on. Past `length` the weight is 0."""
    present = lane_numbers() < length - first
    indices = where(present, lane_numbers() + first, first) * WIDTH + row
    return (
        gather(mixture.centres.values, indices, 0),
        _along(mixture.widths, indices, splat(lane(mixture.bandwidth, row))),
        where(present, _along(mixture.weights, indices, splat(1.0)), 0.0),
    )
