import functools
from typing import Any

from fastscore.compilation import inline
from fastscore.compilation.lanes import Lanes, Mask, fma, maximum, minimum, where
from fastscore.families.bounded.bounds import check_base
from fastscore.families.continuous import Gamma, LogNormal
from fastscore.families.discrete import Binomial, Hypergeometric, NegativeBinomial, Poisson
from fastscore.families.domains import PROBABILITY
from fastscore.families.forecast import Forecast, Model
from fastscore.families.formulas import Formula, Formulas, Rule, term
from fastscore.families.parameters import Values, parameter, setting
from fastscore.special.elementary import INF, exp, log, log1p, softplus

# A base's parameters of these names would hide this family's own `p` and `mean`.
_RENAMED = {"p": "base.p", "mean": "base.mean"}


@inline
def _rest(p: Lanes, value: Lanes) -> Lanes:
    """(1 - p) value, which is 0 where the base has no weight, whatever the value."""
    return where(p < 1.0, (1.0 - p) * value, 0.0)


@inline
def crps(y: Lanes, p: Lanes, at_outcome: Lanes, at_zero: Lanes) -> Lanes:
    base = where(at_outcome < INF, fma(1.0 - p, at_outcome, p * (at_outcome - at_zero)), INF)
    return where(abs(y) < INF, fma(p, abs(y), _rest(p, base)), INF)


@inline
def _from_zero(y: Lanes) -> Mask:
    return y >= 0.0


@inline
def _past_zero(y: Lanes) -> Mask:
    return y > 0.0


@inline
def _cdf(reached: Mask, p: Lanes, value: Lanes) -> Lanes:
    return where(reached, where(value < 1.0, fma(1.0 - p, value, p), 1.0), 0.0)


@inline
def _log_sf(reached: Mask, p: Lanes, value: Lanes) -> Lanes:
    return where(reached, log1p(-p) + value, 0.0)


@inline
def _log_cdf(reached: Mask, p: Lanes, value: Lanes, log_above: Lanes) -> Lanes:
    own, base = log(p), log1p(-p) + value
    larger, smaller = maximum(own, base), minimum(own, base)
    summed = where(smaller > -INF, larger + softplus(smaller - larger), larger)
    return where(reached, where(log_above < -1.0, log1p(-exp(log_above)), summed), -INF)


@inline
def logpdf(y: Lanes, p: Lanes, value: Lanes, log_cdf: Lanes) -> Lanes:
    return where((y == 0.0) & (p > 0.0), log_cdf, where(p < 1.0, log1p(-p) + value, -INF))


@inline
def base_level(level: Lanes, p: Lanes) -> Lanes:
    return where(level > p, minimum(1.0, (level - p) / (1.0 - p)), 0.0)


@inline
def quantile(level: Lanes, p: Lanes, value: Lanes) -> Lanes:
    return where((level > p) | (p == 0.0), value, 0.0)


@inline
def variance(p: Lanes, value: Lanes, base_mean: Lanes) -> Lanes:
    return _rest(p, value + where(p > 0.0, p * base_mean * base_mean, 0.0))


@inline
def shortfall(level: Lanes, tail_side: Lanes, p: Lanes, mean: Lanes, quantile: Lanes, value: Lanes) -> Lanes:
    # Rounding the base's level moves a large share of a far tail. That mass lies at the quantile.
    kept = (1.0 - p) * (1.0 - base_level(level, p)) / (1.0 - level)
    upper = where(
        level > p, where(value < INF, fma(kept, value - quantile, quantile), INF), mean / (1.0 - level)
    )
    return where(tail_side > 0.0, upper, where(level > p, (level - p) / level * value, 0.0))


@inline
def _is_not_negative(loc: Lanes) -> Mask:
    return loc >= 0.0


@functools.cache
def _formulas(base: Formulas, family: Any) -> Formulas:
    own_names = {name: alias for name, alias in _RENAMED.items() if name in family.parameters}

    def of_base(name: str, **bindings: Formula) -> Formula:
        return term(name, base, **own_names, **bindings)

    named: dict[str, Formula] = {"rps": "crps"} if family.discrete else {}
    for suffix, reached in (("", _from_zero), ("_left", _past_zero)):
        cdf, log_cdf, log_sf = (name + suffix for name in ("cdf", "log_cdf", "log_sf"))
        named[cdf] = term(_cdf, reached=reached, value=of_base(cdf))
        named[log_sf] = term(_log_sf, reached=reached, value=of_base(log_sf))
        named[log_cdf] = term(_log_cdf, reached=reached, value=of_base(log_cdf), log_above=log_sf)
    shifted = Rule(_is_not_negative, "the base's loc must be at least 0: for less, use Censored", ("loc",))
    return Formulas(
        crps=term(crps, at_outcome=of_base("crps"), at_zero=of_base("crps", y=0.0)),
        logpdf=term(logpdf, value=of_base("logpdf"), log_cdf="log_cdf"),
        quantile=term(quantile, value=of_base("quantile", level=base_level)),
        mean=term(_rest, value=of_base("mean")),
        variance=term(variance, value=of_base("variance"), base_mean=of_base("mean")),
        shortfall=term(
            shortfall, value=of_base("expected_shortfall", level=base_level), mean="mean", quantile="quantile"
        ),
        rules=[shifted] if family is Gamma else [],
        **named,
    )


class ZeroInflated(Forecast):
    """0 with probability `p`, and otherwise a draw from `base` (Lambert 1992).

    The log score at 0 is that of the whole mass there. With C the CRPS of the base,

        CRPS = p |y| + (1 - p) (C(y) - p C(0)).

    Args:
        base: A Poisson, NegativeBinomial, Binomial, Hypergeometric, Gamma or LogNormal forecast.
        p: The probability of a zero that does not come from the base.

    Examples:
        >>> import fastscore as fs
        >>> rain = fs.ZeroInflated(base=fs.Gamma(shape=2, scale=3), p=0.25)
        >>> print(rain.cdf(0), rain.mean())
        0.25 4.5
    """

    base: Forecast = setting()
    p: Values = parameter(PROBABILITY)

    @property
    def discrete(self) -> bool:  # type: ignore[override]
        return self.base.discrete

    def check(self) -> None:
        check_base(self, (Poisson, NegativeBinomial, Binomial, Hypergeometric, Gamma, LogNormal))

    def model(self) -> Model:
        family: Any = type(self.base)
        formulas, arguments = self.base.model()
        renamed = {_RENAMED.get(name, name): argument for name, argument in arguments.items()}
        return Model(_formulas(formulas, family), renamed | self.arguments())
