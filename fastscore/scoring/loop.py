"""The one row loop of all families."""

from typing import Any

from fastscore.columns.status import SCORED
from fastscore.compilation import outline
from fastscore.compilation.lanes import (
    WIDTH,
    Lanes,
    lane,
    likely,
    stay_a_call,
    where,
)
from fastscore.compilation.memory import store
from fastscore.special.elementary import NAN


@outline
def _finish(output: Any, row: int, values: Lanes, codes: Lanes) -> None:
    stay_a_call()
    values = where(codes == SCORED, values, NAN)
    if row + WIDTH <= len(output):
        store(output, row, values)
    else:
        for position in range(len(output) - row):
            output[row + position] = lane(values, position)


@outline
def _record(status: Any, row: int, codes: Lanes) -> int:
    stay_a_call()
    unscored = 0
    for position in range(WIDTH):  # without `min` and `int`, each of which numba would have to compile
        if row + position < len(status):
            status[row + position] = code = lane(codes, position)
            unscored += code != SCORED
    return unscored


def row_loop(graph: Any) -> Any:
    """The loop around `graph`, which gives WIDTH rows' results, whether they are sound, and their status.

    The loop returns the number of rows not scored. `status` must start as zeros.
    """

    def rows(inputs: tuple[Any, ...], outputs: tuple[Any, ...], status: Any) -> int:
        unscored = 0
        for row in range(0, len(status), WIDTH):
            results, sound, codes = graph((row,) + inputs)  # noqa: RUF005
            if sound and likely(row + WIDTH <= len(status)):
                for number in range(len(outputs)):
                    store(outputs[number], row, results[number])
            else:
                for number in range(len(outputs)):
                    _finish(outputs[number], row, results[number], codes)
                unscored += _record(status, row, codes)
        return unscored

    return rows
