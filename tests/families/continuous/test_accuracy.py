import mpmath as mp
import numpy as np
import pytest

import fastscore as fs
from tests.families.continuous.exact import column, exact, exact_variance
from tests.families.continuous.inputs import EACH_FAMILY, Inputs, compute

ROWS = 200
RTOL = 1e-10


def check_against_high_precision(family, y, parameters):
    got, rows = compute(y, fs.FAMILIES[family](**parameters)), exact(family, y, parameters)
    for name in ("crps", "logpdf", "cdf", "log_cdf", "log_sf", "mean"):
        atol = RTOL if name == "logpdf" else 1e-300
        np.testing.assert_allclose(got[name], column(rows, name), RTOL, atol, err_msg=name)
    np.testing.assert_allclose(got["variance"], exact_variance(family, parameters), RTOL, 1e-300)


@EACH_FAMILY
def test_formulas_across_the_domain(family):
    inputs = Inputs(ROWS, seed=1)
    parameters = inputs.parameters(family)
    check_against_high_precision(family, inputs.outcomes(family, parameters), parameters)


@pytest.mark.parametrize("family", ["Exponential", "Gamma"])
def test_a_rate_is_not_rounded_to_a_scale(family):
    inputs = Inputs(ROWS // 2, seed=2)
    parameters = inputs.parameters(family)
    y = inputs.outcomes(family, parameters)
    parameters["rate"] = 1 / parameters.pop("scale")
    check_against_high_precision(family, y, parameters)


@EACH_FAMILY
def test_the_true_quantile_is_within_tolerance(family):
    inputs = Inputs(ROWS // 2, seed=3)
    parameters, levels = inputs.parameters(family), inputs.levels()
    found = fs.FAMILIES[family](**parameters).quantile(levels)
    finite = np.clip(found, -1e308, 1e308)
    margin = RTOL * (abs(finite) + abs(parameters.get("loc", parameters.get("lower", 0)))) + 1e-300
    below, above = exact(family, finite - margin, parameters), exact(family, finite + margin, parameters)
    with mp.workdps(40):
        for level, value, low, high in zip(levels, found, below, above, strict=True):
            assert low.log_cdf <= mp.log(level)
            assert mp.log(level) <= high.log_cdf or value == np.inf


@EACH_FAMILY
def test_a_row_does_not_feel_its_neighbours(family):
    inputs = Inputs(2000, seed=4)
    parameters, levels = inputs.parameters(family), inputs.levels()
    y, order = inputs.outcomes(family, parameters), inputs.rng.permutation(inputs.rows)
    forecast = fs.FAMILIES[family](**parameters)
    shuffled = forecast.replace(**{name: values[order] for name, values in parameters.items()})
    expected = compute(y, forecast)
    for name, values in compute(y[order], shuffled).items():
        np.testing.assert_array_equal(values, expected[name][order], err_msg=name)
    np.testing.assert_array_equal(shuffled.quantile(levels[order]), forecast.quantile(levels)[order])


@pytest.mark.parametrize(
    ("family", "y", "parameters"),
    [
        ("Gamma", [1e-30, 1e-9, 0.9e-3, 1.1e-3], {"shape": 1e-9, "scale": 1}),  # a spike at 0
        ("Gamma", [1e-200], {"shape": 1e-3, "scale": 1e200}),  # y/scale underflows
        ("Beta", [1e-30, 1e-9, 2e-4, 3e-4], {"a": 1e-9, "b": 3}),
        ("Beta", [1 - 1e-15, 1 - 1e-9], {"a": 0.5, "b": 1e-11}),
        ("Weibull", [1e-300, 1, 1e300], {"shape": 0.003, "scale": 1e-300}),  # Gamma(1/shape) overflows
        ("GPD", [10 - 1e-13, 10], {"shape": -0.1, "loc": 0, "scale": 1}),  # 1 + shape z cancels
        ("GPD", [1e300], {"shape": 1.5, "loc": 0, "scale": 1e-300}),  # z overflows
        ("GEV", [-3.7, -3.68, 1e300], {"shape": 0, "loc": 0, "scale": 1}),  # either side of the series' reach
        ("GEV", [-2, -0.5, 0, 1.7e308], {"shape": 1, "loc": 0, "scale": 1}),  # the terms' pole
        ("GEV", [-1e100, -1e80, 0], {"shape": -50, "loc": 0, "scale": 1}),
        ("LogNormal", [np.exp(0.3)], {"meanlog": 0.3, "sdlog": 1e-15}),  # log y cancels
        ("Uniform", [0, 1e308], {"lower": -1.5e308, "upper": 1.5e308}),  # the width overflows
        ("TwoPieceNormal", [-1e308, 1e308], {"loc": 0, "scale_left": 1e308, "scale_right": 1.5e308}),
    ],
)
def test_known_traps(family, y, parameters):
    given = fs.FAMILIES[family](**parameters).arguments()
    columns = {name: np.full(len(y), value, float) for name, (_, value) in given.items()}
    check_against_high_precision(family, np.array(y, float), columns)
