"""Which reader opens which file."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import PurePath

from pyarrow.fs import FileSystem

from fastscore.sources import ipc
from fastscore.sources.csv.file import open_csv
from fastscore.sources.csv.roles import ColumnRoles
from fastscore.sources.csv.text import ARCHIVES, COMPRESSIONS
from fastscore.sources.file import DataFile, naming
from fastscore.sources.parquet import ParquetFile

# Opens all of a data set's files of one format together, so that they can agree on their types.
Format = Callable[[Sequence[str], FileSystem, ColumnRoles], Sequence[DataFile]]


def _open_each(
    reader: type[DataFile], paths: Sequence[str], filesystem: FileSystem, wanted: ColumnRoles
) -> list[DataFile]:
    return [reader(path, filesystem, wanted) for path in paths]


PARQUET: Format = partial(_open_each, ParquetFile)
IPC: Format = partial(_open_each, ipc.IpcFile)
CSV: Format = open_csv

_BY_SUFFIX = {
    **dict.fromkeys((".parquet", ".parq", ".pq"), PARQUET),
    **dict.fromkeys((".arrow", ".arrows", ".feather", ".ipc"), IPC),
    **dict.fromkeys((".csv", ".tsv"), CSV),
}
_CODECS = (*COMPRESSIONS, ".snappy", ".brotli")  # as in df.parquet.gzip, which is Parquet all the same
_BY_MAGIC = {b"PAR1": PARQUET, ipc.MAGIC: IPC}


def format_by_name(path: str) -> Format | None:
    name = PurePath(path.lower())
    inner = _BY_SUFFIX.get(PurePath(name.stem).suffix)
    if inner is CSV and name.suffix in (*COMPRESSIONS, *ARCHIVES):
        return CSV
    if inner is PARQUET and name.suffix in _CODECS:
        return PARQUET
    return _BY_SUFFIX.get(name.suffix)


def format_by_content(path: str) -> Format | None:
    with naming(path), open(path, "rb") as handle:
        start = handle.read(8)
    return next((format for magic, format in _BY_MAGIC.items() if start.startswith(magic)), None)
