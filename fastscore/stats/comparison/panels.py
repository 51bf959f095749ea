"""Many rows per time, reduced to one value per time.

Rows of one time share its shocks. Pooling them as if independent rejects a true null far too often.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from fastscore.stats.inputs import Floats, check_lengths, sums_by
from fastscore.stats.labels import ranked_labels, sortable_times

WEIGHTINGS = ("time", "case")


def time_steps(time: ArrayLike, losses: Floats) -> NDArray[np.intp]:
    """Each row's place among the distinct times."""
    times, steps = ranked_labels("time", time)
    check_lengths(time=steps, losses=losses)
    if (steps < 0).any():
        raise ValueError(f"time must be known in every row, but row {np.argmin(steps)} has none")
    if times and isinstance(times[0], str):
        ranks = pc.rank(sortable_times(pa.array(times), "time"))
        return np.asarray(ranks).astype(np.intp)[steps] - 1
    return steps


def per_time(totals: Floats, counts: NDArray, weighting: str) -> Floats:
    """Series whose means are the panels', from each time's total and weight of cases. No case is a gap.

    With every case weighted equally, each time's departure from the mean counts in proportion to its
    cases, which gives the variance of Driscoll and Kraay (1998).
    """
    present = counts > 0
    means = totals / np.where(present, counts, np.nan)
    if weighting == "time":
        return means
    with np.errstate(invalid="ignore", divide="ignore"):
        whole = counts.sum(axis=-1, keepdims=True)
        overall = totals.sum(axis=-1, keepdims=True) / whole
        weighted = overall + (means - overall) * counts * (present.sum(axis=-1, keepdims=True) / whole)
    return np.where(np.isfinite(overall), weighted, means)


def reduce_panel(losses: Floats, steps: NDArray[np.intp], weighting: str) -> Floats:
    present = ~np.isnan(losses)
    totals = sums_by(steps, np.where(present, losses, 0.0))
    return per_time(totals, np.bincount(steps, present), weighting)
