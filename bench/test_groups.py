"""`compare` and `diagnose` of many groups and of many models, beside a loop of SciPy's simplest tests.

No library does the same job, so the loop is only a yardstick: it does a small part of the work.
"""

import itertools

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

import fastscore as fs

TIMES = 250
TIMED = {"time": "t", "horizon": 1, "threads": 1}


def forecasts(groups):
    rng = np.random.default_rng(0)
    group, time = np.divmod(np.arange(groups * TIMES), TIMES)
    mu = rng.standard_normal(len(time))
    return pa.table({"g": group, "t": time, "mu": mu, "y": mu + rng.standard_normal(len(time))})


def sizes_agree(ours, theirs):
    np.testing.assert_allclose(np.sort(np.abs(ours)), np.sort(np.abs(theirs)), rtol=1e-7, atol=1e-12)


def paired_tests(data, models, scores):
    """The middle of each pair's interval, in each group. There is no confidence set and no dependence."""
    middles = []
    for score in scores:
        losses = [
            np.reshape(fs.score(data, model, "y", scores=score)[score], (-1, TIMES)) for model in models
        ]
        for a, b in itertools.combinations(losses, 2):
            middles += [
                np.mean(stats.ttest_rel(*pair).confidence_interval()) for pair in zip(a, b, strict=True)
            ]
    return middles


@pytest.mark.parametrize(("groups", "models", "floor"), [(500, 3, 0.8), (1, 300, 10)])
def test_compare(race, smoke, groups, models, floor):
    groups, models = (min(groups, 3), min(models, 4)) if smoke else (groups, models)
    data, scores = forecasts(groups), ["crps", "log_score"][: 1 + (groups > 1)]
    named = {f"{scale}": fs.Normal(loc="mu", scale=scale) for scale in np.linspace(0.8, 1.2, models)}
    race(
        f"`compare`, {models} models, {groups} x {TIMES} times",
        ours=lambda: fs.compare(data, named, "y", by="g", scores=scores, **TIMED).pairs["difference"],
        peer=lambda: paired_tests(data, named.values(), scores),
        peer_name="SciPy's paired t tests alone",
        floor=floor,
        rows=len(data),
        agree=sizes_agree,
    )


def test_diagnose(race, smoke):
    data = forecasts(3 if smoke else 500)
    forecast = fs.Normal(loc="mu", scale=1)

    def ours():
        diagnosis = fs.diagnose(data, forecast, "y", by="g", **TIMED)
        assert len(diagnosis.table) == len(diagnosis.groups)
        return [
            (group.battery["histogram"].pvalue, group.effects["anderson_darling"].size)
            for group in diagnosis.groups
        ]

    def peer():
        pits = stats.norm.cdf(data["y"], data["mu"]).reshape(-1, TIMES)
        return [
            (stats.chisquare(np.histogram(pit, 10, (0, 1))[0]).pvalue, stats.kstest(pit, "uniform").statistic)
            for pit in pits
        ]

    race(
        f"`diagnose`, {len(data) // TIMES} x {TIMES} times",
        ours=ours,
        peer=peer,
        peer_name="SciPy's chi-square and KS tests alone",
        floor=1.8,
        rows=len(data),
    )
