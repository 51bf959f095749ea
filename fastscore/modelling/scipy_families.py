"""SciPy's distributions as forecasts."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import gammaln

from fastscore import families as fs
from fastscore.families import Forecast

_ADVICE = "score draws from it with fs.Ensemble(members=...), or write a family of your own"
_SYMMETRIC = ("norm", "logistic", "laplace", "t", "cauchy", "gennorm")
# The new interface's own classes: the old name of each, and its parameters.
_CLASSES = {"StandardNormal": ("norm", ()), "Logistic": ("logistic", ()), "Binomial": ("binom", ("n", "p"))}


def _gamma(a: Any, loc: Any, scale: Any) -> Forecast:
    return fs.Gamma(shape=a, scale=scale, loc=loc)


def _ged(beta: Any, loc: Any, scale: Any) -> Forecast:
    return fs.GED(shape=beta, loc=loc, std=scale * np.exp((gammaln(3 / beta) - gammaln(1 / beta)) / 2))


def _truncated_normal(a: Any, b: Any, loc: Any, scale: Any) -> Forecast:
    return fs.Truncated(base=fs.Normal(loc=loc, scale=scale), lower=loc + scale * a, upper=loc + scale * b)


# By SciPy's name, with its names for the shapes.
_WITH_LOC: dict[str, Callable[..., Forecast]] = {
    "norm": fs.Normal,
    "logistic": fs.Logistic,
    "laplace": fs.Laplace,
    "t": fs.StudentT,
    "cauchy": lambda **given: fs.StudentT(df=1.0, **given),
    "gennorm": _ged,
    "halfnorm": lambda loc, scale: fs.TwoPieceNormal(loc=loc, scale_left=0.0, scale_right=scale),
    "truncnorm": _truncated_normal,
    "laplace_asymmetric": lambda kappa, loc, scale: fs.TwoPieceLaplace(
        loc=loc, scale_left=scale * kappa, scale_right=scale / kappa
    ),
    "uniform": lambda loc, scale: fs.Uniform(lower=loc, upper=loc + scale),
    "beta": lambda a, b, loc, scale: fs.Beta(a=a, b=b, lower=loc, upper=loc + scale),
    "gamma": _gamma,
    "erlang": _gamma,
    "chi2": lambda df, loc, scale: _gamma(df / 2, loc, 2 * scale),
    "expon": lambda loc, scale: (
        _gamma(1.0, loc, scale) if np.any(loc != 0) else fs.Exponential(scale=scale + loc)
    ),
    "genextreme": lambda c, loc, scale: fs.GEV(shape=-c, loc=loc, scale=scale),
    "gumbel_r": lambda loc, scale: fs.GEV(shape=0.0, loc=loc, scale=scale),
    "invweibull": lambda c, loc, scale: fs.GEV(shape=1 / c, loc=loc + scale, scale=scale / c),
    "weibull_max": lambda c, loc, scale: fs.GEV(shape=-1 / c, loc=loc - scale, scale=scale / c),
    "genpareto": lambda c, loc, scale: fs.GPD(shape=c, loc=loc, scale=scale),
    "pareto": lambda b, loc, scale: fs.GPD(shape=1 / b, loc=loc + scale, scale=scale / b),
    "lomax": lambda c, loc, scale: fs.GPD(shape=1 / c, loc=loc, scale=scale / c),
}
_FROM_ZERO: dict[str, Callable[..., Forecast]] = {
    "lognorm": lambda s, scale: fs.LogNormal(meanlog=np.log(scale), sdlog=s),
    "fisk": lambda c, scale: fs.LogLogistic(loclog=np.log(scale), scalelog=1 / c),
    "loglaplace": lambda c, scale: fs.LogLaplace(loclog=np.log(scale), scalelog=1 / c),
    "weibull_min": lambda c, scale: fs.Weibull(shape=c, scale=scale),
    "rayleigh": lambda scale: fs.Weibull(shape=2.0, scale=math.sqrt(2) * scale),
}
_COUNTS: dict[str, Callable[..., Forecast]] = {
    "bernoulli": fs.Bernoulli,
    "binom": fs.Binomial,
    "poisson": lambda mu: fs.Poisson(mean=mu),
    "nbinom": lambda n, p: fs.NegativeBinomial(mean=n * (1 - p) / p, size=n),
    "hypergeom": lambda M, n, N: fs.Hypergeometric(successes=n, failures=M - n, draws=N),
}
_EXPONENTIALS: dict[type[Forecast], Callable[..., Forecast]] = {
    fs.Normal: lambda loc, scale: fs.LogNormal(meanlog=loc, sdlog=scale),
    fs.Logistic: lambda loc, scale: fs.LogLogistic(loclog=loc, scalelog=scale),
    fs.Laplace: lambda loc, scale: fs.LogLaplace(loclog=loc, scalelog=scale),
}


def from_scipy(distribution: Any) -> Forecast:
    """The forecast that is the same distribution as one of SciPy's.

    Args:
        distribution: A frozen distribution such as `stats.gamma(2, scale=3)`, or a random variable such as
            `stats.Normal(mu=0, sigma=1)`, also if shifted, scaled or truncated. Parameters may be arrays.

    Raises:
        ValueError: No family is that distribution.

    Examples:
        >>> import fastscore as fs
        >>> from scipy import stats
        >>> fs.from_scipy(stats.genextreme(0.25, loc=10, scale=2))
        GEV(shape=-0.25, loc=10.0, scale=2.0)
    """
    from scipy import stats  # slow to import, and the caller has it already

    kinds = stats.rv_continuous, stats.rv_discrete
    if isinstance(distribution, kinds):
        raise TypeError(
            "from_scipy needs a distribution with its parameters, such as stats.norm(0, 1). "
            "For a table of probabilities, use fs.Categorical or fs.Histogram"
        )
    with np.errstate(divide="ignore", invalid="ignore"):  # what is invalid is refused when it is scored
        if isinstance(getattr(distribution, "dist", None), kinds):
            return _of_frozen(distribution)
        if any(kind.__module__.startswith("scipy.stats") for kind in type(distribution).__mro__):
            return _of_variable(distribution, 0.0, 1.0)
    raise TypeError(f"from_scipy needs a distribution from scipy.stats, not a {type(distribution).__name__}")


def _name_and_shapes(generator: Any) -> tuple[str, list[str]]:
    """A user's own distribution may have any name, so its class must be SciPy's too."""
    from scipy import stats

    is_scipys = type(generator) is type(getattr(stats, str(generator.name), None))
    shapes = (generator.shapes or "").replace(",", " ").split()
    return generator.name if is_scipys else type(generator).__name__, shapes


def _numbers(value: Any) -> Any:
    """Floats, with a pandas or xarray object's labels kept."""
    if hasattr(value, "shape") and value.shape:
        return value if value.dtype.kind == "f" else value.astype(np.float64)
    return np.asarray(value, np.float64)[()]


