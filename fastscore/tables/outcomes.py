"""Look outcomes up by key, in memory."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastscore.columns.arrays import plain
from fastscore.columns.grouping import group_rows
from fastscore.columns.hashing import hash_keys
from fastscore.columns.origin import Origin
from fastscore.columns.types import is_number, is_text
from fastscore.columns.values import convert, is_missing, show, show_row
from fastscore.tables.gather import one_value_each


@dataclass(frozen=True)
class Sighting:
    """What some rows of one side showed. `a | b` is what both did."""

    rows: int = 0
    has_match: bool = False
    sample: tuple[str, ...] = ()  # the type and a value of each key column

    def __or__(self, other: "Sighting") -> "Sighting":
        return Sighting(
            self.rows + other.rows, self.has_match or other.has_match, self.sample or other.sample
        )


@dataclass(frozen=True)
class Join:
    """What is joined on what. Picklable."""

    keys: pa.Schema  # the `on` columns, in the types in which the two sides are compared
    observed: pa.Field
    truth_sample: tuple[str, ...] = ()
    # Where one side is text and the other numbers: those of the truth that "01" against 1 would miss.
    lookalikes: tuple[tuple[str, pa.Array], ...] = ()

    @property
    def truth_schema(self) -> pa.Schema:
        return self.keys.append(self.observed)

    @property
    def truth_columns(self) -> list[str]:
        return self.truth_schema.names

    def knowing(self, truth: pa.RecordBatch, forecasts: pa.Schema) -> "Join":
        """With what the first rows of the truth tell."""
        lookalikes = []
        for name in self.keys.names:
            theirs = plain(truth[name])
            if theirs.type == pa.string() and is_number(forecasts.field(name).type):
                lookalikes.append((name, _padded(theirs)))
            elif is_number(theirs.type) and is_text(forecasts.field(name).type):
                lookalikes.append((name, theirs.unique()))
        sample = self.sight(truth).sample
        return replace(self, truth_sample=sample, lookalikes=tuple(lookalikes))

    def keys_of(self, batch: pa.RecordBatch) -> list[pa.Array]:
        """The comparable keys of a batch of forecasts."""
        for name, theirs in self.lookalikes:
            ours = plain(batch[name])
            text, numbers = (theirs, ours) if theirs.type == pa.string() else (_padded(ours), theirs)
            kind = self.keys.field(name).type
            if len(text) and len(text := text.filter(pc.is_in(convert(text, kind), convert(numbers, kind)))):
                raise ValueError(
                    f"cannot join on {name!r}: it is text such as {show(text[0])} on one side, but a number "
                    f"({numbers.type}) on the other, which may have lost leading zeros; store both as text"
                )
        return self._comparable_keys(batch)

    def _comparable_keys(self, batch: pa.RecordBatch) -> list[pa.Array]:
        return [_comparable(plain(batch[field.name]), field) for field in self.keys]

    def truth_rows(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """The comparable keys of a batch of the truth, and its outcomes."""
        columns = [*self._comparable_keys(batch), _nan_as_null(plain(batch[self.observed.name]))]
        return pa.RecordBatch.from_arrays(columns, schema=self.truth_schema)

    def agreed(self, batch: pa.RecordBatch, outcomes: pa.Array, rivals: pa.Array) -> pa.RecordBatch:
        """The outcomes of the forecasts in `batch`, unless the truth holds a rival to one of them."""
        if rivals.null_count < len(rivals):
            row = pc.index(rivals.is_valid(), True).as_py()
            values = " and ".join(sorted([show(outcomes[row]), show(rivals[row])]))
            raise ValueError(
                f"truth= has conflicting values of {self.observed.name!r} for "
                f"({show_row(batch, row, self.keys.names)}): {values}. Is a column missing from on=?"
            )
        return pa.RecordBatch.from_arrays([outcomes], schema=pa.schema([self.observed]))

    def sight(self, batch: pa.RecordBatch, has_match: bool = False) -> Sighting:
        keys = [plain(batch[name]) for name in self.keys.names] if len(batch) else []
        values = (next(iter(key.drop_null()), None) for key in keys)
        sample = (f"{key.type} such as {show(value)}" for key, value in zip(keys, values, strict=True))
        return Sighting(len(batch), has_match, tuple(sample))

    def require_match(self, forecasts: Sighting) -> None:
        if forecasts.has_match or not forecasts.rows:
            return
        if not self.truth_sample:
            raise ValueError("truth= has no rows")
        sides = zip(self.keys.names, forecasts.sample, self.truth_sample, strict=True)
        columns = "; ".join(
            f"{name!r} is {ours} in the data, {theirs} in truth=" for name, ours, theirs in sides
        )
        raise ValueError(f"no forecast has a match in truth=: {columns}")


def _comparable(array: pa.Array, field: pa.Field) -> pa.Array:
    """Null stands for every key that matches nothing."""
    if array.type == pa.string() and is_number(field.type):
        array = pc.if_else(pc.is_in(array, _padded(array)), None, array)
    try:
        converted = _nan_as_null(convert(array, field.type))
    except pa.ArrowInvalid as error:  # such as the 30th of February
        raise ValueError(f"cannot join on {field.name!r}: {error}") from None
    return pc.add(converted, pa.scalar(0.0, field.type)) if pa.types.is_floating(field.type) else converted


def _padded(text: pa.StringArray) -> pa.StringArray:
    distinct = text.unique()
    return distinct.filter(pc.match_substring_regex(distinct, r"^0\d+$"))


def _nan_as_null(array: pa.Array) -> pa.Array:
    if not pa.types.is_floating(array.type):
        return array
    return pc.if_else(is_missing(array), pa.scalar(None, array.type), array)


class Outcomes:
    """The truth with each key once, sorted by its hash. Called on a batch of forecasts, it gives theirs."""

    def __init__(self, join: Join, rows: pa.RecordBatch) -> None:
        """`rows` come from `join.truth_rows`."""
        self._join = join
        groups = group_rows(rows, join.keys.names)
        codes = groups.numbers(len(rows))
        observed = rows.columns[-1]
        values, disagreeing = one_value_each(observed, codes, len(groups.keys))
        rival_rows = np.full(len(groups.keys), -1)
        rival_rows[codes[disagreeing[:, 0]]] = disagreeing[:, 0]

        hashes = hash_keys(groups.keys.columns)
        order = np.argsort(hashes, kind="stable")
        self._hashes = hashes[order]
        self._keys = groups.keys.take(order).columns
        self._values = values.take(order)
        self._rivals = observed.take(pa.array(rival_rows, mask=rival_rows < 0)).take(order)

    def digest(self) -> str:
        parts = (self._hashes, hash_keys([self._values, self._rivals]))
        return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()

    def places(self, keys: list[pa.Array]) -> pa.Array:
        """Where each key is in the truth, or null."""
        hashes = hash_keys(keys)
        found = np.full(len(hashes), -1)
        rows, places = np.arange(len(hashes)), np.searchsorted(self._hashes, hashes)
        while True:  # goes round again only where different keys share a hash
            is_candidate = places < len(self._hashes)
            is_candidate[is_candidate] = self._hashes[places[is_candidate]] == hashes[rows[is_candidate]]
            rows, places = rows[is_candidate], places[is_candidate]
            if not len(rows):
                return pa.array(found, mask=found < 0)
            is_same = np.ones(len(rows), bool)
            for sought, known in zip(keys, self._keys, strict=True):
                is_same &= np.asarray(pc.equal(sought.take(rows), known.take(places)).fill_null(False))
            found[rows[is_same]] = places[is_same]
            rows, places = rows[~is_same], places[~is_same] + 1

    def sight(self, batch: pa.RecordBatch, origin: Origin) -> Sighting:
        return self._join.sight(batch, self.places(self._join.keys_of(batch)).null_count < len(batch))

    def __call__(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        places = self.places(self._join.keys_of(batch))
        return self._join.agreed(batch, self._values.take(places), self._rivals.take(places))
