"""Turn any forecast into its quantiles at a rival's levels, so that both have a WIS."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fastscore.columns.arrays import list_parts, to_float64
from fastscore.columns.origin import Origin
from fastscore.columns.schemas import internal
from fastscore.columns.status import INVALID
from fastscore.families import Quantiles
from fastscore.families.domains import PROBABILITY
from fastscore.families.parameters import column_name, point
from fastscore.scoring.plan import Plan
from fastscore.sources.source import Source
from fastscore.sources.steps import Step

_LEVEL = internal("level")


def at_levels(source: Source, plan: Plan, name: str, levels: object) -> tuple[Source, Quantiles]:
    """The plan's forecast as quantiles. `levels` are numbers, a column of lists, or a column for each."""
    rival = Quantiles(values=internal(f"quantiles of {name}"), levels=levels)
    reads = source.select([*plan.values, *Quantiles.parameters["levels"].columns(levels), *plan.key])
    plan.check(reads)
    gives = pa.schema([(rival.values, pa.list_(pa.float64()))])
    return source.with_step(Step(tuple(reads.names), gives, _Quantiles(plan, levels))), rival


@dataclass(frozen=True)
class _Quantiles:
    plan: Plan
    levels: object

    def _levels(self, batch: pa.RecordBatch) -> tuple[np.ndarray, np.ndarray]:
        """A row of levels for each place in the lists, and which of them each forecast has."""
        if (column := column_name(self.levels)) is not None:
            items, starts, lengths = list_parts(batch[column])
            places = np.arange(lengths.max(initial=0))[:, None]
            return to_float64(items).take(starts + places, mode="clip"), places < lengths
        rows = [
            np.full(len(batch), one, float) if (name := column_name(one)) is None else to_float64(batch[name])
            for one in np.asarray(self.levels, object)
        ]
        return np.array(rows), np.ones((len(rows), len(batch)), bool)

    def __call__(self, batch: pa.RecordBatch, origin: Origin) -> list[pa.Array]:
        levels, is_there = self._levels(batch)
        # A bad level is the rival's fault, and is reported when the quantiles are scored.
        levels = np.where(is_there & (levels >= 0) & (levels <= 1), levels, 0.5)
        values = np.empty(levels.shape)
        for place, level in enumerate(levels):
            rows = batch.append_column(_LEVEL, pa.array(level))
            (found,), status, _ = self.plan.run(
                ["quantile"], rows, origin, {"level": (point(PROBABILITY), _LEVEL)}
            )
            values[place] = np.where(status >= INVALID, np.inf, found)  # no quantile may be infinite
        offsets = pa.array(np.append(0, is_there.sum(axis=0).cumsum()), pa.int32())
        return [pa.ListArray.from_arrays(offsets, values.T[is_there.T])]
