"""The row filter: its notation, which is parsed and never evaluated, and its meaning."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fastscore.sources.csv.cells import MISSING_WORDS
from fastscore.sources.source import Bounds
from fastscore.tables.values import convert, is_missing, is_number, is_text, is_time, plain, plain_type

Where = str | Sequence[str] | Mapping[str, Any] | None

_ORDERINGS = {"<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal"}
_SYNONYMS = {"=": "in", "==": "in", "!=": "not in", "<>": "not in"}


def _phrase(keywords: str) -> str:
    """Quoted text, or bare words up to a keyword or anything that could be meant as an operator."""
    bare = r"""[^\s"'`=<>!(),&|;\[\]]++"""
    quoted = "|".join(f"{mark}(?:[^{mark}]|{mark}{mark})*+{mark}" for mark in "\"'`")
    return rf"(?:{quoted}|{bare}(?:\s+(?!(?:{keywords})(?![^\s(])){bare})*+)"


_NAME, _VALUE = _phrase("and|or|is|not|in"), _phrase("and|or")
_CONDITION = re.compile(
    rf"""\s*(?P<column>{_NAME})\s*(?:
        (?P<compare>==|!=|<>|<=|>=|=|<|>)\s*(?P<value>{_VALUE})
        | (?P<member>(?:not\s+)?in)\s*\(\s*(?P<values>{_VALUE}(?:\s*,\s*{_VALUE})*)\s*\)
        | (?P<null>is\s+(?:not\s+)?null)
    )(?:\s*\Z|\s+and\s+(?=\S))""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True)
class Condition:
    """As in SQL, a missing value passes no test but `is null`."""

    column: str
    operator: str  # in, not in, is null, is not null, or one of the orderings
    words: tuple[str, ...] = ()

    def holds(self, array: pa.Array) -> pa.BooleanArray:
        if pa.types.is_dictionary(array.type):
            return self.holds(array.dictionary).take(array.indices).fill_null(self.operator == "is null")
        array = plain(array)
        if not self.words:
            return is_missing(array) if self.operator == "is null" else pc.invert(is_missing(array))
        if array.type == pa.null():
            return pa.repeat(False, len(array))
        values, wanted = self._comparable(array)
        if self.operator in _ORDERINGS:
            return pc.call_function(_ORDERINGS[self.operator], [values, wanted[0]]).fill_null(False)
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
            return self.holds(ends).true_count > 0
        if self.operator in ("not in", "is not null"):
            return True
        if is_text(kind) and self._type(kind) != pa.string():
            return True  # the order of text is not that of the numbers that it spells
        if self.operator in _ORDERINGS:
            return self.holds(ends).true_count > 0
        ends, wanted = self._comparable(ends)
        return pc.and_(pc.greater_equal(wanted, ends[0]), pc.less_equal(wanted, ends[1])).true_count > 0

    def _comparable(self, array: pa.Array) -> tuple[pa.Array, pa.Array]:
        """The column and the condition's words, in one type."""
        kind = self._type(array.type)
        words = self.words
        if array.type == pa.bool_():
            words = tuple({"true": "1", "false": "0"}.get(word.lower(), word) for word in words)
        elif kind == pa.string() and self.operator not in _ORDERINGS:
            words = tuple(spelling for word in words for spelling in _spellings(word))
        wanted = convert(pa.array(words), kind)
        if wanted.null_count:
            word = words[pc.index(wanted.is_null(), True).as_py()]
            raise ValueError(f"where: column {self.column!r} is {array.type}, which {word!r} is not")
        values = convert(array, kind)
        if is_text(array.type) and is_time(kind):
            unread = array.filter(pc.and_not(values.is_null(), pc.is_in(array, pa.array(MISSING_WORDS))))
            if len(unread := unread.drop_null()):
                raise ValueError(
                    f"where: {unread[0].as_py()!r} in column {self.column!r} is no YYYY-MM-DD date"
                )
        return values, wanted

    def _type(self, kind: pa.DataType) -> pa.DataType:
        kind, words = plain_type(kind), pa.array(self.words)
        if is_text(kind):
            # Text equals only the same text, but is put in order as what the word looks like.
            looks = (pa.float64(), pa.timestamp("us")) if self.operator in _ORDERINGS else ()
            return next((look for look in looks if not convert(words, look).null_count), kind)
        if is_number(kind):
            is_whole = pa.types.is_integer(kind) and not convert(words, pa.int64()).null_count
            return pa.int64() if is_whole else pa.float64()
        if is_time(kind):
            return pa.timestamp(
                "ns" if getattr(kind, "unit", "") == "ns" else "us", getattr(kind, "tz", None)
            )
        raise ValueError(
            f"where: column {self.column!r} is {kind}; only text, numbers and times can be compared"
        )


def _spellings(word: str) -> tuple[str, ...]:
    """The ways in which programs write a truth value or a day to a CSV file, where it stays text."""
    if word.lower() in ("true", "false"):
        return word, word.lower(), word.upper(), word.capitalize()
    if day := re.fullmatch(r"(\d{4}-\d\d-\d\d)([T ]00:00:00)?", word):
        return day[1], f"{day[1]} 00:00:00", f"{day[1]}T00:00:00"
    return (word,)


@dataclass(frozen=True)
class Filter:
    """Conditions that must all hold."""

    conditions: tuple[Condition, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(condition.column for condition in self.conditions))

    def holds(self, batch: pa.RecordBatch) -> pa.BooleanArray:
        return reduce(pc.and_, (condition.holds(batch[condition.column]) for condition in self.conditions))

    def may_hold(self, schema: pa.Schema, bounds: Bounds) -> bool:
        return all(
            condition.may_hold(*bounds[condition.column], schema.field(condition.column).type)
            for condition in self.conditions
            if condition.column in bounds
        )


def parse_where(where: Where) -> Filter:
    if isinstance(where, Mapping):
        return Filter(tuple(_equality(column, value) for column, value in where.items()))
    texts = [where] if isinstance(where, str) else () if where is None else where
    if not isinstance(texts, Sequence) or not all(isinstance(text, str) for text in texts):
        raise TypeError(
            "where= takes text such as 'horizon<=2', a list of such, or a dict from column to value"
        )
    return Filter(tuple(condition for text in texts for condition in _conditions(text)))


def _equality(column: str, value: Any) -> Condition:
    if value is None:
        return Condition(column, "is null")
    values = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not values or any(item is None for item in values):
        raise ValueError(f"where: the list for column {column!r} must hold values, and no None")
    return Condition(column, "in", tuple(map(str, values)))


def _conditions(text: str) -> Iterable[Condition]:
    start = 0
    while start == 0 or start < len(text):
        found = _CONDITION.match(text, start)
        if not found:
            raise ValueError(
                f"cannot read where={text!r} from {text[start:]!r} on. Write conditions such as a=x, b<=2, "
                "c in (x, y) or d is not null, join them with 'and', and quote text that holds signs or 'and'"
            )
        operator = " ".join((found["compare"] or found["member"] or found["null"]).lower().split())
        words = re.findall(_VALUE, found["value"] or found["values"] or "", re.IGNORECASE)
        yield Condition(
            _unquote(found["column"]), _SYNONYMS.get(operator, operator), tuple(map(_unquote, words))
        )
        start = found.end()


def _unquote(word: str) -> str:
    return word[1:-1].replace(word[0] * 2, word[0]) if word[0] in "\"'`" else word
