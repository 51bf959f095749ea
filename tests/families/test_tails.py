"""Expected shortfall, the threshold-weighted CRPS and censoring, against integrals of each family's tails.

The tails themselves are checked against mpmath elsewhere, and tails.jsonl holds values from it.
"""

import numpy as np
import pyarrow as pa
import pytest
from numpy import inf
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import fastscore as fs
from tests.families.continuous.inputs import compute

ROWS = 24
# The tanh-sinh rule on [0, 1], which is exact whatever happens at a piece's ends.
_STEPS = np.arange(-40, 41)[:, None, None] / 12
NODES = special.expit(np.pi * np.sinh(_STEPS))
WEIGHTS = np.pi / 12 * np.cosh(_STEPS) * NODES * NODES[::-1]
LADDER = np.concatenate([[0], special.expit(np.sinh(np.linspace(-4.25, 4.25, 31))), [1]])[:, None]


def forecasts(rng):
    def between(low, high):
        return rng.uniform(low, high, ROWS)

    def decades(low, high):
        return 10 ** between(low, high)

    loc, scale = between(-2, 2), decades(-1, 1)
    pieces = {"loc": loc, "scale_left": scale, "scale_right": decades(-2, 2)}
    return {
        "Normal": fs.Normal(loc=loc, scale=scale),
        "Logistic": fs.Logistic(loc=loc, scale=scale),
        "StudentT": fs.StudentT(df=2 + decades(-0.5, 3), loc=loc, std=scale),
        "SkewedT": fs.SkewedT(df=2 + decades(-0.5, 3), skew=between(-0.99, 0.99), loc=loc, std=scale),
        "GED": fs.GED(shape=decades(-0.7, 1.5), loc=loc, std=scale),
        "Gamma": fs.Gamma(shape=decades(-1.3, 4), scale=scale, loc=loc * rng.integers(2, size=ROWS)),
        "GEV": fs.GEV(shape=between(-1, 0.4) * rng.choice([1, 1, 1e-9], ROWS), loc=loc, scale=scale),
        "Laplace": fs.Laplace(loc=loc, scale=scale),
        "TwoPieceNormal": fs.TwoPieceNormal(**pieces),
        "TwoPieceLaplace": fs.TwoPieceLaplace(**pieces),
        "LogNormal": fs.LogNormal(meanlog=loc, sdlog=decades(-2, 0.4)),
        "LogLogistic": fs.LogLogistic(loclog=loc, scalelog=decades(-2, -0.15)),
        "LogLaplace": fs.LogLaplace(loclog=loc, scalelog=decades(-2, -0.15)),
        "Exponential": fs.Exponential(scale=scale),
        "Weibull": fs.Weibull(shape=decades(-0.5, 2), scale=scale),
        "Beta": fs.Beta(a=decades(-0.7, 3), b=decades(-0.7, 3), lower=loc, upper=loc + scale),
        "Uniform": fs.Uniform(lower=loc, upper=loc + scale),
        "GPD": fs.GPD(shape=between(-3, 0.7), loc=0, scale=scale),
        "Truncated": fs.Truncated(base=fs.Normal(loc=loc, scale=scale), lower=0, upper=decades(-1, 2)),
        "NormalMixture": fs.NormalMixture(
            loc=rng.normal(0, 3, (ROWS, 3)), scale=[0.5, 1, 2], weights=[1, 5, 2]
        ),
        "ZeroInflated": fs.ZeroInflated(
            base=fs.Gamma(shape=decades(-0.5, 1), scale=scale), p=between(0, 0.6)
        ),
    }


FORECASTS = forecasts(np.random.default_rng(0))
BASES = ["Normal", "Logistic", "StudentT", "SkewedT", "GED", "Gamma", "GEV"]


