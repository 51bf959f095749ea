import datetime
import math
import pickle
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastscore as fs
from tests.forecast_tables import NORMAL, assert_scored, assert_summarizes, forecasts, true_scores

TABLE = forecasts()
STANDARD = fs.Normal(loc=0, scale=1)


def summarize(table=TABLE, scores=None, **keywords):
    return fs.Scorer(NORMAL, "y", scores=scores).summarize(table, **keywords)


def by_key(keys):
    return fs.Scorer(STANDARD, "y").summarize(pa.table({"key": keys, "y": np.arange(len(keys))}), by="key")


def test_a_pickled_scorer_scores_batches_and_tables():
    scorer = pickle.loads(pickle.dumps(fs.Scorer(NORMAL, observed="y")))
    batch = TABLE.to_batches()[0]
    assert scorer(batch).schema == scorer.schema(batch.schema) == scorer(batch.slice(0, 0)).schema
    assert scorer(batch).schema.names == [*TABLE.column_names, "crps", "log_score", "pit"]
    assert_scored(scorer(batch), TABLE)
    assert_scored(scorer(pa.concat_tables([TABLE.slice(0, 3), TABLE.slice(3)])), TABLE)


def test_a_scorer_refuses_a_seed_without_a_key():
    with pytest.raises(ValueError, match="seed needs key"):
        fs.Scorer(NORMAL, "y", seed=1)


def test_summaries_add_up_pickle_and_leave_their_terms_alone():
    parts = [summarize(TABLE.slice(start, 7), by="model") for start in range(0, 1007, 7)]
    assert_summarizes(sum(parts), TABLE)
    assert_summarizes(sum(pickle.loads(pickle.dumps(parts))[::-1]), TABLE)
    assert parts[0].table == summarize(TABLE.slice(0, 7), by="model").table


def test_columns_are_in_the_documented_order():
    assert summarize(by=["model"]).table.column_names == [
        *("model", "n", "n_missing", "n_invalid", "crps", "crps_std"),
        *("log_score", "log_score_std", "pit", "pit_std", "pit_histogram"),
    ]
    assert "pit_histogram" not in summarize(scores=["crps"]).table.column_names


def test_weights_apply_to_all_but_the_counts():
    weights, scores = np.asarray(TABLE["sd"]), true_scores(TABLE)
    (row,) = summarize(weights="sd", bins=4).table.to_pylist()
    assert row["n"] == 1000
    assert row["crps"] == pytest.approx(np.average(scores["crps"], weights=weights), rel=1e-12)
    assert row["crps_std"] == pytest.approx(np.cov(scores["crps"], aweights=weights) ** 0.5, rel=1e-12)
    shares = np.histogram(scores["pit"], 4, (0, 1), weights=weights)[0] / weights.sum()
    assert row["pit_histogram"] == pytest.approx(shares, rel=1e-12)


def test_each_row_is_counted_once_as_scored_missing_or_invalid():
    columns = {
        "y": [0, None, 0, 0, 0, 0, 0],
        "sd": [1, 1, -1, 1, 1, 1, 1],
        "w": [1, 1, 1, None, -1, math.inf, 0],
    }
    forecast, table = fs.Normal(loc=0, scale="sd"), pa.table(columns)
    (row,) = fs.Scorer(forecast, "y", on_invalid="null").summarize(table, weights="w").table.to_pylist()
    assert (row["n"], row["n_missing"], row["n_invalid"], row["pit"]) == (2, 2, 3, 0.5)
    with pytest.raises(fs.InvalidForecast, match=r"'w'.*-1\.0 in row 4"):
        fs.Scorer(STANDARD, "y").summarize(table, weights="w")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"bins": 0}, "bins must be"),
        ({"bins": 2.5}, "bins must be"),
        ({"bins": 10**9}, "bins must be"),
        ({"by": "modle"}, "did you mean 'model'"),
        ({"by": "n"}, "two columns named 'n'"),
        ({"weights": "model"}, "not numbers"),
    ],
)
def test_bad_keywords(keywords, message):
    with pytest.raises(ValueError, match=message):
        summarize(**keywords)


@pytest.mark.parametrize(
    ("keywords", "what"),
    [
        ({"scores": ["crps"]}, "scores"),
        ({"by": "model"}, "groups"),
        ({"bins": 5}, "bins"),
        ({"weights": "sd"}, "weighting"),
    ],
)
def test_unlike_summaries_do_not_merge(keywords, what):
    with pytest.raises(ValueError, match=f"different {what}"):
        summarize() + summarize(**keywords)


