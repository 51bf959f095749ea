"""Dask arrays and DataArrays give what NumPy arrays give."""

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xarray as xr

import fastscore as fs
from tests.engines.clusters import never_computing, on_dask

RANDOM = np.random.default_rng(0)
Y = RANDOM.normal(size=(6, 10))
LOC = RANDOM.normal(size=10)
SCALE = RANDOM.uniform(0.5, 2, (6, 1))
MEMBERS = RANDOM.normal(size=(6, 10, 5))
EVENTS = (Y > 0).astype(int)
COIN = fs.Bernoulli(p=0.5)

TIMES = pd.date_range("2024-01-01", periods=6)
SITES = list("abcdefghij")


def labelled(values, *dims):
    coords = {"time": TIMES, "site": SITES}
    return xr.DataArray(values, dims=dims, coords={dim: coords[dim] for dim in dims if dim in coords})


def assert_lazily_equal(result, expected):
    assert isinstance(result, da.Array)
    assert (result.dtype, result.shape) == (np.float64, np.shape(expected))
    np.testing.assert_array_equal(result.compute(), expected)


@pytest.mark.parametrize("chunks", [(6, 10), (4, 3), ((0, 6), (1, 0, 9))])
def test_dask_arrays_broadcast_lazily_with_any_other_array(chunks):
    forecast = fs.Normal(loc=pa.array(LOC), scale=da.from_array(SCALE, chunks=2))
    with never_computing():
        result = fs.crps(da.from_array(Y, chunks=chunks), forecast)
    assert_lazily_equal(result, fs.crps(Y, fs.Normal(loc=LOC, scale=SCALE)))


def test_one_dask_parameter_makes_methods_lazy():
    lazy, plain = (fs.Normal(loc=loc, scale=2) for loc in (da.from_array(LOC, chunks=3), LOC))
    assert_lazily_equal(lazy.cdf(Y), plain.cdf(Y))
    assert_lazily_equal(lazy.quantile(0.1), plain.quantile(0.1))
    assert_lazily_equal(lazy.mean(), LOC)
    assert_lazily_equal(fs.crps(0.5, lazy.replace(loc=lazy.loc[0])), fs.crps(0.5, plain.replace(loc=LOC[0])))


def test_members_may_be_split_among_chunks():
    result = fs.crps(Y, fs.Ensemble(members=da.from_array(MEMBERS, chunks=(4, 3, 2))))
    assert_lazily_equal(result, fs.crps(Y, fs.Ensemble(members=MEMBERS)))


@pytest.mark.parametrize("wrap", [np.asarray, list, lambda values: da.from_array(values, chunks=2)])
def test_one_list_is_shared_by_all_chunks(wrap):
    result = fs.crps(da.from_array(Y, chunks=4), fs.Ensemble(members=wrap(MEMBERS[0, 0])))
    assert_lazily_equal(result, fs.crps(Y, fs.Ensemble(members=MEMBERS[0, 0])))


def test_ragged_lists_are_cut_into_the_chunks():
    forecast = fs.Ensemble(members=pa.array([[1.0, 2.0], [0.0], None, [3.0, 1.0, 2.0]]))
    assert_lazily_equal(fs.crps(da.arange(4, chunks=1), forecast), fs.crps(np.arange(4), forecast))


@pytest.mark.parametrize("chunks", [(6, 10), (4, 3), (1, 1)])
def test_seeded_draws_are_those_of_the_whole_array(chunks):
    expected = fs.pit(EVENTS, COIN, seed=1)
    assert len(np.unique(expected)) == expected.size
    assert_lazily_equal(fs.pit(da.from_array(EVENTS, chunks=chunks), COIN, seed=1), expected)


def test_keys_may_be_dask_arrays_or_not():
    rows, sites = np.arange(6)[:, None], np.array(SITES)
    result = fs.pit(da.from_array(EVENTS, chunks=4), COIN, seed=1, key=(da.from_array(rows, chunks=5), sites))
    assert_lazily_equal(result, fs.pit(EVENTS, COIN, seed=1, key=(rows, sites)))


@pytest.mark.parametrize("wrap", [list, pa.array, lambda key: pd.Series(key, dtype="Int64")])
def test_large_keys_stay_exact_beside_nulls(wrap):
    key = wrap([2**60 + 1, None, 2**60 + 2, 5])
    expected = fs.pit(np.zeros(4), COIN, seed=1, key=key)
    assert_lazily_equal(fs.pit(da.zeros(4, chunks=3), COIN, seed=1, key=key), expected)


def test_a_nested_forecast_may_hold_the_only_dask_array():
    def mixed(loc):
        return fs.ByFamily(np.array(["a", "b"] * 5), {"a": COIN, "b": fs.Normal(loc=loc, scale=1)})

    assert_lazily_equal(mixed(da.from_array(LOC, chunks=3)).mean(), mixed(LOC).mean())


def test_a_dataset_is_refused():
    with pytest.raises(TypeError, match="Dataset"):
        fs.crps(labelled(LOC, "site").to_dataset(name="rain"), COIN)


def test_unseeded_draws_differ_between_chunks_and_calls():
    y = da.zeros(40, chunks=10)
    assert len(np.unique(dask.compute(fs.pit(y, COIN), fs.pit(y, COIN)))) == 80


def test_chunks_of_unknown_size_need_a_key_to_be_seeded():
    numbers = da.arange(20, chunks=6)
    kept = numbers[numbers % 3 > 0]
    with pytest.raises(ValueError, match="a seed needs key="):
        fs.pit(kept % 2, COIN, seed=1)
    expected = fs.pit(kept.compute() % 2, COIN, seed=1, key=kept.compute())
    np.testing.assert_array_equal(fs.pit(kept % 2, COIN, seed=1, key=kept).compute(), expected)


