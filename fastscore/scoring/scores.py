"""The names that `scores=` takes, and the formula behind each."""

import functools
import itertools
import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fastscore.errors import unknown
from fastscore.families.brier import MOST_EDGES, rps_at
from fastscore.families.formulas import Formula, term
from fastscore.scoring.pooled import POOLED
from fastscore.scoring.vectors.arguments import ENERGY, ENERGY_FAIR, VectorScore, variogram_order

Threshold = float | str  # a number, or a column's name


class Score(NamedTuple):
    """A score that each row has."""

    formula: Formula
    power: int = 0  # of the outcome's unit, in which the score is measured
    columns: tuple[str, ...] = ()  # that hold its thresholds


def column_argument(column: str) -> str:
    """The name by which formulas ask for a column of thresholds."""
    return f"column {column!r}"


_PLAIN = {
    "crps": Score("crps", 1),
    **{name: Score(name) for name in ("log_score", "pit", "brier", "rps", "dss")},
    **{name: Score(name, 1) for name in ("wis", "dispersion", "overprediction", "underprediction")},
    **{name: Score(name, 1) for name in ("crps_fair", "absolute_error", "mean_error")},
    "squared_error": Score("squared_error", 2),
    "variance": Score("defined_variance", 2),
}

# These end in a percentage, such as the one given here. It goes to the formula under the given name.
_LEVELLED = {
    "pinball": ("5", "level", 1),
    "fz": ("2.5", "level", 0),
    "coverage": ("90", "coverage_level", 0),
    "width": ("90", "coverage_level", 1),
    "interval_score": ("90", "coverage_level", 1),
}


class _Form(NamedTuple):
    """A score whose name ends in thresholds."""

    example: str
    counts: range  # how many thresholds it takes
    build: Callable[..., Formula]
    power: int = 0


_ONE, _TWO = range(1, 2), range(2, 3)
_EDGES = range(2, MOST_EDGES + 1)


def _regional(name: str, power: int = 0) -> dict[str, _Form]:
    """The forms of a score that looks only at a region of outcomes."""

    def between(start: Formula, end: Formula) -> Formula:
        return term(name, region_start=start, region_end=end)

    return {
        f"{name}_above": _Form("5", _ONE, lambda start: between(start, math.inf), power),
        f"{name}_below": _Form("0", _ONE, lambda end: between(-math.inf, end), power),
        f"{name}_between": _Form("0_5", _TWO, between, power),
    }


def _events(name: str) -> dict[str, _Form]:
    """An event and its complement have the same Brier score."""
    sides = {"above": "at_most", "at_least": "below", "below": "below", "at_most": "at_most"}

    def build(formula: str, threshold: Formula) -> Formula:
        return term(formula, threshold=threshold)

    return {
        f"{name}_{event}": _Form("0", _ONE, functools.partial(build, f"{name}_{side}"))
        for event, side in sides.items()
    }


_WITH_THRESHOLDS = {
    **_regional("twcrps", 1),
    **_regional("twcrps_fair", 1),
    **_regional("censored_likelihood"),
    **_regional("conditional_likelihood"),
    **_events("brier"),
    **_events("brier_fair"),
    "rps_at": _Form("0_5", _EDGES, lambda *edges: rps_at(edges, fair=False)),
    "rps_fair_at": _Form("0_5", _EDGES, lambda *edges: rps_at(edges, fair=True)),
}

# One name of each form. Any other numbers may stand in place of an example's.
ROW_SCORES = (
    *_PLAIN,
    *(f"{stem}_{example}" for stem, (example, *_) in (_LEVELLED | _WITH_THRESHOLDS).items()),
)
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|inf)", re.ASCII)


@functools.lru_cache(maxsize=1024)
def score_named(name: str) -> Score:
    if not isinstance(name, str):
        raise TypeError(f"scores= takes names and functions, not a {type(name).__name__}")
    if name in _PLAIN:
        return _PLAIN[name]
    stem, _, percent = name.rpartition("_")
    if stem in _LEVELLED and _NUMBER.fullmatch(percent):
        if not 0 < float(percent) < 100:
            raise ValueError(f"a score's percentage must lie between 0 and 100, not {float(percent):g}")
        _, argument, power = _LEVELLED[stem]
        return Score(term(stem, None, **{argument: float(percent) / 100}), power)
    for stem, form in _WITH_THRESHOLDS.items():
        if name.startswith(f"{stem}_") and (ending := name.removeprefix(f"{stem}_")):
            thresholds = _thresholds(stem, ending, form.counts)
            columns = tuple(one for one in thresholds if isinstance(one, str))
            return Score(form.build(*map(_on_scale, thresholds)), form.power, columns)
    raise unknown("score", name, (*ROW_SCORES, *POOLED, ENERGY, ENERGY_FAIR, "variogram"))


def vector_score(name: object) -> VectorScore | None:
    """The score of vectors that has this name. A number after `variogram_` is its order."""
    if not isinstance(name, str):
        return None
    stem, _, order = f"{name}_0.5".partition("_") if name == "variogram" else name.partition("_")
    if stem == "variogram" and _NUMBER.fullmatch(order):
        return variogram_order(float(order))
    return name if name in (ENERGY, ENERGY_FAIR) else None


def _thresholds(stem: str, ending: str, counts: range) -> Sequence[Threshold]:
    words = [ending] if counts == _ONE else ending.split("_and_" if "_and_" in ending else "_")
    if len(words) not in counts or not all(words):
        needed = "two" if counts == _TWO else f"from {counts[0]} to {counts[-1]}"
        raise ValueError(
            f"{stem}_{ending} must end in {needed} thresholds, as in {stem}_0_5. If a column's name holds "
            f"an underscore, join the thresholds with _and_, as in {stem}_q_10_and_q_90"
        )
    thresholds = [float(word) if _NUMBER.fullmatch(word) else word for word in words]
    for lower, upper in itertools.pairwise(one for one in thresholds if isinstance(one, float)):
        if not lower < upper:
            raise ValueError(
                f"{stem.rpartition('_')[0]} needs a lower threshold below the upper one, "
                f"not {lower:g} and {upper:g}"
            )
    return thresholds


def _on_scale(threshold: Threshold) -> Formula:
    return term("on_scale", threshold=column_argument(threshold) if isinstance(threshold, str) else threshold)
