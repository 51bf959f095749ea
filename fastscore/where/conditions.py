"""A condition as a tree of comparisons, and as the expression that a library evaluates.

As in SQL, a missing value passes no test but `is null`. Negations are carried down to the comparisons, so
any part may be taken as true where a reader cannot judge it.
"""

from __future__ import annotations

import itertools
import operator
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
from pyarrow import acero
from pyarrow.fs import LocalFileSystem

from fastscore.columns.arrays import plain
from fastscore.columns.dates import date_order, iso_dates
from fastscore.columns.grouping import group_rows
from fastscore.columns.matching import as_compared
from fastscore.columns.schemas import empty_batch
from fastscore.columns.types import is_text, is_time, plain_type, shared_type
from fastscore.columns.values import is_blank, is_missing, show
from fastscore.where.words import as_stored, comparing, plain_form

ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_OPPOSITES = {"in": "not in", "is null": "is not null", "<": ">=", ">": "<="}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}
_UNKNOWN = pc.scalar(pa.scalar(None, pa.bool_()))
_MOST_EQUALITIES = 32  # a longer list is pushed down as its range

# Makes a library's test of a stored column against values of its type, or None if it has none.
# The operator is "in", "not in" or an ordering. If a pattern comes last, text of any other form must pass.
Translation = Callable[[str, str, pa.Array, str | None], Any]


class Operands:
    """The arrays that an expression reads: a batch's columns, in the types in which they are compared."""

    def __init__(self, batch: pa.RecordBatch, nulls_are_unknown: bool = False) -> None:
        self.batch, self.nulls_are_unknown = batch, nulls_are_unknown
        self.arrays: dict[str, pa.Array] = {"": pa.nulls(len(batch))}

    def field(self, array: pa.Array) -> pc.Expression:
        self.arrays[name := f"\0{len(self.arrays)}"] = array
        return pc.field(name)

    def evaluate(self, expression: pc.Expression) -> pa.BooleanArray:
        plan = [
            acero.Declaration("table_source", acero.TableSourceNodeOptions(pa.table(self.arrays))),
            acero.Declaration("project", acero.ProjectNodeOptions([expression])),
        ]
        return acero.Declaration.from_sequence(plan).to_table(use_threads=False)[0].combine_chunks()


class Condition(ABC):
    @property
    @abstractmethod
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads."""

    @abstractmethod
    def negated(self) -> Condition: ...

    @abstractmethod
    def expression(self, operands: Operands) -> pc.Expression:
        """Null where the answer is unknown: a column is absent, or text that should be a time is none."""

    def pushdown(self, schema: pa.Schema, translate: Translation) -> Any:
        """A library's test that every row passes which passes this one; None if there is no such test."""
        return None

    def leaves(self) -> Iterator[Condition]:
        yield self

    def with_iso_dates(self, schema: pa.Schema) -> Condition:
        """With words such as 01/02/2020 read in the order that a CSV file's column was found to have."""
        return self

    def check(self, schema: pa.Schema, names: Collection[str]) -> None:
        """Refuse values of the wrong type for `schema`, and bare words that are among the data's `names`."""
        for leaf in self.leaves():
            for word in leaf.words if isinstance(leaf, Comparison) and leaf.is_bare else ():
                if word in names and not re.fullmatch(r"[-+.\d]+", word):
                    raise ValueError(
                        f"where: {word} is also a column's name. Write '{word}' for the text, "
                        f"or col({word}) for the column"
                    )
        self.holds(empty_batch(schema))

    def holds(self, batch: pa.RecordBatch) -> pa.BooleanArray:
        """Which rows pass. A cell that cannot be compared is an error only if the answer depends on it."""
        kinds = [plain_type(batch[name].type) for name in self.columns]
        codes = None
        if any(map(is_text, kinds)) and not any(pa.types.is_floating(k) or k.num_fields for k in kinds):
            groups = group_rows(batch, self.columns)  # labels repeat, and text is slow to convert
            batch, codes = groups.keys, groups.numbers(len(batch))
        held = self._evaluate(Operands(batch))
        if held.null_count:
            row = batch.slice(pc.index(held.is_null(), True).as_py(), 1)
            name = next(leaf for leaf in self.leaves() if leaf._evaluate(Operands(row)).null_count).columns[0]
            raise ValueError(f"where: {show(row[name][0])} in column {name!r} is no YYYY-MM-DD date")
        return held if codes is None else held.take(codes)

    def may_hold(self, batch: pa.RecordBatch, nulls_are_unknown: bool = False) -> pa.BooleanArray:
        """False where a row surely fails, although columns are absent or numbers could not be read."""
        return self._evaluate(Operands(batch, nulls_are_unknown)).fill_null(True)

    def may_hold_in(self, partitions: pa.RecordBatch, schema: pa.Schema) -> list[bool]:
        """Which files may hold a row that passes, given a row of partition values for each."""
        possible = self.may_hold(partitions).to_pylist()
        if (expression := self.pushdown(schema, arrow_translation)) is None or not any(
            isinstance(leaf, ArrowCondition) for leaf in self.leaves()
        ):
            return possible
        # Only Arrow can take one of its own expressions apart.
        known = [
            _balanced(
                operator.and_, [_is_value(name, partitions[name][row]) for name in partitions.schema.names]
            )
            for row in range(len(partitions))
        ]
        numbers = list(map(str, range(len(known))))
        files = ds.FileSystemDataset.from_paths(
            numbers, schema, ds.ParquetFileFormat(), LocalFileSystem(), known
        )
        kept = {fragment.path for fragment in files.get_fragments(expression)}
        return [is_possible and number in kept for number, is_possible in zip(numbers, possible, strict=True)]

    def _evaluate(self, operands: Operands) -> pa.BooleanArray:
        return operands.evaluate(self.expression(operands))


