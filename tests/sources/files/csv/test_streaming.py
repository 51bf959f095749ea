"""Files come through the given filesystem, and are opened few times."""

import pytest
from pyarrow.fs import FSSpecHandler, PyFileSystem

from fastscore.sources.files.csv import file
from fastscore.sources.files.csv.roles import ColumnRoles


@pytest.mark.parametrize(("room", "expected"), [(file.HELD_BYTES, 2), (100, 3)])
def test_a_file_is_split_again_only_if_it_is_too_large_to_hold(small_reads, monkeypatch, room, expected):
    memory = pytest.importorskip("fsspec").filesystem("memory")
    memory.pipe("/rain.csv", b"k,y\n" + b"1,0.5\n" * 100)
    opened = []

    class Counting(FSSpecHandler):
        def open_input_stream(self, path):
            opened.append(path)
            return super().open_input_stream(path)

    monkeypatch.setattr(file, "HELD_BYTES", room)
    roles = ColumnRoles(numbers=("y",), labels=("k",))
    [rain] = file.open_csv(["/rain.csv"], PyFileSystem(Counting(memory)), roles)
    stretches = list(rain.stretches(["k", "y"], ()))
    lengths = [len(batch) for _, read in stretches for batch in read()]
    assert [first_row for first_row, _ in stretches] == [sum(lengths[:n]) for n in range(len(lengths))]
    assert (sum(lengths), len(opened)) == (100, expected)
