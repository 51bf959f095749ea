import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastscore as fs
from fastscore.scoring.arrays import apply_method


def random_rows(count, seed=0):
    """Urns of any size whose support is short, with the mass at either end or inside, and an outcome."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        successes, failures = (int(10 ** rng.uniform(0, rng.choice([1, 3, 15]))) - 1 for _ in range(2))
        few = int(rng.integers(min(successes + failures, rng.choice([5, 300])) + 1))
        draws = min(10**15, rng.choice([few, successes + failures - few]))
        bottom, top = max(0, draws - failures), min(successes, draws)
        mode = (draws + 1) * (successes + 1) // (successes + failures + 2) if draws < 10**3 else bottom
        y = rng.choice([bottom, top, mode, mode + 1, mode + 0.5, rng.integers(bottom - 1, top + 2)])
        if top - bottom <= 300:
            yield successes, failures, int(draws), float(y)


@mp.workdps(60)
def precise(successes, failures, draws, y):
    counts = range(max(0, draws - failures), min(successes, draws) + 1)
    masses = [mp.mpf(1)]
    for k in counts[:-1]:
        masses.append(masses[-1] * (successes - k) * (draws - k) / ((k + 1) * (failures - draws + k + 1)))
    masses = np.array(masses) / mp.fsum(masses)
    below, above, gaps = np.cumsum(masses), np.cumsum(masses[::-1])[::-1], np.array(counts) - y
    passed = np.clip(-gaps[:-1], 0, 1)
    crps = mp.fsum(passed * below[:-1] ** 2 + (1 - passed) * above[1:] ** 2) + max(gaps[0], -gaps[-1], 0)
    log_sf = (
        mp.log(mp.fsum(masses[gaps > 0]))
        if mp.fsum(masses[gaps > 0]) < 0.5
        else mp.log1p(-mp.fsum(masses[gaps <= 0]))
    )
    return [float(x) for x in (crps, mp.log(mp.fsum(masses[gaps == 0])), mp.fsum(masses[gaps <= 0]), log_sf)]


def test_against_high_precision():
    rows = list(random_rows(150))
    successes, failures, draws, y = np.array(rows).T
    forecast = fs.Hypergeometric(successes=successes, failures=failures, draws=draws)
    expected = np.array([precise(*row) for row in rows]).T
    for name, values in zip(("crps", "logpdf", "cdf", "log_sf"), expected, strict=True):
        assert_allclose(
            apply_method(name, y, forecast),
            values,
            1e-10,
            1e-12 if name == "logpdf" else 1e-300,
            err_msg=name,
        )
    ends = [np.maximum(0, draws - failures), np.minimum(successes, draws)]
    assert_array_equal(forecast.quantile(np.outer([0, 1], np.ones(len(y)))), ends)


def test_a_huge_urn_is_a_binomial():
    y = 4e5 + np.array([-3000, 0, 700.0])
    urn, binomial = fs.Hypergeometric(successes=4e14, failures=6e14, draws=1e6), fs.Binomial(n=1e6, p=0.4)
    assert_allclose(fs.crps(y, urn), fs.crps(y, binomial), 1e-8)
    assert_allclose(urn.cdf(y), binomial.cdf(y), 1e-7)


@pytest.mark.parametrize(
    ("size", "draws", "message"),
    [(3, 7, "draws must be at most"), (1e12, 1e11, "at most 10,000"), (2.5, 1, "whole")],
)
def test_invalid_urns(size, draws, message):
    with pytest.raises(fs.InvalidForecast, match=message):
        fs.crps([1.0], fs.Hypergeometric(successes=size, failures=size, draws=draws))