@dataclass(frozen=True)
class Comparison(Condition):
    """A column against values, which are still the words that were written."""

    column: str
    operator: str  # in, not in, is null, is not null, or one of the orderings
    words: tuple[str, ...] = ()
    is_quoted: bool = False  # the words are text even if they look like numbers
    is_bare: bool = field(default=False, compare=False)  # they were written so that a column could be meant

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    def negated(self) -> Condition:
        return replace(self, operator=_OPPOSITES[self.operator])

    def expression(self, operands: Operands) -> pc.Expression:
        if operands.batch.schema.get_field_index(self.column) < 0:
            return _UNKNOWN
        column = plain(operands.batch[self.column])
        missing = is_missing(column)
        test, if_missing = pc.scalar(self.operator == "is not null"), pc.scalar(self.operator == "is null")
        if self.words and column.type != pa.null():
            convert, wanted = self._comparing(column.type)
            values = operands.field(convert(column))
            if self.operator not in ORDERINGS:
                test = values.isin(wanted) if self.operator == "in" else ~values.isin(wanted)
            elif is_text(column.type) and is_time(wanted.type):
                test, missing = ORDERINGS[self.operator](values, wanted[0]), is_blank(column)
            else:
                test = pc.coalesce(ORDERINGS[self.operator](values, wanted[0]), pc.scalar(False))
        if operands.nulls_are_unknown and column.type == pa.float64():
            if_missing = _UNKNOWN
        return pc.if_else(operands.field(missing), if_missing, test)

    def pushdown(self, schema: pa.Schema, translate: Translation) -> Any:
        # A test for null is never pushed down, since NaN and the values in `missing=` pass it too.
        if not self.words or schema.get_field_index(self.column) < 0:
            return None
        kind = plain_type(schema.field(self.column).type)
        if kind != pa.null() and (values := as_stored(*self._comparing(kind), kind)) is not None:
            return translate(self.column, self.operator, values, None)
        form = plain_form(self.words, self.operator in ORDERINGS) if kind == pa.string() else None
        return form and translate(self.column, self.operator, pa.array(self.words), form)

    def with_iso_dates(self, schema: pa.Schema) -> Condition:
        place = schema.get_field_index(self.column)
        if not self.words or place < 0 or not (order := date_order(schema.field(place))):
            return self
        return replace(self, words=tuple(iso_dates(pa.array(self.words), order).to_pylist()))

    def _comparing(self, kind: pa.DataType) -> tuple[Callable[[pa.Array], pa.Array], pa.Array]:
        return comparing(self.column, kind, self.words, self.is_quoted, self.operator in ORDERINGS)


@dataclass(frozen=True)
class ColumnComparison(Condition):
    """One column against another."""

    left: str
    operator: str
    right: str

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((self.left, self.right)))

    def negated(self) -> Condition:
        return replace(self, operator=_OPPOSITES[self.operator])

    def expression(self, operands: Operands) -> pc.Expression:
        if not set(self.columns).issubset(operands.batch.schema.names):
            return _UNKNOWN
        left, right = operands.batch[self.left], operands.batch[self.right]
        if (kind := shared_type(left.type, right.type)) is None:
            raise ValueError(
                f"where: cannot compare {self.left!r}, which is {left.type}, with {self.right!r}, "
                f"which is {right.type}"
            )
        compare = (ORDERINGS | {"in": operator.eq, "not in": operator.ne})[self.operator]
        test = compare(*(operands.field(as_compared(side, kind)) for side in (left, right)))
        return test if operands.nulls_are_unknown else pc.coalesce(test, pc.scalar(False))


