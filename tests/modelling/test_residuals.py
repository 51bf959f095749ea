import numpy as np
import pyarrow as pa
import pytest
from scipy import optimize
from scipy import stats as scipy_stats
from scipy.optimize import minimize_scalar

import fastscore as fs
from tests.stats import reference

KINDS = ["normal", "t", "kde", "empirical"]


def series(n=120):
    rng = np.random.default_rng(4)
    loc, scale = rng.standard_normal(n), rng.uniform(0.5, 2, n)
    y = loc + scale * rng.standard_t(5, n) * 0.6**0.5
    y[[7, 60, 61]] = np.nan
    return y, {"loc": loc, "scale": scale}


def test_standardized_t_reference():
    fit = fs.fit_standardized_t(reference.inputs("standardized_t")["residuals"])
    reference.check("standardized_t", df=fit.df, loglikelihood=fit.loglikelihood)
    assert not fit.at_boundary


@pytest.mark.parametrize("df", [2.5, 4, 30])
def test_df_maximises_the_likelihood(df):
    residuals = np.random.default_rng(1).standard_t(df, 3000) * np.sqrt(1 - 2 / df)

    def cost(df):
        return -scipy_stats.t.logpdf(residuals, df, scale=np.sqrt(1 - 2 / df)).sum()

    expected = minimize_scalar(cost, bounds=(2.05, 500), options={"xatol": 1e-8}).x
    assert fs.fit_standardized_t(residuals).df == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("residuals", "df"), [([-1, 1] * 20, 500), ([0.001, -0.001] * 20, 2.05)])
def test_a_df_at_the_boundary_is_flagged(residuals, df):
    fit = fs.fit_standardized_t(residuals)
    assert (fit.df, fit.at_boundary) == (df, True)


@pytest.mark.parametrize(
    ("case", "kind", "options"),
    [
        ("empirical", "empirical", {}),
        ("kde/gaussian", "kde", {}),
        ("kde/epanechnikov", "kde", {"kernel": "epanechnikov", "bandwidth": 0.932831}),
    ],
)
def test_sample_forecasts_reference(case, kind, options):
    given = reference.inputs(case)
    forecast = fs.residual_forecast(given["residuals"], kind, loc=3, scale=2, **options)
    y = 3 + 2 * given["x"]
    reference.check(case, crps=fs.crps(y, forecast) / 2, cdf=forecast.cdf(y))


def test_normal_and_t_have_the_right_moments():
    normal = fs.residual_forecast([1, 2, 3, np.nan], "normal", loc=10, scale=2)
    assert (normal.loc, normal.scale) == (14, 2)
    t = fs.residual_forecast(reference.inputs("standardized_t")["residuals"], "t", loc="mu", scale="sd")
    assert (t.loc, t.std, t.scale) == ("mu", "sd", None)


@pytest.mark.parametrize("kind", KINDS)
def test_columns_give_the_same_forecast_as_arrays(kind):
    y, model = series()
    residuals, table = 0.3 + fs.standardize(y, **model), pa.table({"y": 10 * y, **model})
    expected = fs.residual_forecast(residuals, kind, **model)
    scores = ["crps"] if kind == "empirical" else ["crps", "log_score", "pit"]
    for given in ({"loc": "loc", "scale": "scale"}, {"loc": fs.col("loc"), "scale": fs.col("scale")}):
        scored = fs.score(table, fs.residual_forecast(residuals, kind, **given), "y", scores=scores)
        for name in scores:
            np.testing.assert_allclose(scored[name], getattr(fs, name)(10 * y, expected), rtol=1e-10)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("window", [None, 25])
