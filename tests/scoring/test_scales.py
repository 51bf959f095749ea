"""`scaled_by=`, `transform=`, and the further columns of users' scores."""

from functools import partial

import numpy as np
import pyarrow as pa
import pytest

import fastscore as fs

LEVELS = [0.05, 0.5, 0.95]
QUANTILES = fs.Quantiles(values="x", levels=LEVELS)
ENSEMBLE = fs.Ensemble(members="x")
rng = np.random.default_rng(0)
X, Y, SCALE = np.sort(rng.gamma(2, 3, (50, 3))), rng.gamma(2, 3, 50), rng.uniform(1, 9, 50)


def table(x=X, y=Y, scale=SCALE):
    return pa.table({"x": list(x), "y": y, "scale": scale})


def test_scaled_losses_are_those_of_the_scaled_series():
    names = ["crps", "squared_error", "rmse", "spread_skill", "coverage_50", "pinball_50"]
    scaled = fs.evaluate(
        table(), ENSEMBLE, "y", scores=[fs.crps, *names[1:], "normalized_crps"], scaled_by="scale"
    )
    divided = fs.evaluate(table(X / SCALE[:, None], Y / SCALE), ENSEMBLE, "y", scores=names)
    for name in divided.table.column_names:
        assert scaled.table[name][0].as_py() == pytest.approx(divided.table[name][0].as_py(), rel=1e-13)
    normalized = fs.crps(Y, fs.Ensemble(members=X)).sum() / Y.sum()
    assert scaled.table["normalized_crps"][0].as_py() == pytest.approx(normalized)
    with pytest.raises(ValueError, match="different scaling"):
        scaled + fs.evaluate(table(), ENSEMBLE, "y", scores=scaled.scores)


def test_a_scale_must_be_above_zero():
    data = table(X[:4], Y[:4], [1.0, 0.0, -1.0, None])
    counts = fs.evaluate(data, QUANTILES, "y", scaled_by="scale", on_invalid="null").table.to_pylist()[0]
    assert (counts["n"], counts["n_missing"], counts["n_invalid"]) == (1, 1, 2)
    with pytest.raises(
        fs.InvalidForecast, match=r"above 0, but scaled_by \(column 'scale'\) is 0.0 in row 1"
    ):
        fs.score(data, QUANTILES, "y", scaled_by="scale")
    assert (
        fs.evaluate(data, QUANTILES, "y", scores="normalized_wis", scaled_by="scale").table["n"][0].as_py()
        == 4
    )


@pytest.mark.parametrize("name", ["log1p", "log", "sqrt"])
def test_a_transform_moves_quantiles_and_outcomes(name):
    move = getattr(np, name)
    scored = fs.score(table(), QUANTILES, "y", scores={"wis": "wis", "own": partial(fs.wis)}, transform=name)
    expected = fs.wis(move(Y), fs.Quantiles(values=move(X), levels=LEVELS))
    np.testing.assert_allclose([scored["wis"], scored["own"]], [expected] * 2, rtol=1e-12)


@pytest.mark.parametrize("members", ["x", X.ravel()], ids=["own", "shared"])
def test_a_transform_comes_after_loc_and_scale_and_leaves_thresholds_in_their_units(members):
    forecast = fs.Ensemble(members=members, loc=1, scale="scale")
    names = {"crps": "crps", "tail": "twcrps_above_20", "event": "brier_above_20", "all": "twcrps_above_-5"}
    scored = fs.score(table(), forecast, "y", scores={**names, "own": partial(fs.crps)}, transform="log")
    logs = fs.Ensemble(members=np.log(1 + SCALE[:, None] * (X if isinstance(members, str) else members)))
    for name in ("crps", "all", "own"):
        np.testing.assert_allclose(scored[name], fs.crps(np.log(Y), logs), rtol=1e-12)
    np.testing.assert_allclose(scored["tail"], fs.twcrps(np.log(Y), logs, lower=np.log(20)), atol=1e-14)
    np.testing.assert_allclose(scored["event"], (logs.cdf(np.log(20)) - (Y <= 20)) ** 2, atol=1e-15)


def test_a_value_outside_a_transforms_domain_is_invalid():
    data = table([[0.0, 1, 2], [-1.0, 1, 2], [0.0, 1, 2], [0.0, None, 2]], [0, 1, -1, 1], [1] * 4)
    counts = fs.evaluate(data, QUANTILES, "y", transform="log1p", on_invalid="null").table.to_pylist()[0]
    assert (counts["n"], counts["n_missing"], counts["n_invalid"]) == (1, 1, 2)
    with pytest.raises(
        fs.InvalidForecast, match=r"transform='log1p', values must be above -1, but .* in row 1"
    ):
        fs.evaluate(data, QUANTILES, "y", transform="log1p")
    with pytest.raises(ValueError, match="needs an Ensemble or Quantiles forecast, not Normal"):
        fs.evaluate(data, fs.Normal(loc=0, scale=1), "y", transform="log")
    with pytest.raises(ValueError, match="unknown transform 'log2'"):
        fs.evaluate(data, QUANTILES, "y", transform="log2")


def test_a_users_score_gets_the_columns_that_it_names(tmp_path):
    def cost(y, forecast, price, tax=2.0):
        return tax * price * abs(y - forecast.mean())

    path = tmp_path / "rows.csv"
    path.write_text("y,price,other price\n1,3,5\n2,4,6\nNA,1,1\n3,NA,1\n")
    scores = {"cost": cost, "other": partial(cost, price=fs.col("other price"))}
    (row,) = fs.evaluate(path, fs.Normal(loc=0, scale=1), "y", scores=scores).table.to_pylist()
    assert (row["n"], row["n_missing"], row["cost"], row["other"]) == (2, 2, 11, 17)
    with pytest.raises(ValueError, match="unknown column 'price'"):
        fs.evaluate(table(), ENSEMBLE, "y", scores=cost)
