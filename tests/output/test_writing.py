import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import fastscore as fs
from fastscore.output.folder import locked
from fastscore.system.locations import locate
from tests.forecast_tables import NORMAL, assert_scored, forecasts, write, write_partitioned

TABLE = forecasts(300)
ALL = {"model=a", "model=b", "model=c"}


@pytest.fixture
def data(tmp_path):
    return write_partitioned(tmp_path / "in", TABLE)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def read(folder):
    return ds.dataset(folder, partitioning="hive").to_table()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def rewritten(data, out, forecast=NORMAL, **keywords):
    """The partitions that a run writes."""
    before = {path: path.stat().st_ino for path in out.rglob("*.parquet")}
    fs.score(data, forecast, "y", output=out, **keywords)
    return {path.parent.name for path in out.rglob("*.parquet") if before.get(path) != path.stat().st_ino}


def test_the_output_has_the_partitions_of_the_input(data, out):
    assert fs.score(data, NORMAL, "y", output=str(out)) == out
    names = {path.relative_to(out).as_posix() for path in contents(out)}
    assert names == {"_SUCCESS", *(f"{folder}/part-0.parquet" for folder in ALL)}
    assert_scored(read(out), TABLE)
    assert read(out).sort_by("id")["model"] == TABLE["model"]


@pytest.mark.parametrize("rows", [0, 300])
def test_data_in_memory_becomes_one_file(out, rows):
    fs.score(forecasts(10, seed=1), NORMAL, "y", output=out)
    fs.score(TABLE.slice(0, rows).to_pandas(), NORMAL, "y", output=out, overwrite=True)
    assert_scored(read(out), TABLE.slice(0, rows))


def test_only_what_is_missing_or_changed_is_redone(data, out):
    assert rewritten(data, out) == ALL
    assert rewritten(data, out, threads=1) == set()
    (out / "model=a" / "part-0.parquet").unlink()
    assert rewritten(data, out) == {"model=a"}

    changed = data / "model=b" / "part-0.parquet"
    status = changed.stat()
    changed.write_bytes(changed.read_bytes())
    os.utime(changed, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert rewritten(data, out) == {"model=b"}

    assert rewritten(data, out, fs.Normal(loc="mu", scale=1)) == ALL
    assert rewritten(data, out, fs.Normal(loc="mu", scale=2)) == ALL
    assert rewritten(data, out, fs.Normal(loc="mu", scale=2), scores=["crps"]) == ALL


def test_draws_by_position_are_redone_when_earlier_rows_change(data, out):
    rewritten(data, out, seed=1)
    write(data / "model=b" / "part-0.parquet", TABLE.drop_columns("model"))
    assert rewritten(data, out, seed=1) == {"model=b", "model=c"}


def test_another_filter_or_other_outcomes_are_other_settings(tmp_path, out):
    data = write_partitioned(tmp_path / "in", TABLE.drop_columns("y"))
    truth = TABLE.select(["id", "y"])
    assert rewritten(data, out, truth=truth, on="id") == ALL
    assert rewritten(data, out, truth=truth, on="id") == set()
    assert rewritten(data, out, truth=truth.slice(1), on="id") == {f"model={TABLE['model'][0]}"}
    assert rewritten(data, out, truth=truth, on="id", where="model=b") == {"model=b"}
    assert read(out).num_rows == len(TABLE)


def test_text_files_resume_too(tmp_path, out):
    for model in "ab":
        (tmp_path / "in" / f"model={model}").mkdir(parents=True)
        (tmp_path / "in" / f"model={model}" / "x.csv").write_text("mu,sd,y\n0,1,0\n")
    assert rewritten(tmp_path / "in", out) == {"model=a", "model=b"}
    (out / "model=b" / "x.csv.parquet").unlink()
    assert rewritten(tmp_path / "in", out) == {"model=b"}
    assert read(out)["pit"].to_pylist() == [0.5, 0.5]


def test_the_caller_chooses_whether_scores_leave_with_their_input(data, out):
    rewritten(data, out)
    shutil.rmtree(data / "model=a")
    before = contents(out)
    with pytest.raises(FileExistsError, match=r"has gone.*keep_orphans=True.*overwrite=True"):
        rewritten(data, out)
    assert rewritten(data, out, keep_orphans=True) == set()
    assert contents(out) == before
    assert rewritten(data, out, overwrite=True) == set()
    assert {path.name for path in out.iterdir()} == {"_SUCCESS", "model=b", "model=c"}


def test_the_scores_of_other_input_are_left_alone(data, out):
    rewritten(data / "model=a", out)
    before = contents(out)
    with pytest.raises(FileExistsError, match="scores of other input"):
        rewritten(data / "model=b", out)
    assert contents(out) == before
    assert rewritten(data, out) == {"model=b", "model=c"}


LONG = pa.table({"k": [1, 1], "draw": [1, 2], "x": [0.0, 1.0], "y": [0.0, 0.0], "mu": [0, 0], "sd": [1, 1]})
JOBS = pytest.mark.parametrize(
    "job",
    [{"forecast": NORMAL}, {"forecast": fs.Ensemble(members="x", member_id="draw"), "key": "k"}],
    ids=["wide", "long"],
)


@JOBS
@pytest.mark.parametrize("spell", [str, lambda path: path.parent, ds.dataset, pq.read_table])
@pytest.mark.parametrize("other", ["tuesday/part-0.parquet", "monday/part-1.parquet"])
def test_other_input_never_takes_the_place_of_earlier_scores(tmp_path, out, job, spell, other):
    first = write(tmp_path / "monday" / "part-0.parquet", LONG)
    fs.score(ds.dataset(first) if spell is ds.dataset else first, observed="y", output=out, **job)
    first.unlink()
    before = contents(out)
    with pytest.raises(FileExistsError, match="scores of other input"):
        fs.score(spell(write(tmp_path / other, LONG)), observed="y", output=out, **job)
    assert contents(out) == before


@JOBS
def test_a_list_of_files_may_grow_and_change(tmp_path, out, job):
    first = write(tmp_path / "in" / "a.parquet", LONG)
    fs.score([first], observed="y", output=out, **job)
    write(first, LONG.set_column(0, "k", [[3, 3]]))
    second = write(tmp_path / "in" / "b.parquet", LONG.set_column(0, "k", [[2, 2]]))
    fs.score([first, second], observed="y", output=out, **job)
    assert set(read(out)["k"].to_pylist()) == {2, 3}


def test_a_run_without_rows_removes_nothing(data, out):
    rewritten(data, out)
    with pytest.raises(FileExistsError, match="no rows at all"):
        rewritten(data, out, where="model=z")
    assert_scored(read(out), TABLE)


@pytest.mark.parametrize("output", ["in", "in/scores", "in/model=a", ".", "link/scores"])
@pytest.mark.parametrize(
    "spell", [str, lambda data: f"{data}/*/*.parquet", lambda data: f"{data}/**/*.parquet", ds.dataset]
)
def test_it_refuses_to_write_into_its_input(data, spell, output):
    (data.parent / "link").symlink_to(data)
    before = contents(data)
    with pytest.raises(ValueError, match="overlaps the input"):
        fs.score(spell(data), NORMAL, "y", output=data.parent / output)
    assert contents(data) == before


def test_the_output_may_lie_beside_input_files(tmp_path, out):
    write(tmp_path / "a.parquet", TABLE)
    fs.score(tmp_path / "*.parquet", NORMAL, "y", output=out)
    assert_scored(read(out), TABLE)


@pytest.mark.parametrize(
    "meddle",
    [
        lambda path: write(path, TABLE),
        lambda path: write(path, pq.ParquetFile(path).read().slice(1)),
        lambda path: shutil.copy(path, path.with_name("copy.parquet")),
        lambda path: path.with_name("notes.txt").write_text("mine"),
    ],
)
def test_it_refuses_a_folder_with_files_that_it_did_not_write(data, out, meddle):
    rewritten(data, out)
    meddle(out / "model=c" / "part-0.parquet")
    before = contents(out)
    with pytest.raises(FileExistsError, match="not written by fastscore"):
        rewritten(data, out, scores=["crps"])
    assert contents(out) == before


def test_two_runs_cannot_share_a_folder(data, out):
    out.mkdir()
    with locked(locate(out)), pytest.raises(FileExistsError, match="another run"):
        rewritten(data, out)


def test_a_full_disk_is_a_clear_error_and_harms_nothing(data, out, monkeypatch):
    rewritten(data, out)
    before = contents(out)
    del before[out / "_SUCCESS"]

    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"cannot write .*part-0\.parquet: No space left"):
        rewritten(data, out, scores=["crps"])
    assert contents(out) == before


