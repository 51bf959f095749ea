"""Dates in any unambiguous spelling join and are filtered."""

import pyarrow as pa
import pytest

import fastscore as fs
from tests.sources.files.csv.test_dates import DAYS, FORECAST, SPELLINGS, save


@pytest.mark.parametrize("ours", SPELLINGS)
@pytest.mark.parametrize("theirs", SPELLINGS)
def test_join(tmp_path, small_reads, ours, theirs):
    forecasts = save(tmp_path / "forecasts.csv", ours, columns=["mu"])
    truth = save(tmp_path / "truth.csv", theirs, DAYS[::-1], columns=["y"])
    scored = fs.score(forecasts, FORECAST, observed="y", truth=truth, on="day")
    assert scored["y"].to_pylist() == [day.day for day in DAYS]


def test_another_file_may_settle_the_order(tmp_path):
    for day in (DAYS[1], DAYS[20]):
        save(tmp_path / f"{day}.csv", "%d/%m/%Y", [day], columns=["mu"])
    truth = pa.table({"day": DAYS, "y": range(60)})
    assert fs.score(tmp_path, FORECAST, observed="y", truth=truth, on="day")["y"].to_pylist() == [1, 20]


@pytest.mark.parametrize("known", [DAYS[:5], DAYS])
def test_ambiguous_keys_match_like_text_and_no_date(tmp_path, known):
    forecasts = save(tmp_path / "forecasts.csv", "%d/%m/%Y", DAYS[:3], columns=["mu"])
    options = {"observed": "y", "on": "day"}
    in_memory = pa.table({"day": [f"{day:%d/%m/%Y}" for day in known], "y": [day.day for day in known]})
    for truth in (save(tmp_path / "truth.csv", "%d/%m/%Y", known, columns=["y"]), in_memory):
        assert fs.score(forecasts, FORECAST, truth=truth, **options)["y"].to_pylist() == [1, 2, 3]
    with pytest.raises(ValueError, match="'02/01/2020' is ambiguous"):
        fs.score(forecasts, FORECAST, truth=pa.table({"day": DAYS, "y": range(60)}), **options)


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(
    ("where", "rows"), [("day>=2020-02-02", 28), ("day=2020-02-01", 1), ("day<13/01/2020", 12)]
)
def test_where(tmp_path, small_reads, spelling, where, rows):
    assert len(fs.score(save(tmp_path / "a.csv", spelling), FORECAST, observed="y", where=where)) == rows


def test_a_filter_may_spell_a_date_as_the_file_does(tmp_path):
    scored = fs.score(save(tmp_path / "a.csv", "%d/%m/%Y"), FORECAST, observed="y", where="day=01/02/2020")
    assert scored["day"].to_pylist() == ["01/02/2020"]


@pytest.mark.parametrize("spelling", ["%Y/%m/%d", "%d %b %Y", "%d/%m/%Y"])
def test_groups_are_dates_that_draw_and_merge_as_their_text(tmp_path, spelling):
    path, atom = save(tmp_path / "a.csv", spelling), fs.Normal(loc="y", scale=0)
    as_text = pa.table({"day": [f"{day:{spelling}}" for day in DAYS], "mu": [0] * 60, "y": [0] * 60})
    total = fs.evaluate(as_text, FORECAST, "y", by="day") + fs.evaluate(path, FORECAST, "y", by="day")
    assert total.table.select(["day", "n"]).to_pydict() == {"day": DAYS, "n": [2] * 60}
    ours, theirs = (fs.score(data, atom, "y", key="day", seed=1)["pit"] for data in (path, as_text))
    assert ours == theirs


@pytest.mark.parametrize(
    "days", [["2 Jan 2020", "all"], ["01/02/2020", "13/02/2020", "all"], ["13/02/2020", "NA"]]
)
def test_dates_among_other_words_match_and_merge_as_they_are_written(tmp_path, days):
    (path := tmp_path / "a.csv").write_text("day,mu\n" + "".join(f"{day},0\n" for day in days))
    as_text, dated = pa.table({"day": days, "mu": [0] * len(days)}), len(days) - ("NA" in days)
    truth = as_text.rename_columns(["day", "y"])
    assert fs.evaluate(path, FORECAST, "y", truth=truth, on="day").table["n"].to_pylist() == [dated]
    assert len(fs.score(path, FORECAST, "mu", where=f"day={days[0]}")) == 1
    ours, theirs = (fs.evaluate(data, FORECAST, "mu", by="day") for data in (path, as_text))
    assert (ours + theirs).table["n"].to_pylist() == [2] * len(days)


@pytest.mark.parametrize("spelling", ["%Y/%m/%d", "%d %b %Y", "%d/%m/%Y"])
def test_a_diagnosis_draws_as_on_the_text(tmp_path, spelling):
    as_text = pa.table({"day": [f"{day:{spelling}}" for day in DAYS], "y": [day.day for day in DAYS]})
    job = {"forecast": fs.Normal(loc="y", scale=0), "observed": "y", "time": "day", "horizon": 1, "seed": 1}
    ours, theirs = (fs.diagnose(data, **job).tests for data in (save(tmp_path / "a.csv", spelling), as_text))
    assert ours["pvalue"] == theirs["pvalue"]
