"""Score a `ByFamily` forecast: each family's kernel runs on its own rows of a block, packed together."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fastscore.columns.status import INVALID, MISSING
from fastscore.compilation import float64, int64, kernel, reads, writes
from fastscore.families.by_family import ByFamily
from fastscore.families.forecast import Forecast
from fastscore.families.formulas import Formula
from fastscore.families.parameters import point
from fastscore.scoring.feeds import Shape
from fastscore.scoring.job import Arguments, Binder, Draws, Fault, Job
from fastscore.scoring.labels import codes


def job_for(
    forecast: Forecast,
    results: tuple[Formula, ...],
    extra: Arguments,
    bind: Binder,
    draws: bool,
    transform: str | None = None,
) -> "Job | MixedJob":
    kind: Any = MixedJob if isinstance(forecast, ByFamily) else Job
    return kind(forecast, results, extra, bind, draws, transform)


@kernel(reads(float64), float64, writes(int64))
def _find(labels: Any, label: float, rows: Any) -> int:
    found = 0
    for row in range(len(labels)):
        rows[found] = row
        found += labels[row] == label
    return found


@kernel(reads(float64), reads(int64), writes(float64))
def _scatter(values: Any, rows: Any, output: Any) -> None:
    for number in range(len(rows)):
        output[rows[number]] = values[number]


class MixedJob:
    """A `Job` for each label."""

    def __init__(
        self,
        forecast: ByFamily,
        results: tuple[Formula, ...],
        extra: Arguments,
        bind: Binder,
        draws: bool,
        transform: str | None,
    ) -> None:
        self._known = list(forecast.forecasts)
        self._labels = bind("family", ByFamily.parameters["family"], forecast.family)
        self._jobs: dict[float, Job] = {}
        self.feeds = {"family": self._labels}
        for label, member in forecast.forecasts.items():
            if isinstance(member, ByFamily):
                raise ValueError(
                    "ByFamily cannot hold another ByFamily: give each forecast a label of its own"
                )
            own = {
                name: (point(member.outcomes) if parameter.domain == ByFamily.outcomes else parameter, value)
                for name, (parameter, value) in extra.items()
            }
            job = self._jobs[codes(pa.array([label]))[0]] = Job(member, results, own, bind, draws, transform)
            self.feeds |= {f"{name} of {label!r}": feed for name, feed in job.feeds.items()}

    @property
    def row_cost(self) -> int:
        # The packed copies should stay in cache beside the rows.
        return max(4, *(job.row_cost for job in self._jobs.values()))

    def run(
        self, shape: Shape, start: int, outputs: Sequence[Any], status: NDArray[np.uint8], draws: Draws | None
    ) -> int:
        count = len(status)
        labels = np.ascontiguousarray(np.broadcast_to(self._labels.block(shape, start, start + count), count))
        unscored, unclaimed, found = 0, count, np.empty(count, np.int64)
        for label, job in self._jobs.items():
            rows = found[: _find(labels, label, found)]
            if len(rows) == count:
                return job.run(shape, start, outputs, status, draws)
            if len(rows):
                packed, verdicts = [np.empty(len(rows)) for _ in outputs], np.zeros(len(rows), np.uint8)
                if skipped := job.run_rows(shape, start, start + count, rows, packed, verdicts, draws):
                    status[rows] = verdicts
                for values, output in zip(packed, outputs, strict=True):
                    _scatter(values, rows, output)
                unscored, unclaimed = unscored + skipped, unclaimed - len(rows)
        if unclaimed:
            rows = np.flatnonzero(~np.isin(labels, list(self._jobs)))
            status[rows] = np.where(np.isnan(labels[rows]), MISSING, INVALID)
            for output in outputs:
                output[rows] = np.nan
        return unscored + unclaimed

    def fault(self, shape: Shape, row: int, code: int) -> Fault:
        if job := self._jobs.get(self._labels.block(shape, row, row + 1)[0]):
            return job.fault(shape, row, code)
        message = f"ByFamily: the label must be one of {', '.join(map(repr, self._known))}"
        return Fault(message, {"family": self._labels.shown(shape, row)})
