"""CSV files as members of a data set."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import cache, cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.fs import FileSystem

from fastscore.columns.arrays import decoded
from fastscore.columns.dates import ambiguous_date
from fastscore.sources.files.contents import Contents, Stretch
from fastscore.sources.files.csv.blocks import LINE, read_blocks
from fastscore.sources.files.csv.header import find_header
from fastscore.sources.files.csv.numbers import decimal_mark, to_numbers, why_no_number
from fastscore.sources.files.csv.roles import ColumnRoles
from fastscore.sources.files.csv.survey import Survey
from fastscore.sources.files.csv.text import Text
from fastscore.system.threads import ordered_map, thread_count

HELD_BYTES = 100_000_000  # of cells that the survey has split, which then need not be read again

_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_BLANK_OR_NUMBER = re.compile(r"-?[\d.,]*")
_ENCODED = pa.dictionary(pa.int32(), pa.string())
_Marked = tuple[pa.RecordBatch, str]  # a block and its decimal mark


def open_csv(
    paths: Sequence[str], filesystem: FileSystem, roles: ColumnRoles, text: Set[str] = frozenset()
) -> list[Contents]:
    """The files, with one type for each column. `text` names those that other files hold as text."""
    survey = Survey(roles, text, HELD_BYTES)
    files = [CsvFile(path, filesystem, survey) for path in paths]
    survey.settle(cache(lambda: any(file.first_mark == "," for file in files)))
    for file in files:
        file.schema = pa.schema(map(survey.field, file.header.names))
    return list(files)


class CsvFile(Contents):
    def __init__(self, path: str, filesystem: FileSystem, survey: Survey) -> None:
        self.path, roles = path, survey.roles
        self._survey, self._text = survey, Text(path, filesystem)
        self.header, text = find_header(iter(self._text), roles.named, path, survey.spellings)
        names, labels = self.header.names, {*roles.named} - survey.numbers
        self._numbers = [name for name in names if name in survey.numbers]
        self._threads = min(thread_count(roles.threads), 4 if len(names) < 2000 else 1)  # bounds memory
        types = [_ENCODED if name in labels else pa.string() for name in names]
        self._split = partial(read_blocks, header=self.header, types=types, threads=self._threads)
        self._held = survey.visit(names, self._split(text))

    def _blocks(self) -> Iterable[pa.RecordBatch]:
        return self._split(self._text) if self._held is None else self._held

    @cached_property
    def first_mark(self) -> str | None:
        """The decimal mark of the first number that shows one."""
        return next(filter(None, map(self._mark_in, self._blocks())), None)

    def _mark_in(self, block: pa.RecordBatch) -> str | None:
        columns = (rows[name] for rows in (block[:100], block) for name in self._numbers)  # the top is quick
        return decimal_mark(columns, self._survey.missing_numbers)

    def _marked_blocks(self) -> Iterator[_Marked]:
        """Each block with its decimal mark, which dropped rows decide only while no kept row has."""
        mark, unknown = None, "" if self.header.delimiter == ";" else "."  # there, 1.000 may be a thousand
        for block in self._blocks():
            if mark is None and (shown := self._mark_in(block)):
                kept = self._kept(block, shown)
                mark = self._mark_in(block.filter(kept)) if kept.false_count else shown
            yield block, mark or self.first_mark or unknown

    def stretches(
        self, columns: Sequence[str], labels: Sequence[str], where: object = None
    ) -> Iterator[Stretch]:
        convert = partial(self._convert, columns, frozenset(labels))
        row, last = 0, None
        for batch, end in ordered_map(convert, self._marked_blocks(), self._threads):
            yield row, partial(iter, [batch])
            row, last = row + len(batch), end
        if last and row > 2:
            self._refuse_totals(*last)

    def _convert(
        self, names: Sequence[str], labels: Set[str], marked: _Marked
    ) -> tuple[pa.RecordBatch, _Marked]:
        """The block's columns in their types, then its last row and its mark."""
        (block, mark), kept, columns = marked, cache(partial(self._kept, *marked)), {}
        for name in names:
            values, unreadable = self._read(block, name, mark)
            columns[name] = values if name in labels else decoded(values)
            if unreadable is not None and (row := pc.index(pc.and_(unreadable, kept()), True).as_py()) >= 0:
                text = str(block[name][row]).strip()
                reason = why_no_number(text, mark) if name in self._numbers else ambiguous_date(text)
                raise self._error(block[row:], name, reason)
        return pa.record_batch(columns), (block[-1:], mark)

    def _read(self, block: pa.RecordBatch, name: str, mark: str) -> tuple[pa.Array, pa.BooleanArray | None]:
        """A column's values, and which of its cells are unreadable."""
        if name in self._survey.numbers:
            return to_numbers(block[name], mark, self._survey.missing_numbers)
        return self._survey.to_labels(name, block[name])

    def _kept(self, block: pa.RecordBatch, mark: str) -> pa.BooleanArray:
        """False where `where` surely drops a row."""
        roles = self._survey.roles
        schema = pa.schema(self.schema.field(name) for name in roles.filtered if name in self.header.names)
        if not (roles.may_keep and schema):
            return pa.repeat(True, len(block))
        columns = [decoded(self._read(block, name, mark)[0]) for name in schema.names]
        return roles.may_keep(pa.record_batch(columns, schema=schema)).fill_null(True)

    def _refuse_totals(self, last: pa.RecordBatch, mark: str) -> None:
        """A spreadsheet's row of totals would pass for one more forecast."""
        cells = {name: str(last[place][0]).strip() for place, name in enumerate(self.header.names)}
        words = [name for name in cells.keys() - self._numbers if not _BLANK_OR_NUMBER.fullmatch(cells[name])]
        if len(words) != 1 or not _TOTAL.fullmatch(cells[words[0]]) or self._kept(last, mark).false_count:
            return
        totals = np.array([self._read(last, name, mark)[0].to_numpy(False)[0] for name in self._numbers])
        sums = np.zeros(len(totals))
        for block in self._blocks():
            sums += [np.nansum(self._read(block, name, mark)[0].to_numpy(False)) for name in self._numbers]
        given = np.isfinite(totals)
        if given.any() and np.allclose(sums[given], 2 * totals[given], rtol=1e-3):  # totals are often rounded
            raise self._error(last, words[0], "this row holds the totals of those above; remove it")

    def _error(self, rows: pa.RecordBatch, column: str, reason: str) -> ValueError:
        return ValueError(f"{self.path}, line {rows[LINE][0]}, column {column!r}: {reason}")
