"""Error laws, rain forecasts and tail scores. Where scoringrules lacks one, the peer is SciPy's CDF alone."""

import numpy as np
import pytest
import scoringrules as sr
from scipy import stats

import fastscore as fs


def cases(rows):
    """For each forecast, the CDF of the SciPy distribution that is nearest to it."""
    rng = np.random.default_rng(1)
    loc, scale, df = rng.uniform(-1, 1, rows), rng.uniform(0.5, 2, rows), rng.uniform(3, 30, rows)
    shape, skew, p = rng.uniform(0.8, 2.5, rows), rng.uniform(-0.4, 0.4, rows), rng.uniform(0.1, 0.6, rows)
    counts, gamma = stats.nbinom(df, p), stats.gamma(shape, scale=scale)
    twins = {
        "Normal": stats.norm(loc, scale),
        "StudentT": stats.t(df, loc, scale),
        "GED": stats.gennorm(shape, loc, scale),
        "GEV": stats.genextreme(skew, loc, scale),
        "Gamma": gamma,
    }
    found = {name: (fs.from_scipy(twin), twin) for name, twin in twins.items()}
    found["SkewedT"] = fs.SkewedT(df=df, skew=skew, loc=loc, std=scale), twins["StudentT"]
    for name in ("SkewedT", "GED", "GEV"):
        found[f"Censored {name}"] = fs.Censored(base=found[name][0], lower=0.0), found[name][1]
    for name, twin in {
        "Gamma": gamma,
        "NegativeBinomial": counts,
        "LogNormal": stats.lognorm(p, 0, scale),
    }.items():
        found[f"ZeroInflated {name}"] = fs.ZeroInflated(base=fs.from_scipy(twin), p=p), twin
    return found


@pytest.fixture(scope="module")
def case(size):
    rows = size(5e5)
    found, levels = cases(rows), np.random.default_rng(2).uniform(size=rows)
    return lambda name: (found[name][0].quantile(levels), *found[name])


def is_crps_of(forecast, y, upper=np.inf):
    """Checks a few rows against an ensemble of the forecast's quantiles, since the peer gives no score."""
    few = forecast.converted(lambda _, value: value[:20] if np.ndim(value) else value)
    members = few.quantile((np.arange(4000)[:, None] + 0.5) / 4000).T
    expected = fs.twcrps(y[:20], fs.Ensemble(members=members), upper=upper)
    return lambda ours, _: np.testing.assert_allclose(ours[:20], expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(
    "name",
    [
        *("SkewedT", "GED", "Censored SkewedT", "Censored GED", "Censored GEV"),
        *("ZeroInflated Gamma", "ZeroInflated LogNormal", "ZeroInflated NegativeBinomial"),
    ],
)
def test_crps(race, case, name):
    y, forecast, twin = case(name)
    race(
        f"{name} CRPS",
        ours=lambda: fs.crps(y, forecast, threads=1),
        peer=lambda: twin.cdf(y),
        peer_name="SciPy's cdf",
        floor=1,
        rows=len(y),
        agree=is_crps_of(forecast, y),
    )


@pytest.mark.parametrize("name", ["Normal", "StudentT", "SkewedT", "GED", "Gamma", "GEV"])
def test_twcrps(race, case, name):
    y, forecast, twin = case(name)
    threshold = 1.0 if name == "Gamma" else -2.0
    race(
        f"{name} twCRPS",
        ours=lambda: fs.twcrps(y, forecast, upper=threshold, threads=1),
        peer=lambda: twin.cdf(y),
        peer_name="SciPy's cdf",
        floor=None,
        rows=len(y),
        agree=is_crps_of(forecast, y, threshold),
    )


def race_scoringrules(race, name, y, forecast, peer):
    ours = lambda: fs.crps(y, forecast, threads=1)  # noqa: E731
    race(f"{name} CRPS", ours=ours, peer=peer, peer_name="scoringrules", floor=4, rows=len(y))


def test_censored_shifted_gamma(race, size):
    rng, rows = np.random.default_rng(1), size(5e5)
    shape, scale, shift = rng.uniform(0.5, 5, rows), rng.uniform(0.5, 2, rows), rng.uniform(0.1, 2, rows)
    y = np.maximum(rng.gamma(shape, scale) - shift, 0)
    forecast = fs.Censored(base=fs.Gamma(shape=shape, scale=scale, loc=-shift), lower=0.0)
    race_scoringrules(
        race, "Censored Gamma", y, forecast, lambda: sr.crps_csg0(y, shape, scale=scale, shift=shift)
    )


def test_beta_with_bounds(race, size):
    rng, rows = np.random.default_rng(1), size(2e5)
    (a, b), lower, upper = rng.uniform(0.5, 20, (2, rows)), rng.uniform(-1, 1, rows), rng.uniform(2, 5, rows)
    y, forecast = lower + (upper - lower) * rng.beta(a, b), fs.Beta(a=a, b=b, lower=lower, upper=upper)
    race_scoringrules(race, "Beta with bounds", y, forecast, lambda: sr.crps_beta(y, a, b, lower, upper))


def test_hypergeometric(race, size):
    """The peer loops over the rows in Python unless they share `failures`."""
    rng, rows = np.random.default_rng(1), size(500)
    successes, failures, draws = rng.integers(30, 80, rows), 50, rng.integers(5, 30, rows)
    y = rng.hypergeometric(successes, failures, draws)
    forecast = fs.Hypergeometric(successes=successes, failures=failures, draws=draws)
    race_scoringrules(
        race, "Hypergeometric", y, forecast, lambda: sr.crps_hypergeometric(y, successes, failures, draws)
    )
