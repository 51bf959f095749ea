"""URIs work wherever a path does."""

import traceback

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import fastscore as fs
from fastscore.cli import main
from fastscore.system.locations import Location
from tests.forecast_tables import NORMAL, assert_scored, assert_summarizes, forecasts
from tests.object_store import KEY, SECRET

TABLE = forecasts(300)
JOB = ["--forecast", "Normal(loc=mu, scale=sd)", "--observed", "y"]


def put(bucket, path, table, **options):
    pq.write_table(table, f"{bucket.name}/{path}", filesystem=bucket.filesystem, **options)


def put_partitioned(bucket, folder, table=TABLE):
    for model in "abc":
        put(
            bucket,
            f"{folder}/model={model}/a.parquet",
            table.filter(ds.field("model") == model).drop_columns("model"),
        )


def dataset(bucket, folder):
    return ds.dataset(f"{bucket.name}/{folder}", filesystem=bucket.filesystem, partitioning="hive")


def test_folders_globs_lists_and_datasets(bucket):
    put_partitioned(bucket, "in")
    put(bucket, "in/_hidden/a.parquet", TABLE)
    put(bucket, "input.parquet", TABLE)
    each = [bucket.uri(f"in/model={model}") for model in "abc"]
    for data in (
        bucket.uri("in"),
        bucket.uri("in/"),
        bucket.uri("in/*/*.parquet"),
        each,
        dataset(bucket, "in"),
    ):
        assert_summarizes(fs.evaluate(data, NORMAL, "y", by="model"), TABLE)
    with pytest.raises(FileNotFoundError, match=f"s3://{bucket.name}/absent"):
        fs.evaluate(bucket.uri("absent"), NORMAL, "y")


def test_output_resumes_and_keeps_its_rows(bucket, caplog):
    put_partitioned(bucket, "in", TABLE.drop_columns("y"))
    with bucket.filesystem.open_output_stream(f"{bucket.name}/truth.csv") as stream:
        pyarrow.csv.write_csv(TABLE.select(["id", "y"]), stream)
    job = {"truth": bucket.uri("truth.csv"), "on": "id", "output": bucket.uri("out")}
    assert fs.score(bucket.uri("in"), NORMAL, "y", **job) == job["output"]
    assert bucket.names("out") == {"_SUCCESS", *(f"model={model}/a.parquet" for model in "abc")}
    bucket.filesystem.delete_file(f"{bucket.name}/out/model=b/a.parquet")
    with caplog.at_level("INFO", "fastscore"):
        fs.score(bucket.uri("in"), NORMAL, "y", **job)
    assert "1 written, 2 up to date" in caplog.text
    assert_scored(dataset(bucket, "out").to_table(), TABLE)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        fs.score(TABLE, NORMAL, "y", output=job["output"])
    with pytest.raises(ValueError, match="overlaps the input"):
        fs.score(bucket.uri("in"), NORMAL, "y", **job | {"output": bucket.uri("in/scores")})


def test_the_command_line_shows_and_stores_no_secret(bucket, capsys):
    put_partitioned(bucket, "in")
    main(["score", bucket.uri("in"), bucket.uri("out"), *JOB])
    main(["evaluate", bucket.uri("in"), *JOB, "--by", "model", "--save", bucket.uri("total.parquet")])
    main(["report", bucket.uri("in"), *JOB, "--output", bucket.uri("report.html")])
    with pytest.raises(SystemExit):
        main(["evaluate", bucket.uri("in"), *JOB, "--by", "absent"])
    assert_summarizes(fs.Summary.load(bucket.uri("total.parquet")), TABLE)
    stored = ("report.html", "total.parquet", "out/model=a/a.parquet")
    texts = [str(bucket.filesystem.open_input_file(f"{bucket.name}/{name}").read()) for name in stored]
    assert f"s3://{bucket.name}/in" in texts[0]
    for text in (*texts, *capsys.readouterr()):
        assert SECRET not in text
        assert KEY not in text


def test_a_uri_that_cannot_be_opened_shows_no_secret(bucket):
    with pytest.raises(ValueError, match="cannot open") as caught:
        fs.evaluate(bucket.uri("in") + "&unknown_option=1", NORMAL, "y")
    assert SECRET not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("name", ["a.parquet", "a.csv"])
@pytest.mark.parametrize(("how", "times"), [("503", 1), ("cut", 1), ("403", 100), ("cut", 100)])
def test_a_failed_request_is_retried_or_names_its_object(bucket, name, how, times):
    with bucket.filesystem.open_output_stream(f"{bucket.name}/in/{name}") as stream:
        (pq.write_table if name == "a.parquet" else pyarrow.csv.write_csv)(TABLE, stream)
    bucket.fail("GET", name, how, times)
    if times == 1:
        assert_summarizes(fs.evaluate(bucket.uri("in"), NORMAL, "y", by="model"), TABLE)
        return
    with pytest.raises((ValueError, OSError), match=f"in/{name}"):
        fs.evaluate(bucket.uri("in"), NORMAL, "y")


def test_a_file_whose_scoring_or_upload_fails_never_appears(bucket):
    scales = np.ones(300_000)
    scales[-1] = -1
    with pytest.raises(fs.InvalidForecast):
        fs.score(pa.table({"sd": scales}), fs.Normal(loc=0, scale="sd"), "sd", output=bucket.uri("out"))
    bucket.fail("PUT", "part-0.parquet", "403", 100)
    with pytest.raises(OSError, match=r"cannot write s3://.*/out/part-0\.parquet"):
        fs.score(TABLE, NORMAL, "y", output=bucket.uri("out"))
    assert bucket.names("out") == set()


def test_an_object_replaced_during_a_run_is_an_error(bucket):
    put_partitioned(bucket, "in")

    def meddling(y, forecast):
        put(bucket, "in/model=a/a.parquet", TABLE)
        return y

    with pytest.raises(ValueError, match=r"model=a/a\.parquet changed while it was being read"):
        fs.evaluate(bucket.uri("in"), NORMAL, "y", scores=[meddling], threads=1)


def test_other_stores_show_a_file_only_once_it_is_moved_into_place():
    filesystem = pa.fs._MockFileSystem()
    place = Location(filesystem, "folder/a")
    with place.replacing() as draft:
        draft.write(b"whole")
        assert not place.parent.listing()
    assert [info.path for info in place.parent.listing()] == ["folder/a"]
    assert filesystem.open_input_file("folder/a").read() == b"whole"


@pytest.mark.parametrize("where", [None, "model=b"])
def test_at_most_twice_the_requests_of_arrow(bucket, where):
    put_partitioned(bucket, "in")
    expression = where and ds.field("model") == "b"
    theirs = bucket.requests_of(lambda: dataset(bucket, "in").to_table(["mu", "sd", "y"], expression))
    for opened in (lambda: bucket.uri("in"), lambda: dataset(bucket, "in")):
        assert bucket.requests_of(lambda o=opened: fs.evaluate(o(), NORMAL, "y", where=where)) <= 2 * theirs
