"""The columns on which a truth is joined, in a form in which any engine's equality is the right one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fastscore.columns.arrays import blanked, plain
from fastscore.columns.dates import DateOrder, date_order
from fastscore.columns.matching import as_compared
from fastscore.columns.schemas import as_names, internal
from fastscore.columns.types import is_number, is_text, is_time, shared_type
from fastscore.columns.values import show
from fastscore.sources.source import Source
from fastscore.tables.labels import drawn_key


def joined_names(on: Any) -> dict[str, str]:
    """What `on=` says: each of the forecasts' columns, with the truth's name for it."""
    names: dict[str, str] = {}
    for item in on if isinstance(on, list | tuple) else [on]:
        if isinstance(item, Mapping):
            names |= {ours: as_names(theirs, "on")[0] for ours, theirs in item.items()}
        else:
            names |= {name: name for name in as_names(item, "on")}
    as_names(list(names), "on")
    return names


@dataclass(frozen=True)
class JoinKey:
    """One column of the forecasts, and its partner in the truth. Picklable."""

    ours: str
    theirs: str
    kind: pa.DataType  # in which the two are compared
    order: DateOrder | None  # in which text such as 01/02/2020 is read beside dates
    # Where one side is text and the other numbers: those of the truth that "01" against 1 would miss.
    lookalikes: pa.Array | None = None

    @classmethod
    def between(cls, data: Source, ours: str, truth: Source, theirs: str) -> JoinKey:
        left, right = data.select([ours]).field(0).type, truth.select([theirs]).field(0).type
        kind = shared_type(
            pa.float32() if ours in data.mixed_widths else left,
            pa.float32() if theirs in truth.mixed_widths else right,
        )
        if kind is None or pa.types.is_nested(kind):
            raise ValueError(f"cannot join on {ours!r}: it is {left} in the data, {right} in truth=")
        # Text that could be read either way follows the other side, with which it would match as text.
        orders = [_date_order(data, ours), _date_order(truth, theirs)] if is_time(kind) else []
        order = next((one for one in DateOrder if one in orders), None)
        return cls(ours, theirs, kind, order)

    @property
    def field(self) -> pa.Field:
        """Of the compared column. Times are whole numbers, which no engine rounds or moves to a zone."""
        kind = pa.int64() if pa.types.is_temporal(self.kind) and self.kind.bit_width <= 64 else self.kind
        return pa.field(internal(f"key {self.ours}"), kind)

    def knowing(self, truth_values: pa.Array, our_type: pa.DataType) -> JoinKey:
        """With what some values of the truth tell."""
        theirs = plain(truth_values)
        if theirs.type == pa.string() and is_number(our_type):
            return replace(self, lookalikes=_with_leading_zeros(theirs))
        return (
            replace(self, lookalikes=theirs.unique())
            if is_number(theirs.type) and is_text(our_type)
            else self
        )

    def of_forecasts(self, values: pa.Array) -> pa.Array:
        ours, theirs = plain(values), self.lookalikes
        if theirs is not None:
            text, numbers = (
                (theirs, ours) if theirs.type == pa.string() else (_with_leading_zeros(ours), theirs)
            )
            if len(
                text := text.filter(pc.is_in(as_compared(text, self.kind), as_compared(numbers, self.kind)))
            ):
                raise ValueError(
                    f"cannot join on {self.ours!r}: it is text such as {show(text[0])} on one side, but a "
                    f"number ({numbers.type}) on the other, which may have lost leading zeros; "
                    "store both as text"
                )
        return self.compared(ours)

    def compared(self, values: pa.Array) -> pa.Array:
        """Null stands for every key that matches nothing."""
        values = plain(values)
        if values.type == pa.string() and is_number(self.kind):
            values = blanked(values, pc.is_in(values, _with_leading_zeros(values)))
        try:
            values = as_compared(values, self.kind, self.order)
        except pa.ArrowInvalid as error:  # such as the 30th of February
            raise ValueError(f"cannot join on {self.ours!r}: {error}") from None
        if values.type == self.field.type:
            return values
        return values.view(pa.int32() if self.kind.bit_width == 32 else pa.int64()).cast(pa.int64())


def _date_order(source: Source, name: str) -> DateOrder | None:
    (as_written,) = drawn_key(source, [name])
    return date_order(source.schema.field(as_written))


def _with_leading_zeros(text: pa.StringArray) -> pa.StringArray:
    distinct = text.unique()
    return distinct.filter(pc.match_substring_regex(distinct, r"^0\d+$"))
