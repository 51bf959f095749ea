"""A truth that fits in memory, joined to each batch by Arrow."""

import bisect
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastscore.columns.grouping import group_rows
from fastscore.columns.origin import Origin
from fastscore.sources.source import GREATEST, LEAST
from fastscore.tables.join_keys import JoinKey

_WORTH_NARROWING = 20_000  # rows of the truth


class Lookup:
    """A step's function: the LEAST and GREATEST outcome of each forecast. It is sent with every task."""

    def __init__(self, keys: Sequence[JoinKey], extremes: pa.RecordBatch) -> None:
        self._keys, self._extremes = keys, extremes
        self._names = [key.field.name for key in keys]

    def __call__(self, batch: pa.RecordBatch, origin: Origin) -> list[pa.Array]:
        groups = group_rows(batch, [key.ours for key in self._keys])
        sought = pa.table([key.of_forecasts(groups.keys[key.ours]) for key in self._keys], self._names)
        places = np.full(len(sought), -1)
        if len(rows := self._candidates(sought)):
            ours = sought.append_column("ours", [np.arange(len(sought))])
            keys = pa.table(self._extremes.select(self._names))
            theirs = (keys if len(rows) == len(keys) else keys.take(rows)).append_column("theirs", [rows])
            probed, hashed = sorted((ours, theirs), key=len, reverse=True)
            pairs = probed.join(hashed, self._names, join_type="inner", use_threads=False)
            places[pairs["ours"].to_numpy()] = pairs["theirs"].to_numpy()
        places = places[groups.numbers(len(batch))]
        return self._extremes.select([LEAST, GREATEST]).take(pa.array(places, mask=places < 0)).columns

    def _candidates(self, sought: pa.Table) -> np.ndarray:
        """The truth's rows in the narrowest of the keys' ranges, so that a day's file meets only its day."""
        everything = np.arange(len(self._extremes))
        if len(everything) < max(_WORTH_NARROWING, 4 * len(sought)):
            return everything
        ranges = []
        for name, order in self._orders.items():
            least, greatest = pc.min_max(sought[name]).as_py().values()
            if least is None:
                return everything[:0]

            def value(row: int, column: pa.Array = self._extremes[name]) -> object:
                return column[row].as_py()

            ranges.append(
                order[bisect.bisect_left(order, least, key=value) : bisect.bisect(order, greatest, key=value)]
            )
        narrowest = min(ranges, key=len, default=everything)
        return narrowest if 2 * len(narrowest) < len(everything) else everything

    @cached_property
    def _orders(self) -> dict[str, np.ndarray]:
        ordered = (name for name in self._names if not pa.types.is_interval(self._extremes[name].type))
        return {name: pc.sort_indices(self._extremes[name]).to_numpy().astype(np.int64) for name in ordered}
