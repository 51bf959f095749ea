"""Dates as people spell them: 2020/01/02, 2 Jan 2020, 13/02/2020.

Such a key stays text, since seeded draws and saved groups depend on its spelling. It is respelt as ISO text
where it is compared or put in order. Only the whole column can tell whether the day comes first, so a reader
that has seen it all marks the column's field with the order.
"""

import datetime
import re
from collections.abc import Callable, Set
from enum import StrEnum
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from fastscore.columns.arrays import blanked


class DateOrder(StrEnum):
    DAY_FIRST = "day first"
    MONTH_FIRST = "month first"
    EITHER = "either"  # both orders give the same date
    UNSETTLED = "unsettled"


ALL_DIGITS = r"^\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}\b"  # a date that may start with the day or the month

_CERTAIN = frozenset({DateOrder.DAY_FIRST, DateOrder.MONTH_FIRST})
_MARK = b"fastscore.dates"
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {word: n for n, name in enumerate(_MONTH_NAMES.split(), 1) for word in (name, name[:3], name[:4])}
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_CLOCK = r",?[T ](\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?) ?([aApP][mM])? ?(Z|[-+]\d\d(?::?\d\d)?)?$"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_SPELLINGS = [
    re.compile(_WEEKDAY + date, re.IGNORECASE | re.ASCII)
    for date in (
        r"(?P<first>\d\d?)([-/.])(?P<second>\d\d?)\2(?P<year>\d{4})",
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?|[a-z]+)\2(?P<day>\d\d?)",
        _DAY + r"\.?[-/ ]?(?P<month>[a-z]+)[.,]?[-/ ]?(?P<year>\d{4})",
        r"(?P<month>[a-z]+)\.?[-/ ]" + _DAY + r",?[-/ ](?P<year>\d{4})",
    )
]


def iso_dates(text: pa.StringArray, order: DateOrder | None = None) -> pa.StringArray:
    """`text` with its dates in ISO spelling. Without an order, those like 13/02/2020 stay as they are."""
    dated = _may_be_dates(text)
    if not dated.true_count:
        return text
    # Days and clocks are respelt apart, since each alone has few distinct values.
    parts = pc.extract_regex(blanked(text, pc.invert(dated)), r"^(?P<day>.*?)(?P<clock>,?[T ]\d\d?:.*|)$")
    days, clocks = parts.flatten()
    respelt = _for_each(days, partial(_iso_day, order=order)), _for_each(clocks, _iso_clock)
    return pc.coalesce(pc.binary_join_element_wise(*respelt, ""), text)


def orders_shown(text: pa.StringArray) -> set[DateOrder]:
    """What each date in `text` says of the order. Nothing if there is no date, or only ISO dates."""
    days = pc.replace_substring_regex(text.filter(_may_be_dates(text)), _CLOCK, "")
    shown = set()
    for day in days.unique().to_pylist():
        day_first, month_first = _iso_day(day, DateOrder.DAY_FIRST), _iso_day(day, DateOrder.MONTH_FIRST)
        if day_first and month_first:
            shown.add(DateOrder.EITHER if day_first == month_first else DateOrder.UNSETTLED)
        elif day_first or month_first:
            shown.add(DateOrder.DAY_FIRST if day_first else DateOrder.MONTH_FIRST)
    return shown


def settled_order(shown: Set[DateOrder]) -> DateOrder | None:
    """The order of a column whose cells have `shown` these. One cell settles it, unless another disagrees."""
    certain = shown & _CERTAIN
    if len(certain) == 1:
        return next(iter(certain))
    if certain or DateOrder.UNSETTLED in shown:
        return DateOrder.UNSETTLED
    return DateOrder.EITHER if shown else None


def with_date_order(field: pa.Field, order: DateOrder | None) -> pa.Field:
    return field.with_metadata({_MARK: order.value}) if order else field


def date_order(field: pa.Field) -> DateOrder | None:
    """The order that a reader found, if the column is text that holds dates in other spellings than ISO."""
    mark = (field.metadata or {}).get(_MARK)
    return DateOrder(mark.decode()) if mark else None


def ambiguous_date(text: str) -> str:
    return (
        f"{text!r} is ambiguous as a time, since the day or the month may come first; write it as YYYY-MM-DD"
    )


def _may_be_dates(text: pa.StringArray) -> pa.BooleanArray:
    """A quick sieve, so that ids, numbers and ISO dates never reach Python."""
    dated = pc.match_substring_regex(text, r"(^|\D)\d{4}[-/.]\w+[-/.]\d|\d(\D+|[-/.]\d\d?[-/.])\d{4}(\D|$)")
    return pc.and_not(dated, pc.match_substring_regex(text, r"^\d{4}-\d\d-\d\d($|[T ]\d\d[-+:.\dZ]*$)"))


def _for_each(text: pa.StringArray, function: Callable[[str], str | None]) -> pa.StringArray:
    encoded = text.dictionary_encode()
    return pa.array(map(function, encoded.dictionary.to_pylist()), pa.string()).take(encoded.indices)


def _iso_day(cell: str, order: DateOrder | None) -> str | None:
    found = next(filter(None, (spelling.fullmatch(cell) for spelling in _SPELLINGS)), None)
    if found is None:
        return None
    part = found.groupdict()
    if "first" in part:
        if order is None or (order not in _CERTAIN and int(part["first"]) != int(part["second"])):
            return None
        names = ("month", "day") if order is DateOrder.MONTH_FIRST else ("day", "month")
        part.update(zip(names, (part["first"], part["second"]), strict=True))
    month = int(part["month"]) if part["month"].isdigit() else _MONTHS.get(part["month"].lower(), 0)
    try:
        return datetime.date(int(part["year"]), month, int(part["day"])).isoformat()
    except ValueError:
        return None


def _iso_clock(text: str) -> str | None:
    if not (found := re.match(_CLOCK, text)):
        return None if text else ""
    hour, rest, half, zone = found.groups("")
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
    return f" {hours:02}{rest}{zone}"
