import functools

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, Mask, where
from fastscore.families.areas.clipping import CLIPPED, with_twcrps
from fastscore.families.areas.frame import clipped
from fastscore.families.bounded.bounds import LOWER, UPPER, check_base
from fastscore.families.continuous import GED, GEV, Gamma, Logistic, SkewedT
from fastscore.families.core import Normal, StudentT
from fastscore.families.forecast import Forecast, Model
from fastscore.families.formulas import Formulas, Rule, term
from fastscore.families.parameters import Values, parameter, setting
from fastscore.special.elementary import INF


@inline
def in_order(lower: Lanes, upper: Lanes) -> Mask:
    return lower <= upper


@inline
def logpdf(y: Lanes, lower: Lanes, upper: Lanes, inside: Lanes, at_lower: Lanes, at_upper: Lanes) -> Lanes:
    at_bound = where(lower == upper, 0.0, where(y == lower, at_lower, at_upper))
    return where((y == lower) | (y == upper), at_bound, where((lower < y) & (y < upper), inside, -INF))


@inline
def _from_right(y: Lanes, lower: Lanes, upper: Lanes, below: Lanes, inside: Lanes, above: Lanes) -> Lanes:
    return where(y < lower, below, where(y >= upper, above, inside))


@inline
def _from_left(y: Lanes, lower: Lanes, upper: Lanes, below: Lanes, inside: Lanes, above: Lanes) -> Lanes:
    return where(y <= lower, below, where(y > upper, above, inside))


@functools.cache
def _formulas(base: Formulas) -> Formulas:
    limits = {"cdf": (0.0, 1.0), "log_cdf": (-INF, 0.0), "log_sf": (0.0, -INF)}
    probabilities = {
        name + suffix: term(step, below=below, inside=term(name + suffix, within=base), above=above)
        for name, (below, above) in limits.items()
        for suffix, step in (("", _from_right), ("_left", _from_left))
    }
    bounds = {"lower": "lower", "upper": "upper"}
    moments = {name: term(f"clipped_{name}", base, **bounds) for name in CLIPPED}
    formulas = Formulas(
        lower=-INF,
        upper=INF,
        clipped_crps=term("clipped_crps", within=base),
        logpdf=term(
            logpdf,
            inside=term("logpdf", within=base),
            at_lower=term("log_cdf", within=base),
            at_upper=term("log_sf_left", within=base),
        ),
        quantile=term(clipped, x=term("quantile", within=base)),
        rules=[Rule(in_order, "lower must not be above upper", shows=("lower", "upper"))],
        **(probabilities | moments | {"shortfall": term(moments["shortfall"], quantile="quantile")}),
    )
    return with_twcrps(formulas, **bounds)


class Censored(Forecast):
    """A `base` whose probability beyond each bound becomes an atom there.

    The base is a Normal, Logistic, StudentT, SkewedT, GED, Gamma or GEV, and a bound may be left out. At a
    bound the log score is that of the atom's mass. With F the CDF of the base and y between the bounds
    (Jordan, Krueger and Lerch 2019),

        CRPS = integral from lower to y of F^2 + integral from y to upper of (1 - F)^2.

    Args:
        base: the forecast before the bounds apply.
        lower, upper: the bounds. Use an infinite one for a row that has none.

    Examples:
        >>> import fastscore as fs
        >>> rain = fs.Censored(base=fs.Normal(loc=[0, 1], scale=1), lower=0)
        >>> rain.cdf(0).round(3)  # the probability of a dry day
        array([0.5  , 0.159])
    """

    base: Forecast = setting()
    lower: Values = parameter(LOWER, default=None)
    upper: Values = parameter(UPPER, default=None)

    def check(self) -> None:
        check_base(self, (Normal, Logistic, StudentT, SkewedT, GED, Gamma, GEV))

    def model(self) -> Model:
        formulas, arguments = self.base.model()
        return Model(_formulas(formulas), arguments | self.arguments())
