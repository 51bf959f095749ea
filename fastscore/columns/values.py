"""Compare values, whatever their encoding: int32 with int64, a date with its text."""

import re
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fastscore.columns.arrays import blanked, plain
from fastscore.columns.dates import ALL_DIGITS, DateOrder, ambiguous_date, iso_dates
from fastscore.columns.types import is_whole

MISSING_WORDS = ("", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "NULL", "null", "None")
# A mark followed by three digits may separate thousands. Any other shows what the decimal mark is.
THOUSANDS = {mark: rf"^[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$" for mark in ".,"}
_INTEGERS = {pa.int64(): r"^-?\d{1,19}$", pa.uint64(): r"^\d{1,20}$"}
_NUMBER = r"^[-+]?((\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|[iI]nf)$"
_DATE = r"^\d{4}-\d\d-\d\d"
_CLOCK = r"[T ]\d\d(:\d\d(:\d\d(\.\d+)?)?)?"
_ZONE = r"(Z|[-+]\d\d(:?\d\d)?)"
_UTC = ("UTC", "Etc/UTC", "GMT", "Z", "+00:00")


def is_missing(array: pa.Array) -> pa.BooleanArray:
    return pc.is_null(array, nan_is_null=True)


def is_blank(array: pa.Array, words: Sequence[str] = MISSING_WORDS) -> pa.BooleanArray:
    """Missing, or spelled as a CSV file spells that."""
    if array.type != pa.string():
        return is_missing(array)
    return pc.or_(array.is_null(), pc.is_in(array, pa.array(words)))


def convert(array: pa.Array, kind: pa.DataType, order: DateOrder | None = None) -> pa.Array:
    """`array` as a `shared_type`. Text that is no such value becomes null.

    `order` is the column's `date_order`. With one, text that stays text has each time in one spelling.
    """
    array = plain(array)
    if array.type == pa.string() and (kind != pa.string() or order):
        encoded = array.dictionary_encode()
        return _parse(pc.utf8_trim_whitespace(encoded.dictionary), kind, order).take(encoded.indices)
    if array.type == kind or array.type == pa.null():
        return array.cast(kind)
    if pa.types.is_timestamp(kind):
        if getattr(array.type, "tz", None):
            return array.cast(kind)
        return _in_zone(array.cast(pa.timestamp(kind.unit)), kind.tz)
    if kind == pa.float64() and not is_whole(array.type):
        # Through its shortest text, so that a float32 or decimal 0.1 is the double 0.1.
        return array.cast(pa.string()).cast(kind)
    return array.cast(kind)


def _parse(text: pa.StringArray, kind: pa.DataType, order: DateOrder | None) -> pa.Array:
    if kind in _INTEGERS:
        return _matching(pc.replace_substring_regex(text, r"^\+|\.0*$", ""), _INTEGERS[kind]).cast(kind)
    if kind == pa.float64():
        text = blanked(text, pc.match_substring_regex(text, THOUSANDS[","]))
        return pc.replace_substring(_matching(text, _NUMBER), ",", ".").cast(kind)
    text = iso_dates(text, order)
    if kind == pa.string():
        return pc.coalesce(_parse(text, pa.timestamp("us"), None).cast(kind), text)
    if order is DateOrder.UNSETTLED and len(left := _matching(text, ALL_DIGITS).drop_null()):
        raise ValueError(ambiguous_date(left[0].as_py()))
    local = _in_zone(_matching(text, f"{_DATE}({_CLOCK})?$").cast(pa.timestamp(kind.unit)), kind.tz)
    zoned = _matching(text, f"{_DATE}{_CLOCK}{_ZONE}$").cast(pa.timestamp(kind.unit, "UTC"))
    return pc.coalesce(local, zoned.cast(kind))


def _matching(text: pa.StringArray, pattern: str) -> pa.StringArray:
    return blanked(text, pc.invert(pc.match_substring_regex(text, pattern)))


def _in_zone(times: pa.TimestampArray, zone: str | None) -> pa.TimestampArray:
    """A day starts at midnight in `zone`. A time of day could be meant in that zone or in UTC."""
    if zone is None or zone in _UTC:
        return times.cast(pa.timestamp(times.type.unit, zone))
    timed = times.filter(pc.not_equal(times, pc.floor_temporal(times, unit="day")))
    if len(timed):
        raise ValueError(
            f"the time {timed[0]} has no zone, but is compared with times in {zone}: give it one"
        )
    if offset := re.fullmatch(r"([-+])(\d\d):?(\d\d)", zone):  # which older Arrow looks up as a name
        ahead = int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3]))
        return pc.subtract(times, pa.scalar(ahead, pa.duration(times.type.unit))).cast(
            pa.timestamp(times.type.unit, zone)
        )
    return pc.assume_timezone(times, zone, ambiguous="earliest", nonexistent="latest")


def show(value: Any) -> str:
    """A value for a message: text in quotes, so that '1' and 1 differ."""
    if isinstance(value, pa.Scalar):
        value = value.as_py()
    return "null" if value is None else repr(value) if isinstance(value, str) else str(value)


def show_row(batch: pa.RecordBatch, row: int, columns: Sequence[str]) -> str:
    return ", ".join(f"{name}={show(batch[name][row])}" for name in columns)
