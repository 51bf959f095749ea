"""A short cut for small calls on plain float64 arrays, where setting up a `Job` would double the time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastscore.families.by_family import ByFamily
from fastscore.families.forecast import Forecast
from fastscore.families.formulas import Formula
from fastscore.families.parameters import point
from fastscore.scoring.program import COLUMN, Unavailable, program

_FLOAT64 = np.dtype(np.float64)
MAX_ROWS = 1 << 16


def direct_score(score: Formula, y: Any, forecast: Forecast) -> NDArray[np.float64] | None:
    """The scores, or None unless every argument is a flat float64 array or a float and every row is sound."""
    if type(y) is not np.ndarray or y.ndim != 1 or len(y) > MAX_ROWS or type(forecast) is ByFamily:
        return None
    formulas, arguments = forecast.model()
    arguments["y"] = point(forecast.outcomes), y
    shape, slots, inputs = y.shape, [], []
    for name, (parameter, value) in arguments.items():
        if parameter is None or parameter.vector:
            return None
        if type(value) is float and not parameter.hoisted:
            value = np.array([value])
        elif (
            type(value) is not np.ndarray
            or value.shape != shape
            or value.dtype is not _FLOAT64
            or value.strides != (8,)
        ):
            return None
        slots.append((name, parameter, COLUMN))
        inputs.append(value)
    try:
        kernel, constants, *_ = program(formulas, tuple(slots), (score,))
    except Unavailable:
        return None
    output = np.empty(shape)
    return None if kernel((*inputs, *constants), (output,), np.zeros(shape, np.uint8)) else output
