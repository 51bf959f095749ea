"""The types of the columns that are not scored, which only their cells can tell.

A late cell can overturn a guess made from the first ones ("01" after a million integers), so a column stays
open for as long as it may be other than text.
"""

import unicodedata
import zoneinfo
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from fastscore.columns import dates
from fastscore.columns.dates import DateOrder
from fastscore.columns.values import MISSING_WORDS, THOUSANDS
from fastscore.sources.files.csv.numbers import tidy, with_point
from fastscore.sources.files.csv.roles import ColumnRoles

# Codes with leading zeros, and ids longer than a double, are no measurements.
_MEASUREMENT = r"^[-+]?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)([eE][-+]?\d+)?$|^[-+]?[iI]nf$"


@dataclass(frozen=True)
class Reading:
    """One way to read a column of labels or times."""

    type: pa.DataType
    decimal: str = "."
    exact: bool = True  # the value must print as the cell does, so that no two labels become one
    pointed: bool = False  # whole numbers print as 2.0, as pandas writes a column of integers with gaps

    def convert(self, text: pa.StringArray) -> pa.Array:
        return with_point(text, self.decimal).cast(self.type)

    def fits(self, text: pa.StringArray) -> bool:
        try:
            values = self.convert(text)
        except pa.ArrowInvalid:
            return False
        text = with_point(text, self.decimal)
        if not self.exact:
            return self.type != pa.float64() or not pc.match_substring_regex(text, _MEASUREMENT).false_count
        printed = values.cast(pa.string())
        if self.pointed:
            printed = pc.replace_substring_regex(printed, r"^(-?\d+)$", r"\1.0")
        return printed.equals(text)


_FLOATS = (Reading(pa.float64(), mark, pointed=pointed) for mark in ".," for pointed in (False, True))
_LABEL = (Reading(pa.int64()), Reading(pa.date32()), *_FLOATS)
_MEASURED = [Reading(pa.float64(), mark, exact=False) for mark in ".,"]
_PASSED_ON = (*_LABEL[:2], *_MEASURED)
_ZONED = Reading(pa.timestamp("us", "UTC"), exact=False)
_TIME = (*_PASSED_ON, Reading(pa.timestamp("us"), exact=False), _ZONED)


