"""What a job may name in a grid, and how each mistake is refused."""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import xarray as xr

import fastscore as fs
from fastscore.cli import main
from fastscore.sources.grids.units import check_units
from tests.sources.grids.weather import ENSEMBLE, ON, analysis, assert_same_table, hindcast

DATA, TRUTH = hindcast(), analysis()
OUTCOMES = TRUTH.t.reindex(time=np.unique(DATA.valid_time)).sel(time=DATA.valid_time).drop_vars("time")
VALUES = fs.Ensemble(members="value", member_id="number")


def summary(data=DATA, forecast=ENSEMBLE, observed="t", **more):
    return fs.evaluate(data, forecast, observed, **{"truth": TRUTH, "on": ON, "scores": "crps"} | more).table


def test_cell_areas_cover_the_sphere_and_ignore_the_filter():
    cells = xr.Dataset({"y": ("lat", [0.0, 1.0, 0.0, 0.0])}, {"lat": [90, 60, 0, -80]})
    bounds = np.sin(np.radians([90, 75, 30, -40, -90]))
    job = {"scores": "mean_error", "weights": fs.cell_area("lat")}
    for where, whole in ((None, 2), ("lat >= 60", bounds[0] - bounds[2])):
        for data in (cells, cells.to_dataframe()):
            found = fs.evaluate(data, fs.Normal(loc=0, scale=1), "y", where=where, **job).table["mean_error"]
            assert found[0].as_py() == pytest.approx((bounds[2] - bounds[1]) / whole, rel=1e-14)


def test_weights_and_thresholds_are_matched_by_label():
    weights = (DATA.lat + 100)[::-1] * (DATA.lon + 1)
    truth = TRUTH.assign(q90=TRUTH.t.max("time").T - 2)
    ours = summary(truth=truth, weights=weights, scores="brier_above_q90")["brier_above_q90"][0].as_py()
    probability = (DATA.t > truth.q90).mean("number").where(DATA.t.notnull().all("number"))
    errors = (probability - (truth.q90 < OUTCOMES).where(OUTCOMES.notnull())) ** 2
    assert ours == pytest.approx(errors.weighted(weights).mean().item(), rel=1e-12)


def test_a_climatology_by_day_of_the_year():
    data = DATA.assign_coords(dayofyear=DATA.valid_time.dt.dayofyear)
    truth = TRUTH.assign(usual=xr.DataArray(275.0 + np.arange(366), {"dayofyear": np.arange(1, 367)}))
    job = {"scores": "brier_above_usual", "by": "lead"}
    assert summary(data, truth=truth, **job) == summary(data.assign(usual=274.0 + data.dayofyear), **job)


def test_variables_with_and_without_levels():
    def with_levels(dataset):
        return dataset.assign(z=xr.concat([dataset.t, 2 * dataset.t], xr.Variable("level", [500, 850])))

    job = {"truth": with_levels(TRUTH), "variables": ["z", "t"], "on": ON, "scores": "crps"}
    rows = fs.evaluate(with_levels(DATA), VALUES, "value", by="level", **job).table.to_pylist()
    (plain,) = summary().to_pylist()
    assert [(row["variable"], row["level"], row["n"]) for row in rows] == [
        (*group, plain["n"]) for group in [("t", None), ("z", 500), ("z", 850)]
    ]
    assert [row["crps"] / plain["crps"] for row in rows] == pytest.approx([1, 1, 2])
    scored = fs.score(with_levels(DATA), VALUES, "value", where="level = 850", **job)
    assert [scored.crps.sel(variable=name).mean() / plain["crps"] for name in "tz"] == pytest.approx([1, 2])


def test_scores_of_several_models_lie_along_a_dimension():
    models = {"a": DATA, "b": hindcast(1, members=3)}
    both = fs.score(models, ENSEMBLE, "t", truth=TRUTH, on=ON, scores="crps")
    for name, data in models.items():
        alone = fs.score(data, ENSEMBLE, "t", truth=TRUTH, on=ON, scores="crps")
        xr.testing.assert_equal(both.crps.sel(model=name, drop=True), alone.crps)


def test_members_in_variables_of_their_own():
    apart = DATA.t.assign_coords(number=[f"m{n}" for n in range(5)]).to_dataset("number")
    assert_same_table(summary(apart, fs.Ensemble(members="m*")), summary())


def test_valid_times_follow_from_starts_and_leads():
    assert summary(DATA.drop_vars("valid_time")) == summary()


