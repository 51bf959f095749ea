import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fastscore as fs
from fastscore.modelling.scipy_families import _COUNTS, _FROM_ZERO, _WITH_LOC

LEVELS = np.array([[0.02], [0.4], [0.9]])
SHAPES = {"truncnorm": (-1, [0.5, 2]), "bernoulli": ([0.3, 0.7],), "binom": (12, [0.3, 0.7])}
SHAPES |= {"nbinom": (2.5, [0.3, 0.7]), "hypergeom": (30, [7, 20], 12), "erlang": ([2, 5],)}


def assert_same(forecast, points, cdf):
    np.testing.assert_allclose(forecast.cdf(points), cdf(points), rtol=1e-10)


@pytest.mark.parametrize("name", [*_WITH_LOC, *_FROM_ZERO, *_COUNTS])
def test_a_frozen_distribution(name):
    generator = getattr(stats, name)
    shapes = SHAPES.get(name, [[0.6, 2.5], 1.5][: generator.numargs])
    placing = {} if name in _COUNTS else {"scale": [2, 3], "loc": -1.5 * (name in _WITH_LOC)}
    frozen = generator(*map(np.array, shapes), **placing)
    assert_same(fs.from_scipy(frozen), frozen.ppf(LEVELS), frozen.cdf)


def test_a_random_variable():
    normal, gamma = stats.Normal(mu=[0.0, 1.0], sigma=2.0), stats.make_distribution(stats.gamma)(a=[1.0, 2.5])
    variables = [
        *(stats.Normal(), normal, 3 - 2 * normal, -stats.Uniform(a=[0, 1], b=4), gamma, (2 * gamma + 1) * 3),
        *(1 - 2 * stats.truncate(normal, lb=0.5), stats.truncate(normal + 1, ub=0), 2 * stats.exp(normal)),
        stats.make_distribution(stats.genextreme)(c=0.2) + 1,
        stats.Mixture([stats.Normal(), 2 * stats.Normal() + 3], weights=[0.3, 0.7]),
    ]
    if hasattr(stats, "Logistic"):  # from SciPy 1.17
        variables += [
            2 * stats.Logistic(),
            stats.Binomial(n=9, p=0.3),
            stats.make_distribution(stats.poisson)(mu=3),
        ]
    for variable in variables:
        assert_same(fs.from_scipy(variable), variable.icdf(LEVELS), variable.cdf)


def test_positions_keywords_and_labels():
    assert repr(fs.from_scipy(stats.t(5, 1, 2))) == repr(fs.from_scipy(stats.t(scale=2, df=5, loc=1)))
    forecast = fs.from_scipy(stats.norm(pd.Series([0, 5], ["a", "b"])))
    np.testing.assert_array_equal(fs.pit(pd.Series([5.0, 0.0], ["b", "a"]), forecast), 0.5)


class Impostor(stats.rv_continuous):
    def _pdf(self, x):
        return np.exp(-abs(x)) / 2


@pytest.mark.parametrize(
    ("distribution", "error", "message"),
    [
        (stats.skewnorm(2), ValueError, "skewnorm has no family here.*Ensemble.*family of your own"),
        (Impostor(name="norm")(), ValueError, "Impostor has no family"),
        (stats.multivariate_normal([0, 0]), ValueError, "no family here"),
        (stats.abs(stats.Normal()), ValueError, "no family here"),
        (stats.poisson(3, loc=1), ValueError, "shifted poisson"),
        (stats.lognorm(1, [0, 2]), ValueError, "shifted lognorm"),
        (-stats.make_distribution(stats.gamma)(a=2), ValueError, "mirrored gamma"),
        (stats.norm(0, -1), ValueError, "scale above 0"),
        (stats.norm, TypeError, "with its parameters"),
        ("norm", TypeError, "not a str"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_has_no_family_is_refused(distribution, error, message):
    with pytest.raises(error, match=message):
        fs.from_scipy(distribution)
