"""Binary outcomes and their forecast probabilities, checked and pooled."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastscore.columns.precision import on_marks
from fastscore.stats.fields import case_weights, flattened
from fastscore.stats.inputs import (
    Floats,
    as_outcomes,
    as_probabilities,
    check_lengths,
    present_rows,
    sums_by,
    whole_number,
)


class Pooled(NamedTuple):
    """The distinct forecasts in rising order, how often each was made, and how often the event followed."""

    forecasts: Floats
    counts: Floats
    events: Floats

    def sums(self, groups: NDArray[np.intp], values: Floats) -> Floats:
        """The sum over each group's rows of `values`, which has one entry per distinct forecast."""
        return sums_by(groups, self.counts * values)


def as_event_forecasts(y: ArrayLike, p: ArrayLike) -> tuple[Floats, Floats]:
    outcomes, probabilities = as_outcomes("y", y), as_probabilities("p", p)
    check_lengths(y=outcomes, p=probabilities)
    return outcomes, probabilities


def pool(y: Floats, p: Floats) -> Pooled:
    return pooled_cases(y, p, None)[0]


def pooled_cases(y: ArrayLike, p: ArrayLike, weights: ArrayLike | None) -> tuple[Pooled, int, float]:
    """Cases of any shape, with weights of mean 1; their number; and how many equal ones they are worth."""
    y, p, weights = flattened(y, "p", p, weights)
    outcomes, probabilities = as_event_forecasts(y, p)
    shares = case_weights(weights, outcomes)
    present = present_rows(outcomes, probabilities, shares)
    shares = shares[present] / shares[present].mean()
    forecasts, which = np.unique(probabilities[present], return_inverse=True)
    pooled = Pooled(forecasts, sums_by(which, shares), sums_by(which, shares * outcomes[present]))
    return pooled, len(shares), len(shares) / np.mean(shares**2)


def group_forecasts(forecasts: Floats, bins: int | str) -> NDArray[np.intp]:
    """Number the occupied ones of `bins` equal bins, or the "distinct" forecasts, from 0."""
    if bins == "distinct":
        return np.arange(len(forecasts))
    count = whole_number('bins, unless "distinct",', bins)
    edges = np.arange(1, count) / count
    return np.unique(np.searchsorted(edges, on_marks(forecasts, edges), "right"), return_inverse=True)[1]
