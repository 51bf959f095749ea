"""Turn columns of text into numbers, dates and labels."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from fastscore.columns.values import THOUSANDS

FRACTION = {mark: rf"^[-+]?\d*[{mark}]\d+([eE][-+]?\d+)?$" for mark in ".,"}
DAY_OR_MONTH_FIRST = r"^\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}\b"


class BadCell(ValueError):
    """A cell that cannot be read. Whoever knows the file turns `row` into a line."""

    def __init__(self, row: int, reason: str) -> None:
        super().__init__(reason)
        self.row = row


def tidy(cells: pa.StringArray, missing: Sequence[str]) -> pa.StringArray:
    """Without surrounding spaces, and null where `missing`."""
    cells = pc.utf8_trim_whitespace(cells)
    absent = pc.is_in(cells, pa.array(missing, pa.string()))
    return pc.if_else(absent, None, cells) if absent.true_count else cells


def to_text(cells: pa.StringArray, missing: Sequence[str]) -> pa.StringArray:
    """Labels that look the same are the same, however their accents are stored."""
    cells = tidy(cells, missing)
    return pc.utf8_normalize(cells, "NFC") if pc.string_is_ascii(cells).false_count else cells


def to_numbers(cells: pa.StringArray, decimal: str, missing: Sequence[str]) -> pa.DoubleArray:
    cells = tidy(cells, missing)
    text = with_point(cells, decimal)
    try:
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        for other, plain in (("^\N{MINUS SIGN}", "-"), ("(?i)^true$", "1"), ("(?i)^false$", "0")):
            text = pc.replace_substring_regex(text, other, plain)
    try:
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        row = _first_failure(text, pa.float64())
        raise BadCell(row, _why_no_number(cells[row], decimal)) from None


def with_point(cells: pa.StringArray, decimal: str) -> pa.StringArray:
    """Beside decimal commas a point is spoilt, so that 1.234 cannot pass for a fraction."""
    if decimal == ".":
        return cells
    return pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")


def first_match(cells: pa.StringArray, pattern: str) -> int | None:
    row = pc.index(pc.match_substring_regex(cells, pattern), True).as_py()
    return None if row < 0 else row


def refuse_ambiguous_dates(cells: pa.StringArray) -> None:
    if (row := first_match(cells, DAY_OR_MONTH_FIRST)) is not None:
        reason = "is ambiguous as a time, since the day or the month may come first; write it as YYYY-MM-DD"
        raise BadCell(row, f"{cells[row].as_py()!r} {reason}")


def ambiguous_number(text: str) -> str:
    whole, fraction = text[:-4], text[-3:]
    return (
        f"{text!r} is ambiguous: it may be {whole}{fraction} or {whole}.{fraction}0; "
        "save the numbers without thousands separators, with one decimal mark throughout"
    )


def _why_no_number(cell: pa.StringScalar, decimal: str) -> str:
    text, other = cell.as_py(), "," if decimal == "." else "."
    if pc.match_substring_regex(cell, THOUSANDS[other]).as_py():
        return ambiguous_number(text)
    if pc.match_substring_regex(cell, FRACTION[other]).as_py():
        return f"{text!r} has the decimal mark {other!r}, but other numbers in the file have {decimal!r}"
    if pc.match_substring_regex(cell, r"^[-+]?\d{1,3}([.,'\pZ]\d{3})+([.,]\d+)?$").as_py():
        return f"{text!r} has thousands separators; save the numbers without them"
    if pc.match_substring_regex(cell, r"^\(\d[\d.,]*\)$|^\d[\d.,]*-$").as_py():
        return f"{text!r} looks like a negative number; save it as -{text.strip('()-')}"
    return f"{text[:80]!r} is not a number; if it marks a missing value, name it with missing= (--missing)"


def _first_failure(cells: pa.StringArray, target: pa.DataType) -> int:
    start, end = 0, len(cells)
    while end - start > 1:
        middle = (start + end) // 2
        try:
            cells[start:middle].cast(target)
            start = middle
        except pa.ArrowInvalid:
            end = middle
    return start
