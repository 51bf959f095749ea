"""Spark DataFrames, through `mapInArrow`. Only the DataFrame API is used, so Spark Connect works too.

Spark matches a task's columns by position and never casts them, so both sides take their schema from here.
Columns travel under numbered names: `mapInArrow` would read the dot in "q0.5" as a struct's field.
"""

import gc
import itertools
import pickle
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.errors import PySparkException, PySparkTypeError
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_type
from pyspark.sql.types import StructField, StructType

from fastscore.columns.arrays import decoded
from fastscore.columns.types import is_list, key_type, value_type
from fastscore.engines.engine import Engine
from fastscore.engines.tasks import Task, folded
from fastscore.errors import InvalidForecast
from fastscore.sources.batching import resized
from fastscore.sources.source import Partial

Batches = Iterator[pa.RecordBatch]
Work = Callable[[Batches], Batches]

_RESULTS = pa.schema([("partition", pa.int64()), ("result", pa.binary())])
# The last line of a worker's traceback, which is all that Spark keeps of an exception.
_BAD_INPUT = re.compile(r"^(ValueError|fastscore\.errors\.InvalidForecast): (.+(?:\n\S.*)*)", re.MULTILINE)


class SparkFrame(Engine):
    writer = ".write.parquet(path)"

    def __init__(self, frame: Any) -> None:
        self._zone = frame.sparkSession.conf.get("spark.sql.session.timeZone")
        self._given = frame.schema
        super().__init__(frame, pa.schema([(field.name, self._arrow_type(field)) for field in self._given]))

    def only_flagged(self, frame: Any, flag: str) -> Any:
        return frame.where(flag).drop(flag)

    def _arrow_type(self, field: StructField) -> pa.DataType:
        try:
            return to_arrow_type(field.dataType, timezone=self._zone)
        except PySparkTypeError:
            return pa.null()  # `_inspect` explains, should the column ever be read

    def _inspect(self, columns: Sequence[str]) -> None:
        for field in self._given:
            if field.name not in columns:
                continue
            kind = field.dataType.simpleString()
            if kind == "vector":
                raise ValueError(
                    f"column {field.name!r} holds ML vectors: "
                    "make them arrays with pyspark.ml.functions.vector_to_array"
                )
            if kind != "void" and self._arrow_type(field) == pa.null():
                raise ValueError(f"column {field.name!r} is of type {kind}, which Arrow lacks: cast it")

    def _collect(self, task: Task, merge: Callable[[Partial, Partial], Partial]) -> list[Partial]:
        work = partial(_pickled_results, task, self._read_schema(task))
        results = self._read(task).mapInArrow(work, "partition long, result binary")
        with _errors_restored():
            rows = sorted(results.collect(), key=lambda row: row.partition)
        return folded(merge, (pickle.loads(row.result) for row in rows))

    def _append(self, task: Task, added: pa.Schema) -> Any:
        new = [self._spark_field(field) for field in added]
        work = partial(_appended, task, self._read_schema(task), self._places(task), self._sent(new))
        return self._mapped(_numbered(self._frame), work, [*self._given, *new], for_caller=True)

    def _store(self, task: Task, schema: pa.Schema, for_caller: bool) -> Any:
        fields = [self._spark_field(field) for field in schema]
        work = partial(_replaced, task, self._read_schema(task), self._sent(fields))
        return self._mapped(self._read(task), work, fields, for_caller)

    def _shuffle(self, frame: Any) -> Any:
        last = frame.columns[-1]
        return frame.repartition(last).sortWithinPartitions(last)

    def _stack(self, first: Any, second: Any) -> Any:
        return first.union(second)

    def _places(self, task: Task) -> list[int]:
        return [self._stored.names.index(name) for name in task.columns]

    def _read_schema(self, task: Task) -> pa.Schema:
        return pa.schema([self._stored.field(place) for place in self._places(task)])

    def _read(self, task: Task) -> Any:
        return _numbered(self._frame).select(*map(_name, self._places(task)))

    def _spark_field(self, field: pa.Field) -> StructField:
        """A column that passes through keeps what Arrow's type does not say, such as being a variant."""
        for old in self._given:
            if old.name == field.name and self._arrow_type(old) == field.type:
                return StructField(old.name, old.dataType, True, old.metadata)
        return StructField(field.name, from_arrow_type(_for_spark(field.type)))

    def _sent(self, fields: Sequence[StructField]) -> list[pa.DataType]:
        return [self._arrow_type(field) for field in fields]

    def _mapped(self, frame: Any, work: Work, fields: Sequence[StructField], for_caller: bool) -> Any:
        numbered = [
            StructField(_name(place), field.dataType, field.nullable, field.metadata)
            for place, field in enumerate(fields)
        ]
        result = frame.mapInArrow(work, StructType(numbered))
        if not for_caller:
            return result
        names = [field.name for field in fields]
        for new, old in itertools.product(set(names) - set(self._given.names), self._given.names):
            if new.lower() == old.lower() and not self._is_case_sensitive():
                raise ValueError(f"Spark cannot tell the new column {new!r} from {old!r}: rename that one")
        return result.toDF(*names)

    def _is_case_sensitive(self) -> bool:
        return self._frame.sparkSession.conf.get("spark.sql.caseSensitive").lower() == "true"


