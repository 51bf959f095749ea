import functools
import numbers
from typing import Any

import numpy as np

from fastscore.compilation import float64, inline, kernel, outline, reads, writes
from fastscore.compilation.lanes import (
    WIDTH,
    Lanes,
    Mask,
    all_lanes,
    any_lane,
    fma,
    minimum,
    polynomial,
    splat,
    sqrt,
    where,
)
from fastscore.compilation.memory import load, store
from fastscore.families.areas.clipping import clippable_symmetric
from fastscore.families.areas.shapes import STUDENT
from fastscore.families.domains import FINITE, LARGEST, NON_NEGATIVE, POSITIVE_OR_INFINITE
from fastscore.families.forecast import Forecast, Model
from fastscore.families.formulas import Rule, term
from fastscore.families.location_scale import LOCATION_SCALE, log_distance
from fastscore.families.parameters import Values, parameter
from fastscore.families.shortfall import of_symmetric
from fastscore.special.coefficients import NEAR_CAUCHY_P, NEAR_CAUCHY_Q
from fastscore.special.elementary import (
    INF,
    LOG_2,
    NAN,
    exp,
    expm1,
    log,
    log1p,
    log1p_unchecked,
    softplus,
)
from fastscore.special.piecewise import NODES, REACH, interpolate, look_up
from fastscore.special.student import (
    LARGEST_Q,
    NORMAL_DF,
    gamma_ratio,
    inverse_squared_gamma_ratio,
    squared_gamma_ratio,
    t_power,
    t_quantile,
    t_scaled_tail,
    t_tail_mean,
)


@inline
def scale_from_std(df: Lanes, std: Lanes) -> Lanes:
    return std * sqrt(where(df < INF, (df - 2.0) / df, 1.0))


@inline
def has_variance(df: Lanes) -> Mask:
    return df > 2.0


@inline
def capped_df(df: Lanes) -> Lanes:
    return minimum(NORMAL_DF, df)


@outline
def _far_reach(y: Lanes, loc: Lanes, scale: Lanes, df: Lanes) -> tuple[Lanes, Lanes]:
    log_q = where(scale == 0.0, INF, 2.0 * log_distance(y, loc, scale) - log(df))
    return minimum(LARGEST_Q, exp(log_q)), softplus(log_q)


@inline
def reach(y: Lanes, loc: Lanes, scale: Lanes, z: Lanes, capped_df: Lanes) -> tuple[Lanes, Lanes]:
    """q = z^2/df and w = log(1 + q). Heavy tails still hold mass where q, or even z, overflows."""
    q = z * (z * (1.0 / capped_df))
    w = log1p_unchecked(q)
    if all_lanes(q < LARGEST_Q):
        return q, w
    far_q, far_w = _far_reach(y, loc, scale, capped_df)
    return where(q < LARGEST_Q, q, far_q), where(q < LARGEST_Q, w, far_w)


@inline
def power(capped_df: Lanes, reach: tuple[Lanes, Lanes]) -> Lanes:
    return t_power(capped_df, reach[1])


@inline
def scaled_tail(capped_df: Lanes, reach: tuple[Lanes, Lanes]) -> Lanes:
    return t_scaled_tail(capped_df, reach[0], reach[1])


@inline
def cdf(z: Lanes, power: Lanes, scaled_tail: Lanes) -> Lanes:
    return where(z > 0.0, 1.0 - power * scaled_tail, power * scaled_tail)


@outline
def _near_normal_log_power(z: Lanes, df: Lanes, w: Lanes) -> Lanes:
    ratio = abs(z) / sqrt(df)
    q = ratio * ratio
    moderate = -0.5 * z * (z * where(q > 1e-17, log1p(q) / q, 1.0))
    return where(q < LARGEST_Q, moderate, where(df < INF, -0.5 * df * (w - log(df / NORMAL_DF)), -INF))


@inline
def log_power(z: Lanes, df: Lanes, reach: tuple[Lanes, Lanes]) -> Lanes:
    """log (1 + q)^(-df/2), which feels the true df far out, however large it is."""
    result = df * reach[1] * -0.5
    if any_lane(df > NORMAL_DF):
        result = where(df > NORMAL_DF, _near_normal_log_power(z, df, reach[1]), result)
    return result


@inline
def standard_logpdf(capped_df: Lanes, reach: tuple[Lanes, Lanes], log_power: Lanes) -> Lanes:
    log_peak = fma(0.5, log(capped_df * squared_gamma_ratio(0.5 * capped_df)), -LOG_2)
    return fma(-0.5, reach[1], log_power) + log_peak


@inline
def _log_side(beyond: Mask, power: Lanes, log_power: Lanes, scaled_tail: Lanes) -> Lanes:
    return where(beyond, log_power + log(scaled_tail), log1p(-power * scaled_tail))


@inline
def _below(z: Lanes) -> Mask:
    return z <= 0.0


@inline
def _above(z: Lanes) -> Mask:
    return z > 0.0


@outline
def _near_cauchy(excess: Lanes, w: Lanes) -> Lanes:
    """The bracket of the CRPS over df - 1. Both of its terms tend to 1, so each is taken less 1."""
    slope = polynomial(excess, NEAR_CAUCHY_P) / polynomial(excess, NEAR_CAUCHY_Q)
    return where(excess == 0.0, -0.5 * w - slope, (expm1(-0.5 * excess * w) - expm1(excess * slope)) / excess)


