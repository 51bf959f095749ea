"""Wald tests, of a vector of estimates and of a regression's coefficients."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, fdtrc

from fastscore.scoring.alignment import by_label
from fastscore.stats.cosines import overlaps, too_short, waves_of
from fastscore.stats.covariance import long_run_covariance
from fastscore.stats.inputs import Floats, as_columns, as_series, check_lengths, present_rows, refuse
from fastscore.stats.results import Result, Untestable, untested

# Columns this close to dependent, relative to their own size, differ by little more than rounding.
_SINGULAR = 1e-12
_MOST_LEVERAGE = 0.75


class RegressionResult(Result):
    """`coef` and its standard errors `se` start with the intercept."""

    coef: Floats
    se: Floats


def wald_statistic(difference: Floats, covariance: Floats) -> float:
    """d' V^-1 d, in whatever units the entries have."""
    variances = np.diag(covariance)
    if (variances > 0).all():
        scale = np.sqrt(variances)
        values, vectors = np.linalg.eigh(covariance / scale / scale[:, None])
        if values[0] > _SINGULAR:
            return float(np.sum((difference / scale @ vectors) ** 2 / values))
    raise Untestable("the estimated covariance is singular: the input is constant or repeats itself")


@by_label("y", columns=["x"])
def regression_wald(
    y: ArrayLike,
    x: ArrayLike,
    *,
    null: ArrayLike = 0.0,
    kernel: str = "bartlett",
    lags: int = 0,
    variance: float | None = None,
) -> RegressionResult:
    """Regress `y` on a constant and the columns of `x`, and test that the coefficients equal `null`.

    The covariance is the sandwich estimate with `kernel` and `lags`. If the null says that the errors are
    uncorrelated with a known `variance`, that is used instead, and holds its size in far shorter series.

    Args:
        y, x: a series in time order, and its regressors, with a row for each time.
        null: the coefficients under the null hypothesis, the constant first, or one number for all.

    Examples:
        >>> import fastscore as fs, numpy as np
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 200))
        >>> fs.stats.regression_wald(1 + 2 * x + noise, x, null=[1, 2]).coef.round(1)
        array([0.9, 1.9])
    """
    response, regressors = as_series("y", y), as_columns("x", x)
    check_lengths(y=response, x=regressors)
    refuse("y", response, np.isinf(response), "be finite")
    refuse("x", regressors, np.isinf(regressors), "be finite")
    terms = regressors.shape[1] + 1
    present = present_rows(response, regressors, at_least=terms + 2)
    n = np.count_nonzero(present)
    basis, to_coef, from_coef = _orthonormal_design(regressors[present])
    estimate = basis.T @ response[present]

    if variance is None:
        residuals = response[present] - basis @ estimate
        unit = np.abs(residuals).max()  # squares of the raw residuals could underflow
        if unit <= 64 * np.finfo(float).eps * np.abs(response[present]).max():
            raise Untestable("the regression fits exactly, which leaves no variance to test against")
        moments = np.full((len(response), terms), np.nan)
        moments[present] = basis * (residuals / unit)[:, None]
        covariance = n * long_run_covariance(moments, kernel=kernel, lags=lags, centred=False)
    else:
        unit, covariance = np.sqrt(variance), np.eye(terms)

    expected = from_coef @ np.broadcast_to(np.asarray(null, dtype=np.float64), terms)
    statistic = wald_statistic((estimate - expected) / unit, covariance)
    return RegressionResult(
        statistic=statistic,
        pvalue=chdtrc(terms, statistic),
        n=int(n),
        df=terms,
        lags=lags if variance is None else None,
        coef=to_coef @ estimate,
        se=np.hypot.reduce(unit * to_coef @ np.linalg.cholesky(covariance), axis=1),
    )


def cosine_wald(errors: Floats, regressors: Floats, horizon: int) -> Result:
    """Test that a constant and `regressors` do not predict `errors`: Hotelling's test on cosine waves."""
    terms = regressors.shape[1] + 1
    present = present_rows(errors, regressors, at_least=terms + 2)
    n, overlap = int(present.sum()), overlaps(present[None], horizon)
    if n <= 3 * overlap[0]:
        return untested(n, horizon, too_short(n, horizon))
    basis = _orthonormal_design(regressors[present])[0]
    scaled = errors[present] / np.abs(errors[present]).max()
    estimate = basis.T @ scaled
    # A fit follows a run of overlapping errors as it would a single one, which leaves residuals too small.
    leverage = np.minimum((overlap + 2) * np.sum(basis**2, axis=1), _MOST_LEVERAGE)
    moments = n * basis.T * ((scaled - basis @ estimate) / (1 - leverage))
    centred = moments - moments.mean(axis=1, keepdims=True)
    projections, used = waves_of(centred, overlap.repeat(terms), fewest=terms + 1)
    count = int(used.min())
    statistic = wald_statistic(estimate, projections[:, :count] @ projections[:, :count].T / count)
    left = count - terms + 1
    pvalue = fdtrc(terms, left, statistic * left / (terms * count))
    return Result(statistic=statistic, pvalue=pvalue, n=n, df=terms, horizon=horizon)


def _orthonormal_design(regressors: Floats) -> tuple[Floats, Floats, Floats]:
    """An orthonormal basis of (1, x), and the maps from its coordinates to coefficients and back.

    Centring first keeps a regressor with a large mean, such as a price level, from looking constant.
    """
    centre, spread = regressors.mean(axis=0), np.ptp(regressors, axis=0)
    if not spread.all():
        raise Untestable(f"regressor {np.argmin(spread)} is constant, and the intercept is already included")
    basis, triangle = np.linalg.qr(
        np.column_stack([np.ones(len(regressors)), (regressors - centre) / spread])
    )
    if np.abs(np.diag(triangle)).min() <= _SINGULAR * abs(triangle[0, 0]):
        raise Untestable("the regressors are collinear")
    standardize, restore = np.diag([1.0, *spread]), np.diag([1.0, *(1 / spread)])
    standardize[0, 1:], restore[0, 1:] = centre, -centre / spread
    return basis, restore @ np.linalg.inv(triangle), triangle @ standardize
