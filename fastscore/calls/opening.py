"""Any supported kind of data as a `Source`."""

from typing import Any

from fastscore.engines import open_engine
from fastscore.sources.csv.roles import ColumnRoles
from fastscore.sources.opening import open_local
from fastscore.sources.source import Source


def open_data(data: Any, wanted: ColumnRoles) -> Source:
    return open_engine(data, wanted) or open_local(data, wanted)
