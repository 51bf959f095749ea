import pyarrow as pa
import pytest

from fastscore.columns.dates import DateOrder, iso_dates, orders_shown, settled_order


def respelt(*cells):
    text = pa.array(cells)
    return iso_dates(text, settled_order(orders_shown(text))).to_pylist()


@pytest.mark.parametrize(
    "date",
    [
        *("2020-02-13", "2020/02/13", "2020/2/13", "2020.02.13", "2020-2-13", "2020-Feb-13"),
        *("13/02/2020", "13.2.2020", "13-02-2020", "2/13/2020"),
        *("13 Feb 2020", "13-FEB-2020", "13feb2020", "13th February 2020", "13. Feb. 2020"),
        *("Feb 13, 2020", "February 13 2020", "Thu, 13 Feb 2020", "Thursday, February 13th, 2020"),
    ],
)
def test_spellings(date):
    assert respelt(date, None) == ["2020-02-13", None]
    assert respelt(f"{date} 3:05", f"{date} 12:05:30 AM", f"{date} 1:00pm", f"{date} 03:00:00+02:00") == [
        f"2020-02-13 {clock}" for clock in ("03:05", "00:05:30", "13:00", "03:00:00+02:00")
    ]


@pytest.mark.parametrize(
    "text", ["01/02/2020", "13/02/20", "30/02/2020", "2020", "20200213", "1.2.3", "2 cats 2020", "Feb 2020"]
)
def test_what_is_no_certain_date_stays(text):
    assert respelt(text) == [text]


def test_one_cell_settles_a_column_unless_another_disagrees():
    assert respelt("01/02/2020", "13/02/2020") == ["2020-02-01", "2020-02-13"]
    assert respelt("01/02/2020", "02/13/2020") == ["2020-01-02", "2020-02-13"]
    assert respelt("01/01/2020", "01/01/2021") == ["2020-01-01", "2021-01-01"]
    assert settled_order(orders_shown(pa.array(["13/02/2020", "02/13/2020"]))) is DateOrder.UNSETTLED
