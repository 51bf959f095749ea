from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastscore as fs
from fastscore.calls.timeline import group_columns, spaced, split_series
from tests.cli.conftest import run  # noqa: F401
from tests.verdict_simulations import STANDARD, errors


def split(scored=None, by=(), horizon=1, **columns):
    cells = pa.record_batch(columns)
    scored = np.ones(len(cells), bool) if scored is None else np.array(scored, bool)
    return split_series(cells, scored, by, "t", horizon)


def test_a_step_is_the_next_time_in_the_same_group():
    # Friday, then Monday to Wednesday. Group a has no row on Monday, and its Tuesday is not scored.
    days = [date(2024, 1, day) for day in (10, 8, 5, 9, 5, 10)]
    a, b = split(t=days, g=list("abaabb"), scored=[1, 1, 1, 0, 1, 1], by=["g"])
    assert (a.rows.tolist(), a.steps.tolist(), a.gaps) == ([2, 0], [0, 2], 1)
    assert (b.rows.tolist(), b.gaps) == ([4, 1, 5], 0)
    np.testing.assert_array_equal(spaced(a.rows[None] * 1.0, a.steps[None]), [[2, np.nan, 0]])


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
    for wrong in (1.5, None):
        with pytest.raises(ValueError, match=f"whole number of time steps, not {wrong}"):
            split(t=[1], h=[wrong], by=["h"], horizon="h")


WEEKS = np.datetime64("2024-01-01") + 7 * np.arange(40)
MONTHS = np.arange("2020-01", "2023-01", dtype="M8[M]").astype("M8[D]")


@pytest.mark.parametrize(
    ("times", "ahead", "steps"),
    [
        (WEEKS, timedelta(weeks=4), 4),
        (WEEKS, np.timedelta64(8, "D"), 2),
        (WEEKS.astype(str), timedelta(hours=1), 1),
        (np.delete(WEEKS, [3, 4, 20]), timedelta(days=14), 2),
        (MONTHS, timedelta(days=365), 12),
        (WEEKS[:1], timedelta(days=90), 1),
    ],
)
def test_a_duration_is_in_steps_of_the_usual_spacing(times, ahead, steps):
    assert split(t=times, horizon=ahead)[0].horizon == steps


@pytest.mark.parametrize("kind", [pa.duration("s"), pa.duration("ns"), pa.month_day_nano_interval()])
def test_a_column_of_durations_uses_each_groups_own_spacing(kind):
    def lead(days):
        return timedelta(days) if pa.types.is_duration(kind) else (0, days, 0)

    times = np.concatenate([WEEKS[:3], WEEKS[0] + np.arange(3), WEEKS[:3]])
    leads = pa.array([lead(days) for days in np.repeat([14, 3, 0], 3).tolist()], kind)
    assert [each.horizon for each in split(t=times, h=leads, by=["h"], horizon="h")] == [1, 3, 2]
    with pytest.raises(ValueError, match="must hold dates or timestamps"):
        split(t=np.arange(9), h=leads, by=["h"], horizon="h")


def weekly(series=14, **more):
    """Series at a horizon of 4 whose weeks start on every day of the week."""
    group, week = np.divmod(np.arange(series * 40), 40)
    y, mu = errors(np.random.default_rng(0), 4, (2, series, 40)).reshape(2, -1)
    return pa.table({"g": group, "t": WEEKS[week] + group % 7, "y": y, "mu": mu, **more})


def results(data, **options):
    models = {"a": STANDARD, "b": fs.Normal(loc="mu", scale=1)}
    return fs.diagnose(data, STANDARD, "y", time="t", **options), fs.compare(
        data, models, "y", time="t", reps=50, **options
    )


def test_a_group_has_the_same_result_alone_as_in_any_table():
    together, alone = (results(weekly(), horizon=4, by="g", where=where) for where in (None, "g = 9"))
    assert together[0].table.slice(9, 1) == alone[0].table
    assert together[1].table.slice(36, 4) == alone[1].table
    assert together[1].pairs.slice(18, 2) == alone[1].pairs


def test_horizons_of_0_or_less_are_counted_from_the_smallest():
    horizons = np.repeat([-1, 0, 2], 40)
    found, expected = (results(weekly(3, h=horizons + shift), horizon="h") for shift in (0, 2))
    assert [group.horizon for group in found[0].groups] == [1, 2, 4]
    for ours, theirs in zip(found, expected, strict=True):
        assert ours.table.drop_columns("h") == theirs.table.drop_columns("h")
        assert {*ours.notes} - {*theirs.notes} == {
            "h is counted from its smallest value: -1 is one time step ahead."
        }


def in_folders(table, folder):
    pq.write_to_dataset(table, folder, partition_cols=["h"])
    return folder


def as_text(table, _):
    return table.set_column(4, "h", table["h"].cast(pa.string()))


def as_grid(table, _):
    return table.drop_columns("g").to_pandas().assign(t=np.tile(WEEKS, 3)).set_index(["h", "t"]).to_xarray()


@pytest.mark.parametrize("convert", [lambda table, _: table, in_folders, as_text, as_grid])
def test_where_does_not_change_how_horizons_are_counted(convert, tmp_path):
    data = convert(weekly(3, h=np.repeat([-1, 0, 2], 40)), tmp_path)
    whole, kept = (results(data, horizon="h", where=where) for where in (None, "h > 0"))
    assert [group.horizon for group in kept[0].groups] == [4]
    assert kept[1].pairs == whole[1].pairs.slice(4)
    assert "-1 is one time step ahead" in kept[1].notes[0]


def test_a_stream_is_counted_before_where_too():
    stream = weekly(3, h=np.repeat([-1, 0, 2], 40)).to_reader(25)
    (group,) = fs.diagnose(stream, STANDARD, "y", time="t", horizon="h", where="h = 0").groups
    assert (group.horizon, len(group.series)) == (2, 40)


def test_a_duration_on_the_command_line(run, tmp_path):  # noqa: F811
    pq.write_table(weekly(1), tmp_path / "a.parquet")
    options = ["--forecast=Normal(loc=0, scale=1)", "--observed=y", "--time=t", "--horizon=3weeks"]
    assert "usual spacing in time, it is 3." in run("diagnose", tmp_path / "a.parquet", *options)[1]
