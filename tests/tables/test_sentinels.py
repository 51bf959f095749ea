import pyarrow as pa
import pytest

import fastscore as fs


def counts(summary):
    return summary.table["n"][0].as_py(), summary.table["n_missing"][0].as_py()


@pytest.mark.parametrize("missing", [[-9999, -999.9], ["-9999.0", "-999.9", "M"]])
def test_in_typed_columns(missing):
    table = pa.table({"y": [1, -9999, 1], "sd": pa.array([1, 1, -999.9], pa.float32())})
    assert counts(fs.evaluate(table, fs.Normal(loc=0, scale="sd"), "y", missing=missing)) == (1, 2)


def test_in_csv_however_they_are_spelled(tmp_path):
    (tmp_path / "t.csv").write_text("site;y\n-9999;0,5\n-9999;-9999\n-9999;-9999,00\n-9999;M\n")
    summary = fs.evaluate(tmp_path / "t.csv", fs.Normal(loc=0, scale=1), "y", by="site", missing=[-9999, "M"])
    assert counts(summary) == (1, 3)
    assert summary.table["site"].to_pylist() == [-9999]


@pytest.mark.parametrize(
    "kind", [pa.list_(pa.int32()), pa.list_(pa.float64(), 2), pa.list_view(pa.float32())]
)
def test_among_members(kind):
    table = pa.table({"y": [0] * 4, "x": pa.array([[0, 0], None, [2, -9999], [3, 3]], kind)})[1:]
    scored = fs.score(table, fs.Ensemble(members="x", skip_missing=True), "y", missing=-9999)
    assert scored["crps"].to_pylist() == [None, 2, 3]
