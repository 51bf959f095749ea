"""A kernel reads raw memory, so its entry must refuse every argument that is not of the declared kind."""

import sys

import numpy as np
import pytest

from fastscore.compilation import float64, int64, kernel, reads, writes


@kernel((reads(float64), int64), reads(int64, 2, strided=True), writes(float64))
def combine(pair, matrix, output):
    values, factor = pair
    for row in range(len(output)):
        output[row] = values[row] * factor + matrix[row, 1]
    return len(values), matrix.shape[1]


VALUES, MATRIX = np.arange(3.0), np.arange(12).reshape(4, 3).T
READ_ONLY = np.frombuffer(VALUES.tobytes())


@pytest.mark.parametrize(
    "values",
    [
        VALUES,
        READ_ONLY,
        VALUES.view(VALUES.dtype.newbyteorder().newbyteorder()),
        np.frombuffer(b"-" + VALUES.tobytes(), offset=1),
    ],
    ids=["plain", "read-only", "marked byte order", "unaligned"],
)
def test_arguments_arrive_and_are_let_go(values):
    output = np.empty(3)
    references = sys.getrefcount(values), sys.getrefcount(output)
    assert combine((values, np.int32(10)), MATRIX, output) == (3, 4)
    assert output.tolist() == [3, 14, 25]
    assert (sys.getrefcount(values), sys.getrefcount(output)) == references


@pytest.mark.parametrize(
    ("pair", "output", "cause"),
    [
        ((VALUES.astype(np.float32), 1), np.empty(3), "1-D array of float64"),
        ((VALUES.astype(np.int64), 1), np.empty(3), "1-D array of float64"),
        ((VALUES.astype(VALUES.dtype.newbyteorder()), 1), np.empty(3), "1-D array of float64"),
        ((VALUES[None], 1), np.empty(3), "1-D array of float64"),
        ((VALUES[::-1], 1), np.empty(3), "contiguous"),
        (([0.0, 1.0, 2.0], 1), np.empty(3), "list"),
        ((VALUES, None), np.empty(3), "NoneType"),
        ((VALUES,), np.empty(3), "tuple of 2"),
        (VALUES, np.empty(3), "tuple of 2"),
        ((VALUES, 1), READ_ONLY, "read-only"),
    ],
)
def test_other_arguments_are_refused(pair, output, cause):
    references = sys.getrefcount(VALUES), sys.getrefcount(MATRIX)
    with pytest.raises((TypeError, ValueError), match=cause):
        combine(pair, MATRIX, output)
    assert (sys.getrefcount(VALUES), sys.getrefcount(MATRIX)) == references


@kernel(float64)
def refuse_negative(value):
    if value < 0:
        raise ValueError


def test_an_exception_in_compiled_code_is_not_lost():
    assert refuse_negative(1.0) is None
    with pytest.raises((RuntimeError, IndexError), match="a formula raised"):
        refuse_negative(-1.0)
