"""Turn the rows of whole forecasts into one row each, with list columns, and refuse what would pool two."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastscore.columns.arrays import plain, plain_batch
from fastscore.columns.grouping import group_rows
from fastscore.columns.keys import sort_order
from fastscore.columns.matching import as_compared, differs
from fastscore.columns.schemas import is_internal
from fastscore.columns.types import plain_schema, shared_type
from fastscore.columns.values import convert, is_blank, is_missing, show, show_row
from fastscore.errors import InvalidForecast

# Levels that agree to this many decimals are one level, written twice.
_LEVEL_DECIMALS = 9
_NUMBERED = {"levels": ("level", "quantiles"), "edges": ("edge", "probabilities")}
# What hubs write in place of a member. Other words for a gap, such as None, can be real labels.
_NO_MEMBER = ("", "NA")


class KeyClash(ValueError):
    """Two rows share a key, yet cannot belong to one forecast.

    `rows` are those two, with every column that was read.
    """

    def __init__(self, finding: str, advice: str = "", rows: pa.RecordBatch = None) -> None:
        super().__init__(f"{finding} {advice}".strip())
        self.finding = finding
        self.rows = rows


@dataclass(frozen=True)
class Gathering:
    """How the rows of a long table make forecasts. Picklable; called on batches of whole keys."""

    key: tuple[str, ...]
    part: str  # the column that says which member, level or category a row is
    role: str  # the forecast's field that names `part`: member_id, levels, edges or categories
    gathered: tuple[str, ...]  # columns with a value for each part
    single: tuple[str, ...]  # columns with one value for the forecast, such as the outcome
    order: tuple[object, ...] = ()  # the categories, where the forecast lists them
    unused: tuple[str, ...] = ()  # the table's other columns, one of which the key may lack
    mixed_widths: frozenset[str] = frozenset()  # columns in which a float32 equals what rounds to it
    keeps_members: bool = False  # levels and categories are always kept

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.key, *self.single, *self.gathered, self.part)

    def schema(self, given: pa.Schema) -> pa.Schema:
        lists = {name: given.field(name).type for name in self.gathered}
        if self.role != "member_id" or self.keeps_members:
            lists[self.part] = pa.float64() if self.role in _NUMBERED else given.field(self.part).type
        flat = [(name, given.field(name).type) for name in (*self.key, *self.single)]
        return pa.schema([*flat, *((name, pa.list_(kind)) for name, kind in lists.items())])

    def __call__(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """The forecasts in the order of their keys, and the parts of each in theirs."""
        encoded = plain(batch[self.part]).dictionary_encode(null_encoding="encode")
        parts, ranks = self._parts(encoded)
        items = {name: plain(batch[name]) for name in self.gathered}
        is_bare = _is_bare(items.values(), parts)
        if is_bare.any():  # such a row may lie in the middle of a run
            batch = plain_batch(batch)
        if self.role == "member_id" and not self.order:
            self._require_members(batch, encoded, is_bare)
        keys, owners = self._forecasts(batch, is_bare)

        rows, twice = _sort_order(owners * (int(ranks.max(initial=0)) + 1) + ranks)
        if len(twice):
            first, second = rows[twice[0]], rows[twice[0] + 1]
            raise self._clash(batch, first, second, f"both have {show_row(batch, first, [self.part])}")

        columns = dict(zip(self.key, keys.columns, strict=True))
        for name in self.single:
            values, rivals = _one_value_each(
                batch[name], owners, len(keys), name in self.mixed_widths or is_internal(name)
            )
            if len(rivals):
                first, second = rivals[0]
                both = f"{show(batch[name][first])} and {show(batch[name][second])}"
                raise self._clash(batch, first, second, f"disagree on {name!r}: {both}")
            columns[name] = values

        sizes = np.bincount(owners)
        if is_bare.any():
            rows, sizes[owners[is_bare]] = rows[~is_bare[rows]], 0
        listed = {name: values.take(rows) for name, values in items.items()}
        if self.role != "member_id" or self.keeps_members:
            listed[self.part] = parts.take(rows)
        is_empty = sizes == 0
        if self.order:
            listed = {name: self._every_category(listed[name], sizes, ranks[rows]) for name in self.gathered}
            sizes = np.where(is_empty, 0, len(self.order))
        offsets = pa.array(np.concatenate([[0], np.cumsum(sizes)]), pa.int32())
        for name, values in listed.items():
            columns[name] = pa.ListArray.from_arrays(offsets, values, mask=pa.array(is_empty))
        schema = self.schema(plain_schema(batch.schema))
        return pa.record_batch([columns[name] for name in schema.names], names=schema.names).cast(schema)

    def _parts(self, encoded: pa.DictionaryArray) -> tuple[pa.Array, np.ndarray]:
        """Each row's part, and its rank among the parts."""
        distinct, codes = encoded.dictionary, encoded.indices
        if self.order:
            return distinct.take(codes), self._listed_places(distinct)[np.asarray(codes)]
        ranked = distinct.cast(pa.string()) if distinct.type == pa.null() else distinct
        if self.role in _NUMBERED:
            distinct = self._levels(distinct)
            ranked = pc.round(distinct, _LEVEL_DECIMALS)
        ranks = pc.rank(ranked, tiebreaker="dense").to_numpy().astype(np.int64)
        return distinct.take(codes), ranks.take(np.asarray(codes))

    def _levels(self, distinct: pa.Array) -> pa.DoubleArray:
        levels = convert(distinct, pa.float64())
        if len(unread := distinct.filter(pc.and_not(levels.is_null(), is_blank(distinct)))):
            part, kind = _NUMBERED[self.role]
            raise InvalidForecast(
                f"the {part} {show(unread[0])} in column {self.part!r} is not a number; if the table holds "
                f"other kinds of forecast too, pick the {kind} with where=, as in 'output_type=quantile'"
            )
        return levels

    def _listed_places(self, distinct: pa.Array) -> np.ndarray:
        """Where each category stands in `order`. No category at all stands last."""
        listed = pa.array(self.order)
        kind = shared_type(listed.type, distinct.type) or pa.string()
        places = pc.index_in(as_compared(distinct, kind), as_compared(listed, kind))
        if len(strangers := distinct.filter(pc.and_not(places.is_null(), is_blank(distinct)))):
            raise InvalidForecast(
                f"{show(strangers[0])} in column {self.part!r} is none of the categories {list(self.order)}"
            )
        return places.fill_null(len(self.order)).to_numpy().astype(np.int64)

    def _every_category(self, probs: pa.Array, sizes: np.ndarray, places: np.ndarray) -> pa.Array:
        """A category without a row has probability 0. A row without a category makes a missing forecast."""
        owners = np.repeat(np.arange(np.count_nonzero(sizes)), sizes[sizes > 0])
        rows = np.full((np.count_nonzero(sizes), len(self.order) + 1), len(probs))
        rows[owners, places] = np.arange(len(probs))
        is_unknown = np.repeat(rows[:, -1] < len(probs), len(self.order))
        padded = pa.concat_arrays([probs, pa.array([0]).cast(probs.type)])
        return padded.take(pa.array(rows[:, :-1].ravel(), mask=is_unknown))

    def _forecasts(self, batch: pa.RecordBatch, is_bare: np.ndarray) -> tuple[pa.RecordBatch, np.ndarray]:
        """The key of each forecast, sorted, and each row's forecast. A bare row is one by itself."""
        if isinstance(first := batch[self.key[0]], pa.RunEndEncodedArray):
            runs = pa.record_batch({name: batch[name].values for name in self.key})
            keys, owners = self._forecasts(runs, is_bare[: len(runs)])
            return keys, np.repeat(owners, np.diff(first.run_ends, prepend=0))
        groups = group_rows(batch, self.key)
        order = np.asarray(sort_order(groups.keys), np.int64)
        owners = np.zeros(len(batch), np.int64) if groups.codes is None else np.argsort(order)[groups.codes]
        if is_bare.any():
            span = len(batch) + 1
            apart, owners = np.unique(owners * span + is_bare * np.arange(1, span), return_inverse=True)
            order = order[apart // span]
        return groups.keys.take(order), owners

    def _require_members(
        self, batch: pa.RecordBatch, members: pa.DictionaryArray, is_bare: np.ndarray
    ) -> None:
        """A value of no member, often a mean among samples, would pass for one more."""
        blank = np.asarray(is_blank(members.dictionary, _NO_MEMBER))
        if blank.any() and len(strays := np.flatnonzero(blank[np.asarray(members.indices)] & ~is_bare)):
            key, values = (show_row(plain_batch(batch), strays[0], n) for n in (self.key, self.gathered))
            raise ValueError(
                f"a row with the key ({key}) has {values} but nothing in column {self.part!r}; if the table "
                "holds other kinds of forecast too, pick one with where=, as in 'output_type=sample'"
            )

    def _clash(self, batch: pa.RecordBatch, first: int, second: int, what: str) -> KeyClash:
        finding = f"two rows with the key ({show_row(batch, first, self.key)}) {what}."
        others = ", ".join(map(repr, self.unused[:20]))
        advice = f"Is a column missing from key=? The table also has {others}." if others else ""
        return KeyClash(finding, advice, plain_batch(batch).take([first, second]))


def _one_value_each(
    values: pa.Array, groups: np.ndarray, count: int, is_rounded: bool
) -> tuple[pa.Array, np.ndarray]:
    """Each group's value, and pairs of rows that disagree on it. A missing value disagrees with none."""
    if isinstance(values, pa.RunEndEncodedArray):  # whose runs each lie within one group
        starts = np.append(0, values.run_ends[:-1])
        agreed, rivals = _one_value_each(values.values, groups[starts], count, is_rounded)
        return agreed, starts[rivals]
    present = np.flatnonzero(~np.asarray(is_missing(values)))
    chosen = np.full(count, -1)
    chosen[groups[present]] = present
    agreed = values.take(pa.array(chosen, mask=chosen < 0))
    rivals = present[:0]
    if len(present):
        rivals = present[differs(values, agreed.take(groups), is_rounded)[present]]
    return agreed, np.column_stack([rivals, chosen[groups[rivals]]])


def _sort_order(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows by place, and where in that order a place comes again. Dense places need no comparing."""
    if (size := int(places.max(initial=0)) + 1) <= 4 * len(places):
        rows = np.full(size, -1, np.int32)
        rows[places] = np.arange(len(places), dtype=np.int32)
        if len(rows := rows[rows >= 0]) == len(places):
            return rows, rows[:0]
    order = np.argsort(places)
    return order, np.flatnonzero(np.diff(places[order]) == 0)


def _is_bare(items: Iterable[pa.Array], parts: pa.Array) -> np.ndarray:
    """Rows that hold no forecast at all, as an outer join with the outcomes leaves them."""
    bare = reduce(pc.and_, map(is_missing, items))
    return np.asarray(pc.and_(bare, is_blank(parts)) if bare.true_count else bare)
