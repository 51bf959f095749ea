"""float32 beside float64: a number equals the float32 that it rounds to."""

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastscore as fs
from tests.forecast_tables import write

NORMAL = fs.Normal(loc="mu", scale=1)
AT_THE_MEAN = 0.23369497725510913
LATITUDES = [50.1, 1 / 3, 0.1 + 0.2, 10.5, 7.7]


def narrow(table):
    return table.cast(
        pa.schema([(f.name, pa.float32() if f.type == pa.float64() else f.type) for f in table.schema])
    )


def mixed(folder, first, second):
    write(folder / "a.parquet", narrow(first))
    write(folder / "b.parquet", second)
    return folder


@pytest.mark.parametrize("fill", [-999.9, 9.96921e36])
def test_fill_values_in_any_width(tmp_path, fill):
    table = pa.table({"mu": [0.0] * 3, "y": [0.0, fill, float(np.float32(fill))]})
    lists = table.append_column("x", [[[0.0], [0.0, fill], [fill, 0.0]]])
    for data in (table, narrow(table), mixed(tmp_path, table, table)):
        (row,) = fs.evaluate(data, NORMAL, "y", missing=fill).table.to_pylist()
        assert (row["crps"], row["n_missing"]) == (pytest.approx(AT_THE_MEAN), 2 * row["n"])
    write(tmp_path / "a.parquet", lists.set_column(2, "x", lists["x"].cast(pa.list_(pa.float32()))))
    write(tmp_path / "b.parquet", lists)
    members = fs.Ensemble(members="x", skip_missing=True)
    assert fs.score(tmp_path, members, "mu", missing=fill)["crps"].to_pylist() == [0] * 6


def test_groups_filters_and_joins(tmp_path, place):
    table = pa.table({"lat": LATITUDES, "mu": [0.0] * 5})
    folder = mixed(
        tmp_path,
        table,
        pa.concat_tables([table[:4], pa.table({"lat": [60.1, 60.1 + 1e-9], "mu": [0.0] * 2})]),
    )
    summary = fs.evaluate(folder, NORMAL, "mu", by="lat").table
    assert summary["lat"].to_pylist() == sorted([*LATITUDES, 60.1, 60.1 + 1e-9])
    assert summary["n"].to_pylist() == [2, 2, 1, 2, 2, 1, 1]
    for latitude in LATITUDES[:4]:
        assert fs.evaluate(folder, NORMAL, "mu", where={"lat": latitude}).table["n"].to_pylist() == [2]
    truth = pa.table({"lat": LATITUDES, "y": [0.0] * 5})
    for outcomes in (truth, narrow(truth)):
        assert fs.evaluate(folder, NORMAL, "y", truth=outcomes, on="lat").table["n"].to_pylist() == [9]
    assert fs.score(folder, NORMAL, "mu")["lat"][0].as_py() == 50.1


def test_models_in_different_widths_share_their_cases(tmp_path):
    random = np.random.default_rng(0)
    cases = {"day": np.arange(100) // 5, "lat": LATITUDES * 20, "y": random.normal(size=100)}
    one, other = (pa.table(cases | {"mu": random.normal(size=100), "model": [name] * 100}) for name in "ab")
    result = fs.compare(
        mixed(tmp_path, one, other), NORMAL, "y", model="model", time="day", horizon=1, key="lat"
    )
    assert set(result.table["cases"].to_pylist()) == {100}


def test_a_forecast_spread_over_both_widths(tmp_path, place):
    half = pa.table({"lat": LATITUDES, "y": [0.7] * 5, "x": [0.1] * 5})
    folder = mixed(tmp_path, half.append_column("member", [[1] * 5]), half.append_column("member", [[2] * 5]))
    scored = fs.score(folder, fs.Ensemble(members="x", member_id="member"), "y", key="lat", seed=1)
    assert scored.column_names == ["lat", "y", "x", "crps", "pit"]
    assert scored["x"].to_pylist() == [[0.1, 0.1]] * 5


@pytest.mark.parametrize("forecast", [fs.Bernoulli(p=0.5), fs.Ensemble(members="x", member_id="member")])
def test_each_file_draws_as_it_does_alone(tmp_path, forecast):
    table = pa.table({"lat": LATITUDES, "day": [1] * 5, "member": [1] * 5, "x": [0.0] * 5, "y": [0.0] * 5})
    folder = mixed(tmp_path, table, table.set_column(1, "day", [[2] * 5]))
    paths = [folder, *folder.iterdir()]
    both, *alone = (
        fs.score(path, forecast, "y", key=["lat", "day"], seed=1)["pit"].to_pylist() for path in paths
    )
    assert sorted(both) == sorted(alone[0] + alone[1])


def test_summaries_of_both_widths_merge(tmp_path):
    table = pa.table({"lat": LATITUDES, "mu": [0.0] * 5})
    fs.evaluate(narrow(table), NORMAL, "mu", by="lat").save(tmp_path / "saved")
    saved, new = fs.Summary.load(tmp_path / "saved"), fs.evaluate(table[:4], NORMAL, "mu", by="lat")
    for total in (saved + new, new + saved):
        assert total.table.select(["lat", "n"]).to_pydict() == {
            "lat": sorted(LATITUDES),
            "n": [2, 2, 1, 2, 2],
        }


DECIMALS = st.integers(-40, 40).map(lambda tenths: tenths / 10)
ROWS = st.lists(
    st.tuples(st.sampled_from([50.1, 50.2, -0.3, 7.0]), DECIMALS, DECIMALS), min_size=2, max_size=20
)


@settings(max_examples=25)
@given(ROWS, DECIMALS, DECIMALS, st.randoms(use_true_random=False))
def test_short_decimals_give_one_answer_however_they_are_stored(
    tmp_path_factory, rows, threshold, fill, random
):
    def as_table(rows):
        return pa.table(dict(zip(["lat", "mu", "y"], map(list, zip(*rows, strict=True)), strict=True)))

    def answers(data):
        options = {"where": f"mu >= {-abs(threshold)}", "missing": fill}
        summary = fs.evaluate(data, NORMAL, "y", by="lat", scores="crps", **options).table
        events = fs.events(data, NORMAL, "y", above=threshold, **options)["occurred"].to_pylist()
        exact = [
            np.float32(summary["lat"]).tolist(),
            *summary.select(["n", "n_missing"]).to_pydict().values(),
        ]
        return (*exact, events.count(1), events.count(0)), summary["crps"].to_numpy()

    expected, means = answers(as_table(rows))
    writers = {
        "64.parquet": pq.write_table,
        "32.parquet": lambda table, path: pq.write_table(narrow(table), path),
        "64.csv": pyarrow.csv.write_csv,
        "32.csv": lambda table, path: pyarrow.csv.write_csv(narrow(table), path),
    }
    for first, second in [
        ("32.parquet",) * 2,
        ("32.parquet", "64.parquet"),
        ("64.csv", "32.parquet"),
        ("32.csv", "64.csv"),
    ]:
        folder, shuffled = tmp_path_factory.mktemp("widths"), random.sample(rows, len(rows))
        cut = random.randrange(1, len(rows))
        writers[first](as_table(shuffled[:cut]), folder / f"a{first}")
        writers[second](as_table(shuffled[cut:]).select(["y", "lat", "mu"]), folder / f"b{second}")
        found, found_means = answers(folder)
        assert found == expected
        np.testing.assert_allclose(found_means, means, atol=1e-6)