@np.errstate(all="ignore")
def area(forecast, start, end, side, power=1, order=0):
    """The integral of |x - start|^order times a power of the tail on `side`, from `start` out to `end`."""
    knots = np.broadcast_to(forecast.quantile(LADDER), (len(LADDER), ROWS))
    given = forecast.given
    if "skew" in given or "scale_left" in given or type(forecast) is fs.GED:
        mode = forecast.quantile((1 - given.get("skew", 0)) / 2) if "std" in given else given["loc"]
        knots = np.vstack([knots, mode])
    reaches = np.concatenate([np.logspace(-8, 8, 17), np.logspace(10, 100, 31)])[:, None]
    length = np.minimum(side * (end - start), 1e100)
    ends = np.sort(
        np.clip(np.vstack([side * (knots - start), reaches + 0 * start, 0 * start]), 0, length), axis=0
    )
    distance = ends[:-1] + np.diff(ends, axis=0) * NODES
    log_tail = compute(start + side * distance, forecast)["log_sf" if side > 0 else "log_cdf"]
    return (WEIGHTS * np.diff(ends, axis=0) * distance**order * np.exp(power * log_tail)).sum(axis=(0, 1))


def random_levels(rng):
    far = 10 ** rng.uniform(-9, -1, ROWS)
    return np.choose(rng.integers(4, size=ROWS), [far, 1 - far, *rng.uniform(size=(2, ROWS))])


def check_shortfall(forecast, base, lower=-inf, upper=inf):
    level = random_levels(np.random.default_rng(1))
    quantile = forecast.quantile(level)
    for tail, side, mass, bound in ("lower", -1, level, lower), ("upper", 1, 1 - level, upper):
        expected = quantile + side * area(base, quantile, bound, side) / mass
        error = abs(forecast.expected_shortfall(level, tail=tail) - expected)
        assert (error <= 1e-10 * abs(expected) + 1e-12 * abs(quantile)).all(), (tail, error / expected)


@pytest.mark.parametrize("family", FORECASTS)
def test_the_shortfall_is_the_mean_of_a_tail(family):
    forecast = FORECASTS[family]
    check_shortfall(forecast, forecast)
    whole = np.repeat([[0.0], [1.0]], ROWS, axis=1)
    ends = np.insert(forecast.quantile(whole), 1, compute(whole[0], forecast)["mean"], axis=0)
    assert_array_equal(forecast.expected_shortfall(whole), ends[:2])
    assert_array_equal(forecast.expected_shortfall(whole, tail="upper"), ends[1:])


@pytest.mark.parametrize(
    "forecast",
    [
        FORECASTS["Exponential"],
        FORECASTS["GPD"],
        FORECASTS["Weibull"],
        FORECASTS["Gamma"].replace(loc=0.0),
        FORECASTS["Beta"].replace(lower=0.0, upper=1.0),
        FORECASTS["LogNormal"].replace(sdlog=np.linspace(1, 40, ROWS)),
        FORECASTS["LogLogistic"].replace(scalelog=np.linspace(0.25, 6, ROWS)),
        FORECASTS["LogLaplace"].replace(scalelog=np.linspace(0.25, 6, ROWS)),
        FORECASTS["GEV"].replace(shape=np.linspace(-3.25, 2.5, ROWS)),
    ],
    ids=lambda forecast: type(forecast).__name__,
)
def test_a_lower_shortfall_keeps_its_digits_near_zero_and_without_a_mean(forecast):
    level = np.resize([1e-9, 1e-4, 0.3, 0.8, 0.5], ROWS)
    kink = np.minimum(level, 0.5)
    expected = sum(
        (WEIGHTS * (end - start) * forecast.quantile(start + (end - start) * NODES)).sum(axis=(0, 1))
        for start, end in ((0, kink / 2), (kink / 2, kink), (kink, level))
    )
    assert_allclose(forecast.expected_shortfall(level), expected / level, 1e-10)


def regions(forecast, rng):
    """Thresholds in the bulk and far out, wide apart and close, and an outcome anywhere."""
    first, second, y = (forecast.quantile(random_levels(rng)) for _ in range(3))
    second = np.where(
        rng.uniform(size=ROWS) < 0.25, first + abs(first) * 10 ** rng.uniform(-9, -1, ROWS), second
    )
    kind = rng.integers(3, size=ROWS)
    lower, upper = np.minimum(first, second), np.maximum(first, second)
    return y, np.where(kind == 0, -inf, lower), np.where(kind == 1, inf, upper)


