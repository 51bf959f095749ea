"""A summary's table as an xarray Dataset, with a dimension for each group column."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import xarray as xr

from fastscore.columns.grouping import group_rows
from fastscore.columns.keys import sort_order
from fastscore.summaries.layout import HISTOGRAM
from fastscore.summaries.totals import COUNT_FIELDS, MOST_GROUPS

BIN = "pit_bin"


def as_dataset(table: pa.Table, by: Sequence[str], bins: int) -> xr.Dataset:
    coords: dict[str, Any] = {}
    cells = np.zeros(len(table), np.int64)
    for name in by:
        groups = group_rows(pa.record_batch([table[name].combine_chunks()], [name]), [name])
        order = sort_order(groups.keys)
        coords[name] = groups.keys[name].take(order).to_numpy(zero_copy_only=False)
        cells = cells * len(order) + np.argsort(order)[groups.numbers(len(table))]
    shape = tuple(map(len, coords.values()))
    if math.prod(shape) > MOST_GROUPS:
        raise ValueError(
            f"the values of {', '.join(by)} make {math.prod(shape):,} combinations, of which {len(table):,} "
            f"are groups. A Dataset holds up to {MOST_GROUPS:,}: use .table"
        )

    def spread(values: np.ndarray, places: np.ndarray, absent: float) -> np.ndarray:
        dense = np.full((math.prod(shape), *values.shape[1:]), absent, values.dtype)
        dense[places] = values
        return dense.reshape(shape + values.shape[1:])

    variables = {
        name: (tuple(by), spread(table[name].to_numpy(), cells, 0 if name in COUNT_FIELDS else np.nan))
        for name in table.column_names[len(by) : len(table.columns) - bool(bins)]
    }
    if bins:
        if BIN in table.column_names:
            raise ValueError(f"{BIN!r} is the dimension of the PIT histogram: rename that column")
        histograms = table[HISTOGRAM].combine_chunks()
        shares = histograms.flatten().to_numpy().reshape(-1, bins)
        variables[HISTOGRAM] = ((*by, BIN), spread(shares, cells[np.asarray(histograms.is_valid())], np.nan))
        coords[BIN] = (np.arange(bins) + 0.5) / bins
    return xr.Dataset(variables, coords)
