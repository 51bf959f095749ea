"""A small hindcast and its analysis, and the long tables that they stand for."""

import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr

import fastscore as fs

ENSEMBLE = fs.Ensemble(members="t", member_id="number")
CASE = ["init", "lead", "lat", "lon"]
ON = {"valid_time": "time"}
SCORES = ["crps_fair", "rmse", "spread_skill", "brier_above_280", "pit"]


def hindcast(seed=0, members=5, inits=6):
    coords = {
        "init": pd.date_range("2024-01-01", periods=inits).as_unit("ns"),
        "lead": pd.to_timedelta([1, 2, 3], "D").as_unit("ns"),
        "number": np.arange(members),
        "lat": np.linspace(90, -90, 7),
        "lon": np.arange(0.0, 360, 45),
    }
    values = np.random.default_rng(seed).normal(280, 3, [*map(len, coords.values())]).round(1)
    values[1, 0, 2, 3, 4] = np.nan
    data = xr.Dataset({"t": (list(coords), values.astype(np.float32), {"units": "K"})}, coords)
    return data.assign_coords(valid_time=data.init + data.lead)


def analysis(inits=6):
    """It ends a day before the forecasts do."""
    ours = hindcast()
    coords = {"time": pd.date_range("2024-01-01", periods=inits + 2), "lat": ours.lat, "lon": ours.lon}
    values = np.random.default_rng(99).normal(280, 3, [*map(len, coords.values())]).round(1)
    return xr.Dataset({"t": (list(coords), values.astype(np.float32), {"units": "kelvin"})}, coords)


def as_tables(data, truth):
    """The arguments for the same job on long tables."""
    return data.to_dataframe().reset_index(), {
        "truth": truth.to_dataframe().reset_index(),
        "on": [ON, "lat", "lon"],
        "key": CASE,
    }


def assert_same_table(ours, theirs):
    assert ours.column_names == theirs.column_names
    for name, column in zip(ours.column_names, ours.columns, strict=True):
        if pa.types.is_floating(column.type) or pa.types.is_nested(column.type):
            sides = [side[name].combine_chunks() for side in (ours, theirs)]
            flat = [side.flatten() if side.type.num_fields else side for side in sides]
            np.testing.assert_allclose(
                *(s.to_numpy(False) for s in flat), rtol=1e-12, atol=1e-13, err_msg=name
            )
        else:
            assert column.to_pylist() == theirs[name].to_pylist(), name
