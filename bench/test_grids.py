"""A whole ensemble verification on a grid: its speed beside `scores`, and its memory on large stores."""

import operator
import os
import subprocess
import sys

import numpy as np
import pytest
import scores.continuous
import scores.probability
import xarray as xr
import zarr

import fastscore as fs

MEMBERS, LEADS = 50, 4
ENSEMBLE = fs.Ensemble(members="t", member_id="number")
MEANS = ["crps_fair", "rmse", "mean_error", "rms_spread", "brier_above_281"]
JOB = {"on": {"valid_time": "time"}, "weights": fs.cell_area("lat"), "scores": [*MEANS, "pit"]}
MEGABYTES = 300 + 2 * 100  # on two threads

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def hindcast(inits, lats, lons, members=MEMBERS, leads=LEADS):
    """Forecasts as (init, lead, number, lat, lon), and their truth as (time, lat, lon)."""
    rng, day = np.random.default_rng(0), np.timedelta64(86_400, "s")
    times = np.datetime64("2000-01-01", "ns") + day * np.arange(inits + leads)
    cells = {"lat": np.linspace(90, -90, lats), "lon": np.arange(lons) * 360 / lons}
    ours = {
        "init": times[:inits],
        "lead": day * np.arange(1, leads + 1),
        "number": np.arange(members),
        **cells,
    }

    def field(coords):
        values = 280 + 3 * rng.standard_normal([*map(len, coords.values())], np.float32)
        return xr.Dataset({"t": (list(coords), values)}, coords)

    return field(ours), field({"time": times, **cells})


def stored(dataset, path, repeats=1, whole=("number", "lat", "lon")):
    """Each chunk has the `whole` dimensions. The first comes `repeats` times, as hard links."""
    first, count = dataset.t.dims[0], len(dataset.t)
    chunks = [size if dim in whole else 1 for dim, size in dataset.t.sizes.items()]
    options = {"zarr_format": 2, "consolidated": False}
    dataset.to_zarr(path, encoding={"t": {"chunks": chunks}}, **options)
    files = [file.name.split(".", 1) for file in (path / "t").glob("[0-9]*")]
    for start in range(count, count * repeats, count):
        for number, rest in files:
            os.link(path / "t" / f"{number}.{rest}", path / "t" / f"{start + int(number)}.{rest}")
    group = zarr.open_group(path)
    group["t"].resize((count * repeats, *dataset.t.shape[1:]))
    group[first].resize((count * repeats,))
    group[first][:] = np.arange(count * repeats)  # days
    return path


def with_scores(data, truth):
    members, outcomes = data.t, truth.t.sel(time=data.init + data.lead).drop_vars("time")
    bounds = np.radians(np.clip(data.lat.values[:, None] + np.diff(data.lat[:2]) * [-0.5, 0.5], -90, 90))
    weights = xr.DataArray(-np.diff(np.sin(bounds))[:, 0], {"lat": data.lat})
    kept = {"preserve_dims": ["lead"], "weights": weights}
    mean, probability = members.mean("number"), scores.probability
    return [
        probability.crps_for_ensemble(members, outcomes, "number", method="fair", **kept),
        scores.continuous.rmse(mean, outcomes, **kept),
        scores.continuous.mean_error(mean, outcomes, **kept),
        np.sqrt(members.var("number", ddof=1).weighted(weights).mean(["init", "lat", "lon"])),
        probability.brier_score_for_ensemble(
            members,
            outcomes,
            "number",
            [281],
            fair_correction=False,
            event_threshold_operator=operator.gt,
            **kept,
        ).squeeze("threshold"),
        probability.rank_histogram(members, outcomes, "number", **kept).transpose("lead", ...),
    ]


def agree(ours, theirs):
    """`scores` computes in the members' float32."""
    for name, values in zip([*MEANS, "pit_histogram"], theirs, strict=True):
        np.testing.assert_allclose(ours[name], values, rtol=1e-5, atol=2e-5, err_msg=name)


def test_a_verification_in_one_call(race, smoke):
    data, truth = hindcast(2, 7, 8) if smoke else hindcast(8, 121, 240)

    def ours():
        job = JOB | {"by": "lead", "bins": MEMBERS + 1, "threads": 1}
        return fs.evaluate(data, ENSEMBLE, "t", truth=truth, **job).to_xarray()

    race(
        "Grid, 50 float32 members: five weighted means and the rank histogram, by lead",
        ours=ours,
        peer=lambda: with_scores(data, truth),
        peer_name="scores",
        floor=30,
        rows=data.t.size // MEMBERS,
        agree=agree,
    )


def peak_megabytes(data, truth, cases, **job):
    # The process reports its own peak: getrusage would include that of the parent, from before the exec.
    script = (
        "import re, sys, fastscore as fs\n"
        f"job = dict({JOB | job}, truth=sys.argv[2], threads=2)\n"
        f"summary = fs.evaluate(sys.argv[1], fs.{ENSEMBLE!r}, 't', **job)\n"
        f"assert summary.table['n'].to_numpy().sum() == {cases}\n"
        r"print(re.search(r'VmHWM:\s*(\d+)', open('/proc/self/status').read())[1])"
    )
    return int(subprocess.check_output([sys.executable, "-c", script, data, truth])) * 1024 / 1e6


@on_linux
def test_memory_does_not_grow_with_the_store(limit, smoke, tmp_path):
    data, truth = hindcast(1, 7, 8) if smoke else hindcast(1, 181, 360)  # 52 MB, in four chunks
    fs.evaluate(data, ENSEMBLE, "t", truth=truth, by="lead", **JOB)  # compile first
    peaks = []
    for inits in (1, 10) if smoke else (20, 200):
        paths = (
            stored(data, tmp_path / f"{inits}.zarr", inits),
            stored(truth, tmp_path / f"y{inits}.zarr", inits),
        )
        peaks.append(peak_megabytes(*paths, inits * data.t.size // MEMBERS, by="lead"))
    limit("Peak memory, evaluating a Zarr store of 1 GB", peaks[0], MEGABYTES, "MB")
    limit("Peak memory, evaluating a Zarr store of 10 GB", peaks[1], MEGABYTES, "MB")
    limit("Peak memory for 10 GB over that for 1 GB", peaks[1] / peaks[0], 1.2, "times")


@on_linux
def test_memory_of_a_map(limit, smoke, tmp_path):
    data, truth = hindcast(1, *((7, 8) if smoke else (721, 1440)), members=10, leads=1)
    job, cells = {"by": ["lat", "lon"], "scores": ["crps", "rmse", "mean_error"]}, truth.t[0].size
    fs.evaluate(data.isel(lat=slice(100)), ENSEMBLE, "t", truth=truth, **JOB | job)  # compile first
    paths = (
        stored(data, tmp_path / "data.zarr", 12, ("lat", "lon")),
        stored(truth, tmp_path / "truth.zarr", 12),
    )
    peak = peak_megabytes(*paths, 12 * cells, **job)
    limit("Peak memory, a map of a million cells from 12 starts", peak, MEGABYTES + cells * 300 / 1e6, "MB")
