"""The default tests of event forecasts. None draws: a binary outcome's randomized PIT is mostly noise."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fastscore.stats.calibration.batteries import Battery, battery_of, uneven_correlograms
from fastscore.stats.calibration.panels import too_short_a_panel
from fastscore.stats.calibration.rates import counted_rates, fewest_independent, joint_test, panel_rates
from fastscore.stats.events.dawid import seillier_dawid
from fastscore.stats.events.smoothing import quadratic_test
from fastscore.stats.inputs import Floats
from fastscore.stats.overlap import at_horizon
from fastscore.stats.results import Result, or_reason, untested

# A panel's rows are tested in the bands of probability between these.
BAND_EDGES = np.array([0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98])
# Below this sum of p (1 - p), a number of events is too far from normal for a chi-square.
_LEAST_VARIANCE = 5


def series_battery(y: Floats, p: Floats, horizon: int) -> Battery:
    """The tests of one outcome and probability at each time."""
    present = ~np.isnan(y)
    n, rate = int(present.sum()), np.nanmean(y, keepdims=True)
    overall = counted_rates(
        rate, rate, np.nanmean(p, keepdims=True), fewest_independent(present[None], horizon)
    )

    def chi_square(test: Callable[[], Result]) -> Result:
        if np.nansum(p * (1 - p)) >= _LEAST_VARIANCE * horizon or (np.abs(y - p) == 1).any():
            return or_reason(test, n, horizon)
        return untested(n, horizon, "too few rows or too rare an event for a chi-square test")

    tests = {
        "rate": joint_test(overall, n, horizon),
        "seillier_dawid": chi_square(partial(seillier_dawid, y, p, horizon=horizon)),
        "kernel_calibration": chi_square(partial(at_horizon, quadratic_test, horizon, y, p)),
        "correlogram": _correlogram(y, p, np.ones(len(y)), horizon),
    }
    return battery_of(tests, n, horizon)


def panel_battery(rates: Floats, expected: Floats, rows: Floats, horizon: int) -> Battery:
    """The tests of a panel, from the share of events and the mean probability at each time.

    The first row of each matrix is of all the panel's rows, and each other one of a band of probabilities.
    """
    n = int(np.count_nonzero(~np.isnan(rates[0])))
    reason = too_short_a_panel(n, horizon)

    def test(own: slice) -> Result:
        if reason:
            return untested(n, horizon, reason)
        return joint_test(panel_rates(rates[own], rates[own], expected[own], rows[own], horizon), n, horizon)

    tests = {"rate": test(slice(1))} | ({"bands": test(slice(1, None))} if len(rates) > 2 else {})
    tests["correlogram"] = _correlogram(rates[0], expected[0], rows[0], horizon)
    return battery_of(tests, n, horizon)


def _correlogram(rates: Floats, expected: Floats, rows: Floats, horizon: int) -> Result:
    # Until the event has happened a few times, the errors are just the probabilities, which persist.
    if min(np.nansum(rates * rows), np.nansum((1 - rates) * rows)) < _LEAST_VARIANCE * horizon:
        n = int(np.count_nonzero(~np.isnan(rates)))
        return untested(n, horizon, "one of the two outcomes is too rare to be seen to cluster")
    return uneven_correlograms({1: (rates - expected)[None]}, horizon)[0]
