"""The forecasts whose PIT says little get tests of their own."""

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats
from scipy.special import expit, logit, ndtri

import fastscore as fs
from tests.verdict_simulations import HUB_LEVELS, diagnose_runs, panel_errors, table_of_runs


def diagnose(data, forecast, **options):
    return fs.diagnose(data, forecast, "y", **{"time": "t", "horizon": 1} | options)


def test_the_tests_of_events_draw_nothing():
    rng = np.random.default_rng(0)
    p = rng.random((1, 300))
    table = table_of_runs(p=p, y=rng.random(p.shape) < p)
    one, other = (diagnose(table, fs.Bernoulli(p="p"), seed=seed) for seed in (1, 2))
    assert (one.table, one.tests, one.notes) == (other.table, other.tests, [])
    for name in ("seillier_dawid", "kernel_calibration"):
        expected = getattr(fs.stats, name)(table["y"], table["p"])
        assert one.groups[0].battery[name].pvalue == pytest.approx(expected.pvalue)


@pytest.mark.parametrize("series", [1, 30])
def test_an_event_twice_as_common_as_forecast_is_a_bias(series):
    y = np.random.default_rng(0).random((1, series, 6000 // series)) < 0.02
    (group,) = diagnose_runs(fs.Bernoulli(p=0.01), y=y).groups
    assert (
        group.hint
        == f"Looks biased (the event happened in {100 * y.mean():.2g}% of rows, against a forecast of 1%)."
    )
    assert group.bias == pytest.approx(ndtri(y.mean()) - ndtri(0.01))


@pytest.mark.parametrize("series", [1, 30])
@pytest.mark.parametrize(("slope", "word"), [(0.6, "too narrow"), (1.6, "too wide")])
def test_probabilities_that_are_too_bold_or_too_cautious(series, slope, word):
    rng = np.random.default_rng(1)
    p = rng.uniform(0.02, 0.98, (1, series, 3000 // series))
    (group,) = diagnose_runs(fs.Bernoulli(p="p"), p=p, y=rng.random(p.shape) < expit(slope * logit(p))).groups
    assert (group.faults, group.spread) == ((word,), pytest.approx(1 / slope, rel=0.1))


def test_one_quantile_with_too_many_breaches():
    y = np.where(np.random.default_rng(0).permutation(3000) < 68, -3.0, 0.0)
    diagnosis = diagnose(table_of_runs(y=y[None]), fs.Quantiles(values=[-2.0], levels=[0.01]))
    (row,), (level,) = diagnosis.table.to_pylist(), diagnosis.levels.to_pylist()
    assert row["hint"] == "Has tails too thin (2.3% of outcomes lie below the 1% quantile)."
    assert (row["below_1"], row["above_99"]) == (pytest.approx(68 / 3000), None)
    assert level["pvalue"] == pytest.approx(2 * stats.binom.sf(67, 3000, 0.01))


@pytest.mark.parametrize("series", [1, 5])
def test_each_level_has_the_shares_below_and_at_its_quantile(series):
    rng, levels = np.random.default_rng(2), [0.9, 0.1, 0.5]
    y, weights = rng.poisson(2, (1, series, 200)), rng.random((1, series, 200))
    quantiles = stats.poisson.ppf(levels, 2)
    table = table_of_runs(y=y, w=weights)
    diagnosis = diagnose(table.to_reader(77), fs.Quantiles(values=quantiles, levels=levels), weights="w")
    found = diagnosis.levels.to_pydict()
    assert found["quantile_level"] == sorted(levels)
    for name, holds in (("share_below", np.less), ("share_at_most", np.less_equal)):
        assert found[name] == pytest.approx(
            [np.average(holds(y, q), weights=weights) for q in sorted(quantiles)]
        )
    assert diagnosis.groups[0].faults == ()


def test_the_bias_and_spread_of_quantiles_are_not_understated():
    y = 0.5 + 2 * np.random.default_rng(3).standard_normal((1, 1, 5000))
    levels = [0.25, 0.5, 0.75]
    (group,) = diagnose_runs(fs.Quantiles(values=ndtri(levels), levels=levels), y=y).groups
    assert (group.bias, group.spread) == pytest.approx((0.5, 2), rel=0.1)


def test_a_season_of_a_hub_is_tested():
    y = 5.2 * panel_errors(np.random.default_rng(4), 4, (1, 50, 28))
    diagnosis = diagnose_runs(fs.Quantiles(values=ndtri(HUB_LEVELS), levels=HUB_LEVELS), 4, y=y)
    assert diagnosis.table["coverage_90"][0].as_py() == pytest.approx(0.25, abs=0.04)
    assert diagnosis.groups[0].battery.pvalue < 0.001
    assert "too narrow" in diagnosis.groups[0].faults


def test_each_group_shows_the_levels_and_intervals_that_it_has():
    grids = {"a": [0.025, 0.1, 0.9, 0.975], "b": [0.05, 0.25, 0.75, 0.95]}
    y = np.random.default_rng(5).standard_normal(100)
    rows = [
        {"g": group, "t": t, "y": y[t], "levels": levels, "q": ndtri(levels).tolist()}
        for group, levels in grids.items()
        for t in range(100)
    ]
    diagnosis = diagnose(
        pa.Table.from_pylist(rows).to_reader(100), fs.Quantiles(values="q", levels="levels"), by="g"
    )
    assert diagnosis.levels["quantile_level"].to_pylist() == [*grids["a"], *grids["b"]]
    for percent, owner in ((50, 1), (80, 0), (90, 1), (95, 0)):
        covered = pytest.approx(np.mean(abs(y) < ndtri(0.5 + percent / 200)))
        assert diagnosis.table[f"coverage_{percent}"].to_pylist() == [
            covered if n == owner else None for n in (0, 1)
        ]
