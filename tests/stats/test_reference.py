"""Every calibration statistic against established R and Python implementations."""

import numpy as np
import pytest
from scipy import stats as scipy_stats
from scipy.special import ndtri

import fastscore as fs
from fastscore import stats
from fastscore.stats.calibration.dependent import EmpiricalProcess
from tests.stats.reference import check, inputs, options

one_step = pytest.mark.parametrize("data", ["u_good", "u_bad"])
overlapping = pytest.mark.parametrize("data", ["u_overlap_good", "u_overlap_bad"])


def run(test, case, *fields, **settings):
    result = test(**inputs(case), **settings)
    check(case, **{field: getattr(result, field) for field in fields})
    return result


@one_step
def test_histogram(data):
    result = run(stats.pit_histogram, case := f"histogram/{data}", "counts", "statistic", "pvalue")
    check(case, band_pointwise=result.band[:, 3], band_bonferroni=result.simultaneous_band[:, 3])


@one_step
def test_distribution_function_tests(data):
    run(stats.kolmogorov_smirnov, f"ks/{data}", "statistic", "pvalue")
    for test, case in [(stats.cramer_von_mises, f"cvm/{data}"), (stats.anderson_darling, f"ad/{data}")]:
        check(case, pvalue_finite=run(test, case, "statistic", "pvalue_asymptotic").pvalue)


@one_step
def test_correlogram(data):
    result = run(stats.correlogram, case := f"correlogram/{data}", "acf")
    check(case, statistic=result.statistics, pvalue=result.pvalues)


@one_step
def test_berkowitz(data):
    result = run(stats.berkowitz, case := f"berkowitz/{data}", "statistic", "pvalue", "mu", "rho", "sigma2")
    check(
        case,
        statistic_independence=result.independence.statistic,
        pvalue_independence=result.independence.pvalue,
    )


@one_step
def test_berkowitz_tail_on_both_sides(data):
    run(stats.berkowitz_tail, case := f"berkowitz_tail/{data}", "statistic", "pvalue", "mu", "sigma")
    mirrored = stats.berkowitz_tail(z=-ndtri(inputs(case)["pit"]), tail="right")
    check(case, statistic=mirrored.statistic, mu=-mirrored.mu)


@pytest.mark.parametrize("case", ["coverage/u_good", "coverage/u_bad", "coverage/no_hits"])
def test_coverage(case):
    count = run(stats.kupiec, case, "hits", alpha=options(case)["alpha"])
    joint = run(stats.christoffersen, case, alpha=options(case)["alpha"])
    check(case, lr_uc=count.statistic, pvalue_uc=count.pvalue, lr_ind=joint.independence.statistic)
    if count.hits:
        check(case, lr_cc=joint.statistic, pvalue_cc=joint.pvalue, pvalue_binomial=count.pvalue_exact)


@overlapping
@pytest.mark.parametrize(
    ("name", "settings"), [("qs", {"moments": 4}), ("qs12", {}), ("bartlett", {"moments": 4, "lags": 3})]
)
def test_knueppel(data, name, settings):
    fields = ("statistic", "pvalue", "bandwidth_odd", "bandwidth_even")
    run(stats.knueppel, f"knueppel_{name}/{data}", *fields, **settings)


@overlapping
def test_subseries_and_multistep_berkowitz(data):
    run(stats.subseries, f"subseries/{data}", "pvalues", "pvalue", horizon=4)
    run(stats.kolmogorov_smirnov, f"subseries/{data}", "pvalues", "pvalue", horizon=4)
    run(stats.berkowitz_multistep, f"berkowitz_multistep/{data}", "statistic", "pvalue")


@overlapping
def test_rossi_sekhposyan(data):
    given = inputs(case := f"rossi_sekhposyan/{data}")
    result = stats.rossi_sekhposyan(given["pit"], seed=1, draws=199)
    assert (result.lags, result.seed, result.pvalue < 0.05) == (6, 1, data.endswith("bad"))
    largest, mean_square = EmpiricalProcess(given["pit"], 6).resampled(given["normals"])
    check(
        case,
        ks=result.statistic,
        cvm=result.mean_square.statistic,
        ks_one_draw=largest,
        cvm_one_draw=mean_square,
    )


@pytest.mark.parametrize("case", ["pit_poisson", "pit_nbinom"])
def test_nonrandomized_histogram(case):
    y, mean = inputs(case).values()
    law = scipy_stats.poisson(mean) if case == "pit_poisson" else scipy_stats.nbinom(4, 4 / (4 + mean))
    result = stats.nonrandomized_histogram(law.cdf(y - 1), law.cdf(y))
    check(case, density=result.density)
    assert "randomized PIT" in result.note


def test_rank_histogram():
    members, y = inputs("rank").values()
    result = stats.rank_histogram(y, members)
    check("rank", counts=result.counts, statistic=result.statistic, pvalue=result.pvalue)
    members, y = inputs("rank_ties").values()
    check("rank_ties", frequency=stats.rank_histogram(y, members).shares)


def test_hersbach():
    members, y = inputs("hersbach").values()
    result = stats.hersbach(y, members)
    check("hersbach", crps=result.crps, reliability=result.reliability, potential=result.potential)
    members, y = inputs("hersbach_ties").values()
    check("hersbach_ties", crps=stats.hersbach(y, members).crps)


@pytest.mark.parametrize("response", ["location", "scale"])
def test_conditional_calibration(response):
    case = f"conditional/{response}"
    fields = ("coef", "se", "statistic", "pvalue")
    run(stats.conditional_calibration, case, *fields, response=response, lags=options(case)["lags"])


def test_murphy():
    result = run(stats.murphy, "murphy", "reliability", "resolution", "uncertainty")
    check("murphy_within", wbv=result.within_variance, wbc=result.within_covariance)
    check("binary_scores", brier=result.brier)


def test_seillier_dawid():
    run(stats.seillier_dawid, "smd", "statistic", "df", "pvalue")
    run(stats.seillier_dawid, "smd", "statistic", "df", "pvalue", bins="distinct")
    run(stats.seillier_dawid, "smd_binned", "statistic", "df", "pvalue", bins=10)


def test_kernel_calibration():
    grid = np.array(options("kernel_calibration")["grid"])
    run(stats.kernel_calibration, "kernel_calibration", "curve", "calibration_error", "resolution", grid=grid)


@pytest.mark.parametrize("data", ["prob", "prob_levels"])
@pytest.mark.parametrize("score", ["brier", "log"])
def test_corp(data, score):
    fields = ("miscalibration", "discrimination", "uncertainty", "score")
    run(stats.corp, f"corp_{score}/{data}", *fields, score=score)


def test_marginal_calibration():
    y, mean = inputs("marginal").values()
    result = stats.marginal_calibration(y, fs.Poisson(mean=mean), thresholds=np.arange(21))
    check("marginal", thresholds=result.thresholds, difference=result.difference)


def test_randomized_pit_lies_where_the_reference_draws_put_it():
    y, mean, v = inputs("pit_randomized").values()
    forecast = fs.NegativeBinomial(mean=mean, size=4.0)
    check("pit_randomized", pit=(1 - v) * forecast.cdf(y - 1) + v * forecast.cdf(y))