@pytest.mark.parametrize("family", BASES)
def test_regions_and_bounds(family):
    base = FORECASTS[family]
    y, lower, upper = regions(base, np.random.default_rng(2))
    nearest = np.clip(y, lower, upper)
    expected = area(base, nearest, lower, -1, power=2) + area(base, nearest, upper, 1, power=2)
    assert_allclose(fs.twcrps(y, base, lower=lower, upper=upper), expected, 1e-10, 1e-300)

    censored = fs.Censored(base=base, lower=lower, upper=upper)
    assert_allclose(fs.crps(y, censored), expected + abs(y - nearest), 1e-10, 1e-300)
    median = censored.quantile(np.full(ROWS, 0.5))
    (below, above), (left, right) = (
        [area(base, median, bound, side, order=order) for bound, side in ((lower, -1), (upper, 1))]
        for order in (0, 1)
    )
    assert (abs(censored.mean() - (median + above - below)) <= 1e-10 * (abs(median) + above + below)).all()
    assert_allclose(censored.variance(), 2 * (left + right) - (above - below) ** 2, 1e-10, 1e-300)
    check_shortfall(censored, base, lower, upper)


def test_tails_too_heavy_for_a_mean():
    base = FORECASTS["GEV"].replace(shape=np.linspace(0.9, 1.6, ROWS))
    y, lower, upper = regions(base, np.random.default_rng(3))
    nearest = np.clip(y, lower, upper)
    expected = area(base, nearest, lower, -1, power=2) + area(base, nearest, upper, 1, power=2)
    assert_allclose(fs.twcrps(y, base, lower=lower, upper=upper), expected, 1e-10)
    heavier = base.replace(shape=np.linspace(1.8, 2.1, ROWS))
    assert_allclose(fs.twcrps(y, heavier, lower=np.full(ROWS, -inf)), fs.crps(y, heavier), 1e-10)
    assert_array_equal(np.isinf(base.expected_shortfall(np.full(ROWS, 0.9), tail="upper")), base.shape >= 1)


def test_a_region_of_a_censored_forecast():
    base = FORECASTS["Gamma"]
    y, lower, upper = regions(base, np.random.default_rng(4))
    rain = fs.Censored(base=base, lower=0.0)
    parts = [(-inf, lower), (lower, upper), (upper, inf)]
    assert_allclose(sum(fs.twcrps(y, rain, lower=a, upper=b) for a, b in parts), fs.crps(y, rain), 1e-10)
    with pytest.raises(fs.InvalidForecast, match="twcrps needs lower <= upper"):
        fs.twcrps(y, rain, lower=1.0, upper=0.0)


COUNTS = np.arange(400.0)
SAMPLE = np.random.default_rng(5).normal(size=100).round(1)
HEIGHTS = np.random.default_rng(6).uniform(size=100)


