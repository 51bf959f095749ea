"""Replace a smooth function by polynomial pieces, halving each until its Chebyshev series has converged."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, fma
from fastscore.compilation.memory import gather
from fastscore.families.mixtures.shared.search import Floats, Search, count_up_to, search_in

_TERMS = 11
_ROW = 2 + _TERMS
# The nodes include a piece's ends, where a wide gap has its sharpest features.
_NODES = chebyshev.chebpts2(16)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_NODES, len(_NODES) - 1)).T
_TO_POWERS = np.array(
    [np.pad(chebyshev.cheb2poly([0] * k + [1]), (0, _TERMS - 1 - k)) for k in range(_TERMS)]
)
# Limits the time and memory of a table. Only a sample that is sparse for its bandwidth needs more.
_MOST_FITS = 1 << 15


class Pieces(NamedTuple):
    edges: Search
    rows: Any  # for each piece its start, 2/width and its coefficients; NaN where there is no polynomial


def fit_pieces(
    function: Callable[[Floats, Floats], Floats], edges: Floats, tolerance: Callable[[Floats], Floats]
) -> Pieces:
    """`function` takes each point as a start and an offset, whose sum might round.

    `tolerance` gives the error allowed in a piece from the least absolute value there.
    """
    starts, ends, fits = edges[:-1], edges[1:], 0
    rows, all_edges = [np.empty((0, _ROW))], [edges[[0, -1]]]
    while len(starts) and (fits := fits + len(starts)) <= _MOST_FITS:
        halves = (ends - starts) / 2
        values = function(np.repeat(starts, len(_NODES)), np.outer(halves, _NODES + 1).ravel())
        values = values.reshape(len(starts), -1)
        series = np.einsum("pn,nk->pk", values, _TO_SERIES)  # BLAS would round differently with more threads
        wide = halves > 1024 * np.spacing(np.maximum(abs(starts), abs(ends))) + 1e-300
        done = wide & (abs(series[:, _TERMS:]).sum(axis=1) <= tolerance(abs(values).min(axis=1)))
        powers = np.einsum("pk,kj->pj", series[done, :_TERMS], _TO_POWERS)
        rows.append(np.column_stack([starts[done], 1 / halves[done], powers]))
        all_edges += [starts[done], ends[done]]
        starts, middles, ends = (part[wide & ~done] for part in (starts, starts + halves, ends))
        starts, ends = np.column_stack([starts, middles]).ravel(), np.column_stack([middles, ends]).ravel()
    edges, fitted = np.unique(np.concatenate(all_edges)), np.concatenate(rows)
    table = np.full((len(edges) + 1, _ROW), np.nan)
    table[np.searchsorted(edges, fitted[:, 0], "right")] = fitted
    return Pieces(search_in(edges), table.ravel())


@inline
def piece_value(pieces: Pieces, x: Lanes) -> Lanes:
    row = count_up_to(pieces.edges, x) * _ROW
    u = fma(x - gather(pieces.rows, row, 0), gather(pieces.rows, row, 1), -1.0)
    result = gather(pieces.rows, row, _ROW - 1)
    for column in range(_ROW - 2, 1, -1):
        result = fma(result, u, gather(pieces.rows, row, column))
    return result
