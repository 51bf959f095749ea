"""A summary as a Parquet file: its table, for any reader, and one more column with the mergeable state."""

import base64
import json
import math
from dataclasses import asdict
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow.fs import FileType

from fastscore.scoring.pooled import Pooled
from fastscore.summaries.layout import Layout
from fastscore.summaries.tabulation import SortedTotals, count
from fastscore.summaries.totals import COUNT_FIELDS, CROSSING, Totals
from fastscore.system.locations import Location, PathOrUri, locate

FORMAT_VERSION = 2  # format 1 lacks pooled scores, scaling and transforms, and is written where it will do
_METADATA_KEY = b"fastscore.summary"
_STATE = "_fastscore_state"  # a group's weights, moments and histogram, end to end
_CROSSING = "_fastscore_crossing"  # there only if some forecast crosses
_MOST_ROW_GROUPS = 8  # the state is copied for one at a time


def save(
    layout: Layout, totals: SortedTotals, table: pa.Table, ledger: frozenset[str], path: PathOrUri
) -> None:
    target = locate(path)
    if target.info().type != FileType.NotFound and _description(target) is None:
        raise FileExistsError(f"{target} exists and is not a saved summary, so it is left as it is")
    # Parquet changes some types, such as timestamps in seconds.
    key_schema = base64.b64encode(totals.keys.schema.serialize()).decode()
    version = FORMAT_VERSION if layout.pooled or layout.scaled_by or layout.transform else 1
    description = json.dumps(
        {"version": version, **asdict(layout), "key_schema": key_schema, "ledger": sorted(ledger)}
    )
    if (crossing := totals.gathered(partial(count, CROSSING))).any():
        table = table.append_column(_CROSSING, pa.array(crossing))
    kind = pa.list_(pa.float64(), _state(totals.chunks[0]).shape[1])
    schema = table.schema.append(pa.field(_STATE, kind)).with_metadata({_METADATA_KEY: description})
    step = max(1, math.ceil(len(table) / min(len(totals.chunks), _MOST_ROW_GROUPS)))
    with (
        target.at(target.identity).replacing() as handle,
        pq.ParquetWriter(handle, schema, write_page_checksum=True) as writer,
    ):
        for start in range(0, len(table), step):
            state = totals.gathered(_state, range(len(table))[start : start + step])
            column = pa.FixedSizeListArray.from_arrays(state.ravel(), state.shape[1])
            writer.write_table(table.slice(start, step).append_column(_STATE, column))


def _state(totals: Totals) -> np.ndarray:
    return np.hstack([array.reshape(len(totals), math.prod(array.shape[1:])) for array in totals.arrays[1:]])


def load(path: PathOrUri) -> tuple[Layout, Totals, frozenset[str]]:
    source = locate(path)
    description = _description(source)
    if description is None:
        raise ValueError(f"{source} is not a whole file written by Summary.save")
    if description["version"] not in range(1, FORMAT_VERSION + 1):
        raise ValueError(
            f"{source} has summary format {description['version']}, but this fastscore reads "
            f"formats up to {FORMAT_VERSION}: upgrade fastscore"
        )
    if "key_schema" not in description:
        raise ValueError(f"{source} is marked as summary format {description['version']}, but is none")
    by, scores = tuple(description["by"]), tuple(description["scores"])
    scale = description.get("scaled_by"), description.get("transform")
    pooled = {name: Pooled(*parts) for name, parts in description.get("pooled", {}).items()}
    layout = Layout(by, scores, description["bins"], description["weighted"], *scale, pooled)
    try:
        with pq.ParquetFile(
            source.path, filesystem=source.filesystem, page_checksum_verification=True
        ) as file:
            table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"cannot read {source}: {error}") from error

    schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(description["key_schema"])))
    batch = pa.record_batch([table[name].combine_chunks() for name in by], names=list(by)).cast(schema)
    totals = Totals.zeros(batch, len(layout.terms), layout.bins)
    totals.counts[:, :CROSSING] = np.column_stack([table[name].to_numpy() for name in COUNT_FIELDS])
    if _CROSSING in table.column_names:
        totals.counts[:, CROSSING] = table[_CROSSING].to_numpy()
    widths = [int(np.prod(array.shape[1:])) for array in totals.arrays[1:]]
    state = table[_STATE].combine_chunks().flatten().to_numpy().reshape(len(totals), sum(widths))
    for array, values in zip(totals.arrays[1:], np.hsplit(state, np.cumsum(widths[:-1])), strict=True):
        array[:] = values.reshape(array.shape)
    return layout, totals, frozenset(description.get("ledger", ()))


def _description(file: Location) -> dict | None:
    with file.filesystem.open_input_file(file.path) as handle:
        try:
            metadata = pq.read_schema(handle).metadata or {}
        except (pa.ArrowException, OSError):
            return None
    return json.loads(metadata[_METADATA_KEY]) if _METADATA_KEY in metadata else None
