"""Calibration given what was known at the forecast's origin: opposite errors cancel in a pooled histogram."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastscore.scoring.alignment import by_label
from fastscore.stats.calibration.coverage import as_hits
from fastscore.stats.calibration.pits import (
    as_given,
    as_normal_scores,
    as_pits,
    impossible_outcomes,
    run_test,
)
from fastscore.stats.calibration.uniformity import anderson_darling
from fastscore.stats.inputs import (
    Floats,
    as_columns,
    check_choice,
    check_lengths,
    present_rows,
    refuse,
    whole_number,
)
from fastscore.stats.labels import ranked_labels
from fastscore.stats.overlap import CombinedResult, at_horizon, bonferroni
from fastscore.stats.regression import RegressionResult, regression_wald
from fastscore.stats.results import Result, Untestable, common_fields, or_reason

_MOST_REGIMES = 1000


class RegimeResult(CombinedResult):
    """`parts` holds the test of each of `regimes`; `result[regime]` picks one."""

    regimes: tuple[Any, ...]

    def __getitem__(self, regime: Any) -> Result:
        return dict(zip(self.regimes, self.parts, strict=True))[regime]


@by_label("pit", "z", "regime")
def by_regime(
    pit: ArrayLike | None = None,
    *,
    z: ArrayLike | None = None,
    regime: Any,
    test: Callable[..., Result] = anderson_darling,
    horizon: int = 1,
) -> RegimeResult:
    """Run `test` on the rows of each `regime`, a label known at the origin, and combine the p-values.

    The rows of other regimes are gaps to it, and so are rows without a label. `test` is called with `pit=`
    or `z=`, whichever was given, and with `horizon`; if it takes none, it runs on sub-series.

    Args:
        pit, z: the PITs in time order, or in their place the normal scores.
        horizon: how many time steps ahead the forecasts look.

    Examples:
        >>> import fastscore as fs, numpy as np
        >>> z = np.random.default_rng(0).normal(size=200)
        >>> boom = np.arange(200) % 2 == 0
        >>> print(f"{fs.stats.by_regime(z=z + np.where(boom, 0.3, -0.3), regime=boom).pvalue:.3f}")
        0.055
    """
    name, values = as_given(pit, z)
    regimes, places = ranked_labels("regime", regime)
    if len(regimes) > _MOST_REGIMES:
        raise ValueError(f"regime has over {_MOST_REGIMES} values: bin it, or use conditional_calibration")
    check_lengths(**{name: values}, regime=places)
    if not regimes:
        raise Untestable("every regime label is missing")

    parts = []
    for place in range(len(regimes)):
        own = np.where(places == place, values, np.nan)
        run = partial(run_test, test, name, own, horizon)
        parts.append(or_reason(run, int(np.count_nonzero(~np.isnan(own))), horizon))
    combined = bonferroni(parts, n=sum(part.n for part in parts), horizon=horizon)
    return RegimeResult(**common_fields(combined), parts=tuple(parts), regimes=tuple(regimes))


@by_label("pit", "z", columns=["x"])
def conditional_calibration(
    pit: ArrayLike | None = None,
    *,
    z: ArrayLike | None = None,
    x: ArrayLike,
    response: str = "location",
    alpha: float = 0.05,
    tail: str = "left",
    horizon: int = 1,
    lags: int | None = None,
) -> RegressionResult | CombinedResult:
    """Regress a function of the PIT on a constant and the columns of `x`, and test that all terms are 0.

    `response` is "location" (z), "scale" (z^2 - 1), "pit" (PIT - 1/2) or "hit" (a hit in the `tail`, less
    `alpha`). `x` must be known at the origin: lag PITs by `horizon` or more.

    An ideal forecast gives the response a known variance, and the test uses it, on sub-series if `horizon` is
    above 1. With `lags` it estimates a Bartlett long-run variance instead, which needs far more rows.

    Args:
        pit, z: the PITs in time order, or in their place the normal scores.
        horizon: how many time steps ahead the forecasts look.

    Examples:
        >>> import fastscore as fs, numpy as np
        >>> z = np.random.default_rng(0).normal(size=200)
        >>> test = fs.stats.conditional_calibration(z=z[1:], x=z[:-1] ** 2, response="scale")
        >>> print(f"{test.pvalue:.3f}")
        0.727
    """
    check_choice("response", response, ("location", "scale", "pit", "hit"))
    if response == "hit":
        y, variance = as_hits(pit, z, None, alpha, tail) - alpha, alpha * (1 - alpha)
    elif response == "pit":
        y, variance = as_pits(pit, z) - 0.5, 1 / 12
    else:
        scores = as_normal_scores(pit, z)
        if note := impossible_outcomes(scores):
            raise Untestable(f"{note}; response='pit' takes such rows")
        y, variance = (scores, 1.0) if response == "location" else (scores**2 - 1, 2.0)
    regressors = as_columns("x", x)
    check_lengths(pit=y, x=regressors)
    refuse("x", regressors, np.isinf(regressors), "be finite")

    def test(y: Floats, x: Floats) -> RegressionResult:
        if horizon != 1:
            # Within a sub-series, a seasonal dummy only repeats the intercept.
            present = present_rows(y, x)
            y, x = y[present], x[present][:, np.ptp(x[present], axis=0) != 0]
        # A few hits too many are far from normal, and their own variance allows for that.
        seen = np.mean(y[present_rows(y, x)] ** 2) if response == "hit" else 0.0
        return regression_wald(y, x, variance=max(variance, float(seen)))

    if lags is None:
        return at_horizon(test, horizon, y, regressors)
    return replace(regression_wald(y, regressors, lags=lags), horizon=whole_number("horizon", horizon))
