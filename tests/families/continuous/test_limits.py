import math

import numpy as np
import pytest
from scipy import stats

import fastscore as fs
from tests.families.continuous.inputs import EACH_FAMILY, compute

INF = math.inf
SIZES = [5e-324, 1e-300, 1e-20, 1e-3, 0.5, 1, 2, 30, 200, 1e20, 1e300, 1.7e308]
NUMBERS = np.array([0.0, -0.0, *SIZES, *(-size for size in SIZES)])
FEW = np.array([-1.7e308, -2, 0, 5e-324, 1, 1e20, 1.7e308])


def corners(family, points):
    """Every mix of extreme parameters that the family takes, with every point."""
    fields = {name: field for name, field in fs.FAMILIES[family].parameters.items() if name != "rate"}
    # Beyond three parameters, the full grid would be too large.
    numbers = {
        name: FEW if len(fields) > 3 and name in ("loc", "lower", "upper") else NUMBERS for name in fields
    }
    axes = [numbers[name][~field.domain.excludes(numbers[name])] for name, field in fields.items()]
    *columns, points = (axis.ravel() for axis in np.meshgrid(*axes, points, indexing="ij"))
    kept = columns[-2] <= columns[-1] if "lower" in fields else slice(None)
    parameters = {name: column[kept] for name, column in zip(fields, columns, strict=True)}
    return points[kept], fs.FAMILIES[family](**parameters)


@EACH_FAMILY
def test_every_corner_of_the_domain_has_consistent_values(family):
    y, forecast = corners(family, [*NUMBERS, -INF, INF])
    got = compute(y, forecast)
    assert not any(np.isnan(values).any() for values in got.values())
    assert (got["crps"] >= 0).all()
    assert (got["cdf_left"] <= got["cdf"]).all()
    np.testing.assert_allclose(np.exp(got["log_cdf"]), got["cdf"], 0, 1e-11)
    np.testing.assert_allclose(-np.expm1(got["log_sf"]), got["cdf"], 0, 1e-11)
    endless = np.isinf(y)
    assert (got["crps"][endless] == INF).all()
    assert (got["logpdf"][endless] == -INF).all()
    assert (got["cdf"][endless] == (y[endless] > 0)).all()


@EACH_FAMILY
def test_quantiles_rise_in_every_corner(family):
    levels = [0, 1e-300, 1e-10, 0.3, 0.5, 0.9, 1 - 1e-16, 1]
    level, forecast = corners(family, levels)
    found = forecast.quantile(level).reshape(-1, len(levels))
    earlier, later = found[:, :-1], found[:, 1:]
    with np.errstate(over="ignore"):
        assert ((earlier <= later) | np.isclose(earlier, later, 1e-12, 0)).all()


@pytest.mark.parametrize(
    ("forecast", "place"),
    [
        (fs.Logistic(loc=2, scale=0), 2),
        (fs.Laplace(loc=2, scale=0), 2),
        (fs.TwoPieceNormal(loc=2, scale_left=0, scale_right=0), 2),
        (fs.LogNormal(meanlog=0, sdlog=0), 1),
        (fs.Exponential(scale=0), 0),
        (fs.Exponential(rate=INF), 0),
        (fs.Uniform(lower=2, upper=2), 2),
        (fs.GPD(shape=3, loc=2, scale=0), 2),
        (fs.GPD(shape=-1, loc=2, scale=0), 2),
        (fs.GEV(shape=3, loc=2, scale=0), 2),
        (fs.GEV(shape=-1, loc=2, scale=0), 2),
        (fs.Weibull(shape=0.5, scale=0), 0),
        (fs.Gamma(shape=0.5, scale=0), 0),
        (fs.Gamma(shape=1e6, rate=INF), 0),
        (fs.Gamma(shape=3, scale=0, loc=2), 2),
        (fs.Beta(a=0.5, b=3, lower=2, upper=2), 2),
        (fs.TwoPieceLaplace(loc=2, scale_left=0, scale_right=0), 2),
        (fs.LogLogistic(loclog=0, scalelog=0), 1),
        (fs.LogLaplace(loclog=0, scalelog=0), 1),
        (fs.GED(shape=0.5, loc=2, std=0), 2),
        (fs.SkewedT(df=3, skew=0.5, loc=2, std=0), 2),
    ],
    ids=str,
)
def test_no_spread_is_an_atom(forecast, place):
    got = compute(place + np.array([-0.5, 0, 3]), forecast)
    assert {name: values.tolist() for name, values in got.items()} == {
        "crps": [0.5, 0, 3],
        "logpdf": [-INF, 0, -INF],
        "cdf": [0, 1, 1],
        "cdf_left": [0, 0, 1],
        "log_cdf": [-INF, 0, 0],
        "log_sf": [0, -INF, -INF],
        "mean": [place] * 3,
        "variance": [0] * 3,
    }
    assert forecast.quantile([0, 0.3, 1]).tolist() == [place] * 3


