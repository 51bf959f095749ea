"""Each default holds its size, at most 8% at a nominal 5%, and has power."""

import pytest
from scipy.special import ndtr

from fastscore import stats
from tests.stats import simulations
from tests.stats.simulations import rates
from tests.verdict_simulations import errors, panel_errors


@pytest.mark.parametrize(("horizon", "runs"), [(1, 800), (4, 250)])
def test_every_test_of_a_series_holds_its_size(horizon, runs):
    sizes = simulations.sizes(horizon, runs)
    assert {name: size for name, size in sizes.items() if not 0 < size <= 0.08} == {}


def test_assuming_independence_would_not_hold_the_size():
    def pvalues(rng):
        return {
            "overlap": stats.anderson_darling(z=errors(rng, 4)).pvalue,
            "panel": stats.anderson_darling(z=panel_errors(rng, 1).ravel()).pvalue,
        }

    assert min(rates(pvalues, 100).values()) > 0.25


def test_conditional_and_event_tests_have_power():
    def pvalues(rng):
        state, z = rng.standard_normal((2, 250))
        overconfident = {"y": z < 0.5 * state, "p": ndtr(state)}
        return {
            "location": stats.conditional_calibration(z=z + 0.3 * state, x=state).pvalue,
            "scale": stats.conditional_calibration(z=z * 1.3**state, x=state, response="scale").pvalue,
            "regime": stats.by_regime(z=z + 0.5 * (state > 0) - 0.5 * (state < 0), regime=state > 0).pvalue,
            "dawid": stats.seillier_dawid(**overconfident).pvalue,
            "kernel": stats.kernel_calibration(**overconfident).pvalue,
            "kupiec": stats.kupiec(ndtr(1.5 * z)).pvalue,
            "christoffersen": stats.christoffersen(ndtr(errors(rng, 12))).pvalue,
            "tail": stats.berkowitz_tail(z=1.5 * z).pvalue,
        }

    assert {name: power for name, power in rates(pvalues, 30).items() if power < 0.8} == {}
