"""Spark DataFrames, through `mapInArrow`. Only the DataFrame API is used, so Spark Connect works too.

Spark matches a task's columns by position and never casts them, so both sides take their schema from here.
Columns travel under numbered names: `mapInArrow` would read the dot in "q0.5" as a struct's field.
"""

import gc
import pickle
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial, reduce
from typing import Any, Self

import pyarrow as pa
from pyspark import TaskContext
from pyspark.errors import PySparkException
from pyspark.sql import functions
from pyspark.sql.types import StructField, StructType

from fastscore.columns.arrays import decoded
from fastscore.engines.engine import EngineSource
from fastscore.engines.spark_types import arrow_zone, as_arrow, as_spark
from fastscore.engines.tasks import Task, folded
from fastscore.errors import InvalidForecast
from fastscore.sources.batching import resized
from fastscore.sources.source import Partial
from fastscore.sources.steps import with_added
from fastscore.where.conditions import Condition, library_test

Batches = Iterator[pa.RecordBatch]
Work = Callable[[Batches], Batches]

_RESULTS = pa.schema([("partition", pa.int64()), ("result", pa.binary())])
# The last line of a worker's traceback, which is all that Spark keeps of an exception.
_BAD_INPUT = re.compile(r"^(ValueError|fastscore\.errors\.InvalidForecast): (.+(?:\n\S.*)*)", re.MULTILINE)


class SparkSource(EngineSource):
    writer = ".write.parquet(path)"

    def __init__(self, frame: Any) -> None:
        self._settings = frame.sparkSession.conf
        self._zone = arrow_zone(self._settings.get("spark.sql.session.timeZone"))
        self._fields = frame.schema.fields
        self._by_name = {field.name: field for field in self._fields}
        schema = pa.schema([(field.name, self._arrow_type(field)) for field in self._fields])
        super().__init__(_numbered(frame), schema)

    def _check_stored(self, columns: Sequence[str]) -> None:
        super()._check_stored(columns)
        for field in map(self._by_name.__getitem__, columns if self._is_callers else ()):
            kind = field.dataType.simpleString()
            if kind == "vector":
                raise ValueError(
                    f"column {field.name!r} holds ML vectors: "
                    "make them arrays with pyspark.ml.functions.vector_to_array"
                )
            if kind != "void" and self.stored.field(field.name).type == pa.null():
                raise ValueError(f"column {field.name!r} is of type {kind}, which Arrow lacks: cast it")

    def _skipping_files(self, condition: Condition) -> Any:
        test = condition.pushdown(self.stored, self._translated)
        return self.frame if test is None else self.frame.where(test)

    def _translated(self, column: str, operator: str, values: pa.Array, form: str | None) -> Any:
        kind = self._by_name[column].dataType
        if "collate" in kind.simpleString() or pa.types.is_duration(values.type):
            return None
        if getattr(values.type, "tz", None):
            values = values.cast(pa.timestamp("us", "UTC"))
        # As text, so that no zone of the driver's and no rounding comes between.
        literals = [functions.lit(text).cast(kind) for text in values.sort().cast(pa.string()).to_pylist()]
        stored = functions.col(_name(self.stored.get_field_index(column)))
        test = library_test(stored, operator, literals)
        return test if form is None else test | ~stored.rlike(f"^(?:{form})$")

    def _shuffled(self, frame: Any) -> Any:
        last = frame.columns[-1]
        return frame.repartition(last).sortWithinPartitions(last)

    def _joined(self, frame: Any, other: Self, keys: Sequence[str], value: str) -> Any:
        theirs, _ = other._as_frame([*keys, value])
        *on, last = theirs.columns
        extremes = theirs.groupBy(on).agg(functions.min(last), functions.max(last))
        return _numbered(frame.join(extremes.toDF(*on, "least", "greatest"), on, "left"))

    def _stacked(self, frames: Sequence[Any]) -> Any:
        return reduce(lambda first, second: first.union(second), frames)

    def _reduced(self, task: Task, merge: Callable[[Partial, Partial], Partial]) -> list[Partial]:
        work = partial(_pickled_results, task, merge)
        results = self._read(task).mapInArrow(work, "partition long, result binary")
        with _errors_restored():
            rows = sorted(results.collect(), key=lambda row: row.partition)
        return folded(merge, (pickle.loads(row.result) for row in rows))

    def _extended(self, task: Task) -> Any:
        new = [self._spark_field(field) for field in self.added]
        work = partial(_extended_batches, task, self._places(task), list(map(self._arrow_type, new)))
        return self._mapped(self.frame, work, [*self._fields, *new], for_caller=True)

    def _replaced(self, task: Task, schema: pa.Schema, for_caller: bool) -> Any:
        fields = [self._spark_field(field) for field in schema]
        work = partial(_replaced_batches, task, list(map(self._arrow_type, fields)))
        return self._mapped(self._read(task), work, fields, for_caller)

    def _places(self, task: Task) -> list[int]:
        return [self.frame_schema.get_field_index(name) for name in task.reads.names]

    def _read(self, task: Task) -> Any:
        return self.frame.select(*map(_name, self._places(task)))

    def _arrow_type(self, field: StructField) -> pa.DataType:
        return as_arrow(field.dataType, self._zone)

    def _spark_field(self, field: pa.Field) -> StructField:
        """A column that passes through keeps what Arrow's type does not say, such as being a variant."""
        old = self._by_name.get(field.name)
        if old and self._arrow_type(old) == field.type:
            return StructField(old.name, old.dataType, True, old.metadata)
        return StructField(field.name, as_spark(field.type))

    def _mapped(self, frame: Any, work: Work, fields: Sequence[StructField], for_caller: bool) -> Any:
        numbered = [
            StructField(_name(place), field.dataType, field.nullable, field.metadata)
            for place, field in enumerate(fields)
        ]
        result = frame.mapInArrow(work, StructType(numbered))
        if not for_caller:
            return result
        names = [field.name for field in fields]
        folded_names = {name.lower(): name for name in self._by_name}
        for new in names:
            old = folded_names.get(new.lower())
            if old and new not in self._by_name and self._settings.get("spark.sql.caseSensitive") != "true":
                raise ValueError(f"Spark cannot tell the new column {new!r} from {old!r}: rename that one")
        return result.toDF(*names)


