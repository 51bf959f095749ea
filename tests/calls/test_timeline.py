from datetime import date

import numpy as np
import pyarrow as pa
import pytest

from fastscore.calls.timeline import group_columns, split_series


def split(scored=None, by=(), horizon=1, **columns):
    cells = pa.record_batch(columns)
    scored = np.ones(len(cells), bool) if scored is None else np.array(scored, bool)
    return split_series(cells, scored, by, "t", horizon)


def test_a_step_is_the_next_time_anywhere_in_the_input():
    # Friday, then Monday to Wednesday. Group a has no row on Monday, and nobody's Tuesday is scored.
    days = [date(2024, 1, day) for day in (10, 8, 5, 9, 5, 10)]
    a, b = split(t=days, g=list("abaabb"), scored=[1, 1, 1, 0, 1, 1], by=["g"])
    assert (a.rows.tolist(), a.steps.tolist(), a.gaps) == ([2, 0], [0, 3], 2)
    np.testing.assert_array_equal(b.spaced(b.rows.astype(float)), [4, 1, np.nan, 5])


@pytest.mark.parametrize(
    "times",
    [
        ["10", "9", "100"],
        ["2024-01-02", "2023-12-31 23:00", "2024-01-02T06:00"],
        ["2024-01-01T01:00Z", "2024-01-01T02:00+05:00", "2024-01-01T02:00Z"],
        ["2014Q1", "2013Q4", "2014Q2"],
        ["week_10", "week_09", "week_11"],
    ],
)
def test_text_is_ordered_as_time(times):
    assert split(t=times)[0].rows.tolist() == [1, 0, 2]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["01/02/2024", "02/01/2024"], "no certain order"),
        (["t9", "t10"], "no certain order"),
        (["Jan", "Feb"], "no certain order"),
        (["1", "01"], "more than one way"),
        ([1.0, np.nan], "is missing in a row"),
        ([1, None], "is missing in a row"),
    ],
)
def test_times_that_cannot_be_ordered_are_refused(times, message):
    with pytest.raises(ValueError, match=message):
        split(t=times)


def test_a_column_of_horizons_defines_groups_and_needs_whole_steps_where_rows_are_scored():
    assert group_columns(["g"], "t", "h") == group_columns(["g", "h"], "t", "h") == ("g", "h")
    series = split(t=[1, 1, None], h=[2.0, 1.0, None], scored=[1, 1, 0], by=["h"], horizon="h")
    assert [each.horizon for each in series] == [1, 2, None]
    for wrong in (0, 1.5, None):
        with pytest.raises(ValueError, match=f"whole number of time steps, not {wrong}"):
            split(t=[1], h=[wrong], by=["h"], horizon="h")


def test_a_sparse_group_has_its_gaps_shortened_within_their_subseries():
    sparse = np.isin(np.arange(10_000), [0, 1, 5003, 9999])
    series = split(t=np.arange(10_000), g=sparse, by=["g"], horizon=4)[1]
    assert (series.gaps, series.steps[1], series.steps[-1] < 200) == (9996, 1, True)
    assert (series.steps % 4).tolist() == [0, 1, 3, 3]
