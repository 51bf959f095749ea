"""Regions that may overlap, without a second copy of any row.

A row is grouped by its pattern: the set of regions that it lies in. Each pattern's sums then go to all of its
regions, which costs nothing for each row.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from fastscore.columns.arrays import plain
from fastscore.columns.grouping import group_rows
from fastscore.columns.origin import Origin
from fastscore.columns.types import plain_type
from fastscore.sources.source import Source
from fastscore.sources.steps import Step
from fastscore.where.conditions import Condition, any_of
from fastscore.where.parsing import parse_where, written_as

REGION = "region"


@dataclass(frozen=True)
class Regions:
    conditions: Mapping[str, Condition | None]  # None holds everywhere

    @classmethod
    def of(cls, regions: Any) -> Regions | None:
        if regions is None:
            return None
        if not isinstance(regions, Mapping) or not all(isinstance(name, str) for name in regions):
            raise TypeError("regions= takes a dict from name to condition, as in {'north': 'latitude >= 20'}")
        if not regions:
            raise ValueError("regions= names no region")
        return cls({name: parse_where(one, f"regions[{name!r}]") for name, one in regions.items()})

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for one in self.conditions.values() if one for name in one.columns))

    def with_iso_dates(self, schema: pa.Schema) -> Regions:
        return Regions({name: one and one.with_iso_dates(schema) for name, one in self.conditions.items()})

    def marked(self, source: Source, any_column: str) -> Source:
        """The rows that lie in some region, with their patterns in the column REGION."""
        conditions = {name: one for name, one in self.conditions.items() if one}
        for name, one in conditions.items():
            with written_as(f"regions[{name!r}]"):
                one.check(source.select(one.columns), set(source.schema.names))
        if len(conditions) == len(self.conditions):
            source = source.filter(any_of([*conditions.values()]))
        reads = self.columns or (any_column,)
        return source.with_step(Step(reads, pa.schema([(REGION, pa.string())]), self._patterns))

    def _patterns(self, batch: pa.RecordBatch, origin: Origin) -> list[pa.Array]:
        """A bit for each region, in hexadecimal. Coordinates repeat, so each is tested only once."""
        codes = np.arange(len(batch))
        if not any(plain_type(batch[name].type).num_fields for name in self.columns):
            groups = group_rows(batch, self.columns)
            batch, codes = groups.keys, groups.numbers(len(batch))
        count = len(batch) if self.columns else 1
        inside = np.ones((count, len(self.conditions)), bool)
        for place, one in enumerate(self.conditions.values()):
            if one:
                inside[:, place] = np.asarray(one.holds(batch))
        packed = np.packbits(inside, axis=1)
        buffers = [None, pa.py_buffer(packed.tobytes())]
        bits = pa.Array.from_buffers(pa.binary(packed.shape[1]), count, buffers).dictionary_encode()
        words = pa.array([pattern.hex() for pattern in bits.dictionary.to_pylist()], pa.string())
        return [pa.DictionaryArray.from_arrays(np.asarray(bits.indices)[codes], words)]

    def spread(self, place: int, keys: pa.RecordBatch) -> tuple[np.ndarray, pa.RecordBatch]:
        """Each row of `keys` once for each region of its pattern, which is in column `place`."""
        patterns, count = plain(keys.column(place)).dictionary_encode(), len(self.conditions)
        packed = np.frombuffer(bytes.fromhex("".join(patterns.dictionary.to_pylist())), np.uint8)
        inside = np.unpackbits(packed.reshape(-1, (count + 7) // 8), axis=1, count=count)
        rows, regions = np.nonzero(inside[np.asarray(patterns.indices)])
        names = pa.array(list(self.conditions)).take(regions)
        return rows, keys.take(rows).set_column(place, keys.schema.names[place], names)
