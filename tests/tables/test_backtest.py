"""A cross-validation frame of statsforecast 2.1.1, against what utilsforecast 0.2.17 makes of it.

backtest.csv holds three simulated random walks, forecast by `cross_validation(h=3, n_windows=2, step_size=3,
level=[80, 95])` and rounded. Its `scale` is the mean absolute change of the series up to the cutoff.
"""

from pathlib import Path

import numpy as np
import pytest
from pyarrow import csv

import fastscore as fs

FRAME = Path(__file__).with_name("backtest.csv")
MODELS = {name: fs.Quantiles(values=f"{name}-*") for name in ("Naive", "RWD")}
# By model, cutoff and series: scaled_mqloss, scaled_quantile_loss at 0.9, and coverage at 80.
EXPECTED = [
    (0.14519490149988817, 0.041705842847548726, 1),
    (0.16276381587505648, 0.2747762907187622, 1),
    (0.19743574187700902, 0.47235486769630314, 2 / 3),
    (0.14666950640231316, 0.28228418009087153, 1),
    (0.17112428877558572, 0.23302889233724972, 1),
    (0.17774205644568256, 0.4387740399172932, 1),
    (0.15154249216476393, 0.03503805686142829, 1),
    (0.17127232023293013, 0.3227376169815508, 1),
    (0.2076814886176192, 0.49384776899121086, 2 / 3),
    (0.1526650919041719, 0.291815365551425, 1),
    (0.17911124658242822, 0.2747949456883174, 1),
    (0.1830261989678949, 0.4459131491750945, 1),
]


def check(data):
    scores = ["wis", "pinball_90", "coverage_80"]
    table = fs.evaluate(data, MODELS, "y", by=["cutoff", "unique_id"], scores=scores, scaled_by="scale").table
    found = np.column_stack([table[name] for name in scores]) * [0.5, 1, 1]  # the WIS is twice the mean loss
    np.testing.assert_allclose(found, EXPECTED, rtol=1e-12)


def test_from_the_file():
    check(FRAME)


def test_on_each_engine(on_engine):
    check(on_engine(csv.read_csv(FRAME)))


def test_a_leaderboard_across_series():
    table = fs.compare(FRAME, MODELS, "y", unit="unique_id", scaled_by="scale", baseline="RWD").table
    naive, drift = 2 * np.array(EXPECTED)[:, 0].reshape(2, 6).mean(axis=1)
    assert table["skill"].to_pylist() == pytest.approx([1 - naive / drift, 0])
