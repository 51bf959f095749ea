"""Join two tables of any size on DuckDB, and keep the results on disk by the position of their rows."""

import bisect
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa

from fastscore.columns.origin import Located, Origin
from fastscore.sources.disk import spill
from fastscore.sources.disk.spool import Spool


def join_on_disk(
    ours: Iterable[Located], theirs: Iterable[pa.RecordBatch], schema: pa.Schema, threads: int | None
) -> Callable[[pa.RecordBatch, Origin], list[pa.Array]]:
    """A step's function that gives the least and greatest value which `theirs` has for each row's key.

    `schema` is that of `theirs`: the keys, and then the value. `ours` has just the keys.
    """
    *keys, last = (f"c{place}" for place in range(len(schema)))
    on = ", ".join(keys)
    sql = f"""
        SELECT {last}, least, greatest FROM ours
        JOIN (SELECT {on}, min({last}) AS least, max({last}) AS greatest FROM theirs GROUP BY ALL)
        USING ({on}) ORDER BY {last}
    """
    position, value = pa.field("position", pa.int64()), schema.field(-1)
    numbered = (batch.append_column(position, _positions(batch, origin)) for batch, origin in ours)
    tables = {"ours": (schema.set(len(keys), position), numbered), "theirs": (schema, theirs)}
    result = pa.schema([position, value, value])
    starts: list[int] = []

    def noting_starts() -> Iterator[pa.RecordBatch]:
        for batch in filter(len, spill.query(sql, tables, result, threads)):
            starts.append(batch[0][0].as_py())
            yield batch

    spool = Spool(noting_starts())

    def look_up(batch: pa.RecordBatch, origin: Origin) -> list[pa.Array]:
        sought = _positions(batch, origin)
        first, end = (bisect.bisect(starts, sought[at]) if len(batch) else 0 for at in (0, -1))
        if not end:
            return [pa.nulls(len(batch), value.type)] * 2
        near = pa.concat_batches([spool[number] for number in range(max(first - 1, 0), end)])
        found = near[0].to_numpy()
        places = np.minimum(np.searchsorted(found, sought), len(found) - 1)
        return near.take(pa.array(places, mask=found[places] != sought)).columns[1:]

    return look_up


def _positions(batch: pa.RecordBatch, origin: Origin) -> np.ndarray:
    return origin.offsets(len(batch)) + (origin.position or 0)
