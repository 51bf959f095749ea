import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import fastscore as fs

FORECASTS = {
    "normal": fs.Normal(loc="mu", scale="sigma"),
    "t": fs.StudentT(df="nu", loc="mu", scale=2),
    "ensemble": fs.Ensemble(members="members"),
}
MIXED = fs.ByFamily("family", FORECASTS)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    family = rng.choice(list(FORECASTS), 300)
    return pa.table(
        {
            "family": family,
            "y": rng.normal(size=300),
            "mu": rng.normal(size=300),
            "sigma": np.where(family == "normal", rng.uniform(1, 2, 300), -1),
            "nu": pa.array(rng.uniform(2, 9, 300), mask=family != "t"),
            "members": [list(rng.normal(size=4)) if label == "ensemble" else None for label in family],
        }
    )


def test_each_row_gets_its_own_familys_scores_and_draws(table):
    options = {"observed": "y", "scores": ["crps", "pit"], "seed": 1}
    for labels in (table["family"], table["family"].dictionary_encode()):
        mixed = fs.score(table.set_column(0, "family", labels), MIXED, **options)
        for label, forecast in FORECASTS.items():
            alone = fs.score(table, forecast, on_invalid="null", **options)
            rows = table["family"].to_numpy() == label
            for score in options["scores"]:
                assert_array_equal(mixed[score].to_numpy()[rows], alone[score].to_numpy()[rows])


def test_an_unknown_label_is_named_and_a_null_one_is_missing(table):
    table = table.set_column(0, "family", pa.array([None, "gauss", *table["family"].to_pylist()[2:]]))
    with pytest.raises(fs.InvalidForecast, match=r"'family'\) is 'gauss' in row 1"):
        fs.score(table, MIXED, observed="y", seed=1)
    (row,) = fs.evaluate(table, MIXED, observed="y", on_invalid="null").table.to_pylist()
    assert (row["n"], row["n_missing"], row["n_invalid"]) == (298, 1, 1)


def test_arrays_and_each_familys_own_checks():
    forecast = fs.ByFamily(np.array(["n", "b"]), {"n": fs.Normal(loc=0, scale=1), "b": fs.Bernoulli(p=0.25)})
    assert fs.log_score([2, 1], forecast) == pytest.approx([2 + np.log(2 * np.pi) / 2, np.log(4)])
    with pytest.raises(fs.InvalidForecast, match=r"Bernoulli: the outcome.*row 1"):
        fs.log_score([2, 2], forecast)


def test_a_score_must_exist_in_every_family(table):
    with pytest.raises(ValueError, match="has no log_score"):
        fs.score(table, MIXED, observed="y", scores=["log_score"])
