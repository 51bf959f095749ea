"""A shared sample in order, with what follows from the order alone."""

from typing import Any, NamedTuple

import numpy as np

from fastscore.compilation import inline
from fastscore.compilation.lanes import Bits, Lanes, fma, splat, where
from fastscore.compilation.memory import gather
from fastscore.families.mixtures.shared.search import Floats, Search, count_up_to


class Sample(NamedTuple):
    """A cut is a number of distinct values: it has that many on its left."""

    padded: Any  # the distinct values, with the first and the last twice
    below: Any  # at each cut, the count on its left
    outer: Any  # at each cut, the integral of F^2 up to the value before it and of (1 - F)^2 from the next
    size: float
    bandwidth: float

    @property
    def values(self) -> Floats:
        return self.padded[1:-1]

    @property
    def counts(self) -> Floats:
        return np.diff(self.below)


def in_order(ordered: Floats, bandwidth: float) -> Sample:
    firsts = np.flatnonzero(np.diff(ordered, prepend=-np.inf, append=np.inf))
    values, below, size = ordered[firsts[:-1]], firsts.astype(float), float(len(ordered))
    gaps, outer = np.diff(values), np.zeros(len(below))
    outer[2:] = np.cumsum((below[1:-1] / size) ** 2 * gaps)
    outer[:-2] += np.cumsum((((size - below[1:-1]) / size) ** 2 * gaps)[::-1])[::-1]
    return Sample(np.pad(values, 1, "edge"), below, outer, size, bandwidth)


@inline
def bare_crps(sample: Sample, cut: Bits, origin: Lanes, offset: Lanes) -> Lanes:
    """The CRPS of the sample itself at origin + offset: the line that it follows in the gap at `cut`."""
    below = gather(sample.below, cut, 0)
    left, right = below / sample.size, (sample.size - below) / sample.size
    behind = (origin - gather(sample.padded, cut, 0)) + offset
    ahead = (gather(sample.padded, cut, 1) - origin) - offset
    return fma(left * left, behind, fma(right * right, ahead, gather(sample.outer, cut, 0)))


def distances(sample: Sample) -> Floats:
    """At each cut, the mean distance of the left values from the last of them; and then that of the right."""
    gaps, inner = np.diff(sample.values), sample.below[1:-1]
    left = np.cumsum(inner / sample.size * gaps)
    right = np.cumsum(((sample.size - inner) / sample.size * gaps)[::-1])[::-1]
    return np.concatenate([[0.0, 0.0], left, right, [0.0, 0.0]])


@inline
def bare_beyond(sample: Sample, distances: Floats, cut: Bits, x: Lanes, side: Lanes) -> Lanes:
    """The mean distance by which the values on one side of `cut` pass x."""
    below = gather(sample.below, cut, 0)
    behind, ahead = x - gather(sample.padded, cut, 0), gather(sample.padded, cut, 1) - x
    left = fma(below / sample.size, behind, gather(distances, cut, 0))
    right = fma((sample.size - below) / sample.size, ahead, gather(distances, cut, len(sample.below)))
    return where(side > 0.0, right, left)


@inline
def bare_quantile(sample: Sample, ranks: Search, level: Lanes) -> Lanes:
    return gather(sample.padded, count_up_to(ranks, level * sample.size), 0)


@inline
def extremes(sample: Sample) -> tuple[Lanes, Lanes]:
    return splat(sample.padded[0]), splat(sample.padded[len(sample.padded) - 1])