def test_an_invalid_row_is_named_by_its_place_in_the_whole_array():
    scale = np.ones((6, 10))
    scale[5, 7] = -1
    forecast = fs.Normal(loc=0, scale=da.from_array(scale, chunks=4))
    with pytest.raises(fs.InvalidForecast, match=r"row \(5, 7\)"):
        fs.crps(Y, forecast).compute()
    assert np.argwhere(np.isnan(fs.crps(Y, forecast, on_invalid="null").compute())).tolist() == [[5, 7]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda y: fs.brier(y, fs.Normal(loc=0, scale=1)), "has no brier"),
        (lambda y: fs.crps(y, fs.Normal(loc="mu", scale=1)), "names the column"),
        (lambda y: fs.crps(y, fs.Normal(loc=np.zeros(7), scale=1)), r"y \(6, 10\), loc \(7,\)"),
        (lambda y: fs.crps(y, fs.Normal(loc=0, scale=1), on_invalid="skip"), "on_invalid must be"),
    ],
)
def test_a_wrong_call_fails_before_anything_is_computed(call, message):
    with never_computing(), pytest.raises(ValueError, match=message):
        call(da.from_array(Y, chunks=4))


@on_dask
def test_arrays_run_on_worker_processes(client):
    y, members = da.from_array(Y, chunks=4), da.from_array(MEMBERS, chunks=3)
    for function in (fs.pit, fs.normal_score):
        expected = function(Y, fs.Ensemble(members=MEMBERS), seed=1)
        assert_lazily_equal(function(y, fs.Ensemble(members=members), seed=1), expected)


@pytest.mark.parametrize("chunked", [False, True])
def test_data_arrays_align_by_name_and_keep_their_coordinates(chunked):
    y = labelled(Y, "time", "site").assign_coords(height=("site", np.arange(10), {"units": "m"}))
    y = y.rename("rain").assign_attrs(units="mm")
    loc = labelled(LOC, "site").isel(site=slice(None, None, -1))
    scale = labelled(np.tile(SCALE, 10).T, "site", "time")
    with never_computing():
        result = fs.log_score(y.chunk(time=4) if chunked else y, fs.Normal(loc=loc, scale=scale))
    assert isinstance(result.data, da.Array if chunked else np.ndarray)
    expected = y.copy(data=fs.log_score(Y, fs.Normal(loc=LOC, scale=SCALE)))
    expected.attrs = {}
    xr.testing.assert_identical(result, expected.rename("log_score"))


@pytest.mark.parametrize("chunks", [None, {"member": 2, "time": 4}])
@pytest.mark.parametrize("member_dim", [None, "member"])
def test_members_may_lie_along_any_dimension(member_dim, chunks):
    members = labelled(np.ascontiguousarray(MEMBERS.transpose(2, 1, 0)), "member", "site", "time")
    forecast = fs.Ensemble(members=members.chunk(chunks) if chunks else members)
    result = fs.crps(labelled(Y, "time", "site"), forecast, member_dim=member_dim)
    xr.testing.assert_equal(result, labelled(fs.crps(Y, fs.Ensemble(members=MEMBERS)), "time", "site"))


def test_weights_follow_the_members_labels():
    members = labelled(MEMBERS, "time", "site", "member").assign_coords(member=range(5))
    weights = xr.DataArray([5.0, 4, 3, 2, 1], coords={"member": [4, 3, 2, 1, 0]})
    result = fs.Ensemble(members=members, weights=weights).mean(member_dim="member")
    np.testing.assert_allclose(result, np.average(MEMBERS, -1, [1, 2, 3, 4, 5]), rtol=1e-13)


def test_lists_of_different_lengths_have_their_own_dimensions():
    probs, edges = RANDOM.dirichlet(np.ones(3), 6), np.array([-9.0, 0, 1, 9])
    forecast = fs.Histogram(probs=labelled(probs, "time", "bin"), edges=labelled(edges, "edge"))
    expected = fs.crps(Y[:, 0], fs.Histogram(probs=probs, edges=edges))
    np.testing.assert_array_equal(fs.crps(labelled(Y[:, 0], "time"), forecast), expected)


def test_coordinates_serve_as_keys():
    y = labelled(EVENTS, "time", "site")
    whole = fs.pit(y, COIN, seed=1, key=(y.time, y.site))
    part = y.isel(time=[4, 1]).transpose().chunk(site=3)
    result = fs.pit(part, COIN, seed=1, key=(part.time, part.site))
    xr.testing.assert_equal(result, whole.isel(time=[4, 1]).transpose())
    assert len(np.unique(whole)) == whole.size


@pytest.mark.parametrize(
    ("y", "member_dim", "message"),
    [
        (labelled(Y[:, 0], "time"), None, r"any of the dimensions \['site', 'member'\].*member_dim="),
        (labelled(Y, "time", "site"), "members", "did you mean 'member'"),
        (labelled(Y, "time", "site"), "site", "but y has it"),
        (labelled(MEMBERS, "time", "site", "member"), None, "members needs a dimension"),
        (labelled(Y, "time", "site")[1:], None, "different labels along 'time'"),
        (labelled(Y, "time", "site").assign_coords(site=list("abcdefghiz")), None, "labels along 'site'"),
    ],
)
def test_doubtful_dimensions_are_refused(y, member_dim, message):
    with pytest.raises(ValueError, match=message):
        fs.crps(y, fs.Ensemble(members=labelled(MEMBERS, "time", "site", "member")), member_dim=member_dim)
