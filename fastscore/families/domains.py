"""The sets of values that parameters and outcomes may take."""

import math
import sys
from typing import Any, NamedTuple

import numpy as np

LARGEST = sys.float_info.max
SMALLEST = math.ulp(0.0)
TEXT_CODES = 2.0**1023
INEXACT = 2.0**53  # from here on, two integers can be the same float


class Domain(NamedTuple):
    """The numbers from `low` to `high`, both included. `wording` completes "must be ..."."""

    low: float
    high: float
    wording: str
    whole: bool = False
    labels: bool = False  # text is allowed too, and reaches formulas as codes from TEXT_CODES up

    def excludes(self, values: Any) -> Any:
        """Which values are invalid. NaN is missing, not invalid."""
        return (values < self.low) | (values > self.high) | (self.whole and np.floor(values) < values)


ANY_NUMBER = Domain(-math.inf, math.inf, "a number")
LABEL = Domain(-math.inf, math.inf, "a label", labels=True)
FINITE = Domain(-LARGEST, LARGEST, "finite")
NON_NEGATIVE = Domain(0.0, LARGEST, "finite and at least 0")
POSITIVE = Domain(SMALLEST, LARGEST, "finite and above 0")
POSITIVE_OR_INFINITE = Domain(SMALLEST, math.inf, "above 0")
PROBABILITY = Domain(0.0, 1.0, "between 0 and 1")
COUNT = Domain(0.0, LARGEST, "a whole number of at least 0", whole=True)