@pytest.mark.parametrize(
    ("first", "second", "keys"),
    [
        (pa.array([1, 2], pa.int8()), pa.array([2, 300]), [1, 2, 300]),
        (pa.array([7]), pa.array(["007", "7"]), ["007", "7"]),
        (pa.nulls(1), pa.array(["a"], pa.string_view()), ["a", None]),
    ],
)
def test_keys_merge_across_types(first, second, keys):
    assert (by_key(first) + by_key(second)).table["key"].to_pylist() == keys


def test_keys_without_a_common_type_do_not_merge():
    with pytest.raises(ValueError, match="'key' is string in one and bool in the other"):
        by_key(["a"]) + by_key([True])


def test_the_printed_summary_counts_infinite_scores():
    summary = fs.Scorer(fs.Normal(loc=0, scale=0), "y").summarize(pa.table({"y": [0.0, 1.0, 2.0]}))
    assert summary.table["log_score"].to_pylist() == [math.inf]
    assert "log_score is infinite in 2 rows" in repr(summary)
    assert "log_score is infinite in 2 rows" in summary._repr_html_()


def test_labels_stay_text_in_a_notebook_and_a_terminal():
    summary = by_key(["<script>", "\x1b[2J\n"])
    assert "&lt;script&gt;" in summary._repr_html_()
    assert "<script>" not in summary._repr_html_()
    assert r"\x1b[2J\n" in repr(summary)


def test_a_long_summary_prints_its_head():
    assert repr(by_key(range(1000))).endswith("... and 960 more; .table has them all.")


@pytest.mark.parametrize("keywords", [{}, {"by": "model", "weights": "sd"}, {"by": "id", "scores": ["crps"]}])
@pytest.mark.parametrize("rows", [0, 500])
def test_a_loaded_summary_merges_to_the_same_bits(tmp_path, keywords, rows):
    yesterday, today = summarize(TABLE.slice(0, rows), **keywords), summarize(TABLE.slice(rows), **keywords)
    today.save(tmp_path / "totals.parquet")
    yesterday.save(tmp_path / "totals.parquet")
    assert (fs.Summary.load(tmp_path / "totals.parquet") + today).table == (yesterday + today).table
    assert [path.name for path in tmp_path.iterdir()] == ["totals.parquet"]


@pytest.mark.parametrize(
    "keys",
    [
        pa.array([1, None], pa.timestamp("s", "Europe/Paris")),
        pa.array([1, 2], pa.timestamp("ns")),
        pa.array([Decimal("1.50"), None]),
        pa.array([datetime.date(2020, 1, 1)], pa.date64()),
        pa.nulls(2),
    ],
    ids=lambda keys: str(keys.type),
)
def test_saving_keeps_the_type_of_a_key(tmp_path, keys):
    by_key(keys).save(tmp_path / "totals")
    assert fs.Summary.load(tmp_path / "totals").table == by_key(keys).table


def test_format_1_still_loads():
    stored = fs.Summary.load(Path(__file__).with_name("summary_format_1.parquet"))
    table = pa.table({"key": ["a", "a", "b"], "y": [0.0, 1.0, None]})
    today = fs.Scorer(STANDARD, "y").summarize(table, by="key", bins=2)
    a, b = (stored + today).table.to_pylist()
    assert (a["n"], a["pit_histogram"], b["n_missing"], b["crps"]) == (4, [0.0, 1.0], 2, None)
    assert a["log_score"] == pytest.approx(0.25 + math.log(2 * math.pi) / 2, rel=1e-14)
    assert a["log_score_std"] == pytest.approx(math.sqrt(1 / 12), rel=1e-14)


def test_other_files_are_neither_loaded_nor_overwritten(tmp_path):
    path = tmp_path / "data.parquet"
    pq.write_table(TABLE, path)
    with pytest.raises(FileExistsError, match="not a saved summary"):
        summarize().save(path)
    with pytest.raises(ValueError, match=r"written by Summary\.save"):
        fs.Summary.load(path)
    assert pq.read_table(path) == TABLE

    pq.write_table(TABLE.replace_schema_metadata({"fastscore.summary": '{"version": 2}'}), path)
    with pytest.raises(ValueError, match="format 2"):
        fs.Summary.load(path)
