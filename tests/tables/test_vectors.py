"""`over=` makes vectors of the rows of long and wide tables, on every engine."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pytest
import xarray as xr
from click.testing import CliRunner

import fastscore as fs
from fastscore.cli.evaluate import evaluate
from tests.engines.clusters import collected, on_spark, to_dask, to_spark

DAYS, HOURS, MEMBERS = 30, 4, 3
RNG = np.random.default_rng(0)
Y, X, W = RNG.normal(size=(DAYS, HOURS)), RNG.normal(size=(DAYS, HOURS, MEMBERS)), RNG.random((DAYS, HOURS))
LONG = fs.Ensemble(members="x", member_id="number")
VECTORS = {"key": "day", "over": "hour"}


def long():
    day, hour, number = np.indices(X.shape).reshape(3, -1)
    columns = {
        "day": day,
        "hour": hour,
        "number": number,
        "x": X.ravel(),
        "y": Y[day, hour],
        "w": W[day, hour],
    }
    return pa.table(columns).take(np.random.default_rng(1).permutation(X.size))


def wide():
    day, hour = np.indices(Y.shape).reshape(2, -1)
    members = {name: X[day, hour, n] for n, name in enumerate("abc")}
    return pa.table({"day": day, "hour": hour, "y": Y.ravel(), "x": list(X[day, hour]), **members})[::-1]


def mean(summary, score="energy"):
    return summary.table[score][0].as_py()


@pytest.fixture(params=["local", "dask", pytest.param("spark", marks=on_spark)])
def spread(request):
    if request.param == "spark":
        return lambda table: to_spark(request.getfixturevalue("spark"), table, 3)
    return (lambda table: to_dask(table, 4)) if request.param == "dask" else lambda table: table


def test_a_long_table(spread):
    data = spread(long())
    summary = fs.evaluate(data, LONG, "y", weights="w", scores=["energy", "variogram"], **VECTORS)
    assert mean(summary, "n") == DAYS
    assert mean(summary) == pytest.approx(
        np.average(fs.energy_score(Y, X, weights=W), weights=W.mean(axis=1))
    )
    assert mean(summary, "variogram") == pytest.approx(
        np.average(fs.variogram_score(Y, X), weights=W.mean(axis=1))
    )
    scored = fs.score(data, LONG, "y", key=["day", "hour"], over="hour")
    scored = (scored if isinstance(scored, pa.Table) else collected(scored)).sort_by("day")
    np.testing.assert_array_equal(scored["energy"], fs.energy_score(Y, X))
    assert scored["y"].to_pylist() == Y.tolist()


def test_a_vector_with_other_components_is_refused(spread):
    lacking = long().filter((pc.field("day") != 7) | (pc.field("hour") != 2))
    with pytest.raises(ValueError, match=r"day=7.*values of hour") as error:
        fs.evaluate(spread(lacking), LONG, "y", **VECTORS)
    assert "other components" in str(error.value)


@pytest.mark.parametrize("members", ["x", ["a", "b", "c"]])
def test_a_wide_table_and_a_truth(place, members):
    table, ensemble = wide(), fs.Ensemble(members=members)
    joined = {"truth": table.select(["day", "hour", "y"])[1:], "on": ["day", "hour"]}
    summary = fs.evaluate(table.drop_columns("y"), ensemble, "y", **joined, **VECTORS)
    assert (mean(summary, "n"), mean(summary, "n_missing")) == (DAYS - 1, 1)
    assert mean(summary) == pytest.approx(fs.energy_score(Y, X)[:-1].mean())
    whole = fs.evaluate(table, ensemble, "y", over=["day", "hour"])
    assert mean(whole) == pytest.approx(fs.energy_score(Y.ravel(), X.reshape(-1, MEMBERS)))


def test_groups_may_differ_in_their_components():
    table = long().append_column("is_late", pc.greater(long()["hour"], 0))
    truth = wide().select(["day", "hour", "y"])
    summary = fs.evaluate(
        table.drop_columns("y"), LONG, "y", by="is_late", truth=truth, on=["day", "hour"], **VECTORS
    )
    expected = [fs.energy_score(Y[:, hours], X[:, hours]).mean() for hours in (slice(1), slice(1, None))]
    assert summary.table["energy"].to_pylist() == pytest.approx(expected)


def test_what_is_refused():
    table = long()
    is_odd = (pc.field("day") == 3) & (pc.field("hour") == 1) & (pc.field("number") == 2)
    renamed = table.filter(is_odd).set_column(2, "number", pa.array([9]))
    for data in (table.filter(~is_odd), pa.concat_tables([table.filter(~is_odd), renamed])):
        with pytest.raises(ValueError, match=r"vector with day=3 the members do not line up"):
            fs.evaluate(data, LONG, "y", **VECTORS)
    for data, forecast, keywords, message in [
        (wide(), fs.Ensemble(members="x"), {"over": "hour"}, "has hour=0 more than once"),
        (table, LONG, {**VECTORS, "by": "hour"}, "'hour' runs along a vector"),
        (table, LONG, {**VECTORS, "scores": "crps"}, "crps scores single numbers"),
        (table, LONG, {"key": ["day", "hour"], "scores": "energy"}, "in over="),
        (wide(), fs.Normal(loc="a", scale=1), VECTORS, "need an Ensemble"),
    ]:
        with pytest.raises(ValueError, match=message):
            fs.evaluate(data, forecast, "y", **keywords)
    with pytest.raises(ValueError, match="a vector has no PIT"):
        fs.diagnose(table, LONG, "y", time="day", horizon=1, over="hour")


def test_an_own_score_gets_whole_vectors():
    def peak(y, forecast):
        return np.abs(forecast.members.max(axis=1).mean(axis=1) - y.max(axis=1))

    summary = fs.evaluate(long(), LONG, "y", scores=peak, **VECTORS)
    assert mean(summary, "peak") == pytest.approx(peak(Y, fs.Ensemble(members=X)).mean())


def test_comparisons_reports_and_the_command_line(tmp_path):
    table = long()
    shifted = table.set_column(3, "x", pc.add(table["x"], 3))
    models = {"good": table, "shifted": shifted}
    stacked = pa.concat_tables(
        own.append_column("model", pa.repeat(name, len(own))) for name, own in models.items()
    )
    keywords = {"model": "model", "time": "day", "horizon": 1, "over": "hour"}
    best = fs.compare(stacked, LONG, "y", **keywords).table.to_pylist()[0]
    assert (best["model"], best["mean"]) == ("good", pytest.approx(fs.energy_score(Y, X).mean()))
    assert (
        fs.report(stacked, LONG, "y", **keywords).findings[0].startswith("good is ahead of shifted on energy")
    )
    pyarrow.csv.write_csv(table, path := tmp_path / "paths.csv")
    flags = [
        "--forecast",
        repr(LONG),
        "--observed",
        "y",
        "--key",
        "day",
        "--over",
        "hour",
        "--format",
        "json",
    ]
    (row,) = json.loads(CliRunner().invoke(evaluate, [str(path), *flags], catch_exceptions=False).stdout)
    assert row["energy"] == pytest.approx(best["mean"])


def test_real_paths(shared_data):
    expected = json.loads((shared_data / "expected.json").read_text())["subx"]
    paths, truth = (
        xr.load_dataset(shared_data / f"subx_{name}.nc", decode_timedelta=True).to_dataframe().reset_index()
        for name in ("hindcasts", "observed")
    )
    ensemble = fs.Ensemble(members="rmm1", member_id="member")
    joined = {"truth": truth, "on": {"valid_time": "time"}}
    summary = fs.evaluate(
        paths, ensemble, "rmm1", key="init", over="lead", scores=["energy", "variogram"], **joined
    )
    for name in summary.scores:
        assert mean(summary, name) == pytest.approx(expected[f"path.{name}"]["value"], rel=1e-9)
