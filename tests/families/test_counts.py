import itertools
import sys

import numpy as np
import pytest
from scipy import stats

import fastscore as fs
from fastscore.scoring.arrays import apply_method
from tests.families.precise_counts import precise_values, random_case

pytestmark = pytest.mark.xdist_group("counts")
each_family = pytest.mark.parametrize("family", ["Poisson", "Binomial", "NegativeBinomial"])
LARGEST = sys.float_info.max


def stacked(family, parameters):
    return fs.FAMILIES[family](
        **{name: np.array([one[name] for one in parameters]) for name in parameters[0]}
    )


@each_family
def test_values_over_the_whole_domain(family):
    rng = np.random.default_rng(1)
    parameters, y = zip(*[random_case(family, rng) for _ in range(100)], strict=True)
    exact = list(map(precise_values, parameters, y))
    forecast = stacked(family, parameters)
    for name in "crps", "log_score", "cdf", "log_sf", "log_cdf_left":
        got = apply_method(name, y, forecast)
        np.testing.assert_allclose(got, [one[name] for one in exact], 1e-11, 1e-300, err_msg=name)
        np.testing.assert_array_equal(
            apply_method(name, y[::-1], stacked(family, parameters[::-1])), got[::-1]
        )


@pytest.mark.parametrize(
    ("forecast", "peer"),
    [
        (fs.Poisson(mean=1e-9), stats.poisson(1e-9)),
        (fs.Poisson(mean=130.5), stats.poisson(130.5)),
        (fs.Binomial(n=7, p=0.5), stats.binom(7, 0.5)),
        (fs.Binomial(n=12, p=1 - 2**-30), stats.binom(12, 1 - 2**-30)),
        (fs.NegativeBinomial(mean=30, size=0.3), stats.nbinom(0.3, 0.3 / 30.3)),
        (fs.NegativeBinomial(mean=2, size=0.005), stats.nbinom(0.005, 0.005 / 2.005)),
    ],
)
def test_crps_is_the_integral_that_defines_it(forecast, peer):
    k, y = np.arange(-3, 20_000), np.array([-2.5, 0, 1e-20, 0.5, 1, 3, 7, 11.5, 12, 12.25, 140])
    below = np.clip(y[:, None] - k, 0, 1)
    exact = below @ peer.cdf(k) ** 2 + (1 - below) @ peer.sf(k) ** 2
    np.testing.assert_allclose(fs.crps(y, forecast), exact, rtol=1e-11)


def test_poisson_brier_score_sums_the_squared_errors():
    mean, k = np.append(np.logspace(-12, 2.5, 60), 0)[:, None], np.arange(600)
    for y in 0, 1, 7, 300:
        errors = np.where((k == 0) & (y == 0), np.expm1(-mean), stats.poisson.pmf(k, mean) - (k == y))
        got = fs.brier(y, fs.Poisson(mean=mean[:, 0]))
        np.testing.assert_allclose(got, (errors**2).sum(axis=1), rtol=1e-11)


@each_family
def test_extreme_inputs_give_numbers(family):
    sizes = [5e-324, 1e-300, 1e-20, 0.5, 1, 77, 2**53, 1e150, LARGEST]
    given = {
        "Poisson": {"mean": [0, *sizes]},
        "Binomial": {"n": [0, *sizes[4:]], "p": [0, *sizes[:5], 1 - 2**-53]},
        "NegativeBinomial": {"mean": [0, *sizes], "size": [*sizes, np.inf]},
    }[family]
    y, *columns = np.array(list(itertools.product([-np.inf, -1, 0, *sizes, np.inf], *given.values()))).T
    forecast = fs.FAMILIES[family](**dict(zip(given, columns, strict=True)))
    crps = fs.crps(y, forecast)
    assert np.all(crps >= 0)
    assert np.array_equal(np.isinf(crps)[columns[0] < LARGEST], np.isinf(y)[columns[0] < LARGEST])
    assert np.all(fs.log_score(y, forecast) >= 0)
    np.testing.assert_allclose(forecast.cdf(y) + np.exp(apply_method("log_sf", y, forecast)), 1, rtol=1e-11)


