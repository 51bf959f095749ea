"""Arguments with labels are matched by them, in every call on arrays."""

import warnings

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import fastscore as fs

AT_THE_MEAN = 0.23369497725510913  # the CRPS of a standard normal
Y = pd.Series([0.0, 10.0, 20.0], index=list("abc"))
ROWS = 120


def normal(loc, scale=1.0):
    return fs.Normal(loc=loc, scale=scale)


@pytest.mark.parametrize("dtype", ["float64", "Int64", "double[pyarrow]"])
def test_series_are_matched_in_the_order_of_the_outcomes(dtype):
    y = Y.astype(dtype)
    scores = fs.crps(y + np.array([0, 0, 100]), normal(y[::-1]))
    assert type(scores) is np.ndarray
    assert_allclose(scores[:2], AT_THE_MEAN)
    assert scores[2] > 99


def test_without_outcomes_the_forecast_leads():
    assert_array_equal(
        fs.event_probability(normal(Y, 0.0), above=(Y + np.array([1, 1, -1]))[::-1]), [0, 0, 1]
    )
    assert_array_equal(fs.Uniform(lower=Y, upper=Y[::-1] + 2).mean(), Y + 1)
    assert_allclose(normal(Y[::-1]).cdf(Y), 0.5)


def test_nested_forecasts_thresholds_and_keys_are_matched():
    flipped = Y[::-1]
    mixed = fs.ByFamily(flipped // 20, {0: normal(flipped), 1: normal(flipped + 1000)})
    assert_allclose(fs.crps(Y, mixed)[:2], AT_THE_MEAN)
    assert_allclose(fs.pinball(Y + 1, normal(flipped, 0.0), flipped / 100 + 0.1), [0.1, 0.2, 0.3])
    frame = pd.DataFrame({"site": ["x", "y", "z"], "day": [1, 2, 3]}, index=Y.index)
    atoms = normal(Y, 0.0)
    for key in (lambda f: f, lambda f: f["site"], lambda f: [f["site"], f["day"]]):
        assert_array_equal(
            fs.pit(Y, atoms, seed=1, key=key(frame[::-1])), fs.pit(Y, atoms, seed=1, key=key(frame))
        )


@pytest.mark.parametrize("index", [list("xyz"), list("abz"), list("aab"), list("ab"), [0, 1, 2]])
def test_other_labels_are_refused(index):
    with pytest.raises(ValueError, match=r"y and loc have different labels.*\.align.*\.to_numpy\(\)"):
        fs.crps(Y, normal(pd.Series(0.0, index=index)))


def test_identical_indexes_pass_even_with_repeats():
    y = Y.set_axis(list("aab"))
    assert_allclose(fs.crps(y, normal(y.copy())), AT_THE_MEAN)


def test_the_levels_of_a_multi_index_are_matched_by_name():
    y = Y.set_axis(pd.MultiIndex.from_tuples([(1, 2), (2, 1), (1, 1)], names=["site", "day"]))
    assert_allclose(fs.crps(y, normal(y.swaplevel())), AT_THE_MEAN)


def test_frames_are_matched_along_both_axes():
    y = pd.DataFrame(np.arange(9.0).reshape(3, 3) * 10, index=list("abc"), columns=list("xyz"))
    assert_allclose(fs.crps(y, normal(y.iloc[::-1, ::-1])), np.full((3, 3), AT_THE_MEAN))
    by_row, by_column = y["x"][::-1], y.loc["a"][::-1]
    for loc in (by_row, by_row.to_frame()):
        assert_array_equal(fs.absolute_error(y, normal(loc)), [[0, 10, 20]] * 3)
    assert_array_equal(fs.absolute_error(y, normal(by_column)).T, [[0, 30, 60]] * 3)


def test_rows_of_members_are_matched_and_a_shared_sample_is_not():
    members = pd.DataFrame({"m1": Y - 1, "m2": Y + 1})[::-1]
    lists = pd.Series(list(members.to_numpy()), index=members.index)
    for given in (members, lists):
        assert_allclose(fs.crps(Y, fs.Ensemble(members=given)), 0.5)
    sample = pd.Series([-1.0, 1.0], index=["p", "q"])
    assert_allclose(fs.crps(Y, fs.Ensemble(members=sample, loc=Y[::-1])), 0.5)
    assert fs.Ensemble(members=sample, weights=pd.Series({"q": 3, "p": 1})).mean() == 0.5


def test_a_series_is_matched_to_a_data_array():
    y = xr.DataArray(Y.to_numpy(), coords={"site": list("abc")})
    assert_allclose(fs.crps(y, normal(Y[::-1])), AT_THE_MEAN)
    assert_allclose(fs.crps(y.expand_dims(time=3, axis=1), normal(Y[::-1])), AT_THE_MEAN)
    assert fs.crps(Y, normal(y[::-1])).site.values.tolist() == list("abc")


def test_float32_coordinates_match_their_doubles():
    y = xr.DataArray([1.0, 20.0], coords={"lat": [50.1, 50.2]})
    assert_allclose(fs.crps(y, normal(y.assign_coords(lat=y.lat.astype("float32"))[::-1])), AT_THE_MEAN)


def test_member_id_names_the_dimension():
    members = xr.DataArray([[1.0, 2.0], [3.0, 6.0]], dims=["number", "site"])
    assert fs.Ensemble(members=members, member_id="number").mean().values.tolist() == [2, 4]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_of_one_column_is_that_column(frame):
    y = Y.to_numpy()
    column = frame({"mu": y})
    for outcomes, loc in [(y, column), (column, y), (column, column)]:
        scores = np.asarray(fs.crps(outcomes, normal(loc)))
        assert_allclose(scores, [AT_THE_MEAN] * 3)
        assert scores.shape == fs.standardize(outcomes, loc=loc, scale=1).shape == (3,)
    assert fs.crps(np.zeros((3, 3)), normal(column))[0, 2] == pytest.approx(AT_THE_MEAN)
    assert fs.stats.kupiec(frame({"pit": [0.01, 0.5]})).hits == 1


@pytest.mark.parametrize(
    "call",
    [
        lambda flat, column: fs.crps(flat, normal(column)),
        lambda flat, column: fs.log_score(column, normal(flat)),
        lambda flat, column: fs.crps(da.from_array(flat, 2), normal(column)),
        lambda flat, column: fs.crps(flat, fs.Ensemble(members=column[..., None] + [0, 1])),
        lambda flat, column: normal(column, flat).quantile(0.3),
        lambda flat, column: fs.event_probability(normal(flat), above=column),
        lambda flat, column: fs.realised_loss(flat, normal(column)),
        lambda flat, column: fs.standardize(flat, loc=column, scale=1),
        lambda flat, column: fs.residual_forecast(flat, "normal", loc=column, scale=flat),
        lambda flat, column: fs.kl_divergence(normal(flat), normal(column)),
    ],
)
def test_a_column_against_a_flat_array_is_refused(call):
    flat = np.array([1.0, 2.0, 3.0])
    with pytest.raises(ValueError, match=r"\.ravel\(\), or give both two axes"):
        call(flat, flat[:, None])


def test_pairs_can_be_asked_for():
    flat = np.array([0.1, 0.5, 0.9])
    assert fs.crps(flat[None], normal(flat[:, None])).shape == (3, 3)
    assert normal(flat).quantile(flat[:, None]).shape == (3, 3)
    assert fs.crps(da.from_array(flat, 2), normal(da.ones((4, 1), chunks=2))).compute().shape == (4, 3)
    assert fs.crps(xr.DataArray(flat, dims="a"), normal(xr.DataArray(flat, dims="b"))).shape == (3, 3)


LABELLED = [
    lambda values, labels: xr.DataArray(values, coords={"within": labels}),
    lambda values, labels: xr.DataArray(np.array([values]).T, coords={"within": labels, "row": [0]}),
    lambda values, labels: pd.Series(values, index=labels),
    lambda values, labels: pd.DataFrame([values], columns=labels),
]


@pytest.mark.parametrize("labelled", LABELLED)
def test_a_coordinate_of_levels_is_matched(labelled):
    def wis(labels):
        forecast = fs.Quantiles(values=labelled([10, 6, 17], labels), levels=[0.1, 0.5, 0.9])
        return fs.wis(11, forecast, member_dim="within").item()

    for labels in ([0.5, 0.1, 0.9], np.float32([0.5, 0.1, 0.9]), ["0.50", "0.1", "0.9"], [0.5, 1 - 0.9, 0.9]):
        assert wis(labels) == pytest.approx(16 / 15)
    assert wis(["a", "b", "c"]) == wis([3, 2, 1]) == pytest.approx(32 / 15)
    with pytest.raises(ValueError, match=r"values is labelled \[0.5, 0.1, 0.8\], but levels is"):
        wis([0.5, 0.1, 0.8])


@pytest.mark.parametrize("labelled", LABELLED)
@pytest.mark.parametrize("categories", [["dry", "damp", "wet"], [1, 2, 3]])
def test_a_coordinate_of_categories_is_matched(labelled, categories):
    probs = labelled([0.5, 0.2, 0.3], [categories[n] for n in (2, 0, 1)])
    forecast = fs.Categorical(probs=probs, categories=categories)
    assert fs.log_score(categories[0], forecast, member_dim="within").item() == pytest.approx(-np.log(0.2))


def test_counted_shares_are_matched_in_tables_and_draws():
    table = pa.table({"y": [2, 2, 2, 0]})
    forecast = fs.Categorical(probs=table["y"].to_pandas().value_counts(normalize=True), categories=[0, 2])
    assert fs.score(table, forecast, "y")["log_score"][0].as_py() == pytest.approx(-np.log(0.75))
    assert fs.sample(forecast, 1000, seed=1).mean() == pytest.approx(1.5, abs=0.1)
    shares = pd.cut(table["y"].to_pandas(), [-1, 1, 3]).value_counts(normalize=True)
    assert fs.Histogram(probs=shares, edges=[-1, 1, 3]).cdf(1) == 0.25
    assert fs.Histogram(probs=pd.Series({1: 0.75, -1: 0.25}), edges=[-1, 1, 3]).cdf(1) == 0.25


def test_columns_that_are_named_after_levels_or_categories_are_matched():
    table, levels = pa.table({"0.5": [10], "0.1": [6], "0.9": [17]}), [0.1, 0.5, 0.9]
    for values in (table, pl.from_arrow(table)):
        assert fs.wis(11, fs.Quantiles(values=values, levels=levels)) == pytest.approx(16 / 15)
    values = xr.DataArray([10, 6, 17], coords={"level": [0.5, 0.1, 0.9]})
    assert fs.wis(
        11, fs.Quantiles(values=values, levels=xr.DataArray(levels, dims="level"))
    ) == pytest.approx(16 / 15)
    table = pa.table({"y": ["wet"], "wet": [0.8], "dry": [0.2]})
    scored = fs.score(table, fs.Categorical(probs=["wet", "dry"], categories=["dry", "wet"]), "y")
    assert scored["log_score"][0].as_py() == pytest.approx(-np.log(0.8))


def test_the_default_numbering_of_columns_is_no_coordinate():
    probs = pd.DataFrame([[0.2, 0.8]])
    assert fs.Categorical(probs=probs, categories=[1, 2]).pdf(1) == pytest.approx(0.2)
    with pytest.raises(ValueError, match="to go by label, or"):
        fs.Categorical(probs=probs, categories=[1, 0]).pdf(1)


def test_a_list_of_masked_rows_keeps_its_masks():
    row = np.ma.masked_equal([1, 2, -9999], -9999)
    for members in ([row], (row, row), [[row]], [row, row[[0, 2, 1, 2]]], pd.Series([row])):
        assert_allclose(fs.crps(1.5, fs.Ensemble(members=members, skip_missing=True)), 0.25)
    assert fs.stats.hersbach([1.5, 1.5], [row, np.ma.array([1, 2, 3])]).n == 1
    words = np.ma.array(["wet", "?"], mask=[False, True])
    assert_array_equal(fs.Categorical(probs=[0.5, 0.5], categories=["dry", "wet"]).pdf(words), [0.5, np.nan])


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(5)
    mu, p = rng.normal(size=ROWS), rng.uniform(size=ROWS)
    y = mu + rng.normal(size=ROWS)
    return {
        **{"y": y, "mu": mu, "sd": rng.uniform(1, 2, ROWS), "p": p, "event": 1.0 * (rng.random(ROWS) < p)},
        **{"a": (y - mu) ** 2, "b": y**2, "regime": 1 * (p > 0.5), "time": np.arange(ROWS) // 2},
        **{"members": mu[:, None] + rng.normal(size=(ROWS, 4)), "x": np.column_stack([mu, p**2])},
    }


def _fan(y, mu, sd, time):
    ax = fs.plots.fan_chart(normal(mu, sd), y, time=time, ax=Figure().subplots())
    return [line.get_ydata() for line in ax.lines]


def _amisano(a, b, y, time):
    with warnings.catch_warnings(action="ignore"):
        return fs.stats.amisano_giacomini(a, b, y, weight="left", time=time).statistic


stats = fs.stats
CALLS = {
    "y members": [
        lambda y, members: stats.hersbach(y, members).crps,
        lambda y, members: stats.rank_histogram(y, members).counts,
        lambda y, members: fs.realised_loss(y, fs.Ensemble(members=members)),
    ],
    "event p": [
        lambda y, p: stats.corp(y, p).miscalibration,
        lambda y, p: stats.murphy(y, p).reliability,
        lambda y, p: stats.seillier_dawid(y, p).statistic,
        lambda y, p: stats.kernel_calibration(y, p).curve,
    ],
    "y mu sd": [
        lambda y, mu, sd: stats.marginal_calibration(y, normal(mu.where(sd > 1.2), sd)).observed,
        lambda y, mu, sd: stats.pit_interval(y, normal(mu, sd)),
        lambda y, mu, sd: stats.mincer_zarnowitz(y, mu).statistic,
        lambda y, mu, sd: fs.standardize(y, loc=mu, scale=sd),
        lambda y, mu, sd: fs.point_forecast(normal(y, sd), "linex", asymmetry=1),
        lambda y, mu, sd: fs.sample(normal(y, sd), 2, seed=1),
        lambda y, mu, sd: fs.kl_divergence(normal(y), normal(mu, sd)),
        lambda y, mu, sd: fs.crps(y, fs.residual_forecast([-1, 0, 2], "normal", loc=mu, scale=sd)),
        lambda y, mu, sd: fs.crps(y, fs.rolling_forecast(y, "normal", loc=mu, scale=sd, horizon=1)),
        lambda y, mu, sd: np.nansum(
            fs.crps(mu, fs.rolling_forecast(y, "empirical", loc=mu, scale=sd, horizon=1))
        ),
    ],
    "p x regime": [
        lambda p, x, regime: stats.by_regime(p, regime=regime).pvalue,
        lambda p, x, regime: stats.conditional_calibration(p, x=x).statistic,
        lambda p, x, regime: stats.regression_wald(p, x).statistic,
        lambda p, x, regime: fs.regression_forecast(p, x, [1, 1]).loc,
    ],
    "a b y time": [
        lambda a, b, y, time: stats.diebold_mariano(a, b, time=time).statistic,
        lambda a, b, y, time: stats.giacomini_white(a, b, instruments=y).statistic,
        lambda a, b, y, time: stats.model_confidence_set({"a": a, "b": b}, seed=1, reps=200).pvalues,
        lambda a, b, y, time: stats.relative_skill({"a": a.where(y > 0), "b": b}),
        lambda a, b, y, time: stats.nonrandomized_histogram(a / (2 + 2 * a), 1 - 1 / (2 + b)).counts,
        _amisano,
    ],
    "y mu sd p": [_fan],
}


def _as_pandas(values, labels):
    return (pd.Series if values.ndim == 1 else pd.DataFrame)(values, index=labels)


def _as_xarray(values, labels):
    return xr.DataArray(values, dims=["row", "within"][: values.ndim], coords={"row": labels}).T


@pytest.mark.parametrize("wrap", [_as_pandas, _as_xarray])
@pytest.mark.parametrize(("names", "call"), [(names, call) for names in CALLS for call in CALLS[names]])
def test_the_order_of_later_arguments_changes_nothing(data, wrap, names, call):
    rng = np.random.default_rng(1)
    first, *others = (data[name] for name in names.split())
    rows = np.arange(ROWS)
    expected = call(*(_as_pandas(values, rows) for values in (first, *others)))
    orders = [rng.permutation(ROWS) for _ in others]
    found = call(wrap(first, rows), *(wrap(v[order], order) for v, order in zip(others, orders, strict=True)))
    assert_allclose(found, expected, rtol=1e-12)


def test_statistics_pool_the_points_of_a_grid(data):
    y = xr.DataArray(data["y"].reshape(10, 12), coords={"time": range(10), "lat": range(12)})
    members = xr.DataArray(data["members"].reshape(10, 12, 4), coords={**y.coords, "member": range(4)})
    assert stats.hersbach(y[:, ::-1], members.T).crps == pytest.approx(
        fs.crps(y, fs.Ensemble(members=members)).mean()
    )
    with pytest.raises(ValueError, match="all run along one dimension"):
        stats.diebold_mariano(y, y)
    with pytest.raises(ValueError, match="dimensions of the first"):
        stats.corp(y[0] > 0, (y[:, 0] > 0) * 0.5)


def test_lagged_series_stay_positional_only_in_a_regression(data):
    y = pd.Series(data["y"])
    expected = fs.regression_forecast(data["y"][1:], data["y"][:-1], 0.5).loc
    assert fs.regression_forecast(y[1:], y[:-1], 0.5).loc == expected
    with pytest.raises(ValueError, match="different labels"):
        stats.diebold_mariano(y[1:], y[:-1])


def test_data_arrays_with_columns_are_read_by_name(data):
    y = xr.DataArray(data["y"], dims="time")
    x = xr.DataArray(data["x"], dims=["time", "name"], coords={"name": ["a", "b"]})
    expected = fs.regression_forecast(data["y"], data["x"], data["x"][:2]).loc
    assert_allclose(fs.regression_forecast(y, x.T, x[:2, ::-1].T).loc, expected)
    assert_allclose(fs.regression_forecast(y, x, x[0, ::-1]).loc, expected[0])
    assert_allclose(stats.relative_skill(abs(x).T), stats.relative_skill(abs(data["x"])))
