"""Score one model's rows, and say for each whether and how it can be set against another model's."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fastscore.calls.comparison.scores import grid_scores, log_scores
from fastscore.calls.levels_and_edges import fingerprints
from fastscore.columns.origin import Origin
from fastscore.columns.schemas import as_names
from fastscore.columns.status import INVALID, SCORED
from fastscore.families.formulas import Term
from fastscore.scoring.atoms import is_atom, is_inside
from fastscore.scoring.plan import Plan
from fastscore.scoring.scores import score_named
from fastscore.stats.inputs import Floats
from fastscore.summaries.weights import weighed

# A model's state in a case. Scored rows are MASS where the log score is of an atom, and otherwise SCORED.
# Once a case's models have met, one whose levels or edges are not its rivals' is OFF_GRID.
MASS, ABSENT, OFF_GRID = range(INVALID + 1, INVALID + 4)


def is_scored(states: NDArray[np.int8]) -> NDArray[np.bool_]:
    return (states == SCORED) | (states == MASS)


class Scored(NamedTuple):
    states: NDArray[np.int8]
    grids: NDArray[np.int64]  # a fingerprint in each row whose scores depend on its grid, and elsewhere 0
    measures: list[Floats]


@dataclass(frozen=True)
class ModelScorer:
    """Scores one model's batches. Picklable.

    A row's measures are the plan's terms, times its weight; 1 or 0 for crossing quantiles if the family has
    such; and its weight if there are `weights`.
    """

    plan: Plan
    weights: str | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.plan.columns, *as_names(self.weights, "weights"))

    @property
    def measures(self) -> int:
        return len(self.plan.terms) + self.plan.forecast.may_cross + (self.weights is not None)

    def with_crossing(self, measures: list[Floats]) -> list[Floats]:
        """The measures, with zeros for crossing quantiles if the family has none."""
        terms, none = (
            len(self.plan.terms),
            [] if self.plan.forecast.may_cross else [np.zeros(len(measures[0]))],
        )
        return [*measures[:terms], *none, *measures[terms:]]

    def losses(self, measures: list[Floats]) -> list[Floats]:
        """The measure by which each score ranks."""
        pooled, terms = self.plan.pooled, self.plan.terms
        return [measures[terms.index(pooled[n].numerator if n in pooled else n)] for n in self.plan.scores]

    def row_weights(self, measures: list[Floats]) -> Floats:
        return np.ones(len(measures[0])) if self.weights is None else measures[-1]

    def __call__(self, batch: pa.RecordBatch, origin: Origin) -> Scored:
        computed = self.plan.compute(batch, origin, weights=self.weights)
        status, terms, weights = computed.status, list(computed.values.values()), []
        if self.weights is not None:
            weight, status = weighed(self.plan, self.weights, batch, status, origin)
            counts = (weight > 0) & (weight < np.inf)
            weights = [np.where(counts, weight, 0.0)]
            terms = [np.where(counts, term, 0.0) * weights[0] for term in terms]
        states = np.minimum(status, INVALID).view(np.int8)
        if log_scores(self.plan):
            at_atom = self.plan.forecast.discrete or self.plan.run([is_atom], batch, origin)[0][0] == 1
            if np.any(at_atom):
                states[(states == SCORED) & at_atom & self._in_a_region(batch, origin)] = MASS
        grids = np.zeros(len(batch), np.int64)
        if grid_scores(self.plan):
            grids = np.where(is_scored(states), fingerprints(self.plan.forecast, batch), grids)
        crossing = [] if computed.crossing is None else [computed.crossing.astype(np.float64)]
        return Scored(states, grids, [*terms, *crossing, *weights])

    def _in_a_region(self, batch: pa.RecordBatch, origin: Origin) -> NDArray[np.bool_] | bool:
        """Outside its region a likelihood score reads a probability, whatever the family."""
        formulas = [score_named(str(self.plan.definitions[name])).formula for name in log_scores(self.plan)]
        regions = [one._replace(formula=is_inside) for one in formulas if isinstance(one, Term)]
        if len(regions) < len(formulas):
            return True
        return np.any(np.equal(self.plan.run(regions, batch, origin)[0], 1), axis=0)
