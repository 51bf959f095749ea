"""The scores of a whole ensemble verification, against their definitions, for each form of ensemble."""

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

import fastscore as fs

ROWS, COUNT = 40, 18
SCORES = [
    *(
        "crps",
        "crps_fair",
        "mean_error",
        "variance",
        "dss",
        "dispersion",
        "overprediction",
        "underprediction",
    ),
    *("brier_above_q", "brier_at_least_1", "brier_below_q", "brier_at_most_1", "brier_fair_above_q"),
    *("twcrps_above_q", "twcrps_fair_between_-1_2.5", "rps_at_-1_0_q", "rps_fair_at_-1_and_q"),
]


def by_definition(members, weights, y, q):
    w = weights / weights.sum()
    size = 1 / (w @ w)

    def crps(x, y, fair=False):
        return w @ abs(x - y) - 0.5 * (w @ abs(x[:, None] - x) @ w) / (1 - fair / size)

    def brier(event, fair=False):
        chance = w @ event(members)
        return (chance - event(y)) ** 2 - fair * chance * (1 - chance) / (size - 1)

    mean = w @ members
    variance = w @ (members - mean) ** 2 * size / (size - 1)
    best = min(members, key=lambda member: crps(members, member))
    excess = crps(members, y) - crps(members, best)
    return [
        *(crps(members, y), crps(members, y, True), mean - y, variance),
        *((y - mean) ** 2 / variance + np.log(variance), crps(members, best)),
        *(excess * (y < best), excess * (y > best)),
        *(brier(lambda x: x > q), brier(lambda x: x >= 1), brier(lambda x: x < q), brier(lambda x: x <= 1)),
        brier(lambda x: x > q, True),
        crps(np.maximum(members, q), max(y, q)),
        crps(np.clip(members, -1, 2.5), np.clip(y, -1, 2.5), True),
        sum(brier(lambda x, edge=edge: x < edge) for edge in (-1, 0, q)),
        sum(brier(lambda x, edge=edge: x < edge, True) for edge in (-1, q)),
    ]


@pytest.mark.parametrize("form", ["equal", "weighted", "shared"])
def test_each_form_of_ensemble_has_the_scores_of_their_definitions(form):
    rng = np.random.default_rng(0)
    members = rng.integers(-4, 5, (ROWS, COUNT)) / 2  # so that members, outcomes and thresholds tie
    weights = np.ones((ROWS, COUNT)) if form == "equal" else rng.integers(0, 4, (ROWS, COUNT)) * 1.0
    y, q, lengths = rng.integers(-3, 6, ROWS) * 1.0, rng.integers(0, 3, ROWS) * 1.0, [COUNT] * ROWS
    if form == "shared":
        members[:], weights[:] = members[0], weights[0]
        forecast = fs.Ensemble(members=members[0], weights=weights[0], loc=1, scale=2)
    else:
        lengths[20:] = rng.integers(9, COUNT, 20)
        members[30:, 3] = np.nan
        given = {"weights": "w"} if form == "weighted" else {}
        forecast = fs.Ensemble(members="x", skip_missing=True, loc=1, scale=2, **given)
    x, w = ([row[:length] for row, length in zip(rows, lengths, strict=True)] for rows in (members, weights))
    scored = fs.score(pa.table({"x": x, "w": w, "y": y, "q": q}), forecast, "y", scores=SCORES)
    expected = [
        by_definition(1 + 2 * x[row][present], w[row][present], y[row], q[row])
        for row in range(ROWS)
        for present in [~np.isnan(x[row])]
    ]
    for name, values in zip(SCORES, np.transpose(expected), strict=True):
        np.testing.assert_allclose(scored[name], values, rtol=1e-12, atol=1e-13, err_msg=name)


def test_moments_of_extreme_members():
    big, inf = 1.5e308, np.inf
    members = [[0.1] * 3, [big] * 3, [1e9 + 1, 1e9 + 2, 1e9 + 3], [1, inf, 2], [1, -inf, 2], [5.0]]
    table = pa.table({"x": members, "y": [0.0] * 6})
    forecast = fs.Ensemble(members="x")
    scored = fs.score(table, forecast, "y", scores=["mean_error", "variance"], on_invalid="null")
    assert scored["mean_error"].to_pylist() == pytest.approx([0.1, big, 1e9 + 2, inf, -inf, None])
    assert scored["variance"].to_pylist() == [0, 0, 1, inf, inf, None]
    with pytest.raises(fs.InvalidForecast, match="variance needs at least two members in row 5"):
        fs.evaluate(table, forecast, "y", scores="rms_spread")
    with pytest.raises(fs.InvalidForecast, match="dss needs a variance above 0 in row 0"):
        fs.evaluate(table, forecast, "y", scores="dss")


