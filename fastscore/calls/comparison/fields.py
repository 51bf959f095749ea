"""Groups that are alike enough to be compared together, as the rows of matrices."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscore.calls.comparison.case_means import CaseMeans
from fastscore.calls.comparison.model_scorer import is_scored
from fastscore.calls.timeline import Series
from fastscore.stats.inputs import Floats

_TIMES_AT_ONCE = 1 << 14  # few enough that the series of a few models stay in the cache


class Shared(NamedTuple):
    """The cases that each of some sets of models share.

    `cells` has a row for each set, and the others one for each set and group in turn.
    """

    cells: NDArray[np.bool_]
    weights: Floats  # at each time step
    cases: NDArray[np.int64]  # at each time step

    @property
    def counts(self) -> dict[str, NDArray[np.int64]]:
        return {"cases": self.cases.sum(axis=1), "times": np.count_nonzero(self.weights, axis=1)}


class Field:
    """Some `groups` with the same `entrants`, horizon and length. Models go by their place in `entrants`."""

    def __init__(
        self, cells: CaseMeans, groups: Sequence[int], own: Sequence[NDArray], steps: NDArray, series: Series
    ) -> None:
        self.groups, self.horizon, self.length = np.array(groups), series.horizon or 1, series.length
        places = np.concatenate([number * self.length + steps[rows] for number, rows in enumerate(own)])
        order = np.argsort(places, kind="stable")
        self._cells, self.rows = cells, np.concatenate(own)[order]
        self._places, self._starts = np.unique(places[order], return_index=True)
        self.bounds = np.cumsum([0, *map(len, own)])  # of each group's cells
        scored = is_scored(cells.states[self.rows])
        self.entrants = np.flatnonzero(scored.any(axis=0))
        self.scored = np.ascontiguousarray(scored.T[self.entrants])

    def totals(self, means: Floats) -> Floats:
        """Each entrant's weighted total in each cell, given all models' means in all cells."""
        weights = self._cells.weights[self.rows]
        own = np.ascontiguousarray(means[np.ix_(self.rows, self.entrants)].T)
        return np.where(self.scored & (weights > 0), own, 0.0) * weights

    def shared(self, cells: NDArray[np.bool_]) -> Shared:
        weights, cases = (
            self.by_time(values[self.rows], cells) for values in (self._cells.weights, self._cells.cases)
        )
        return Shared(cells, weights, cases)

    def shared_by_all(self) -> Shared:
        """Once for each entrant."""
        cells, weights, cases = self.shared(np.array([self.scored.all(axis=0)]))
        copies = (len(self.entrants), 1)
        return Shared(cells, np.tile(weights, copies), np.tile(cases, copies))

    def by_time(self, values: NDArray, cells: NDArray[np.bool_]) -> NDArray:
        """The sums of `values` in `cells` at each time step: a row for each of their rows and each group."""
        sums = np.where(cells, values, 0)
        if len(self._starts) < sums.shape[1]:
            with np.errstate(invalid="ignore"):  # infinite losses of both signs
                sums = np.add.reduceat(sums, self._starts, axis=1)
        if len(self._places) < len(self.groups) * self.length:
            sums, present = np.zeros((len(sums), len(self.groups) * self.length), sums.dtype), sums
            sums[:, self._places] = present
        return sums.reshape(-1, self.length)


def fields_of(
    cells: CaseMeans, starts: NDArray, steps: NDArray, all_series: Sequence[Series]
) -> Iterator[Field]:
    """Every group with a scored case. `starts` has each group's first cell, and `steps` each cell's step."""
    scored = is_scored(cells.states)
    entered, used = np.logical_or.reduceat(scored, starts), np.flatnonzero(scored.any(axis=1))
    own = np.split(used, np.searchsorted(used, starts[1:]))
    kinds = defaultdict(list)
    for group, series in enumerate(all_series):
        if series.horizon:
            kinds[series.horizon, series.length, entered[group].tobytes()].append(group)
    for (_, length, _), groups in kinds.items():
        at_once = max(1, _TIMES_AT_ONCE // length)
        for start in range(0, len(groups), at_once):
            some = groups[start : start + at_once]
            yield Field(cells, some, [own[group] for group in some], steps, all_series[some[0]])
