"""The notation of `where=`, which is parsed and never evaluated."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fastscore.tables.conditions import Condition, Filter

Where = str | Sequence[str] | Mapping[str, Any] | None

_QUOTES = "\"'`"
_SYNONYMS = {"=": "in", "==": "in", "!=": "not in", "<>": "not in"}


def _phrase(keywords: str) -> str:
    """Quoted text, or bare words up to a keyword or anything that could be meant as an operator."""
    bare = r"""[^\s"'`=<>!(),&|;\[\]]++"""
    quoted = "|".join(f"{mark}(?:[^{mark}]|{mark}{mark})*+{mark}" for mark in _QUOTES)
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
    return Condition(column, "in", tuple(map(str, values)), all(isinstance(item, str) for item in values))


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
            _unquote(found["column"]),
            _SYNONYMS.get(operator, operator),
            tuple(map(_unquote, words)),
            is_quoted=all(word[0] in _QUOTES for word in words),
        )
        start = found.end()


def _unquote(word: str) -> str:
    return word[1:-1].replace(word[0] * 2, word[0]) if word[0] in _QUOTES else word
