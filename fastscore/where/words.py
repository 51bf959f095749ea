"""Read the words of a comparison in the type of its column.

One engine holds as text what another reads as a number, a time or a truth value. So that both keep the same
rows, text is compared by what it spells.
"""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache, partial

import pyarrow as pa
import pyarrow.compute as pc

from fastscore.columns.dates import iso_dates, orders_shown, settled_order
from fastscore.columns.matching import WRITTEN_EXPONENT, as_compared
from fastscore.columns.types import is_number, is_time, is_whole
from fastscore.columns.values import convert, is_blank

Conversion = Callable[[pa.Array], pa.Array]

_TIME = pa.timestamp("us")
_OFFSET = r"(:\d\d(?:\.\d+)?) ?(?:Z|[-+]\d\d(?::?\d\d)?)$"
_OFFSET_FROM_UTC = r":\d\d(\.\d+)? ?[-+](0[1-9]|[1-9]\d|00:?[1-9])[:\d]*$"
_NUMBER_OR_TRUTH = re.compile(rf"(?i)-?\d+(\.\d*)?|true|false|{WRITTEN_EXPONENT}")
_SECONDS: dict[str, int | Decimal] = {
    **dict.fromkeys(("w", "week"), 604_800),
    **dict.fromkeys(("d", "day"), 86_400),
    **dict.fromkeys(("h", "hr", "hour"), 3600),
    **dict.fromkeys(("min", "minute"), 60),
    **dict.fromkeys(("s", "sec", "second"), 1),
    **{"ms": Decimal("1e-3"), "us": Decimal("1e-6"), "ns": Decimal("1e-9")},
}


@lru_cache(maxsize=256)
def comparing(
    column: str, kind: pa.DataType, words: tuple[str, ...], is_quoted: bool, is_ordering: bool
) -> tuple[Conversion, pa.Array]:
    """What converts a column of type `kind` for the comparison, and the words in the resulting type."""
    text = pa.array(words, pa.string())
    if kind == pa.string():
        text = iso_dates(text, settled_order(orders_shown(text))) if is_ordering or not is_quoted else text
        respell = _text_in_order(column, text) if is_ordering else _text_spelling(text, is_quoted)
        return respell, respell(text if is_ordering else pa.concat_arrays([text, pa.array(words, text.type)]))
    if kind == pa.bool_():
        text = pa.array([{"true": "1", "false": "0"}.get(word.lower(), word) for word in words])
    if pa.types.is_duration(kind) or pa.types.is_interval(kind):
        wanted = _as_durations(text)
    elif is_number(kind) or is_time(kind):
        wanted = _in_type(text, kind)
    else:
        raise ValueError(
            f"where: column {column!r} is {kind}; only text, numbers, times and durations can be compared"
        )
    if wanted.null_count:
        word = words[pc.index(wanted.is_null(), True).as_py()]
        advice = "; write a duration as 72h, 3d or 90min" * pa.types.is_duration(wanted.type)
        raise ValueError(f"where: column {column!r} is {kind}, which {word!r} is not{advice}")
    return partial(as_compared, kind=wanted.type), wanted


