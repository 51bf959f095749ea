"""Score one model's rows, and say for each whether and how it can be set against another model's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fastscore.families import Forecast
from fastscore.families.formulas import Term
from fastscore.front.comparison.grids import fingerprints, grid_name
from fastscore.scoring import brier, log_score, rps, wis
from fastscore.scoring.arrow import to_float64
from fastscore.scoring.atoms import is_atom
from fastscore.scoring.plan import Origin, Plan, Scores
from fastscore.scoring.scores import formula_of
from fastscore.stats.inputs import Floats

# A model's state in a case. Scored rows are MASS where the log score is of an atom, and otherwise SCORED.
SCORED, MISSING, INVALID, MASS, ABSENT = range(5)

_LOG_SCORES = ("log_score", "censored_likelihood", "conditional_likelihood")
_GRID_SCORES = {
    "levels": ("wis", "dispersion", "overprediction", "underprediction"),
    "edges": (*_LOG_SCORES, "rps", "brier"),
}
GRID = "\0grid"  # beside the scores, the fingerprint of a row's levels or edges
_NO_LOSSES = ("pit", "coverage_")


def is_scored(states: NDArray[np.int8]) -> NDArray[np.bool_]:
    return (states == SCORED) | (states == MASS)


def shared_defaults(forecasts: Sequence[Forecast]) -> list[str]:
    """The default scores that all of the families have."""
    first, *others = (forecast.default_scores for forecast in forecasts)
    shared = [
        name for name in first if all(name in own for own in others) and not name.startswith(_NO_LOSSES)
    ]
    if not shared:
        raise ValueError("these forecasts have no default score in common: name one, such as pinball_50")
    return shared


def built_in_by_name(plan: Plan) -> Scores:
    """The plan's scores, with a function such as `fs.log_score` as its name, so that it gets its checks."""
    return {
        name: next((one.__name__ for one in (log_score, wis, rps, brier) if one is score), score)
        for name, score in plan.definitions.items()
    }


def log_scores(plan: Plan) -> list[str]:
    return _named_like(plan, _LOG_SCORES)


def grid_scores(plan: Plan) -> list[str]:
    """The scores that depend on the forecast's levels or edges."""
    return _named_like(plan, _GRID_SCORES.get(grid_name(plan.forecast) or "", ()))


def _named_like(plan: Plan, stems: tuple[str, ...]) -> list[str]:
    return [
        name for name, score in plan.definitions.items() if isinstance(score, str) and score.startswith(stems)
    ]


@dataclass(frozen=True)
class Contender:
    """A batch to each row's state and its scores. Picklable."""

    plan: Plan
    with_grid: bool

    @property
    def outputs(self) -> tuple[str, ...]:
        return self.plan.scores + (GRID,) * self.with_grid

    def __post_init__(self) -> None:
        if others := _named_like(self.plan, _NO_LOSSES):
            raise ValueError(f"{others[0]} is not a loss, so it cannot rank models: see diagnose or evaluate")

    def __call__(self, batch: pa.RecordBatch, origin: Origin) -> tuple[NDArray[np.int8], list[Floats]]:
        computed = self.plan.compute(batch, origin)
        states = np.minimum(computed.status, INVALID).view(np.int8)
        if log_scores(self.plan):
            at_atom = self.plan.forecast.discrete or self.plan.run([is_atom], batch, origin)[0][0] == 1
            if np.any(at_atom):
                states[(states == SCORED) & at_atom & self._in_a_region(batch)] = MASS
        values = list(computed.values.values())
        if self.with_grid:
            values.append(np.where(is_scored(states), fingerprints(self.plan.forecast, batch), np.nan))
        return states, values

    def _in_a_region(self, batch: pa.RecordBatch) -> NDArray[np.bool_] | bool:
        """Outside its region a likelihood score reads a probability, whatever the family."""
        formulas = [formula_of(str(self.plan.definitions[name])) for name in log_scores(self.plan)]
        regions: list[Any] = [dict(formula.bindings) for formula in formulas if isinstance(formula, Term)]
        if len(regions) < len(formulas):
            return True
        y = to_float64(batch[self.plan.observed])
        return np.any(
            [(region["region_start"] < y) & (y < region["region_end"]) for region in regions], axis=0
        )
