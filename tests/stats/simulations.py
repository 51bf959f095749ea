"""Seeded rejection rates at 5% of each test of one series."""

import numpy as np
from scipy.special import ndtr, ndtri

from fastscore import stats
from tests.verdict_simulations import errors


def series_pvalues(z, horizon, rng):
    """Every test of one series, under its defaults."""
    state = errors(rng, 1, z.shape, persistence=0.8)
    # The event is that z falls below a threshold which moves with the state.
    p = ndtr(0.8 * state)
    event = {"y": z < ndtri(p), "p": p, "horizon": horizon}
    given = {"z": z, "horizon": horizon}
    battery = stats.calibration_tests(**given)
    results = {
        "calibration_tests": battery,
        "pit_histogram": battery.tests.get("histogram") or stats.pit_histogram(**given),
        "kolmogorov_smirnov": stats.kolmogorov_smirnov(**given),
        "cramer_von_mises": stats.cramer_von_mises(**given),
        "anderson_darling": battery.tests.get("anderson_darling") or stats.anderson_darling(**given),
        "berkowitz": battery.tests.get("berkowitz") or stats.berkowitz(**given),
        "berkowitz_tail": stats.berkowitz_tail(**given),
        "correlogram": stats.correlogram(**given),
        "knueppel": stats.knueppel(**given),
        "kupiec": stats.kupiec(ndtr(z), horizon=horizon),
        "christoffersen": stats.christoffersen(ndtr(z), horizon=horizon),
        "by_regime": stats.by_regime(**given, regime=state > 0),
        "conditional_calibration, location": stats.conditional_calibration(**given, x=state),
        "conditional_calibration, scale": stats.conditional_calibration(**given, x=state, response="scale"),
        "conditional_calibration, hit": stats.conditional_calibration(**given, x=state, response="hit"),
        "seillier_dawid": stats.seillier_dawid(**event),
        "kernel_calibration": stats.kernel_calibration(**event),
    }
    return {name: result.pvalue for name, result in results.items()}


def rates(pvalues, runs):
    """The share of `runs` in which each of `pvalues(rng)` is below 0.05."""
    found = [pvalues(np.random.default_rng([2025, run])) for run in range(runs)]
    return {name: np.mean([each[name] < 0.05 for each in found]) for name in found[0]}


def sizes(horizon, runs):
    return rates(lambda rng: series_pvalues(errors(rng, horizon), horizon, rng), runs)
