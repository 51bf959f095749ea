import numpy as np
import pyarrow as pa
import pytest
from scipy import stats as scipy_stats

import fastscore as fs
from fastscore.scoring.plan import Plan
from tests.families.reference import CASES, forecast_of
from tests.stats import reference


@pytest.mark.parametrize("model", ["a", "b"])
def test_reference(model):
    given = reference.inputs("weighted_likelihood")
    forecast = fs.Normal(loc=f"mean_{model}", scale=f"sd_{model}")
    names = {kind: f"{kind}_likelihood_below_-0.75" for kind in ("censored", "conditional")}
    (row,) = fs.evaluate(pa.table(given), forecast, "y", scores=names.values()).table.to_pylist()
    reference.check("weighted_likelihood", **{f"{kind}_{model}": row[name] for kind, name in names.items()})


@pytest.mark.parametrize(
    ("forecast", "peer"),
    [
        (fs.Normal(loc=1, scale=2), scipy_stats.norm(1, 2)),
        (fs.LogNormal(meanlog=0, sdlog=1), scipy_stats.lognorm(1)),
    ],
)
def test_against_the_definitions(forecast, peer):
    y = np.array([0.1, 0.5, 2.0, 7.0])[:, None]
    lower, upper = np.array([-np.inf, 0.5, 0.2, 3.0, -np.inf]), np.array([1.0, np.inf, 3.0, 9.0, np.inf])
    inside, mass = (lower < y) & (y < upper), peer.cdf(upper) - peer.cdf(lower)
    with np.errstate(divide="ignore"):
        censored = -np.where(inside, peer.logpdf(y), np.log1p(-mass))
    conditional = np.where(inside, np.log(mass) - peer.logpdf(y), 0)
    np.testing.assert_allclose(fs.censored_likelihood(y, forecast, lower=lower, upper=upper), censored)
    np.testing.assert_allclose(fs.conditional_likelihood(y, forecast, lower=lower, upper=upper), conditional)


def test_every_family_with_a_log_score_and_a_cdf_has_both():
    def lacking(score):
        for family in fs.FAMILIES:
            forecast = forecast_of(next(case for case in CASES if case["family"] == family))
            try:
                Plan(forecast, "y", score, "null")
            except ValueError:
                yield family

    assert sorted(lacking("log_score")) == ["Ensemble", "Quantiles"]
    # A few points of a CDF give the outcome's interval a probability, but not any region.
    for score in ("censored_likelihood_below_0", "conditional_likelihood_above_0"):
        assert sorted(lacking(score)) == ["Cumulative", "Ensemble", "Quantiles"]


def test_regions_whose_probability_underflows():
    forecast, peer = fs.Normal(loc=0, scale=1), scipy_stats.norm
    expected = peer.logsf(50) - peer.logpdf(51)
    assert fs.conditional_likelihood(51, forecast, lower=50) == pytest.approx(expected)
    assert fs.conditional_likelihood(-51, forecast, lower=-60, upper=-50) == pytest.approx(expected)
    assert fs.censored_likelihood(51, forecast, upper=50) == pytest.approx(-peer.logsf(50))


def test_a_region_that_the_forecast_rules_out():
    forecast = fs.LogNormal(meanlog=0, sdlog=1)
    assert fs.conditional_likelihood([-2, 1], forecast, upper=-1).tolist() == [np.inf, 0]
    assert fs.censored_likelihood([-2, 1], forecast, upper=-1).tolist() == [np.inf, 0]


def test_an_atom_on_a_threshold_lies_outside():
    scores = fs.censored_likelihood([0, 1], fs.Bernoulli(p=0.2), lower=0)
    np.testing.assert_allclose(scores, -np.log([0.8, 0.2]))


def test_the_censored_score_prefers_the_truth_to_a_forecast_that_fattens_the_tail():
    y = scipy_stats.norm.ppf((np.arange(100_000) + 0.5) / 100_000)
    means = [fs.censored_likelihood(y, fs.Normal(loc=loc, scale=1), upper=-1).mean() for loc in (0, -1)]
    np.testing.assert_allclose(means, [0.491, 0.767], atol=1e-3)


def test_an_empty_region_is_refused():
    with pytest.raises(ValueError, match="lower must lie below upper"):
        fs.censored_likelihood(0, fs.Normal(loc=0, scale=1), lower=1, upper=-1)


def test_the_region_of_a_histogram_is_made_of_whole_bins():
    bins = fs.Histogram(probs=[0.5, 0.2, 0.3], edges=[0.2, 0.1 + 0.2, 0.4, 0.5])
    scores = fs.conditional_likelihood([0.25, 0.3, 0.35, 0.4, 0.5], bins, lower=0.3, upper=0.5)
    np.testing.assert_allclose(scores, -np.log([1, 0.4, 0.4, 0.6, 0.6]))
    with pytest.raises(fs.InvalidForecast, match="thresholds must be edges"):
        fs.conditional_likelihood([0.25], bins, lower=0.35, upper=0.5)
