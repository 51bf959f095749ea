"""Grids of which `sel` has left one label, and those whose labels do not say how they match."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import fastscore as fs

DAYS, STEPS = pd.date_range("2024-01-01", periods=5), pd.to_timedelta([1, 2], "D")
VALID = {"valid_time": "time"}
TRUTH = xr.Dataset({"y": ("time", np.arange(5.0))}, {"time": DAYS})
# Each forecast is exact at its valid time.
GRID = xr.Dataset(
    {"mu": (("time", "step"), np.arange(3.0)[:, None] + [1, 2])}, {"time": DAYS[:3], "step": STEPS}
)


def error(data, truth=TRUTH, **keywords):
    summary = fs.evaluate(data, fs.Normal(loc="mu", scale=1), "y", truth=truth, scores="rmse", **keywords)
    return summary.table["n"][0].as_py(), summary.table["rmse"][0].as_py()


@pytest.mark.parametrize("data", [GRID.isel(step=1), GRID.isel(time=1), GRID.isel(time=1, step=1)])
def test_one_lead_or_one_start_is_not_scored_against_the_start(data):
    assert error(data, on=VALID) == (data.mu.size, 0)
    with pytest.raises(ValueError, match="may be the start of a forecast"):
        error(data)


def test_leads_that_are_numbers_make_the_time_ambiguous_and_a_lead_of_0_does_not():
    with pytest.raises(ValueError, match="may be the start of a forecast"):
        error(GRID.assign_coords(step=[24, 48]))
    assert error(TRUTH.rename(y="mu").assign_coords(step=pd.Timedelta(0), valid_time=TRUTH.time)) == (5, 0)


def test_single_levels_must_agree():
    assert error(GRID.assign_coords(level=500), TRUTH.assign_coords(level=500.0), on=VALID) == (6, 0)
    with pytest.raises(ValueError, match="lacks 1 of the data's values of 'level'"):
        error(GRID.assign_coords(level=500), TRUTH.assign_coords(level=850), on=VALID)


@pytest.mark.parametrize("labels", [["a", "b", "c"], [50.1, 50.2, 50.3]])
def test_stations_without_labels_are_not_paired_against_their_coordinates(labels):
    data = xr.Dataset({"mu": ("station", [1.0, 2, 3])}, {"site": ("station", labels)})
    truth = data.rename(mu="y")
    assert error(data, truth) == error(data, truth.isel(station=[2, 0, 1]), on="site") == (3, 0)
    with pytest.raises(ValueError, match="its coordinate 'site' differs"):
        error(data, truth.isel(station=[2, 0, 1]))


def test_a_file_for_each_start(tmp_path):
    for day in range(3):
        GRID.assign_coords(valid_time=GRID.time + GRID.step).isel(time=day).to_netcdf(tmp_path / f"{day}.nc")
    assert error(tmp_path / "*.nc", on=VALID) == (6, 0)
