"""What the row filter means, for rows and for the bounds of row groups."""

import re
from dataclasses import dataclass
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fastscore.columns.arrays import plain
from fastscore.columns.types import is_number, is_text, is_time, plain_type
from fastscore.columns.values import convert, is_blank, is_missing, show
from fastscore.sources.source import Bounds

_ORDERINGS = {"<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal"}

# One engine reads as text what another reads as a number, a time or a truth value. So that both keep the
# same rows, text is compared in one spelling: these are patterns and what replaces them.
_TRUTH = (("(?i)^true$", "true"), ("(?i)^false$", "false"))
_TIME = (
    (r"^(\d{4}-\d\d-\d\d)[T ](\d\d:[\d:.]+)(Z|\+00(:?00)?)?$", r"\1T\2"),
    (r"^(\d{4}-\d\d-\d\dT[\d:]+)(?:\.0*|(\.\d*[1-9])0+)$", r"\1\2"),
    (r"^(\d{4}-\d\d-\d\d)(?:T00|(T[\d:]+?))(:00)*$", r"\1\2"),
)
_NUMBER = (("^true$", "1"), ("^false$", "0"), (r"^(-?\d+)(?:\.0*|(\.\d*[1-9])0+)$", r"\1\2"))


@dataclass(frozen=True)
class Condition:
    """As in SQL, a missing value passes no test but `is null`."""

    column: str
    operator: str  # in, not in, is null, is not null, or one of the orderings
    words: tuple[str, ...] = ()
    is_quoted: bool = False  # the words are text even if they look like numbers

    def holds(self, array: pa.Array) -> pa.BooleanArray:
        """Null where text that should be a time is none."""
        if pa.types.is_dictionary(array.type):
            held = self.holds(array.dictionary).take(array.indices)
            if not array.indices.null_count:
                return held
            return pc.if_else(array.indices.is_null(), self.operator == "is null", held)
        array = plain(array)
        if not self.words:
            return is_missing(array) if self.operator == "is null" else pc.invert(is_missing(array))
        if array.type == pa.null():
            return pa.repeat(False, len(array))
        values, wanted = self._comparable(array)
        if self.operator in _ORDERINGS:
            held = pc.call_function(_ORDERINGS[self.operator], [values, wanted[0]])
            if not (is_text(array.type) and is_time(values.type)):
                return held.fill_null(False)
            return pc.if_else(is_blank(array), False, held)
        if pa.types.is_floating(values.type):  # `is_in` tells -0.0 from 0.0
            values, wanted = pc.add(values, 0.0), pc.add(wanted, 0.0)
        found = pc.is_in(values, wanted)
        return found if self.operator == "in" else pc.and_not(pc.invert(found), is_missing(values))

    def may_hold(self, least: Any, greatest: Any, kind: pa.DataType) -> bool:
        """Whether a value between these two could pass."""
        if self.operator == "is null":
            return True
        try:
            ends = pa.array([least, greatest]).cast(plain_type(kind))
        except (pa.ArrowException, OverflowError):
            return True
        if least == greatest:
            return not self.holds(ends).false_count
        if self.operator in ("not in", "is not null"):
            return True
        if is_text(kind) and self._type(kind) != pa.string():
            return True  # the order of text is not that of the numbers that it spells
        if self.operator in _ORDERINGS:
            return self.holds(ends).true_count > 0
        if is_text(kind) and self._respellings:
            # All spellings of a number or a day start alike. Those of a truth value do not.
            starts = (word[:10] for word in self._respelt(pa.array(self.words)).to_pylist())
            return any(
                start in ("0", "1", "true", "false") or least[: len(start)] <= start <= greatest
                for start in starts
            )
        ends, wanted = self._comparable(ends)
        return pc.and_(pc.greater_equal(wanted, ends[0]), pc.less_equal(wanted, ends[1])).true_count > 0

    def _comparable(self, array: pa.Array) -> tuple[pa.Array, pa.Array]:
        """The column and the condition's words, in one type."""
        kind = self._type(array.type)
        words = self.words
        if array.type == pa.bool_():
            words = tuple({"true": "1", "false": "0"}.get(word.lower(), word) for word in words)
        wanted = convert(pa.array(words), kind)
        if wanted.null_count:
            word = words[pc.index(wanted.is_null(), True).as_py()]
            raise ValueError(f"where: column {self.column!r} is {array.type}, which {word!r} is not")
        if kind == pa.string() and self.operator not in _ORDERINGS:
            return self._respelt(array), self._respelt(wanted)
        return convert(array, kind), wanted

    @property
    def _respellings(self) -> list[tuple[str, str]]:
        """Only those that can matter for these words, since each takes a pass over the text."""

        def has(pattern: str) -> bool:
            return any(re.fullmatch(pattern, word) for word in self.words)

        has_number = not self.is_quoted and has(r"(?i)-?\d+(\.\d*)?|true|false")
        return [
            *(_TRUTH if has_number or has("(?i)true|false") else ()),
            *(_NUMBER if has_number else ()),
            *(_TIME if has(r"\d{4}-\d\d-\d\d.*") else ()),
        ]

    def _respelt(self, text: pa.StringArray) -> pa.StringArray:
        if not (respellings := self._respellings):
            return text
        encoded = text.dictionary_encode()
        distinct = encoded.dictionary
        for pattern, replacement in respellings:
            distinct = pc.replace_substring_regex(distinct, pattern, replacement)
        return distinct.take(encoded.indices)

    def _type(self, kind: pa.DataType) -> pa.DataType:
        kind, words = plain_type(kind), pa.array(self.words)
        if is_text(kind):
            # Text is put in order as what the word looks like.
            looks = (pa.float64(), pa.timestamp("us")) if self.operator in _ORDERINGS else ()
            return next((look for look in looks if not convert(words, look).null_count), kind)
        if is_number(kind):
            whole = kind if kind == pa.uint64() else pa.int64()  # hashed ids use all 64 bits
            return (
                whole if pa.types.is_integer(kind) and not convert(words, whole).null_count else pa.float64()
            )
        if is_time(kind):
            return pa.timestamp(
                "ns" if getattr(kind, "unit", "") == "ns" else "us", getattr(kind, "tz", None)
            )
        raise ValueError(
            f"where: column {self.column!r} is {kind}; only text, numbers and times can be compared"
        )


@dataclass(frozen=True)
class Filter:
    """Conditions that must all hold."""

    conditions: tuple[Condition, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(condition.column for condition in self.conditions))

    def holds(self, batch: pa.RecordBatch) -> pa.BooleanArray:
        """A cell that cannot be compared counts only if no other condition drops its row.

        Otherwise the error would depend on which files and row groups are skipped.
        """
        each = [condition.holds(batch[condition.column]) for condition in self.conditions]
        held = reduce(pc.and_kleene, each)
        if held.null_count:
            row = pc.index(held.is_null(), True).as_py()
            column = next(
                one.column for one, own in zip(self.conditions, each, strict=True) if not own[row].is_valid
            )
            raise ValueError(f"where: {show(batch[column][row])} in column {column!r} is no YYYY-MM-DD date")
        return held

    def may_hold(self, schema: pa.Schema, bounds: Bounds) -> bool:
        return all(
            condition.may_hold(*bounds[condition.column], schema.field(condition.column).type)
            for condition in self.conditions
            if condition.column in bounds
        )
