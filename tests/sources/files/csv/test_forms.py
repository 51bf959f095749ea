"""Files as people save them give the same table as the clean file."""

import codecs
import csv
import datetime
import io
import unicodedata

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.sources.files.csv.reading import read

CLEAN = "site,model name,mu,y\n01,Zürich,1.5,2\n1,NA,-0.25,\n10,Zürich,1234.125,1e3\n"
TABLE = {
    "site": ["01", "1", "10"],
    "model name": ["Zürich", "NA", "Zürich"],
    "mu": [1.5, -0.25, 1234.125],
    "y": [2.0, None, 1000.0],
}
LABELS = ("site", "model name")
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
BODY = "".join(ROWS)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def quoted(text, delimiter=","):
    out = io.StringIO()
    csv.writer(out, quoting=csv.QUOTE_ALL).writerows(csv.reader(io.StringIO(text), delimiter=delimiter))
    return out.getvalue()


FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "quoted decimal commas": quoted(EUROPEAN, ";"),
    "all quoted": quoted(CLEAN),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 big-endian": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "decomposed accent": CLEAN.replace("ü", unicodedata.normalize("NFD", "ü"), 1),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    "title": 'Forecasts, "final" run\n\n' + CLEAN,
    "title with an open quote": '"Forecasts\n' + CLEAN,
    "padded title": "Forecasts,,,\n,,,\n" + CLEAN,
    "details that name a column": "site,Lyon\ny,rain,in,mm,daily\n" + CLEAN,
    "separator hint": "sep=;\n" + EUROPEAN,
    "blank rows": CLEAN.replace("\n", "\n\n"),
    "rows of spaces": CLEAN.replace("\n", "\n   \n"),
    "rows of delimiters": CLEAN.replace("\n", "\n,,,\n"),
    "delimiter after every line": CLEAN.replace("\n", ",\n"),
    "delimiter after the header": HEADER.replace("\n", ",\n") + BODY,
    "delimiter after the rows": HEADER + BODY.replace("\n", ",\n"),
    "spaces around cells": CLEAN.replace(",", " , "),
    "header in capitals": HEADER.upper() + BODY,
    "header with an underscore": CLEAN.replace("model name", "Model_Name"),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "all at once": ("Prévisions\n\n" + EUROPEAN.replace("mu", " MU")).replace("\n", "\r\n").encode("utf-16"),
    **{f"missing as {word}": CLEAN.replace("25,\n", f"25,{word}\n") for word in ("NA", "#N/A", "NaN", " ")},
}


@pytest.mark.parametrize("form", FORMS)
def test_same_table(tmp_path, form):
    assert read(tmp_path, FORMS[form], labels=LABELS).to_pydict() == TABLE


@pytest.mark.parametrize("form", FORMS)
def test_same_table_in_many_blocks(tmp_path, small_reads, form):
    assert read(tmp_path, FORMS[form], labels=LABELS).to_pydict() == TABLE


@pytest.mark.parametrize(("end", "codec"), [("gz", "gzip"), ("bz2", "bz2"), ("ZST", "zstd"), ("lz4", "lz4")])
def test_compressed(tmp_path, end, codec):
    sink = pa.BufferOutputStream()
    with pa.CompressedOutputStream(sink, codec) as stream:
        stream.write(EUROPEAN.encode("cp1252"))
    table = read(tmp_path, sink.getvalue().to_pybytes(), name=f"table.csv.{end}", labels=LABELS)
    assert table.to_pydict() == TABLE


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_first_accent_far_down(tmp_path, small_reads, encoding):
    content = ("site,mu,y\n" + "Lyon,1,2\n" * 100 + "Orléans,1,2\n").encode(encoding)
    assert read(tmp_path, content, labels=("site",))["site"][-1].as_py() == "Orléans"


