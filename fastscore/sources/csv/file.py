"""CSV files as members of a data set."""

import re
from collections.abc import Iterator, Sequence, Set
from functools import partial

import numpy as np
import pyarrow as pa
from pyarrow.fs import FileSystem

from fastscore.sources.csv import cells
from fastscore.sources.csv.blocks import Block, cut_blocks
from fastscore.sources.csv.header import find_header
from fastscore.sources.csv.roles import ColumnRoles
from fastscore.sources.csv.survey import Survey
from fastscore.sources.csv.text import read_text
from fastscore.sources.file import DataFile, Stretch

_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_BLANK_OR_NUMBER = re.compile(r"-?[\d.,]*")


def open_csv(paths: Sequence[str], filesystem: FileSystem, wanted: ColumnRoles) -> list[DataFile]:
    """Columns wanted as numbers are float64. Any other is text, unless a type fits it in every file."""
    survey = Survey(wanted)
    files = [CsvFile(path, filesystem, survey) for path in paths]
    for file in files:
        file.settle_types()
    return list(files)


class CsvFile(DataFile):
    def __init__(self, path: str, filesystem: FileSystem, survey: Survey) -> None:
        wanted = survey.wanted
        super().__init__(path, filesystem, wanted)
        self._survey = survey
        self._numbers = frozenset(wanted.numbers)
        named = dict.fromkeys((*wanted.numbers, *wanted.labels, *wanted.times, *wanted.outcomes))
        self._header = find_header(read_text(path, filesystem), list(named), path, survey.spellings)
        self._decimal = survey.visit(self._header, self._blocks())

    def settle_types(self) -> None:
        self.schema = pa.schema([(name, self._type(name)) for name in self._header.names])

    def keep_as_text(self, columns: Set[str]) -> None:
        self._survey.keep_as_text(columns)
        self.settle_types()

    def stretches(self, columns: Sequence[str], labels: Sequence[str]) -> Iterator[Stretch]:
        row, last = 0, None
        for block in self._blocks():
            text = dict(zip(self._header.names, block.cells(), strict=True))
            yield Stretch(row, partial(self._convert, block, {name: text[name] for name in columns}))
            if rows := len(text[self._header.names[0]]):
                row, last = row + rows, (block, rows - 1, text)
        if last and row > 2:
            self._refuse_totals(*last)

    def _refuse_totals(self, block: Block, row: int, text: dict[str, pa.StringArray]) -> None:
        """A spreadsheet's row of totals would pass for one more forecast."""
        cell = {
            name: column[row].as_py().strip() for name, column in text.items() if name not in self._numbers
        }
        words = [name for name, word in cell.items() if not _BLANK_OR_NUMBER.fullmatch(word)]
        if len(words) != 1 or not _TOTAL.fullmatch(cell[words[0]]):
            return
        places = [place for place, name in enumerate(self._header.names) if name in self._numbers]
        sums = last = np.zeros(len(places))
        for columns in (block.cells() for block in self._blocks()):
            if places and len(columns[0]):
                numbers = np.array(
                    [self._column(self._header.names[place], columns[place]) for place in places]
                )
                sums, last = sums + np.nansum(numbers, axis=1), numbers[:, -1]
        given = np.isfinite(last)
        if given.any() and np.allclose(sums[given], 2 * last[given], rtol=1e-3):  # totals are often rounded
            raise ValueError(
                f"{block.place(row, words[0])}: this row holds the totals of those above; remove it"
            )

    def _blocks(self) -> Iterator[Block]:
        return cut_blocks(read_text(self.path, self.filesystem), self._header, self.path)

    def _type(self, name: str) -> pa.DataType:
        if reading := self._survey.reading(name):
            return reading.type
        return pa.float64() if name in self._numbers else pa.string()

    def _convert(self, block: Block, text: dict[str, pa.StringArray]) -> list[pa.RecordBatch]:
        columns = {}
        for name, column in text.items():
            try:
                columns[name] = self._column(name, column)
            except cells.BadCell as error:
                raise ValueError(f"{block.place(error.row, name)}: {error}") from None
        return [pa.record_batch(columns)]

    def _column(self, name: str, text: pa.StringArray) -> pa.Array:
        wanted, missing = self._survey.wanted, self._survey.missing(name)
        if name in self._numbers:
            return cells.to_numbers(text, self._decimal, missing)
        if reading := self._survey.reading(name):
            return reading.convert(cells.tidy(text, missing))
        if name in wanted.times:
            cells.refuse_ambiguous_dates(cells.tidy(text, missing))
        elif name not in wanted.outcomes:
            missing = ("",)  # in a key, NA is Namibia
        return cells.to_text(text, missing)