def _of_frozen(frozen: Any) -> Forecast:
    name, shapes = _name_and_shapes(frozen.dist)
    given = dict(zip([*shapes, "loc", "scale"], frozen.args, strict=False)) | frozen.kwds
    values = {key: _numbers(value) for key, value in ({"loc": 0.0, "scale": 1.0} | given).items()}
    if np.any(values["scale"] < 0):
        raise ValueError(f"SciPy's {name} needs a scale above 0, not {np.min(values['scale'])}")
    return _named(name, **values)


def _named(name: str, loc: Any, scale: Any, **shapes: Any) -> Forecast:
    """loc + scale X, for the X of this name."""
    if name not in _WITH_LOC | _FROM_ZERO | _COUNTS:
        raise ValueError(f"SciPy's {name} has no family here: {_ADVICE}")
    if np.any(scale < 0) and name not in _SYMMETRIC:
        raise ValueError(f"a mirrored {name} has no family here: change the outcomes' sign instead")
    if name in _WITH_LOC:
        forecast = _WITH_LOC[name](loc=loc, scale=abs(scale), **shapes)
    elif np.any(loc != 0) or (name in _COUNTS and np.any(scale != 1)):
        raise ValueError(
            f"a shifted {name} has no family here: take loc from the outcomes instead, or {_ADVICE}"
        )
    else:
        forecast = _COUNTS[name](**shapes) if name in _COUNTS else _FROM_ZERO[name](scale=scale, **shapes)
    return forecast.converted(lambda _, value: value.item() if isinstance(value, np.generic) else value)


def _of_variable(variable: Any, loc: Any, scale: Any) -> Forecast:
    """loc + scale X. SciPy has no public way to what a variable was made from, hence the private names."""
    kind = type(variable).__name__ if type(variable).__module__.startswith("scipy.") else ""

    def given(*names: str) -> dict[str, Any]:
        return {name: _numbers(getattr(variable, name)) for name in names}

    if kind in _CLASSES:
        return _named(_CLASSES[kind][0], loc, scale, **given(*_CLASSES[kind][1]))
    if kind == "Normal":
        return _named("norm", loc + scale * variable.mu, scale * variable.sigma)
    if kind == "Uniform":
        ends = loc + scale * variable.a, loc + scale * variable.b
        return fs.Uniform(lower=np.minimum(*ends), upper=np.maximum(*ends))
    if kind == "ShiftedScaledDistribution":
        return _of_variable(variable._dist, loc + scale * variable.loc, scale * variable.scale)
    if kind == "TruncatedDistribution":
        base, ends = (
            _of_variable(variable._dist, loc, scale),
            (loc + scale * variable.lb, loc + scale * variable.ub),
        )
        if isinstance(base, fs.Normal | fs.Logistic | fs.StudentT):
            return fs.Truncated(base=base, lower=np.minimum(*ends), upper=np.maximum(*ends))
    if getattr(variable, "_g", None) is np.exp and np.all(loc == 0) and np.all(scale > 0):
        base = _of_variable(variable._dist, np.log(scale), 1.0)
        if type(base) in _EXPONENTIALS:
            return _EXPONENTIALS[type(base)](**base.given)
    if kind == "Mixture":
        parts = [_of_variable(component, loc, scale) for component in variable.components]
        if all(isinstance(part, fs.Normal) for part in parts):
            lists = {name: np.stack([part.given[name] for part in parts], -1) for name in ("loc", "scale")}
            return fs.NormalMixture(**lists, weights=variable.weights)
    for formula in ("_pdf_formula", "_pmf_formula") if kind == "CustomDistribution" else ():
        if hasattr(generator := getattr(getattr(variable, formula, None), "__self__", None), "shapes"):
            name, shapes = _name_and_shapes(generator)
            return _named(name, loc, scale, **given(*shapes))
    raise ValueError(f"this {type(variable).__name__} has no family here: {_ADVICE}")
