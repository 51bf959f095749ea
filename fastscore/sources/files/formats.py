"""Which files of a folder hold data, and in which format."""

import re
from pathlib import PurePosixPath

from fastscore.sources.files import ipc
from fastscore.sources.files.contents import Format, naming
from fastscore.sources.files.csv.text import ARCHIVES, COMPRESSIONS
from fastscore.system.locations import Location

_BY_SUFFIX: dict[str, Format] = {
    **dict.fromkeys((".parquet", ".parq", ".pq"), "parquet"),
    **dict.fromkeys((".arrow", ".arrows", ".feather", ".ipc"), "ipc"),
    **dict.fromkeys((".csv", ".tsv"), "csv"),
}
_CODECS = (*COMPRESSIONS, ".snappy", ".brotli")  # as in df.parquet.gzip, which is Parquet all the same
_BY_MAGIC: dict[bytes, Format] = {b"PAR1": "parquet", ipc.MAGIC: "ipc"}
_FOREIGN_MAGIC = {b"ORC": "an ORC", b"Obj\x01": "an Avro"}
# Copies, files still in transit, and what is written for people.
_NO_DATA = re.compile(
    r"(~|\.(bak|backup|old|orig|tmp|temp|part|partial|inprogress|crc|md|rst|ya?ml|html?|pdf|png))$"
)
# Spark's and Hive's names for a table's files, and formats that hold nothing but rows.
_SURELY_DATA = re.compile(r"^(part-\d|\d{6}_\d)|\.(orc|avro|jsonl|ndjson)(\.\w+)?$")


def format_of(file: Location, is_named: bool) -> Format | None:
    """None for a file that holds no data, such as a README. One that `is_named` outright always does."""
    name = PurePosixPath(file.name.lower())
    inner = _BY_SUFFIX.get(PurePosixPath(name.stem).suffix)
    if name.suffix in _BY_SUFFIX:
        return _BY_SUFFIX[name.suffix]
    if (inner == "csv" and name.suffix in (*COMPRESSIONS, *ARCHIVES)) or (
        inner == "parquet" and name.suffix in _CODECS
    ):
        return inner
    if _NO_DATA.search(name.name) and not is_named:
        return None
    with naming(file), file.filesystem.open_input_file(file.path) as handle:
        start = handle.read(8)
    found = next((format for magic, format in _BY_MAGIC.items() if start.startswith(magic)), None)
    foreign = next((kind for magic, kind in _FOREIGN_MAGIC.items() if start.startswith(magic)), None)
    if found and inner and not is_named:
        raise ValueError(
            f"{file} may be data or a copy of some: name it outright, or move it out of the folder"
        )
    if not found and start and _SURELY_DATA.search(name.name) and (foreign or not is_named):
        raise ValueError(
            f"cannot read {file}: it is {foreign or 'a data'} file, but not Parquet, Arrow or named as CSV. "
            "Convert it, or pick the other files with a glob"
        )
    return found or ("csv" if is_named else None)
