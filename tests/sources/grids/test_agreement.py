"""A grid gives what its long table gives, however it is stored, ordered or run."""

import collections
import contextlib
import os
import signal

import numpy as np
import pytest
import xarray as xr
import zarr

import fastscore as fs
from fastscore.sources.grids import grid
from tests.engines.clusters import never_computing, on_dask
from tests.sources.grids.weather import (
    CASE,
    ENSEMBLE,
    ON,
    SCORES,
    analysis,
    as_tables,
    assert_same_table,
    hindcast,
)

DATA, TRUTH = hindcast(), analysis()
JOB = {"by": ["lead", "lon"], "weights": fs.cell_area("lat"), "scores": SCORES, "where": "lat != 30"}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(grid, "BATCH_ROWS", 100)


@pytest.fixture(scope="module")
def expected():
    frame, joining = as_tables(DATA, TRUTH)
    return fs.evaluate(frame, ENSEMBLE, "t", **joining, **JOB).table


def summary(data, truth=TRUTH, **more):
    return fs.evaluate(data, ENSEMBLE, "t", truth=truth, on=ON, **JOB | more).table


def stored(dataset, path, chunks=None, **encoding):
    if path.suffix == ".zarr":
        dataset.to_zarr(
            path, encoding={"t": {"chunks": chunks, **encoding}}, consolidated=False, zarr_format=2
        )
    else:
        dataset.to_netcdf(path, encoding={"t": {"chunksizes": chunks, **encoding}})
    return path


@pytest.mark.parametrize("seed", range(8))
def test_any_order_chunking_and_thread_count(expected, tmp_path, seed, monkeypatch):
    rng = np.random.default_rng(seed)

    def shuffled(dataset, name):
        dataset = dataset.transpose(*rng.permutation(dataset.t.dims).tolist())
        orders = (slice(None), slice(None, None, -1), None)
        for dim, size in dataset.sizes.items():
            dataset = dataset.isel({dim: orders[rng.integers(3)] or rng.permutation(size)})
        chunks = [int(rng.integers(2, size + 1)) for size in dataset.t.shape]
        kind = rng.integers(4) if name == "truth" else seed % 4
        if kind < 2:
            return dataset.chunk(dict(zip(dataset.t.dims, chunks, strict=True))) if kind else dataset
        return stored(dataset, tmp_path / (name + (".nc" if kind == 2 else ".zarr")), chunks)

    monkeypatch.setattr(grid, "MOST_BLOCK_BYTES", int(rng.choice([1000, 10**6])))
    data, truth = shuffled(DATA, "data"), shuffled(TRUTH, "truth")
    found = summary(data, truth, threads=1)
    assert_same_table(found, expected)
    assert summary(data, truth, threads=3) == found


def test_longitudes_match_across_360_and_labels_across_widths(expected):
    turned = TRUTH.assign_coords(lon=((TRUTH.lon + 180) % 360 - 180).astype(np.float32)).sortby("lon")
    assert_same_table(summary(DATA, turned), expected)
    tenths = DATA.assign_coords(lon=DATA.lon + 0.1)
    turned = turned.assign_coords(lon=turned.lon + np.float32(0.1))
    assert_same_table(summary(tenths, turned).drop(["lon"]), expected.drop(["lon"]))


@pytest.mark.parametrize("name", ["packed.nc", "packed.zarr"])
def test_packed_integers_and_fill_values(tmp_path, name):
    packing = {"dtype": "int16", "scale_factor": 0.01, "add_offset": 280.0, "_FillValue": -32767}
    path = stored(DATA, tmp_path / name, (2, 3, 2, 7, 8), **packing)
    unpacked = DATA.assign(t=((DATA.t.astype(float) - 280) / 0.01).round() * 0.01 + 280)
    assert_same_table(summary(path), summary(unpacked))


