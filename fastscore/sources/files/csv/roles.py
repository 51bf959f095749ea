"""What a job reads from each column, which a CSV file cannot say for itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pyarrow as pa


@dataclass(frozen=True)
class ColumnRoles:
    """What a job will read, for inputs such as CSV that carry no types of their own."""

    numbers: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    times: tuple[str, ...] = ()
    outcomes: tuple[str, ...] = ()  # outcomes that are text, where NA still means missing
    filtered: tuple[str, ...] = ()  # what `where` reads; a label, unless it has another role
    # Given a file's `filtered` columns, with null for an unreadable number: false in rows surely dropped.
    may_keep: Callable[[pa.RecordBatch], pa.BooleanArray] | None = None
    rest: bool = False  # the other columns are returned too
    missing: tuple[Any, ...] = ()  # sentinels that stand for a missing number
    threads: int | None = None

    @property
    def named(self) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys((*self.numbers, *self.labels, *self.filtered, *self.times, *self.outcomes))
        )
