import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import fastscore as fs
from fastscore.sources.disk import sorting
from tests.tables import hub
from tests.tables.hub import KEY, QUANTILES, SAMPLES, with_cell, with_column

FORECASTS = pytest.mark.parametrize(("forecast", "score"), [(QUANTILES, "wis"), (SAMPLES, "crps")])


def scored(data, forecast, score, **keywords):
    table = fs.score(data, forecast, "y", key=KEY, scores=score, **keywords)
    return table.sort_by([(name, "ascending") for name in KEY])[score].to_numpy()


def counts(data, forecast=QUANTILES, key=KEY, **keywords):
    table = fs.evaluate(data, forecast, "y", key=key, **keywords).table
    return [pc.sum(table[name]).as_py() for name in ("n", "n_missing", "n_invalid")]


@FORECASTS
@pytest.mark.parametrize("order", [[], KEY, ["level"], ["site", "date"]])
def test_rows_in_any_order(place, forecast, score, order):
    table = hub.long().sort_by([(name, "descending") for name in order]) if order else hub.long()
    np.testing.assert_allclose(scored(table, forecast, score), hub.expected(score), rtol=1e-13)


@pytest.mark.parametrize("runs_first", [True, False])
def test_however_the_first_rows_mislead(place, runs_first):
    """On disk, rows are packed in the way that suits the first batch."""
    random = np.random.default_rng(0)
    members, y = random.normal(size=(400, 50)), random.normal(size=400)
    forecast, draw = np.divmod(np.arange(members.size), 50)
    words = pa.array([f"f{number:03}" if number < 399 else None for number in range(400)])
    outcomes = pa.array(y[forecast], mask=(forecast >= 200) & (draw % 7 == 0))
    table = pa.table({"k": words.take(forecast), "draw": draw, "value": members.ravel(), "y": outcomes})
    halves = [table[:10_025], table[10_025:].take(random.permutation(9_975))]
    table = pa.concat_tables(halves if runs_first else halves[::-1])
    found = fs.score(table, SAMPLES, "y", key="k", scores="crps").sort_by("k")["crps"]
    np.testing.assert_allclose(found, fs.crps(y, fs.Ensemble(members=members)), rtol=1e-13)