def test_a_late_cell_shows_the_decimal_mark(tmp_path, small_reads):
    table = read(tmp_path, "mu;y\n1,234;1\n" + "1;2\n" * 100 + "3;0,5\n")
    assert (table["mu"][0].as_py(), table["y"][-1].as_py()) == (1.234, 0.5)


def test_a_fraction_after_many_integers(tmp_path, small_reads):
    assert read(tmp_path, "mu,y\n" + "1,2\n" * 100 + "1.5,2\n")["mu"][-1].as_py() == 1.5


def test_words_for_numbers(tmp_path):
    table = read(tmp_path, "mu,y\nInf,TRUE\n-inf,false\n+.5,M\n", missing=("M",))
    assert table.to_pydict() == {"mu": [float("inf"), float("-inf"), 0.5], "y": [1.0, 0.0, None]}


def test_a_row_with_only_other_columns_is_still_a_row(tmp_path):
    assert read(tmp_path, "mu,y,note\n,,late\n,,\n")["y"].to_pylist() == [None]


def test_header_only(tmp_path):
    assert read(tmp_path, "mu,y\n").to_pydict() == {"mu": [], "y": []}


def test_numbers_as_names(tmp_path):
    assert read(tmp_path, "0.1,0.9\n1,2\n", numbers=("0.1", "0.9")).to_pydict() == {"0.1": [1], "0.9": [2]}


def test_exact_spelling_wins(tmp_path):
    assert read(tmp_path, ",Y,y,MU\n0,1,2,3\n").column_names == ["column_1", "Y", "y", "mu"]


@pytest.mark.parametrize(
    ("labels", "values"),
    [
        (["2", "10", "NA"], [2, 10, None]),
        (["2", "10", "01"], ["2", "10", "01"]),
        (["2004", "2004.25", ""], [2004.0, 2004.25, None]),
        (["2.0", "10.0", "0.5"], [2.0, 10.0, 0.5]),
        (["2.0", "2", "0.5"], ["2.0", "2", "0.5"]),
        (["1.1", "1.10", ""], ["1.1", "1.10", None]),
        (["16", "0x10", "1e1"], ["16", "0x10", "1e1"]),
        (["1", "9007199254740993", "0.5"], ["1", "9007199254740993", "0.5"]),
        (["2020-01-02"] * 2 + ["NA"], [datetime.date(2020, 1, 2)] * 2 + [None]),
        (["NA", "NA", "NA"], ["NA", "NA", "NA"]),
        (["1,5", "1", "2"], ["1,5", "1", "2"]),
    ],
)
def test_a_label_takes_a_type_only_if_it_round_trips_in_every_file(tmp_path, labels, values):
    table = read(tmp_path, *(f'k,mu,y\n"{label}",1,2\n' for label in labels), labels=("k",))
    assert table["k"].equals(pa.chunked_array([values]))


def test_other_columns_are_typed_when_they_are_returned(tmp_path):
    content = "mu;y;rain;zip;id\n0,5;1;1,50;01234;12345678901234567890\n1;1;NA;75001;1\n"
    assert read(tmp_path, content, rest=True).drop_columns(["mu", "y"]).to_pydict() == {
        "rain": [1.5, None],
        "zip": ["01234", "75001"],
        "id": ["12345678901234567890", "1"],
    }


def test_times_and_text_outcomes(tmp_path):
    content = "t,y\n2020-01-02 03:00,wet\n2020-01-03T04:00:00,NA\n"
    assert read(tmp_path, content, numbers=(), times=("t",), outcomes=("y",)).to_pydict() == {
        "t": [datetime.datetime(2020, 1, 2, 3), datetime.datetime(2020, 1, 3, 4)],
        "y": ["wet", None],
    }


