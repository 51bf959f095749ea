"""Scores that no single row has: a ratio of two means over many rows, the root of one, or of both."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np


class Pooled(NamedTuple):
    """The names of the terms whose means make up a score. Only the means merge, so `value` comes last."""

    numerator: str
    denominator: str | None = None
    root: bool = False

    @property
    def terms(self) -> tuple[str, ...]:
        return (self.numerator,) if self.denominator is None else (self.numerator, self.denominator)

    def value(self, numerator: Any, denominator: Any = 1.0) -> Any:
        """The score, given numbers or arrays with the means of its `terms`. 0/0 is NaN."""
        with np.errstate(all="ignore"):
            if self.root:
                numerator, denominator = np.sqrt(numerator), np.sqrt(denominator)
            return np.divide(numerator, denominator)

    def slope(self, one: Any, other: Any, denominator: Any = 1.0) -> Any:
        """The difference of two scores with the same denominator, over that of their numerators."""
        with np.errstate(all="ignore"):
            return self.value(1.0, denominator) / (np.sqrt(one) + np.sqrt(other) if self.root else 1.0)


# Each definition names formulas, and gives the power of the outcome's unit by which `scaled_by` divides them.
POOLED = {
    "rmse": (Pooled("squared_error", root=True), 2),
    "rms_spread": (Pooled("defined_variance", root=True), 2),
    "spread_skill": (Pooled("inflated_variance", "squared_error", root=True), 2),
    "normalized_crps": (Pooled("crps", "magnitude"), 0),
    "normalized_wis": (Pooled("wis", "magnitude"), 0),
}


def terms_of(scores: Iterable[str], pooled: Mapping[str, Pooled]) -> tuple[str, ...]:
    """What is averaged over rows: the scores that rows have, and then the other terms of the pooled ones."""
    own = [name for name in scores if name not in pooled]
    return tuple(dict.fromkeys([*own, *(term for score in pooled.values() for term in score.terms)]))
