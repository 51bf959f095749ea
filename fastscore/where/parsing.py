"""The notation of `where=`, which is parsed and never evaluated."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import numpy as np
import pyarrow.compute as pc

from fastscore.where.conditions import (
    ArrowCondition,
    ColumnComparison,
    Comparison,
    Condition,
    all_of,
    any_of,
)

MOST_NESTING = 50

_QUOTES = "\"'`"
_SYNONYMS = {"=": "in", "==": "in", "!=": "not in", "<>": "not in"}


def _phrase(keywords: str) -> str:
    """Quoted text, or bare words up to a keyword or anything that could be meant as an operator."""
    bare = r"""[^\s"'`=<>!(),&|;\[\]]++"""
    quoted = "|".join(f"{mark}(?:[^{mark}]|{mark}{mark})*+{mark}" for mark in _QUOTES)
    return rf"(?:{quoted}|{bare}(?:\s+(?!(?:{keywords})(?![^\s(])){bare})*+)"


def _operand(keywords: str) -> str:
    return rf"(?:col\(\s*{_phrase(keywords)}\s*\)|{_phrase(keywords)})"


_NAME, _VALUE = _operand("and|or|is|not|in"), _phrase("and|or")
_COMPARISON = rf"({_NAME})\s*(==|!=|<>|<=|>=|=|<|>)\s*({_operand('and|or')})"
_MEMBERSHIP = rf"({_NAME})\s*(not\s+)?in\s*\(\s*({_VALUE}(?:\s*,\s*{_VALUE})*)\s*\)"
_NULL_TEST = rf"({_NAME})\s*is\s+(not\s+)?null\b"
_RANGE = rf"({_operand('and|or|not|between')})\s+(not\s+)?between\s+({_VALUE})\s+and\s+({_VALUE})"


def parse_where(where: Any, keyword: str = "where") -> Condition | None:
    """The condition that a keyword's value stands for; None keeps every row."""
    if isinstance(where, Condition):
        return where
    if isinstance(where, Mapping):
        parts = [_equality(column, value) for column, value in where.items()]
    elif isinstance(where, list | tuple):
        parts = [part for one in where if (part := parse_where(one, keyword))]
    elif isinstance(where, pc.Expression):
        parts = [ArrowCondition(where)]
    elif isinstance(where, str):
        parts = [_Parser(where, keyword).whole()]
    elif where is None:
        parts = []
    else:
        raise TypeError(
            f"{keyword}= takes text such as 'horizon<=2', a list of such, a dict from column to value, "
            "or a pyarrow.compute.Expression"
        )
    return all_of(parts) if parts else None


@contextmanager
def written_as(keyword: str) -> Iterator[None]:
    """A condition's errors begin with "where:". Here they name the keyword that it was given under."""
    try:
        yield
    except ValueError as error:
        if not str(error).startswith("where:"):
            raise
        raise ValueError(keyword + str(error).removeprefix("where")) from None


def _equality(column: str, value: Any) -> Condition:
    if value is None:
        return Comparison(column, "is null")
    values = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not values or any(item is None for item in values):
        raise ValueError(f"where: the list for column {column!r} must hold values, and no None")
    return Comparison(column, "in", tuple(map(_word, values)), all(isinstance(item, str) for item in values))


def _word(value: Any) -> str:
    if isinstance(value, timedelta | np.timedelta64):
        return f"{np.timedelta64(value, 'us').astype(np.int64)}us"
    return str(value)


class _Parser:
    """`or` binds less tightly than `and`, and that less than `not`."""

    def __init__(self, text: str, keyword: str) -> None:
        self._text, self._keyword, self._place, self._depth = text, keyword, 0, 0

    def whole(self) -> Condition:
        condition = self._alternatives()
        self._expect(r"\Z")
        return condition

    def _alternatives(self) -> Condition:
        return any_of(self._series("or", lambda: all_of(self._series("and", self._single))))

    def _series(self, word: str, read: Callable[[], Condition]) -> list[Condition]:
        parts = [read()]
        while self._take(rf"{word}(?=[\s(])"):
            parts.append(read())
        return parts

    def _single(self) -> Condition:
        if self._take(r"not(?=\s*\(|\s+[^\s=<>!])"):
            return self._nested(self._single).negated()
        if self._take(r"\("):
            condition = self._nested(self._alternatives)
            self._expect(r"\)")
            return condition
        if found := self._take(_COMPARISON):
            name, operator, value = _column(found[1]), _SYNONYMS.get(found[2], found[2]), found[3]
            if value.lower().startswith("col("):
                return ColumnComparison(name, operator, _column(value))
            return _comparison(name, operator, [value])
        if found := self._take(_MEMBERSHIP):
            words = re.findall(_VALUE, found[3], re.IGNORECASE)
            kinds = ([word for word in words if (word[0] in _QUOTES) == quoted] for quoted in (False, True))
            condition = any_of([_comparison(_column(found[1]), "in", alike) for alike in kinds if alike])
        elif found := self._take(_NULL_TEST):
            condition = Comparison(_column(found[1]), "is null")
        else:
            found = self._expect(_RANGE)
            ends = ((">=", found[3]), ("<=", found[4]))
            condition = all_of([_comparison(_column(found[1]), side, [end]) for side, end in ends])
        return condition.negated() if found[2] else condition

    def _nested(self, read: Callable[[], Condition]) -> Condition:
        if self._depth == MOST_NESTING:
            raise ValueError(f"{self._keyword}= may nest at most {MOST_NESTING} levels deep")
        self._depth += 1
        condition = read()
        self._depth -= 1
        return condition

    def _take(self, pattern: str) -> re.Match[str] | None:
        found = re.compile(rf"\s*(?:{pattern})", re.IGNORECASE).match(self._text, self._place)
        self._place = found.end() if found else self._place
        return found

    def _expect(self, pattern: str) -> re.Match[str]:
        if found := self._take(pattern):
            return found
        raise ValueError(
            f"cannot read {self._keyword}={self._text!r} from {self._text[self._place :]!r} on. Write "
            "conditions such as a=x, b<=2, c in (x, y), d between 1 and 2 or e is not null, join them with "
            "'and', 'or', 'not' and parentheses, and quote text that holds signs or those words"
        )


def _comparison(column: str, operator: str, words: list[str]) -> Comparison:
    is_quoted = words[0][0] in _QUOTES
    return Comparison(column, operator, tuple(map(_unquote, words)), is_quoted, is_bare=not is_quoted)


def _column(operand: str) -> str:
    return _unquote(operand[4:-1].strip() if operand.lower().startswith("col(") else operand)


def _unquote(word: str) -> str:
    return word[1:-1].replace(word[0] * 2, word[0]) if word[0] in _QUOTES else word
