"""Sums of deviations and of their squares by group: the one loop that every score passes through.

Row i is in group codes[i]. No codes means that all rows are in group 0, and no weights that each has 1.
"""

import numpy as np

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import WIDTH, lane, splat
from fastscore.compilation.memory import load

# The columns of the work array, which has a row for each group.
SHIFT, FIRST, SECOND, _BLOCK_FIRST, _BLOCK_SECOND = range(5)
WORK_COLUMNS = 5

# Rows are summed in blocks, so that no chain of additions is long enough for rounding to reach 1e-13.
_BLOCK_ROWS = 1024


@inline
def group_of(codes: np.ndarray, row: int) -> int:
    # Unsigned, or numba would test every index for being negative.
    return np.uint32(codes[row] if len(codes) else 0)  # type: ignore[return-value]


@inline
def _is_one_group(codes: np.ndarray) -> bool:
    if not len(codes):
        return True
    differs = codes[0] != codes[-1]
    if not differs:
        for row in range(len(codes)):
            differs |= codes[row] != codes[0]
    return not differs


@inline
def _add_run(values: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    """Whole vectors of rows that are all in one group."""
    firsts = seconds = splat(0.0)
    for start in range(0, len(values), WIDTH):
        deviations = load(values, start) - sums[SHIFT]
        terms = deviations * load(weights, start) if len(weights) else deviations
        firsts = firsts + terms
        seconds = seconds + terms * deviations
    first = second = 0.0
    for index in range(WIDTH):
        first += lane(firsts, index)
        second += lane(seconds, index)
    sums[FIRST] += first
    sums[SECOND] += second


@inline
def _add_row(value: float, weight: float, sums: np.ndarray) -> None:
    deviation = value - sums[SHIFT]
    term = deviation * weight
    sums[_BLOCK_FIRST] += term
    sums[_BLOCK_SECOND] += term * deviation


@inline
def _add_scattered(values: np.ndarray, weights: np.ndarray, codes: np.ndarray, work: np.ndarray) -> None:
    if len(codes) and not len(weights):  # the usual case, in a loop without branches
        for row in range(len(values)):
            _add_row(values[row], 1.0, work[group_of(codes, row)])
    else:
        for row in range(len(values)):
            _add_row(values[row], weights[row] if len(weights) else 1.0, work[group_of(codes, row)])
    # Visit every group or every row's group, whichever is fewer.
    for index in range(min(len(work), len(values))):
        sums = work[np.uint32(index) if len(work) <= len(values) else group_of(codes, index)]
        sums[FIRST] += sums[_BLOCK_FIRST]
        sums[SECOND] += sums[_BLOCK_SECOND]
        sums[_BLOCK_FIRST] = sums[_BLOCK_SECOND] = 0.0


@outline
def sum_by_group(values: np.ndarray, weights: np.ndarray, codes: np.ndarray, work: np.ndarray) -> None:
    """Set each group's FIRST and SECOND to its sums of w d and w d**2, where d = value - SHIFT."""
    for group in range(len(work)):
        work[group, FIRST] = work[group, SECOND] = 0.0
    for start in range(0, len(values), _BLOCK_ROWS):
        stop = start + _BLOCK_ROWS
        if stop <= len(values) and _is_one_group(codes[start:stop]):
            _add_run(values[start:stop], weights[start:stop], work[group_of(codes, start)])
        else:
            _add_scattered(values[start:stop], weights[start:stop], codes[start:stop], work)
