"""Groups that are alike enough to be tested together, as the rows of matrices."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastscore.calls.diagnosis.keyed_sums import Columns
from fastscore.calls.diagnosis.reduction import INTERVAL
from fastscore.calls.timeline import Series, spaced
from fastscore.stats.calibration.shapes import TERMS, shape_terms
from fastscore.stats.inputs import Floats

_VALUES_AT_ONCE = 1 << 15  # few enough to stay in the cache


@dataclass(frozen=True)
class Alike:
    """Groups with one horizon, as many scored times and as many gaps. Arrays are groups x scored times."""

    numbers: Sequence[int]
    horizon: int
    is_panel: bool
    cells: np.ndarray  # the rows among the sums by time
    steps: np.ndarray
    sums: Columns

    def spaced(self, values: Floats, gap: float = np.nan) -> Floats:
        return spaced(values, self.steps, gap)

    @cached_property
    def terms(self) -> dict[str, Floats]:
        """The mean of each of `shape_terms` at each time. For counts, "z" is the standardized error."""
        if self.is_panel:
            terms = {name: self.sums[name] / self.sums["weight"] for name in TERMS}
        else:
            terms = shape_terms(*(self.sums[name] for name in INTERVAL))
        return terms | ({"z": self.sums["error"] / self.sums["weight"]} if "error" in self.sums else {})

    @cached_property
    def effective_rows(self) -> Floats:
        """How many equally weighted rows each time is worth."""
        if not self.is_panel:
            return self.sums["rows"]
        with np.errstate(all="ignore"):  # the squares of extreme weights
            worth = self.sums["weight"] ** 2 / self.sums["squared_weight"]
        return np.fmax(np.fmin(worth, self.sums["rows"]), 1.0)

    @cached_property
    def mean_pit(self) -> Floats:
        return 0.5 + self.terms["bias"] / np.sqrt(12)


def alike_groups(all_series: Sequence[Series], sums: Columns) -> Iterator[Alike]:
    """All groups that have a scored row."""
    kinds = defaultdict(list)
    for number, series in enumerate(all_series):
        if series.horizon:
            is_panel = bool(sums["rows"][series.rows].max() > 1)
            kinds[series.horizon, is_panel, len(series.rows), series.length].append(number)
    for (horizon, is_panel, _, length), numbers in kinds.items():
        at_once = max(1, _VALUES_AT_ONCE // length)
        for start in range(0, len(numbers), at_once):
            some = numbers[start : start + at_once]
            cells = np.stack([all_series[number].rows for number in some])
            steps = np.stack([all_series[number].steps for number in some])
            yield Alike(some, horizon, is_panel, cells, steps, {n: own[cells] for n, own in sums.items()})
