import datetime
import decimal

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastscore as fs

NORMAL = fs.Normal(loc=0, scale=1)
DAYS = [datetime.date(2024, 1, day) for day in (1, 2, 3)]
MIDNIGHTS = [datetime.datetime(2024, 1, day) for day in (1, 2, 3)]


def joined(ours, theirs, y):
    data, truth = pa.table({"k": ours}), pa.table({"k": theirs, "y": y})
    scored = fs.score(data, NORMAL, "y", truth=truth, on="k")
    assert scored["k"].equals(data["k"])
    return scored["y"].to_pylist()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (pa.array([1, 2, 3], pa.int32()), [1, 2, 3]),
        (pa.array([1, 2, 3], pa.uint8()), [1.0, 2.0, 3.0]),
        ([1, 2, 2**53 + 1], ["1", "2.0", str(2**53 + 1)]),
        ([0.0, 0.1, 2004.25], ["-0.0", "0,1", "2004.250"]),
        (pa.array([0.1, 0.2, 0.3], pa.float32()), [0.1, 0.2, 0.3]),
        ([decimal.Decimal(text) for text in ("0.07", "0.14", "0.28")], [0.07, 0.14, 0.28]),
        (DAYS, list(map(str, DAYS))),
        (DAYS, pa.array(MIDNIGHTS, pa.timestamp("ns"))),
        (pa.array(MIDNIGHTS, pa.timestamp("s", "UTC")), [f"{day}T01:00:00+01:00" for day in DAYS]),
        (
            pa.array(MIDNIGHTS, pa.timestamp("ms", "UTC")),
            pa.array(MIDNIGHTS, pa.timestamp("us", "Asia/Tokyo")),
        ),
        (pd.DatetimeIndex(MIDNIGHTS, tz="Europe/Paris").to_series(), DAYS),
        (pa.array([1, 2, 3], pa.timestamp("ns", "UTC")), pa.array([1, 2, 3], pa.timestamp("ns"))),
        (pa.array(["01", "1", "a"]).dictionary_encode(), pa.array(["01", "1", "a"], pa.string_view())),
    ],
)
def test_keys_join_across_encodings(place, one, other):
    one, other = pa.array(one), pa.array(other)
    assert joined(one, other[1:], [20, 30]) == [None, 20, 30]
    assert joined(other, one[:2], [10, 20]) == [10, 20, None]


def test_every_forecast_is_counted_once(place):
    data = pa.table({"k": [1, 2, 2, 3, None, 4]})
    truth = pa.table({"k": [2, 2, 2, 1, None, 9, 9, 4], "y": [0.5, 0.5, float("nan"), 1, 7, 1, 2, None]})
    assert joined(data["k"], truth["k"], truth["y"]) == [1, 0.5, 0.5, None, None, None]
    (row,) = fs.evaluate(data, NORMAL, "y", truth=truth, on="k").table.to_pylist()
    assert (row["n"], row["n_missing"]) == (3, 3)
    assert row["crps"] == pytest.approx(fs.crps(np.array([1, 0.5, 0.5]), NORMAL).mean(), rel=1e-14)


def test_many_batches_keep_their_order(place):
    keys = np.random.default_rng(0).permutation(70_000)
    assert joined(keys, np.arange(70_000), np.arange(70_000)) == keys.tolist()


@pytest.mark.parametrize(
    ("ours", "theirs", "message"),
    [
        ([1, 2], [2, 2], r"conflicting values of 'y' for \(k=2\): 0 and 1. Is a column missing from on="),
        (
            DAYS,
            ["01/02/2024", "x"],
            r"'k' is date32\[day\] such as 2024-01-01 in the data, string such as '01/02",
        ),
        (
            ["DE"],
            [1, 2],
            "no forecast has a match.*string such as 'DE' in the data, int64 such as 1 in truth=",
        ),
        ([1, 10], ["01", "10"], "text such as '01' on one side.*leading zeros"),
        (["01", "10"], [1, 10], "text such as '01' on one side.*leading zeros"),
        (DAYS, [1, 2], r"cannot join on 'k': it is date32\[day\] in the data, int64 in truth="),
        (pa.array([0], pa.timestamp("s", "Asia/Tokyo")), ["1970-01-01 09:00", "x"], "has no zone"),
        ([1], pa.array([], pa.int64()), "truth= has no rows"),
    ],
)
def test_refused(place, ours, theirs, message):
    with pytest.raises(ValueError, match=message):
        joined(ours, theirs, list(range(len(theirs))))


