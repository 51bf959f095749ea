"""`over=`: gather the rows that are the components of one vector into a row of lists."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fastscore.columns.arrays import list_parts, plain_batch
from fastscore.columns.grouping import group_rows
from fastscore.columns.hashing import hash_keys
from fastscore.columns.keys import sort_order
from fastscore.columns.origin import Origin
from fastscore.columns.schemas import internal, is_internal
from fastscore.columns.types import plain_schema
from fastscore.columns.values import show_row
from fastscore.sources.source import Source
from fastscore.sources.steps import Step

_WHOLE_TABLE = internal("vector")  # the key, where there is just one vector


class Components(NamedTuple):
    """Those that the vectors of a group have."""

    count: int  # type: ignore[assignment]
    digest: int
    owner: str  # in words, where they were seen


def gather_vectors(
    source: Source,
    key: Sequence[str],
    by: Sequence[str],
    over: Sequence[str],
    values: Sequence[str],
    members: str | None,
    expected: dict[int, Components],
    threads: int | None,
) -> Source:
    """A row for each `key` and `by`, in which `over` and `values` are lists in the order of `over`.

    `members` is the column with the members' labels, if they have any. `expected` is from `components_of`,
    or empty for each group's first vector to set the pattern.
    """
    key = tuple(dict.fromkeys((*key, *by)))
    if not key:
        key = (_WHOLE_TABLE,)
        source = source.with_step(Step(tuple(over), pa.schema([(_WHOLE_TABLE, pa.int8())]), _zeros))
    if both := [name for name in values if name in key]:
        raise ValueError(f"column {both[0]!r} varies along a vector, so it cannot be in key= or by=")
    listed = tuple(dict.fromkeys((*over, *values)))
    given = plain_schema(source.select([*key, *listed, *filter(None, [members])]))
    schema = pa.schema(
        [*map(given.field, key), *((name, pa.list_(given.field(name).type)) for name in listed)]
    )
    function = _Vectors(key, tuple(by), tuple(over), listed, members, expected)
    return source.gather(key, given.names, function, schema, threads)


def components_of(source: Source, by: Sequence[str], over: Sequence[str]) -> dict[int, Components]:
    """For each group, all the components in its rows. Tasks that see only some vectors need to be told."""
    columns = [*by, *over]
    found = source.reduce(columns, partial(_distinct, by, over), _union, labels=columns)
    groups, owners, counts = np.unique(found[:, 0], return_inverse=True, return_counts=True)
    digests = np.zeros(len(groups), np.int64)
    np.add.at(digests, owners, found[:, 1])
    rows = zip(groups.tolist(), counts.tolist(), digests.tolist(), strict=True)
    return {group: Components(count, digest, "its group") for group, count, digest in rows}


def _hashes(batch: pa.RecordBatch, names: Sequence[str]) -> np.ndarray:
    # Their sum ignores the order of rows. `hash_keys` does not mix in its last column, so one more follows.
    return hash_keys([*(batch[name] for name in names), pa.nulls(len(batch))])


def _distinct(by: Sequence[str], over: Sequence[str], batch: pa.RecordBatch, origin: Origin) -> np.ndarray:
    keys = group_rows(batch, [*by, *over]).keys
    return np.unique(np.column_stack([_hashes(keys, by), _hashes(keys, over)]), axis=0)


def _union(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    return np.unique(np.concatenate([earlier, later]), axis=0)


def _zeros(batch: pa.RecordBatch, origin: Origin) -> list[pa.Array]:
    return [pa.array(np.zeros(len(batch), np.int8))]


def _ranks(batch: pa.RecordBatch, names: Sequence[str]) -> tuple[pa.RecordBatch, np.ndarray]:
    """The distinct keys in order, and each row's place among them."""
    groups = group_rows(batch, names)
    order = np.asarray(sort_order(groups.keys), np.int64)
    return groups.keys.take(order), np.argsort(order)[groups.numbers(len(batch))]


@dataclass(frozen=True)
class _Vectors:
    """Picklable; called on batches that hold whole vectors."""

    key: tuple[str, ...]
    by: tuple[str, ...]
    over: tuple[str, ...]
    listed: tuple[str, ...]
    members: str | None
    expected: dict[int, Components] = field(compare=False)  # by the hash of the group; it grows

    def __call__(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        batch = plain_batch(batch)
        (keys, owners), (components, places) = _ranks(batch, self.key), _ranks(batch, self.over)
        slots = owners * len(components) + places
        order = np.argsort(slots, kind="stable")
        if len(twice := np.flatnonzero(np.diff(slots[order]) == 0)):
            row = order[twice[0]]
            raise ValueError(
                f"{self._vector(batch, row)} has {show_row(batch, row, self.over)} more than once: "
                "is a column missing from key= or over=?"
            )
        offsets = np.concatenate([[0], np.cumsum(np.bincount(owners))])
        if len(batch):
            digests = np.add.reduceat(_hashes(components, self.over)[places[order]], offsets[:-1])
            self._check_components(keys, np.diff(offsets), digests)
            if self.members:
                self._check_members(batch, owners)
        lists = (pa.ListArray.from_arrays(offsets, batch[name].take(order)) for name in self.listed)
        return pa.record_batch([*keys.columns, *lists], names=[*self.key, *self.listed])

    def _vector(self, batch: pa.RecordBatch, row: int) -> str:
        named = [name for name in self.key if not is_internal(name)]
        return f"the vector with {show_row(batch, row, named)}" if named else "the vector"

    def _check_components(self, keys: pa.RecordBatch, counts: np.ndarray, digests: np.ndarray) -> None:
        kinds, rows = np.unique(np.column_stack([_hashes(keys, self.by), digests]), axis=0, return_index=True)
        for (group, digest), row in zip(kinds.tolist(), rows, strict=True):
            own = Components(counts[row], digest, self._vector(keys, row))
            if (known := self.expected.setdefault(group, own)).digest != digest:
                raise ValueError(
                    f"{own.owner} has other components than {known.owner}: {own.count:,} values of "
                    f"{', '.join(self.over)} against {known.count:,}. Their scores cannot be compared: "
                    "keep the components that they share with where=, or put them in two groups with by="
                )

    def _check_members(self, batch: pa.RecordBatch, owners: np.ndarray) -> None:
        """Each component's members are in the order of their labels, so equal sets of labels line up."""
        labels, starts, lengths = list_parts(batch[self.members])
        sums = np.append(0, np.cumsum(hash_keys([labels, pa.nulls(len(labels))])))
        rows = np.flatnonzero(lengths)  # a component without members is missing
        digests = (sums[starts + lengths] - sums[starts])[rows]
        leaders = np.zeros(owners.max() + 1, np.int64)
        leaders[owners[rows]] = np.arange(len(rows))
        if len(odd := np.flatnonzero(digests != digests[leaders[owners[rows]]])):
            first, second = rows[odd[0]], rows[leaders[owners[rows[odd[0]]]]]
            raise ValueError(
                f"in {self._vector(batch, first)} the members do not line up: "
                f"{show_row(batch, first, self.over)} and {show_row(batch, second, self.over)} "
                f"differ in {self.members!r}"
            )