def as_stored(conversion: Conversion, wanted: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """`wanted` in the stored type `kind`, if comparing them there gives the same answers."""
    if kind == pa.string():
        return wanted if conversion is _unchanged else None
    try:
        stored = wanted.cast(kind)
    except pa.ArrowException:
        return None
    return stored if stored.cast(wanted.type).equals(wanted) else None


def plain_form(words: tuple[str, ...], is_ordering: bool) -> str | None:
    """A pattern for the text that can be compared with these words letter by letter, if there is one."""
    forms = (r"\d{4}-\d\d-\d\d", *(() if is_ordering else (r"0|[1-9]\d*",)))
    return next((form for form in forms if all(re.fullmatch(form, word) for word in words)), None)


def _in_type(text: pa.StringArray, kind: pa.DataType) -> pa.Array:
    if is_time(kind):
        unit = "ns" if getattr(kind, "unit", "") == "ns" else "us"
        return convert(
            iso_dates(text, settled_order(orders_shown(text))), pa.timestamp(unit, getattr(kind, "tz", None))
        )
    if is_whole(kind):
        # Hashed ids use all 64 bits, which Spark holds as decimals.
        for whole in (pa.uint64() if kind == pa.uint64() else pa.int64(), pa.uint64()):
            try:
                wanted = convert(text, whole)
            except pa.ArrowInvalid:
                continue
            if not wanted.null_count and (pa.types.is_decimal(kind) or whole == kind or whole == pa.int64()):
                return wanted.cast(pa.decimal128(38, 0)) if pa.types.is_decimal(kind) else wanted
    return as_compared(text, pa.float32() if kind == pa.float32() else pa.float64())


def _nanoseconds(word: str) -> int | None:
    """Of 72h or 3 days, and of 3 days 06:00:00 as pandas writes a duration."""
    found = re.fullmatch(
        r"([-+]?(?:\d+\.?\d*|\.\d+)) ?([a-z]+)(?:,? \+?(\d+):(\d\d):([\d.]+))?", word.strip().lower()
    )
    seconds = found and (_SECONDS.get(found[2]) or _SECONDS.get(found[2].removesuffix("s")))
    if not (found and seconds):
        return 0 if word == "0" else None
    clock = sum(
        Decimal(part or 0) * unit for part, unit in zip(found.groups()[2:], (3600, 60, 1), strict=True)
    )
    return int((Decimal(found[1]) * seconds + clock) * 10**9)


def _as_durations(text: pa.Array) -> pa.Array:
    encoded = text.dictionary_encode()
    return pa.array(map(_nanoseconds, encoded.dictionary.to_pylist()), pa.duration("ns")).take(
        encoded.indices
    )


def _unchanged(text: pa.Array) -> pa.Array:
    return text


def _text_in_order(column: str, word: pa.StringArray) -> Conversion:
    """Text is put in order as what the word looks like."""

    def refuse(cells: pa.Array, kind: str) -> None:
        if len(cells):
            raise ValueError(
                f"where: {cells[0].as_py()!r} in column {column!r} is no {kind}, as {word[0]} is"
            )

    def as_numbers(text: pa.Array) -> pa.Array:
        refuse(text.filter(pc.match_substring_regex(text, r"^\d{4}-\d\d-\d\d")), "number")
        return as_compared(text, pa.float64())

    def as_durations(text: pa.Array) -> pa.Array:
        durations = _as_durations(text)
        refuse(text.filter(pc.and_not(durations.is_null(), is_blank(text))), "duration")
        return durations

    if not convert(word, pa.float64()).null_count:
        return as_numbers
    if not _as_durations(word).null_count:
        return as_durations
    return _unchanged if convert(word, _TIME).null_count else _time_reading(word)


def _time_reading(words: pa.StringArray) -> Conversion:
    """Words with a zone are instants. Those without are read on the clock that the text shows."""
    if pc.match_substring_regex(words, _OFFSET).true_count:
        return partial(convert, kind=_TIME)
    times = convert(words, _TIME).drop_null()
    timed = times.filter(pc.not_equal(times, pc.floor_temporal(times, unit="day")))

    def on_the_clock(text: pa.Array) -> pa.Array:
        if len(timed) and len(zoned := text.filter(pc.match_substring_regex(text, _OFFSET_FROM_UTC))):
            raise ValueError(
                f"the time {timed[0]} has no zone, but is compared with times such as {zoned[0]}: give it one"
            )
        return convert(pc.replace_substring_regex(text, _OFFSET, r"\1"), _TIME)

    return on_the_clock


def _text_spelling(words: pa.StringArray, is_quoted: bool) -> Conversion:
    """One spelling for each value that the words could mean. Leading zeros count."""
    listed = words.to_pylist()
    has_numbers = not is_quoted and any(map(_NUMBER_OR_TRUTH.fullmatch, listed))
    has_truths = any(word.lower() in ("true", "false") for word in listed)
    as_time = _time_reading(words) if convert(words, _TIME).null_count < len(words) else None
    has_durations = not is_quoted and any(word != "0" and _nanoseconds(word) is not None for word in listed)
    if not (has_numbers or has_truths or as_time or has_durations):
        return _unchanged

    def respell(text: pa.Array) -> pa.Array:
        encoded = text.dictionary_encode()
        distinct = spelt = encoded.dictionary
        for word, number in (("true", "1"), ("false", "0")) * (has_numbers or has_truths):
            spelt = pc.replace_substring_regex(spelt, f"(?i)^{word}$", number if has_numbers else word)
        if has_numbers:
            has_exponent = pc.match_substring_regex(spelt, f"^(?:{WRITTEN_EXPONENT})$").fill_null(False)
            in_full = [f"{Decimal(one):f}" for one in spelt.filter(has_exponent).to_pylist()]
            spelt = pc.replace_with_mask(spelt, has_exponent, pa.array(in_full, pa.string()))
            spelt = pc.replace_substring_regex(spelt, r"^(-?\d+)(?:\.0*|(\.\d*[1-9])0+)$", r"\1\2")
        if as_time:
            spelt = pc.coalesce(as_time(distinct).cast(pa.string()), spelt)
        if has_durations:
            ticks = _as_durations(distinct).cast(pa.int64()).cast(pa.string())
            spelt = pc.coalesce(pc.binary_join_element_wise(ticks, "ns", ""), spelt)
        return spelt.take(encoded.indices)

    return respell
