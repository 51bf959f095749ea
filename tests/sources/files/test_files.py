from decimal import Decimal
from unittest.mock import Mock

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.feather as feather
import pytest

import fastscore as fs
from fastscore.sources import local
from fastscore.sources.files.reader import FileOptions
from fastscore.sources.opening import reader_for
from fastscore.sources.progress import watching
from fastscore.system import threads
from fastscore.where.parsing import parse_where
from tests.forecast_tables import NORMAL, assert_summarizes, forecasts, write, write_partitioned

TABLE = forecasts(300)
STANDARD = fs.Normal(loc=0, scale=1)
ONE_ROW = pa.table({"y": [0.0]})


@pytest.mark.parametrize(
    "spell",
    [
        lambda root: root,
        lambda root: f"{root}/",
        lambda root: f"{root}/*/*.parquet",
        lambda root: f"{root}/**",
        lambda root: sorted(root.glob("model=*/*.parquet")),
        lambda root: [root / "model=a", root, root / "model=b" / ".." / "model=c"],
    ],
)
def test_folders_globs_and_lists_read_each_data_file_once(tmp_path, spell):
    root = write_partitioned(tmp_path / "run=1" / "data", TABLE)
    for stray in ("_SUCCESS", "README.txt", "LICENSE", "model=a/.part-0.parquet.crc"):
        (root / stray).write_text("not data")
    write(root / "_temporary" / "part-0.parquet", TABLE)
    assert_summarizes(fs.evaluate(spell(root), NORMAL, "y", by="model"), TABLE)
    assert "run" not in fs.score(spell(root), NORMAL, "y").column_names


def test_odd_file_names_and_links(tmp_path):
    root = tmp_path / "data[1]"
    write(root / "000000_0", ONE_ROW)
    write(root / "B.PARQUET", ONE_ROW)
    (root / "loop").symlink_to(root)
    (root / "same.parquet").symlink_to(root / "B.PARQUET")
    assert fs.evaluate(root, STANDARD, "y").table["n"].to_pylist() == [2]