@pytest.mark.parametrize(
    ("forecast", "atom"),
    [
        (fs.Poisson(mean=0), 0),
        (fs.NegativeBinomial(mean=0, size=2), 0),
        (fs.Binomial(n=0, p=1), 0),
        (fs.Binomial(n=5, p=0), 0),
        (fs.Binomial(n=5, p=1), 5),
    ],
    ids=repr,
)
def test_a_certain_count(forecast, atom):
    y = atom + np.array([-2, -0.5, 0, 0.5, 1, 3])
    np.testing.assert_array_equal(fs.crps(y, forecast), abs(y - atom))
    np.testing.assert_array_equal(fs.log_score(y, forecast), np.where(y == atom, 0, np.inf))
    np.testing.assert_array_equal(forecast.cdf(y), y >= atom)
    np.testing.assert_array_equal(forecast.quantile([0, 0.3, 1]), atom)


def test_an_infinite_size_is_poisson():
    mean = np.array([1e-300, 1e-30, 1e-5, 2.5, 400, 1e12])[:, None]
    y = np.floor(mean + np.sqrt(mean + 1) * [-1, 0, 1, 6])
    for score in fs.crps, fs.log_score:
        limit = score(y, fs.NegativeBinomial(mean=mean, size=np.inf))
        np.testing.assert_allclose(limit, score(y, fs.Poisson(mean=mean)), rtol=1e-12)


@each_family
def test_quantile_is_the_least_count_that_reaches_the_level(family):
    rng, rows = np.random.default_rng(2), 1500
    forecast = stacked(family, [random_case(family, rng)[0] for _ in range(rows)])
    level = np.concatenate(
        [rng.uniform(size=500), 10 ** rng.uniform(-300, 0, 500), 1 - np.logspace(-15, -1, 500)]
    )
    count = forecast.quantile(level)
    slack = 2e-12 * np.minimum(level, 1 - level) + np.spacing(level)  # a tie, and the last bit of the CDF
    assert np.array_equal(count, np.floor(count))
    assert np.all(forecast.cdf(np.where(count < 2**53, count, count * (1 + 5e-16))) >= level - slack)
    assert np.all(forecast.cdf(np.minimum(count - 1, count * (1 - 5e-16))) < level)


def test_quantiles_at_ties_and_at_the_ends():
    n = np.arange(1, 2000, 2)
    np.testing.assert_array_equal(fs.Binomial(n=n, p=0.5).quantile(0.5), n // 2)
    for forecast in fs.Poisson(mean=30), fs.NegativeBinomial(mean=30, size=0.7), fs.Binomial(n=90, p=0.4):
        np.testing.assert_array_equal(forecast.quantile(forecast.cdf(np.arange(70))), np.arange(70))
        assert list(forecast.quantile([0, 1])) == [0, forecast.given.get("n", np.inf)]


@pytest.mark.parametrize("family", ["Bernoulli", "Poisson"])
def test_calibrated_draws_are_uniform_and_follow_their_keys(family):
    rng, rows = np.random.default_rng(3), 1_000_000
    name, value = ("p", rng.uniform(size=rows)) if family == "Bernoulli" else ("mean", rng.gamma(1, 3, rows))
    y, key = rng.binomial(1, value) if family == "Bernoulli" else rng.poisson(value), np.arange(rows)

    def draws(part):
        return fs.pit(y[part], fs.FAMILIES[family](**{name: value[part]}), seed=4, key=key[part])

    pit = draws(key)
    assert stats.kstest(pit, "uniform", method="asymp").pvalue > 0.001
    assert max(abs(np.corrcoef(pit[:-lag], pit[lag:])[0, 1]) for lag in (1, 2, 8, 16)) < 4 / np.sqrt(rows)
    for part in np.array_split(rng.permutation(rows), 7):
        np.testing.assert_array_equal(draws(part), pit[part])


@pytest.mark.parametrize(
    ("forecast", "message"),
    [
        (fs.Binomial(n=2.5, p=0.5), "n must be a whole number"),
        (fs.NegativeBinomial(mean=1, size=0), "size must be above 0"),
        (fs.Poisson(mean=np.inf), "mean must be finite"),
    ],
    ids=repr,
)
def test_invalid_parameters_are_named(forecast, message):
    with pytest.raises(fs.InvalidForecast, match=message):
        fs.crps(1, forecast)
