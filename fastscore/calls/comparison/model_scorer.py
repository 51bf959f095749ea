"""Score one model's rows, and say for each whether and how it can be set against another model's."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fastscore.calls.comparison.grids import fingerprints
from fastscore.calls.comparison.scores import grid_scores, log_scores
from fastscore.columns.origin import Origin
from fastscore.columns.status import INVALID, SCORED
from fastscore.families.formulas import Term
from fastscore.scoring.atoms import is_atom, is_inside
from fastscore.scoring.plan import Plan
from fastscore.scoring.scores import score_named
from fastscore.stats.inputs import Floats

# A model's state in a case. Scored rows are MASS where the log score is of an atom, and otherwise SCORED.
# Once a case's models have met, one whose levels or edges are not its rivals' is OFF_GRID.
MASS, ABSENT, OFF_GRID = range(INVALID + 1, INVALID + 4)


def is_scored(states: NDArray[np.int8]) -> NDArray[np.bool_]:
    return (states == SCORED) | (states == MASS)


class Scored(NamedTuple):
    states: NDArray[np.int8]
    grids: NDArray[np.int64]  # a fingerprint in each row whose scores depend on its grid, and elsewhere 0
    measures: list[Floats]  # the plan's terms, and then 1 or 0 for crossing quantiles if the family has such


@dataclass(frozen=True)
class ModelScorer:
    """Scores one model's batches. Picklable."""

    plan: Plan

    @property
    def measures(self) -> int:
        return len(self.plan.terms) + self.plan.forecast.may_cross

    def __call__(self, batch: pa.RecordBatch, origin: Origin) -> Scored:
        computed = self.plan.compute(batch, origin)
        states = np.minimum(computed.status, INVALID).view(np.int8)
        if log_scores(self.plan):
            at_atom = self.plan.forecast.discrete or self.plan.run([is_atom], batch, origin)[0][0] == 1
            if np.any(at_atom):
                states[(states == SCORED) & at_atom & self._in_a_region(batch, origin)] = MASS
        grids = np.zeros(len(batch), np.int64)
        if grid_scores(self.plan):
            grids = np.where(is_scored(states), fingerprints(self.plan.forecast, batch), grids)
        crossing = [] if computed.crossing is None else [computed.crossing.astype(np.float64)]
        return Scored(states, grids, [*computed.values.values(), *crossing])

    def _in_a_region(self, batch: pa.RecordBatch, origin: Origin) -> NDArray[np.bool_] | bool:
        """Outside its region a likelihood score reads a probability, whatever the family."""
        formulas = [score_named(str(self.plan.definitions[name])).formula for name in log_scores(self.plan)]
        regions = [one._replace(formula=is_inside) for one in formulas if isinstance(one, Term)]
        if len(regions) < len(formulas):
            return True
        return np.any(np.equal(self.plan.run(regions, batch, origin)[0], 1), axis=0)
