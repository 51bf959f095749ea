"""The Bank of England's inflation fan charts, against R's scoringRules and numerical integration."""

import json

import numpy as np
import pandas as pd

import fastscore as fs


def test_fan_charts(shared_data):
    expected = json.loads((shared_data / "expected.json").read_text())["boe"]
    charts = pd.read_parquet(shared_data / "boe_fan_parameters.parquet")
    table = charts.merge(pd.read_parquet(shared_data / "boe_cpi_outturns.parquet"), on="time", how="left")
    table["quarters_ahead"] = (4 * (table["time"] - table["time0"])).round().astype(int)
    table["left"] = table["uncertainty"] / np.sqrt(1 + table["skew"])
    table["right"] = table["uncertainty"] / np.sqrt(1 - table["skew"])
    forecast = fs.TwoPieceNormal(loc="mode", scale_left="left", scale_right="right")

    (overall,) = fs.evaluate(table, forecast, observed="cpi").table.to_pylist()
    assert (overall["n"], overall["n_missing"]) == (421, 91)
    for name in ("crps", "log_score", "pit_histogram"):
        figure = expected[name]
        np.testing.assert_allclose(
            overall[name], figure["value"], figure.get("rtol", 0), figure.get("atol", 0)
        )

    horizons = fs.evaluate(table, forecast, observed="cpi", by="quarters_ahead").table.to_pylist()
    for ahead in (0, 4, 8, 12):
        figure, row = expected[f"quarters_ahead_{ahead}.crps"], horizons[ahead]
        assert (row["quarters_ahead"], row["n"]) == (ahead, figure["n"])
        np.testing.assert_allclose(row["crps"], figure["value"], figure["rtol"])
