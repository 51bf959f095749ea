"""What a job reads from each column, which a CSV file cannot say for itself."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ColumnRoles:
    """What a job will read, for inputs such as CSV that carry no types of their own."""

    numbers: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    times: tuple[str, ...] = ()
    outcomes: tuple[str, ...] = ()  # outcomes that are text, where NA still means missing
    rest: bool = False  # the other columns are returned too
    missing: tuple[Any, ...] = ()  # sentinels that stand for a missing number
