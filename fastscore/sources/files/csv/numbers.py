"""Cells as numbers, with a decimal point or a decimal comma."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastscore.columns.arrays import blanked
from fastscore.columns.values import MISSING_WORDS, THOUSANDS

_MINUS = "\N{MINUS SIGN}"
_FRACTION = {mark: rf"^[-+{_MINUS}]?\d*[{mark}]\d+([eE][-+]?\d+)?$" for mark in ".,"}
_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?|nan)$"
_RESPELLINGS = ((f"^{_MINUS}", "-"), ("(?i)^true$", "1"), ("(?i)^false$", "0"))


def tidy(cells: pa.StringArray, missing: Sequence[str]) -> pa.StringArray:
    """Without surrounding spaces, and null where `missing`."""
    cells = pc.utf8_trim_whitespace(cells)
    absent = pc.is_in(cells, pa.array(missing, pa.string()))
    return blanked(cells, absent) if absent.true_count else cells


def to_numbers(
    cells: pa.StringArray, decimal: str, missing: Sequence[str]
) -> tuple[pa.DoubleArray, pa.BooleanArray | None]:
    """The numbers, and which cells are unreadable and so null. Most columns take the first, quickest way."""
    if decimal == "." and missing == MISSING_WORDS:
        with suppress(pa.ArrowInvalid):
            numbers = cells.cast(pa.float64())
            if not np.isnan(numbers.to_numpy()).any():
                return numbers, None
    text = with_point(tidy(cells, missing), decimal)
    with suppress(pa.ArrowInvalid):
        return text.cast(pa.float64()), None
    for other, plain in _RESPELLINGS:
        text = pc.replace_substring_regex(text, other, plain)
    is_number = pc.match_substring_regex(text, _NUMBER)
    return blanked(text, pc.invert(is_number)).cast(pa.float64()), pc.invert(is_number)


def with_point(cells: pa.StringArray, decimal: str) -> pa.StringArray:
    """Unless it is the `decimal` mark, a point before digits is spoilt, so that 1.234 is no fraction."""
    if decimal == ".":
        return cells
    if _holds(cells, "."):
        cells = pc.replace_substring_regex(cells, r"\.\d", "?")
    return pc.replace_substring(cells, ",", ".") if decimal == "," else cells


def decimal_mark(columns: Iterable[pa.StringArray], missing: Sequence[str]) -> str | None:
    """The mark of the first fraction that cannot be a thousand."""
    for cells in columns:
        for mark in (mark for mark in ".," if _holds(cells, mark)):
            text = tidy(cells, missing)
            fractions = text.filter(pc.match_substring_regex(text, _FRACTION[mark]))
            if pc.match_substring_regex(fractions, THOUSANDS[mark]).false_count:
                return mark
    return None


def _holds(cells: pa.StringArray, mark: str) -> bool:
    """Whether a cell may hold `mark`, by one quick look at the text of them all."""
    return mark.encode() in bytes(cells.buffers()[2] or b"")


def why_no_number(text: str, decimal: str) -> str:
    for other in ".,".replace(decimal, ""):
        if re.search(THOUSANDS[other], text):
            whole, fraction = text[:-4], text[-3:]
            return (
                f"{text!r} is ambiguous: it may be {whole}{fraction} or {whole}.{fraction}0; "
                "save the numbers without thousands separators, with one decimal mark throughout"
            )
        if re.search(_FRACTION[other], text):
            return f"{text!r} has the decimal mark {other!r}, but other numbers in the file have {decimal!r}"
    if re.fullmatch(r"[-+]?\d{1,3}([.,'\s]\d{3})+([.,]\d+)?", text):
        return f"{text!r} has thousands separators; save the numbers without them"
    if re.fullmatch(r"\(\d[\d.,]*\)|\d[\d.,]*-", text):
        return f"{text!r} looks like a negative number; save it as -{text.strip('()-')}"
    return f"{text[:80]!r} is not a number; if it marks a missing value, name it with missing= (--missing)"
