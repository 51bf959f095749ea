"""Kernel densities and normal mixtures."""

import itertools
import timeit
import tracemalloc

import numpy as np
import pytest
import scoringrules as sr
from KDEpy import FFTKDE
from scipy import stats

import fastscore as fs

_NUDGES = itertools.count()


def unprepared(sample, **settings):
    """A forecast that no call has seen, so that its preparation is timed: the values come in a new order."""
    return fs.KDE(sample=np.roll(sample, next(_NUDGES)), **settings)


@pytest.fixture(scope="module")
def residuals(size):
    rng = np.random.default_rng(1)
    sample = rng.standard_t(8, 2000)
    return sample, 1.06 * sample.std(ddof=1) * len(sample) ** -0.2, rng.standard_t(8, size(1e6))


def test_shared_kde_against_the_exact_sum(race, residuals):
    sample, bandwidth, points = residuals
    # SciPy needs a minute for a million points. Fewer only raise the share of our preparation.
    points = points[: len(points) // 5]
    race(
        "KDE log density, one sample of 2,000, 2e5 points",
        ours=lambda: unprepared(sample).logpdf(points, threads=1),
        peer=lambda: stats.gaussian_kde(sample, bandwidth / sample.std(ddof=1)).logpdf(points),
        peer_name="SciPy gaussian_kde",
        floor=500,
        rows=len(points),
        agree=lambda ours, theirs: np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-10),
    )


def test_shared_kde_against_binning(race, residuals):
    sample, bandwidth, points = residuals

    def binned():
        grid, density = FFTKDE(bw=bandwidth).fit(sample).evaluate()
        return np.log(np.interp(points, grid, density))

    race(
        "KDE log density, one sample of 2,000, 1e6 points",
        ours=lambda: unprepared(sample).logpdf(points, threads=1),
        peer=binned,
        peer_name="KDEpy, approximate",
        floor=2,
        rows=len(points),
        agree=lambda ours, theirs: bool(np.median(abs(ours - theirs)) < 1e-2),
    )


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
@pytest.mark.parametrize("score", [fs.log_score, fs.pit, fs.crps])
def test_shared_kde_cost_by_sample_size(limit, size, kernel, score):
    rng = np.random.default_rng(2)
    points = rng.standard_t(8, size(1e6))

    def best(count):
        forecast = fs.KDE(sample=rng.standard_t(8, count), kernel=kernel)
        return min(timeit.repeat(lambda: score(points, forecast, threads=1), number=1, repeat=4))

    job = f"KDE {score.__name__}, {kernel}: time with 200,000 values over 2,000"
    limit(job, best(200_000) / best(2000), 2, "times")


def test_kde_of_each_row(race, size):
    rng, rows = np.random.default_rng(3), size(2e5)
    members, y = rng.normal(size=(rows, 51)), rng.normal(size=rows)
    race(
        "KDE log score, 51 members a row",
        ours=lambda: fs.log_score(y, fs.KDE(sample=members, bandwidth="robust"), threads=1),
        peer=lambda: sr.logs_ensemble(y, members),
        peer_name="scoringrules",
        floor=5,
        rows=rows,
    )


@pytest.mark.parametrize(("narrowest", "label"), [(0.5, ""), (1e-4, ", some very narrow")])
def test_normal_mixture_crps(race, limit, size, narrowest, label):
    """Very narrow components rule out the grid, so that every pair is summed."""
    rng, count = np.random.default_rng(4), size(5000)
    loc, scale = rng.normal(size=(1, count)), rng.uniform(narrowest, 2, (1, count))

    def ours():
        return fs.crps([0.3], fs.NormalMixture(loc=loc, scale=scale), threads=1)

    job = f"Normal-mixture CRPS, 5,000 components{label}"
    race(
        job,
        ours=ours,
        peer=lambda: sr.crps_mixnorm(np.array([0.3]), loc, scale),
        peer_name="scoringrules",
        floor=15,
        rows=1,
    )
    tracemalloc.start()
    ours()
    limit(f"{job}: memory", tracemalloc.get_traced_memory()[1] / count, 1000, "bytes a component")
    tracemalloc.stop()