def _name(place: int) -> str:
    return f"c{place}"


def _numbered(frame: Any) -> Any:
    return frame.toDF(*map(_name, range(len(frame.columns))))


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


def _run(task: Task, batches: Iterable[pa.RecordBatch]) -> Iterator[Any]:
    names, types = task.reads.names, task.reads.types

    def typed(batch: pa.RecordBatch) -> pa.RecordBatch:
        return pa.RecordBatch.from_arrays(_cast(batch, types), names)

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


def _pickled_results(task: Task, merge: Callable[[Partial, Partial], Partial], batches: Batches) -> Batches:
    for result in folded(merge, _run(task, resized(batches))):
        yield pa.record_batch([[TaskContext.get().partitionId()], [pickle.dumps(result)]], schema=_RESULTS)


def _replaced_batches(task: Task, sent: Sequence[pa.DataType], batches: Batches) -> Batches:
    for batch in _run(task, resized(batches)):
        yield pa.RecordBatch.from_arrays(_cast(batch, sent), [*map(_name, range(len(sent)))])


def _extended_batches(
    task: Task, places: Sequence[int], sent: Sequence[pa.DataType], batches: Batches
) -> Batches:
    waiting: deque[pa.RecordBatch] = deque()

    def read() -> Batches:
        for batch in filter(len, batches):
            waiting.append(batch)
            yield batch.select(places)

    for added, origin in _run(task, read()):
        stored = waiting.popleft()
        names = [_name(stored.num_columns + place) for place in range(len(sent))]
        yield with_added(stored, pa.RecordBatch.from_arrays(_cast(added, sent), names), origin)
