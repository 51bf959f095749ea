"""Table formats are read through their own libraries, and every other way in is refused."""

import deltalake
import pyarrow as pa
import pyarrow.dataset as ds
import pytest
from pyarrow.fs import LocalFileSystem, SubTreeFileSystem
from pyiceberg.catalog.sql import SqlCatalog

import fastscore as fs
from tests.forecast_tables import NORMAL, assert_scored, assert_summarizes, forecasts, write
from tests.object_store import KEY, REGION, SECRET

STALE, CURRENT = forecasts(100, seed=1), forecasts(100)


@pytest.fixture
def delta(tmp_path):
    for table in (STALE, CURRENT):
        deltalake.write_deltalake(tmp_path / "delta", table, mode="overwrite", partition_by=["model"])
    return tmp_path / "delta"


@pytest.fixture
def iceberg(tmp_path):
    catalog = SqlCatalog("test", uri=f"sqlite:///{tmp_path}/catalog.db", warehouse=tmp_path.as_uri())
    catalog.create_namespace("space")
    table = catalog.create_table("space.table", CURRENT.schema)
    table.append(STALE)
    table.overwrite(CURRENT)
    return table


def evaluate(data, **options):
    return fs.evaluate(data, NORMAL, "y", by="model", **options)


@pytest.mark.parametrize(
    "opened",
    [
        str,
        lambda root: root.as_uri(),
        deltalake.DeltaTable,
        lambda root: deltalake.DeltaTable(root).to_pyarrow_dataset(),
        lambda root: deltalake.DeltaTable(root).to_pyarrow_dataset().scanner().to_reader(),
        lambda root: deltalake.DeltaTable(root).to_pyarrow_dataset(
            filesystem=SubTreeFileSystem(str(root), LocalFileSystem())
        ),
    ],
)
def test_a_delta_table_gives_its_current_rows(delta, opened, tmp_path):
    assert_summarizes(evaluate(opened(delta)), CURRENT)
    assert_summarizes(evaluate(opened(delta), where="model=b"), CURRENT.filter(ds.field("model") == "b"))
    written = fs.score(opened(delta), NORMAL, "y", output=tmp_path / "out")
    assert_scored(ds.dataset(written, partitioning="hive").to_table(), CURRENT)


def test_a_delta_table_that_gains_a_column_loses_rows_or_is_the_truth(delta):
    later = forecasts(10).append_column("w", [[2.0] * 10])
    deltalake.write_deltalake(delta, later, mode="append", schema_mode="merge")
    (row,) = fs.evaluate(delta, NORMAL, "y", weights="w").table.to_pylist()
    assert (row["n"], row["n_missing"]) == (10, 100)
    deltalake.DeltaTable(delta).delete("w = 2")
    assert_summarizes(evaluate(CURRENT.drop_columns("y"), truth=delta, on="id"), CURRENT)
    assert_summarizes(evaluate(deltalake.DeltaTable(delta, version=0)), STALE)
    deltalake.DeltaTable(delta).delete()
    assert fs.score(delta, NORMAL, "y").num_rows == 0


@pytest.mark.skipif(not hasattr(deltalake.DeltaTable, "scan"), reason="this deltalake cannot write one")
def test_a_delta_table_with_deletion_vectors(tmp_path):
    deltalake.write_deltalake(tmp_path, CURRENT, configuration={"delta.enableDeletionVectors": "true"})
    assert_summarizes(evaluate(tmp_path), CURRENT)


def test_a_delta_table_in_a_bucket(bucket):
    options = {"aws_access_key_id": KEY, "aws_secret_access_key": SECRET, "aws_region": REGION}
    options |= {"aws_endpoint_url": f"http://{bucket.endpoint}", "aws_allow_http": "true"}
    for table in (STALE, CURRENT):
        place = f"s3://{bucket.name}/delta"
        deltalake.write_deltalake(
            place, table, mode="overwrite", partition_by=["model"], storage_options=options
        )
    assert_summarizes(evaluate(bucket.uri("delta")), CURRENT)
    for inner in ("delta/model=a", "delta/*", ""):
        with pytest.raises(ValueError, match="is a Delta table"):
            evaluate(bucket.uri(inner))


@pytest.mark.parametrize(
    "opened",
    [
        lambda root: root / "model=a",
        lambda root: root / "*",
        lambda root: root.parent,
        lambda root: next(root.glob("*/*.parquet")),
        lambda root: [root, root],
        lambda root: ds.dataset(root, partitioning="hive"),
        lambda root: ds.dataset(root).filter(ds.field("id") > 0),
        lambda root: ds.dataset([ds.dataset(root / "model=a"), ds.dataset(STALE.drop_columns("model"))]),
        lambda root: (link := root.parent / "link").symlink_to(root / "model=a") or link,
    ],
)
def test_other_ways_into_a_delta_table(delta, opened):
    with pytest.raises(ValueError, match="is a Delta table, whose files include stale rows: pass its root"):
        fs.evaluate(opened(delta), NORMAL, "y")


def test_an_iceberg_table_gives_its_current_rows(iceberg):
    assert_summarizes(evaluate(iceberg), CURRENT)
    assert_summarizes(evaluate(iceberg.scan().to_arrow_batch_reader()), CURRENT)
    scored = fs.score(iceberg, NORMAL, "y", where="id<50")
    assert isinstance(scored, pa.Table)
    assert_scored(scored, CURRENT[:50])


@pytest.mark.parametrize("inner", ["", "/data", "/data/*.parquet"])
def test_other_ways_into_an_iceberg_table(iceberg, inner):
    with pytest.raises(ValueError, match=r"is an Iceberg table.*pass a pyiceberg Table"):
        evaluate(iceberg.location() + inner)


@pytest.mark.parametrize(
    ("marker", "inner", "name"),
    [
        (".hoodie", "", "Hudi"),
        ("2024/.hoodie_partition_metadata", "2024", "Hudi"),
        ("_spark_metadata", "", "sink"),
    ],
)
def test_other_table_formats(tmp_path, marker, inner, name):
    write(tmp_path / "2024" / "a.parquet", CURRENT)
    (tmp_path / marker).mkdir()
    with pytest.raises(ValueError, match=name):
        evaluate(tmp_path / inner)
