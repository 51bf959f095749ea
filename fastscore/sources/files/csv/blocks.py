"""The rows below the header, a block at a time, as columns of text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastscore.sources.files.csv import splitting
from fastscore.sources.files.csv.header import MAX_LINE_LENGTH, Header, too_long
from fastscore.system.threads import ordered_map

LINE = ""  # the name of a block's last column, which holds the line on which each row starts


def read_blocks(
    text: Iterable[str], header: Header, types: Sequence[pa.DataType], threads: int
) -> Iterator[pa.RecordBatch]:
    """Blank rows, rows of bare delimiters and comments are no rows."""
    return chain.from_iterable(ordered_map(partial(_split, header, types), _cut(text, header), threads))


def _cut(text: Iterable[str], header: Header) -> Iterator[tuple[bytes, np.ndarray]]:
    """Whole rows, and the numbers of their lines."""
    least = min(4096 * (len(header.names) - 500), 1 << 24)  # bytes, so that wide blocks are not too short
    line, rest = 1, b""
    for piece in chain(text, [""]):
        lacks_line_end = not piece and rest[-1:] not in (b"", b"\n")
        rest += b"\n" if lacks_line_end else piece.encode()
        if piece and len(rest) < least:
            continue
        while line <= header.lines and b"\n" in rest:
            line, rest = line + 1, rest.partition(b"\n")[2]
        if len(rest) > MAX_LINE_LENGTH and len(rest.partition(b"\n")[0].decode()) > MAX_LINE_LENGTH:
            raise too_long(header.path, line)
        if end := splitting.end_of_rows(rest, header.delimiter):
            count = np.count_nonzero(np.frombuffer(rest, np.uint8, end) == ord("\n"))
            yield rest[:end], np.arange(line, line + count)
            line, rest = line + int(count), rest[end:]
        if len(rest) > MAX_LINE_LENGTH and b"\n" in rest:
            break
    if rest:
        reason = "a quoted cell is not closed; a quote inside a quoted cell must be doubled"
        raise ValueError(f"{header.path}, line {line}: {reason}")


def _split(
    header: Header, types: Sequence[pa.DataType], cut: tuple[bytes, np.ndarray]
) -> list[pa.RecordBatch]:
    delimiter, named = header.delimiter, len(types)
    data, lines = splitting.without_padding(cut[0], delimiter), cut[1]
    ends_in_delimiter = data.count(delimiter.encode(), 0, data.find(b"\n")) == named
    groups = splitting.split_rows(data, delimiter, [*types, pa.string()] if ends_in_delimiter else types)
    if sum(len(cells) for _, cells in groups) < len(lines):  # some cells hold line ends
        heights = [row.count(b"\n") for row in re.findall(splitting.row_pattern(delimiter), data)]
        lines = lines[0] + np.cumsum([0, *heights])
    even = []
    for places, cells in groups:
        width, is_row = cells.num_columns, _is_filled(cells)
        if width == 1 < named:
            is_row &= np.array([not re.fullmatch(splitting.COMMENT, str(cell)) for cell in cells[0]])
        is_uneven = is_row if width < named else _is_filled(cells.select(range(named, width)))
        if is_uneven.any():
            reason = f"the header on line {header.lines} has {named} cells, but this row has {width}"
            raise ValueError(f"{header.path}, line {lines[places[is_uneven.argmax()]]}: {reason}")
        if is_row.any():
            rows = pa.record_batch([*cells.columns[:named], lines[places]], [*header.names, LINE])
            even.append(rows if is_row.all() else rows.filter(is_row))
    return [pa.concat_batches(even).sort_by(LINE)] if len(even) > 1 else even


def _is_filled(cells: pa.RecordBatch) -> np.ndarray:
    """Whether each row holds more than spaces."""
    filled = np.zeros(len(cells), bool)
    for place in range(cells.num_columns):
        is_encoded = pa.types.is_dictionary(cells[place].type)
        text = cells[place].dictionary if is_encoded else cells[place]
        is_filled = pc.binary_length(pc.utf8_trim_whitespace(text)).to_numpy() > 0
        filled |= is_filled.all() or (is_filled[cells[place].indices] if is_encoded else is_filled)
        if filled.all():
            break
    return filled
