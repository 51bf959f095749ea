import numpy as np
import pytest
from scipy import stats as scipy_stats
from scipy.integrate import quad

import fastscore as fs
from tests.stats import reference


def test_reference_in_closed_form_and_by_quadrature():
    p, q = ({"loc": v["mean"], "scale": v["sd"]} for v in reference.options("kl/normal").values())
    reference.check("kl/normal", kl=fs.kl_divergence(fs.Normal(**p), fs.Normal(**q)))
    reference.check("kl/normal", kl=fs.kl_divergence(fs.Normal(**p), fs.StudentT(df=[np.inf], **q)))


def test_heavy_tails_against_the_integral():
    p, q = scipy_stats.t(5, 1, 2), scipy_stats.norm(0, 3)
    expected = quad(lambda x: p.pdf(x) * (p.logpdf(x) - q.logpdf(x)), -np.inf, np.inf)[0]
    found = fs.kl_divergence(fs.StudentT(df=[5.0, np.nan], loc=1, scale=2), fs.Normal(loc=0, scale=3))
    np.testing.assert_allclose(found, [expected, np.nan], rtol=1e-7)


def test_a_pole_at_which_the_other_density_vanishes():
    # Between the arcsine law and the density 2 (1 - x), since E log x = E log (1 - x) = -2 log 2.
    q = fs.Beta(a=[1.0], b=[2.0])
    assert fs.kl_divergence(fs.Beta(a=[0.5], b=[0.5]), q) == pytest.approx(np.log(8 / np.pi), rel=1e-6)
    with pytest.raises(ValueError, match="within rounding error of an end"):
        fs.kl_divergence(fs.Beta(a=[0.5], b=[0.05]), q)


def test_counts():
    p = np.array([0.01, 4.0, 900.0, 1e7])
    q = p + np.sqrt(p)
    found = fs.kl_divergence(fs.Poisson(mean=p), fs.Poisson(mean=q))
    np.testing.assert_allclose(found[:3], (q - p - p * np.log(q / p))[:3], rtol=1e-10)
    assert found[3] == pytest.approx(0.5, rel=1e-3)


def test_classes():
    expected = 0.5 * np.log(0.5 / 0.2) + 0.5 * np.log(0.5 / 0.3)
    for family, classes in [
        (fs.Categorical, {"categories": list("abc")}),
        (fs.Histogram, {"edges": [0, 1, 2, np.inf]}),
    ]:
        p, q = family(probs=[50, 50, 0], **classes), family(probs=[0.2, 0.3, 0.5], **classes)
        assert (fs.kl_divergence(p, q), fs.kl_divergence(q, p)) == (pytest.approx(expected), np.inf)
    with pytest.raises(ValueError, match="same edges"):
        fs.kl_divergence(p, fs.Normal(loc=0, scale=1))


@pytest.mark.parametrize(
    ("p", "q"),
    [
        (fs.Normal(loc=100, scale=1), fs.Weibull(shape=1.0, scale=100.0)),
        (fs.Normal(loc=0, scale=0), fs.Normal(loc=0, scale=1)),
        (fs.Bernoulli(p=0.5), fs.Normal(loc=0, scale=1)),
        (fs.Bernoulli(p=0.5), fs.Bernoulli(p=0.0)),
        (fs.Weibull(shape=1.0, scale=1.0), fs.Poisson(mean=1)),
    ],
)
def test_infinite_where_q_rules_out_what_p_allows(p, q):
    assert fs.kl_divergence(p, q) == np.inf


def test_zero_between_equals():
    for forecast in (fs.Normal(loc=1, scale=0), fs.Weibull(shape=0.5, scale=1.0), fs.Bernoulli(p=0.3)):
        assert fs.kl_divergence(forecast, forecast) == 0


def test_no_number_where_there_is_none():
    with pytest.raises(ValueError, match="not finite"):
        fs.kl_divergence(fs.StudentT(df=[1.5], loc=0, scale=1), fs.Normal(loc=0, scale=1))
    with pytest.raises(ValueError, match="no density"):
        fs.kl_divergence(fs.Ensemble(members=[1, 2]), fs.Normal(loc=0, scale=1))


def test_categories_may_be_listed_in_another_order():
    p = fs.Categorical(probs=[0.2, 0.5, 0.3], categories=["a", "b", "c"])
    q = fs.Categorical(probs=[0.1, 0.6, 0.3], categories=["b", "c", "a"])
    assert fs.kl_divergence(p, q) == pytest.approx(np.log([2 / 3, 5, 1 / 2]) @ [0.2, 0.5, 0.3])
