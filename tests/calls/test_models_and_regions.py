"""Regions and dicts of models give what separate calls give, on every engine and in one pass."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from scipy import stats

import fastscore as fs
from fastscore.cli import commands
from tests.engines.clusters import collected, to_dask

RNG = np.random.default_rng(0)
TIMES, LATITUDES = 30, [-40.0, -10.0, 10.0, 30.0]
ROWS = TIMES * len(LATITUDES)
CASES = {"t": np.repeat(np.arange(TIMES), 4), "lat": np.tile(LATITUDES, TIMES), "y": RNG.normal(size=ROWS)}
CASES["w"] = np.cos(np.radians(CASES["lat"]))
TABLE = pa.table(CASES | {"a": RNG.normal(size=ROWS) / 4, "b": RNG.normal(size=ROWS)})
NORMALS = {name: fs.Normal(loc=name, scale=1) for name in "ab"}
NORMAL = fs.Normal(loc="mu", scale=1)
APART = {name: pa.table(CASES | {"mu": TABLE[name]}) for name in "ab"}
REGIONS = {"all": None, "north": "lat >= 10", "one": "lat = 30", "tropics": "lat between -20 and 20"}
TIMING = {"time": "t", "horizon": 1}


def part(table, column, value):
    return table.filter(pc.equal(table[column], value)).drop_columns(column)


def assert_same(got, expected):
    assert len(got) == len(expected) > 0
    for name in expected.column_names:
        for one, other in zip(got[name].to_pylist(), expected[name].to_pylist(), strict=True):
            assert one == other or one == pytest.approx(other, rel=1e-9, abs=1e-13), name


def test_regions_in_evaluate(on_engine):
    got = fs.evaluate(on_engine(TABLE), NORMALS["a"], "y", weights="w", regions=REGIONS).table
    for name, where in REGIONS.items():
        expected = fs.evaluate(TABLE, NORMALS["a"], "y", weights="w", where=where)
        assert_same(part(got, "region", name), expected.table)


def test_each_row_is_read_and_scored_once():
    seen = []

    def miss(y, forecast):
        seen.append(len(y))
        return y - forecast.mean()

    summary = fs.evaluate(TABLE.to_reader(), NORMALS, "y", regions=REGIONS, scores=[miss])
    assert sum(seen) == 2 * ROWS
    assert summary.by == ("model", "region")
    assert summary.table["n"].to_pylist() == [120, 60, 30, 60] * 2


def test_many_regions_on_the_outcome_and_rows_outside_them():
    regions = {f"over {n:03}": f"y > {n / 100}" for n in range(100)}
    table = TABLE.append_column("sd", pa.array(np.where(CASES["y"] > 0, 1.0, -1.0)))
    options = {"truth": TABLE, "on": ["t", "lat"], "regions": regions}
    summary = fs.evaluate(table.drop_columns("y"), fs.Normal(loc="a", scale="sd"), "y", **options)
    assert summary.table["n"].to_pylist() == [(CASES["y"] > n / 100).sum() for n in range(100)]


def test_regions_and_models_in_diagnose(on_engine):
    got = fs.diagnose(on_engine(TABLE), NORMALS, "y", regions=REGIONS, **TIMING)
    assert [group.key for group in got.groups] == got.table.select(["model", "region"]).to_pylist()
    for name, where in REGIONS.items():
        expected = fs.diagnose(TABLE, NORMALS["b"], "y", where=where, **TIMING)
        assert_same(part(part(got.table, "model", "b"), "region", name), expected.table)
        assert_same(part(part(got.tests, "model", "b"), "region", name), expected.tests)


@pytest.mark.parametrize("order", [TIMING | {"key": "lat"}, {"key": ["t", "lat"]}])
def test_regions_in_compare(on_engine, order):
    options = {"weights": "w", "baseline": "b", "scores": "crps", **order}
    beside = fs.compare(on_engine(TABLE), NORMALS, "y", regions=REGIONS, **options)
    apart = fs.compare({n: on_engine(t) for n, t in APART.items()}, NORMAL, "y", regions=REGIONS, **options)
    for name, where in REGIONS.items():
        expected = fs.compare(TABLE, NORMALS, "y", where=where, **options)
        assert_same(part(beside.table, "region", name), expected.table)
        assert_same(part(apart.table, "region", name), expected.table)


def ensembles():
    rng = np.random.default_rng(1)
    return {
        name: pa.table(CASES | {f"m{n}": rng.normal(size=ROWS) for n in range(size)})
        for name, size in (("small", 3), ("large", 11))
    }


def test_ensembles_of_two_sizes(on_engine):
    data, forecast = ensembles(), fs.Ensemble(members="m*")
    scores = {
        name: fs.crps(CASES["y"], fs.Ensemble(members=np.column_stack(table.columns[4:])))
        for name, table in data.items()
    }
    frames = {name: on_engine(table) for name, table in data.items()}
    means = [scores["large"].mean(), scores["small"].mean()]
    assert fs.evaluate(frames, forecast, "y").table["crps"].to_pylist() == pytest.approx(means)
    rows = fs.score(frames, forecast, "y", scores="crps")
    rows = rows if isinstance(rows, pa.Table) else collected(rows)
    rows = rows.sort_by([(name, "ascending") for name in ("model", "t", "lat")])
    np.testing.assert_allclose(rows["crps"], np.concatenate([scores["large"], scores["small"]]))
    assert rows["m10"].drop_null().to_pylist()[:ROWS] == data["large"]["m10"].to_pylist()


def test_each_data_set_may_have_its_own_forecast_and_types():
    truth = TABLE.select(["t", "lat", "y"])
    raw = ensembles()["small"].drop_columns("y")
    raw = raw.set_column(0, "t", raw["t"].cast(pa.int16())).set_column(1, "lat", raw["lat"].cast("float32"))
    data = {"raw": raw, "fitted": APART["a"].drop_columns("y")[4:]}
    forecasts = {"fitted": NORMAL, "raw": fs.Ensemble(members="m*")}
    options = {"truth": truth.to_reader(), "on": ["t", "lat"], "key": "lat"}
    table = fs.compare(data, forecasts, "y", **options, **TIMING).table
    expected = fs.crps(CASES["y"], fs.Normal(loc=TABLE["a"].to_numpy(), scale=1))[4:].mean()
    assert part(table, "model", "fitted")["mean"].to_pylist() == [pytest.approx(expected)]


def test_events_and_output_of_a_dict(tmp_path):
    events = fs.events({n: t.to_pandas() for n, t in APART.items()}, NORMAL, "y", above=0)
    np.testing.assert_allclose(events.probability[events.model == "b"], stats.norm.cdf(TABLE["b"]))
    for name, table in APART.items():
        pq.write_table(table, tmp_path / f"{name}.parquet")
    paths = {name: tmp_path / f"{name}.parquet" for name in APART}
    written = pq.read_table(fs.score(paths, NORMAL, "y", scores="crps", output=tmp_path / "out"))
    assert written["model"].to_pylist() == ["a"] * ROWS + ["b"] * ROWS
    assert written["crps"].equals(fs.score(paths, NORMAL, "y", scores="crps")["crps"])
    with pytest.raises(ValueError, match="count twice"):
        fs.evaluate(paths, NORMAL, "y") + fs.evaluate(paths, NORMAL, "y")


@pytest.mark.parametrize("is_long", [False, True])
def test_the_wis_of_other_forecasts_at_a_rivals_levels(on_engine, is_long):
    levels = [0.1, 0.5, 0.8]
    values = TABLE["a"].to_numpy()[:, None] + stats.norm.ppf(levels)
    members = RNG.normal(size=(ROWS, 4))
    wide = pa.table(CASES | {"a": TABLE["a"]} | {f"m{n}": members[:, n] for n in range(4)})
    if is_long:
        table = wide.take(np.arange(ROWS).repeat(3)).append_column("q", [values.ravel()])
        table, rival = table.append_column("level", [levels * ROWS]), fs.Quantiles(values="q", levels="level")
    else:
        table = pa.table(
            {**wide.to_pydict(), **{f"q{level}": own for level, own in zip(levels, values.T, strict=True)}}
        )
        rival = fs.Quantiles(values="q*")
    forecasts = {"ensemble": fs.Ensemble(members="m*"), "normal": NORMALS["a"], "quantiles": rival}
    sorted_members = fs.Quantiles(
        values=np.quantile(members, levels, axis=1, method="inverted_cdf").T, levels=levels
    )
    same = fs.wis(CASES["y"], fs.Quantiles(values=values, levels=levels)).mean()
    expected = [fs.wis(CASES["y"], sorted_members).mean(), same, same]
    summary = fs.evaluate(on_engine(table), forecasts, "y", key=["t", "lat"])
    assert summary.table["wis"].to_pylist() == pytest.approx(expected)
    ranked = fs.compare(table, forecasts, "y", key="lat", **TIMING).table.sort_by("model")
    assert ranked["mean"].to_pylist() == pytest.approx(expected)


def test_an_invalid_forecast_stays_invalid_as_quantiles():
    table = pa.table({"y": [0.0, 0.0], "sd": [1.0, -1.0], "q0.5": [0.0, 0.0]})
    forecasts = {"normal": fs.Normal(loc=0, scale="sd"), "quantiles": fs.Quantiles(values="q*")}
    assert fs.evaluate(table, forecasts, "y", on_invalid="null").table["n_invalid"].to_pylist() == [1, 0]
    with pytest.raises(fs.InvalidForecast, match="scale"):
        fs.evaluate(table, forecasts, "y")


def test_reports():
    report = fs.report(APART, NORMAL, "y", key="lat", regions={"all": None, "south": "lat<0"}, **TIMING)
    assert [line.partition(": a is ahead of b")[0] for line in report.findings[:2]] == ["all", "south"]
    table = TABLE.append_column("q0.25", TABLE["b"]).append_column("q0.75", pc.add(TABLE["b"], 1))
    forecasts = {"normal": NORMALS["a"], "rough": fs.Quantiles(values="q*")}
    assert "normal" in fs.report(table, forecasts, "y", key="lat", **TIMING).findings[0]


def test_the_command_line(tmp_path):
    flags = ["--observed", "y", "--regions", "all", "--regions", "north=lat >= 10", "--format", "json"]
    for name, table in (APART | {"both": TABLE}).items():
        pq.write_table(table, tmp_path / f"{name}.parquet")
    apart = [f"--data={name}={tmp_path / name}.parquet" for name in "ab"] + [
        "--forecast=Normal(loc=mu, scale=1)"
    ]
    beside = [str(tmp_path / "both.parquet"), *(f"--forecast={n}=Normal(loc={n}, scale=1)" for n in "ab")]
    expected = fs.evaluate(TABLE, NORMALS, "y", regions={"all": None, "north": "lat>=10"}).table["crps"]
    for given in (apart, beside):
        result = CliRunner().invoke(commands, ["evaluate", *given, *flags], catch_exceptions=False)
        assert [row["crps"] for row in json.loads(result.stdout)] == pytest.approx(expected.to_pylist())
    result = CliRunner().invoke(commands, ["compare", *apart, *flags, "--key=t,lat", "--scores=crps"])
    assert sorted(row["mean"] for row in json.loads(result.stdout)) == pytest.approx(
        sorted(expected.to_pylist())
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fs.evaluate(TABLE, NORMALS, "y", regions={"x": "lot > 1"}), "column 'lot'"),
        (lambda: fs.evaluate(TABLE, NORMALS, "y", regions={}), "names no region"),
        (lambda: fs.evaluate(APART, {"a": NORMAL, "c": NORMAL}, "y"), "one forecast for all"),
        (lambda: fs.evaluate({1: TABLE}, NORMAL, "y"), "name its models with text"),
        (
            lambda: fs.evaluate(
                TABLE.append_column("region", TABLE["t"]), NORMALS, "y", by="region", regions=REGIONS
            ),
            "rename it",
        ),
        (
            lambda: fs.evaluate(TABLE.append_column("model", TABLE["t"]), NORMALS, "y", by="model"),
            "rename it",
        ),
        (
            lambda: fs.compare(APART, NORMAL, "y", key=["t", "lat"], regions={"all": None, "up": "mu > 0"}),
            "other regions than a rival's",
        ),
        (
            lambda: fs.compare({"a": APART["a"], "b": to_dask(APART["b"])}, NORMAL, "y", key=["t", "lat"]),
            "on one engine",
        ),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("kind", [list, np.array])
def test_a_dict_of_columns_is_no_dict_of_models(kind):
    with pytest.raises(TypeError, match="'mu' is a column"):
        fs.evaluate({"mu": kind([1.0]), "y": kind([2.0])}, NORMAL, "y")