@pytest.mark.parametrize(
    ("observed", "keywords", "message"),
    [
        ("y", {"on": None}, "truth= needs on=.*both tables have: 'k', 'x'"),
        ("y", {"truth": None}, "there is no truth="),
        ("y", {"on": "own"}, "unknown column 'own' in truth="),
        ("yy", {}, "unknown column 'yy' in truth=; did you mean 'y'"),
        ("x", {}, "'x' is in the data as well as in truth="),
    ],
)
def test_wrong_arguments(observed, keywords, message):
    given = {"truth": pa.table({"k": [1], "x": [1], "y": [1]}), "on": "k"} | keywords
    with pytest.raises(ValueError, match=message):
        fs.evaluate(pa.table({"k": [1], "x": [1], "own": [1]}), NORMAL, observed, **given)


def test_a_frame_keeps_its_index_and_gains_only_the_outcome():
    frame = pd.DataFrame({"k": [2, 1], "note": ["a", 5]}, index=[7, 3])
    scored = fs.score(
        frame, NORMAL, "y", truth=pa.table({"k": [1], "y": [0.5], "z": [0]}), on="k", scores="crps"
    )
    pd.testing.assert_frame_equal(scored.drop(columns="crps"), frame.assign(y=[np.nan, 0.5]))


def test_a_stream_is_read_once(place):
    def score(keys):
        stream = pa.table({"k": keys}).to_reader()
        return fs.score(stream, NORMAL, "y", truth=pa.table({"k": [2], "y": [0.5]}), on="k").read_all()

    assert score([1, 2])["y"].to_pylist() == [None, 0.5]
    with pytest.raises(ValueError, match="no forecast has a match"):
        score([1])


def test_output_follows_a_revised_truth(place, tmp_path):
    pq.write_table(pa.table({"k": [1, 2]}), tmp_path / "forecasts.parquet")
    for y in ([1.0, 2.0], [1.0, 3.0]):
        truth = pa.table({"k": [1, 2], "y": y})
        fs.score(tmp_path / "forecasts.parquet", NORMAL, "y", truth=truth, on="k", output=tmp_path / "out")
        assert pq.read_table(tmp_path / "out")["y"].to_pylist() == y


def test_csv_against_csv(place, tmp_path):
    (tmp_path / "f.csv").write_text("Site,Day,mu\n01,2024-01-01,0\n1,2024-01-01,0\n1,2024-01-02,0\n")
    (tmp_path / "t.csv").write_text(
        "Rain\nsite;day;Y\n1;2024-01-01;0,5\n01;2024-01-01;2\n1;2024-01-02;-9999\n"
    )
    keywords = {"truth": tmp_path / "t.csv", "on": ["site", "day"], "missing": -9999}
    scored = fs.score(tmp_path / "f.csv", fs.Normal(loc="mu", scale=1), "y", **keywords)
    assert scored["y"].to_pylist() == [2, 0.5, None]


def test_leading_zeros_elsewhere_do_no_harm(place):
    assert joined([36], ["01", "36", "US"], [1, 2, 3]) == [2]
    assert joined(["01", "36", "US"], [36], [2]) == [None, 2, None]


def test_a_filter_keeps_the_row_numbers(place):
    data, truth = pa.table({"k": [1, 2, 3], "sd": [-1, 1, -1]}), pa.table({"k": [1, 2, 3], "y": [0, 0, 0]})
    forecast = fs.Normal(loc=0, scale="sd")
    with pytest.raises(fs.InvalidForecast, match="row 2"):
        fs.evaluate(data, forecast, "y", truth=truth, on="k", where="k>1")
    assert len(fs.score(data, forecast, "y", truth=truth, on="k", where="k>3")) == 0
    assert len(fs.score(data[:0], forecast, "y", truth=truth, on="k")) == 0


@pytest.mark.parametrize("shuffled", [False, True])
def test_small_batches_find_their_rows_in_a_long_truth(shuffled):
    day, site = np.divmod(np.arange(60_000), 200)
    truth = pa.table({"site": [f"s{n}" for n in site], "day": day, "y": day * 1000.0 + site})
    for rows in (slice(400, 600), slice(7, None, 200), slice(0, None, 601), slice(59_999, None)):
        data = truth[rows].drop_columns("y")
        given = truth.take(np.random.default_rng(0).permutation(len(truth))) if shuffled else truth
        assert fs.score(data, NORMAL, "y", truth=given, on=["site", "day"])["y"] == truth[rows]["y"]


