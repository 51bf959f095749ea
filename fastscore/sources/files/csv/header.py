"""Find the header and the delimiter, from the names of the columns that the job needs."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from fastscore.sources.files.csv.splitting import SPACES, first_row

DELIMITERS = ",;\t|" + SPACES
MAX_LINES_ABOVE = 100
MAX_LINE_LENGTH = 1 << 24


@dataclass(frozen=True)
class Header:
    path: str
    delimiter: str
    names: tuple[str, ...]  # spelled as the job spells them
    lines: int  # from the top of the file to the end of the header


def find_header(
    text: Iterator[str], wanted: Sequence[str], path: str, spellings: Sequence[str]
) -> tuple[Header, Iterator[str]]:
    """The header is the line that holds most of the `wanted` names, and the delimiter is what splits them.

    `spellings` are the names that other files have given to the columns. The text comes back whole.
    """
    head, lines = "", [""]
    while len(lines) <= MAX_LINES_ABOVE + 1 and len(head) <= MAX_LINE_LENGTH and (piece := next(text, "")):
        head += piece
        lines = head.split("\n", MAX_LINES_ABOVE + 1)
    if len(lines[0]) > MAX_LINE_LENGTH:
        raise too_long(path, 1)
    sought = {_fold(name) for name in wanted}
    best, best_rank = None, (-1, False, False, 0)
    for cells, delimiter, start, end in _rows(lines[: MAX_LINES_ABOVE + 1]):
        found = len(sought.intersection(map(_fold, cells)))
        filled = sum(map(bool, cells))
        # A sentence above a delimited table may hold more of the names than the header, if folders hold some.
        below = next((line for line in lines[end:-1] if line.strip() and not line.startswith("#")), "")
        found *= delimiter != SPACES or not below or 2 * len(below.split()) > filled
        # A title or a comment may name the columns too, and spaces split any sentence.
        is_plain, is_delimited = not lines[start].startswith("#"), delimiter != SPACES and found + filled > 1
        # With no name found, the fullest line gives the best suggestions for a misspelt one.
        rank = (found, is_plain, is_delimited, start if found and delimiter == SPACES else filled)
        if filled and rank > best_rank:
            best, best_rank = (cells, delimiter, end), rank
        if found == len(sought) > 1 and is_plain and is_delimited:
            break
    if best is None:
        raise ValueError(f"{path} is empty: it has no header")
    cells, delimiter, end = best
    names = _name_columns(cells, list(dict.fromkeys((*wanted, *spellings))), path)
    return Header(path, delimiter, names, end), chain([head], text)


def too_long(path: str, line: int) -> ValueError:
    return ValueError(f"{path}, line {line}: a line may hold at most {MAX_LINE_LENGTH:,} characters")


def _rows(lines: list[str]) -> Iterator[tuple[list[str], str, int, int]]:
    """The row that starts on each line, split at each delimiter, and the lines that it spans."""
    for start, line in enumerate(lines):
        text = "\n".join([*lines[start:], ""]) if '"' in line else line + "\n"
        for delimiter in (one for one in DELIMITERS if one == "," or one in line or '"' in line):
            # NumPy and others write the header as the last comment.
            row = re.sub(r"^[ \t]*#+", "", text) if delimiter == SPACES else text
            cells, height = first_row(row.encode(), delimiter)
            yield cells, delimiter, start, start + height


def _fold(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def _name_columns(names: list[str], wanted: Sequence[str], path: str) -> tuple[str, ...]:
    while not names[-1]:
        names.pop()
    exact = set(names).intersection(wanted)
    places: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        if name not in exact:
            places.setdefault(_fold(name), []).append(place)
    for name in wanted:
        near = [] if name in exact else places.pop(_fold(name), [])
        if len(near) > 1:
            spellings = " or ".join(repr(names[place]) for place in near)
            raise ValueError(f"{path}: column {name!r} could be {spellings}; spell it as the header does")
        if near:
            names[near[0]] = name
    return tuple(name or f"column_{place}" for place, name in enumerate(names, 1))
