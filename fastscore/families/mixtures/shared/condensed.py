"""Sums of Gaussians over a shared sample, at a cost that does not grow with the sample.

The values in a crowded box are replaced by Chebyshev nodes, weighted so that every polynomial of lower degree
keeps its sum. Seen from a distance D, a kernel changes by a factor exp(D w) across a box of width w, and only
values within about 45/D of a cluster's edge count. So boxes shrink in proportion towards each edge, and the
relative error stays near 1e-14 in gaps and tails as well.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from fastscore.compilation import outline
from fastscore.compilation.lanes import Bits, Lanes, any_lane, fma, minimum, splat, where
from fastscore.compilation.memory import gather
from fastscore.families.mixtures.shared.sample import Sample
from fastscore.families.mixtures.shared.search import Floats, Search, search_in
from fastscore.special.elementary import LOG2_E, exp2_negative
from fastscore.special.normal import SQRT_2PI, bell, scaled_tail

DENSITY, TAIL, EXCESS = 0, 1, 2

_GAP, _WIDEST = 2.0, 0.5  # in bandwidths: what ends a cluster, and the widest box
_BOXES_PER_E = 4.0  # between the distances d and e d from a cluster's edge
_NODES = chebyshev.chebpts1(16)
_TO_WEIGHTS = np.linalg.inv(chebyshev.chebvander(_NODES, len(_NODES) - 1))
_NEGLIGIBLE = -50.0  # the log of a term's ratio to the nearest one


class Condensed(NamedTuple):
    """Nodes in order, each at its box's first value plus an offset. The arrays have NaN at both ends."""

    boxes: Search
    bases: Any
    offsets: Any
    weights: Any
    cuts: Any  # for a number of nodes that ends a box, the sample's cut there


def cluster_ends(sample: Sample) -> tuple[Floats, Floats]:
    """For each value, the first and the last of its cluster."""
    values = sample.values
    lasts = np.flatnonzero(np.diff(values, append=np.inf) > _GAP * sample.bandwidth)
    sizes = np.diff(lasts, prepend=-1)
    return np.repeat(values[lasts - sizes + 1], sizes), np.repeat(values[lasts], sizes)


def _box_sizes(sample: Sample) -> NDArray[np.intp]:
    first, last = cluster_ends(sample)
    behind, ahead = sample.values - first, last - sample.values
    with np.errstate(all="ignore"):  # an edge gets a box of its own
        boxes = np.floor(behind / (_WIDEST * sample.bandwidth) + _BOXES_PER_E * np.log(behind / ahead))
        return np.diff(np.flatnonzero(np.diff(boxes, prepend=np.nan, append=np.nan)))


def _chebyshev_nodes(values: Floats, counts: Floats, sizes: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """The offsets and weights for boxes of these sizes."""
    firsts = np.cumsum(sizes) - sizes
    halves = (values[firsts + sizes - 1] - values[firsts]) / 2
    twice = 2 * ((values - np.repeat(values[firsts], sizes)) / np.repeat(halves, sizes) - 1)
    term, following, moments = counts, counts * twice / 2, []
    for _ in _NODES:
        moments.append(np.add.reduceat(term, firsts))
        term, following = following, twice * following - term
    return np.outer(halves, _NODES + 1).ravel(), np.einsum("kb,kn->bn", moments, _TO_WEIGHTS).ravel()


def condense(sample: Sample) -> Condensed:
    values, counts, sizes = sample.values, sample.counts, _box_sizes(sample)
    crowded, ends = sizes > len(_NODES), np.cumsum(sizes)
    replaced = np.repeat(crowded, sizes)
    copies = np.where(replaced, 0, 1)
    copies[(ends - sizes)[crowded]] = len(_NODES)
    source = np.repeat(np.arange(len(values)), copies)
    offsets, weights, cuts, nodes = np.zeros(len(source)), counts[source], source + 1, replaced[source]
    offsets[nodes], weights[nodes] = _chebyshev_nodes(values[replaced], counts[replaced], sizes[crowded])
    cuts[nodes] = np.repeat(ends[crowded], len(_NODES))
    padded = (np.pad(part, 1, constant_values=np.nan) for part in (values[source], offsets, weights))
    return Condensed(search_in(values[source]), *padded, np.pad(cuts, (1, 0)))  # type: ignore[call-arg]


@outline
def flank(
    nodes: Condensed, passed: Bits, origin: Lanes, offset: Lanes, width: float, side: int, quantity: int
) -> tuple[Lanes, Lanes]:
    """The sum at origin + offset over the nodes on one `side` (-1 or 1) of the first `passed` ones.

    It comes as the distance t to the nearest in widths, and the sum over exp(-t^2/2). Within a box t may be
    a little negative, and the tail and the excess are then continued smoothly.
    """
    index, rate = passed + (side + 1) // 2, side / width
    base, base_offset = gather(nodes.bases, index, 0), gather(nodes.offsets, index, 0)
    nearest = minimum(1e200, ((base - origin) + (base_offset - offset)) * rate)
    result, active = splat(0.0), nearest == nearest
    while any_lane(active):
        beyond = (
            (gather(nodes.bases, index, 0) - base) + (gather(nodes.offsets, index, 0) - base_offset)
        ) * rate
        log_ratio = beyond * fma(-0.5, beyond, -nearest)
        active &= log_ratio > _NEGLIGIBLE
        t, factor = nearest + beyond, splat(1 / SQRT_2PI)
        if quantity != DENSITY:
            tail = scaled_tail(abs(t))
            if any_lane(t < 0.0):
                tail = where(t < 0.0, 1.0 / bell(t) - tail, tail)
            factor = tail if quantity == TAIL else 2.0 * fma(-t, tail, factor)
        term = gather(nodes.weights, index, 0) * exp2_negative(log_ratio * LOG2_E) * factor
        result, index = result + where(active, term, 0.0), where(active, index + side, index)
    return where(nearest == nearest, nearest, 1e200), result
