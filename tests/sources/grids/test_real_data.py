"""ERA5's ensemble of analyses and the SubX hindcasts, against values worked out from the definitions."""

import json

import pytest
import xarray as xr

import fastscore as fs
from fastscore.cli import main

REGIONS = {"globe": None, "north": "latitude >= 20", "tropics": "latitude between -20 and 20"}
SCORES = ["crps", "crps_fair", "mean_error", "rmse", "rms_spread", "spread_skill"]
SCORES += ["brier_above_273.15", "brier_fair_above_273.15"]


@pytest.fixture(scope="module")
def expected(shared_data):
    return json.loads((shared_data / "expected.json").read_text())


@pytest.fixture(params=["python", "command"])
def evaluate(request, capsys):
    """The summary's rows, from Datasets or from one command."""

    def in_python(data, members, observed, truth, **keywords):
        with xr.open_dataset(data, decode_timedelta=True) as ours, xr.open_dataset(truth) as theirs:
            forecast = fs.Ensemble(members=observed, member_id=members)
            return fs.evaluate(ours, forecast, observed, truth=theirs, **keywords).table.to_pylist()

    def as_command(data, members, observed, truth, regions=None, on=None, **keywords):
        words = [f"--regions={name}" + f"={text}" * bool(text) for name, text in (regions or {}).items()]
        words += [f"--on={ours}={theirs}" for ours, theirs in (on or {}).items()]
        words += [f"--{name}={v if isinstance(v, str) else ','.join(v)}" for name, v in keywords.items()]
        words += [f"--forecast=Ensemble(members={observed}, member_id={members})", f"--observed={observed}"]
        main(["evaluate", str(data), f"--truth={truth}", "--format=json", *words])
        return json.loads(capsys.readouterr().out)

    return in_python if request.param == "python" else as_command


def assert_as_expected(found, expected):
    for name, entry in expected.items():
        assert found[name] == pytest.approx(entry["value"], rel=entry["rtol"]), name


def test_era5(shared_data, expected, evaluate):
    files = shared_data / "era5_members.nc", "number", "value", shared_data / "era5_control.nc"
    shared = {"variables": ["z", "t"], "by": "level"}
    found = {}
    for row in evaluate(*files, weights=fs.cell_area("latitude"), regions=REGIONS, scores=SCORES, **shared):
        found |= {f"{row['variable']}{row['level']:.0f}.{row['region']}.{n}": row[n] for n in ["n", *SCORES]}
    for row in evaluate(*files, over=["latitude", "longitude"], **shared):
        found[f"{row['variable']}{row['level']:.0f}.energy"] = row["energy"]
    assert_as_expected(found, expected["era5"])


def test_subx(shared_data, expected, evaluate):
    files = shared_data / "subx_hindcasts.nc", "member", "rmm1", shared_data / "subx_observed.nc"
    on = {"valid_time": "time"}
    days = evaluate(*files, on=on, by="lead", scores="crps")
    found = {f"day{day}.{name}": row[name] for day, row in enumerate(days) for name in ("n", "crps")}
    (path,) = evaluate(*files, on=on, over="lead", scores=["energy", "variogram"])
    assert_as_expected(found | {f"path.{name}": value for name, value in path.items()}, expected["subx"])
