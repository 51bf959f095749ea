"""Sums by key that merge under any split of the rows, and stay small while no key repeats."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fastscore.columns.grouping import Regroup, group_rows

Columns = Mapping[str, np.ndarray]
# Given rows, each row's group and the number of groups: the sums that each group needs beyond the rows' own.
Derive = Callable[[Columns, np.ndarray, int], Columns]

_LEAST_BACKLOG, _PART_COST = 4096, 64  # in rows


@dataclass(frozen=True)
class Part:
    """A row for each distinct key. While `lone`, each is one row of the input, with nothing derived yet."""

    keys: pa.RecordBatch
    columns: Columns
    lone: bool


class KeyedSums:
    """`a + b` merges two. A long series has one row for each key, and deriving would multiply its size."""

    def __init__(self, parts: Sequence[Part], derive: Derive | None, backlog: int = 0) -> None:
        self._derive = derive
        # Parts wait until they outweigh the first, so that no key is merged again for every batch.
        if backlog > max(len(parts[0].keys), _LEAST_BACKLOG):
            parts, backlog = [self._merged(parts)], 0
        self._parts, self._backlog = parts, backlog

    @classmethod
    def of(
        cls, batch: pa.RecordBatch, by: Sequence[str], columns: Columns, derive: Derive | None = None
    ) -> KeyedSums:
        return cls([_summed(batch, by, columns, derive)], derive)

    def __add__(self, other: KeyedSums) -> KeyedSums:
        backlog = self._backlog + other._backlog + len(other._parts[0].keys) + _PART_COST
        return KeyedSums((*self._parts, *other._parts), self._derive, backlog)

    def __reduce__(self) -> tuple[type, tuple[list[Part], Derive | None]]:
        return KeyedSums, ([self.total()], self._derive)

    def regrouped(self, regroup: Regroup) -> KeyedSums:
        part = self.total()
        rows, keys = regroup(part.keys)
        columns = {name: values[rows] for name, values in part.columns.items()}
        summed = _summed(keys, keys.schema.names, columns, self._derive if part.lone else None)
        return KeyedSums([Part(summed.keys, summed.columns, part.lone and summed.lone)], self._derive)

    def total(self) -> Part:
        return self._merged(self._parts)

    def _merged(self, parts: Sequence[Part]) -> Part:
        if len(parts) == 1:
            return parts[0]
        keys = pa.concat_batches([part.keys for part in parts])
        if all(part.lone for part in parts):
            return _summed(keys, keys.schema.names, _joined([part.columns for part in parts]), self._derive)
        columns = _joined(
            [_with_derived(part.columns, self._derive) if part.lone else part.columns for part in parts]
        )
        summed = _summed(keys, keys.schema.names, columns, None)
        return Part(summed.keys, summed.columns, lone=False)


def _with_derived(rows: Columns, derive: Derive | None) -> Columns:
    """Lone rows, each with what is derived from it."""
    count = len(next(iter(rows.values())))
    return {**rows, **(derive(rows, np.arange(count), count) if derive else {})}


def _joined(parts: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _summed(batch: pa.RecordBatch, by: Sequence[str], columns: Columns, derive: Derive | None) -> Part:
    groups = group_rows(batch, by)
    count = len(groups.keys)
    if count == len(batch):
        return Part(groups.keys, columns, lone=True)
    codes = groups.numbers(len(batch))

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(codes, values, count) if values.ndim == 1 else np.stack([*map(total, values.T)], 1)

    sums = {name: total(values) for name, values in columns.items()}
    return Part(groups.keys, {**sums, **(derive(columns, codes, count) if derive else {})}, lone=False)
