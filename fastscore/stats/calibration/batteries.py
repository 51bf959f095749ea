"""The tests that are run by default, for one series and for a panel."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from fastscore.stats.calibration.correlograms import correlogram, correlogram_of
from fastscore.stats.calibration.dependent import knueppel
from fastscore.stats.calibration.histograms import pearson
from fastscore.stats.calibration.likelihood_ratios import berkowitz
from fastscore.stats.calibration.panels import component_test
from fastscore.stats.calibration.pits import as_normal_scores, as_pits
from fastscore.stats.calibration.uniformity import anderson_darling, subseries
from fastscore.stats.inputs import Floats, present_rows, whole_number
from fastscore.stats.overlap import CombinedResult, bonferroni
from fastscore.stats.results import Result, common_fields, or_reason


class Battery(CombinedResult):
    """The joint p-value of `parts`. `result[name]` picks one of `tests`.

    Beyond one step the correlogram is among the `tests` but not the `parts`: dependence that outlasts the
    overlap shows unused information, which is another question than calibration.
    """

    tests: Mapping[str, Result]

    def __getitem__(self, name: str) -> Result:
        return self.tests[name]


def calibration_tests(
    pit: ArrayLike | None = None, *, z: ArrayLike | None = None, horizon: int, bins: int = 10
) -> Battery:
    """The default tests of one series of forecasts.

    One step ahead they are Pearson's on the histogram, Anderson-Darling, Berkowitz and the correlograms.
    Further ahead they are Kolmogorov-Smirnov on sub-series and Knueppel's on two moments.
    """
    horizon, bins = whole_number("horizon", horizon), whole_number("bins", bins, at_least=2)
    pit, z = as_pits(pit, z), as_normal_scores(pit, z)
    tests: dict[str, Callable[[], Result]]
    if horizon == 1:
        tests = {
            "histogram": partial(pearson, pit, pit, bins, horizon),
            "anderson_darling": partial(anderson_darling, z=z),
            "berkowitz": partial(berkowitz, z=z),
        }
    else:
        tests = {
            "subseries": partial(subseries, pit, horizon=horizon),
            "knueppel": partial(knueppel, pit, horizon=horizon),
        }
    tests["correlogram"] = partial(correlogram, pit, horizon=horizon)
    return _run(tests, int(present_rows(pit).sum()), horizon)


def panel_tests(components: Mapping[str, Floats], rows: Floats, horizon: int) -> Battery:
    """The default tests from each component's mean at each time, over an effective number of `rows`."""
    tests: dict[str, Callable[[], Result]] = {
        name: partial(component_test, name, means, rows, horizon) for name, means in components.items()
    }
    times = int(np.count_nonzero(~np.isnan(rows)))
    # Times differ in their number of rows, and so in the variance of their means.
    by_degree = {1: components["bias"], 2: components["spread"]}
    tests["correlogram"] = partial(
        correlogram_of,
        by_degree,
        lags=min(10, max(1, times // (20 * horizon))),
        level=0.95,
        horizon=horizon,
        robust=True,
    )
    return _run(tests, times, horizon)


def _run(tests: Mapping[str, Callable[[], Result]], n: int, horizon: int) -> Battery:
    results = {name: or_reason(test, n, horizon) for name, test in tests.items()}
    joined = [result for name, result in results.items() if horizon == 1 or name != "correlogram"]
    parts = tuple(result for result in joined if not np.isnan(result.pvalue)) or tuple(joined)
    joint = common_fields(bonferroni(parts, n=n, horizon=horizon), df=None, lags=None, bins=None)
    return Battery(**joint, parts=parts, tests=results)
