"""Many groups: merged in chunks, in bounded memory, and refused past the limit."""

import pickle
import tracemalloc

import numpy as np
import pyarrow as pa
import pytest

import fastscore as fs
from fastscore.summaries import accumulation, totals
from tests.forecast_tables import NORMAL, forecasts


def test_too_many_groups_are_refused_long_before_the_input_ends(monkeypatch):
    monkeypatch.setattr(totals, "MOST_GROUPS", 5000)
    table = forecasts(100_000)
    assert len(fs.evaluate(table.slice(0, 5000).to_reader(1000), NORMAL, "y", by="id").table) == 5000
    table = pa.concat_tables([table.set_column(0, "id", pa.array(range(i, 10**6, 10))) for i in range(10)])
    batches = iter(table.to_batches(10_000))
    with pytest.raises(ValueError, match="more than 5,000 groups of id"):
        fs.evaluate(pa.RecordBatchReader.from_batches(table.schema, batches), NORMAL, "y", by="id", threads=1)
    assert len(list(batches)) > 50


def test_groups_times_bins_are_limited():
    with pytest.raises(ValueError, match="more than 10,000 groups of id, which is the limit for histograms"):
        fs.evaluate(forecasts(10_001), NORMAL, "y", by="id", bins=10_000)


def test_one_group_too_many_is_refused_by_the_merge_that_brings_it(monkeypatch):
    monkeypatch.setattr(totals, "MOST_GROUPS", 5000)
    scorer, table = fs.Scorer(NORMAL, "y"), forecasts(5001)
    total = scorer.summarize(table.slice(0, 5000), "id") + scorer.summarize(table.slice(0, 300), "id")
    with pytest.raises(ValueError, match="more than 5,000 groups"):
        total + scorer.summarize(table.slice(5000), "id")


@pytest.fixture
def small_chunks(monkeypatch):
    for name, size in {
        "_CHUNK_BYTES": 50_000,
        "_LEAST_BACKLOG": 0,
        "_SMALL_BACKLOG": 0,
        "_PART_BYTES": 0,
    }.items():
        monkeypatch.setattr(accumulation, name, size)


def batches(count=12):
    """Some have a row or two in each group and some have many. Some rows are missing or have weight 0."""
    rng = np.random.default_rng(0)
    for number in range(count):
        cell = rng.integers(0, 50 if number % 3 == 2 else 400 * (number + 1), 700)
        y = np.where(rng.uniform(size=700) < 0.1, np.nan, rng.poisson(3, 700))
        yield pa.record_batch({"cell": cell, "y": y, "w": rng.integers(0, 3, 700)})


def assert_same(summary, other):
    for ours, theirs in zip(summary.table.columns, other.table.columns, strict=True):
        assert ours.is_null().equals(theirs.is_null())
        ours, theirs = (np.hstack(column.drop_null().to_numpy()) for column in (ours, theirs))
        np.testing.assert_allclose(ours, theirs, rtol=1e-12, atol=1e-14)


SCORER = fs.Scorer(fs.Poisson(mean=3), "y", scores=["squared_error", "pit"])


def whole():
    return SCORER.summarize(pa.concat_batches(list(batches())), "cell", weights="w")


def test_chunks_merge_to_the_same_summary_and_leave_earlier_sums_as_they_were(tmp_path, request):
    expected = whole()
    assert len(expected.table) > 2000
    request.getfixturevalue("small_chunks")
    parts = [SCORER.summarize(batch, "cell", weights="w") for batch in batches()]
    earlier = sum(parts[:6])
    total = sum(parts[6:], earlier)
    assert_same(total, expected)
    assert_same(pickle.loads(pickle.dumps(sum(parts[6:]))) + earlier, expected)
    total.save(tmp_path / "total.parquet")
    assert fs.Summary.load(tmp_path / "total.parquet").table.equals(total.table)


def test_an_interrupted_merge_goes_on_where_it_was(monkeypatch, small_chunks):
    total = sum(SCORER.summarize(batch, "cell", weights="w") for batch in batches())
    merged, calls = accumulation._merged, iter(range(99))

    def interrupted(*arguments):
        if next(calls) == 3:
            raise KeyboardInterrupt
        return merged(*arguments)

    monkeypatch.setattr(accumulation, "_merged", interrupted)
    with pytest.raises(KeyboardInterrupt):
        len(total.table)
    assert_same(total + SCORER.summarize(next(batches()).slice(0, 0), "cell", weights="w"), whole())


def test_many_groups_are_not_numbered_again_for_every_batch(monkeypatch):
    numbered, group_rows = [], accumulation.group_rows
    monkeypatch.setattr(
        accumulation, "group_rows", lambda keys, by: numbered.append(len(keys)) or group_rows(keys, by)
    )
    scorer = fs.Scorer(NORMAL, "y")
    total = sum(scorer.summarize(batch, "id") for batch in forecasts(200_000).to_batches(1000))
    assert total.table["id"].to_pylist() == list(range(200_000))
    assert sum(numbered) < 8 * 200_000


def test_a_group_takes_at_most_300_bytes_beside_its_histogram(monkeypatch, small_chunks):
    monkeypatch.setattr(accumulation, "_CHUNK_BYTES", 500_000)
    groups, scorer = 60_000, fs.Scorer(NORMAL, "y")
    parts = forecasts(groups).to_batches(4000)
    len((scorer.summarize(parts[0], "id") + scorer.summarize(parts[1], "id")).table)  # compiles
    tracemalloc.start()
    table = sum(scorer.summarize(batch, "id") for _ in range(4) for batch in parts).table
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert table["n"].to_pylist() == [4] * groups
    assert peak / groups < 300 + 2 * 10 * 8
