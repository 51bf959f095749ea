"""Named formulas, each of which says by its arguments' names what it needs.

An argument is `y` (the outcome, or the point of a CDF), `level` (of a quantile), a parameter, or another
formula. A kernel computes each needed formula once, so scores asked for together share their terms.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

Formula: TypeAlias = "Callable[..., Any] | Term | str | float"


class Term(NamedTuple):
    formula: Formula
    bindings: tuple[tuple[str, Formula], ...]
    within: "Formulas | None"


def term(formula: Formula, /, within: "Formulas | None" = None, **bindings: Formula) -> Term:
    """`formula` with some names set otherwise, for itself and all that it needs: `term("cdf", y="lower")`.

    `within` looks `formula` and its needs up among another family's formulas.
    """
    return Term(formula, tuple(bindings.items()), within)


class Rule(NamedTuple):
    """A condition on a row beyond its parameters' domains. A row where `holds` is false is invalid."""

    holds: Formula
    message: str
    shows: tuple[str, ...] = ()  # the parameters whose values the error quotes
    needed_by: str | None = None  # the rule applies only where this formula is used


class Formulas:
    """A family's formulas by name. Kernels are looked up by this object, so build each set once."""

    def __init__(self, *functions: Any, rules: Sequence[Rule] = (), **named: Formula) -> None:
        self.named: Mapping[str, Formula] = {function.__name__: function for function in functions} | named
        self.rules = tuple(rules)
        self.replaced: Mapping[str, Formula] = {}

    def replacing(self, **replaced: Formula) -> "Formulas":
        """A copy whose formulas and rules all get these values in place of the arguments as they are read."""
        copy = self.extended()
        copy.replaced = replaced
        return copy

    def extended(self, *functions: Any, rules: Sequence[Rule] = (), **named: Formula) -> "Formulas":
        """A copy with formulas added or replaced, and with more rules."""
        added = Formulas(*functions, rules=rules, **named)
        return Formulas(rules=self.rules + added.rules, **{**self.named, **added.named})
