"""Where rows end, and their cells. Arrow splits the cells; the patterns here guard what it lets pass."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.csv

SPACES = " "  # as a delimiter: any run of spaces and tabs
COMMENT = r"#+(?:[ \t].*)?"  # #N/A and #12 are cells


def row_pattern(delimiter: str) -> bytes:
    """A row whose quotes are right. Arrow would let a wrong quote swallow the rows below."""
    edge = re.escape(delimiter) + (r"\t\n" if delimiter == SPACES else r"\n")
    quoted_cell = rf'(?<![^{edge}])"[^"]*+(?:""[^"]*+)*+"(?= *[{edge}])'
    inner_quote = rf'(?<=[^{edge}])"'  # as in 5" of rain
    return rf'[^"\n]*+(?:(?:{quoted_cell}|{inner_quote})[^"\n]*+)*+\n'.encode()


def end_of_rows(data: bytes, delimiter: str) -> int:
    """Where the last whole row ends."""
    end = data.rfind(b"\n") + 1
    if not end or b'"' not in data:
        return end
    # As programs write them, quotes pair up around cells. To see that is ten times quicker than the pattern.
    codes = np.frombuffer(data, np.uint8, end)
    quotes = np.flatnonzero(codes == ord('"'))
    outside = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]]).tobytes()
    if len(quotes) % 2 == 0 and not outside.translate(None, f'{delimiter}\n"'.encode()):
        return end
    rows = re.match(b"(?:%b)*+" % row_pattern(delimiter), data)
    return rows.end() if rows else 0


def without_padding(data: bytes, delimiter: str) -> bytes:
    """Whole rows without the spaces that would mislead Arrow. Every line stays."""
    if delimiter == SPACES:
        parts = re.sub(rf"\n[ \t]*{COMMENT}(?=\n)".encode(), b"\n", b"\n" + data).split(b'"')
        squeezed = (re.sub(b"  +", b" ", unquoted.replace(b"\t", b" ")) for unquoted in parts[::2])
        parts[::2] = [part.replace(b" \n", b"\n").replace(b"\n ", b"\n") for part in squeezed]
        return b'"'.join(parts)[1:]
    if b'"' not in data or b" " not in data or b' "' not in data:
        return data
    # In `1, "a"` Arrow would keep the quotes. Other quoted cells match too, to leave their insides alone.
    edge = re.escape(delimiter) + r"\n"
    spaced, unspaced = r' +("[^"\n]*+(?:""[^"\n]*+)*+")', r'("[^"]*+(?:""[^"]*+)*+")'
    return re.sub(rf"(?<![^{edge}])(?:{spaced}|{unspaced})(?= *[{edge}])".encode(), rb"\1\2", data)


def split_rows(
    data: bytes, delimiter: str, types: Sequence[pa.DataType]
) -> list[tuple[np.ndarray, pa.RecordBatch]]:
    """The rows of each width, with their places among all rows. Most should have a cell for each type."""
    others: dict[int, dict[int, str]] = defaultdict(dict)

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        others[row.actual_columns][row.number - 1] = row.text
        return "skip"

    names = [str(place) for place in range(len(types))]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict(zip(names, types, strict=True)), check_utf8=False),
    )
    aside = [place for rows in others.values() for place in rows]
    places = np.delete(np.arange(len(table) + len(aside)), aside)
    groups = [(places, batch) for batch in table.combine_chunks().to_batches() if len(batch)]
    for width, rows in others.items():
        text = "\n".join([*rows.values(), ""]).encode()
        [(_, batch)] = split_rows(text, delimiter, [*types, *[pa.string()] * width][:width])
        groups.append((np.array(list(rows)), batch))
    return groups


def first_row(data: bytes, delimiter: str) -> tuple[list[str], int]:
    """The cells of the first row, and how many lines it takes. A row with wrong quotes has no cells."""
    if not (found := re.match(row_pattern(delimiter), data)):
        return [], 1
    row = without_padding(found[0], delimiter)
    [(_, cells)] = split_rows(row, delimiter, [pa.string()] * (row.count(delimiter.encode()) + 1))
    return [cell[0].as_py().strip() for cell in cells.columns], row.count(b"\n")
