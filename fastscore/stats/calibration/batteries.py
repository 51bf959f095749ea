"""The tests that are run by default. Each row of a matrix is a group, and all have equally many times."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtr, chdtrc, ndtr

from fastscore.stats.calibration.correlograms import centred_powers, correlograms_of
from fastscore.stats.calibration.histograms import pearson_rows, row_counts
from fastscore.stats.calibration.likelihood_ratios import berkowitz_rows
from fastscore.stats.calibration.panels import component_tests
from fastscore.stats.calibration.pits import as_normal_scores, as_pits
from fastscore.stats.calibration.uniformity import anderson_darling_rows
from fastscore.stats.cosines import overlaps
from fastscore.stats.inputs import Floats, present_rows, whole_number
from fastscore.stats.overlap import CombinedResult, joint_fields, over_rows
from fastscore.stats.results import Result, untested


class Battery(CombinedResult):
    """The joint p-value of `parts`, the `tests` that could be run. `result[name]` picks a test."""

    tests: Mapping[str, Result]

    def __getitem__(self, name: str) -> Result:
        return self.tests[name]


def calibration_tests(
    pit: ArrayLike | None = None, *, z: ArrayLike | None = None, horizon: int, bins: int = 10
) -> Battery:
    """The default tests of one series of forecasts.

    One step ahead they are Pearson's on the histogram, Anderson-Darling, Berkowitz and the correlograms.
    Further ahead they test the normal scores' mean and mean square, and run Anderson-Darling and the
    correlograms on sub-series.

    Args:
        pit, z: the PITs in time order, or in their place the normal scores.
        horizon: how many time steps ahead the forecasts look.
        bins: the number of equal bins in the histogram.

    Examples:
        >>> import fastscore as fs, numpy as np
        >>> z = np.random.default_rng(0).normal(size=200)
        >>> list(fs.stats.calibration_tests(z=z, horizon=1).tests)
        ['histogram', 'anderson_darling', 'berkowitz', 'correlogram']
    """
    horizon, bins = whole_number("horizon", horizon), whole_number("bins", bins, at_least=2)
    pit, z = as_pits(pit, z), as_normal_scores(pit, z)
    present_rows(pit)
    return series_batteries(pit[None], z[None], horizon, bins)[0]


def series_batteries(pit: Floats, z: Floats, horizon: int, bins: int) -> list[Battery]:
    """`calibration_tests` of each row."""
    present = ~np.isnan(z)
    n = int(present[0].sum())
    if horizon == 1:
        values = pit[present].reshape(-1, n)
        counts = row_counts(values, values, bins)
        tests = {
            "histogram": over_rows(lambda _: pearson_rows(counts, n), 1, z, n),
            "anderson_darling": over_rows(anderson_darling_rows, 1, z, n),
            "berkowitz": over_rows(berkowitz_rows, 1, z, n),
        }
    else:
        tests = _moment_tests(z, horizon) | {"subseries": over_rows(anderson_darling_rows, horizon, z, n)}
    tests["correlogram"] = correlograms_of(centred_powers(pit), horizon=horizon, corrected=True)
    return _batteries(tests, n, horizon)


def _moment_tests(z: Floats, horizon: int) -> dict[str, list[Result]]:
    present = ~np.isnan(z)
    n = int(present[0].sum())
    # An outcome that was ruled out is the spread's to reject.
    mean, square = np.nanmean(np.where(np.isinf(z), 0.0, z), axis=1), np.nanmean(z * z, axis=1)
    return moment_tests((mean, mean), (square, square), n, overlaps(present, horizon), horizon)


def moment_tests(
    means: tuple[Floats, Floats], squares: tuple[Floats, Floats], n: int, overlap: Floats, horizon: int
) -> dict[str, list[Result]]:
    """Test that overlapping normal scores have mean 0 and mean square 1. Each is given as (least, most).

    Their dependence is taken to be that of sums of `overlap` equal shocks, which gives the mean its greatest
    possible variance. An estimate of it would grow with the very faults that the tests look for.
    """
    if n <= horizon:
        reason = f"too few rows: a horizon of {horizon} needs more than the {n} times found"
        return dict.fromkeys(("bias", "spread"), [untested(n, horizon, reason)] * len(overlap))
    df = n * 3 * overlap / (2 * overlap**2 + 1)
    mean, square = np.clip(0.0, *means) * np.sqrt(n / overlap), np.clip(1.0, *squares) * df
    found = {
        "bias": (mean, 2 * ndtr(-np.abs(mean))),
        "spread": (square, 2 * np.minimum(chdtr(df, square), chdtrc(df, square))),
    }
    return {
        name: [Result(statistic=s, pvalue=p, n=n, horizon=horizon) for s, p in np.transpose(pair).tolist()]
        for name, pair in found.items()
    }


def panel_batteries(components: Mapping[str, Floats], rows: Floats, horizon: int) -> list[Battery]:
    """The default tests from each component's mean at each time, over an effective number of `rows`."""
    tests = {name: component_tests(name, means, rows, horizon) for name, means in components.items()}
    tests["correlogram"] = uneven_correlograms({1: components["bias"], 2: components["spread"]}, horizon)
    return _batteries(tests, int(np.count_nonzero(~np.isnan(rows[0]))), horizon)


def uneven_correlograms(series: Mapping[int, Floats], horizon: int) -> list[Result]:
    """For series whose variance changes: with the rows at each time, or with an event's probability."""
    times = int(np.count_nonzero(~np.isnan(series[1][0])))
    return correlograms_of(
        series, lags=min(10, max(1, times // (20 * horizon))), horizon=horizon, robust=True
    )


def _batteries(tests: Mapping[str, Sequence[Result]], n: int, horizon: int) -> list[Battery]:
    rows = zip(*tests.values(), strict=True)
    return [battery_of(dict(zip(tests, results, strict=True)), n, horizon) for results in rows]


def battery_of(tests: Mapping[str, Result], n: int, horizon: int) -> Battery:
    parts = [test for test in tests.values() if not math.isnan(test.pvalue)] or list(tests.values())
    return Battery(**joint_fields(parts, n=n, horizon=horizon, df=None, lags=None, bins=None), tests=tests)
