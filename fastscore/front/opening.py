"""Any supported kind of data as a `Source`."""

from typing import Any

from fastscore.engines import open_engine
from fastscore.sources.opening import open_local
from fastscore.sources.source import Source, Wanted


def open_data(data: Any, wanted: Wanted) -> Source:
    return open_engine(data, wanted) or open_local(data, wanted)
