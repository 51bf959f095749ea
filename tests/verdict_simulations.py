"""Seeded simulations of `compare` and `diagnose`, in which each run is a group of one call.

The tests run them briefly, and `tools/simulate_verdicts.py` at length for the tables in the docs.
"""

import math

import numpy as np
import pyarrow as pa
from scipy import stats as distributions
from scipy.signal import lfilter
from scipy.special import ndtr, ndtri

import fastscore as fs

STANDARD = fs.Normal(loc=0.0, scale=1.0)
IDEAL_CRPS = 1 / math.sqrt(math.pi)
SEVEN_LEVELS = np.array([0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975])
HUB_LEVELS = np.array([0.01, 0.025, *np.arange(1, 20) / 20, 0.975, 0.99])


def errors(rng, horizon, shape=(250,), persistence=0.0):
    """Standard normal forecast errors that are sums of `horizon` shocks, which may follow an AR(1)."""
    warm_up = 50
    shocks = rng.standard_normal((*shape[:-1], shape[-1] + warm_up))
    sums = lfilter(np.ones(horizon), [1, -persistence], shocks)[..., warm_up:]
    steps = np.arange(horizon)
    variance = np.sum(persistence ** np.abs(steps[:, None] - steps)) / (1 - persistence**2)
    return sums / np.sqrt(variance)


def panel_errors(rng, horizon, shape=(50, 100), correlation=0.2, persistence=0.0):
    """The last two axes are the series and the times."""
    own = errors(rng, horizon, (*shape[:-2], 1 + shape[-2], shape[-1]), persistence)
    return np.sqrt(correlation) * own[..., :1, :] + np.sqrt(1 - correlation) * own[..., 1:, :]


def table_of_runs(**columns):
    """From arrays whose first axis is the run, and whose last is the time."""
    columns = dict(zip(columns, np.broadcast_arrays(*columns.values()), strict=True))
    run, *_, time = np.indices(next(iter(columns.values())).shape)
    return pa.table({name: values.ravel() for name, values in (columns | {"run": run, "t": time}).items()})


def numbers(table, name):
    return table[name].to_numpy().astype(float)


def rejected(pvalues):
    """The shares rejected at 5% and at 0.1%; NaN if nothing was tested."""
    if np.isnan(pvalues).all():
        return math.nan, math.nan
    return float(np.mean(pvalues < 0.05)), float(np.mean(pvalues < 0.001))


def missed(table, truth, prefix=""):
    lower, upper = numbers(table, f"{prefix}lower"), numbers(table, f"{prefix}upper")
    return math.nan if np.isnan(lower).all() else float(np.mean((truth < lower) | (upper < truth)))


def compare_runs(misses, score, **options):
    """Models whose forecasts miss by `misses`, of which the first axis is the model."""
    columns = {f"m{number}": own for number, own in enumerate(misses)}
    models = {name: fs.Normal(loc=name, scale=1.0) for name in columns}
    return fs.compare(table_of_runs(**columns, y=0.0), models, "y", by="run", scores=score, **options)


def comparison_sizes(rng, runs, times, horizon, persistence, design, reps=200):
    """For 10 equal models. Their losses are "normal", or the CRPS of a "series" or of a "panel" of 5."""
    shape = (10, runs, 5 if design == "panel" else 1, times)
    misses = panel_errors(rng, horizon, shape, 0.5, persistence)
    shift, score, truth = (20, "absolute_error", 20) if design == "normal" else (0, "crps", IDEAL_CRPS)
    found = compare_runs(shift + misses, score, time="t", horizon=horizon, baseline="m0", reps=reps)
    rivals = found.table.filter(np.asarray(found.table["model"]) != "m0")
    return {
        "pair": rejected(numbers(found.pairs, "pvalue")),
        "any pair": rejected(numbers(found.pairs, "adjusted_pvalue").reshape(runs, -1).min(axis=1)),
        "set": rejected(numbers(found.table, "set_pvalue").reshape(runs, -1).min(axis=1))[:1],
        "mean": (missed(found.table, truth),),
        "skill": (missed(rivals, 0.0, "skill_"),),
    }


def comparison_power(rng, runs, times, horizon, gap, **options):
    """The share of runs that find a difference whose mean is `gap` standard deviations."""
    misses = 20 + np.stack([gap + errors(rng, horizon, (runs, times)), np.zeros((runs, times))])
    found = compare_runs(misses, "absolute_error", time="t", horizon=horizon, reps=2, **options)
    return rejected(numbers(found.pairs, "pvalue"))[0]


def unit_sizes(rng, runs, units, spread):
    """Two equal models on units whose scales are log-normal, and a third with 0.8 times their loss."""
    scales = np.exp(spread * rng.standard_normal((runs, units)))
    misses = scales * rng.gamma(4, 0.25, (3, runs, units)) * np.array([1, 1, 0.8])[:, None, None]
    found = compare_runs(misses, "absolute_error", unit="t", baseline="m0", reps=2)
    names = [np.asarray(found.pairs[name]) for name in ("model_a", "model_b")]
    equal = found.pairs.filter((names[0] != "m2") & (names[1] != "m2"))
    better = found.table.filter(np.asarray(found.table["model"]) == "m2")
    return {"pair": rejected(numbers(equal, "pvalue")), "skill": (missed(better, 0.2, "skill_"),)}


