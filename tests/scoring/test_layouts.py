"""Members give the same bits wherever they lie in memory, and whichever network sorts them."""

import numpy as np
import pyarrow as pa
import pytest

import fastscore as fs

rng = np.random.default_rng(0)


def by_sorting(members, y):
    count, distances = members.shape[-1], np.sort(members.astype(float)) - y[..., None]
    return 2 * np.mean(distances * ((distances > 0) - (np.arange(count) + 0.5) / count), axis=-1)


@pytest.mark.parametrize(
    ("count", "dtype"), [(11, "f4"), (11, "f8"), (97, "f8"), (129, "f4"), (256, "f4"), (4100, "f8")]
)
def test_members_on_a_middle_axis(count, dtype):
    members = rng.integers(-400, 400, (3, count, 2, 4000 // count + 9)).astype(dtype)
    members[0, 1, 0, 2], members[1, 2, 1, 3], members[2, -1, 1, 5] = np.nan, np.inf, -np.inf
    last, y = np.moveaxis(members, 1, -1).copy(), rng.normal(size=members[:, 0].shape)
    forecast, scores = fs.Ensemble(members=members, axis=1), fs.crps(y, fs.Ensemble(members=last))
    np.testing.assert_allclose(scores, by_sorting(last, y), rtol=1e-13)
    np.testing.assert_array_equal(fs.crps(y, forecast), scores)
    np.testing.assert_array_equal(forecast.mean(), last.mean(axis=-1, dtype=float))
    assert np.shares_memory(forecast.members, members)


def test_runs_of_rows_that_blocks_cut_and_strides_that_skip():
    members = rng.normal(size=(3, 4, 200_003)).astype("f4")
    for view in (members, members[:, :, ::2], members[::-1], members[:1, :, :50].repeat(2, 0)):
        expected = view.mean(axis=1, dtype=float)
        np.testing.assert_allclose(fs.Ensemble(members=view, axis=1).mean(), expected, rtol=0, atol=1e-15)
    y = rng.normal(size=(2, 3, 7))
    few = np.moveaxis(members[:, :, :7], 1, -1)
    np.testing.assert_allclose(fs.crps(y, fs.Ensemble(members=few)), by_sorting(few, y))


@pytest.mark.parametrize("rows", [30, 5000])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_members_in_columns_of_their_own(rows, dtype):
    members, y = rng.normal(size=(11, rows + 3)).astype(dtype), rng.normal(size=rows + 3)
    members[4, 20] = np.nan
    columns = {f"m{n}": pa.array(members[n].copy(), from_pandas=True) for n in reversed(range(11))}
    batch, forecast = pa.record_batch({**columns, "y": y}).slice(3), fs.Ensemble(members=sorted(columns))
    expected = fs.crps(y, fs.Ensemble(members=members.T.copy()))[3:]
    np.testing.assert_array_equal(fs.Scorer(forecast, "y", scores="crps")(batch)["crps"], expected)
    with pytest.raises(fs.InvalidForecast, match="each member needs one weight"):
        fs.Scorer(forecast.replace(weights=[1.0] * 40), "y", scores="crps")(batch)


def test_several_axes_make_one_ensemble():
    draws, weights, y = rng.normal(size=(2, 5, 7)), rng.uniform(size=(2, 5)), rng.normal(size=7)
    expected = fs.crps(y, fs.Ensemble(members=draws.reshape(10, 7).T, weights=weights.ravel()))
    for given in (weights, weights[..., None]):
        forecast = fs.Ensemble(members=draws, weights=given, axis=(0, 1))
        np.testing.assert_array_equal(fs.crps(y, forecast.replace(scale=1)), expected)
    xr = pytest.importorskip("xarray")
    draws = xr.DataArray(draws, {"chain": ["a", "b"]}, ["chain", "draw", "case"]).transpose(
        "draw", "case", ...
    )
    weights = xr.DataArray(weights[::-1], {"chain": ["b", "a"]}, ["chain", "draw"])
    for where in ({"member_id": ["chain", "draw"]}, {"axis": [0, -1]}):
        forecast = fs.Ensemble(members=draws, weights=weights, **where)
        np.testing.assert_allclose(fs.crps(xr.DataArray(y, dims="case"), forecast), expected)
        assert forecast.mean().dims == ("case",)
    with pytest.raises(ValueError, match="unknown dimension 'draws' in members; did you mean 'draw'"):
        fs.Ensemble(members=draws, member_id="draws")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"members": ["a", "b"], "axis": 0}, "not for the names of columns"),
        ({"members": "a", "axis": 0}, "not for the names of columns"),
        ({"members": np.ones((2, 2)), "axis": 2}, "out of bounds"),
        ({"members": np.ones((2, 2)), "member_id": 0}, "write axis=0"),
        ({"members": np.ones((2, 2, 2)), "weights": np.ones((2, 2)), "axis": 0}, "weights need all the axes"),
    ],
)
def test_a_wrong_axis_is_refused(given, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fs.Ensemble(**given)


@pytest.mark.parametrize("order", "CF")
def test_a_list_is_judged_by_its_items_even_where_their_sum_is_not_finite(order):
    values = np.tile(np.arange(5.0), (40, 1))
    values[3], values[20, [0, 4]], values[30, 2] = 1.5e308, (-np.inf, np.inf), np.nan
    values = np.asarray(values, order=order)
    expected = np.where(np.isnan(values).any(axis=1), np.nan, (values <= 2).mean(axis=1))
    np.testing.assert_array_equal(fs.Ensemble(members=values).cdf(2.0), expected)
    quantiles = fs.Quantiles(values=values, levels=[0.1, 0.3, 0.5, 0.7, 0.9])
    assert np.flatnonzero(np.isnan(fs.wis(0.0, quantiles, on_invalid="null"))).tolist() == [20, 30]
