"""Score a forecast and its outcome on another scale. A rising function moves members and quantiles alone."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastscore.compilation import inline, lanes, outline
from fastscore.compilation.lanes import Lanes, Mask, minimum, splat, where
from fastscore.errors import unknown
from fastscore.families.domains import SMALLEST
from fastscore.families.formulas import Formulas, Rule, term
from fastscore.families.items import Items, item, put
from fastscore.special import elementary
from fastscore.special.elementary import INF


class Transform(NamedTuple):
    on_lanes: Callable[..., Any]
    on_arrays: Callable[..., Any]
    least: float  # of its domain
    wording: str


TRANSFORMS = {
    "log1p": Transform(elementary.log1p, np.log1p, math.nextafter(-1, 0), "above -1"),
    "log": Transform(elementary.log, np.log, SMALLEST, "above 0"),
    "sqrt": Transform(lanes.sqrt, np.sqrt, 0.0, "at least 0"),
}


def check_transform(name: str | None) -> None:
    if name is not None and name not in TRANSFORMS:
        raise unknown("transform", str(name), TRANSFORMS)


@inline
def _new_items(moved: tuple[Items, Lanes]) -> Items:
    return moved[0]


@functools.cache
def transformed(formulas: Formulas, items: str, name: str) -> Formulas:
    """`formulas` on the scale of a transform. `items` names the list whose item e is loc + scale e."""
    function, _, least, wording = TRANSFORMS[name]

    @inline
    def on_scale(threshold: Lanes) -> Lanes:
        """A threshold below the domain is below every value."""
        return where(threshold < least, -INF, function(threshold))

    @outline
    def moved(given: Items, loc: Lanes, scale: Lanes) -> tuple[Items, Lanes]:
        """The items on the new scale, and the lowest of them on the old. Padding and gaps stay."""
        lowest = splat(INF)
        for position in range(given.size):
            old = item(given, position)
            value = where(scale == 0.0, loc, loc + scale * old)
            is_value = (given.length > position) & (old == old)
            lowest = where(is_value, minimum(value, lowest), lowest)
            put(given, position, where(is_value, function(value), old))
        return given, lowest

    @inline
    def items_fit(moved: tuple[Items, Lanes]) -> Mask:
        return moved[1] >= least

    @inline
    def outcome_fits(y: Lanes) -> Mask:
        return y >= least

    problem = f"under transform={name!r}, {{}} must be {wording}"
    steps = Formulas(
        moved,
        given=items,
        items=_new_items,
        loc=0.0,
        scale=1.0,
        outcome=term(on_scale, threshold="y"),
        rules=[
            Rule(outcome_fits, problem.format("the outcome"), ("y",), needed_by="outcome"),
            Rule(items_fit, problem.format(items), (items,), needed_by="items"),
        ],
    )
    replaced = {"y": term("outcome", within=steps), items: term("items", within=steps)}
    return formulas.extended(on_scale).replacing(**replaced, loc=0.0, scale=1.0)