def test_stations_in_a_gridded_truth():
    where = {
        "lat": xr.Variable("station", [60.0, 0.0, 60.0]),
        "lon": xr.Variable("station", [0.0, 45.0, 90.0]),
    }
    assert summary(DATA.sel(where)) == summary(DATA.sel(where), truth=TRUTH.sel(where))


def test_a_filter_on_the_truth():
    truth = xr.concat([TRUTH + 1, TRUTH], xr.Variable("source", ["old", "new"])).assign(flag=TRUTH.t > 283)
    ours = summary(truth=truth, truth_where="source = new and flag = false and lat > 0")
    assert ours == summary(truth=TRUTH.where((TRUTH.t <= 283) & (TRUTH.lat > 0)))


def test_lists_of_every_kind():
    levels = [0.1, 0.5, 0.9]
    data = DATA.assign(
        y=OUTCOMES, w=DATA.number + 1.0, q=DATA.t.quantile(levels[::-1], "number", skipna=False)
    )
    data = data.assign(p=xr.DataArray([0.5, 0.2, 0.3], {"class": [2, 0, 1]}), c=np.floor(OUTCOMES) % 3)
    members, quantiles = data.t.transpose(..., "number").values, data.q.transpose(..., "quantile").values
    chains = data.isel(number=slice(4)).coarsen(number=2).construct(number=["chain", "draw"])
    mixture = fs.NormalMixture(loc=members, scale=[1.0], weights=data.w.values)
    jobs = [
        (data, ENSEMBLE.replace(weights="w"), fs.Ensemble(members=members, weights=data.w.values)),
        (
            chains,
            fs.Ensemble(members="t", member_id=["draw", "chain"]),
            fs.Ensemble(members=members[..., :4]),
        ),
        (data, fs.NormalMixture(loc="t", scale=[1.0], weights="w"), mixture),
    ]
    for dataset, named, arrays in jobs:
        ours = fs.score(dataset, named, "y", scores="crps").crps
        np.testing.assert_allclose(ours, fs.crps(OUTCOMES.values, arrays), rtol=1e-12)
    theirs = fs.wis(OUTCOMES.values, fs.Quantiles(values=quantiles[..., ::-1], levels=levels))
    for given in ("quantile", levels):
        ours = fs.score(data, fs.Quantiles(values="q", levels=given), "y", scores="wis").wis
        np.testing.assert_allclose(ours, theirs, rtol=1e-12)
    theirs = fs.rps(data.c.values, fs.Categorical(probs=[0.2, 0.3, 0.5], categories=[0, 1, 2]))
    for given in ("class", [0, 1, 2]):
        ours = fs.score(data, fs.Categorical(probs="p", categories=given), "c", scores="rps").rps
        np.testing.assert_allclose(ours, theirs, rtol=1e-12)


def test_grids_without_labels_or_with_another_calendar():
    bare = xr.Dataset({"t": (("case", "number"), [[1, 3], [0, 4]])})
    truth = xr.Dataset({"t": ("case", [2, 9])})
    assert summary(bare, truth=truth, on=None, by="case")["crps"].to_pylist() == [0.5, 6]
    days = xr.date_range("2001-02-29", periods=3, calendar="360_day", use_cftime=True)
    dated = summary(
        bare.assign_coords(case=days[:2]), truth=truth.assign_coords(case=days[1:]), on=None, by="case"
    )
    assert dated.select(["case", "n"]).to_pydict() == {"case": [*map(str, days[:2])], "n": [0, 1]}


def test_several_files_a_sentinel_and_output(tmp_path):
    filled = DATA.fillna(-999)
    for number in range(2):
        filled.isel(init=slice(3 * number, 3 * number + 3)).to_netcdf(tmp_path / f"part{number}.nc")
    assert_same_table(summary(str(tmp_path / "part*.nc"), missing=-999), summary())
    DATA.assign(y=OUTCOMES).to_zarr(tmp_path / "store", zarr_format=2)
    forecast = "--forecast=Ensemble(members=t, member_id=number)"
    main(["score", (tmp_path / "store").as_uri(), str(tmp_path / "out"), forecast, "--observed=y"])
    assert np.nanmean(pq.read_table(tmp_path / "out")["crps"]) == pytest.approx(summary()["crps"][0].as_py())


