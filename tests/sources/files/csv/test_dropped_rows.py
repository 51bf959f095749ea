"""A cell in a row that `where` drops is never an error."""

import pyarrow.compute as pc
import pytest

from tests.sources.files.csv.reading import read

ONLY_A = {"filtered": ("k",), "may_keep": lambda batch: pc.equal(batch["k"], "a")}


@pytest.mark.parametrize("cell", ["-", "#DIV/0!", "1,234", "1.234", "1,5", "1.234,5", "(0.5)"])
@pytest.mark.parametrize("copies", [1, 30])
def test_any_cell(tmp_path, small_reads, cell, copies):
    table = read(tmp_path, "k;mu;y\n" + f"b;{cell};1\n" * copies + "a;0.5;2\na;1.125;2\n", **ONLY_A)
    assert table["mu"][-2:].to_pylist() == [0.5, 1.125]


def test_an_ambiguous_number_beside_integers(tmp_path):
    assert read(tmp_path, "k;mu;y\nb;1,234;1\na;2;3\n", **ONLY_A)["mu"].to_pylist() == [None, 2]


def test_a_dropped_row_may_show_the_decimal_mark(tmp_path):
    assert read(tmp_path, "k;mu;y\na;1,234;1\nb;0,5;3\n", **ONLY_A)["mu"].to_pylist() == [1.234, 0.5]


def test_a_kept_row_is_still_refused(tmp_path):
    with pytest.raises(ValueError, match="line 3, column 'y': 'z' is not a number"):
        read(tmp_path, "k,mu,y\nb,x,x\na,1,z\n", **ONLY_A)


def test_a_row_that_the_filter_cannot_read_may_be_kept(tmp_path):
    positive = {"filtered": ("mu",), "may_keep": lambda batch: pc.greater(batch["mu"], 0)}
    assert read(tmp_path, "mu;y\n-0,5;x\n0,5;1\n", **positive)["y"].to_pylist() == [None, 1]
    with pytest.raises(ValueError, match="line 2, column 'mu': 'x' is not a number"):
        read(tmp_path, "mu,y\nx,1\n", **positive)


def test_a_column_of_the_folders_is_left_out(tmp_path):
    def may_keep(batch):
        assert batch.schema.names == ["k"]
        return pc.equal(batch["k"], 1)

    table = read(tmp_path, "k,mu,y\n2,x,1\n1,1,1\n", filtered=("model", "k"), may_keep=may_keep)
    assert table["mu"].to_pylist() == [None, 1]


def test_totals_and_times(tmp_path):
    assert len(read(tmp_path, "k,mu,y\na,1,2\na,1,2\nTotal,2,4\n", **ONLY_A)) == 3
    table = read(tmp_path, "k,t,mu,y\nb,1/2/20,1,2\na,2020-01-02,1,2\n", times=("t",), **ONLY_A)
    assert table["t"].to_pylist() == ["1/2/20", "2020-01-02"]
