"""The energy and variogram scores, against their definitions."""

import json

import dask.array as da
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import fastscore as fs

nan, inf = np.nan, np.inf


def energy(y, x, fair=False, shares=None, weights=1.0):
    x, y = np.asarray(x, float), np.asarray(y, float)
    w = np.ones(x.shape[-1]) if shares is None else shares
    w, scaled = w / w.sum(), np.broadcast_to(weights / np.mean(weights), y.shape)[..., None]
    norms = lambda gaps: np.sqrt((scaled * gaps**2).sum(axis=-2))  # noqa: E731
    pairs = sum(w[i] * norms(x - x[..., i : i + 1]) @ w for i in range(len(w)))
    return norms(x - y[..., None]) @ w - pairs / 2 / (1 - w @ w if fair else 1)


def variogram(y, x, p=0.5, pair_weights=1.0, shares=None):
    x, y = np.asarray(x, float), np.asarray(y, float)
    expected = np.average(np.abs(x[..., None, :] - x[..., None, :, :]) ** p, axis=-1, weights=shares)
    return (pair_weights * (expected - np.abs(y[..., None] - y[..., None, :]) ** p) ** 2).sum(axis=(-1, -2))


def drawn(*shape, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=shape[:-1]), rng.normal(size=shape)


SHAPES = [
    (35, 2, 50),
    (3, 1, 7),
    (17, 24, 2),
    (2, 95, 5),
    (3, 96, 10),
    (2, 517, 3),
    (2, 100, 200),
    (1, 40000, 4),
]


@pytest.mark.parametrize("shape", SHAPES)
def test_the_energy_score_in_any_strides(shape):
    y, x = drawn(*shape)
    scores = fs.energy_score(y, fs.Ensemble(members=x))
    assert_allclose(scores, energy(y, x), rtol=1e-13)
    assert_allclose(fs.energy_score(y, x, fair=True), energy(y, x, fair=True), rtol=1e-12, atol=1e-14)
    for order in [(0, 2, 1), (2, 1, 0)]:
        moved = x.transpose(order).copy().transpose(order)
        assert_array_equal(fs.energy_score(y, moved, threads=1), scores)
    assert_array_equal(fs.energy_score(y[::-1], x[::-1], threads=3)[::-1], scores)
    assert fs.energy_score(y[-1], x[-1]) == scores[-1]


@pytest.mark.parametrize("shape", [(35, 5, 7), (2, 1, 3), (2, 95, 4), (2, 300, 3)])
def test_the_variogram_score(shape):
    y, x = drawn(*shape)
    rng, d = np.random.default_rng(1), shape[1]
    for p in (0.5, 1, 2, 0.3):
        assert_allclose(fs.variogram_score(y, x, p), variogram(y, x, p), rtol=1e-12)
    for pairs in (rng.random((d, d)), rng.random((len(y), d, d))):
        assert_allclose(fs.variogram_score(y, x, pair_weights=pairs), variogram(y, x, 0.5, pairs), rtol=1e-12)
    assert_array_equal(fs.variogram_score(y, np.asfortranarray(x), threads=3), fs.variogram_score(y, x))


@pytest.mark.parametrize("shape", [(19, 3, 5), (2, 130, 5)])
def test_weights_loc_and_scale(shape):
    y, x = drawn(*shape)
    rng = np.random.default_rng(2)
    shares, weights, scale = rng.random((len(y), 5)), rng.random(y.shape), rng.random(shape[1])
    ensemble = fs.Ensemble(members=x, weights=shares[:, None], loc=y[::-1], scale=scale)
    moved = y[::-1, :, None] + scale[:, None] * x
    rows = list(zip(y, moved, shares, weights, strict=True))
    assert_allclose(
        fs.energy_score(y, ensemble, True, weights=weights), [energy(a, b, True, *w) for a, b, *w in rows]
    )
    assert_allclose(fs.variogram_score(y, ensemble), [variogram(a, b, shares=s) for a, b, s, _ in rows])