def test_a_mean_has_the_same_bits_in_a_large_batch_and_a_small_one():
    members = np.random.default_rng(1).normal(size=(4000, 11))
    table = pa.table({"x": pa.FixedSizeListArray.from_arrays(members.ravel(), 11), "y": np.zeros(4000)})
    scorer = fs.Scorer(fs.Ensemble(members="x"), "y", scores=["mean_error", "variance", "crps"])
    assert scorer(table).slice(0, 7).equals(scorer(table.slice(0, 7)))


def test_a_parametric_forecast_has_the_plain_score_as_its_fair_one():
    table = pa.table({"y": [0.0, 3.0, -1.0], "q": [1.0, 2.0, 9.0]})
    names = ["crps", "crps_fair", "brier_above_q", "brier_fair_above_q", "rps_at_0_q"]
    scored = fs.score(table, fs.Normal(loc=0, scale=1), "y", scores=names)
    assert scored["crps"] == scored["crps_fair"]
    assert scored["brier_above_q"] == scored["brier_fair_above_q"]
    events = np.square([stats.norm.sf(1), stats.norm.cdf(2), stats.norm.sf(9)])
    np.testing.assert_allclose(scored["brier_above_q"], events, rtol=1e-12)
    np.testing.assert_allclose(scored["rps_at_0_q"], events + 0.25, rtol=1e-12)


def test_an_atom_at_the_threshold_tells_the_four_events_apart():
    names = [f"brier_{event}_2" for event in ("above", "at_least", "below", "at_most")]
    scored = fs.score(pa.table({"y": [2]}), fs.Poisson(mean=3), "y", scores=names)
    above, below = stats.poisson.sf(2, 3) ** 2, stats.poisson.cdf(1, 3) ** 2
    assert [scored[name][0].as_py() for name in names] == pytest.approx([above, below, below, above])


def test_columns_of_thresholds_are_read_checked_and_named(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("a,b,y,q_10,q_90\n0,2,1,0.5,1.5\n0,2,1,NA,1.5\n0,2,1,3,1.5\n")
    forecast, name = fs.Ensemble(members=["a", "b"]), "twcrps_between_q_10_and_q_90"
    (row,) = fs.evaluate(path, forecast, "y", scores=name, on_invalid="null").table.to_pylist()
    assert (row["n"], row["n_missing"], row["n_invalid"], row[name]) == (1, 1, 1, 0.25)
    assert fs.Scorer(forecast, "y", scores=name).columns == ("a", "b", "y", "q_10", "q_90")
    with pytest.raises(fs.InvalidForecast, match=r"column 'q_10' is 3.0 and column 'q_90' is 1.5 in row 2"):
        fs.evaluate(path, forecast, "y", scores=name)
    with pytest.raises(ValueError, match=r"unknown column 'q_9'.*did you mean 'q_90'"):
        fs.evaluate(path, forecast, "y", scores="brier_above_q_9")
    with pytest.raises(ValueError, match="join the thresholds with _and_"):
        fs.evaluate(path, forecast, "y", scores="twcrps_between_q_10_q_90")
    with pytest.raises(ValueError, match="lower threshold below the upper one, not 2 and 1"):
        fs.evaluate(path, forecast, "y", scores="rps_at_0_2_1")


def test_the_array_functions_take_thresholds_by_row_and_tie_them_to_float32():
    forecast, y = fs.Ensemble(members=np.float32([0.1, 0.2, 0.3, 0.4])), np.float32([0.3, 0.3])
    assert fs.brier(y, forecast, above=[0.3, 0.2]).tolist() == [1 / 16, 1 / 4]
    assert fs.brier(y, forecast, below=0.3, fair=True).tolist() == pytest.approx([1 / 6] * 2)
    assert fs.rps(y, forecast, edges=[0.2, [0.3, 0.4]]).tolist() == [1 / 16 + 1 / 4, 1 / 16 + 1 / 16]
    np.testing.assert_allclose(fs.twcrps(y, forecast, fair=True), fs.crps(y, forecast, fair=True), atol=1e-16)
    with pytest.raises(ValueError, match="one threshold"):
        fs.brier(y, forecast, above=0, below=1)
    with pytest.raises(ValueError, match="Quantiles has no rps"):
        fs.rps(y, fs.Quantiles(values=[0.0], levels=[0.5]), edges=[0])
