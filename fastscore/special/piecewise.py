"""Piecewise polynomials of |z|, for a function that is costly to compute and the same in every row."""

import numpy as np
from numpy.typing import NDArray

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, as_bits, from_bits, minimum, polynomial
from fastscore.compilation.memory import gather_four

# The leading bits of 1 + |z| number the pieces: 32 to each doubling. That is narrow enough for degree 7 to
# reach an absolute 1e-15 with a singularity no nearer than 0.7i, as the t has for df > 1/2.
REACH = 255.0
_TERMS, _PIECES, _DROPPED_BITS = 8, 32 * 8 + 1, 52 - 5
_FIRST_PIECE = 1023 << 5

_STARTS = ((np.arange(_PIECES + 1) + _FIRST_PIECE) << _DROPPED_BITS).view(np.float64)
_WIDTHS = np.diff(_STARTS)[:, None]
_UNIT_NODES = np.round(512 - 512 * np.cos(np.pi * np.arange(_TERMS) / (_TERMS - 1))) / 1024  # exact in binary
NODES = (_STARTS[:-1, None] - 1 + _WIDTHS * _UNIT_NODES).ravel()


def interpolate(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """The table of the function that has `values` at NODES."""
    values = values.reshape(_PIECES, _TERMS)
    powers = np.vander(_UNIT_NODES[1:], increasing=True) * _UNIT_NODES[1:, None]
    slopes = np.linalg.solve(powers, (values[:, 1:] - values[:, :1]).T).T
    return (np.column_stack([values[:, 0], slopes]) / _WIDTHS ** np.arange(_TERMS)).ravel()


@inline
def look_up(table: NDArray[np.float64], z: Lanes) -> Lanes:
    """The function at |z|, if that is at most REACH."""
    size = minimum(abs(z), REACH)
    piece = as_bits(1.0 + size) >> _DROPPED_BITS
    start, offsets = from_bits(piece << _DROPPED_BITS) - 1.0, (piece - _FIRST_PIECE) << 3
    return polynomial(size - start, gather_four(table, offsets, 0) + gather_four(table, offsets, 4))
