import numpy as np
import pandas as pd
import pytest

import fastscore as fs

RNG = np.random.default_rng(0)
X = RNG.standard_normal((40, 2))
Y = 1 + X @ [2, -1] + RNG.standard_normal(40)
NEW = np.array([[0.0, 1.0], [3.0, -2.0]])


@pytest.mark.parametrize("intercept", [True, False])
def test_against_the_normal_equations(intercept):
    design, new = (np.column_stack([np.ones((len(x), int(intercept))), x]) for x in (X, NEW))
    coef = np.linalg.solve(design.T @ design, design.T @ Y)
    forecast = fs.regression_forecast(Y, X, NEW, intercept=intercept)
    np.testing.assert_allclose(forecast.loc, new @ coef)
    assert forecast.scale**2 == pytest.approx(np.sum((Y - design @ coef) ** 2) / (38 - intercept))


def test_units_missing_rows_and_a_single_new_row():
    expected = fs.regression_forecast(Y, X, NEW).loc[1:]
    x, new = (values * [1e-200, 1] + [0, 1e6] for values in (np.vstack([X, [5, 5]]), NEW[1]))
    np.testing.assert_allclose(fs.regression_forecast([*Y, np.nan], x, new).loc, expected)


@pytest.mark.parametrize(
    ("y", "x", "message"),
    [
        (Y, X[:, [0, 0]], "collinear"),
        (Y, np.column_stack([np.full(40, 0.1), X[:, 0]]), "intercept is already included"),
        (Y, X[:, 0], "x has 1 columns, but x_new has 2"),
        (Y[:3], X[:3], "too few rows"),
    ],
)
def test_bad_input(y, x, message):
    with pytest.raises(ValueError, match=message):
        fs.regression_forecast(y, x, NEW)


def test_named_columns_are_matched_by_name():
    x, new = (pd.DataFrame(values, columns=["a", "b"]) for values in (X, NEW))
    expected, swapped = fs.regression_forecast(Y, X, NEW).loc, new[["b", "a"]]
    np.testing.assert_allclose(fs.regression_forecast(Y, x, swapped).loc, expected)
    np.testing.assert_allclose(fs.regression_forecast(Y, x, swapped.iloc[1]).loc, expected[1])
    with pytest.raises(ValueError, match="column 'b'"):
        fs.regression_forecast(Y, x, new.rename(columns={"b": "c"}))
