import numpy as np
import pyarrow as pa
import pytest
from scipy import stats as scipy_stats
from scipy.optimize import brentq

import fastscore as fs

NORMAL = fs.Normal(loc=[1.0, -300.0], scale=[2.0, 0.01])
MEMBERS = [[0.0, 1.0, 5.0, 2.0], [3.0, -1.0, 4.0]]
FORECASTS = {
    "normal": NORMAL,
    "t": fs.StudentT(df=[4.0, 30.0], loc=1.0, scale=2.0),
    "pole": fs.Weibull(shape=[0.6, 3.0], scale=2.0),
    "atoms": fs.Bernoulli(p=[0.1, 0.6]),
    "one atom": fs.Normal(loc=[0.0, 7.0], scale=0.0),
    "ensemble": fs.Ensemble(members=pa.array(MEMBERS), loc=1.0, scale=2.0),
    "histogram": fs.Histogram(probs=[[0.2, 0.0, 0.8], [0.5, 0.3, 0.2]], edges=[0, 1, 4, 6]),
}


def lin_lin(y, point):
    return np.maximum(0.83 * (y - point), -0.17 * (y - point))


@pytest.mark.parametrize("name", FORECASTS)
def test_numerical_minimisation_finds_the_known_optima(name):
    forecast = FORECASTS[name]
    spread = forecast.quantile(0.95) - forecast.quantile(0.05) + 1e-9
    for loss, expected in [(lambda y, p: (y - p) ** 2, forecast.mean()), (lin_lin, forecast.quantile(0.83))]:
        np.testing.assert_allclose((fs.point_forecast(forecast, loss) - expected) / spread, 0, atol=1e-6)
    np.testing.assert_allclose(
        fs.point_forecast(forecast, "expectile", level=0.5), forecast.mean(), atol=1e-8
    )


def test_built_in_losses_of_a_normal():
    def excess(z):
        return scipy_stats.norm.pdf(z) - z * scipy_stats.norm.sf(z)

    expectile = brentq(lambda z: 0.9 * excess(z) - 0.1 * excess(-z), 0, 3, xtol=1e-14)
    loc, scale = np.array(NORMAL.loc), np.array(NORMAL.scale)
    for loss, options, expected in [
        ("squared", {}, loc),
        ("absolute", {}, loc),
        ("pinball", {"level": 0.9}, loc + scale * scipy_stats.norm.ppf(0.9)),
        ("expectile", {"level": 0.9}, loc + scale * expectile),
        ("linex", {"asymmetry": -0.5}, loc - 0.25 * scale**2),
    ]:
        np.testing.assert_allclose(fs.point_forecast(NORMAL, loss, **options), expected, rtol=1e-10)


def test_expectile_and_linex_of_an_ensemble():
    forecast = fs.Ensemble(members=pa.array(MEMBERS))
    expected = [scipy_stats.expectile(row, 0.8) for row in MEMBERS]
    np.testing.assert_allclose(fs.point_forecast(forecast, "expectile", level=0.8), expected)
    expected = [np.log(np.mean(np.exp(0.7 * np.array(row)))) / 0.7 for row in MEMBERS]
    np.testing.assert_allclose(fs.point_forecast(forecast, "linex", asymmetry=0.7), expected)


@pytest.mark.parametrize("asymmetry", [-3.0, 1e-12, 0.25])
def test_linex_of_an_exponential(asymmetry):
    found = fs.point_forecast(fs.Weibull(shape=1.0, scale=2.0), "linex", asymmetry=asymmetry)
    assert found == pytest.approx(-np.log1p(-2 * asymmetry) / asymmetry, rel=1e-6)


def test_the_best_point_may_lie_outside_the_outcomes_or_at_an_atom():
    assert fs.point_forecast(fs.Bernoulli(p=0.3), lambda y, p: (y + 500 - p) ** 2) == pytest.approx(500.3)
    assert fs.point_forecast(fs.Bernoulli(p=0.7), lambda y, p: y != p) == 1


def test_a_loss_that_is_undefined_for_some_points():
    forecast = fs.Weibull(shape=2.0, scale=1.0)
    assert fs.point_forecast(forecast, lambda y, p: y / p + np.log(p)) == pytest.approx(forecast.mean())


def test_rows_broadcast_in_parts_and_missing_ones_stay_missing():
    loc = np.arange(150.0)[:, None] * [1, -1]
    loc[3, 1] = np.nan
    forecast = fs.Normal(loc=loc, scale=[1.0, 2.0])
    np.testing.assert_allclose(fs.point_forecast(forecast, lin_lin), forecast.quantile(0.83), atol=1e-6)


def test_realised_losses():
    y = np.array([4.0, np.nan])
    np.testing.assert_array_equal(fs.realised_loss(y, NORMAL), [9, np.nan])
    np.testing.assert_array_equal(fs.realised_loss(y, NORMAL, "absolute"), [3, np.nan])
    pinball = fs.pinball(y, NORMAL, 0.83)
    np.testing.assert_allclose(fs.realised_loss(y, NORMAL, "pinball", level=0.83), pinball)
    np.testing.assert_allclose(fs.realised_loss(y, NORMAL, lin_lin), pinball, rtol=1e-6)
    assert fs.realised_loss(y, NORMAL, "linex", asymmetry=1)[0] == pytest.approx(np.e - 2)
    assert fs.realised_loss(y, NORMAL, "expectile", level=0.5)[0] == pytest.approx(4.5)


def test_the_average_realised_loss_of_a_table():
    table = pa.table({"y": [1.0, 5.0, 2.0], "mu": [0.0, 2.0, None]})
    summary = fs.evaluate(table, fs.Normal(loc="mu", scale=1), "y", scores=fs.realised_loss)
    assert summary.table["realised_loss"].to_pylist() == [5]


@pytest.mark.parametrize(
    ("forecast", "loss", "options", "message"),
    [
        (fs.StudentT(df=[1.0], loc=0, scale=1), "squared", {}, "needs a mean"),
        (fs.StudentT(df=[1.0], loc=0, scale=1), "expectile", {"level": 0.9}, "not finite"),
        (fs.StudentT(df=[1.5], loc=0, scale=1), lambda y, p: (y - p) ** 2, {}, "not finite"),
        (fs.StudentT(df=[50.0], loc=0, scale=1), "linex", {"asymmetry": 0.1}, "infinite under Student's t"),
        (fs.Weibull(shape=1.0, scale=2.0), "linex", {"asymmetry": 0.6}, "not finite"),
        (NORMAL, lambda y, p: y - p, {}, "no minimum"),
        (NORMAL, lambda y, p: np.mean(y - p), {}, "a value for each outcome"),
        (NORMAL, "pinball", {}, "level must"),
        (NORMAL, "linex", {"asymmetry": 0}, "asymmetry must"),
        (NORMAL, "squared", {"level": 0.5}, "applies only"),
        (NORMAL, "sqared", {}, "did you mean 'squared'"),
        (fs.Normal(loc=0, scale=[1] * 200 + [-1]), lin_lin, {}, "row 200"),
    ],
)
def test_losses_without_an_answer(forecast, loss, options, message):
    with pytest.raises(ValueError, match=message):
        fs.point_forecast(forecast, loss, **options)


def test_a_loss_of_single_numbers_is_told_how_to_take_arrays():
    with pytest.raises(ValueError, match=r"np\.vectorize"):
        fs.point_forecast(fs.Normal(loc=0, scale=1), lambda y, point: max(y - point, point - y))
