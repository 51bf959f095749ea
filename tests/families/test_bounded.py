"""Censored and Truncated."""

import json

import numpy as np
import pyarrow as pa
import pytest
from numpy import inf
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import fastscore as fs
from fastscore.scoring.arrays import apply_method
from tests.families.precise_bounded import precise

BASES = ["Normal", "Logistic", "StudentT"]
FAMILIES = ["Censored", "Truncated"]


def random_rows(base, count, seed=0):
    """df, loc, scale, lower, upper and y, with bounds that are near or far, and close together or apart."""
    rng, rows = np.random.default_rng(seed), []
    for _ in range(count):
        df = rng.choice([0.1, 0.5, 0.51, 1, 1 + 1e-6, 2, inf, *10 ** rng.uniform(-0.5, 2.3, 7)])
        scale = 10.0 ** rng.choice([0, rng.uniform(-2, 2), rng.uniform(-200, 200)])
        start = rng.choice([rng.normal() * 2, rng.uniform(0, 12), 10 ** rng.uniform(0, 7)])
        width = rng.choice([inf, 10 ** rng.uniform(-2, 1), max(1, start) * 10 ** rng.uniform(-12, 6)])
        inside = rng.choice([0, -1, rng.uniform(), rng.exponential() * 3, 10 ** rng.uniform(-9, 4)])
        y = start + inside * min(width, rng.choice([1, 1 / max(1, start)]))
        sign, origin = rng.choice([-1, 1]), rng.choice([0, start, rng.normal()])
        loc, near, far, y = sign * scale * (np.array([0, start, start + width, y]) - origin)
        rows.append((df if base == "StudentT" else None, loc, scale, min(near, far), max(near, far), y))
    return rows


def forecast_of(family, base, rows):
    df, loc, scale, lower, upper, _ = (np.array(column) for column in zip(*rows, strict=True))
    shape = {"df": df} if base == "StudentT" else {}
    return fs.FAMILIES[family](
        base=fs.FAMILIES[base](loc=loc, scale=scale, **shape), lower=lower, upper=upper
    )


@pytest.mark.parametrize("base", BASES)
@pytest.mark.parametrize("family", FAMILIES)
def test_far_and_narrow_bounds(family, base):
    rows = random_rows(base, 100)
    expected, y = [precise(family, base, *row) for row in rows], np.array([row[-1] for row in rows])
    forecast = forecast_of(family, base, rows)
    for name in ("crps", "mean", "variance", *(("log_score", "cdf", "log_sf") * (family == "Truncated"))):
        for row, got, values in zip(rows, apply_method(name, y, forecast), expected, strict=True):
            _, loc, scale, lower, upper, _ = row
            # These two pass through 0.
            zero = {"log_score": 1, "mean": min(scale, upper - lower) * (lower < loc < upper)}.get(name, 0)
            if name in values:
                assert_allclose(got, values[name], 1e-10, 1e-10 * zero + 1e-300, err_msg=f"{name} {row}")


@pytest.mark.parametrize("family", FAMILIES)
def test_a_row_does_not_depend_on_its_neighbours(family):
    rows = random_rows("StudentT", 40, seed=1)
    together = fs.crps([row[-1] for row in rows], forecast_of(family, "StudentT", rows))
    assert_array_equal(
        together, [fs.crps(row[-1], forecast_of(family, "StudentT", [row]))[0] for row in rows]
    )


@pytest.mark.parametrize("base", BASES)
def test_truncated_quantiles_invert_the_cdf(base):
    rng = np.random.default_rng(2)
    rows = [row for row in random_rows(base, 300, seed=2) if (row[0] or 1) > 0.4]
    forecast = forecast_of("Truncated", base, rows)
    levels = np.where(rng.uniform(size=len(rows)) < 0.7, rng.uniform(size=len(rows)), 1e-20)
    x = forecast.quantile(levels)
    slack = 4 * np.spacing(abs(x))
    assert (forecast.cdf(x - slack) <= levels * (1 + 1e-10)).all()
    assert (forecast.cdf(x + slack) >= levels * (1 - 1e-10)).all()
    assert_array_equal(forecast.quantile([[0], [1]]), [forecast.lower, forecast.upper])


@pytest.mark.parametrize("family", FAMILIES)
def test_without_bounds_it_is_the_base(family):
    y = np.array([-inf, -1e200, -40, -1, 0.3, 2, 1e4, inf])
    for base in (
        fs.Normal(loc=0.3, scale=2),
        fs.Normal(loc=0.3, scale=0),
        fs.Logistic(loc=0.3, scale=2),
        fs.StudentT(df=np.array([[0.4], [0.7], [1], [5], [1e12], [inf]]), loc=0.3, scale=2),
    ):
        for forecast in (
            fs.FAMILIES[family](base=base),
            fs.FAMILIES[family](base=base, lower=-inf, upper=inf),
        ):
            assert_allclose(fs.crps(y, forecast), fs.crps(y, base), rtol=1e-11)
            assert_allclose(forecast.mean(), base.mean(), rtol=1e-11)
            assert_allclose(forecast.cdf(y[None, 2:]), base.cdf(y[None, 2:]), rtol=1e-11)