@FORECASTS
@pytest.mark.parametrize("format", ["parquet", "csv"])
def test_across_files_with_outcomes_apart(place, tmp_path, forecast, score, format):
    write = pq.write_table if format == "parquet" else pyarrow.csv.write_csv
    table = hub.long().drop_columns("y")
    for part in range(6):
        model = ["alpha", "beta"][part % 2]
        rows = table.filter(pc.field("model") == model).drop_columns("model")[part // 2 * 40 :][:40]
        (tmp_path / f"model={model}").mkdir(exist_ok=True)
        write(rows, tmp_path / f"model={model}" / f"{part}.{format}")
    found = scored(tmp_path, forecast, score, truth=hub.truth(), on=["site", "date"])
    np.testing.assert_allclose(found, hub.expected(score), rtol=1e-13)


def test_score_gives_a_row_for_each_key_in_order():
    table = fs.score(hub.long(), QUANTILES, "y", key=KEY)
    assert table.column_names == [*KEY, "y", "value", "level", "wis"]
    assert table.select([*KEY, "y", "value"]).to_pylist() == hub.wide().to_pylist()
    assert table["level"].to_pylist() == [hub.LEVELS] * 48


def test_the_same_bits_for_any_number_of_threads(place):
    def run(threads):
        keywords = {"key": KEY, "threads": threads}
        summary = fs.evaluate(hub.long(), SAMPLES, "y", by="site", **keywords)
        return summary.table, fs.score(hub.long(), SAMPLES, "y", seed=5, **keywords)

    assert run(1) == run(2)


def test_seeded_draws_are_those_of_the_wide_table(place):
    wide = scored(hub.wide(), fs.Ensemble(members="value"), "pit", seed=5)
    assert scored(hub.long(), SAMPLES, "pit", seed=5).tolist() == wide.tolist()


def test_keys_that_share_a_hash_stay_apart(place, monkeypatch):
    monkeypatch.setattr(sorting, "hash_keys", lambda arrays: np.arange(len(arrays[0])) * 0)
    np.testing.assert_allclose(scored(hub.long(), SAMPLES, "crps"), hub.expected("crps"), rtol=1e-13)


@pytest.mark.parametrize(
    "keys",
    [
        pa.array([None, 1]),
        pa.array([1, 2], pa.timestamp("ns", "Asia/Tokyo")),
        pa.array([1, 2], pa.duration("ns")),
        pa.array([2**64 - 1, 2**64 - 2], pa.uint64()),
        pa.array(np.float16([0.5, float("nan")])),
        pa.array(["", None], pa.string_view()),
        pa.array(["a", "A"]).dictionary_encode(),
        pa.array([b"\xff", b"\x00"]),
        pa.array([1, 2], pa.decimal128(30, 2)),
        pa.array([True, False]),
    ],
    ids=lambda keys: str(keys.type),
)
@pytest.mark.parametrize("rows", [[0, 1] * 5, [0] * 5 + [1] * 5], ids=["alternating", "in runs"])
def test_keys_of_any_type_and_name(place, keys, rows):
    name = 'k" FROM x; --'
    labels = pa.concat_arrays([keys[row : row + 1] for row in rows])
    table = pa.table(
        {name: labels, "c0": [None] * 10, "hash": range(10), "x": np.add(rows, 1), "X": [0] * 10}
    )
    summary = fs.evaluate(table, fs.Ensemble(members="x", member_id="hash"), "X", key="c0", by=name)
    assert summary.table["n"].to_pylist() == [1, 1]
    assert sorted(summary.table["crps"].to_pylist()) == [1, 2]


def test_by_is_part_of_the_key():
    assert counts(hub.long(), key=["site", "date"], by=["model", "horizon"]) == [48, 0, 0]


def test_levels_as_text_among_other_kinds_of_forecast():
    quantiles = hub.long().append_column("output_type", [["quantile"] * 240])
    spellings = [str(level) + "0" * (row % 2) for row, level in enumerate(quantiles["level"].to_pylist())]
    quantiles = with_column(quantiles, "level", spellings)
    others = with_column(with_column(quantiles[:1], "level", ["large_increase"]), "output_type", ["pmf"])
    table = pa.concat_tables([quantiles, others])
    found = scored(table, QUANTILES, "wis", where="output_type=quantile")
    np.testing.assert_allclose(found, hub.expected("wis"), rtol=1e-13)
    with pytest.raises(ValueError, match=r"'large_increase' in column 'level' is not a number.*where="):
        counts(table)


def test_ragged_weighted_members_with_a_scale_for_each_forecast(place):
    table = pa.table(
        {"k": [2, 1, 2, 2], "id": list("cabd"), "x": [3, 1, 0, None], "w": [3, 1, 1, 1], "s": [2, 1, 2, 2]}
    ).append_column("y", [[None, 0, 1, None]])
    forecast = fs.Ensemble(members="x", weights="w", scale="s", member_id="id", skip_missing=True)
    result = fs.score(table, forecast, "y", key="k").sort_by("k")
    assert result["crps"].to_pylist() == pytest.approx([1, 0.25 * 1 + 0.75 * 5 - 0.25 * 0.75 * 6])


def test_kernel_density():
    found = scored(hub.long(), fs.KDE(sample="value", member_id="draw"), "log_score")
    np.testing.assert_allclose(found, scored(hub.wide(), fs.KDE(sample="value"), "log_score"), rtol=1e-13)


def test_each_row_with_an_outcome_and_no_forecast_is_missing(place):
    bare = pa.Table.from_pylist([{"site": "DE", "y": y} for y in (1.0, 2.0, 2.0)], hub.long().schema)
    for rows in (hub.long(), hub.long().sort_by([(name, "ascending") for name in KEY])):
        assert counts(pa.concat_tables([bare, rows])) == [48, 3, 0]


@pytest.mark.parametrize("column", ["value", "level"])
def test_a_missing_part_leaves_its_forecast_missing(column):
    assert counts(with_cell(hub.long(), column, 7, None)) == [47, 1, 0]


@pytest.mark.parametrize("members", [[1.0, None], [1.0, np.nan], ["1", "NA"], ["1", ""], [None, None]])
def test_a_value_of_no_member_is_refused(place, members):
    table = pa.table({"k": ["a", "a"], "level": members, "value": [7, 7], "y": [0, 0]})
    with pytest.raises(ValueError, match=r"\(k='a'\) has value=7 but nothing in column 'level'.*where="):
        counts(table, SAMPLES.replace(member_id="level"), key="k")


def test_no_rows():
    assert counts(hub.long(), where="horizon>9") == [0, 0, 0]
    assert len(fs.score(hub.long()[:0], SAMPLES, "y", key=KEY)) == 0


def test_an_invalid_forecast_is_named_by_its_key():
    table = pa.table({"k": ["a", "a", "b"], "level": [0.5, 1.5, 0.5], "value": [0, 1, 0], "y": [0, 0, 0]})
    with pytest.raises(fs.InvalidForecast, match="the forecast with k=a"):
        counts(table, key="k")
    assert counts(table, key="k", on_invalid="null") == [1, 0, 1]


class TestCategories:
    TABLE = pa.table(
        {
            "k": [1, 2, 1, 1, 2],
            "c": ["mid", "high", "high", "low", "low"],
            "p": [0.3, 0.4, 0.5, 0.2, 0.6],
            "y": ["low", "mid", "low", "low", "mid"],
        }
    )
    ORDERED = fs.Categorical(probs="p", categories=["low", "mid", "high"], member_id="c")

    def test_in_the_listed_order(self, place):
        result = fs.score(self.TABLE, self.ORDERED, "y", key="k", scores="rps").sort_by("k")
        assert result["p"].to_pylist() == [[0.2, 0.3, 0.5], [0.6, 0, 0.4]]
        assert result["rps"].to_pylist() == pytest.approx([0.8**2 + 0.5**2, 0.6**2 + 0.4**2])

    def test_text_has_no_order_of_its_own(self):
        table, forecast = self.TABLE.filter(pc.field("k") == 1), fs.Categorical(probs="p", categories="c")
        assert fs.score(table, forecast, "y", key="k")["log_score"].to_pylist() == pytest.approx(
            [-np.log(0.2)]
        )
        with pytest.raises(ValueError, match="member_id"):
            fs.score(table, forecast, "y", key="k", scores="rps")

    def test_numbers_have(self):
        table = pa.table({"k": [1] * 3, "c": [10, 1, 2], "p": [0.5, 0.2, 0.3], "y": [1] * 3})
        result = fs.score(table, fs.Categorical(probs="p", categories="c"), "y", key="k", scores="rps")
        assert result["rps"].to_pylist() == pytest.approx([0.8**2 + 0.5**2])

    def test_a_row_of_no_listed_category(self):
        with pytest.raises(fs.InvalidForecast, match="'top' in column 'c' is none of the categories"):
            counts(with_cell(self.TABLE, "c", 0, "top"), self.ORDERED, key="k")
        assert counts(with_cell(self.TABLE, "c", 0, None), self.ORDERED, key="k") == [1, 1, 0]

    def test_from_csv(self, tmp_path):
        (tmp_path / "t.csv").write_text("k,c,p,y\n1,0,0.25,1\n1,1,0.25,1\n1,2+,0.5,1\n2,0,1,NA\n")
        for forecast in (
            self.ORDERED.replace(categories=["0", "1", "2+"]),
            fs.Categorical(probs="p", categories="c"),
        ):
            result = fs.score(tmp_path / "t.csv", forecast, "y", key="k")
            assert result["log_score"].to_pylist() == [pytest.approx(np.log(4)), None]


class TestRefusals:
    @FORECASTS
    def test_a_column_missing_from_the_key(self, place, forecast, score):
        message = (
            r"key \(model='\w+', site='\w+', date=2024-01-\d\d\) both have .*differ in 'horizon': is that"
        )
        with pytest.raises(ValueError, match=message):
            counts(hub.long(), forecast, key=KEY[:-1])

    def test_a_stream_can_only_list_the_other_columns(self):
        with pytest.raises(ValueError, match="missing from key=\\? The table also has 'horizon', 'draw'"):
            counts(hub.long().to_reader(), key=KEY[:-1])

    def test_the_same_rows_twice(self):
        with pytest.raises(ValueError, match="is some of the data there twice"):
            counts(pa.concat_tables([hub.long(), hub.long()[:1]]))

    @pytest.mark.parametrize("levels", [["0.3", "0.30"], [0.3, 0.1 + 0.2]])
    def test_one_level_in_two_spellings(self, levels):
        with pytest.raises(ValueError, match="both have level="):
            counts(pa.table({"k": [1, 1], "level": levels, "value": [1, 2], "y": [0, 0]}), key="k")

    def test_conflicting_outcomes(self, place):
        table = pa.table({"k": [1] * 8, "site": list("aaaabbbb"), "draw": range(8), "y": [3] * 4 + [4] * 4})
        table = table.append_column("value", table["draw"])
        with pytest.raises(ValueError, match=r"\(k=1\) disagree on 'y': 3 and 4. They differ in 'site'"):
            counts(table, SAMPLES, key="k")

    @pytest.mark.parametrize(
        ("forecast", "keywords", "message"),
        [
            (QUANTILES, {"key": None, "by": "model"}, "identify a forecast with key="),
            (fs.Ensemble(members="value"), {}, "tells those rows apart with member_id="),
            (fs.Quantiles(values="value", levels=[0.5]), {}, "tells those rows apart with levels="),
            (SAMPLES, {"key": [*KEY, "draw"]}, "'draw' varies within a forecast"),
            (QUANTILES, {"by": "level"}, "'level' varies within a forecast"),
            (SAMPLES.replace(member_id="drew"), {}, "unknown column 'drew'; did you mean 'draw'"),
            (SAMPLES.replace(members="model"), {}, "member_id= is for a long table.*'model' is string"),
        ],
    )
    def test_wrong_arguments(self, forecast, keywords, message):
        with pytest.raises(ValueError, match=message):
            counts(hub.long(), forecast, **keywords)

    def test_too_many_rows_for_one_key(self, monkeypatch):
        monkeypatch.setattr(sorting, "IN_MEMORY_ROWS", 0)
        monkeypatch.setattr(sorting, "MAX_ROWS_PER_KEY", 100)
        monkeypatch.setattr(sorting, "BATCH_ROWS", 32)
        with pytest.raises(ValueError, match="more than 100 rows share one key"):
            counts(hub.long(), key="model")

    def test_an_error_in_reading_is_not_lost_on_the_way_through_duckdb(self, place, tmp_path):
        (tmp_path / "a.csv").write_text("k,level,value,y\n1,0.5,1,1\n")
        (tmp_path / "b.csv").write_text("k,level,value,y\n2,0.5,one,1\n")
        with pytest.raises(ValueError, match=r"b\.csv, line 2, column 'value'"):
            counts(tmp_path, key="k")


def test_small_tables_never_import_duckdb(monkeypatch):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    assert counts(hub.long().drop_columns("y"), truth=hub.truth(), on=["site", "date"]) == [48, 0, 0]


@pytest.mark.parametrize(
    ("make", "kind"),
    [
        (pa.Table.to_pandas, pd.DataFrame),
        (pl.DataFrame, pl.DataFrame),
        (pl.LazyFrame, pl.LazyFrame),
        (pa.Table.to_reader, pa.RecordBatchReader),
        (lambda table: duckdb.from_arrow(table), duckdb.DuckDBPyRelation),
    ],
)
def test_each_kind_of_table_comes_back(place, make, kind):
    result = fs.score(make(hub.long()), QUANTILES, "y", key=KEY)
    assert isinstance(result, kind)
    table = pa.table(result.collect() if kind is pl.LazyFrame else result)
    np.testing.assert_allclose(np.sort(table["wis"]), np.sort(hub.expected("wis")), rtol=1e-13)


def test_output(place, tmp_path):
    pq.write_to_dataset(hub.long(), tmp_path / "in", partition_cols=["model"])
    fs.score(tmp_path / "in", QUANTILES, "y", key=KEY, output=tmp_path / "out")
    table = pq.read_table(tmp_path / "out").sort_by([(name, "ascending") for name in KEY])
    np.testing.assert_allclose(table["wis"], hub.expected("wis"), rtol=1e-13)
