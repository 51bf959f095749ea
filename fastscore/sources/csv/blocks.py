"""Cut the text below the header into blocks of whole rows, and split those into cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fastscore.sources.csv.header import MAX_LINE_LENGTH, Header, too_long


@dataclass(frozen=True)
class Block:
    """Whole rows of a file. Blank rows, and rows of bare delimiters, are no rows."""

    path: str
    header: Header
    first_line: int
    text: str

    def cells(self) -> list[pa.StringArray]:
        """The text of each named column, as it stands."""
        named = len(self.header.names)
        columns = self._split_evenly()
        if not columns or any(_is_filled(surplus).true_count for surplus in columns[named:]):
            rows = [cells for _, cells in self._rows()]
            return [pa.array([row[place] for row in rows], pa.string()) for place in range(named)]
        filled = pa.repeat(False, len(columns[0]))
        for column in columns:
            filled = pc.or_(filled, _is_filled(column))
            if filled.false_count == 0:
                return columns[:named]
        return [column.filter(filled) for column in columns[:named]]

    def place(self, row: int, column: str) -> str:
        """Where a cell is, for a message."""
        line = next(line for index, (line, _) in enumerate(self._rows()) if index == row)
        return f"{self.path}, line {line}, column {column!r}"

    def _split_evenly(self) -> list[pa.StringArray]:
        """Nothing if some line has more or fewer cells than the header."""
        data = self.text.encode()
        names = [str(place) for place in range(self.header.width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
                pyarrow.csv.ParseOptions(delimiter=self.header.delimiter, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid:
            return []
        return [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table]

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row with the line that it starts on. Slow, so kept for uneven blocks and for messages."""
        reader = csv.reader(io.StringIO(self.text), delimiter=self.header.delimiter)
        line, named = self.first_line, len(self.header.names)
        try:
            for cells in reader:
                if "".join(cells).strip():
                    if len(cells) < named or "".join(cells[named:]).strip():
                        raise ValueError(
                            f"{self.path}, line {line}: the header on line {self.header.lines} has "
                            f"{named} cells, but this row has {len(cells)}"
                        )
                    yield line, cells
                line = self.first_line + reader.line_num
        except csv.Error as error:
            raise ValueError(f"{self.path}, line {line}: {error}") from None


def _is_filled(column: pa.StringArray) -> pa.BooleanArray:
    return pc.not_equal(pc.utf8_trim_whitespace(column), "")


def cut_blocks(text: Iterable[str], header: Header, path: str) -> Iterator[Block]:
    line, skip, rest = header.lines + 1, header.length, ""
    for piece in _with_final_line_end(text):
        rest, skip = rest + piece[skip:], max(skip - len(piece), 0)
        first_end = rest.find("\n")
        if (len(rest) if first_end < 0 else first_end) > MAX_LINE_LENGTH:
            raise too_long(path, line)
        end = _end_of_rows(rest, header.delimiter)
        block, rest = rest[:end], rest[end:]
        if block and not block.isspace():
            yield Block(path, header, line, _without_spaces_before_quotes(block, header.delimiter))
        line += block.count("\n")
        if len(rest) > MAX_LINE_LENGTH and "\n" in rest:
            break
    if rest:
        raise ValueError(
            f"{path}, line {line}: a quoted cell is not closed; a quote inside a quoted cell must be doubled"
        )


def _without_spaces_before_quotes(text: str, delimiter: str) -> str:
    """After a space, as in `1, "a"`, Arrow would take the quotes for part of the cell."""
    if '"' not in text or ' "' not in text:
        return text
    boundary = re.escape(delimiter) + r"\n"
    # Other quoted cells are matched too, so that nothing inside them is touched.
    spaced, unspaced = r' +("[^"\n]*+(?:""[^"\n]*+)*+")', r'("[^"]*+(?:""[^"]*+)*+")'
    return re.sub(rf"(?<![^{boundary}])(?:{spaced}|{unspaced})(?= *[{boundary}])", r"\1\2", text)


def _with_final_line_end(text: Iterable[str]) -> Iterator[str]:
    yield from text
    yield "\n"


def _end_of_rows(text: str, delimiter: str) -> int:
    """Where the last whole row ends. A row whose quotes are wrong could swallow others, so it never does."""
    boundary = re.escape(delimiter) + r"\n"
    quoted_cell = rf'(?<![^{boundary}])"[^"]*+(?:""[^"]*+)*+"(?= *[{boundary}])'
    quote = rf'(?:{quoted_cell}|(?<=[^{boundary}])")'  # or one inside a plain cell, as in 5" of rain
    end = text.rfind("\n") + 1
    if '"' not in text or re.fullmatch(rf'[^"]*+(?:{quote}[^"]*+)*+', text[:end]):
        return end
    rows = re.match(rf'(?:[^"\n]*+(?:{quote}[^"\n]*+)*+\n)*+', text)  # the same row by row, which is slower
    return rows.end() if rows else 0
