"""Each model's greatest loss in each group, with its case: the cells forget which case that was."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fastscore.columns.arrays import plain_batch
from fastscore.columns.grouping import Regroup, group_rows
from fastscore.stats.inputs import Floats

_LEAST_BACKLOG = 64


def peak_rows(codes: NDArray, losses: Floats) -> NDArray[np.intp]:
    """For each code that has a finite loss, a row with its greatest."""
    greatest = np.full(codes.max(initial=0) + 1, -np.inf)
    finite = np.where(np.isfinite(losses), losses, -np.inf)
    np.maximum.at(greatest, codes, finite)
    rows = np.flatnonzero((finite == greatest[codes]) & (finite > -np.inf))
    return rows[np.unique(codes[rows], return_index=True)[1]]


@dataclass(frozen=True)
class Peaks:
    """`a + b` merges two. The columns go by number: the model, the score, the case's columns and the loss.

    The case's columns start with the `width` that define its group.
    """

    parts: tuple[pa.RecordBatch, ...]
    width: int

    @classmethod
    def of(
        cls, models: pa.Array, scores: NDArray, cases: pa.RecordBatch, losses: Floats, width: int
    ) -> Peaks:
        columns: Sequence[pa.Array] = [
            models,
            pa.array(scores),
            *plain_batch(cases).columns,
            pa.array(losses),
        ]
        return cls((pa.record_batch(columns, names=[str(n) for n in range(len(columns))]),), width)

    def __add__(self, other: Peaks) -> Peaks:
        both = Peaks((*self.parts, *other.parts), self.width)
        return both if len(both.parts) < _LEAST_BACKLOG else Peaks((both.total(),), self.width)

    def regrouped(self, regroup: Regroup) -> Peaks:
        return Peaks((regroup(self.total())[1],), self.width)

    def total(self) -> pa.RecordBatch:
        rows = pa.concat_batches(self.parts)
        codes = group_rows(rows, rows.schema.names[: 2 + self.width]).numbers(len(rows))
        return rows.take(peak_rows(codes, rows.columns[-1].to_numpy()))
