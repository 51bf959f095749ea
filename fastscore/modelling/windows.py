"""The residuals that are known at each forecast's origin."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from fastscore.stats.inputs import Floats, as_series, present_rows, refuse


@dataclass(frozen=True)
class Windows:
    """Row t may use the last `size` of the first `known[t]` residuals, if there are at least `least`."""

    residuals: Floats  # in time order, without the missing ones
    known: NDArray[np.int64]
    size: int
    least: int

    @property
    def counts(self) -> NDArray[np.int64]:
        """How many residuals each row has: 0 where they are too few."""
        return np.where(self.known >= self.least, np.minimum(self.known, self.size), 0)

    def lists(self) -> pa.Array:
        """Each row's window, or null. They are views of one array, so they take no room of their own."""
        counts = self.counts
        return pa.LargeListViewArray.from_arrays(
            self.known - counts, counts, pa.array(self.residuals), mask=pa.array(counts == 0)
        )

    def means(self, terms: Floats) -> Floats:
        """Each window's mean of `terms`, which has an entry for each residual; NaN for a row without one.

        Cut into blocks of `size`, a window is the end of one block and the start of the next. Summing those
        takes linear time and, unlike a difference of running sums, forgets an outlier once it has left.
        """
        blocks = np.zeros((len(terms) // self.size + 2, self.size))
        blocks[1:].flat[: len(terms)] = terms
        starts = np.zeros_like(blocks)
        starts[:, 1:] = blocks[:, :-1].cumsum(axis=1)
        ends = blocks[:, ::-1].cumsum(axis=1)[:, ::-1]
        block, place = np.divmod(self.known, self.size)
        counts = self.counts
        return (ends[block, place] + starts[block + 1, place]) / np.where(counts > 0, counts, np.nan)


def whole_sample(residuals: Floats) -> Windows:
    return Windows(residuals, np.array([len(residuals)]), len(residuals), 1)


def known_residuals(residuals: ArrayLike) -> Floats:
    """The residuals that are not missing, of which there must be two."""
    series = as_series("residuals", residuals)
    refuse("residuals", series, np.isinf(series), "be finite")
    return series[present_rows(series, at_least=2)]
