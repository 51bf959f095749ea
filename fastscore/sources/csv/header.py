"""Find the header and the delimiter, from the names of the columns that the job needs."""

import csv
import io
import itertools
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

DELIMITERS = ",;\t|"
MAX_LINES_ABOVE = 100
MAX_LINE_LENGTH = 1 << 24


@dataclass(frozen=True)
class Header:
    delimiter: str
    names: tuple[str, ...]  # spelled as the job spells them
    width: int  # cells in the header, which may end in some without a name
    lines: int  # from the top of the file to the end of the header
    length: int  # the same in characters


def find_header(
    text: Iterable[str], wanted: Sequence[str], path: str, spellings: Sequence[str] = ()
) -> Header:
    """The header is the line that holds most of the `wanted` names, and the delimiter is what splits them.

    `spellings` are the names that other files have given to the columns.
    """
    lines = _first_lines(text, path)
    sought = {_fold(name) for name in wanted}
    best, best_rank = None, (0, 0)
    for cells, delimiter, end in _candidates(lines):
        found = len(sought.intersection(map(_fold, cells)))
        # With no name found, the fullest line gives the best suggestions for a misspelt one.
        rank = (found, len(cells) if found else sum(bool(cell.strip()) for cell in cells))
        if rank > best_rank:
            best, best_rank = (cells, delimiter, end), rank
        if found == len(sought) > 1:
            break
    if best is None:
        raise ValueError(f"{path} is empty: it has no header")
    cells, delimiter, end = best
    names = _name_columns(cells, list(dict.fromkeys((*wanted, *spellings))), path)
    return Header(delimiter, names, len(cells), end, sum(map(len, lines[:end])))


def _first_lines(text: Iterable[str], path: str) -> list[str]:
    head = ""
    for piece in text:
        head += piece
        if head.count("\n") > MAX_LINES_ABOVE or len(head) > MAX_LINE_LENGTH:
            break
    lines = list(itertools.islice(io.StringIO(head), MAX_LINES_ABOVE + 1))
    if lines and len(lines[0]) > MAX_LINE_LENGTH:
        raise too_long(path, 1)
    return lines


def too_long(path: str, line: int) -> ValueError:
    return ValueError(f"{path}, line {line}: a line may hold at most {MAX_LINE_LENGTH:,} characters")


def _candidates(lines: list[str]) -> Iterator[tuple[list[str], str, int]]:
    """Each line split at each delimiter, with the number of the line on which that row ends."""
    for start, delimiter in itertools.product(range(len(lines)), DELIMITERS):
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
        try:
            yield next(reader), delimiter, start + reader.line_num
        except csv.Error:  # a cell too long for a name
            continue


def _fold(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def _name_columns(cells: list[str], wanted: Sequence[str], path: str) -> tuple[str, ...]:
    names = [cell.strip() for cell in cells]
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
