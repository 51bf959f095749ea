"""Numba's error in a user's function, as one line with the cure."""

import linecache
import re
from collections.abc import Callable
from typing import Any

from fastscore.errors import FormulaError

_FROM = "from fastscore.formulas"
# The first pattern that fits numba's message gives the cause.
_CAUSES = {
    r"Untyped global name '(\w+)'": "{0} is of no use in compiled code: make it a number, tuple or array",
    r"name '(\w+)' is not defined": "{0} is not defined",
    r"class 'bool'|(?:\bbool|not_.*)\((?:Mask|Lanes)|(?:Mask|Lanes) to bool|Invalid use of bool": (
        "if, and, or and not cannot choose for many rows at once: "
        f"write where(condition, a, b) {_FROM}, and join conditions with &, | and ~"
    ),
    r"built-in function (min|max)>": "{0} does not work on lanes: use {0}imum " + _FROM,
    r"built-in function (?:i?(?:add|sub|mul|truediv))>.*\bMask\b": (
        f"a condition is not a number: write where(condition, 1.0, 0.0) {_FROM}"
    ),
    r"(?:ufunc '?|function |class ')(\w+).*\b(?:Lanes|Mask)\b": (
        "{0} from NumPy, math or Python does not work on lanes: use the functions " + _FROM + ", such as {1}"
    ),
}
_SAME_NAME = (
    "exp",
    "expm1",
    "log",
    "log1p",
    "sqrt",
    "floor",
    "copysign",
    "where",
    "minimum",
    "maximum",
    "power",
)


def explained(function: Callable[..., Any], error: Exception) -> FormulaError:
    text = " ".join(re.sub(r"\x1b\[\d*m", "", str(error)).split())
    text = re.sub(r"^(Failed in nopython mode pipeline \(step: [^)]*\) )+", "", text).partition(" During: ")[
        0
    ]
    cause = text[:200]
    for pattern, wording in _CAUSES.items():
        if match := re.search(pattern, text):
            name = "".join(match.groups())
            cause = wording.format(name, name if name in _SAME_NAME else "exp, log and power")
            break
    number = getattr(getattr(error, "loc", None), "line", 0)
    line = linecache.getline(function.__code__.co_filename, number).strip() if number else ""
    return FormulaError(f"in the formula {function.__name__}{f' (`{line}`)' if line else ''}, {cause}")
