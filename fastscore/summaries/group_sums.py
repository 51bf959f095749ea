"""Sums of deviations and of their squares by group: the one loop that every score passes through.

Row i is in group codes[i]. No codes means that all rows are in group 0, and no weights that each has 1.
The loop takes TOGETHER columns at once, so that one vector addition puts a row into all its group's sums.
"""

from typing import Any, NamedTuple

import numpy as np

from fastscore.compilation import float64, inline, outline, reads, writes
from fastscore.compilation.lanes import WIDTH, Lanes, lane, splat
from fastscore.compilation.memory import aligned_array, gather, load, scatter_add

TOGETHER = 4
COLUMNS = (reads(float64),) * TOGETHER
_SUMS = 2 * TOGETHER

# Rows are summed in blocks, so that no chain of additions is long enough for rounding to reach 1e-13.
_BLOCK_ROWS = 1024


class Work(NamedTuple):
    shifts: Any  # columns x groups
    sums: Any  # groups x columns x (the sum of w d, that of w d**2), where d = value - shift
    recent: Any  # the same, flat, for one block


WORK = Work(writes(float64, 2), writes(float64, 3), writes(float64))


def work_for(groups: int) -> Work:
    recent = aligned_array(groups * _SUMS)
    recent.fill(0.0)
    return Work(np.zeros((TOGETHER, groups)), np.empty((groups, TOGETHER, 2)), recent)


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
def _terms(deviations: Lanes, weights: np.ndarray, row: int) -> tuple[Lanes, Lanes]:
    terms = deviations * load(weights, row) if len(weights) else deviations
    return terms, terms * deviations


@inline
def _add_run(values: np.ndarray, weights: np.ndarray, shift: float, sums: np.ndarray) -> None:
    """Whole vectors of rows that are all in one group."""
    firsts = seconds = splat(0.0)
    for row in range(0, len(values), WIDTH):
        terms, squares = _terms(load(values, row) - shift, weights, row)
        firsts, seconds = firsts + terms, seconds + squares
    first = second = 0.0
    for index in range(WIDTH):
        first += lane(firsts, index)
        second += lane(seconds, index)
    sums[0] += first
    sums[1] += second


@inline
def _deviations(values: np.ndarray, codes: np.ndarray, row: int, shifts: np.ndarray, shifted: bool) -> Lanes:
    return load(values, row) - gather(shifts, load(codes, row), 0) if shifted else load(values, row)


@inline
def _add_scattered(
    columns: Any, weights: np.ndarray, codes: np.ndarray, start: int, stop: int, work: Work, shifted: bool
) -> None:
    shifts, sums, recent = work
    rest = stop - (stop - start) % WIDTH if len(codes) else start
    for row in range(start, rest, WIDTH):
        a = _terms(_deviations(columns[0], codes, row, shifts[0], shifted), weights, row)
        b = _terms(_deviations(columns[1], codes, row, shifts[1], shifted), weights, row)
        c = _terms(_deviations(columns[2], codes, row, shifts[2], shifted), weights, row)
        d = _terms(_deviations(columns[3], codes, row, shifts[3], shifted), weights, row)
        scatter_add(recent, codes, row, a + b + c + d)
    for column in range(TOGETHER):
        for row in range(rest, stop):
            group = group_of(codes, row)
            deviation = columns[column][row] - shifts[column, group]
            term = deviation * weights[row] if len(weights) else deviation
            recent[_SUMS * group + 2 * column] += term
            recent[_SUMS * group + 2 * column + 1] += term * deviation
    # Visit every group or every row's group, whichever is fewer.
    for index in range(min(len(sums), stop - start)):
        group = index if len(sums) <= stop - start else codes[start + index]
        own = recent[_SUMS * group :]
        for place in range(_SUMS):
            sums[group, place // 2, place % 2] += own[place]
            own[place] = 0.0


@outline
def sum_by_group(
    columns: Any, wanted: int, weights: np.ndarray, codes: np.ndarray, work: Work, shifted: bool
) -> None:
    """Set the sums of the columns that have a bit in `wanted`. Unless `shifted`, all shifts are 0."""
    shifts, sums, _ = work
    for group in range(len(sums)):
        for place in range(_SUMS):
            sums[group, place // 2, place % 2] = 0.0
    rows = len(columns[0])
    for start in range(0, rows, _BLOCK_ROWS):
        stop = start + _BLOCK_ROWS
        if stop <= rows and _is_one_group(codes[start:stop]):
            group = group_of(codes, start)
            for column in range(TOGETHER):
                if wanted >> column & 1:
                    values = columns[column][start:stop]
                    _add_run(values, weights[start:stop], shifts[column, group], sums[group, column])
        else:
            _add_scattered(columns, weights, codes, start, min(stop, rows), work, shifted)
