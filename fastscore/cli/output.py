"""Print a result as a readable table, as CSV or as JSON."""

import csv
import json
import math
import shutil
import sys
from collections.abc import Iterator, Sequence
from datetime import date, time
from typing import Any

import click
import pyarrow as pa

from fastscore.summaries.display import ShownColumn, in_blocks, printable, python_values, shown_columns

# A spreadsheet runs a cell that starts with one of these, also after white space.
_FORMULA_STARTS = ("=", "+", "-", "@")


def print_table(table: pa.Table, format: str, labels: Sequence[str] = (), notes: Sequence[str] = ()) -> None:
    """`labels` are the columns that name a row. `notes` follow a table, or else go to standard error."""
    if format == "json":
        objects = (json.dumps(dict(zip(table.column_names, row, strict=True))) for row in _rows(table))
        click.echo("[" + ",".join(f"\n  {text}" for text in objects) + "\n]")
    elif format == "csv":
        # With this terminator, the writer quotes a cell that holds either character.
        writer = csv.writer(sys.stdout, lineterminator="\r\n")
        writer.writerow(map(_as_text, table.column_names))
        is_float = [pa.types.is_floating(kind) or pa.types.is_decimal(kind) for kind in table.schema.types]
        for row in _rows(table):
            writer.writerow(
                cell if number else _csv_cell(cell) for cell, number in zip(row, is_float, strict=True)
            )
    else:
        print_columns(shown_columns(table, labels), labels)
    for note in notes:
        click.echo(printable(note), err=format != "table")


def print_columns(columns: list[ShownColumn], labels: Sequence[str]) -> None:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else math.inf
    click.echo(in_blocks(columns, labels, width))


def _rows(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    return zip(*(map(_plain, python_values(column)) for column in table.columns), strict=True)


def _plain(value: Any) -> Any:
    """A value that strict JSON can hold. It has no number for "inf", "-inf" or "nan"."""
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, date | time):
        return value.isoformat()
    return value if isinstance(value, str | int | None) else str(value)


def _csv_cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value)
    return _as_text(value) if isinstance(value, str) else value


def _as_text(text: str) -> str:
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r")) else text
