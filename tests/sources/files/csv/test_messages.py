"""What cannot be read safely is refused, with the file, the line and the column."""

import gzip

import pytest

from fastscore.sources.files.csv.header import MAX_LINE_LENGTH
from tests.sources.files.csv.reading import read


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('mu,y\n1,2\n3,"1,234"\n', "line 3, column 'y': '1,234' is ambiguous"),
        ('mu,y\n1.5,2\n3,"1,234"\n', "line 3, column 'y': '1,234' is ambiguous"),
        ("mu;y\n1,234;2\n", "line 2, column 'mu': '1,234' is ambiguous"),
        ("mu;y\n1.234;2\n", "line 2, column 'mu': '1.234' is ambiguous"),
        ("mu;y\n0,5;1.234\n", "line 2, column 'y': '1.234' is ambiguous"),
        ("mu;y\n0.5;1,5\n", "line 2, column 'y': '1,5' has the decimal mark ','"),
        ('mu,y\n"1,234.5",1\n', "line 2, column 'mu': '1,234.5' has thousands separators"),
        ("mu;y\n1\N{NO-BREAK SPACE}234,5;0,5\n", "line 2, column 'mu': .* has thousands separators"),
        ("mu,y\n1,-\n", "line 2, column 'y': '-' is not a number.*--missing"),
        ("mu,y\n1,#DIV/0!\n", "line 2, column 'y': '#DIV/0!' is not a number"),
        ("mu,y\nmm,mm\n1,2\n", "line 2, column 'mu': 'mm' is not a number"),
        ('Title\n\nmu,y,note\n1,2,"a\nb"\n\n,,\n1,x,\n', "line 8, column 'y': 'x' is not a number"),
        ("mu,y\r\n" + "1,2\r\n" * 50 + "1,x\r\n", "line 52, column 'y': 'x' is not a number"),
        ("mu,y\n1,2\n3\n", "line 3: the header on line 1 has 2 cells, but this row has 1"),
        ("mu,y\n(0.5),2\n", "looks like a negative number; save it as -0.5"),
        ("mu,y\n0.5-,2\n", "looks like a negative number; save it as -0.5"),
        ("mu,y\n1,5,2,5\n", "line 2: the header on line 1 has 2 cells, but this row has 4"),
        ("mu,y,\n1,5,2\n", "line 2: the header on line 1 has 2 cells, but this row has 3"),
        ('mu,y,note\n1,2,a\n1,2,"b\n3,4,c\n', "line 3: a quoted cell is not closed"),
        ('mu,y,note\n1,2,"a\n3,4,"b\n5,6,c\n', "line 2: a quoted cell is not closed"),
        ("site,mu,y\na,1,2\nb,0.5,NA\nTotal,1.5,\n,,\n", "line 4, column 'site': this row holds the totals"),
        ("MU,Mu,y\n1,2,3\n", "column 'mu' could be 'MU' or 'Mu'"),
        ("", "is empty"),
        ("\n \n", "is empty"),
        (b"PK\x03\x04" + bytes(range(256)), ": it holds binary data"),
        (("mu,y,é\n" + "1,2,a\n" * 50).encode() + b"1,2,\xe9\n", "is not utf-8 text throughout"),
    ],
)
def test_refused(tmp_path, small_reads, content, message):
    with pytest.raises(ValueError, match=r"table\.csv.*" + message):
        read(tmp_path, content)


@pytest.mark.parametrize("date", ["01/02/2020", "1/2/20", "01.02.2020 12:00"])
def test_ambiguous_time(tmp_path, date):
    content = f"t,mu,y\n{date},1,2\n"
    with pytest.raises(ValueError, match=rf"table\.csv, line 2, column 't': '{date}' is ambiguous"):
        read(tmp_path, content, times=("t",))
    assert read(tmp_path, content, labels=("t",))["t"].to_pylist() == [date]


def test_truncated_archive(tmp_path):
    with pytest.raises(ValueError, match=r"cannot read .*table\.csv\.gz"):
        read(tmp_path, gzip.compress(b"mu,y\n" + b"1,2\n" * 1000)[:-12], name="table.csv.gz")


@pytest.mark.parametrize(("above", "line"), [("", 1), ("mu,y\n1,2\n", 3)])
def test_line_too_long(tmp_path, above, line):
    with pytest.raises(ValueError, match=f"line {line}: a line may hold at most 16,777,216 characters"):
        read(tmp_path, above + "1" * (MAX_LINE_LENGTH + 1))
