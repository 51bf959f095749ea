"""By default a run never removes a scored row, unless it writes that input row again."""

import json

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import fastscore as fs
from fastscore.cli import main
from fastscore.sources.files.reader import RECORD_KEY
from tests.forecast_tables import NORMAL, assert_scored, forecasts, write
from tests.output.test_writing import contents, read

DAYS = forecasts(300).append_column("day", [np.arange(300) // 10])
LONG = pa.table({"day": np.repeat([1, 2], 2), "draw": [1, 2] * 2, "x": [0.0, 1, 2, 3], "y": [0.0] * 4})
SAMPLES = {"forecast": fs.Ensemble(members="x", member_id="draw"), "observed": "y", "key": "day"}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def assert_refused(out, data, forecast=NORMAL, observed="y", **keywords):
    before = contents(out)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        fs.score(data, forecast, observed, output=out, **keywords)
    assert contents(out) == before


@pytest.mark.parametrize("layout", ["partitions", "a file a day"])
@pytest.mark.parametrize("flags", [[], ["--overwrite"]])
def test_a_daily_filter_keeps_the_other_days(tmp_path, out, layout, flags):
    if layout == "partitions":
        pq.write_to_dataset(DAYS, tmp_path / "in", partition_cols=["day"])
    for day in range(30 * (layout != "partitions")):
        write(tmp_path / "in" / f"{day}.parquet", DAYS.slice(10 * day, 10))
    job = [
        "score",
        str(tmp_path / "in"),
        str(out),
        "--forecast",
        "Normal(loc=mu, scale=sd)",
        "--observed",
        "y",
    ]
    main([*job, "--where", "day<29"])
    main([*job, "--where", "day=29", *flags])
    assert_scored(read(out), DAYS)


@pytest.mark.parametrize("later", ["day>=15", "day<14", "day between 5 and 29"])
def test_a_filter_may_widen_within_a_file_but_not_narrow(tmp_path, out, later):
    data = write(tmp_path / "a.parquet", DAYS)
    fs.score(data, NORMAL, "y", where="day<15", output=out)
    assert_refused(out, data, where=later)
    fs.score(data, NORMAL, "y", where="day<20", output=out)
    assert_scored(read(out), DAYS[:200])
    fs.score(data, NORMAL, "y", where="day=0", output=out, overwrite=True)
    assert_scored(read(out), DAYS[:10])


@pytest.mark.parametrize("rows", [0, 7])
def test_an_input_file_that_shrinks(tmp_path, out, rows):
    fs.score(write(tmp_path / "a.parquet", DAYS), NORMAL, "y", output=out)
    assert_refused(out, write(tmp_path / "a.parquet", DAYS[:rows]))


@pytest.mark.parametrize(
    "kind", [pa.table, pl.LazyFrame, lambda table: table.to_reader(), pa.Table.to_pandas]
)
def test_rows_in_memory_replace_only_themselves(out, kind):
    table = forecasts(100).append_column("tags", [[[n, None] for n in range(100)]])
    fs.score(kind(table), NORMAL, "y", output=out)
    other_tags = table.set_column(5, "tags", [[[n + 1] for n in range(100)]])
    for other in (table[:7], table[:0], forecasts(100, seed=1), forecasts(200, seed=1), other_tags):
        assert_refused(out, kind(other))
    grown = pa.concat_tables([table[:3], table[::-1]])
    fs.score(kind(grown), fs.Normal(loc=0, scale=1), "y", scores="pit", output=out)
    assert (read(out).num_rows, read(out).column_names[-2:]) == (103, ["tags", "pit"])
    fs.score(kind(table[:7]), NORMAL, "y", output=out, overwrite=True)
    assert_scored(read(out), table[:7])


def test_a_stream_that_is_used_up(out):
    stream = DAYS.to_reader()
    fs.score(stream, NORMAL, "y", output=out)
    assert_refused(out, stream)


def test_gathered_forecasts_are_kept_too(tmp_path, out):
    data = tmp_path / "in"
    pq.write_to_dataset(LONG, data, partition_cols=["day"], basename_template="{i}.parquet")
    fs.score(data, where="day=1", output=out, **SAMPLES)
    assert_refused(out, data, where="day=2", **SAMPLES)
    fs.score(data, output=out, **SAMPLES)
    (data / "day=1" / "0.parquet").unlink()
    assert_refused(out, data, **SAMPLES)


def test_other_input_may_join_a_folder_or_take_it_over(tmp_path, out):
    fs.score(write(tmp_path / "monday.parquet", DAYS[:10]), NORMAL, "y", output=out)
    tuesday = write(tmp_path / "tuesday.parquet", DAYS[10:20])
    assert_refused(out, tuesday)
    fs.score(tuesday, NORMAL, "y", output=out, keep_orphans=True)
    assert_scored(read(out), DAYS[:20])
    assert_refused(out, write(tmp_path / "other" / "monday.parquet", DAYS[20:30]), keep_orphans=True)
    fs.score(tuesday, NORMAL, "y", output=out, overwrite=True)
    assert_scored(read(out), DAYS[10:20])


def test_overwrite_never_touches_a_file_of_anothers(out):
    write(out / "mine.parquet", DAYS)
    with pytest.raises(FileExistsError, match="not written by fastscore"):
        fs.score(DAYS, NORMAL, "y", output=out, overwrite=True)


def test_a_new_day_in_the_truth_rewrites_only_its_file(tmp_path, out):
    pq.write_to_dataset(DAYS.drop_columns("y"), tmp_path / "in", partition_cols=["day"])
    truth = DAYS.select(["id", "y"])
    fs.score(tmp_path / "in", NORMAL, "y", truth=truth[:280], on="id", output=out)
    before = contents(out)
    fs.score(tmp_path / "in", NORMAL, "y", truth=truth[:290], on="id", output=out)
    assert [path.parent.name for path, content in contents(out).items() if content != before[path]] == [
        "day=28"
    ]
    assert read(out)["crps"].null_count == 10


def test_the_output_of_a_killed_run_is_not_taken_for_whole(tmp_path, out):
    pq.write_to_dataset(DAYS, tmp_path / "in", partition_cols=["day"])
    fs.score(tmp_path / "in", NORMAL, "y", scores="pit", output=out)
    assert fs.evaluate(out, NORMAL, "y").table["n"].to_pylist() == [300]
    (out / "_SUCCESS").unlink()
    for data in (out, out / "day=3", out / "*" / "*.parquet", ds.dataset(out)):
        with pytest.raises(ValueError, match="lacks _SUCCESS"):
            fs.evaluate(data, NORMAL, "y")
    assert fs.evaluate(sorted(out.glob("*/*.parquet")), NORMAL, "y").table["n"].to_pylist() == [300]


@pytest.mark.parametrize("uri", ["nosuch://bucket/out", "nosuch:/bucket/out"])
def test_a_uri_is_never_a_local_path(tmp_path, monkeypatch, uri):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="cannot open nosuch:"):
        fs.score(DAYS, NORMAL, "y", output=uri)
    with pytest.raises(ValueError, match="cannot open nosuch:"):
        fs.evaluate(DAYS, NORMAL, "y").save(uri)
    assert not list(tmp_path.iterdir())


def test_file_uris_are_paths(tmp_path, out):
    data = write(tmp_path / "my data" / "a.parquet", DAYS)
    assert fs.score(data.parent.as_uri(), NORMAL, "y", output=out.as_uri()) == out
    fs.evaluate(f"file://{tmp_path}/my data/*.parquet", NORMAL, "y").save((tmp_path / "sum").as_uri())
    assert fs.Summary.load(tmp_path / "sum").table["n"].to_pylist() == [read(out).num_rows] == [300]


def test_another_table_that_shares_only_its_keys(out):
    fs.score(DAYS, NORMAL, "y", output=out)
    assert_refused(
        out, DAYS.select(["id"]).append_column("rain", DAYS["y"]), fs.Normal(loc=0, scale=1), "rain"
    )


@pytest.mark.parametrize("keywords", [{}, {"keep_orphans": True}])
def test_a_file_keeps_one_output_when_the_root_moves_up(tmp_path, out, keywords):
    files = [
        write(tmp_path / month / f"{month}.parquet", DAYS.slice(10 * n, 10)) for n, month in enumerate("ab")
    ]
    for count in (1, 2):
        fs.score(files[:count], NORMAL, "y", output=out, **keywords)
        assert_scored(read(out), DAYS[: 10 * count])


@pytest.mark.parametrize("keywords", [{}, {"keep_orphans": True}])
def test_a_partition_that_is_written_again_under_new_names(tmp_path, out, keywords):
    def rewrite(rows):
        pq.write_to_dataset(
            rows, tmp_path / "in", partition_cols=["day"], existing_data_behavior="delete_matching"
        )

    for _ in range(2):
        rewrite(DAYS[:20])
        fs.score(tmp_path / "in", NORMAL, "y", output=out, **keywords)
        assert_scored(read(out), DAYS[:20])
    rewrite(DAYS[:8])
    assert_refused(out, tmp_path / "in", **keywords)


def test_a_file_replaced_by_other_forecasts(tmp_path, out):
    fs.score(write(tmp_path / "latest.parquet", DAYS[:10]), NORMAL, "y", key="id", output=out)
    assert_refused(out, write(tmp_path / "latest.parquet", DAYS[10:20]), key="id")
    revised = DAYS[:10].set_column(2, "mu", [np.zeros(10)])
    fs.score(write(tmp_path / "latest.parquet", revised), NORMAL, "y", key="id", output=out)
    assert_scored(read(out), revised)


def test_outcomes_that_are_purged_from_the_truth(tmp_path, out):
    pq.write_to_dataset(DAYS[:20].drop_columns("y"), tmp_path / "in", partition_cols=["day"])
    fs.score(tmp_path / "in", NORMAL, "y", truth=DAYS[:10], on="id", output=out)
    assert_refused(out, tmp_path / "in", truth=DAYS[10:], on="id")
    fs.score(tmp_path / "in", NORMAL, "y", truth=DAYS[10:], on="id", output=out, keep_orphans=True)
    assert_scored(read(out), DAYS[:20])


def test_a_narrower_run_does_not_finish_a_failed_one(tmp_path, out):
    table = pa.table({"day": [1, 2, 3], "y": [0.0] * 3, "mu": [0] * 3, "sd": [1, -1, 1]})
    pq.write_to_dataset(table, tmp_path / "in", partition_cols=["day"])
    with pytest.raises(fs.InvalidForecast):
        fs.score(tmp_path / "in", NORMAL, "y", where="day<3", output=out, threads=1)
    fs.score(tmp_path / "in", NORMAL, "y", where="day=3", output=out)
    assert not (out / "_SUCCESS").exists()
    fs.score(tmp_path / "in", NORMAL, "y", where="day<3", output=out, on_invalid="null")
    assert {path.name for path in out.iterdir()} == {"_SUCCESS", "day=1", "day=2", "day=3"}


def test_other_readers_find_a_file_even_for_hidden_or_no_input(tmp_path, out):
    assert read(fs.score(write(tmp_path / "_a.parquet", DAYS), NORMAL, "y", output=out)).num_rows == 300
    data = write(tmp_path / "in" / "k=1" / "a.parquet", DAYS).parents[1]
    assert "crps" in read(fs.score(data, NORMAL, "y", where="k=2", output=tmp_path / "empty")).column_names


def as_first_release(out, **columns):
    """Rewrite the single file with these columns, and with the record that version 0.1 kept."""
    file = pq.ParquetFile(out / "part-0.parquet")
    record, table = (
        json.loads(file.metadata.metadata[RECORD_KEY]),
        pa.table(file.read().to_pydict() | columns),
    )
    record = {part: value for part, value in record.items() if part not in ("where", "added")}
    pq.write_table(table.replace_schema_metadata({RECORD_KEY: json.dumps(record)}), out / "part-0.parquet")


def test_the_first_release_resumes_although_it_stored_dates_and_sentinels_otherwise(tmp_path, out):
    path, job = tmp_path / "long.csv", SAMPLES | {"missing": -9999}
    text = "day,draw,x,y\n2024/01/02,1,0,-9999\n2024/01/02,2,1,-9999\n2024/01/03,1,2,0\n2024/01/03,2,3,0\n"
    path.write_text(text)
    fs.score(path, output=out, **job)
    as_first_release(out, day=["2024/01/02", "2024/01/03"])
    path.write_text(text.replace("3,0", "4,0"))
    assert_refused(out, path, **job)
    path.write_text(text)
    assert read(fs.score(path, output=out, **job))["crps"].to_pylist() == [None, 2.25]

    table, other = pa.table({"mu": [0.0, 0.0], "sd": [1.0, 1.0], "y": [-9999.0, 1]}), tmp_path / "other"
    as_first_release(fs.score(table, NORMAL, "y", missing=-9999, output=other), y=[None, 1.0])
    assert_refused(other, table[1:], missing=-9999)
    assert read(fs.score(table, NORMAL, "y", missing=-9999, output=other))["y"] == table["y"]


def test_one_models_refusal_leaves_all_as_they_were(tmp_path, out):
    rows = DAYS.select(["mu", "sd", "y"])
    paths = {name: tmp_path / f"{name}.parquet" for name in "ab"}
    for path in paths.values():
        write(path, rows)
    fs.score(paths, NORMAL, "y", output=out)
    write(paths["b"], rows[:5])
    assert_refused(out, paths, scores="crps")


def test_models_are_not_written_beside_other_scores(out):
    rows = DAYS.select(["mu", "sd", "y"])
    fs.score(rows, NORMAL, "y", output=out)
    with pytest.raises(FileExistsError, match="no model's folder"):
        fs.score({"a": rows, "b": rows}, NORMAL, "y", output=out)
    assert len(read(out)) == len(rows)
