"""Read a forecast written as in Python, such as `Normal(loc=mu, scale=2)`. The text is never evaluated.

Python's own parser would refuse columns such as `lambda` or `q0.5`, and would change some letters.
"""

import math
import re
from collections.abc import Callable
from typing import Any, NoReturn

from fastscore.errors import unknown
from fastscore.families import FAMILIES, Column, Forecast

_TOKEN = re.compile(
    r"""\s*(?:
        (?P<quoted> "(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)*' )
      | (?P<mark> [()\[\]{},:=] )
      | (?P<word> [^\s()\[\]{},:="']+ )
      | (?P<other> \S )
    )""",
    re.VERBOSE | re.DOTALL,
)
_INTEGER = re.compile(r"[+-]?(0|[1-9][0-9]*)")
_FLOAT = re.compile(r"[+-]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
_CONSTANTS = {"inf": math.inf, "+inf": math.inf, "-inf": -math.inf, "True": True, "False": False}
_DEEPEST = 20


def parse_forecast(text: str) -> Forecast:
    parser = _Parser(text)
    forecast = parser.value(is_label=False)
    if not isinstance(forecast, Forecast):
        raise ValueError(f"expected a forecast such as 'Normal(loc=mu, scale=sd)', not {text!r}")
    parser.expect("")
    return forecast


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        found = [(match, match.lastgroup or "") for match in _TOKEN.finditer(text.rstrip())]
        self._tokens = [(kind, match[kind], match.start(kind)) for match, kind in found]
        self._tokens += [("end", "", len(text))] * 2
        self._next = 0
        self._depth = 0

    def _peek(self, ahead: int = 0) -> str:
        return self._tokens[self._next + ahead][1]

    def _accept(self, mark: str) -> bool:
        is_next = self._peek() == mark
        self._next += is_next
        return is_next

    def expect(self, mark: str) -> None:
        if not self._accept(mark):
            self._refuse(repr(mark) if mark else "the end")

    def _refuse(self, expected: str) -> NoReturn:
        _, token, start = self._tokens[self._next]
        found = f"{token!r} at character {start + 1}" if token else "the end"
        raise ValueError(f"cannot read the forecast {self._text!r}: expected {expected} but found {found}")

    def _word(self, expected: str) -> tuple[str, bool]:
        """The next word, and whether it was in quotes."""
        kind, token, _ = self._tokens[self._next]
        if kind not in ("word", "quoted"):
            self._refuse(expected)
        self._next += 1
        return (re.sub(r"""\\(["'\\])""", r"\1", token[1:-1]), True) if kind == "quoted" else (token, False)

    def _items(self, closing: str, read: Callable[[], Any]) -> list[Any]:
        self._depth += 1
        if self._depth > _DEEPEST:
            self._refuse(f"at most {_DEEPEST} nested brackets")
        items = []
        while not self._accept(closing):
            items.append(read())
            if self._peek() != closing and not self._accept(","):
                self._refuse(f"',' or {closing!r}")
        self._depth -= 1
        return items

    def value(self, is_label: bool) -> Any:
        for opening, closing in ("[]", "()"):
            if self._accept(opening):
                return self._items(closing, lambda: self.value(is_label))
        if self._accept("{"):
            return _without_repeats(self._items("}", self._entry), "label")
        word, is_quoted = self._word("a number, a column or a forecast")
        if not is_quoted and self._accept("("):
            return (
                self._column()
                if word.removeprefix("fs.") == "col"
                else self._forecast(word.removeprefix("fs."))
            )
        if word in _CONSTANTS and not (is_quoted and is_label):
            return _CONSTANTS[word]
        if not is_quoted and _FLOAT.fullmatch(word):
            return int(word) if _INTEGER.fullmatch(word) else float(word)
        return word

    def _entry(self) -> tuple[Any, Any]:
        if self._peek() in ("[", "(", "{"):
            self._refuse("a label")
        label = self.value(is_label=True)
        self.expect(":")
        return label, self.value(is_label=False)

    def _column(self) -> Column:
        name, _ = self._word("a column name")
        self.expect(")")
        return Column(name)

    def _forecast(self, name: str) -> Forecast:
        if name not in FAMILIES:
            raise unknown("family", name, FAMILIES)
        family = FAMILIES[name]
        of_labels = {*family.settings, *(name for name, field in family.parameters.items() if field.labels)}

        def argument() -> tuple[str | None, Any]:
            keyword = None
            if self._peek(1) == "=":
                keyword, _ = self._word("a parameter")
                self.expect("=")
            return keyword, self.value(is_label=keyword in of_labels)

        arguments = self._items(")", argument)
        positional: list[Any] = [value for keyword, value in arguments if keyword is None]
        keywords = _without_repeats([pair for pair in arguments if pair[0] is not None], "parameter")
        try:
            return family(*positional, **keywords)
        except TypeError as error:
            raise ValueError(str(error)) from None


def _without_repeats(pairs: list[tuple[Any, Any]], kind: str) -> dict[Any, Any]:
    result = {}
    for name, value in pairs:
        if name in result:
            raise ValueError(f"the {kind} {name!r} is given twice in the forecast")
        result[name] = value
    return result
