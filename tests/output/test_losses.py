"""By default a run never removes a scored row, unless it writes that input row again."""

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import fastscore as fs
from fastscore.cli import main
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
