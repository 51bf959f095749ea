"""Log scores for those who care about one region of outcomes, as array functions."""

import math
from typing import Any, Unpack

from fastscore.families.domains import ANY_NUMBER
from fastscore.families.forecast import Forecast
from fastscore.families.options import Options
from fastscore.families.parameters import Values
from fastscore.scoring.arrays import apply_score, point


def censored_likelihood(
    y: Values, forecast: Forecast, *, lower: Values = None, upper: Values = None, **options: Unpack[Options]
) -> Any:
    """The log score if lower < y < upper, and otherwise minus the log probability of missing that region.

    Either threshold may be left out. Both must be fixed before y is known.
    """
    return _regional("censored_likelihood", y, forecast, lower, upper, options)


def conditional_likelihood(
    y: Values, forecast: Forecast, *, lower: Values = None, upper: Values = None, **options: Unpack[Options]
) -> Any:
    """The log score of the forecast given that lower < y < upper, and 0 for an outcome elsewhere.

    It judges the shape within the region, and ignores how likely the forecast makes the region.
    """
    return _regional("conditional_likelihood", y, forecast, lower, upper, options)


def _regional(
    score: str, y: Values, forecast: Forecast, lower: Values, upper: Values, options: Options
) -> Any:
    region = {
        "region_start": (point(ANY_NUMBER), -math.inf if lower is None else lower),
        "region_end": (point(ANY_NUMBER), math.inf if upper is None else upper),
    }
    return apply_score(score, y, forecast, region, **options)