def command(data, out):
    options = ["--forecast", "Normal(loc=y, scale=0)", "--observed", "y", "--seed", "1", "--key", "id"]
    return [sys.executable, "-m", "fastscore", "score", str(data), str(out), *options]


def test_a_write_that_fails_midway_is_one_line_and_leaves_no_file(tmp_path, out):
    data = write(tmp_path / "a.parquet", forecasts(200_000))
    limited = ["sh", "-c", 'ulimit -f 2000 && exec "$@"', "sh", *command(data, out)]
    result = subprocess.run(limited, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.splitlines() == [
        f"fastscore: error: cannot write {out / 'a.parquet'}: File too large"
    ]
    assert contents(out) == {}


def test_a_killed_run_resumes_to_the_result_of_a_clean_one(tmp_path, out):
    data, table = tmp_path / "in", forecasts(1_200_000).select(["id", "y"])
    for part in range(24):
        write(data / f"part={part}" / "a.parquet", table.slice(part * 50_000, 50_000), use_dictionary=False)
    with subprocess.Popen(command(data, out)) as process:
        while process.poll() is None and not any(out.glob("*/*.parquet")):
            time.sleep(0.001)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    finished = {path: path.stat().st_ino for path in out.glob("*/*.parquet")}
    assert read(out).num_rows == 50_000 * len(finished) < len(table)
    assert not (out / "_SUCCESS").exists()

    result = subprocess.run(command(data, out), capture_output=True, text=True, check=True)
    assert f"{24 - len(finished)} written, {len(finished)} up to date" in result.stderr
    assert all(path.stat().st_ino == inode for path, inode in finished.items())
    assert len(contents(out)) == 25
    clean = fs.score(table, fs.Normal(loc="y", scale=0), "y", seed=1, key="id")
    assert read(out).drop_columns("part").sort_by("id") == clean


def test_files_of_format_1_are_still_known_as_ours(out):
    out.mkdir()
    shutil.copy(Path(__file__).with_name("scored_format_1.parquet"), out / "part-0.parquet")
    stored = pq.read_table(out).select(["y"])
    with pytest.raises(FileExistsError, match="scored rows that this run does not write again"):
        fs.score(pa.table({"y": [7.0, 7.0]}), fs.Normal(loc=0, scale=1), "y", output=out)
    fs.score(pa.concat_tables([stored, stored]), fs.Normal(loc="y", scale=1), "y", output=out)
    assert read(out)["pit"].to_pylist() == [0.5, 0.5]


def test_a_file_is_no_output_folder(out):
    out.write_text("mine")
    with pytest.raises(FileExistsError, match="is a file"):
        fs.score(TABLE, NORMAL, "y", output=out)
    assert out.read_text() == "mine"
