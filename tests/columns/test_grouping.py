import datetime
import math
import uuid
from collections import Counter
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastscore as fs
from fastscore.columns.grouping import group_rows

MOMENT = datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)
LONG = "a label too long to fit in a view"


def counts_by(*chunks):
    keys = pa.chunked_array(chunks)
    table = pa.table({"key": keys, "y": np.zeros(len(keys))})
    scorer = fs.Scorer(fs.Normal(loc=0, scale=1), "y")
    result = scorer.summarize(table, by="key").table
    return list(zip(result["key"].to_pylist(), result["n"].to_pylist(), strict=True))


@pytest.mark.parametrize(
    ("kind", "low", "high"),
    [
        *((kind, "", LONG) for kind in (pa.string(), pa.large_string(), pa.string_view())),
        (pa.binary_view(), b"a", LONG.encode()),
        (pa.bool_(), False, True),
        (pa.int8(), -128, 0),
        (pa.int64(), -(2**63), 2**63 - 1),
        (pa.uint64(), 0, 2**64 - 1),
        (pa.float16(), np.float16(-math.inf), np.float16(0.5)),
        *((kind, -math.inf, 0.5) for kind in (pa.float32(), pa.float64())),
        (pa.date32(), datetime.date(1970, 1, 1), datetime.date(2020, 1, 1)),
        (pa.timestamp("us", "UTC"), MOMENT, MOMENT + datetime.timedelta(microseconds=1)),
        (pa.duration("s"), datetime.timedelta(0), datetime.timedelta(hours=6)),
        *((kind, Decimal("-0.10"), Decimal("0.30")) for kind in (pa.decimal32(5, 2), pa.decimal128(30, 2))),
        (pa.month_day_nano_interval(), pa.MonthDayNano([0, 2, 0]), pa.MonthDayNano([0, 256, 0])),
        (pa.uuid(), uuid.UUID(int=1), uuid.UUID(int=2)),
    ],
    ids=str,
)
def test_every_kind_of_key_is_grouped_and_sorted_with_null_last(kind, low, high):
    stored = [getattr(key, "bytes", key) for key in (low, high, None, low, high, high)]  # a UUID's
    keys = pa.array(stored, kind).slice(1)
    assert counts_by(keys, keys.slice(2)) == [(low, 2), (high, 5), (None, 1)]


def test_there_is_one_zero_and_one_nan_and_null_is_neither():
    (zero, zeros), (nan, nans), null = counts_by(pa.array([-0.0, 0.0, math.nan, None, -math.nan]))
    assert (math.copysign(1, zero), zeros, math.isnan(nan), nans, null) == (1, 2, True, 2, (None, 1))


@pytest.mark.parametrize("kind", [pa.string(), pa.string_view()])
def test_dictionaries_may_differ_repeat_and_hold_null_or_unused_entries(kind):
    def encoded(indices, values):
        return pa.DictionaryArray.from_arrays(pa.array(indices, pa.uint32()), pa.array(values, kind))

    first = encoded([0, 1, 2, 3, None], [LONG, "b", LONG, None, "unused"])
    assert counts_by(first, encoded([0, 0], ["b"]), encoded([None], [])) == [(LONG, 2), ("b", 3), (None, 3)]


def test_run_end_encoded_and_untyped_null_keys():
    assert counts_by(pc.run_end_encode(pa.array(["b", "b", None, "a", "a"])).slice(1)) == [
        ("a", 2),
        ("b", 1),
        (None, 1),
    ]
    assert counts_by(pa.nulls(3)) == [(None, 3)]


@given(
    st.lists(
        st.tuples(
            st.none() | st.sampled_from([-1, 0, 1, 30_000]),
            st.none() | st.text("ab", max_size=2),
            st.booleans(),
        )
    )
)
def test_rows_share_a_group_exactly_when_all_their_keys_agree(rows):
    schema = pa.schema({"a": pa.int16(), "b": pa.string(), "c": pa.bool_()})
    batch = pa.RecordBatch.from_pylist([dict(zip("abc", row, strict=True)) for row in rows], schema)
    groups = group_rows(batch, ["a", "b", "c"])
    keys = [tuple(key.values()) for key in groups.keys.to_pylist()]
    assert keys == list(Counter(rows))
    assert [keys[code] for code in ([0] * len(rows) if groups.codes is None else groups.codes)] == rows


def test_a_list_is_no_key():
    with pytest.raises(ValueError, match="cannot group by column 'key'"):
        counts_by(pa.array([[1]]))
