"""`cell_area` on a table, whose rows are the cells of a grid."""

from functools import partial

import numpy as np
import pyarrow as pa

from fastscore.columns.arrays import to_float64
from fastscore.columns.origin import Origin
from fastscore.sources.grids.weights import areas
from fastscore.sources.source import Source
from fastscore.sources.steps import Step


def with_cell_areas(
    source: Source, unfiltered: Source, name: str, latitude: str, threads: int | None
) -> Source:
    """With the weights in the column `name`. A cell's bounds lie between the `unfiltered` latitudes."""
    latitudes = unfiltered.reduce([latitude], _distinct, np.union1d, threads=threads)
    lookup = partial(_looked_up, latitude, latitudes, np.append(areas(latitudes, latitude), np.nan))
    return source.with_step(Step((latitude,), pa.schema([(name, pa.float64())]), lookup))


def _distinct(batch: pa.RecordBatch, origin: Origin) -> np.ndarray:
    latitudes = to_float64(batch[0].unique())
    return np.unique(latitudes[~np.isnan(latitudes)])


def _looked_up(
    latitude: str, latitudes: np.ndarray, weights: np.ndarray, batch: pa.RecordBatch, origin: Origin
) -> list[pa.Array]:
    return [pa.array(weights[np.searchsorted(latitudes, to_float64(batch[latitude]))])]  # NaN sorts last
