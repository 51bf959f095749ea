"""What the families over a base share."""

import math
from collections.abc import Collection

from fastscore.families.domains import LARGEST, Domain
from fastscore.families.forecast import Forecast

LOWER = Domain(-math.inf, LARGEST, "below inf")
UPPER = Domain(-LARGEST, math.inf, "above -inf")


def check_base(forecast: Forecast, bases: Collection[type[Forecast]]) -> None:
    base = forecast.base
    if type(base) not in bases:
        given = f"the class {base.__name__}" if isinstance(base, type) else repr(base)
        *others, last = (family.__name__ for family in bases)
        raise TypeError(
            f"{type(forecast).__name__} needs a {', '.join(others)} or {last} forecast as base=, not {given}"
        )