def test_one_component_gives_the_crps_and_a_shift_changes_nothing():
    y, x = drawn(20, 1, 11)
    assert_allclose(fs.energy_score(y, x), fs.crps(y[:, 0], fs.Ensemble(members=x[:, 0])), rtol=1e-13)
    for d in (3, 200):
        y, x = (np.round(values * 1024) / 1024 for values in drawn(4, d, 11))
        assert_array_equal(fs.energy_score(y + 1e8, x + 1e8), fs.energy_score(y, x))
        for unit in (2.0**-600, 2.0**600):
            assert_allclose(fs.energy_score(y * unit, x * unit), fs.energy_score(y, x) * unit, rtol=1e-14)
    assert_array_equal(fs.energy_score(y, np.float32(x)), fs.energy_score(y, x))


@pytest.mark.parametrize("score", [fs.energy_score, fs.variogram_score])
@pytest.mark.parametrize("d", [3, 100])
def test_missing_and_infinite_values(score, d):
    y, x = drawn(6, d, 4)
    y[0, -1] = x[1, 0, 3] = x[2] = nan
    y[3, 0], y[4], x[4] = inf, 0, 0
    assert_array_equal(score(y, x)[:5], [nan, nan, nan, inf, 0])
    skipping = score(y, fs.Ensemble(members=x, skip_missing=True))
    assert_allclose(skipping, [nan, score(y[1], x[1, :, :3]), nan, inf, 0, score(y[5], x[5])], rtol=1e-13)
    assert score(y[:0], x[:0]).shape == (0,)