@pytest.mark.parametrize(
    ("folders", "keys"),
    [
        (["10", "-2", "__HIVE_DEFAULT_PARTITION__"], [-2, 10, None]),
        (["007", "7"], ["007", "7"]),
        (["1", "99999999999999999999"], ["1", "99999999999999999999"]),
        (["a%2Fb", "2020-01-01", "x=y", ""], ["", "2020-01-01", "a/b", "x=y"]),
        (["__HIVE_DEFAULT_PARTITION__"], [None]),
        (["10.5", "2", "1.0E-5", "1e-05", "1.0E7"], [1e-5, 2, 10.5, 1e7]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
        (["1e5", "100000"], ["100000", "1e5"]),
        (["10", "9", "NULL"], [9, 10, None]),
        (["2024-01-01", "NULL"], ["2024-01-01", None]),
        (["NA", "NULL"], ["NA", "NULL"]),
    ],
)
def test_partition_values_are_numbers_only_if_all_are_written_as_such(tmp_path, folders, keys):
    for folder in folders:
        write(tmp_path / f"site={folder}" / "a.parquet", ONE_ROW)
    assert fs.evaluate(tmp_path, STANDARD, "y", by="site").table["site"].to_pylist() == keys
    assert set(fs.score(tmp_path, STANDARD, "y")["site"].to_pylist()) == set(keys)


def test_a_partition_column_can_be_a_parameter_and_a_key_at_once(tmp_path):
    write(tmp_path / "sd=2" / "a.parquet", pa.table({"other": [1, 2]}))
    (row,) = fs.evaluate(tmp_path / "sd=2", fs.Normal(loc=0, scale="sd"), "sd", by="sd").table.to_pylist()
    assert (row["sd"], row["n"], row["pit"]) == (2, 2, pytest.approx(0.8413447460685429))


@pytest.mark.parametrize("opened", [lambda folder: folder, ds.dataset])
@pytest.mark.parametrize(
    "first",
    [
        pa.array([1], pa.float32()),
        pa.array([1], pa.int8()),
        pa.array([Decimal("0.07")]),
        pa.nulls(1),
        pa.array([2**53 + 1]),
    ],
    ids=lambda array: str(array.type),
)
def test_one_file_never_narrows_another(tmp_path, first, opened):
    write(tmp_path / "a.parquet", pa.table({"y": first}))
    write(tmp_path / "b.parquet", pa.table({"y": [0.1]}))
    values = np.array([first[0].as_py(), 0.1], float)
    mean = fs.evaluate(opened(tmp_path), STANDARD, "y").table["crps"][0].as_py()
    assert mean == pytest.approx(np.nanmean(fs.crps(values, STANDARD)), rel=1e-15)
    np.testing.assert_array_equal(fs.score(tmp_path, STANDARD, "y")["y"], values)


def test_keys_may_be_stored_differently_in_each_file(tmp_path):
    keys = [
        pa.array(["a"]),
        pa.array(["a"], pa.large_string()),
        pa.array(["a"]).dictionary_encode(),
        pa.nulls(1),
    ]
    for index, key in enumerate(keys):
        write(tmp_path / f"{index}.parquet", ONE_ROW.append_column("key", key))
    feather.write_feather(
        ONE_ROW.append_column("key", pa.array(["a"], pa.string_view())), tmp_path / "4.arrow"
    )
    assert fs.evaluate(tmp_path, STANDARD, "y", by="key").table["n"].to_pylist() == [4, 1]
    assert fs.score(tmp_path, STANDARD, "y")["key"].to_pylist() == ["a", "a", "a", None, "a"]


@pytest.mark.parametrize("call", [fs.evaluate, fs.score])
@pytest.mark.parametrize(
    ("second", "message"),
    [
        (pa.table({"Y": [0.0]}), r"unknown column 'y' in .*b\.parquet; did you mean 'Y'"),
        (pa.table({"y": ["0"]}), r"double in .*a\.parquet but string in .*b\.parquet"),
        (ONE_ROW.append_column("y", ONE_ROW["y"]), r"b\.parquet has 2 columns named 'y'"),
    ],
)
def test_a_file_with_the_wrong_columns_is_named(tmp_path, call, second, message):
    write(tmp_path / "a.parquet", ONE_ROW)
    write(tmp_path / "b.parquet", second)
    with pytest.raises(ValueError, match=message):
        call(tmp_path, STANDARD, "y")


def test_columns_that_are_not_needed_may_be_absent(tmp_path):
    write(tmp_path / "a.parquet", ONE_ROW)
    write(tmp_path / "b.parquet", ONE_ROW.append_column("note", [["kept"]]))
    assert fs.score(tmp_path, STANDARD, "y")["note"].to_pylist() == [None, "kept"]


@pytest.mark.parametrize("kept", [0.0, 0.5, 0.999])
@pytest.mark.parametrize("name", ["b.parquet", "b.arrow", "b.arrows"])
def test_a_truncated_file_is_named(tmp_path, name, kept):
    write(tmp_path / "a.parquet", TABLE)
    path = write(tmp_path / name, TABLE)
    if name != "b.parquet":
        with (pa.ipc.new_file if name == "b.arrow" else pa.ipc.new_stream)(path, TABLE.schema) as writer:
            writer.write_table(TABLE)
    content = path.read_bytes()
    path.write_bytes(content[: int(kept * len(content))])
    with pytest.raises(ValueError, match=f"cannot read .*{name}"):
        fs.evaluate(tmp_path, NORMAL, "y")


def test_a_damaged_page_is_named(tmp_path):
    path = write(tmp_path / "a.parquet", TABLE.select(["y"]), write_page_checksum=True, compression="none")
    content = bytearray(path.read_bytes())
    content[500] ^= 1
    path.write_bytes(content)
    with pytest.raises(ValueError, match=r"cannot read .*a\.parquet"):
        fs.evaluate(tmp_path, STANDARD, "y")


@pytest.mark.parametrize("name", ["absent", "*.parquet", "."])
def test_no_files(tmp_path, name):
    with pytest.raises(FileNotFoundError, match=str(tmp_path)):
        fs.evaluate(tmp_path / name, STANDARD, "y")


def test_a_broken_delta_table_is_not_read_as_plain_files(tmp_path):
    write(tmp_path / "_delta_log" / "0.checkpoint.parquet", ONE_ROW)
    write(tmp_path / "a.parquet", ONE_ROW)
    with pytest.raises(ValueError, match="Delta table"):
        fs.evaluate(tmp_path, STANDARD, "y")


def test_rows_are_located_across_row_groups_and_files(tmp_path):
    scale = np.ones(600_000)
    write(tmp_path / "a.parquet", pa.table({"y": scale, "sd": scale}), row_group_size=100_000)
    scale[599_990] = -1
    write(tmp_path / "b.parquet", pa.table({"y": scale, "sd": scale}), row_group_size=100_000)
    with pytest.raises(fs.InvalidForecast, match=r"row 599,?990 of .*b\.parquet"):
        fs.evaluate(tmp_path, fs.Normal(loc=0, scale="sd"), "y")

    at_atom, reports = fs.Normal(loc="y", scale=0), []
    whole = ds.dataset(tmp_path).to_table()
    assert fs.score(tmp_path, at_atom, "y", seed=1)["pit"] == fs.score(whole, at_atom, "y", seed=1)["pit"]
    with watching(lambda *report: reports.append(report)):
        fs.evaluate(tmp_path, STANDARD, "y")
    assert reports == [(done, 1_200_000) for done in (300_000, 600_000, 900_000, 1_200_000)]


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
def test_one_long_stretch_is_shared_between_threads(tmp_path, name):
    table = pa.table({"y": np.zeros(2_100_000, np.int8)})
    if name == "a.parquet":
        write(tmp_path / name, table, row_group_size=len(table))
    else:
        feather.write_feather(table, tmp_path / name)
    write(tmp_path / "b.parquet", table.slice(0, 5))
    pieces = [list(piece()) for piece in reader_for(tmp_path, FileOptions(counts_skipped=True)).pieces(["y"])]
    lengths = [len(batch) for [(batch, _)] in pieces]
    assert [origin.position for [(_, origin)] in pieces] == [0, *np.cumsum(lengths[:-1])]
    assert sum(lengths) == 2_100_005


def test_pruning_skips_partitions_and_row_groups_but_keeps_positions(tmp_path):
    for site in (1, 2):
        write(tmp_path / f"site={site}" / "a.parquet", TABLE, row_group_size=100)

    where = parse_where("site=2 and (id<100 or id>=200)")
    pruned = local.LocalSource(reader_for(tmp_path, FileOptions(where=where, counts_skipped=True)))
    found = [
        (batch["id"][0].as_py(), len(batch), at.row, at.position) for batch, at in pruned.batches(["id"])
    ]
    assert found == [(0, 100, 0, 300), (200, 100, 200, 500)]


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
def test_wide_rows_come_in_small_batches(tmp_path, name):
    table = pa.table({"members": pa.FixedSizeListArray.from_arrays(np.zeros(3_000_000), 1000)})
    (write(tmp_path / name, table) if name == "a.parquet" else feather.write_feather(table, tmp_path / name))
    sizes = [
        len(batch) for batch, _ in local.LocalSource(reader_for(tmp_path, FileOptions())).batches(["members"])
    ]
    assert (sum(sizes), max(sizes)) == (3000, 1048)


@pytest.mark.parametrize(
    ("gigabytes", "members", "keywords", "expected"),
    [
        (256, 2, {}, 64),
        (256, 51, {"where": "y=0", "missing": -9}, 64),
        (1, 2, {}, 11),
        (1, 51, {}, 13),
        (0.2, 2, {}, 1),
        (1, 51, {"threads": 16}, 16),
    ],
)
def test_by_default_only_as_many_threads_read_as_fit_in_memory(
    tmp_path, monkeypatch, gigabytes, members, keywords, expected
):
    names = [f"m{number}" for number in range(members)]
    table = pa.table(dict.fromkeys(["y", *names], np.zeros(140_000, np.int8)))
    used = []
    monkeypatch.setattr(threads, "usable_cores", lambda: 64)
    monkeypatch.setattr(threads, "usable_memory", lambda: gigabytes * 1e9)
    monkeypatch.setattr(local, "ordered_map", lambda work, pieces, threads: used.append(threads) or ())
    forecast = fs.Ensemble(members=names)
    monkeypatch.setattr(
        "fastscore.summaries.scorer.Summarizer.__call__", lambda *_: Mock()
    )  # no kernel needed
    fs.evaluate(write(tmp_path / "a.parquet", table), forecast, "y", **keywords)
    fs.evaluate(table, forecast, "y")
    assert used == [expected, 64]