def test_a_rolling_forecast_is_that_of_the_residuals_known_at_its_origin(kind, window):
    y, model = series()
    residuals = fs.standardize(y, **model)
    scores = fs.crps(0.3, fs.rolling_forecast(y, kind, **model, horizon=3, window=window, min_residuals=20))
    assert np.isnan(scores[:23]).all()
    for row in (23, 30, 53, 63, 64, 65, 119):
        known = residuals[: row - 2][~np.isnan(residuals[: row - 2])][-(window or row) :]
        alone = fs.residual_forecast(known, kind, **{name: values[row] for name, values in model.items()})
        assert scores[row] == pytest.approx(fs.crps(0.3, alone), rel=1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("window", "horizon"), [(None, 1), (25, 1), (25, 4)])
def test_changing_a_later_outcome_never_changes_an_earlier_forecast(kind, window, horizon):
    y, model = series()

    def scores(outcomes):
        return fs.crps(0.3, fs.rolling_forecast(outcomes, kind, **model, horizon=horizon, window=window))

    before = scores(y)
    for row, value in [(35, 1e6), (50, np.nan), (60, 0.0), (100, -40.0)]:
        changed = y.copy()
        changed[row] = value
        after = scores(changed)
        np.testing.assert_array_equal(after[: row + horizon], before[: row + horizon])
        assert (after[row + horizon :] != before[row + horizon :]).any()


def test_an_outlier_leaves_no_trace_once_it_is_out_of_the_window():
    y, model = series()
    clean = fs.rolling_forecast(y, "normal", **model, horizon=1, window=25)
    y[40] = 1e15
    spiked = fs.rolling_forecast(y, "normal", **model, horizon=1, window=25)
    np.testing.assert_allclose(spiked.scale[70:], clean.scale[70:], rtol=1e-13)


def test_expanding_windows_take_linear_memory():
    y = np.random.default_rng(0).standard_normal(100_000)
    members = fs.rolling_forecast(pa.array(y), "empirical", loc=0, scale=1, horizon=1).members
    assert members.get_total_buffer_size() < 25 * len(y)
    assert len(members[-1]) == len(y) - 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kind": "student"}, "unknown kind"),
        ({"kind": np.zeros(3)}, "kind must be one of 'normal', .* not a ndarray"),
        ({"horizon": 0}, "horizon must"),
        ({"window": 500}, "no row has 500 residuals"),
        ({"window": 10, "min_residuals": 20}, "can never hold"),
        ({"scale": 0}, "scale must be positive"),
        ({"loc": [1, 2]}, "do not broadcast"),
        ({"loc": "mu"}, "loc must hold numbers"),
        ({"kernel": "gaussian"}, "takes no kernel="),
    ],
)
def test_bad_input(changes, message):
    y, model = series()
    with pytest.raises((ValueError, TypeError), match=message):
        fs.rolling_forecast(y, **{"kind": "t", "horizon": 1, **model, **changes})


@pytest.mark.parametrize(
    ("kind", "law", "shapes"), [("skewed_t", "SkewStudent", [6, -0.3]), ("ged", "GeneralizedError", [1.3])]
)
def test_error_laws_are_fitted_as_arch_defines_them(kind, law, shapes):
    law = getattr(pytest.importorskip("arch.univariate"), law)(seed=np.random.default_rng(0))
    residuals = law.simulate(shapes)(1000)
    forecast = fs.residual_forecast(residuals, kind)
    best = optimize.minimize(
        lambda x: -law.loglikelihood(x, residuals, np.ones(1000)), shapes, method="Nelder-Mead", tol=1e-8
    )
    np.testing.assert_allclose(list(forecast.given.values())[:-2], best.x, rtol=1e-5)
    assert forecast.logpdf(residuals).sum() == pytest.approx(-best.fun, rel=1e-12)

    rolling = fs.rolling_forecast(residuals[:105], kind, loc=0.0, scale=1.0, horizon=1, window=100)
    points = rolling.quantile(0.3)
    assert np.isnan(points[:100]).all()
    assert points[-1] == pytest.approx(fs.residual_forecast(residuals[4:104], kind).quantile(0.3), rel=1e-12)
