import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

import fastscore as fs
from fastscore.columns.hashing import hash_keys

ATOM = fs.Normal(loc=0, scale=0)  # its PIT at 0 is the draw itself
TEXTS = ["", "a", "exactly8", "nine byte", "ü" * 20, None]
DAY = dt.datetime(2021, 5, 3)


def test_hashes_and_draws_never_change():
    columns = [[7, None], [0.5, -2.0], ["site", "a longer piece of text"], [DAY, DAY]]
    assert hash_keys([pa.array(column) for column in columns]).tolist() == [
        -2684661095722536046,
        -3989775234613056624,
    ]
    assert fs.pit([0, 0], ATOM, seed=1, key=columns).tolist() == [0.8135189386282821, 0.4520827319407731]
    assert fs.pit([0, 0], ATOM, seed=1).tolist() == [0.5781329537181458, 0.6283974468482606]


@pytest.mark.parametrize(
    "encodings",
    [
        [pa.array([7, -3, None], kind) for kind in (pa.int8(), pa.int32(), pa.int64(), pa.decimal128(9, 2))]
        + [pa.array([7.0, -3.0, np.nan])],
        [pa.array([2**64 - 1], kind) for kind in (pa.uint64(), pa.decimal128(20, 0))],
        [pa.array([Decimal("1.25"), Decimal(0)]), pa.array([1.25, -0.0], pa.float32())],
        [pa.array(TEXTS, kind) for kind in (pa.string(), pa.large_string(), pa.string_view())]
        + [pa.array(TEXTS, kind).dictionary_encode() for kind in (pa.string(), pa.string_view())]
        + [pa.array(["before", *TEXTS, "and after"])[1:-1], pa.chunked_array([[text] for text in TEXTS])],
        [
            pa.array([DAY, None], pa.timestamp(unit, zone))
            for unit in ("s", "ms", "us", "ns")
            for zone in (None, "Asia/Tokyo")
        ]
        + [pa.array([DAY.date(), None], kind) for kind in (pa.date32(), pa.date64())],
    ],
)
def test_a_hash_depends_on_the_value_alone(encodings):
    first, *others = (hash_keys([array]).tolist() for array in encodings)
    assert len(set(first)) == len(first)
    assert all(other == first for other in others)


def test_keys_of_several_columns_do_not_collide():
    a, b = (pa.array(grid.ravel()) for grid in np.mgrid[:500, :500])
    assert len(np.unique(hash_keys([a, b]))) == 500**2
    assert len(np.unique(hash_keys([a.cast(pa.string()), b.cast(pa.string())]))) == 500**2


def calibrated(family, rng, rows):
    if family == "Bernoulli":
        p = rng.uniform(size=rows)
        return {"y": rng.uniform(size=rows) < p, "p": p}, fs.Bernoulli(p="p")
    if family == "Poisson":
        mean = rng.uniform(0.1, 10, rows)
        return {"y": rng.poisson(mean), "mean": mean}, fs.Poisson(mean="mean")
    return dict(zip("yabcd", rng.integers(0, 3, (5, rows)), strict=True)), fs.Ensemble(members=list("abcd"))


@pytest.mark.parametrize("family", ["Bernoulli", "Poisson", "Ensemble"])
def test_calibrated_rows_get_uniform_independent_draws_in_any_order(family):
    rng, rows = np.random.default_rng(0), 1_000_000
    columns, forecast = calibrated(family, rng, rows)
    table = pa.table({"id": np.arange(rows), **columns})

    def draw(data, **options):
        return fs.score(data, forecast, observed="y", scores=["pit"], seed=5, **options)["pit"].to_numpy()

    keyed = draw(table, key="id")
    for pit in (keyed, draw(table)):
        assert stats.kstest(pit, "uniform").pvalue > 1e-3
        for lag in (1, 2, 8, 16):
            assert abs(np.corrcoef(pit[lag:], pit[:-lag])[0, 1]) < 4 / rows**0.5
    order = rng.permutation(rows)
    shuffled = pa.Table.from_batches(table.take(order).to_batches(max_chunksize=9973))
    assert_array_equal(draw(shuffled, key="id", threads=3), keyed[order])


def test_seeds_give_unrelated_draws_and_no_seed_gives_fresh_ones():
    y = np.zeros(300_000)
    draws = [fs.pit(y, ATOM, seed=seed) for seed in (0, 1, None, None)]
    assert np.abs(np.corrcoef(draws) - np.eye(4)).max() < 0.015
    assert len(np.unique(draws[:2])) == 2 * len(y)
    assert_array_equal(fs.score(pa.table({"y": y}), ATOM, observed="y", seed=1)["pit"], draws[1])


def test_the_forms_of_a_key_for_arrays():
    y, hours = np.zeros(3), np.arange(3).astype("datetime64[h]")
    frame = pd.DataFrame({"site": "a", "time": hours}, index=[5, 3, 9])
    expected = fs.score(frame.assign(y=y), ATOM, observed="y", seed=1, key={"time", "site"})["pit"]
    for key in (frame, pd.MultiIndex.from_frame(frame), ["a", hours]):
        assert_array_equal(fs.pit(y, ATOM, seed=1, key=key), expected)
    for key, message in [("id", "names the column"), (5, "tell the rows apart"), ([1, 2], "2 values for 3")]:
        with pytest.raises(ValueError, match=message):
            fs.pit(y, ATOM, seed=1, key=key)


def test_a_scorer_refuses_a_seed_without_a_key():
    with pytest.raises(ValueError, match="key"):
        fs.Scorer(ATOM, observed="y", seed=1)(pa.record_batch({"y": [0.0]}))