class Survey:
    """Shared by the files of a data set, so that a column has one type in all of them."""

    def __init__(self, roles: ColumnRoles, text: Set[str], room: int) -> None:
        self.roles, self._text, self._room = roles, text, room
        self.numbers = frozenset(roles.numbers)
        self.missing_numbers = MISSING_WORDS + tuple(str(word).strip() for word in roles.missing)
        self._keys, self._times = {*roles.labels, *roles.filtered}, set(roles.times)
        self._possible: dict[str, Sequence[Reading]] = {  # what every cell so far allows
            **dict.fromkeys((*roles.labels, *roles.filtered, *roles.outcomes), _LABEL),
            **dict.fromkeys(roles.times, _TIME),
        }
        self._orders: dict[str, set[DateOrder]] = defaultdict(set)
        self._zones: dict[str, list[str]] = {}  # those whose offsets a filtered time has
        self._thousands: set[str] = set()  # the columns with a cell such as 1.234
        self._filled: set[str] = set()
        self.readings: dict[str, Reading | None] = dict.fromkeys(roles.numbers, Reading(pa.float64()))

    @property
    def spellings(self) -> list[str]:
        """The columns seen so far, if the job passes them all on."""
        return list(self._possible) if self.roles.rest else []

    def visit(self, names: Sequence[str], blocks: Iterable[pa.RecordBatch]) -> list[pa.RecordBatch] | None:
        """Take in one file. Its blocks come back if that took them all, while there is room to hold them."""
        for name in names:
            self._possible.setdefault(name, _PASSED_ON if self.roles.rest else ())
        held: list[pa.RecordBatch] = []
        room = self._room
        unknown = [(place, name) for place, name in enumerate(names) if self._is_read(name)]
        for number, block in enumerate(blocks):
            if number and not unknown:
                return None
            unknown = [(place, name) for place, name in unknown if self._narrow(name, block[place])]
            room -= block.get_total_buffer_size()
            held = [*held, block] if room >= 0 else []
        self._room = room if held else self._room
        return held if room >= 0 else None

    def _is_read(self, name: str) -> bool:
        return name not in self.numbers and bool(
            self._possible[name] or name in self._keys or name in self._times
        )

    def _narrow(self, name: str, cells: pa.Array) -> bool:
        """Rule out the readings that `cells` do not fit. Whether more cells could tell more."""
        text = tidy(cells.dictionary_encode().dictionary, self._missing(name)).drop_null()
        if not len(text):
            return True
        self._filled.add(name)
        if name in self._keys or name in self._times:
            self._orders[name] |= dates.orders_shown(text)
        self._possible[name] = [reading for reading in self._possible[name] if reading.fits(text)]
        if _MEASURED[0] in self._possible[name] and pc.match_substring_regex(text, THOUSANDS["."]).true_count:
            self._thousands.add(name)
        if _ZONED in self._possible[name] and name in self.roles.filtered:
            self._zones[name] = _zones_of(text, self._zones.get(name))
        return bool(self._possible[name] or self._orders[name])

    def settle(self, has_decimal_commas: Callable[[], bool]) -> None:
        """Choose each column's reading, once all files are visited."""
        thousands = self._thousands - self._times
        for name, ways in self._possible.items():
            if name in self._text or name not in self._filled or self._order(name) is DateOrder.UNSETTLED:
                ways = ()
            if _ZONED in ways and name in self._zones:
                ways = [Reading(pa.timestamp("us", zone)) for zone in self._zones[name]]
            # "1,5" is a number only among decimal commas, and there "1.234" may be a thousand.
            if ways and ways[0] == _MEASURED[0] and name in thousands and has_decimal_commas():
                ways = ways[1:]
            allowed = (way for way in ways if way.decimal == "." or has_decimal_commas())
            self.readings.setdefault(name, next(allowed, None))

    def field(self, name: str) -> pa.Field:
        if reading := self.readings[name]:
            return pa.field(name, reading.type)
        return dates.with_date_order(pa.field(name, pa.string()), self._order(name))

    def to_labels(self, name: str, cells: pa.Array) -> tuple[pa.DictionaryArray, pa.BooleanArray | None]:
        """The column in its settled type, and which cells are ambiguous times."""
        encoded, reading, is_time = cells.dictionary_encode(), self.readings[name], name in self._times
        is_key = not (reading or is_time or name in self.roles.outcomes)
        values = tidy(encoded.dictionary, ("",) if is_key else self._missing(name))  # in a key, NA is Namibia
        unreadable = None
        if reading:
            values = reading.convert(values)
        elif pc.string_is_ascii(values).false_count:  # Arrow's own NFC composes nothing in some versions
            values = pa.array([cell and unicodedata.normalize("NFC", cell) for cell in values.to_pylist()])
        if is_time and not reading:
            ambiguous = pc.match_substring_regex(dates.iso_dates(values, self._order(name)), dates.ALL_DIGITS)
            unreadable = ambiguous.take(encoded.indices)
        return pa.DictionaryArray.from_arrays(encoded.indices, values, safe=False), unreadable

    def _order(self, name: str) -> DateOrder | None:
        return dates.settled_order(self._orders[name])

    def _missing(self, name: str) -> tuple[str, ...]:
        """The words that stand for a missing value in a column. A sentinel in a key is still a key."""
        return MISSING_WORDS if name in self._keys else self.missing_numbers


def _zones_of(text: pa.StringArray, zones: Sequence[str] | None) -> list[str]:
    """The zones that have these times' offsets. In one, `where` has the wall clock and a draw the instant."""
    if zones is None:
        zones = [
            "UTC",
            *sorted((zone for zone in zoneinfo.available_timezones() if "/" in zone), reverse=True),
        ]
    instants = _ZONED.convert(text)
    clocks = pc.replace_substring_regex(text, r"(Z|[-+]\d\d(:?\d\d)?)$", "").cast(pa.timestamp("us"))
    return [one for one in zones if pc.local_timestamp(instants.cast(pa.timestamp("us", one))).equals(clocks)]
