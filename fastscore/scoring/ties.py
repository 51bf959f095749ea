"""Ties between numbers of two precisions: a float32 equals any finer number that rounds to it.

Scores jump where an outcome or a threshold passes a bound, an edge, a category, a member or a threshold.
Before any formula runs, such a point is moved onto the mark that it equals, so that formulas compare exactly.
"""

import math
from collections.abc import Iterator, Mapping, Sequence

from fastscore.columns.precision import DOUBLE
from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, any_lane, minimum, splat, where
from fastscore.families.formulas import Formula, Formulas, Term, term
from fastscore.families.items import Items, item
from fastscore.special.elementary import NAN

# Parameters of these names are marks, in every family.
_BOUNDS = ("lower", "upper")
_LISTS = ("members", "values", "categories", "edges")
_THRESHOLDS = ("region_start", "region_end", "above", "below", "threshold")
# These do not jump at a list's items or at their thresholds, so they are spared the search.
_SMOOTH = frozenset(
    {"crps", "crps_fair", "twcrps", "twcrps_fair", "wis", "dispersion", "overprediction", "underprediction"}
    | {"squared_error", "absolute_error", "mean_error", "magnitude", "pinball", "interval_score", "width"}
    | {"mean", "variance", "defined_variance", "inflated_variance", "dss", "quantile", "crossing"}
)


@inline
def _rounded(value: Lanes, splitter: Lanes) -> Lanes:
    """The nearest number of fewer bits (Veltkamp's splitting); NaN for a huge one."""
    large = value * splitter
    return large - (large - value)


@inline
def _onto_mark(point: Lanes, mark: Lanes, splitter: Lanes) -> Lanes:
    return where(_rounded(point, splitter) == _rounded(mark, splitter), mark, point)


@inline
def _onto_coarse_item(point: Lanes, mark: Items, splitter: Lanes) -> Lanes:
    rounded, gap = _rounded(point, splitter), splat(1.0)
    if not any_lane(abs(rounded - point) > 0.0):  # such as a whole number, or infinity
        return point
    for position in range(mark.size):
        gap = minimum(abs(item(mark, position) - rounded), gap)
    return where(gap == 0.0, rounded, point)


@inline
def _onto_fine_item(point: Lanes, mark: Items, splitter: Lanes) -> Lanes:
    moved, is_item = point, point != point
    for position in range(mark.size):
        value = item(mark, position)
        moved = where(_rounded(value, splitter) == point, value, moved)
        is_item |= value == point
    return where(is_item, point, moved)


@inline
def _atom(loc: Lanes, spread: Lanes) -> Lanes:
    return where(spread == 0.0, loc, NAN)


def with_ties(
    results: Sequence[Formula], formulas: Formulas, lists: Mapping[str, bool], precisions: Mapping[str, int]
) -> tuple[dict[str, Formula], list[Formula]]:
    """The moved points by name, each from the arguments and those before it, and the results that use them.

    `lists` says for each checked argument whether it is a list, and `precisions` names the narrow ones.
    """
    ties = _Ties(formulas, lists, precisions)
    return ties.points, [ties.result(result) for result in results]


class _Ties:
    def __init__(self, formulas: Formulas, lists: Mapping[str, bool], precisions: Mapping[str, int]) -> None:
        self.points: dict[str, Formula] = {}
        self._formulas, self._lists, self._precisions = formulas, lists, precisions

    def result(self, formula: Formula) -> Formula:
        if not self._precisions:
            return formula
        names = set(self._names(formula)) - {"on_scale"}
        jumps = not names or not names <= _SMOOTH
        thresholds: dict[Formula, Formula] = {}
        bindings = {}
        if jumps:
            formula = self._with_moved_thresholds(formula, thresholds)
            for name in self._lists:
                if name in _THRESHOLDS:
                    bindings[name] = thresholds[name] = self._onto_forecast(name, jumps)
        if "y" in self._lists:
            y = self._onto_forecast("y", jumps)
            for given, moved in thresholds.items():
                y = self._onto(_onto_mark, y, "y", moved, given)
            if y != "y":
                bindings["y"] = term(self._formulas.replaced.get("y", "y"), y=y)
        return term(formula, None, **bindings) if bindings else formula

    def _names(self, formula: Formula) -> Iterator[str]:
        """The formulas that a result names, without the arguments that it binds them to."""
        if isinstance(formula, Term):
            for part in (formula.formula, *(value for _, value in formula.bindings)):
                yield from self._names(part)
        elif isinstance(formula, str) and formula not in self._lists:
            yield formula

    def _with_moved_thresholds(self, formula: Formula, found: dict[Formula, Formula]) -> Formula:
        """The thresholds in a score's name all pass through the formula `on_scale`."""
        if not isinstance(formula, Term):
            return formula
        if formula.formula == "on_scale":
            ((name, given),) = formula.bindings
            if not (isinstance(given, float) and math.isinf(given)):
                found[given] = self._onto_forecast(given, True)
            return formula._replace(bindings=((name, found.get(given, given)),))
        bindings = tuple((name, self._with_moved_thresholds(one, found)) for name, one in formula.bindings)
        return Term(self._with_moved_thresholds(formula.formula, found), bindings, formula.within)

    def _onto_forecast(self, given: Formula, jumps: bool) -> Formula:
        point, lists = given, self._lists
        for name in (*_BOUNDS, self._formulas.named.get("support_start")):
            if isinstance(name, str) and lists.get(name) is False:
                point = self._onto(_onto_mark, point, given, name, name)
        for spread in ("scale", "std"):
            if lists.get("loc") is lists.get(spread) is False:
                point = self._onto(_onto_mark, point, given, term(_atom, spread=spread), "loc")
        for name in _LISTS if jumps else ():
            if lists.get(name):
                is_coarse = self._precision(name) < self._precision(given)
                point = self._onto(
                    _onto_coarse_item if is_coarse else _onto_fine_item, point, given, name, name
                )
        if jumps and "nearest_member" in self._formulas.named:  # of a sample that is no list in each row
            nearest = term("nearest_member", self._formulas, y=point)
            point = self._onto(_onto_mark, point, given, nearest, "members")
        return point

    def _precision(self, source: Formula) -> int:
        return self._precisions.get(source, DOUBLE) if isinstance(source, str) else DOUBLE

    def _onto(self, move: Formula, point: Formula, given: Formula, mark: Formula, source: Formula) -> Formula:
        """`point` moved onto `mark`. They stem from `given` and `source`, whose precisions they have."""
        coarse, fine = sorted(map(self._precision, (given, source)))
        if coarse == fine:
            return point
        name = f"moved point {len(self.points)}"
        self.points[name] = term(move, point=point, mark=mark, splitter=2.0 ** (DOUBLE - coarse) + 1)
        return name