def regression_sizes(rng, runs, times, horizon, persistence):
    """Giacomini-White on two equal models, and Mincer-Zarnowitz on the right forecast of an AR(1) of 0.9."""
    misses = errors(rng, horizon, (runs, 3, times))
    losses = (misses[:, :1] + misses[:, 1:]) ** 2
    path = errors(rng, 1, (runs, times + horizon), 0.9)
    forecasts, outcomes = 0.9**horizon * path[:, :-horizon], path[:, horizon:]
    if persistence:  # errors that persist, but have nothing to do with the forecast
        outcomes = forecasts + errors(rng, horizon, (runs, times), persistence)

    def pvalue(test, *series):
        try:
            return test(*series, horizon=horizon).pvalue
        except fs.stats.Untestable:
            return math.nan

    tests = {"mincer_zarnowitz": zip(outcomes, forecasts, strict=True)}
    tests |= {} if persistence else {"giacomini_white": losses}  # persistence is what it looks for
    return {
        name: rejected(np.array([pvalue(getattr(fs.stats, name), *pair) for pair in pairs]))
        for name, pairs in tests.items()
    }


def diagnose_runs(forecast=STANDARD, horizon=1, **columns):
    table = table_of_runs(**columns)
    return fs.diagnose(table, forecast, "y", time="t", horizon=horizon, by="run", seed=0)


def right_forecasts(rng, z, kind):
    """A forecast and its columns, with outcomes whose normal scores are `z`."""
    state = errors(rng, 1, z.shape, persistence=0.8)
    if kind == "normal":
        return STANDARD, {"y": z}
    if kind in ("event", "rare event"):
        p = ndtr(0.8 * state) if kind == "event" else ndtr(0.3 * state - 2.2)
        return fs.Bernoulli(p="p"), {"y": z < ndtri(p), "p": p}
    if kind == "1% quantile":
        return fs.Quantiles(values=[ndtri(0.01)], levels=[0.01]), {"y": z}
    if kind == "23 quantiles":
        return fs.Quantiles(values=ndtri(HUB_LEVELS), levels=HUB_LEVELS), {"y": z}
    assert kind == "count quantiles"
    rates, which = np.array([0.7, 2.0, 5.0, 12.0]), np.digitize(state, [-0.7, 0, 0.7])
    cdfs = distributions.poisson.cdf(np.arange(60), rates[:, None])
    y = np.choose(which, [np.searchsorted(cdf, ndtr(z)) for cdf in cdfs])
    quantiles = {f"q{n}": distributions.poisson.ppf(q, rates)[which] for n, q in enumerate(SEVEN_LEVELS)}
    return fs.Quantiles(values=list(quantiles), levels=SEVEN_LEVELS), {"y": y, **quantiles}


def diagnosis_rates(
    rng, runs, times, horizon, kind="normal", series=1, correlation=0.2, bias=0.0, spread=1.0
):
    z = bias + spread * panel_errors(rng, horizon, (runs, series, times), correlation)
    forecast, columns = right_forecasts(rng, z, kind)
    return rejected(numbers(diagnose_runs(forecast, horizon, **columns).table, "pvalue"))


# For each true fault: its outcomes under a standard normal forecast, its word, and the opposite advice.
FAULTS = {
    "bias of 0.3": (lambda rng, shape: 0.3 + rng.standard_normal(shape), "biased", ()),
    "1.3 times the spread": (
        lambda rng, shape: 1.3 * rng.standard_normal(shape),
        "too narrow",
        ("too wide", "tails too heavy"),
    ),
    "0.75 times the spread": (
        lambda rng, shape: 0.75 * rng.standard_normal(shape),
        "too wide",
        ("too narrow", "tails too thin"),
    ),
    "heavy tails: t(4)": (
        lambda rng, shape: rng.standard_t(4, shape) / math.sqrt(2),
        "tails too thin",
        ("too wide", "tails too heavy"),
    ),
    "light tails: uniform": (
        lambda rng, shape: math.sqrt(3) * rng.uniform(-1, 1, shape),
        "tails too heavy",
        ("too narrow", "tails too thin"),
    ),
    "skew: gamma(4)": (lambda rng, shape: (rng.gamma(4, 1, shape) - 4) / 2, "skewed", ()),
    "dependence: AR(0.3)": (lambda rng, shape: errors(rng, 1, shape, 0.3), "serially dependent", ()),
}
WORDS = [word for _, word, _ in FAULTS.values()]


def hint_shares(rng, runs, fault, forecast=STANDARD, series=1):
    """The share of the hints on 2,000 rows that have each word."""
    y = FAULTS[fault][0](rng, (runs, series, 2000 // series))
    hints = diagnose_runs(forecast, y=y).table["hint"].to_pylist()
    return {word: float(np.mean([word in hint for hint in hints])) for word in WORDS}