@inline
def standard_excess(
    z: Lanes, capped_df: Lanes, reach: tuple[Lanes, Lanes], power: Lanes, scaled_tail: Lanes
) -> Lanes:
    """The bracket is taken times sqrt(df)/(df - 1), in the form with the fewest divisions and roots."""
    df, (q, w) = capped_df, reach
    peak = df * gamma_ratio(0.5 * df)  # 2 f(0) sqrt(df)
    betas = 0.5 * peak * sqrt(df * inverse_squared_gamma_ratio(df - 0.5))
    density = power * sqrt(minimum(LARGEST, fma(df, q, df)))  # where that overflows, the power is 0
    bracket = fma(df - 0.5, density, -betas) * (1.0 / ((df - 0.5) * (df - 1.0)))
    near_cauchy = abs(df - 1.0) < 0.25
    if any_lane(near_cauchy):
        bracket = where(near_cauchy, sqrt(df) * _near_cauchy(df - 1.0, w), bracket)
    return fma(peak, bracket, -2.0 * (abs(z) * (power * scaled_tail)))


@inline
def crps(df: Lanes, scale: Lanes, finite_crps: Lanes) -> Lanes:
    return where((df <= 0.5) & (scale > 0.0), INF, finite_crps)


@inline
def standard_quantile(capped_df: Lanes, level: Lanes) -> Lanes:
    return t_quantile(capped_df, level)


@inline
def mean(df: Lanes, loc: Lanes, scale: Lanes) -> Lanes:
    return where((df > 1.0) | (scale == 0.0), loc, NAN)


@inline
def standard_variance(df: Lanes) -> Lanes:
    return where(df > 2.0, 1.0 + 2.0 / (df - 2.0), where(df > 1.0, INF, NAN))


@outline
def _excess(z: Lanes, df: Lanes) -> Lanes:
    terms = reach(z, splat(0.0), splat(1.0), z, df)
    return standard_excess(z, df, terms, power(df, terms), scaled_tail(df, terms))


@kernel(float64, reads(float64), writes(float64))
def _tabulate(df: float, points: Any, values: Any) -> None:
    for row in range(0, len(points), WIDTH):
        first = min(row, len(points) - WIDTH)
        store(values, first, _excess(load(points, first), capped_df(splat(df))))


@functools.lru_cache(maxsize=64)
def _excess_table(df: float) -> Any:
    values = np.empty_like(NODES)
    _tabulate(df, NODES, values)
    return interpolate(values)


@inline
def _excess_by_table(z: Lanes, capped_df: Lanes, excess_table: Any) -> Lanes:
    near, excess = ~(abs(z) > REACH), look_up(excess_table, z)
    return excess if all_lanes(near) else where(near, excess, _excess(z, capped_df))


STUDENT_T = LOCATION_SCALE.extended(
    *(capped_df, reach, power, log_power, scaled_tail),
    *(standard_excess, standard_logpdf, standard_quantile, standard_variance, crps, cdf, mean),
    scale=scale_from_std,
    finite_crps=LOCATION_SCALE.named["crps"],
    log_cdf=term(_log_side, beyond=_below),
    log_sf=term(_log_side, beyond=_above),
    standard_shortfall=of_symmetric,
    tail_mean=term(t_tail_mean, df="capped_df", z="standard_quantile"),
    rules=[Rule(has_variance, "std= needs df above 2", shows=("df",), needed_by="scale")],
)


class StudentT(Forecast):
    """Student's t with `df` degrees of freedom: loc + scale T. Give `scale`, or the standard deviation `std`.

    With z = (y - loc)/scale, and F and f the CDF and density of T (Jordan, Krueger and Lerch 2019),

        CRPS/scale = z (2 F(z) - 1) + 2 f(0) df/(df - 1) [(1 + z^2/df)^((1 - df)/2) - R],
        R = B(1/2, df - 1/2)/B(1/2, df/2).

    This continues through df = 1 to every df > 1/2, which is where the CRPS is finite.

    Args:
        df: the degrees of freedom. Infinity gives the normal.
        loc: the median.
        scale: the factor of T.
        std: in place of `scale`, the standard deviation `scale` sqrt(df/(df - 2)), as GARCH models give it.

    Examples:
        >>> import fastscore as fs
        >>> fs.StudentT(df=4, loc=0, scale=[1, 2]).variance().round(2)
        array([2., 8.])
    """

    df: Values = parameter(POSITIVE_OR_INFINITE, hoisted=True)
    loc: Values = parameter(FINITE)
    scale: Values = parameter(NON_NEGATIVE, default=None)
    std: Values = parameter(NON_NEGATIVE, default=None)

    one_of = ("scale", "std")
    formulas = clippable_symmetric(STUDENT_T, STUDENT, df="df")
    _one_df = formulas.extended(standard_excess=_excess_by_table)

    def model(self) -> Model:
        if not (isinstance(self.df, numbers.Real) and float(self.df) > 0.6):
            return super().model()
        table = functools.partial(_excess_table, float(self.df))
        return Model(self._one_df, {**self.arguments(), "excess_table": (None, table)})
