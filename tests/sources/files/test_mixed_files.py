"""Folders and files as several programs leave them: no row is lost, and no label splits in two."""

import gzip

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastscore as fs

FORECAST = fs.Normal(loc="mu", scale=1)
ROW = {"g": ["10"], "mu": [0.0], "y": [1.0]}
TEXT = "g,mu,y\n10,0,1\n"


def summarize(data, **options):
    return fs.evaluate(data, FORECAST, observed="y", by="g", **options)


def counts(data, **options):
    table = summarize(data, **options).table
    return dict(zip(table["g"].to_pylist(), table["n"].to_pylist(), strict=True))


def test_a_codec_in_the_name_hides_no_file_and_csv_labels_follow_stored_text(tmp_path):
    (tmp_path / "a.csv.gzip").write_bytes(gzip.compress(TEXT.encode()))
    pq.write_table(pa.table(ROW), tmp_path / "b.parquet.gzip", compression="gzip")
    pq.write_table(pa.table(ROW), tmp_path / "c.parquet.snappy")
    pq.write_table(pa.table(ROW), tmp_path / "c.parquet.bak")
    assert counts(tmp_path) == {"10": 3}


def test_an_archive_in_a_folder_is_not_passed_over(tmp_path):
    (tmp_path / "a.csv").write_text(TEXT)
    (tmp_path / "b.csv.zip").write_bytes(b"PK")
    with pytest.raises(ValueError, match=r"b\.csv\.zip: unpack it"):
        counts(tmp_path)


def test_a_glob_may_spell_out_any_suffix(tmp_path):
    for name in ("a.txt", "b.txt", "c.csv"):
        (tmp_path / name).write_text(TEXT)
    assert counts(tmp_path / "*.txt") == {10: 2}
    assert counts(tmp_path / "*") == {10: 1}


def test_quotes_count_after_a_space(tmp_path):
    (tmp_path / "a.csv").write_text('mu, g, y\n0, "a, b", "1"\n0,"a, b",1\n0,"c, ""d"", e",1\n0, "5 in,1\n')
    assert counts(tmp_path) == {"a, b": 2, 'c, "d", e': 1, '"5 in': 1}


def test_a_column_that_is_passed_on_has_one_spelling(tmp_path):
    (tmp_path / "a.csv").write_text(TEXT)
    (tmp_path / "b.csv").write_text(TEXT.upper())
    assert fs.score(tmp_path, FORECAST, observed="y")["g"].to_pylist() == [10, 10]


@pytest.mark.parametrize(
    ("cell", "where"), [("TRUE", {"g": True}), ("True", "g=true"), ("2020-01-01 00:00:00", "g=2020-01-01")]
)
def test_a_filter_finds_what_a_csv_file_spells_otherwise(tmp_path, cell, where):
    (tmp_path / "a.csv").write_text(f"{TEXT}{cell},0,1\n")
    assert counts(tmp_path, where=where) == {cell: 1}


def test_summaries_merge_by_csv_dates_and_their_text(tmp_path):
    (tmp_path / "a.csv").write_text("g,mu,y\n2020-01-01,0,1\n")
    total = summarize(tmp_path) + summarize(pa.table(ROW | {"g": ["2020-01-01"]}))
    assert total.table["n"].to_pylist() == [2]


def test_sentinels_may_be_listed_with_commas():
    table = pa.table({"g": [1] * 5, "mu": [0] * 5, "y": [-9999, -999, -999.9, 9, 9]})
    assert counts(table, missing="-9999,-999") == {1: 3}
    assert counts(table, missing="-999,9") == {1: 4}
    with pytest.raises(ValueError, match="one number or two"):
        counts(table, missing="9999,999")
