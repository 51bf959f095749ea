"""Tests that nothing known at a forecast's origin predicts its error, or which forecast will win."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from fastscore.scoring.alignment import by_label
from fastscore.stats.comparison.losses import IDENTICAL, degeneracy, paired, unit_of
from fastscore.stats.comparison.means import count_times
from fastscore.stats.covariance import long_run_covariance
from fastscore.stats.inputs import (
    Floats,
    as_columns,
    as_series,
    check_lengths,
    lagged,
    present_rows,
    refuse,
    whole_number,
)
from fastscore.stats.regression import RegressionResult, cosine_wald, regression_wald, wald_statistic
from fastscore.stats.results import Result


@by_label("loss_a", "loss_b", columns=["instruments"])
def giacomini_white(
    loss_a: ArrayLike,
    loss_b: ArrayLike,
    *,
    horizon: int = 1,
    instruments: ArrayLike | None = None,
    lags: int | None = None,
    kernel: str = "bartlett",
) -> Result:
    """Test that a constant and the `instruments` do not predict loss_a - loss_b (Giacomini and White 2006).

    `instruments` has one row per time, known at that forecast's origin; the default is the difference
    `horizon` steps earlier. A rejection does not say which forecast wins.

    Above a horizon of 1 the test takes its covariance from cosine waves, as `diebold_mariano` does. Giving
    `lags` selects the textbook test on a long-run covariance, which rejects too often in a few hundred rows.

    Args:
        loss_a, loss_b: the two models' losses, in time order.
        horizon: how many time steps ahead the forecasts look.
        kernel: the weights of the long-run covariance, if `lags` is given.

    Examples:
        >>> import fastscore as fs, numpy as np
        >>> y = np.random.default_rng(0).normal(size=200)
        >>> a, b = y**2, (y - 0.5) ** 2
        >>> print(f"{fs.stats.giacomini_white(a, b).pvalue:.3f}")
        0.003
    """
    horizon = whole_number("horizon", horizon)
    _check_kernel(kernel, lags)
    a, b = paired(loss_a, loss_b)
    n = count_times(a, horizon)
    if reason := degeneracy(a, b):
        statistic, pvalue = (0.0, 1.0) if reason == IDENTICAL else (math.nan, math.nan)
        return Result(statistic=statistic, pvalue=pvalue, n=n, horizon=horizon, note=reason)

    difference = a - b
    known = lagged(difference, horizon) if instruments is None else instruments
    known = as_columns("instruments", known)
    check_lengths(loss_a=a, instruments=known)
    refuse("instruments", known, np.isinf(known), "be finite")
    if lags is not None:
        return replace(_orthogonality(difference, known, kernel=kernel, lags=lags), horizon=horizon)
    if horizon == 1:
        return _orthogonality(difference, known)
    return cosine_wald(difference, _varying(known, difference), horizon)


@by_label("y", "forecast")
def mincer_zarnowitz(
    y: ArrayLike, forecast: ArrayLike, *, horizon: int = 1, lags: int | None = None, kernel: str = "bartlett"
) -> RegressionResult:
    """Regress `y` on a point forecast, and test for intercept 0 and slope 1 (Mincer and Zarnowitz 1969).

    The test takes its covariance from cosine waves, as `diebold_mariano` does, and `se` is from Bartlett
    weights on 2 * `horizon` lags, or none at one step. Giving `lags` selects the textbook Wald test, which
    rejects too often in short series: `lags=0` at one step.

    Args:
        y, forecast: the outcomes and their point forecasts, in time order.
        horizon: how many time steps ahead the forecasts look.
        kernel: the weights of the long-run covariance, if `lags` is given.

    Examples:
        >>> import fastscore as fs, numpy as np
        >>> signal, noise = np.random.default_rng(0).normal(size=(2, 200))
        >>> fs.stats.mincer_zarnowitz(signal + noise, 2 * signal).coef.round(2)
        array([-0.09,  0.47])
    """
    horizon = whole_number("horizon", horizon)
    _check_kernel(kernel, lags)
    outcome, point = as_series("y", y), as_series("forecast", forecast)
    check_lengths(y=outcome, forecast=point)
    refuse("forecast", point, np.isinf(point), "be finite")
    count_times(outcome - point, horizon)
    default_lags = 0 if horizon == 1 else 2 * horizon
    fit = regression_wald(
        outcome, point, null=(0, 1), kernel=kernel, lags=default_lags if lags is None else lags
    )
    if lags is not None:
        return replace(fit, horizon=horizon)
    test = cosine_wald(outcome - point, point[:, None], horizon)
    return replace(fit, statistic=test.statistic, pvalue=test.pvalue, horizon=horizon, note=test.note)


def _check_kernel(kernel: str, lags: int | None) -> None:
    if kernel != "bartlett" and lags is None:
        raise ValueError(f"kernel={kernel!r} needs lags=, which selects the test on a long-run covariance")


def _varying(instruments: Floats, errors: Floats) -> Floats:
    """A constant instrument repeats the intercept, and is left out."""
    present = present_rows(errors, instruments, at_least=instruments.shape[1] + 3)
    return instruments[:, np.ptp(instruments[present], axis=0) > 0]


def _orthogonality(errors: Floats, instruments: Floats, *, kernel: str = "bartlett", lags: int = 0) -> Result:
    """Test that E[(1, instruments) * error] = 0.

    Without lags the covariance is taken about the null's zero mean, which holds the size in short series
    where a regression's Wald test does not. The statistic does not depend on the instruments' origin or
    units, so they are standardized for accuracy.
    """
    present, varying = present_rows(errors, instruments), _varying(instruments, errors)
    n = int(present.sum())
    standardized = (varying - varying[present].mean(axis=0)) / np.ptp(varying[present], axis=0)
    constant = np.where(present, 1.0, np.nan)
    moments = np.column_stack([constant, standardized]) * (errors / unit_of(errors))[:, None]
    covariance = long_run_covariance(moments, kernel=kernel, lags=lags, centred=lags > 0)
    statistic = wald_statistic(moments[present].mean(axis=0), covariance / n)
    df = moments.shape[1]
    return Result(statistic=statistic, pvalue=chdtrc(df, statistic), n=n, df=df, lags=lags)
