"""The formulas that describe a family's outcome once it is clipped to [lower, upper].

A family that has them has `twcrps`, and can be the base of `Censored`.
"""

from collections.abc import Callable
from typing import Any

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, Mask, where
from fastscore.families.areas import moments
from fastscore.families.areas.frame import Frame, clipped, frame
from fastscore.families.areas.shapes import Shape, shape
from fastscore.families.formulas import Formula, Formulas, Rule, term
from fastscore.families.shortfall import from_overhang
from fastscore.special.elementary import INF

CLIPPED = ("crps", "mean", "variance", "shortfall")


@inline
def is_region(region_start: Lanes, region_end: Lanes) -> Mask:
    return region_start <= region_end


@inline
def _in_region(region_start: Lanes, region_end: Lanes, clipped_score: Lanes) -> Lanes:
    return where(region_start < region_end, clipped_score, 0.0)


def with_twcrps(formulas: Formulas, lower: Formula = -INF, upper: Formula = INF) -> Formulas:
    """The CRPS over a region is that of the forecast and the outcome clipped to it (Allen et al. 2023).

    `lower` and `upper` are the bounds that the family has already.
    """
    inside = {
        name: term(clipped, x=value, lower="region_start", upper="region_end")
        for name, value in {"y": "y", "lower": lower, "upper": upper}.items()
    }
    return formulas.extended(
        twcrps=term(_in_region, clipped_score=term("clipped_crps", None, **inside)),
        rules=[Rule(is_region, "twcrps needs lower <= upper", ("region_start", "region_end"), "twcrps")],
    )


def clippable(formulas: Formulas, areas: Formulas, **bindings: Formula) -> Formulas:
    """`formulas` with those of CLIPPED, which `areas` works out from the names in `bindings`."""
    named = {f"clipped_{name}": term(name, areas, **bindings) for name in CLIPPED}
    return with_twcrps(formulas.extended(rules=(), **named))


@inline
def _tail_start(quantile: Lanes, tail_side: Lanes, lower: Lanes) -> Lanes:
    return where(tail_side > 0.0, quantile, lower)


@inline
def _tail_end(quantile: Lanes, tail_side: Lanes, upper: Lanes) -> Lanes:
    return where(tail_side > 0.0, upper, quantile)


def in_tail(formula: Formula) -> Formula:
    """`formula` with one bound moved in to the quantile."""
    return term(formula, lower=_tail_start, upper=_tail_end)


@inline
def _beyond(quantile: Lanes, tail_side: Lanes, frame: Frame, shift: Lanes) -> Lanes:
    return tail_side * ((frame.mode - quantile) + frame.scale * shift)


SYMMETRIC = Formulas(shape, frame, moments.ends, moments.crps, moments.shift, moments.mean, moments.variance)


@inline
def _not_truncated() -> bool:
    return False


_CENSORED = SYMMETRIC.extended(truncated=_not_truncated, beyond=in_tail(_beyond), shortfall=from_overhang)


def _shape_of(kind: int) -> Callable[..., Shape]:
    @inline
    def shape_of(df: Lanes) -> Shape:
        return shape(kind, df)

    return shape_of


def clippable_symmetric(formulas: Formulas, kind: int, df: Any = INF) -> Formulas:
    """For one of the kinds in `shapes`."""
    return clippable(formulas, _CENSORED, shape=term(_shape_of(kind), df=df), scale="scale")
