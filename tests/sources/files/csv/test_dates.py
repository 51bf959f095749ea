"""Dates in any unambiguous spelling are keys and times, and a key keeps its spelling."""

import datetime
import zoneinfo

import numpy as np
import pyarrow as pa
import pytest

import fastscore as fs
from fastscore.columns.dates import date_order
from fastscore.columns.values import convert
from tests.sources.files.csv.reading import read

DAYS = [datetime.date(2020, 1, 1) + datetime.timedelta(day) for day in range(60)]
SPELLINGS = ["%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y 00:00"]
FORECAST = fs.Poisson(mean="mu")


def save(path, spelling, days=DAYS, columns=("mu", "y")):
    rows = [",".join([day.strftime(spelling), *[str(day.day)] * len(columns)]) for day in days]
    path.write_text("\n".join([",".join(["day", *columns]), *rows]))
    return path


@pytest.mark.parametrize("spelling", SPELLINGS[1:])
def test_any_part_of_a_key_converts_in_the_order_of_the_whole(tmp_path, small_reads, spelling):
    files = (f"day,mu,y\n{day.strftime(spelling)},1,2\n" for day in (DAYS[1], DAYS[20]))
    table = read(tmp_path, *files, labels=("day",))
    times = convert(table["day"][:1], pa.timestamp("us"), date_order(table.field("day")))
    assert times.to_pylist() == [datetime.datetime(2020, 1, 2)]


def test_an_ambiguous_key_is_no_time(tmp_path):
    table = read(tmp_path, "day,mu,y\n01/02/2020,1,2\n", labels=("day",))
    with pytest.raises(ValueError, match="'01/02/2020' is ambiguous"):
        convert(table["day"], pa.timestamp("us"), date_order(table.field("day")))


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_time(tmp_path, small_reads, spelling):
    shuffled = [DAYS[row] for row in np.random.default_rng(0).permutation(60)]
    path = save(tmp_path / "a.csv", spelling, shuffled)
    [group] = fs.diagnose(path, FORECAST, observed="y", time="day", horizon=1, seed=1).groups
    times = [str(time).replace("/", "-")[:10] for time in group.series["time"].to_pylist()]
    assert times == [str(day) for day in DAYS]


def test_times_that_disagree_on_the_order_are_refused(tmp_path):
    with pytest.raises(ValueError, match="line 2, column 't': '13/02/2020' is ambiguous"):
        read(tmp_path, "t,mu,y\n13/02/2020,1,2\n02/13/2020,1,2\n", times=("t",))


@pytest.mark.parametrize("spelling", SPELLINGS[1:])
def test_draws_and_groups_are_those_of_the_text(tmp_path, spelling):
    path, numbers = save(tmp_path / "a.csv", spelling), [day.day for day in DAYS]
    table = pa.table({"day": [day.strftime(spelling) for day in DAYS], "mu": numbers, "y": numbers})
    ours, theirs = (fs.score(data, FORECAST, observed="y", key="day", seed=1) for data in (path, table))
    assert ours["pit"].equals(theirs["pit"])
    ours, theirs = (fs.evaluate(data, FORECAST, observed="y", by="day") for data in (path, table))
    assert (ours + theirs).table["n"].to_pylist() == [2] * 60


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Asia/Kolkata", "America/New_York", "UTC"])
def test_a_time_that_is_filtered_keeps_its_instant_and_its_wall_clock(tmp_path, small_reads, zone):
    times = [
        datetime.datetime(2024, month, 2, 0, 30, tzinfo=zoneinfo.ZoneInfo(zone)) for month in range(1, 13)
    ]
    content = "t,mu,y\n" + "".join(f"{time},1,2\n" for time in times)
    found = read(tmp_path, content, times=("t",), filtered=("t",))["t"].to_pylist()
    assert list(map(str, found)) == list(map(str, times))
    assert not isinstance(found[0], str)
    assert read(tmp_path, content, filtered=("t",))["t"].to_pylist() == list(map(str, times))


def test_offsets_of_several_places_stay_text(tmp_path):
    times = ["2024-07-02 00:30:00+02:00", "2024-07-02 00:30:00-05:00"]
    content = "t,mu,y\n" + "".join(f"{time},1,2\n" for time in times)
    assert read(tmp_path, content, times=("t",), filtered=("t",))["t"].to_pylist() == times
