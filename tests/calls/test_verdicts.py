"""The defaults hold their size, find real faults and name them. docs/trust.md has the long runs."""

import math

import numpy as np
import pytest
from scipy.special import ndtri

import fastscore as fs
from tests import verdict_simulations as simulate

SIZE, FAR_SIZE = 0.08, 0.005


@pytest.fixture
def rng():
    return np.random.default_rng(2026)


def holds(rates, runs):
    """Whether the rates at 5%, and at 0.1% if given, are within two standard errors of their limits."""
    limits = (limit + 2 * math.sqrt(limit / runs) for limit in (SIZE, FAR_SIZE))
    return all(rate <= limit for rate, limit in zip(rates, limits, strict=False))


@pytest.mark.parametrize(
    ("times", "horizon", "persistence", "design"),
    [
        (12, 1, 0.5, "normal"),
        (20, 4, 0.0, "series"),
        (30, 1, 0.5, "panel"),
        (52, 4, 0.5, "normal"),
        (52, 12, 0.5, "series"),
    ],
)
def test_ten_equal_models_have_no_winner(rng, times, horizon, persistence, design):
    sizes = simulate.comparison_sizes(rng, 300, times, horizon, persistence, design, reps=100)
    assert sizes["pair"][0] > 0.01
    assert {name: rates for name, rates in sizes.items() if not holds(rates, 300)} == {}


def test_the_textbook_test_would_find_one(rng):
    misses = 20 + simulate.errors(rng, 4, (10, 40, 20))
    found = simulate.compare_runs(misses, "absolute_error", time="t", horizon=4, kernel="rectangular", reps=2)
    assert np.mean(simulate.numbers(found.pairs, "adjusted_pvalue").reshape(40, -1).min(axis=1) < 0.05) > 0.25


@pytest.mark.parametrize(("times", "horizon", "gap"), [(50, 1, 0.5), (100, 4, 0.7)])
def test_a_better_model_is_found(rng, times, horizon, gap):
    assert simulate.comparison_power(rng, 600, times, horizon, gap) >= 0.75


@pytest.mark.parametrize(("units", "spread"), [(20, 1), (20, 2), (500, 2)])
def test_heavy_tailed_units(rng, units, spread):
    assert all(holds(rates, 400) for rates in simulate.unit_sizes(rng, 400, units, spread).values())


@pytest.mark.parametrize(("times", "horizon", "persistence"), [(12, 1, 0), (30, 1, 0.5), (52, 4, 0)])
def test_the_regressions_hold_their_size(rng, times, horizon, persistence):
    assert all(
        holds(rates, 300)
        for rates in simulate.regression_sizes(rng, 300, times, horizon, persistence).values()
    )


def test_the_regressions_have_power_under_overlap(rng):
    forecasts, misses = simulate.errors(rng, 1, (20, 250), 0.9), simulate.errors(rng, 4, (20, 250))
    for forecast, miss in zip(forecasts, misses, strict=True):
        assert fs.stats.mincer_zarnowitz(forecast + miss, 4 * forecast, horizon=4).pvalue < 0.05
        assert fs.stats.giacomini_white(1 + miss, 0 * miss, horizon=4).pvalue < 0.05


@pytest.mark.parametrize(
    ("kind", "series", "times", "horizon", "runs"),
    [
        ("normal", 1, 12, 1, 1000),
        ("normal", 1, 52, 1, 1000),
        ("normal", 1, 52, 4, 500),
        ("normal", 20, 12, 1, 400),
        ("normal", 20, 20, 4, 400),
        ("event", 1, 52, 1, 200),
        ("rare event", 1, 52, 1, 200),
        ("event", 20, 30, 4, 150),
        ("count quantiles", 1, 250, 1, 100),
        ("23 quantiles", 20, 30, 4, 150),
    ],
)
def test_right_forecasts_pass(rng, kind, series, times, horizon, runs):
    assert holds(simulate.diagnosis_rates(rng, runs, times, horizon, kind, series), runs)


def test_a_fault_is_named_only_beside_a_rejection(rng):
    groups = simulate.diagnose_runs(horizon=4, y=simulate.errors(rng, 4, (200, 1, 100))).groups
    assert [group.battery.pvalue < 0.05 for group in groups] == [
        not g.hint.startswith("No clear") for g in groups
    ]


@pytest.mark.parametrize(
    ("times", "horizon", "fault"),
    [
        (120, 12, {"spread": 2}),
        (120, 12, {"spread": 1 / 3}),
        (28, 4, {"series": 50, "spread": 2}),
        (28, 4, {"series": 50, "spread": 1 / 2}),
        (28, 4, {"series": 50, "bias": 1}),
    ],
)
def test_faults_are_found_under_overlap(rng, times, horizon, fault):
    assert simulate.diagnosis_rates(rng, 100, times, horizon, **fault)[0] >= 0.8


@pytest.mark.parametrize("fault", simulate.FAULTS)
def test_the_hint_has_the_right_word_and_never_the_opposite(rng, fault):
    _, word, opposites = simulate.FAULTS[fault]
    shares = simulate.hint_shares(rng, 60, fault)
    assert shares.pop(word) >= 0.85
    assert [shares[opposite] for opposite in opposites] == [0] * len(opposites)
    assert max(shares.values()) <= 0.1


@pytest.mark.parametrize("levels", [[0.25, 0.5, 0.75], [0.05, 0.5, 0.95], np.arange(1, 10) / 10, None])
@pytest.mark.parametrize("fault", ["1.3 times the spread", "0.75 times the spread"])
def test_tails_that_a_coarse_forecast_does_not_show_are_not_blamed(rng, levels, fault):
    draw, word, _ = simulate.FAULTS[fault]
    members = {f"m{number}": rng.standard_normal((10, 1, 2000)) for number in range(5)}
    forecast = (
        fs.Ensemble(members=list(members))
        if levels is None
        else fs.Quantiles(values=ndtri(levels), levels=levels)
    )
    for group in simulate.diagnose_runs(forecast, y=draw(rng, (10, 1, 2000)), **members).groups:
        assert word in group.faults
        assert "tails too" not in group.hint