@pytest.mark.parametrize(
    ("forecast", "ends", "logpdfs"),
    [
        (fs.Exponential(scale=2), [0, INF], [-math.log(2), -INF]),
        (fs.Uniform(lower=1, upper=3), [1, 3], [-math.log(2)] * 2),
        (fs.LogNormal(meanlog=0, sdlog=1), [0, INF], [-INF, -INF]),
        (fs.Gamma(shape=0.5, scale=2), [0, INF], [INF, -INF]),
        (fs.Gamma(shape=3, scale=2), [0, INF], [-INF, -INF]),
        (fs.Weibull(shape=1, scale=2), [0, INF], [-math.log(2), -INF]),
        (fs.Beta(a=1, b=3), [0, 1], [math.log(3), -INF]),
        (fs.Beta(a=0.5, b=1), [0, 1], [INF, math.log(0.5)]),
        (fs.GPD(shape=-1, loc=1, scale=2), [1, 3], [-math.log(2)] * 2),
        (fs.GPD(shape=-2, loc=1, scale=2), [1, 2], [-math.log(2), INF]),
        (fs.GEV(shape=0.5, loc=1, scale=2), [-3, INF], [-INF, -INF]),
        (fs.GEV(shape=-1, loc=1, scale=2), [-INF, 3], [-INF, -math.log(2)]),
        (fs.Logistic(loc=1, scale=2), [-INF, INF], [-INF, -INF]),
    ],
    ids=str,
)
def test_the_ends_of_the_support(forecast, ends, logpdfs):
    assert forecast.quantile([0, 1]).tolist() == ends
    got = compute(np.array(ends, float), forecast)
    assert got["cdf"].tolist() == [0, 1]
    np.testing.assert_allclose(got["logpdf"], logpdfs, 1e-14)


@pytest.mark.parametrize("side", [-1, 1])
def test_one_empty_piece_leaves_a_half_normal(side):
    forecast = fs.TwoPieceNormal(loc=0, scale_left=1 - side, scale_right=1 + side)
    distance, half = np.array([-1, 0, 1e-12, 0.5, 9]), stats.halfnorm(scale=2)
    got = compute(side * distance, forecast)
    np.testing.assert_allclose(got["logpdf"], half.logpdf(distance), 1e-13)
    np.testing.assert_allclose(np.exp(got["log_cdf" if side > 0 else "log_sf"]), half.cdf(distance), 1e-13)
    ends = forecast.quantile([0, 0.5, 1])[::side]
    np.testing.assert_allclose(side * ends, [0, half.median(), INF], 1e-13)


@pytest.mark.parametrize(
    ("forecast", "message"),
    [
        (fs.Uniform(lower=2, upper=1), "lower must be at most upper, but lower is 2.0 and upper is 1.0"),
        (fs.Gamma(shape=0, scale=1), "shape must be finite and above 0"),
        (fs.Gamma(shape=1, rate=0), "rate must be above 0"),
        (fs.Weibull(shape=-1, scale=1), "shape must be finite and above 0"),
        (fs.Beta(a=1, b=0), "b must be between"),
        (fs.GEV(shape=INF, loc=0, scale=1), "shape must be finite"),
    ],
    ids=str,
)
def test_invalid_parameters_are_named(forecast, message):
    with pytest.raises(fs.InvalidForecast, match=message):
        forecast.quantile(0.5)
