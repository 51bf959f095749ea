import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastscore as fs
from fastscore.scoring.arrays import apply_score


def pairwise(y, members, weights=None, fair=False):
    """The O(m^2) definition, for rows of members."""
    weights = np.broadcast_to(1.0 if weights is None else weights, members.shape)
    weights = weights / weights.sum(axis=-1, keepdims=True)
    gaps = np.abs(members[..., :, None] - members[..., None, :])
    spread = np.einsum("...i,...j,...ij->...", weights, weights, gaps) / 2
    spread = spread / (1 - (weights**2).sum(axis=-1)) if fair else spread
    return (weights * np.abs(members - y[..., None])).sum(axis=-1) - spread


def pit_interval(y, forecast):
    return [apply_score(end, y, forecast) for end in ("pit_lower", "pit_upper")]


def test_every_size_up_to_300_matches_the_definition():
    rng = np.random.default_rng(0)
    for size in range(1, 301):
        members, y = rng.normal(size=(9, size)), rng.normal(size=9)
        members[:3], y[:3] = members[:3].round(), y[:3].round()  # ties
        weights = rng.uniform(0.1, 1, members.shape)
        for given in (None, weights):
            forecast = fs.Ensemble(members=members, weights=given)
            shared = fs.Ensemble(members=members[0], weights=None if given is None else given[0])
            for fair in (False, True) if size > 1 else (False,):
                expected = pairwise(y, members, given, fair)
                assert_allclose(fs.crps(y, forecast, fair=fair), expected, rtol=1e-11, atol=1e-13)
                assert_allclose(fs.crps(y[0], shared, fair=fair), expected[0], rtol=1e-11, atol=1e-13)


@pytest.mark.parametrize("size", [511, 513, 1000, 1025, 2049, 4096, 9001, 70_001])
def test_ensembles_that_are_sorted_span_by_span(size):
    rng = np.random.default_rng(size)
    members, y = rng.normal(size=(3, size)), rng.normal(size=3)
    weights = rng.uniform(0.1, 1, members.shape)
    order = members.argsort()
    gaps = np.take_along_axis(members, order, 1) - y[:, None]
    for given in (None, weights):
        shares = np.take_along_axis(np.ones_like(weights) if given is None else given, order, 1)
        shares /= shares.sum(axis=1, keepdims=True)
        expected = 2 * (shares * gaps * ((gaps > 0) - shares.cumsum(axis=1) + shares / 2)).sum(axis=1)
        assert_allclose(fs.crps(y, fs.Ensemble(members=members, weights=given)), expected, rtol=1e-11)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_shared_ensemble_equals_its_rows_written_out(weighted):
    rng = np.random.default_rng(1)
    residuals, weights = rng.normal(size=100).round(1), rng.integers(0, 4, 100) if weighted else None
    loc, scale = rng.normal(size=200), rng.uniform(0, 3, 200)
    scale[:10] = 0
    y = loc + scale * rng.normal(0, 2, 200).round(1)
    y[-2:] = -np.inf, np.inf
    written_out = fs.Ensemble(members=loc[:, None] + scale[:, None] * residuals, weights=weights)
    levels = np.append(rng.integers(0, 101, 198) / 100, [0, 1])
    for members in (residuals, np.tile(residuals, (200, 1))):
        forecast = fs.Ensemble(members=members, weights=weights, loc=loc, scale=scale)
        for compute in (
            lambda f: fs.crps(y, f),
            lambda f: fs.twcrps(y, f, lower=-0.5, upper=1),
            lambda f: fs.twcrps(y, f, lower=0.5),
            lambda f: pit_interval(y, f),
            lambda f: f.quantile(levels),
            lambda f: f.mean(),
        ):
            assert_allclose(compute(forecast), compute(written_out), rtol=1e-12, atol=1e-13)


@pytest.mark.parametrize(("lower", "upper"), [(0.3, None), (None, -0.2), (-1, 0.5)])
def test_threshold_weighting_clips_members_and_outcome(lower, upper):
    rng = np.random.default_rng(2)
    members, y, weights = rng.normal(size=(50, 7)), rng.normal(size=50), rng.uniform(size=7)
    for given in (None, weights):
        got = fs.twcrps(y, fs.Ensemble(members=members, weights=given), lower=lower, upper=upper)
        assert_allclose(got, pairwise(y.clip(lower, upper), members.clip(lower, upper), given), atol=1e-14)


