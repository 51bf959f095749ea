"""The part of `diagnose` that runs where the data is: a batch to its mergeable sums."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from fastscore.calls.diagnosis.keyed_sums import Columns, KeyedSums
from fastscore.columns.arrays import to_float64
from fastscore.columns.origin import Origin
from fastscore.columns.status import SCORED
from fastscore.families import Bernoulli
from fastscore.families.formulas import Formula
from fastscore.scoring.normal_scores import Z_LOWER, Z_UPPER
from fastscore.scoring.plan import Plan
from fastscore.stats.calibration.histograms import spread_rows
from fastscore.stats.calibration.panels import COMPONENTS, smooth_components
from fastscore.summaries import Summary
from fastscore.summaries.scorer import Summarizer

_INTERVAL: dict[str, Formula] = {
    "lower": "pit_lower",
    "upper": "pit_upper",
    "z_lower": Z_LOWER,
    "z_upper": Z_UPPER,
}
_EVENT: dict[str, Formula] = {"probability": "mean", "events": "y"}
# CORP needs sums for each distinct probability. Pooling those that agree to five places bounds their number.
_PROBABILITY_CELLS = 100_000


@dataclass(frozen=True)
class Sums:
    by_group: Summary
    sharpness: tuple[Summary, ...]
    by_time: KeyedSums
    by_probability: KeyedSums | None  # of event forecasts only

    def __add__(self, other: Sums) -> Sums:
        events = self.by_probability and other.by_probability and self.by_probability + other.by_probability
        sharpness = tuple(map(operator.add, self.sharpness, other.sharpness))
        return Sums(self.by_group + other.by_group, sharpness, self.by_time + other.by_time, events)


class Reducer:
    """Picklable. Unscored rows are kept, as zeros: their times are steps too."""

    def __init__(self, plan: Plan, by: tuple[str, ...], time: str, weights: str | None, bins: int) -> None:
        self.summarizer = Summarizer(plan, by, weights, bins)
        self.columns = tuple(dict.fromkeys([*self.summarizer.columns, time]))
        self._sharpness = [Summarizer(each, by, weights, bins) for each in _sharpness_plans(plan)]
        self._derive = partial(_crowd_sums, bins=bins)
        self._is_event = isinstance(plan.forecast, Bernoulli)
        self._plan, self._by, self._time, self._weights = plan, by, time, weights

    def __call__(self, batch: pa.RecordBatch, origin: Origin) -> Sums:
        summary = self.summarizer(batch, origin)
        formulas = _INTERVAL | (_EVENT if self._is_event else {})
        outputs, status, _ = self._plan.run(list(formulas.values()), batch, origin)
        weight = np.ones(len(batch)) if self._weights is None else to_float64(batch.column(self._weights))
        used = (status == SCORED) & (weight > 0) & (weight < np.inf)
        rows = dict(zip(formulas, outputs, strict=True)) | {"weight": weight, "rows": used.astype(float)}
        if not used.all():
            rows = {name: np.where(used, values, 0.0) for name, values in rows.items()}
        by_probability = self._by_probability(batch, rows) if self._is_event else None
        by_time = KeyedSums.of(batch, [*self._by, self._time], rows, self._derive)
        return Sums(summary, tuple(each(batch, origin) for each in self._sharpness), by_time, by_probability)

    def _by_probability(self, batch: pa.RecordBatch, rows: dict[str, np.ndarray]) -> KeyedSums:
        weight, probability, events = rows["weight"], rows.pop("probability"), rows.pop("events")
        # The time's name is one that no group has.
        keys = batch.select(self._by).append_column(
            self._time, pa.array(np.rint(probability * _PROBABILITY_CELLS))
        )
        sums = {
            "rows": rows["rows"],
            "weight": weight,
            "probability": weight * probability,
            "events": weight * events,
        }
        return KeyedSums.of(keys, keys.schema.names, sums)


def _sharpness_plans(plan: Plan) -> Iterator[Plan]:
    """Apart from the other scores: a row whose few quantiles lack an interval is still valid."""
    for percent in (50, 90):
        with suppress(ValueError):  # the family has no quantiles at all
            scores, scale = [f"width_{percent}", f"coverage_{percent}"], (plan.scaled_by, plan.transform)
            yield Plan(plan.forecast, plan.observed, scores, "null", (), None, *scale)


def _crowd_sums(rows: Columns, codes: np.ndarray, count: int, *, bins: int) -> Columns:
    """What stands for the PITs of a time once it has more than one."""
    lower, upper, weight = rows["lower"], rows["upper"], rows["weight"]
    components = zip(COMPONENTS, smooth_components(lower, upper), strict=True)
    sums = {name: np.bincount(codes, weight * values, count) for name, values in components}
    with np.errstate(over="ignore"):  # the driver then counts rows instead
        squares = weight**2
    return sums | {
        "squared_weight": np.bincount(codes, squares, count),
        "histogram": spread_rows(lower, upper, bins, weight, codes, count),
    }
