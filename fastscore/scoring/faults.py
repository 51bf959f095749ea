"""Report invalid rows, and scores that a family lacks."""

import reprlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastscore.columns.status import INVALID
from fastscore.errors import InvalidForecast
from fastscore.families.by_family import ByFamily
from fastscore.families.forecast import Forecast
from fastscore.scoring.job import Fault
from fastscore.scoring.program import Unavailable
from fastscore.scoring.scores import ROW_SCORES

_SHORT = reprlib.Repr()
_SHORT.maxlist, _SHORT.maxstring = 30, 100


def raises_on_invalid(on_invalid: str) -> bool:
    if on_invalid not in ("raise", "null"):
        raise ValueError(f"on_invalid must be 'raise' or 'null', not {on_invalid!r}")
    return on_invalid == "raise"


def first_invalid(status: NDArray[np.uint8]) -> int | None:
    row = int(np.argmax(status >= INVALID))
    return row if status[row] >= INVALID else None


def invalid(fault: Fault, place: str, columns: Mapping[str, Sequence[str]] = {}) -> InvalidForecast:
    """The error for `fault`. `columns` gives the columns behind each argument."""

    def quoted(name: str, value: Any) -> str:
        names = columns.get(name, ())
        source = f" (column{'s' * (len(names) > 1)} {', '.join(map(repr, names))})" if names else ""
        shown = _SHORT.repr(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)
        return f"{'it' if name == 'y' else name}{source} is {shown}"

    values = " and ".join(quoted(name, value) for name, value in fault.values.items())
    message = fault.message + (f", but {values}" if values else "") + (f" in {place}" if place else "")
    return InvalidForecast(f"{message}; on_invalid='null' leaves such rows out and counts them")


def offers(attempt: Callable[[str], object], score: str) -> bool:
    try:
        attempt(score)
    except Unavailable:
        return False
    return True


def lacking(forecast: Forecast, name: str, attempt: Callable[[str], object]) -> ValueError:
    """The error for a score or method that `forecast` lacks. `attempt` tries one of the others."""
    offered = [score for score in ROW_SCORES if offers(attempt, score)]
    advice = f"{forecast.advice[name]}. " if name in forecast.advice else ""
    if isinstance(forecast, ByFamily):
        advice = "It has a score only if each of its forecasts does. "
    if not forecast.is_built_in():
        advice = advice or "Add a formula of that name, or those that it follows from, to its Formulas. "
    scores = f"Its scores are {', '.join(offered)}" if offered else "It has no score at all yet"
    return ValueError(f"{type(forecast).__name__} has no {name}. {advice}{scores}")