def test_bad_input():
    y, x = drawn(2, 3, 4)
    for call, message in [
        (lambda: fs.energy_score(y, x.transpose(0, 2, 1)), r"\(\.\.\., d, m\).*members \(2, 4, 3\)"),
        (lambda: fs.energy_score(y[0], x[0, :, 0]), r"\(\.\.\., d, m\)"),
        (lambda: fs.energy_score(y, x[..., :1], fair=True), "two members in row 0"),
        (lambda: fs.energy_score(y, x, weights=[1, -1, 1]), "weights of components"),
        (lambda: fs.energy_score(y, fs.Ensemble(members=x, weights=abs(x))), "same in each component"),
        (lambda: fs.energy_score(y, fs.Normal(loc=0, scale=1)), "need an Ensemble"),
        (lambda: fs.energy_score(y, fs.Ensemble(members="x")), "names a column"),
        (lambda: fs.variogram_score(y, x, p=0), "above 0"),
        (lambda: fs.variogram_score(np.zeros(10**6), np.zeros((10**6, 2))), "at most 10,000"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert np.isnan(fs.energy_score(y, x[..., :1], fair=True, on_invalid="null")).all()


def test_labelled_and_lazy_arrays():
    y, x = drawn(5, 3, 4, 6)
    coords = {"time": range(5), "lat": [10, 20, 30], "lon": range(4)}
    outcomes = xr.DataArray(y, coords=coords)
    members = xr.DataArray(x, dims=[*coords, "number"], coords=coords).T.isel(lat=[2, 0, 1])
    area = xr.DataArray([3.0, 2.0, 1.0], coords={"lat": [30, 20, 10]})
    expected = energy(y.reshape(5, 12), x.reshape(5, 12, 6), weights=np.repeat([1.0, 2, 3], 4))
    for given in (members, members.chunk(time=2, lat=2, number=3)):
        scores = fs.energy_score(outcomes, given, over=["lat", "lon"], weights=area)
        assert (scores.dims, scores.name, scores.chunks is None) == (
            ("time",),
            "energy",
            given.chunks is None,
        )
        assert_allclose(scores, expected)
    assert_allclose(fs.variogram_score(outcomes, members), variogram(y, x))
    assert fs.variogram_score(outcomes, members, over="time").dims == ("lat", "lon")
    assert_allclose(fs.energy_score(y, da.from_array(x, 2)).compute(), energy(y, x))
    names, pairs = list("abcd"), np.triu(np.ones((4, 4))) * np.arange(4)
    frames = pd.Series(y[0, 0], names), pd.DataFrame(x[0, 0], names)[::-1]
    labelled = pd.DataFrame(pairs, names, names).iloc[::-1, ::-1]
    assert fs.variogram_score(*frames, 1, labelled) == pytest.approx(variogram(y[0, 0], x[0, 0], 1, pairs))


def test_nested_lists_of_several_shapes():
    cases = [drawn(*shape) for shape in [(2, 3), (4, 3), (2, 5), (2, 3)]]
    y, x = ([case[n].tolist() for case in cases] for n in (0, 1))
    table = pa.table({"y": [*y, None, [1.0, 2.0]], "x": [*x, x[0], [[1.0], None]]})
    scored = fs.score(table, fs.Ensemble(members="x"), "y", scores=["energy", "energy_fair", "variogram_1"])
    for name, score, option in [
        ("energy", energy, False),
        ("energy_fair", energy, True),
        ("variogram_1", variogram, 1),
    ]:
        assert scored[name].to_pylist() == pytest.approx(
            [*(score(*case, option) for case in cases), None, None]
        )
    assert fs.energy_score(table["y"][1:], table["x"][1:]).to_pylist() == scored["energy"][1:].to_pylist()
    for members in ([[1.0, 2.0], [3.0]], [[1.0, 2.0]]):
        with pytest.raises(ValueError, match=r"same components.*same members in row 0"):
            fs.score(
                pa.table({"y": [[1, 2]], "x": [members]}), fs.Ensemble(members="x"), "y", scores="energy"
            )
    with pytest.raises(ValueError, match="separate calls"):
        fs.score(table, fs.Ensemble(members="x"), "y", scores=["energy", "crps"])
    with pytest.raises(ValueError, match="each a list of members"):
        fs.score(table, fs.Ensemble(members="y"), "y", scores="energy")


def test_means_of_vectors():
    y, x = (np.abs(values) for values in drawn(30, 3, 2))
    weights = np.random.default_rng(3).random(y.shape)
    columns = {
        "y": list(y),
        "a": list(x[..., 0]),
        "b": list(x[..., 1]),
        "w": list(weights),
        "unit": [2.0] * 30,
    }
    table = pa.table(columns | {"x": pa.FixedShapeTensorArray.from_numpy_ndarray(x), "day": range(30)})
    each = [energy(*row, weights=w) for *row, w in zip(y, x, weights, strict=True)]

    def mean(members, **options):
        summary = fs.evaluate(table, fs.Ensemble(members=members), "y", scores="energy", **options)
        return summary.table["energy"][0].as_py()

    for members in ("x", ["a", "b"]):
        assert mean(members, weights="w") == pytest.approx(np.average(each, weights=weights.mean(axis=1)))
    assert mean("x", scaled_by="unit", transform="sqrt") == pytest.approx(energy(y**0.5, x**0.5).mean() / 2)
    models = {"both": fs.Ensemble(members=["a", "b"]), "one": fs.Ensemble(members=["a"])}
    best = fs.compare(table, models, "y", time="day", horizon=1, scores="energy").table.to_pylist()[0]
    assert (best["model"], best["mean"]) == ("both", pytest.approx(energy(y, x).mean()))


def test_real_fields_and_paths(shared_data):
    expected = json.loads((shared_data / "expected.json").read_text())
    members, control = (xr.load_dataset(shared_data / f"era5_{name}.nc") for name in ("members", "control"))
    for name, level in [("z", 500), ("t", 850)]:
        y, x = (data[name].sel(level=level) for data in (control, members))
        score = fs.energy_score(y, x, over=["latitude", "longitude"]).mean()
        assert score == pytest.approx(expected["era5"][f"{name}{level}.energy"]["value"], rel=1e-9)
    paths = xr.load_dataset(shared_data / "subx_hindcasts.nc", decode_timedelta=True)
    y = xr.load_dataset(shared_data / "subx_observed.nc")["rmm1"].sel(time=paths["valid_time"])
    for name, score in [("energy", fs.energy_score), ("variogram", fs.variogram_score)]:
        found = score(y, paths["rmm1"], over="lead").mean()
        assert found == pytest.approx(expected["subx"][f"path.{name}"]["value"], rel=1e-9)