@pytest.mark.parametrize(
    ("forecast", "points", "masses"),
    [
        (fs.Bernoulli(p=0.3), [0, 1], [0.7, 0.3]),
        (fs.Poisson(mean=7.5), COUNTS, stats.poisson.pmf(COUNTS, 7.5)),
        (fs.Binomial(n=30, p=0.8), COUNTS, stats.binom.pmf(COUNTS, 30, 0.8)),
        (fs.NegativeBinomial(mean=6, size=2), COUNTS, stats.nbinom.pmf(COUNTS, 2, 0.25)),
        (
            fs.Hypergeometric(successes=40, failures=10, draws=30),
            COUNTS,
            stats.hypergeom.pmf(COUNTS, 50, 40, 30),
        ),
        (
            fs.ZeroInflated(base=fs.Poisson(mean=2), p=0.3),
            COUNTS,
            0.7 * stats.poisson.pmf(COUNTS, 2) + 0.3 * (COUNTS == 0),
        ),
        (
            fs.ZeroInflated(base=fs.Binomial(n=9, p=0.6), p=0.1),
            COUNTS,
            0.9 * stats.binom.pmf(COUNTS, 9, 0.6) + 0.1 * (COUNTS == 0),
        ),
        (fs.Categorical(probs=[0.2, 0.5, 0.3], categories=[-1, 2, 7]), [-1, 2, 7], [0.2, 0.5, 0.3]),
        (fs.Ensemble(members=SAMPLE[:9], loc=1, scale=2), 1 + 2 * SAMPLE[:9], np.ones(9)),
        (fs.Ensemble(members=SAMPLE[:9], weights=HEIGHTS[:9]), SAMPLE[:9], HEIGHTS[:9]),
        (fs.Ensemble(members=SAMPLE, weights=HEIGHTS, loc=1, scale=2), 1 + 2 * SAMPLE, HEIGHTS),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_shortfall_splits_an_atom(forecast, points, masses):
    order, level = np.argsort(points), np.array([1e-6, 0.025, 0.3, 0.5, 0.7, 0.975, 1 - 1e-6])
    points, masses = np.asarray(points)[order], np.asarray(masses)[order] / np.sum(masses)
    for tail, step, mass in ("lower", 1, level), ("upper", -1, 1 - level):
        taken = np.diff(np.minimum(np.cumsum(masses[::step]), mass[:, None]), prepend=0)
        assert_allclose(
            forecast.expected_shortfall(level, tail=tail), taken @ points[::step] / mass, 1e-10, 1e-14
        )
    if not isinstance(forecast, fs.Ensemble):
        assert_allclose(forecast.variance(), masses @ (points - masses @ points) ** 2, 1e-12)


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
def test_a_kernel_density_has_one_shortfall_whether_its_sample_is_shared_or_not(kernel):
    sample = np.random.default_rng(7).standard_t(4, 3000)
    shared = fs.KDE(sample=sample, kernel=kernel, loc=0.5, scale=2.0)
    own, level = shared.replace(sample=sample[None]), np.array([1e-12, 1e-4, 0.025, 0.5, 0.99])
    for tail in ("lower", "upper"):
        assert_allclose(
            shared.expected_shortfall(level, tail=tail), own.expected_shortfall(level, tail=tail), 1e-10
        )
    assert_allclose(shared.variance(), own.variance(), 1e-12)
    one = shared.replace(sample=[[0.0]], bandwidth=1.0)
    assert_allclose(
        one.expected_shortfall(0.5), 0.5 - 2 * {"gaussian": (2 / np.pi) ** 0.5}.get(kernel, 3 / 8)
    )


def test_a_histogram_has_a_shortfall_where_its_bins_are_closed():
    forecast = fs.Histogram(probs=[0.5, 0.25, 0.25], edges=[0, 1, 3, inf])
    assert_allclose(forecast.expected_shortfall([0.25, 0.625]), [0.25, (0.25 + 0.125 * 1.5) / 0.625])
    with pytest.raises(fs.InvalidForecast, match="open-ended bin"):
        forecast.expected_shortfall(0.5, tail="upper")


def test_what_has_no_shortfall_says_so():
    with pytest.raises(ValueError, match="Quantiles has no expected_shortfall"):
        fs.Quantiles(values=[0, 1], levels=[0.1, 0.9]).expected_shortfall(0.1)
    with pytest.raises(ValueError, match="tail"):
        FORECASTS["Normal"].expected_shortfall(0.1, tail="left")
    assert fs.StudentT(df=[1.0], loc=0, scale=1).expected_shortfall(0.9) == -inf


def test_the_fz_loss_follows_its_definition_and_prefers_the_truth():
    y = np.random.default_rng(8).normal(size=200_000)
    v, e = stats.norm.ppf(0.025), -stats.norm.pdf(stats.norm.ppf(0.025)) / 0.025
    losses = fs.fz(y, fs.Normal(loc=0, scale=np.array([[1], [0.9], [1.1]])), 0.025)
    assert_allclose(losses[0], -1.0 * (y <= v) * (v - y) / (0.025 * e) + v / e + np.log(-e) - 1, 1e-12)
    assert losses.mean(axis=1).argmin() == 0
    with pytest.raises(fs.InvalidForecast, match="fz needs an expected shortfall below 0"):
        fs.fz(y, fs.Normal(loc=3, scale=1), 0.025)


def test_tail_scores_in_a_table_with_a_column_of_thresholds():
    y, var = np.array([0.4, -2.5, -1.0]), np.array([-2.0, -1.5, -0.5])
    forecast = fs.Normal(loc=0, scale=1.5)
    scored = fs.score(pa.table({"y": y, "var": var}), forecast, "y", scores=["fz_2.5", "twcrps_below_var"])
    assert_array_equal(scored["fz_2.5"], fs.fz(y, forecast, 0.025))
    assert_array_equal(scored["twcrps_below_var"], fs.twcrps(y, forecast, upper=var))
