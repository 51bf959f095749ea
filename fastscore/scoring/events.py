"""The probability that a forecast gives to an event: an outcome above, below or between thresholds."""

import math
from numbers import Real
from typing import Any, Unpack

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, maximum, where
from fastscore.families.domains import ANY_NUMBER
from fastscore.families.forecast import Forecast, checked
from fastscore.families.formulas import term
from fastscore.families.options import Options, takes_options
from fastscore.families.parameters import Values, point
from fastscore.scoring.arrays import apply
from fastscore.scoring.job import Arguments
from fastscore.special.elementary import exp


@inline
def _between(up_to_start: Lanes, before_end: Lanes, log_after_start: Lanes, log_from_end: Lanes) -> Lanes:
    # Far above the median both CDFs round to 1, and only the upper tails still differ.
    upper = exp(log_after_start) - exp(log_from_end)
    return maximum(where(up_to_start > 0.99, upper, before_end - up_to_start), 0.0)


_PROBABILITY = term(
    _between,
    up_to_start=term("cdf", y="above"),
    before_end=term("cdf_left", y="below"),
    log_after_start=term("log_sf", y="above"),
    log_from_end=term("log_sf_left", y="below"),
)
# By name, for the error of a family that lacks it.
PROBABILITY = term("event_probability", event_probability=_PROBABILITY)


def thresholds(above: Values, below: Values) -> Arguments:
    """The arguments of `PROBABILITY`: those given first, and infinity for one that is left out."""
    if above is None and below is None:
        raise ValueError("an event needs above=, below= or both")
    if isinstance(above, Real) and isinstance(below, Real) and float(above) >= float(below):
        raise ValueError(f"the event is above < y < below, and no y is above {above} and below {below}")
    given = {"above": above, "below": below}
    left_out = {"above": -math.inf, "below": math.inf}
    ordered = sorted(given, key=lambda name: given[name] is None)
    return {
        name: (point(ANY_NUMBER), left_out[name] if given[name] is None else given[name]) for name in ordered
    }


@takes_options
def event_probability(
    forecast: Forecast, *, above: Values = None, below: Values = None, **options: Unpack[Options]
) -> Any:
    """P(above < y < below) for each row. Either threshold may be left out; neither belongs to the event.

    Args:
        forecast: any forecast that has a CDF.
        above, below: the thresholds, as numbers or arrays.

    Examples:
        >>> import fastscore as fs
        >>> fs.event_probability(fs.Normal(loc=[0, 1], scale=1), above=1).round(3)
        array([0.159, 0.5  ])
    """
    checked(forecast)
    return apply(PROBABILITY, thresholds(above, below), forecast, **options)
