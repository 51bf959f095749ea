"""The names that `scores=` takes, and the formula behind each."""

import math
import re
from collections.abc import Callable

from fastscore.errors import unknown
from fastscore.families.formulas import Formula, term

PLAIN = (
    *("crps", "crps_fair", "log_score", "pit", "brier", "rps"),
    *("wis", "dispersion", "overprediction", "underprediction", "squared_error", "absolute_error"),
)
_NUMBER = r"(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)"


def _share(percent: float) -> float:
    if not 0 < percent < 100:
        raise ValueError(f"a score's percentage must lie between 0 and 100, not {percent:g}")
    return percent / 100


def _central(formula: str) -> Callable[[float], Formula]:
    return lambda percent: term(formula, coverage_level=_share(percent))


def _regional(formula: str) -> dict[str, Callable[..., Formula]]:
    """The forms of a score that looks only at a region of outcomes."""

    def between(start: float, end: float) -> Formula:
        if not start < end:
            raise ValueError(
                f"{formula} needs a lower threshold below the upper one, not {start:g} and {end:g}"
            )
        return term(formula, region_start=start, region_end=end)

    return {
        f"{formula}_above_5": lambda start: between(start, math.inf),
        f"{formula}_below_0": lambda end: between(-math.inf, end),
        f"{formula}_between_0_5": between,
    }


# Each key is an example: any numbers may stand in place of its own.
NUMBERED: dict[str, Callable[..., Formula]] = {
    "pinball_5": lambda percent: term("pinball", level=_share(percent)),
    "coverage_90": _central("coverage"),
    "width_90": _central("width"),
    "interval_score_90": _central("interval_score"),
    **_regional("twcrps"),
    **_regional("censored_likelihood"),
    **_regional("conditional_likelihood"),
}


def formula_of(score: str) -> Formula:
    if score in PLAIN:
        return score
    for example, build in NUMBERED.items():
        if match := re.fullmatch(re.sub(r"\d+", lambda _: _NUMBER, example), score):
            return build(*map(float, match.groups()))
    raise unknown("score", score, (*PLAIN, *NUMBERED))
