"""The units in which local data is read and written."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import pyarrow as pa

from fastscore.columns.origin import Origin

Located = tuple[pa.RecordBatch, Origin]


@dataclass(frozen=True)
class Listing:
    """All the files of a data set."""

    scope: str  # the folders, globs or files that were asked for
    locations: Mapping[str, str]  # where each `Part.name` lies, however it was reached


@dataclass(frozen=True)
class Part:
    """An input file, as the unit in which output is written and resumed."""

    name: str  # its path below the data set's root, partition folders included
    stamp: str  # changes whenever its rows may have changed
    position: int  # of its first row in the whole input
    partition_columns: frozenset[str]
    is_independent: bool  # its pieces hold no rows until they are read


@dataclass(frozen=True)
class Piece:
    """Consecutive rows that one thread reads, independently of the other pieces."""

    read: Callable[[], Iterable[Located]]
    part: Part | None = None
