"""What only the cells can tell: the decimal mark, and the types of the columns that are not scored.

A late cell can overturn a guess made from the first ones ("01" after a million integers), so the survey
reads on until nothing is left open.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from fastscore.columns.values import MISSING_WORDS, THOUSANDS
from fastscore.sources.csv import cells
from fastscore.sources.csv.blocks import Block
from fastscore.sources.csv.header import Header
from fastscore.sources.csv.roles import ColumnRoles

_ZONED = pa.timestamp("us", "UTC")
_MEASUREMENT = r"^[-+]?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)([eE][-+]?\d+)?$|^[-+]?[iI]nf$"


@dataclass(frozen=True)
class Reading:
    """One way to read a column of labels or times."""

    type: pa.DataType
    decimal: str = "."
    exact: bool = True  # the value must print as the cell does, so that no two labels become one
    pointed: bool = False  # whole numbers print as 2.0, as pandas writes a column of integers with gaps

    def convert(self, text: pa.StringArray) -> pa.Array:
        return cells.with_point(text, self.decimal).cast(self.type)

    def fits(self, text: pa.StringArray) -> bool:
        try:
            values = self.convert(text)
        except pa.ArrowInvalid:
            return False
        text = cells.with_point(text, self.decimal)
        if self.exact:
            printed = values.cast(pa.string())
            if self.pointed:
                printed = pc.replace_substring_regex(printed, r"^(-?\d+)$", r"\1.0")
            return printed.equals(text)
        # Codes with leading zeros, and ids longer than a double, are no measurements.
        return self.type != pa.float64() or not pc.match_substring_regex(text, _MEASUREMENT).false_count


_FLOATS = (Reading(pa.float64(), mark, pointed=pointed) for mark in ".," for pointed in (False, True))
LABEL = (Reading(pa.int64()), Reading(pa.date32()), *_FLOATS)
MEASURE = (*LABEL[:2], Reading(pa.float64(), exact=False), Reading(pa.float64(), ",", exact=False))
TIME = (*MEASURE, Reading(pa.timestamp("us"), exact=False), Reading(_ZONED, exact=False))


class Survey:
    """Shared by the files of a data set, so that a column has one type in all of them."""

    def __init__(self, wanted: ColumnRoles) -> None:
        self.wanted = wanted
        self._sentinels = tuple(str(word).strip() for word in wanted.missing)
        self._possible: dict[str, Sequence[Reading]] = {  # what every cell so far allows
            **dict.fromkeys((*wanted.labels, *wanted.outcomes), LABEL),
            **dict.fromkeys(wanted.times, TIME),
            **dict.fromkeys(wanted.numbers, ()),
        }
        self._filled: set[str] = set()
        self._has_decimal_commas = False

    @property
    def spellings(self) -> list[str]:
        """The columns seen so far, if the job passes them all on."""
        return list(self._possible) if self.wanted.rest else []

    def keep_as_text(self, columns: Iterable[str]) -> None:
        self._possible.update(dict.fromkeys(columns, ()))

    def missing(self, name: str) -> tuple[str, ...]:
        """The words that stand for a missing value in a column. A sentinel in a key is still a key."""
        is_key = name in self.wanted.labels and name not in self.wanted.numbers
        return MISSING_WORDS + (() if is_key else self._sentinels)

    def visit(self, header: Header, blocks: Iterable[Block]) -> str:
        """Take in one file, and return its decimal mark."""
        for name in header.names:
            self._possible.setdefault(name, MEASURE if self.wanted.rest else ())
        measured = set(self.wanted.numbers).intersection(header.names)
        decimal = doubt = None
        for block in blocks:
            columns = list(zip(header.names, block.cells(), strict=True))
            for name, column in columns:
                if self._possible[name]:
                    self._narrow(name, column)
                if name in measured and decimal is None:
                    text = cells.tidy(column, self.missing(name))
                    decimal = _decimal_mark(text)
                    doubt = doubt or (None if decimal else _doubt(block, name, text))
            if (decimal or not measured) and not any(self._possible[name] for name in header.names):
                break
        if decimal is None and doubt:
            raise ValueError(doubt)
        self._has_decimal_commas |= decimal == ","
        return decimal or "."

    def reading(self, name: str) -> Reading | None:
        """How to read a column once all files are visited; None leaves it text."""
        possible = self._possible[name] if name in self._filled else ()
        # A label such as "1,5" is a number only among decimal commas.
        return next((way for way in possible if way.decimal == "." or self._has_decimal_commas), None)

    def _narrow(self, name: str, column: pa.StringArray) -> None:
        text = cells.tidy(column.unique(), self.missing(name)).drop_null()
        if len(text):
            self._possible[name] = [reading for reading in self._possible[name] if reading.fits(text)]
            self._filled.add(name)


def _decimal_mark(text: pa.StringArray) -> str | None:
    for mark in ".,":
        fractions = text.filter(pc.match_substring_regex(text, cells.FRACTION[mark]))
        if pc.match_substring_regex(fractions, THOUSANDS[mark]).false_count:
            return mark
    return None


def _doubt(block: Block, name: str, text: pa.StringArray) -> str | None:
    """The message for a number that is ambiguous unless another shows the decimal mark."""
    # Semicolons come from places that write a thousand as 1.000.
    for mark in ",." if block.header.delimiter == ";" else ",":
        if (row := cells.first_match(text, THOUSANDS[mark])) is not None:
            return f"{block.place(row, name)}: {cells.ambiguous_number(text[row].as_py())}"
    return None