def test_stores_and_files_in_an_object_store(bucket, tmp_path):
    layout = {"chunks": (1, 3, 5, 7, 8), "shards": (3, 3, 5, 7, 8)}
    DATA.to_zarr(tmp_path / "data.zarr", encoding={"t": layout}, consolidated=False)
    TRUTH.to_netcdf(tmp_path / "truth.nc")
    for path in filter(Path.is_file, tmp_path.rglob("*")):
        with bucket.filesystem.open_output_stream(f"{bucket.name}/{path.relative_to(tmp_path)}") as stream:
            stream.write(path.read_bytes())
    job = {"where": "init > 2024-01-01"}  # a part of a shard
    assert_same_table(summary(bucket.uri("data.zarr"), truth=bucket.uri("truth.nc"), **job), summary(**job))


def test_an_invalid_case_is_named_by_its_labels():
    data = xr.Dataset({"y": OUTCOMES.fillna(0), "sd": 1 - 2 * ((DATA.lat == 30) & (DATA.lon == 90))})
    with pytest.raises(fs.InvalidForecast, match=r"lead=1 days.*, lat=30.0, lon=90.0"):
        fs.evaluate(data, fs.Normal(loc=0, scale="sd"), "y", where="lat < 60 and y > -1")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"forecast": ENSEMBLE.replace(member_id="numbr")}, "unknown dimension 'numbr'.*'number'"),
        ({"forecast": fs.Ensemble(members="t")}, "as in member_id='number'"),
        ({"by": "latt"}, "unknown variable or dimension 'latt'.*'lat'"),
        ({"by": "number"}, "'number', which runs within a forecast"),
        ({"where": "number = 0 or lat = 0"}, "runs within a forecast"),
        ({"where": "number > 9"}, "nothing is left of the dimension 'number'"),
        ({"truth": None, "on": None}, "are the outcomes in a truth="),
        ({"on": None}, r"dimension 'time', which the forecasts' cases lack"),
        ({"on": {"valid_time": "tim"}}, "unknown dimension 'tim' in truth="),
        ({"data": DATA.rename(init="time"), "on": None}, r"on=\{'valid_time': 'time'\} if it is the start"),
        (
            {"truth": TRUTH.assign_coords(lat=TRUTH.lat + 0.001)},
            "grids do not match.*7 of .* 'lat', such as 90",
        ),
        ({"truth": TRUTH.isel(lon=slice(4))}, "grids do not match.*'lon', such as 180"),
        ({"truth": TRUTH.isel(lon=0)}, "grids do not match.*Its 'lon' is 0"),
        ({"truth": TRUTH.isel(lon=slice(4)).drop_vars("lon")}, "8 points in the data and 4"),
        ({"truth": TRUTH.isel(time=[0, 1, 1])}, "more than once"),
        ({"truth": TRUTH.assign_coords(time=TRUTH.time + np.timedelta64(1, "h"))}, "grids do not match"),
        (
            {"truth": TRUTH.assign(t=TRUTH.t.assign_attrs(units="degC"))},
            "in 'K', but 't' of truth= in 'degC'",
        ),
        ({"weights": fs.cell_area("lon")}, "from -90 to 90"),
        ({"weights": DATA.lat[:3]}, "weights= lacks 4"),
        ({"variables": "t"}, "under the name 'value'"),
        ({"variables": "u", "forecast": VALUES, "observed": "value"}, "unknown variable 'u' in the data"),
        ({"variables": "t", "data": DATA.to_dataframe()}, "not for a table"),
    ],
)
def test_mistakes_are_refused_before_any_work(changes, message, monkeypatch):
    monkeypatch.setattr("fastscore.sources.grids.grid.Grid.read", None)
    with pytest.raises(ValueError, match=message):
        summary(**changes)


def test_spellings_of_a_unit():
    def check(*units):
        ours, theirs = (xr.Variable((), 0, {"units": unit}) for unit in units)
        check_units("a", ours, "b", theirs)

    for same in [
        ("m**2 s**-2", "m2/s2"),
        ("m s-1", "m/s"),
        ("degrees_Celsius", "°C"),
        ("1", "(0 - 1)"),
        ("", "K"),
    ]:
        check(*same)
    for other in [
        ("m", "mm"),
        ("Pa", "hPa"),
        ("m2 s-2", "m"),
        ("1", "%"),
        ("m s-1", "ms-1 kg"),
        ("1e-3", "1"),
    ]:
        with pytest.raises(ValueError, match="the units differ"):
            check(*other)