def test_each_chunk_is_read_once_and_only_if_it_is_needed(tmp_path):
    reads = collections.Counter()

    class Counting(zarr.storage.LocalStore):
        async def get(self, key, *arguments, **keywords):
            reads[self.root.name, key] += key.startswith("t/") and key[2].isdigit()
            return await super().get(key, *arguments, **keywords)

    paths = stored(DATA, tmp_path / "a.zarr", (1, 1, 2, 7, 8)), stored(TRUTH, tmp_path / "b.zarr", (4, 7, 8))
    options = {"engine": "zarr", "consolidated": False, "decode_timedelta": True}
    data, truth = (xr.open_dataset(Counting(path, read_only=True), **options) for path in paths)
    summary(data, truth, where="lead != 48h", threads=2)
    assert max(reads.values()) == 1
    assert reads.total() == 6 * 2 * 3 + 2


@pytest.mark.parametrize(
    "where", ["number < 3 and lat > 0", "lat > 0 or lon = 90", "valid_time >= 2024-01-04", "lat > 100"]
)
def test_filters(where):
    frame, joining = as_tables(DATA, TRUTH)
    theirs = fs.evaluate(frame, ENSEMBLE, "t", **joining, **JOB | {"where": where}).table
    for data in (DATA, DATA.chunk(init=2)):
        assert_same_table(summary(data, where=where), theirs)


def test_a_table_and_a_grid_can_be_each_other_s_truth(expected, monkeypatch):
    frame, joining = as_tables(DATA, TRUTH)
    assert_same_table(fs.evaluate(frame, ENSEMBLE, "t", **joining | {"truth": TRUTH}, **JOB).table, expected)
    assert_same_table(fs.evaluate(DATA, ENSEMBLE, "t", **joining, **JOB).table, expected)
    monkeypatch.setattr("fastscore.tables.truth.IN_MEMORY_ROWS", 10)
    assert_same_table(fs.evaluate(DATA, ENSEMBLE, "t", **joining, **JOB).table, expected)


def test_seeded_draws_are_those_of_the_long_table():
    frame, joining = as_tables(DATA, TRUTH)
    job = {"seed": 1, "scores": ["pit", "crps"], "where": "lat > 0 or lon = 90"}
    theirs = fs.score(frame, ENSEMBLE, "t", **joining, **job).set_index(CASE).to_xarray()
    for data in (DATA, DATA.transpose().chunk(lat=3)):
        ours = fs.score(data, ENSEMBLE, "t", truth=TRUTH, on=ON, key=CASE, **job).sortby("lat")
        for name in job["scores"]:
            np.testing.assert_allclose(ours[name].transpose(*CASE), theirs[name], rtol=1e-12)

    values = DATA.t.isel(lead=0, number=2, drop=True) - 275
    counts = xr.Dataset({"rate": abs(values.isel(init=0, drop=True)), "y": abs(values.T).round()})
    job = {"seed": 1, "scores": "pit", "where": "lon != 90 and y > 0"}
    theirs = fs.score(counts.to_dataframe(), fs.Poisson(mean="rate"), "y", **job)
    ours = fs.score(counts, fs.Poisson(mean="rate"), "y", **job).pit.to_series()
    np.testing.assert_array_equal(ours.reorder_levels(theirs.index.names).loc[theirs.index], theirs.pit)


@pytest.mark.parametrize(
    "layout", ["alike", "dask", "other times", "other longitudes", "stacked", "a dimension"]
)
def test_comparisons(layout):
    models = {"a": DATA, "b": hindcast(1, members=5 if layout == "a dimension" else 3).transpose()}
    if layout == "other times":
        models["b"] = models["b"].isel(init=slice(1, None))
    job = {"time": "init", "horizon": "lead", "weights": fs.cell_area("lat"), "scores": ["crps", "rmse"]}
    job |= {"regions": {"all": None, "north": "lat > 0"}, "reps": 50}
    frames = {name: as_tables(one, TRUTH)[0] for name, one in models.items()}
    theirs = fs.compare(frames, ENSEMBLE, "t", **as_tables(DATA, TRUTH)[1], **job)
    if layout == "other longitudes":
        models["b"] = models["b"].assign_coords(lon=(DATA.lon + 180) % 360 - 180).sortby("lon")
    if layout == "stacked":
        models = {name: one.stack(cell=["lat", "lon"]) for name, one in models.items()}
    if layout == "dask":
        models["b"] = models["b"].chunk(init=2, number=1)
    if layout == "a dimension":
        models, job["model"] = xr.concat(models.values(), xr.Variable("model", [*models])), "model"
    assert_same_table(fs.compare(models, ENSEMBLE, "t", truth=TRUTH, on=ON, **job).table, theirs.table)


