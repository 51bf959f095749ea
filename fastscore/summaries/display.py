"""Tables for people to read, as text and as HTML."""

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from rich.cells import cell_len

_BARS = " ▁▂▃▄▅▆▇█"
_SHOWN_ROWS = 40


@dataclass(frozen=True)
class ShownColumn:
    name: str
    cells: list[str]
    is_number: bool


def shown_columns(table: pa.Table, labels: Sequence[str] = ()) -> list[ShownColumn]:
    """Each column as text. Those in `labels` name groups, so their values are never rounded."""
    columns = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        cells = [_label(value) if name in labels else _cell(name, value) for value in python_values(column)]
        is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
        columns.append(ShownColumn(printable(name), cells, is_number))
    return columns


def python_values(column: pa.ChunkedArray) -> list[Any]:
    """A column's values. Arrow writes those that Python's own types would round or lengthen."""
    if pa.types.is_float32(column.type):
        return column.cast(pa.string()).cast(pa.float64()).to_pylist()
    try:
        return column.to_pylist()
    except (ValueError, OverflowError):  # nanoseconds without pandas, or a year beyond 9999
        return column.cast(pa.string()).to_pylist()


def printable(text: str) -> str:
    """Text in which control characters, which a terminal would obey, are spelled out."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _label(value: Any) -> str:
    return "null" if value is None else printable(str(value))


def _cell(name: str, value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, list):
        return _bars(value) if name.endswith("histogram") else ", ".join(_cell(name, item) for item in value)
    if isinstance(value, float):
        return f"{value:.6f}" if 1e-3 <= abs(value) < 1e6 or value == 0 else f"{value:.5e}"
    return _label(value)


def _bars(shares: list[float]) -> str:
    # A flat histogram stands at half height, unless a taller bar needs the room.
    top = max(*shares, 2 * sum(shares) / len(shares))
    return "".join(_BARS[max(round(8 * share / top), 1) if share > 0 else 0] for share in shares)


def text_lines(columns: Sequence[ShownColumn]) -> list[str]:
    """The header, a rule and the rows, aligned."""
    aligned = []
    for column in columns:
        width = max(map(cell_len, [column.name, *column.cells]))
        cells = [column.name, "─" * width, *column.cells]
        padded = ((cell, " " * (width - cell_len(cell))) for cell in cells)
        aligned.append([space + cell if column.is_number else cell + space for cell, space in padded])
    return ["  ".join(cells).rstrip() for cells in zip(*aligned, strict=True)]


def in_blocks(columns: Sequence[ShownColumn], labels: Sequence[str], width: float) -> str:
    """The columns as text, in blocks that fit into `width` and each of which repeats the labels."""

    def span(shown: list[ShownColumn]) -> int:
        return sum(2 + max(map(cell_len, [column.name, *column.cells])) for column in shown)

    if span(list(columns)) <= width + 2:
        return "\n".join(text_lines(columns))
    heads = [column for column in columns if column.name in labels]
    blocks: list[list[ShownColumn]] = [[]]
    for column in columns:
        if column.name not in labels:
            if blocks[-1] and span([*heads, *blocks[-1], column]) > width + 2:
                blocks.append([])
            blocks[-1].append(column)
    return "\n\n".join("\n".join(text_lines([*heads, *block])) for block in blocks)


def _abridged(
    table: pa.Table, labels: Sequence[str], notes: Sequence[str]
) -> tuple[list[ShownColumn], list[str]]:
    more = table.num_rows - _SHOWN_ROWS
    rest = [f"... and {more:,} more; .table has them all."] if more > 0 else []
    return shown_columns(table.slice(0, _SHOWN_ROWS), labels), [*rest, *notes]


def as_text(
    table: pa.Table, labels: Sequence[str] = (), notes: Sequence[str] = (), width: float = math.inf
) -> str:
    columns, footer = _abridged(table, labels, notes)
    return "\n".join([in_blocks(columns, labels, width), *map(printable, footer)])


def as_html(table: pa.Table, labels: Sequence[str] = (), notes: Sequence[str] = ()) -> str:
    columns, footer = _abridged(table, labels, notes)
    header = "".join(f"<th>{html.escape(column.name)}</th>" for column in columns)
    rows = (
        "<tr>" + "".join(f'<td style="white-space: pre">{html.escape(cell)}</td>' for cell in cells) + "</tr>"
        for cells in zip(*(column.cells for column in columns), strict=True)
    )
    paragraphs = "".join(f"<p>{html.escape(note)}</p>" for note in footer)
    # The classes keep notebooks from typesetting a label with dollar signs as mathematics.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<table><thead><tr>{header}</tr></thead><tbody>{''.join(rows)}</tbody></table>{paragraphs}</div>"
    )