@dataclass(frozen=True, eq=False)
class ArrowCondition(Condition):
    """The caller's own expression, which means what it does to Arrow."""

    given: pc.Expression

    @cached_property
    def columns(self) -> tuple[str, ...]:
        # An expression tells its fields only in its serialized form, where a struct's follow their number.
        _, (serialized,) = self.given.__reduce__()
        listed = pa.ipc.open_file(serialized).schema.to_string(truncate_metadata=False)
        references, names = iter(re.findall(r"^(nested_)?field_ref: '(.*)'$", listed, re.MULTILINE)), []
        for is_nested, name in references:
            path = [part for _, part in itertools.islice(references, int(name))] if is_nested else [name]
            names.append(path[0])
        return tuple(dict.fromkeys(names))

    def negated(self) -> Condition:
        return ArrowCondition(~self.given)

    def expression(self, operands: Operands) -> pc.Expression:
        if not set(self.columns).issubset(operands.batch.schema.names):
            return _UNKNOWN
        operands.arrays |= {name: plain(operands.batch[name]) for name in self.columns}
        try:
            pa.table(operands.arrays).slice(0, 0).filter(self.given)
        except pa.ArrowException as error:
            raise ValueError(f"where: cannot apply {self.given} to this data: {error}") from None
        return self.given if operands.nulls_are_unknown else pc.coalesce(self.given, pc.scalar(False))

    def pushdown(self, schema: pa.Schema, translate: Translation) -> Any:
        is_usable = translate is arrow_translation and set(self.columns).issubset(schema.names)
        # Statistics know nothing of NaN or of `missing=`, so they cannot judge a test that those pass.
        has_floats = is_usable and any(pa.types.is_floating(schema.field(n).type) for n in self.columns)
        unsafe = "is_null|is_valid|coalesce" + "|is_nan|is_finite|is_in|invert|!=" * has_floats
        return self.given if is_usable and not re.search(unsafe, str(self.given)) else None


@dataclass(frozen=True)
class Combination(Condition):
    parts: tuple[Condition, ...]
    needs_all: bool

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for part in self.parts for name in part.columns))

    def leaves(self) -> Iterator[Condition]:
        return (leaf for part in self.parts for leaf in part.leaves())

    def negated(self) -> Condition:
        return Combination(tuple(part.negated() for part in self.parts), not self.needs_all)

    def expression(self, operands: Operands) -> pc.Expression:
        return self._joined([part.expression(operands) for part in self.parts])

    def pushdown(self, schema: pa.Schema, translate: Translation) -> Any:
        tests = [test for part in self.parts if (test := part.pushdown(schema, translate)) is not None]
        return self._joined(tests) if tests and (self.needs_all or len(tests) == len(self.parts)) else None

    def with_iso_dates(self, schema: pa.Schema) -> Condition:
        return replace(self, parts=tuple(part.with_iso_dates(schema) for part in self.parts))

    def _joined(self, tests: Sequence[Any]) -> Any:
        return _balanced(operator.and_ if self.needs_all else operator.or_, tests)


def all_of(parts: Sequence[Condition]) -> Condition:
    return parts[0] if len(parts) == 1 else Combination(tuple(parts), needs_all=True)


def any_of(parts: Sequence[Condition]) -> Condition:
    return parts[0] if len(parts) == 1 else Combination(tuple(parts), needs_all=False)


def arrow_translation(column: str, operator: str, values: pa.Array, form: str | None) -> pc.Expression | None:
    return None if form else library_test(pc.field(column), operator, list(values.sort()))


def library_test(column: Any, operation: str, ascending: Sequence[Any]) -> Any:
    """A test of a column of Arrow or Spark, from the operators that both push down."""
    if operation in ORDERINGS:
        return ORDERINGS[operation](column, ascending[0])
    if operation == "not in":
        return _balanced(operator.and_, [column != value for value in ascending[:_MOST_EQUALITIES]])
    if len(ascending) > _MOST_EQUALITIES:
        return (column >= ascending[0]) & (column <= ascending[-1])
    return _balanced(operator.or_, [column == value for value in ascending])


def _is_value(name: str, value: pa.Scalar) -> pc.Expression:
    return pc.field(name) == value if value.is_valid else pc.field(name).is_null()


def _balanced(join: Callable[[Any, Any], Any], tests: Sequence[Any]) -> Any:
    """The tests joined as a shallow tree, since libraries walk theirs by recursion."""
    half = len(tests) // 2
    return join(_balanced(join, tests[:half]), _balanced(join, tests[half:])) if half else tests[0]