@pytest.mark.parametrize("size", [4, 5, 6, 7, 11, 20, 51, 128, 129])
def test_large_blocks_are_sorted_as_small_ones_are(size):
    rng = np.random.default_rng(size)
    members, y = rng.normal(size=(20_003 // size + 9, size)).round(2), rng.normal()
    members[3, -1], members[20, 0], members[40, 1] = np.nan, np.inf, np.nan
    for layout in (
        members,
        np.asfortranarray(members),
        members.astype("f4"),
        np.asfortranarray(members, "f4"),
    ):
        in_pieces = [fs.crps(y, fs.Ensemble(members=piece)) for piece in np.array_split(layout, 3)]
        assert_array_equal(fs.crps(y, fs.Ensemble(members=layout)), np.concatenate(in_pieces))
        assert_allclose(in_pieces[0][4:20], pairwise(np.array(y), layout[4:20].astype(float)))


def test_ties_widen_the_pit_interval():
    forecast = fs.Ensemble(members=[0, 1, 1, 3])
    assert_allclose(pit_interval([-1, 1, 2, 3], forecast), np.array([[0, 1, 3, 3], [1, 4, 4, 5]]) / 5)
    # The weights count as 0.5, 1.5 and 1 members.
    assert_allclose(pit_interval(1, fs.Ensemble(members=[0, 1, 3], weights=[1, 3, 2])), [0.5 / 4, 3 / 4])


def test_quantiles_invert_the_empirical_cdf():
    members = np.arange(1.0, 101)
    for forecast in (fs.Ensemble(members=members), fs.Ensemble(members=members[None, ::-1])):
        assert_array_equal(forecast.quantile(members / 100), members)
        assert_array_equal(forecast.quantile([0, 0.011]), [1, 2])
        assert_array_equal(forecast.cdf([0, 1, 1.5, 100]), [0, 0.01, 0.01, 1])


def test_arrays_of_any_strides():
    rng = np.random.default_rng(3)
    cube, y = rng.normal(size=(6, 5, 14)), rng.normal(size=(6, 5))
    for members in (
        cube,
        np.asfortranarray(cube),
        cube[..., ::2],
        cube[::-1, :, ::-1],
        cube[:1],
        cube[:, :1],
        cube.astype(np.float32),
        cube.astype(">f8"),
        cube.astype(np.int16),
    ):
        expected = pairwise(y, np.broadcast_to(members, (6, 5, members.shape[-1])).astype(float))
        assert_allclose(fs.crps(y, fs.Ensemble(members=members)), expected, rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize("kind", [pa.list_, pa.large_list, pa.list_view, pa.large_list_view])
@pytest.mark.parametrize("item", [pa.float64(), pa.float32(), pa.int8()])
def test_ragged_arrow_lists_with_nulls(kind, item):
    rows = [[9], [1, 2, 4], None, [], [3, None, 0], [None], [5], [2, 2, 7, -1, 0]] * 3
    whole = pa.array(rows, kind(item))
    members, y = pa.chunked_array([whole[1:6], whole[6:]]), np.full(len(rows) - 1, 1.5)

    def expected(row, skip):
        kept = [member for member in row or [] if member is not None]
        return pairwise(y[0], np.array(kept, float)) if kept and (skip or kept == row) else np.nan

    for skip in (False, True):
        got = fs.crps(y, fs.Ensemble(members=members, skip_missing=skip))
        assert_allclose(got, [expected(row, skip) for row in rows[1:]])


def test_skipped_members_take_their_weights_along():
    forecast = fs.Ensemble(members=[[1, np.nan, 4], [1, 2, 4]], weights=[1, 5, 3], skip_missing=True)
    kept = fs.Ensemble(members=[1, 4], weights=[1, 3])
    assert fs.crps(2.0, forecast)[0] == pytest.approx(fs.crps(2.0, kept))
    assert_allclose(np.array(pit_interval(2.0, forecast))[:, 0], pit_interval(2.0, kept))


def test_fixed_lists_tensors_and_lists_of_columns():
    rng = np.random.default_rng(4)
    members, y = rng.normal(size=(30, 3)), rng.normal(size=30)
    gone = pa.array(np.arange(30) == 7)
    table = pa.table(
        {
            "y": y,
            "fixed": pa.FixedSizeListArray.from_arrays(members.ravel(), 3, mask=gone),
            "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(members),
            **dict(zip("abc", members.T, strict=True)),
        }
    )[5:]
    for columns in ("fixed", "tensor", ["a", "b", "c"]):
        expected = np.where(gone.tolist() if columns == "fixed" else False, np.nan, pairwise(y, members))
        scored = fs.score(table, fs.Ensemble(members=columns), observed="y", scores=["crps"])
        assert_allclose(scored["crps"].to_numpy(), expected[5:])


@pytest.mark.parametrize("size", [3, 20])
@pytest.mark.parametrize("rest", [1e-15, 1e-200])
def test_the_fair_crps_when_one_member_has_nearly_all_the_weight(size, rest):
    forecast = fs.Ensemble(members=np.arange(1.0, size + 1), weights=[1] + [rest] * (size - 1))
    assert fs.crps(0, forecast, fair=True) == pytest.approx(1 - size / 4, rel=1e-12)


@pytest.mark.parametrize("size", [3, 20])
def test_a_shared_list_is_kept_as_it_was_given(size):
    members = np.zeros(size)
    forecast = fs.Ensemble(members=members)
    members += 100
    assert fs.crps(1, forecast) == 1


def test_members_named_by_a_frames_columns():
    frame = pd.DataFrame({"y": [10.0, 20.0], "1": [9.0, 19], "2": [11.0, 21]})
    scored = fs.score(frame, fs.Ensemble(members=frame.columns[1:]), observed="y", scores=["crps"])
    assert_allclose(scored["crps"], 0.5)
    with pytest.raises(ValueError, match="columns with just those names"):
        fs.score(frame, fs.Ensemble(members=[1, 2]), observed="y")


def test_refusals_name_their_cause():
    with pytest.raises(ValueError, match=r"no log_score.*KDE"):
        fs.log_score(0, fs.Ensemble(members=[1, 2]))
    with pytest.raises(fs.InvalidForecast, match="each member needs one weight"):
        fs.crps(0, fs.Ensemble(members=[1, 2, 3], weights=[1, 2]))
    with pytest.raises(fs.InvalidForecast, match="some weight"):
        fs.crps(0, fs.Ensemble(members=[1, 2], weights=[0, 0]))
    with pytest.raises(fs.InvalidForecast, match=r"weights is -2\.0 in row 1"):
        fs.crps(0, fs.Ensemble(members=[1, 2], weights=[[1, 1], [1, -2]]))
    with pytest.raises(ValueError, match="limit is 1,000,000"):
        fs.crps(0, fs.Ensemble(members=np.zeros((1, 1_000_001))))


def test_innsbruck(shared_data):
    expected = json.loads((shared_data / "expected.json").read_text())["innsbruck"]
    forecast = fs.Ensemble(members=[f"ens_{number:02}" for number in range(1, 12)])
    scores = ["crps", "crps_fair", "pit", f"twcrps_above_{30**0.5}"]
    path = shared_data / "innsbruck_precip.parquet"
    (row,) = fs.evaluate(path, forecast, observed="obs", scores=scores, bins=12).table.to_pylist()
    for ours, theirs in zip(scores, ["crps", "crps_fair", None, "twcrps_above_sqrt30"], strict=True):
        if theirs:
            assert row[ours] == pytest.approx(expected[f"ensemble.{theirs}"]["value"], rel=1e-8)
    assert_allclose(row["pit_histogram"], expected["ensemble.rank_histogram"]["value"], atol=1e-8)


def test_sp500_residual_bootstrap(shared_data):
    expected = json.loads((shared_data / "expected.json").read_text())["sp500"]["ecdf.crps"]["value"]
    days = pq.read_table(shared_data / "sp500_garch.parquet")
    total = None
    for fit in pq.read_table(shared_data / "sp500_residuals.parquet").to_pylist():
        forecast = fs.Ensemble(members=fit["std_resid"], loc="norm_mu", scale="norm_sd")
        part = days.filter(pa.compute.field("fit_id") == fit["fit_id"])
        summary = fs.evaluate(part, forecast, observed="ret", scores=["crps"])
        total = summary if total is None else total + summary
    assert total.table["crps"][0].as_py() == pytest.approx(expected, rel=1e-8)