def test_a_quote_inside_a_plain_cell(tmp_path, small_reads):
    table = read(tmp_path, "mu,y,note\n" + '1,2,5" of rain\n' * 9)
    assert table["note"].to_pylist() == ['5" of rain'] * 9


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text('a,;"\n\t é', max_size=30), max_size=20), st.sampled_from(",;\t"))
def test_any_text_survives_any_cut(tmp_path, small_reads, notes, delimiter):
    out = io.StringIO()
    rows = [(row, note, 0.5) for row, note in enumerate(notes)]
    csv.writer(out, delimiter=delimiter).writerows([("mu", "note", "y"), *rows])
    table = read(tmp_path, out.getvalue())
    assert table["mu"].to_pylist() == list(range(len(notes)))
    assert table["note"].to_pylist() == [note.strip() or None for note in notes]


@pytest.mark.parametrize("last", ["Total,,2,5", "Total,2020-01-01,2,4"])
def test_a_forecast_of_the_total_is_a_forecast(tmp_path, last):
    assert len(read(tmp_path, f"site,day,mu,y\na,,1,2\nb,,1,2\n{last}\n")) == 3


SPACED = 'site "model name"\tmu    y\n  01 Zürich 1.5   2  \n1  "NA" -0.25 NA\n\n10 Zürich 1234.125 1e3\n'


@pytest.mark.parametrize(
    "content",
    [
        SPACED,
        '# Forecasts of mu and y, by site and "model name" here\n#\n' + SPACED + "# end of data\n",
        "# Made on 2 May\n# " + SPACED,
        "#" + SPACED,
        "# site,model name,mu,y\n" + CLEAN + "#\n# the end\n",
        'The site and "model name" with mu and y\n' + CLEAN,
    ],
)
def test_spaces_and_comments(tmp_path, small_reads, content):
    assert read(tmp_path, content, labels=LABELS).to_pydict() == TABLE


@pytest.mark.parametrize("delimiter", ", ")
def test_a_row_may_start_with_a_hash(tmp_path, delimiter):
    content = "# Rain\n" + "mu,y,k\n#N/A,1,a\n2,3,#4\n".replace(",", delimiter)
    assert read(tmp_path, content).to_pydict() == {"mu": [None, 2], "y": [1, 3], "k": ["a", "#4"]}
    content = "k,mu,y\n#1,2,3\n#,4,5\n" if delimiter == "," else "k mu y\n#1 2 3\n## 4 5\n#a 4 5\n"
    assert read(tmp_path, content)["y"].to_pylist() == [3, 5]


def test_spaces_inside_quotes_stay(tmp_path):
    assert read(tmp_path, 'k mu y\n"a  b"  1 2\n"" 1 2\n')["k"].to_pylist() == ["a  b", None]


def test_rows_of_several_widths_stay_in_order(tmp_path):
    table = read(tmp_path, "k,mu,y\na,1,2,,\nb,2,2\nc,3,2,\n \nd,4,2\n", labels=("k",))
    assert (table["k"].to_pylist(), table["mu"].to_pylist()) == (list("abcd"), [1, 2, 3, 4])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le"])
def test_the_first_accent_may_lie_anywhere_in_a_piece(tmp_path, small_reads, encoding):
    for length in range(40, 180):
        content = f"mu,y,site\n1,2,{'a' * length}é\n".encode(encoding)
        assert read(tmp_path, content)["site"][0].as_py()[-2:] == "aé"


def test_a_passed_on_thousand_is_no_fraction(tmp_path):
    table = read(tmp_path, "mu;y;people;area\n0,5;1;1.234;2\n1;1;987;1,5\n", rest=True)
    assert table.select(["people", "area"]).to_pydict() == {"people": ["1.234", "987"], "area": [2, 1.5]}


def test_very_wide(tmp_path):
    names = [f"m{member}" for member in range(1200)]
    rows = [names, *([str(row + member / 4) for member in range(1200)] for row in range(3))]
    table = read(tmp_path, "\n".join(map(",".join, rows)), numbers=tuple(names))
    assert table["m1199"].to_pylist() == [299.75, 300.75, 301.75]
