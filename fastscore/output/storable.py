"""The types in which rows are written, so that Spark, DuckDB, polars and pandas read the same table back."""

import json
from collections.abc import Mapping

import pyarrow as pa

from fastscore.columns.arrays import decoded
from fastscore.columns.origin import Origin
from fastscore.columns.types import key_type
from fastscore.sources.files.reader import Files
from fastscore.sources.local import LocalSource

_PANDAS, _SPARK = b"pandas", b"org.apache.spark.sql.parquet.row.metadata"
_SPARK_NAMES = {
    **{pa.int8(): "byte", pa.int16(): "short", pa.int32(): "integer", pa.int64(): "long"},
    **{pa.float32(): "float", pa.float64(): "double", pa.bool_(): "boolean", pa.string(): "string"},
}


def check_storable(source: LocalSource) -> None:
    """Refuse, before any work, the columns that a reader could not get back."""
    spellings = {name.casefold(): name for name in source.stored.names}
    for name in source.added.names:
        if (old := spellings.get(name.casefold())) is not None:
            raise ValueError(
                f"Spark and DuckDB could not tell the new column {name!r} from {old!r}: rename that one, "
                f"or name the score otherwise, as in scores={{'new_{name}': '{name}'}}"
            )
    opened = source.origin.opened if isinstance(source.origin, Files) else ()
    intervals = {name for one in opened for name in one.contents.intervals}
    for field in source.returned:
        if field.name in intervals or any(map(pa.types.is_interval, _within(field.type))):
            raise ValueError(
                f"column {field.name!r} holds intervals, which Arrow cannot write to Parquet: "
                "make it a number, such as epoch(...) in DuckDB"
            )


def storable_schema(source: LocalSource, threads: int | None) -> pa.Schema:
    """Spark cannot read nanoseconds, so they become microseconds wherever no row loses a digit."""
    fields = {field.name: field.with_type(_decodable(field.type)) for field in source.returned}
    if fine := [name for name, field in fields.items() if _in_microseconds(field.type) != field.type]:
        fine = source.reduce(fine, _whole_microseconds, _both, threads=threads)
    return pa.schema(
        [f.with_type(_in_microseconds(f.type)) if name in fine else f for name, f in fields.items()]
    )


def has_nanoseconds(schema: pa.Schema) -> bool:
    return any(_in_microseconds(kind) != kind for kind in schema.types)


def with_type_notes(schema: pa.Schema, notes: Mapping[bytes, bytes]) -> pa.Schema:
    """pandas' nullable integers and Spark's intervals and variants are known only from the footer's notes."""
    kept = {}
    if _PANDAS in notes:
        given, names = json.loads(notes[_PANDAS]), set(schema.names)
        # An index is an ordinary column here, and the rows may be other ones.
        columns = [one for one in given["columns"] if one["name"] == one.get("field_name") in names]
        kept[_PANDAS] = json.dumps({**given, "columns": columns, "index_columns": [], "column_indexes": []})
    if _SPARK in notes:
        known = {field["name"]: field for field in json.loads(notes[_SPARK])["fields"]}
        fields = [known.get(field.name) or _spark_field(field) for field in schema]
        if all(fields):  # Spark would see no column that the note lacks
            kept[_SPARK] = json.dumps({"type": "struct", "fields": fields})
    return schema.with_metadata(kept)


def as_stored(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    pairs = zip(batch.select(schema.names).columns, schema.types, strict=True)
    return pa.record_batch(
        [one if one.type == kind else decoded(one).cast(kind) for one, kind in pairs], schema=schema
    )


def _spark_field(field: pa.Field) -> dict | None:
    name = _SPARK_NAMES.get(key_type(field.type))
    return {"name": field.name, "type": name, "nullable": True, "metadata": {}} if name else None


def _within(kind: pa.DataType) -> list[pa.DataType]:
    return [kind, *(inner for place in range(kind.num_fields) for inner in _within(kind.field(place).type))]


def _decodable(kind: pa.DataType) -> pa.DataType:
    """Parquet takes neither runs nor views, and Arrow's older readers no dictionary of large text."""
    is_coded_view = pa.types.is_dictionary(kind) and kind.value_type != key_type(kind)
    is_view = kind in (pa.string_view(), pa.binary_view())
    return key_type(kind) if pa.types.is_run_end_encoded(kind) or is_coded_view or is_view else kind


def _in_microseconds(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_timestamp(kind) and kind.unit == "ns":
        return pa.timestamp("us", kind.tz)
    fields = [kind.field(place) for place in range(kind.num_fields)]
    changed = [field.with_type(_in_microseconds(field.type)) for field in fields]
    if changed == fields or pa.types.is_map(kind):
        return kind
    return pa.struct(changed) if pa.types.is_struct(kind) else pa.large_list(changed[0])


def _whole_microseconds(batch: pa.RecordBatch, origin: Origin) -> list[str]:
    def fits(column: pa.Array) -> bool:
        try:
            decoded(column).cast(_in_microseconds(_decodable(column.type)))
        except pa.ArrowInvalid:
            return False
        return True

    return [name for name in batch.schema.names if fits(batch[name])]


def _both(earlier: list[str], later: list[str]) -> list[str]:
    return [name for name in earlier if name in later]
