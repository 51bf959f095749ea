import pyarrow as pa

from fastscore.columns.arrays import blanked


def test_blanking_keeps_a_slice_of_text_whole():
    text = pa.array(["1", "2.0", "x", "333333"])[1:]
    assert blanked(text, pa.array([False, True, False])).to_pylist() == ["2.0", None, "333333"]
