"""The part of `diagnose` that runs where the data is: a batch to its mergeable sums."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from fastscore.calls.diagnosis.keyed_sums import Columns, KeyedSums
from fastscore.calls.diagnosis.sharpness import USUAL_PERCENTS, Sharpness, interval_summarizers, percents_for
from fastscore.calls.levels_and_edges import distinct_grids
from fastscore.columns.arrays import to_float64
from fastscore.columns.origin import Origin
from fastscore.columns.schemas import internal
from fastscore.columns.status import SCORED
from fastscore.families import (
    Bernoulli,
    Binomial,
    Ensemble,
    Hypergeometric,
    NegativeBinomial,
    Poisson,
    Quantiles,
)
from fastscore.families.formulas import Formula
from fastscore.scoring.normal_scores import Z_LOWER, Z_UPPER
from fastscore.scoring.plan import Plan
from fastscore.stats.calibration.histograms import spread_rows
from fastscore.stats.calibration.shapes import shape_terms
from fastscore.stats.events.batteries import BAND_EDGES
from fastscore.summaries import Summary
from fastscore.summaries.scorer import Summarizer

INTERVAL: dict[str, Formula] = {
    "lower": "pit_lower",
    "upper": "pit_upper",
    "z_lower": Z_LOWER,
    "z_upper": Z_UPPER,
}
_FURTHER: dict[type, dict[str, Formula]] = {
    Bernoulli: {"probability": "mean", "events": "y"},
    Ensemble: {"members": "count"},
    **{
        family: {"outcome": "y", "mean": "mean", "variance": "variance"}
        for family in (Poisson, NegativeBinomial, Binomial, Hypergeometric)
    },
}
# CORP needs sums for each distinct probability. Pooling those that agree to five places bounds their number.
_PROBABILITY_CELLS = 100_000
# Quantile levels are keys as whole millionths, so that 0.05 and 1 - 0.95 are one level.
LEVEL_UNITS = 1_000_000


@dataclass(frozen=True)
class Sums:
    """`keyed` has the sums by the group and:

    - "times": the time;
    - for events, "probabilities": the probability, and "kinds": the time and the band of probabilities;
    - for quantiles, "levels": the level, and "kinds": the time and the two levels around the outcome.
    """

    by_group: Summary
    sharpness: Sharpness
    keyed: Mapping[str, KeyedSums]
    members: frozenset[int]  # the sizes of ensembles

    def __add__(self, other: Sums) -> Sums:
        return Sums(
            self.by_group + other.by_group,
            self.sharpness + other.sharpness,
            {name: sums + other.keyed[name] for name, sums in self.keyed.items()},
            self.members | other.members,
        )


class Reducer:
    """Picklable. Unscored rows are kept, as zeros: their times are steps too."""

    def __init__(self, plan: Plan, by: tuple[str, ...], time: str, weights: str | None, bins: int) -> None:
        self.summarizer = Summarizer(plan, by, weights, bins)
        self.columns = tuple(dict.fromkeys([*self.summarizer.columns, time]))
        self._usual = interval_summarizers(plan, USUAL_PERCENTS, by, weights)
        self._derive = partial(_crowd_sums, bins=bins)
        self._formulas = INTERVAL | _FURTHER.get(type(plan.forecast), {})
        self._plan, self._by, self._time, self._weights = plan, by, time, weights

    def __call__(self, batch: pa.RecordBatch, origin: Origin) -> Sums:
        summary = self.summarizer(batch, origin)
        outputs, status, _ = self._plan.run(list(self._formulas.values()), batch, origin)
        weight = np.ones(len(batch)) if self._weights is None else to_float64(batch.column(self._weights))
        used = (status == SCORED) & (weight > 0) & (weight < np.inf)
        rows = dict(zip(self._formulas, outputs, strict=True)) | {
            "weight": weight,
            "rows": used.astype(float),
        }
        if not used.all():
            rows = {name: np.where(used, values, 0.0) for name, values in rows.items()}

        if "variance" in rows:
            error, variance = rows.pop("outcome") - rows.pop("mean"), rows.pop("variance")
            rows["error"] = rows["weight"] * error / np.sqrt(np.where(variance > 0, variance, np.inf))
        members = np.unique(rows["members"][used]).astype(int).tolist() if "members" in rows else ()
        keyed, intervals = {}, self._usual
        if "events" in rows:
            keyed = self._event_sums(batch, rows)
        elif isinstance(self._plan.forecast, Quantiles):
            owners, grids = distinct_grids(self._plan.forecast, batch, self._by, np.flatnonzero(used))
            keyed = self._quantile_sums(batch, rows, owners, grids)
            distinct = {grid.tobytes(): grid for grid in grids}.values()
            percents = {percent for grid in distinct for percent in percents_for(grid)} - {*intervals}
            intervals = intervals | interval_summarizers(self._plan, percents, self._by, self._weights)
        keyed["times"] = KeyedSums.of(batch, [*self._by, self._time], rows, self._derive)
        sharpness = Sharpness({percent: summarize(batch, origin) for percent, summarize in intervals.items()})
        return Sums(summary, sharpness, keyed, frozenset(members))

    def _keyed(self, labels: pa.RecordBatch, last: np.ndarray, sums: Columns) -> KeyedSums:
        names = [*labels.schema.names, internal("kind")]
        return KeyedSums.of(pa.record_batch([*labels.columns, pa.array(last)], names=names), names, sums)

    def _event_sums(self, batch: pa.RecordBatch, rows: dict[str, np.ndarray]) -> dict[str, KeyedSums]:
        weight, probability, events = rows["weight"], rows.pop("probability"), rows.pop("events")
        sums = {"weight": weight, "probability": weight * probability, "events": weight * events}
        sums["rows"] = rows["rows"]
        cells, bands = np.rint(probability * _PROBABILITY_CELLS), np.searchsorted(BAND_EDGES, probability)
        return {
            "probabilities": self._keyed(batch.select(self._by), cells, sums),
            "kinds": self._keyed(batch.select([*self._by, self._time]), bands, sums),
        }

    def _quantile_sums(
        self, batch: pa.RecordBatch, rows: Columns, owners: np.ndarray, grids: list[np.ndarray]
    ) -> dict[str, KeyedSums]:
        lower, upper, levels = (
            np.rint(values * LEVEL_UNITS).astype(np.int64)
            for values in (rows["lower"], rows["upper"], np.concatenate([np.zeros(0), *grids]))
        )
        labels = batch.select(self._by).take(owners.repeat(np.array([len(grid) for grid in grids], int)))
        ends = lower * (LEVEL_UNITS + 1) + upper
        return {
            "levels": self._keyed(labels, levels, {"weight": np.ones(len(levels))}),
            "kinds": self._keyed(batch.select([*self._by, self._time]), ends, {"weight": rows["weight"]}),
        }


def _crowd_sums(rows: Columns, codes: np.ndarray, count: int, *, bins: int) -> Columns:
    """What stands for the PITs of a time once it has more than one."""
    weight, terms = rows["weight"], shape_terms(*(rows[name] for name in INTERVAL))
    with np.errstate(over="ignore"):  # the driver then counts rows instead
        sums = {name: np.bincount(codes, weight * values, count) for name, values in terms.items()}
        squares = weight**2
    return sums | {
        "squared_weight": np.bincount(codes, squares, count),
        "histogram": spread_rows(rows["lower"], rows["upper"], bins, weight, codes, count),
    }