@pytest.mark.parametrize("number", [50.1, 1 / 3, 0.1 + 0.2, 2.0**24 + 1])
def test_a_float32_key_matches_what_rounds_to_it(place, number):
    narrow, wide = pa.array([number, 7], pa.float32()), pa.array([number, 8])
    assert joined(narrow, wide, [1, 2]) == joined(wide, narrow, [1, 2]) == [1, None]


@pytest.mark.parametrize(
    ("name", "past", "future"),
    [
        ("k", DAYS[:2], DAYS[2:]),
        ("k", list(map(str, DAYS[:2])), list(map(str, DAYS[2:]))),
        ("k", MIDNIGHTS[:2], DAYS[2:]),
        ("week", [1, 2], [3]),
    ],
)
@pytest.mark.parametrize("kind", [pa.table, lambda columns: pa.table(columns).to_reader()])
def test_forecasts_after_the_last_outcome_are_missing(place, kind, name, past, future):
    truth = pa.table({name: past, "site": ["a", "a"], "y": [0, 0]})
    summary = fs.evaluate(kind({name: future, "site": ["a"]}), NORMAL, "y", truth=truth, on=[name, "site"])
    assert summary.table.select(["n", "n_missing"]).to_pylist() == [{"n": 0, "n_missing": 1}]


@pytest.mark.parametrize(("ours", "theirs"), [([7], [1, 2]), (DAYS[:1], DAYS[1:]), (DAYS[1:2], DAYS[::2])])
def test_other_forecasts_without_a_match_are_refused(place, ours, theirs):
    with pytest.raises(ValueError, match="no forecast has a match"):
        joined(ours, theirs, [0, 0])


def test_keys_that_differ_by_case_or_spaces_are_pointed_out(place):
    with pytest.raises(ValueError, match="'new york ' and 'New York' differ only by letter case or spaces"):
        joined(["oslo!", "new york "], ["New York", "Oslo"], [1, 2])


def test_the_truth_may_name_its_columns_otherwise_and_be_filtered(place):
    data = pa.table({"site": [1, 1], "target_date": DAYS[:2], "value": [0.0, 0.0]})
    truth = pa.table({"site": [1] * 3, "date": [*DAYS[:2], DAYS[1]], "value": [1, 2, 9], "final": [1, 1, 0]})
    options = {"truth": truth, "on": ["site", {"target_date": "date"}], "truth_where": "final=1"}
    scored = fs.score(data, fs.Normal(loc="value", scale=0), "value", scores="crps", **options)
    assert scored.drop_columns(data.column_names).to_pydict() == {"value (truth)": [1, 2], "crps": [1, 2]}


@pytest.mark.parametrize(
    "kind", [pa.table, pd.DataFrame, lambda columns: duckdb.from_arrow(pa.table(columns))]
)
def test_filtered_rows_get_their_own_outcomes_and_draws(place, kind):
    keys = np.random.default_rng(0).permutation(300_000)
    truth = pa.table({"k": np.arange(0, 300_000, 2), "y": np.arange(150_000) % 2})
    scored = pa.table(
        fs.score(kind({"k": keys}), fs.Bernoulli(p=0.5), "y", truth=truth, on="k", where="k<9", seed=1)
    )
    kept = keys[keys < 9]
    assert scored["y"].to_pylist() == [None if key % 2 else key // 2 % 2 for key in kept]
    whole = fs.score(pa.table({"y": keys // 2 % 2}), fs.Bernoulli(p=0.5), "y", seed=1)["pit"]
    assert scored["pit"].drop_null() == whole.filter((keys < 9) & (keys % 2 == 0))


def test_whole_numbers_are_never_rounded_to_a_float32_key():
    assert joined([2**24, 2**24 + 1], pa.array([2**24], pa.float32()), [1]) == [1, None]


def test_an_hour_beyond_the_truths_on_a_day_that_it_has_is_refused():
    data, truth = (
        pa.table({"day": DAYS[:1], "hour": [600]}),
        pa.table({"day": DAYS[:1], "hour": [6], "y": [0]}),
    )
    with pytest.raises(ValueError, match="no forecast has a match"):
        fs.evaluate(data, NORMAL, "y", truth=truth, on=["day", "hour"])