def test_diagnoses_and_events():
    frame, joining = as_tables(DATA, TRUTH)
    job = {"time": "init", "horizon": "lead", "seed": 0}
    theirs = fs.diagnose(frame, ENSEMBLE, "t", **joining, **job).table
    assert_same_table(fs.diagnose(DATA, ENSEMBLE, "t", truth=TRUTH, on=ON, **job).table, theirs)
    theirs = fs.events(frame, ENSEMBLE, "t", above=280, **joining).set_index(CASE).to_xarray()
    ours = fs.events(DATA, ENSEMBLE, "t", above=280, truth=TRUTH, on=ON).sortby("lat")
    for name in ("probability", "occurred"):
        np.testing.assert_array_equal(ours[name], theirs[name])


@pytest.mark.parametrize("over", [["lead"], ["lat", "lon"]])
def test_vectors(over):
    frame, joining = as_tables(DATA, TRUTH)
    job = {"over": over, "scores": ["energy", "variogram"], "where": "lat > 0 or lon = 90"}
    weighted = job | {"weights": fs.cell_area("lat")}
    theirs = fs.evaluate(frame, ENSEMBLE, "t", **joining, **weighted).table
    rest = [dim for dim in CASE if dim not in over]
    each = fs.score(frame, ENSEMBLE, "t", **joining, **job).set_index(rest).energy.to_xarray()
    for data in (DATA, DATA.chunk(init=2, lead=1, lat=4)):
        assert_same_table(fs.evaluate(data, ENSEMBLE, "t", truth=TRUTH, on=ON, **weighted).table, theirs)
        ours = fs.score(data, ENSEMBLE, "t", truth=TRUTH, on=ON, **job).energy
        np.testing.assert_allclose(ours.sortby(rest), each, rtol=1e-12)


def test_scores_are_lazy_if_the_data_is():
    eager = fs.score(DATA, ENSEMBLE, "t", truth=TRUTH, on=ON, seed=0)
    assert list(eager) == ["t", "t (truth)", "crps", "pit"]
    assert eager.crps.dims == tuple(CASE)
    chunked = DATA.assign(t=DATA.t.variable.chunk({"init": 2, "number": 2}))
    with never_computing():
        lazy = fs.score(chunked, ENSEMBLE, "t", truth=TRUTH.chunk(time=3), on=ON, seed=0)
    assert lazy.crps.chunks
    xr.testing.assert_identical(lazy.compute(), eager)


@on_dask
def test_a_worker_killed_in_mid_job_changes_nothing(client, tmp_path, expected):
    marker = tmp_path / "killed"

    def steady(y, forecast):
        with contextlib.suppress(FileExistsError):
            marker.touch(exist_ok=False)
            os.kill(os.getpid(), signal.SIGKILL)
        return y

    data = xr.open_dataset(stored(DATA, tmp_path / "a.nc", (1, 1, 2, 7, 8)), chunks={}, decode_timedelta=True)
    before = set(client.run(os.getpid).values())
    found = summary(data, stored(TRUTH, tmp_path / "b.zarr", (2, 7, 8)), scores=[*SCORES, steady])
    assert_same_table(found.select(expected.column_names), expected)
    assert before - set(client.run(os.getpid).values())
    lazy, eager = (fs.score(one, ENSEMBLE, "t", truth=TRUTH, on=ON, seed=0) for one in (data, DATA))
    xr.testing.assert_equal(lazy.compute(), eager)
