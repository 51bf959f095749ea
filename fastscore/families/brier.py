"""Brier scores of the events y < threshold and y <= threshold, for any family with a CDF (Brier 1950)."""

import functools
from collections.abc import Sequence

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, Mask, where
from fastscore.families.formulas import Formula, Formulas, term
from fastscore.special.elementary import exp

MOST_EDGES = 50  # each is compiled into the kernel


@inline
def is_below(y: Lanes, threshold: Lanes) -> Mask:
    return y < threshold


@inline
def is_at_most(y: Lanes, threshold: Lanes) -> Mask:
    return y <= threshold


@inline
def _brier(happened: Mask, chance: Lanes, log_of_rest: Lanes) -> Lanes:
    # Far above the median the CDF rounds to 1, and only the upper tail still has its digits.
    miss = where(happened, where(chance > 0.99, exp(log_of_rest), 1.0 - chance), chance)
    return miss * miss


@inline
def _sum(first: Lanes, second: Lanes) -> Lanes:
    return first + second


def rps_at(edges: Sequence[Formula], fair: bool) -> Formula:
    """The RPS of the classes that `edges` divide. As in a histogram, a class holds its left edge."""
    scores: list[Formula] = [term("brier_fair_below" if fair else "brier_below", threshold=e) for e in edges]
    return functools.reduce(lambda first, second: term(_sum, first=first, second=second), scores)


def at_threshold(formula: str) -> Formula:
    return term(formula, y="threshold")


BRIER = Formulas(
    is_below,
    is_at_most,
    brier_below=term(
        _brier, happened="is_below", chance=at_threshold("cdf_left"), log_of_rest=at_threshold("log_sf_left")
    ),
    brier_at_most=term(
        _brier, happened="is_at_most", chance=at_threshold("cdf"), log_of_rest=at_threshold("log_sf")
    ),
    brier_fair_below="brier_below",
    brier_fair_at_most="brier_at_most",
)