def test_a_heavy_tail_keeps_its_density_where_z_overflows():
    base, y = fs.StudentT(df=3, loc=0, scale=1e-200), [1.0, 1e300, inf]
    assert_allclose(fs.log_score(y, fs.Truncated(base=base, lower=0)), fs.log_score(y, base) - np.log(2))


def test_a_t_given_by_its_standard_deviation():
    by_std, by_scale = fs.StudentT(df=4, loc=1, std=2), fs.StudentT(df=4, loc=1, scale=2**0.5)
    scores = [fs.log_score(0.5, fs.Truncated(base=base, lower=0)) for base in (by_std, by_scale)]
    assert_allclose(*scores, rtol=1e-14)
    with pytest.raises(fs.InvalidForecast, match="df above 2"):
        fs.log_score(0.5, fs.Truncated(base=by_std.replace(df=2), lower=0))


def test_censoring_makes_atoms():
    base = fs.Normal(loc=0, scale=1)
    forecast, y, low, high = (
        fs.Censored(base=base, lower=-50, upper=1),
        [-51, -50, 0, 1, 2],
        *base.cdf([-50, 1]),
    )
    at_zero = 0.5 * np.log(2 * np.pi)
    assert_allclose(fs.log_score(y, forecast), [inf, -special.log_ndtr(-50), at_zero, -np.log(1 - high), inf])
    assert_allclose(forecast.cdf(y), [0, low, 0.5, 1, 1])
    assert_allclose(apply_method("cdf_left", y, forecast), [0, 0, 0.5, high, 1])
    assert_allclose(forecast.quantile([0, 0.5, 0.9, 1]), [-50, 0, 1, 1])
    point = forecast.replace(lower=1)
    assert_array_equal([fs.log_score(1, point), *fs.crps([1, 3], point)], [0, 0, 2])


@pytest.mark.parametrize("family", FAMILIES)
def test_scale_zero_is_an_atom_at_the_nearest_point(family):
    forecast = fs.FAMILIES[family](base=fs.Normal(loc=[-5, 0, 0.5, 1, 7], scale=0), lower=0, upper=1)
    atom = np.array([0, 0, 0.5, 1, 1])
    assert_array_equal(fs.crps(2, forecast), 2 - atom)
    assert_array_equal(fs.log_score([atom, atom + 0.1], forecast), [[0] * 5, [inf] * 5])
    assert_array_equal([apply_method("cdf_left", atom, forecast), forecast.cdf(atom)], [[0] * 5, [1] * 5])
    assert_array_equal([forecast.quantile(0.3), forecast.mean()], [atom, atom])


def test_a_far_truncated_t_becomes_a_power_law():
    forecast = fs.Truncated(base=fs.StudentT(df=3, loc=0, scale=[0, 1e-300, 1e-9]), lower=2)
    assert_allclose(forecast.cdf(4), 1 - 2**-3, rtol=1e-12)
    assert_allclose(forecast.mean(), 3, rtol=1e-12)
    assert_allclose(fs.crps(2, forecast), 2 / 5, rtol=1e-12)


@pytest.mark.parametrize("family", FAMILIES)
def test_bad_input(family):
    bounded, base = fs.FAMILIES[family], fs.Normal(loc="mu", scale="sd")
    table = pa.table({"y": [1.0] * 3, "mu": [0, None, 0], "sd": [1, 1, 1], "low": [0, 0, 3]})
    forecast = bounded(base=base, lower="low", upper=2)
    with pytest.raises(fs.InvalidForecast, match=r"lower \(column 'low'\) is 3.0 and upper is 2.0 in row 2"):
        fs.score(table, forecast, observed="y", scores=["crps"])
    (row,) = fs.evaluate(table, forecast, observed="y", scores=["crps"], on_invalid="null").table.to_pylist()
    assert (row["n"], row["n_missing"], row["n_invalid"]) == (1, 1, 1)
    with pytest.raises(fs.InvalidForecast, match="lower must be below inf"):
        fs.crps(0, bounded(base=fs.Normal(loc=0, scale=1), lower=inf))
    for wrong in (fs.Normal, "Normal", fs.Laplace(loc=0, scale=1)):
        with pytest.raises(TypeError, match=r"needs a Normal, Logistic.* forecast as base="):
            bounded(base=wrong, lower=0)


@pytest.mark.parametrize(
    ("model", "base", "published"),
    [("gaussian", "Normal", 0.876), ("logistic", "Logistic", 0.875), ("student", "StudentT", 0.875)],
)
def test_innsbruck(shared_data, model, base, published):
    expected = json.loads((shared_data / "expected.json").read_text())["innsbruck"]
    columns = {name: f"{model}_{name}" for name in fs.FAMILIES[base].parameters if name != "std"}
    forecast = fs.Censored(base=fs.FAMILIES[base](**columns), lower=0)
    (row,) = fs.evaluate(shared_data / "innsbruck_precip.parquet", forecast, observed="obs").table.to_pylist()
    assert round(row["crps"], 3) == published
    for name in ("crps", "log_score", "pit_histogram"):
        assert row[name] == pytest.approx(expected[f"{model}.{name}"]["value"], rel=1e-10)
