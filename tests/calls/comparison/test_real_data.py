"""Figures that other implementations give, or that have been published, for real forecasts."""

import json

import numpy as np
import pandas as pd
import pytest

import fastscore as fs

SP500 = {
    "static": fs.Normal(loc="static_mu", scale="static_sd"),
    "norm": fs.Normal(loc="norm_mu", scale="norm_sd"),
    "t": fs.StudentT(df="t_df", loc="t_mu", scale="t_scale"),
}


@pytest.fixture(scope="module")
def expected(shared_data):
    return json.loads((shared_data / "expected.json").read_text())


@pytest.mark.parametrize("score", ["crps", "log_score"])
def test_sp500(shared_data, expected, score):
    figures, days = expected["sp500"], pd.read_parquet(shared_data / "sp500_garch.parquet")
    result = fs.compare(days, SP500, "ret", time="date", horizon=1, scores=score, kernel="rectangular")
    losses = {name: own[score].to_numpy() for name, own in result.by_time.to_pandas().groupby("model")}
    residuals = pd.read_parquet(shared_data / "sp500_residuals.parquet").set_index("fit_id")["std_resid"]
    for name, kind in [("kde", "kde"), ("ecdf", "empirical")][: 1 + (score == "crps")]:
        scores = [
            getattr(fs, score)(
                own.ret, fs.residual_forecast(residuals[fit], kind, loc=own.norm_mu, scale=own.norm_sd)
            )
            for fit, own in days.groupby("fit_id")
        ]
        losses[name] = np.concatenate(scores)

    def statistic(pair, form):
        return pytest.approx(figures[f"dm.{score}.{pair}.{form}"]["value"], rel=1e-8)

    t_norm, _, norm_static = result.pairs["statistic"].to_pylist()
    assert (-t_norm, -norm_static) == (
        statistic("norm_minus_t", "hln_h1"),
        statistic("static_minus_norm", "hln_h1"),
    )
    for pair in ("norm_minus_t", "norm_minus_kde", "static_minus_norm"):
        a, b = (losses[name] for name in pair.split("_minus_"))
        assert fs.stats.diebold_mariano(a, b, kernel="rectangular").statistic == statistic(pair, "hln_h1")
        assert fs.stats.diebold_mariano(a, b, lags=9, hln=False).statistic == statistic(
            pair, "newey_west_9_lags"
        )
    for block in (10, None):
        found = fs.stats.model_confidence_set(losses, block=block, seed=1)
        assert sorted(found.included) == figures["model_confidence_set_90"]["value"][score]


def test_differences_that_persist_for_years_are_not_taken_for_certain(shared_data):
    models = {name: SP500[name] for name in ("norm", "static")}
    result = fs.compare(shared_data / "sp500_garch.parquet", models, "ret", time="date", horizon=1)
    assert 0.01 < result.pairs["pvalue"][1].as_py() < 0.05


def test_covid_hub_relative_skill(shared_data, expected):
    result = fs.compare(
        shared_data / "eurocovid_quantiles.parquet",
        fs.Quantiles(values="predicted", levels="quantile_level"),
        "observed",
        model="model",
        time="forecast_date",
        horizon=3,
        key=["location", "target_end_date"],
        by="target_type",
        baseline="EuroCOVIDhub-baseline",
    )
    assert result.table.num_rows == 7
    for row in result.table.to_pylist():
        name = f"{row['model']}.{row['target_type']}.wis"
        wis, skill = (expected["eurocovid_quantiles"][name + end] for end in ("", "_relative_skill"))
        assert (row["own_mean"], row["relative_skill"]) == pytest.approx(
            (wis["value"], skill["value"]), rel=1e-8
        )
        assert (row["own_cases"], row["cases"]) == (
            wis["n"],
            {"Cases": 128, "Deaths": 119}[row["target_type"]],
        )
