"""When no forecast has a match in the truth: is that a mistake, or are the outcomes just not in yet?"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from fastscore.columns.arrays import plain
from fastscore.columns.types import is_time
from fastscore.columns.values import convert, show
from fastscore.tables.join_keys import JoinKey

_SAMPLE_SIZE = 1000
# A whole number counts time only if its name says so. Other ids, such as stations, have no later and earlier.
_TIME_NAME = re.compile(r"(?i)date|day|time|week|month|quarter|year|hour|period|^(t|ds|dt|step)$")


@dataclass(frozen=True)
class KeyProfile:
    """What the keys of some rows of one side look like. `a | b` is that of both."""

    rows: int = 0
    has_match: bool = False
    samples: tuple[pa.Array, ...] = ()  # some distinct values of each key
    spans: dict[str, tuple[float, float]] = field(default_factory=dict)  # of the keys that are times

    @classmethod
    def of(cls, keys: Sequence[JoinKey], columns: Sequence[pa.Array], has_match: bool = False) -> KeyProfile:
        if has_match or not len(columns[0]):
            return cls(len(columns[0]), has_match)
        distinct = [plain(column).unique().drop_null() for column in columns]
        times = {key.ours: _as_times(key, values) for key, values in zip(keys, distinct, strict=True)}
        spans = {name: tuple(pc.min_max(own).as_py().values()) for name, own in times.items() if len(own)}
        return cls(
            len(columns[0]), False, tuple(pa.concat_arrays([d[:_SAMPLE_SIZE]]) for d in distinct), spans
        )

    def __or__(self, other: KeyProfile) -> KeyProfile:
        spans = self.spans | other.spans
        for name in self.spans.keys() & other.spans.keys():
            ends = (*self.spans[name], *other.spans[name])
            spans[name] = min(ends), max(ends)
        has_match = self.has_match or other.has_match
        return KeyProfile(self.rows + other.rows, has_match, self.samples or other.samples, spans)


def check_unmatched(keys: Sequence[JoinKey], ours: KeyProfile, theirs: KeyProfile) -> None:
    """Refuse forecasts without any match, unless they all lie after the last outcome."""
    if not theirs.rows:
        raise ValueError("truth= has no rows")
    sides = list(zip(keys, ours.samples, theirs.samples, strict=True))
    slips = [slip for key, one, other in sides if (slip := _misspelling(key, one, other))]
    timed = [key for key in keys if key.ours in ours.spans and key.ours in theirs.spans]
    # Beside a true date, an hour or a step that is too large is a mistake and not the future.
    timed = [key for key in timed if not pa.types.is_integer(key.kind)] or timed
    is_early = any(ours.spans[key.ours][0] > theirs.spans[key.ours][1] for key in timed)
    if is_early and not slips:
        return
    columns = "; ".join(
        f"{key.ours!r} is {_described(one)} in the data, {_described(other)} in truth="
        for key, one, other in sides
    )
    raise ValueError(". ".join([f"no forecast has a match in truth=: {columns}", *slips]))


def _as_times(key: JoinKey, values: pa.Array) -> pa.Array:
    """Numbers in the order of time; none if the key is no time."""
    if key.kind == pa.string():
        return convert(values, pa.timestamp("us")).drop_null().cast(pa.int64())
    is_counted = pa.types.is_integer(key.kind) and _TIME_NAME.search(key.ours)
    return key.compared(values).drop_null() if is_time(key.kind) or is_counted else values[:0]


def _described(values: pa.Array) -> str:
    return f"{values.type} such as {show(next(iter(values), None))}"


def _misspelling(key: JoinKey, ours: pa.Array, theirs: pa.Array) -> str:
    if not ours.type == theirs.type == pa.string() or pc.is_in(ours, theirs).true_count:
        return ""
    known = {"".join(word.casefold().split()): word for word in theirs.to_pylist()}
    for word in ours.to_pylist():
        if twin := known.get("".join(word.casefold().split())):
            return f"In {key.ours!r}, {word!r} and {twin!r} differ only by letter case or spaces"
    return ""
