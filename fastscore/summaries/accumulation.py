"""Totals that grow batch by batch, in little more memory than the groups themselves take.

Parts wait until they are worth merging, so that no group is merged again for every batch. The merged groups
lie in chunks, each of which is replaced in its turn: there is never a second copy of them all.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fastscore.columns.grouping import Groups, group_rows
from fastscore.summaries.totals import Part, Rows, Totals, check_groups, group_bytes, most_groups

_CHUNK_BYTES = 4 << 20
_PART_BYTES = 16 << 10  # what handling one part costs, in the time that so many of its bytes take
_LEAST_BACKLOG, _SMALL_BACKLOG = 1 << 20, 16 << 20  # bytes
_BACKLOG_SHARE = 0.125  # of the bytes of many groups


class _Chunk(NamedTuple):
    totals: Totals
    round: object  # the merge that made it, so that an interrupted one goes on where it was


class Accumulation:
    """Its value never changes, but merging changes how that is held. `+` leaves its operands usable."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self._chunks: list[_Chunk] = []  # of distinct groups, in order of first appearance
        self._waiting = tuple(parts)
        self._backlog = sum(part.nbytes + _PART_BYTES for part in parts)
        self._groups = 0  # at the last count
        self._uncounted = sum(map(len, parts))  # the groups of the parts that came since
        self._put_off = 0  # the backlog at which merging last did not pay
        self._round, self._lock = object(), threading.RLock()

    def __reduce__(self) -> tuple[type, tuple[list[Totals]]]:
        return Accumulation, ([*self.chunks()],)

    @property
    def key_schema(self) -> pa.Schema:
        return self._parts()[0].keys.schema

    def _parts(self) -> list[Part]:
        with self._lock:
            if self._waiting and any(chunk.round is self._round for chunk in self._chunks):
                self._merge(self._count())
            return [*(chunk.totals for chunk in self._chunks), *self._waiting]

    def __add__(self, other: Accumulation) -> Accumulation:
        total = Accumulation(other._parts())
        with self._lock:
            # Merging is left until now, when the operands that gave this one no longer hold its chunks.
            first = self._parts()[0]
            if self._backlog > max(self._allowance(first), 1.5 * self._put_off):
                groups = self._count()
                if self._backlog > self._groups * group_bytes(first) * _BACKLOG_SHARE:
                    self._merge(groups)
                else:  # rows that are each a group of their own take less room as they are
                    self._put_off = self._backlog
            total._chunks, total._waiting = list(self._chunks), self._waiting + total._waiting
            total._groups, total._put_off = self._groups, self._put_off
            total._backlog += self._backlog
            total._uncounted += self._uncounted
        if total._groups + total._uncounted > most_groups(first.bins):
            total._count()
        return total

    def _allowance(self, part: Part) -> float:
        size = self._groups * group_bytes(part)
        return max(_LEAST_BACKLOG, min(size, _SMALL_BACKLOG), size * _BACKLOG_SHARE)

    def chunks(self) -> list[Totals]:
        """The totals of each group, once."""
        with self._lock:
            if len(self._waiting) == 1 and not self._chunks and isinstance(self._waiting[0], Totals):
                return [self._waiting[0]]
            if self._waiting:
                self._merge(self._count())
            return [chunk.totals for chunk in self._chunks]

    def keys(self) -> pa.RecordBatch:
        """Those of `chunks`, end to end."""
        return pa.concat_batches([chunk.keys for chunk in self.chunks()])

    def with_keys(self, keys: pa.RecordBatch) -> Accumulation:
        """The same totals under other `keys`, of which some may be equal once there is more to merge."""
        chunks = self.chunks()
        starts = np.cumsum([0, *map(len, chunks)])
        return Accumulation(
            [replace(c, keys=keys.slice(s, len(c))) for c, s in zip(chunks, starts, strict=False)]
        )

    def _count(self) -> Groups:
        parts = [*(chunk.totals for chunk in self._chunks), *self._waiting]
        groups = group_rows(pa.concat_batches([part.keys for part in parts]), parts[0].keys.schema.names)
        check_groups(groups.keys, parts[0].bins)
        self._groups, self._uncounted = len(groups.keys), 0
        return groups

    def _merge(self, groups: Groups) -> None:
        first = self._waiting[0]
        size = max(1, _CHUNK_BYTES // group_bytes(first))
        starts = range(0, max(1, len(groups.keys)), size)
        ends = np.cumsum([sum(len(chunk.totals) for chunk in self._chunks), *map(len, self._waiting)])
        codes = np.zeros(ends[-1], np.int32) if groups.codes is None else groups.codes
        shares = [
            _shares(part.row_codes(codes[start:stop]), size, len(starts))
            for part, start, stop in zip(self._waiting, ends, ends[1:], strict=False)
        ]
        for number, (start, *own) in enumerate(zip(starts, *shares, strict=True)):
            old = self._chunks[number] if number < len(self._chunks) else None
            if old is None or old.round is not self._round:
                added = [
                    (part, rows, to) for part, (rows, to) in zip(self._waiting, own, strict=True) if len(to)
                ]
                new = _merged(old and old.totals, groups.keys.slice(start, size), added, first)
                self._chunks[number : number + 1] = [_Chunk(new, self._round)]
        self._waiting, self._backlog, self._put_off, self._round = (), 0, 0, object()


def _shares(codes: np.ndarray, size: int, chunks: int) -> Iterator[tuple[Any, np.ndarray]]:
    """For each chunk of `size` groups: which of a part's rows belong to it, and their groups within it."""
    if chunks == 1:
        yield slice(None), codes
        return
    order = np.argsort((codes // size).astype(np.uint16), kind="stable").astype(np.int32)
    for rows in np.split(order, np.cumsum(np.bincount(codes // size, minlength=chunks))[:-1]):
        yield rows, codes[rows] % size


def _merged(
    old: Totals | None, keys: pa.RecordBatch, added: list[tuple[Part, Any, np.ndarray]], like: Part
) -> Totals:
    """One chunk, after the `added` rows of some parts."""
    if old is not None and not added:
        return replace(old, keys=keys)
    totals = Totals.zeros(keys, like.scores, like.bins)
    for target, source in zip(totals.arrays, old.arrays if old is not None else (), strict=False):
        target[: len(source)] = source
    for part, rows, codes in added:
        if isinstance(part, Totals):
            totals.absorb(codes, [array[rows] for array in part.arrays])
    if raw := [share for share in added if isinstance(share[0], Rows)]:
        parts, rows, codes = zip(*raw, strict=True)
        summed = Rows.joined(parts, rows, Groups(keys, np.concatenate(codes))).summed()
        totals.absorb(np.arange(len(totals), dtype=np.int32), summed.arrays)
    return totals