def _name(place: int) -> str:
    return f"c{place}"


def _numbered(frame: Any) -> Any:
    return frame.toDF(*map(_name, range(len(frame.columns))))


def _for_spark(kind: pa.DataType) -> pa.DataType:
    """The nearest type that Spark has."""
    kind = value_type(kind)
    if is_list(kind):
        return pa.list_(_for_spark(kind.value_type))
    if pa.types.is_unsigned_integer(kind):
        return pa.decimal128(20, 0) if kind == pa.uint64() else pa.int64()
    return key_type(kind)


@contextmanager
def _errors_restored() -> Iterator[None]:
    """Raise a worker's complaint about the input as the error that it is on any other engine."""
    try:
        yield
    except PySparkException as error:
        found = _BAD_INPUT.findall(str(error))
        if not found:
            raise
        kind, message = found[-1]
        raise (ValueError if kind == "ValueError" else InvalidForecast)(message) from error


def _run(task: Task, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Iterator[Any]:
    def typed(batch: pa.RecordBatch) -> pa.RecordBatch:
        return pa.RecordBatch.from_arrays(_cast(batch, schema.types), schema.names)

    try:
        yield from task.run(map(typed, batches), TaskContext.get().partitionId())
    except ValueError as error:
        if type(error) in (ValueError, InvalidForecast):
            raise
        raise ValueError(str(error)) from error  # under a name that the driver knows
    _freeze_heap(len(sys.modules))


@cache
def _freeze_heap(modules: int) -> None:
    """Spark collects garbage after each task, which takes up to 0.15 s unless the libraries are set aside.

    This runs again only after more has been imported, so what it keeps from being freed is bounded.
    """
    gc.collect()
    gc.freeze()


def _cast(batch: pa.RecordBatch, types: Sequence[pa.DataType]) -> list[pa.Array]:
    pairs = zip(batch.columns, types, strict=True)
    return [column if column.type == kind else decoded(column).cast(kind) for column, kind in pairs]


def _pickled_results(task: Task, schema: pa.Schema, batches: Batches) -> Batches:
    for result in _run(task, schema, resized(batches)):
        yield pa.record_batch([[TaskContext.get().partitionId()], [pickle.dumps(result)]], schema=_RESULTS)


def _replaced(task: Task, schema: pa.Schema, sent: Sequence[pa.DataType], batches: Batches) -> Batches:
    for batch, _ in _run(task, schema, resized(batches)):
        yield pa.RecordBatch.from_arrays(_cast(batch, sent), [*map(_name, range(len(sent)))])


def _appended(
    task: Task, schema: pa.Schema, places: Sequence[int], sent: Sequence[pa.DataType], batches: Batches
) -> Batches:
    waiting: deque[pa.RecordBatch] = deque()

    def read() -> Batches:
        for batch in filter(len, batches):
            waiting.append(batch)
            yield batch.select(places)

    for added, _ in _run(task, schema, read()):
        batch = waiting.popleft()
        for column in _cast(added, sent):
            batch = batch.append_column(_name(batch.num_columns), column)
        yield batch
