"""What is done to each batch between reading and scoring. All of it pickles, and runs on any engine."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fastscore.columns.arrays import keep_rows, widen_batch
from fastscore.columns.origin import Located, Origin
from fastscore.where.conditions import Condition


@dataclass(frozen=True)
class Step:
    """Adds or replaces the columns `gives`. `function` makes them from a batch with the columns `reads`."""

    reads: tuple[str, ...]
    gives: pa.Schema
    function: Callable[[pa.RecordBatch, Origin], Sequence[pa.Array]]


@dataclass(frozen=True)
class Pipeline:
    """Steps and filters, in the order in which they run."""

    stages: tuple[Step | Condition, ...] = ()

    def then(self, stage: Step | Condition) -> Pipeline:
        return Pipeline((*self.stages, stage))

    @property
    def filtered_by(self) -> tuple[str, ...]:
        return tuple(name for stage in self.stages if isinstance(stage, Condition) for name in stage.columns)

    def schema(self, stored: pa.Schema) -> pa.Schema:
        given = {
            field.name: field for stage in self.stages if isinstance(stage, Step) for field in stage.gives
        }
        kept = [given.get(field.name, field) for field in stored] if given else stored
        names = set(stored.names) if given else ()
        return pa.schema([*kept, *(field for name, field in given.items() if name not in names)])

    def needed_for(self, columns: Iterable[str]) -> tuple[Pipeline, list[str]]:
        """Only the stages that `columns` depend on, and the stored columns that those read."""
        needed, stages = dict.fromkeys(columns), []
        for stage in reversed(self.stages):
            if isinstance(stage, Condition):
                needed |= dict.fromkeys(stage.columns)
            elif (given := set(stage.gives.names)).isdisjoint(needed):
                continue
            else:
                needed = dict.fromkeys((*(name for name in needed if name not in given), *stage.reads))
            stages.append(stage)
        return Pipeline(tuple(reversed(stages))), list(needed)

    def run(self, columns: Sequence[str], batch: pa.RecordBatch, origin: Origin) -> Located:
        """`columns` of the rows that pass. The origin tells which those are."""
        for stage in self.stages:
            if isinstance(stage, Step):
                arrays = dict(zip(batch.schema.names, batch.columns, strict=True))
                arrays.update(zip(stage.gives.names, stage.function(batch, origin), strict=True))
                batch = pa.record_batch(arrays)
            elif (passes := stage.holds(batch)).false_count:
                kept = origin.offsets(len(batch))[np.asarray(passes)]
                batch, origin = keep_rows(batch, passes), origin._replace(kept=kept)
        return batch.select(columns), origin

    def complete(
        self, added: Sequence[str], schema: pa.Schema, batch: pa.RecordBatch, origin: Origin
    ) -> pa.RecordBatch:
        """The rows that pass, just as they are stored, followed by the columns `added`: as `schema`."""
        pipeline, inputs = self.needed_for(added)
        results, origin = pipeline.run(added, batch.select(inputs), origin)
        return widen_batch(with_added(batch, results, origin).select(schema.names), schema)


def with_added(stored: pa.RecordBatch, added: pa.RecordBatch, origin: Origin) -> pa.RecordBatch:
    """The rows of `stored` that a pipeline kept, followed by the columns that it added."""
    if origin.kept is not None:
        passes = np.zeros(len(stored), bool)
        passes[origin.kept] = True
        stored = keep_rows(stored, passes)
    return pa.record_batch(
        [*stored.columns, *added.columns], schema=pa.schema([*stored.schema, *added.schema])
    )
