"""The CRPS of each continuous family, with every parameter differing by row."""

import numpy as np
import pytest
import scoringrules as sr
from scipy import special

import fastscore as fs


def weibull_with_scipy(y, shape, scale):
    """scoringrules has no Weibull, so the peer is the closed form as it would write it."""
    order, hazard = 1 + 1 / shape, (y / scale) ** shape
    mean = scale * special.gamma(order)
    return y * (1 - 2 * np.exp(-hazard)) + mean * (2 ** (1 - order) - 2 * special.gammainc(order, hazard))


LOC, SCALE = (-1, 1), (0.5, 2)
# Rows, the peer, and the range of each parameter in the peer's order.
JOBS = {
    "Logistic": (1e7, sr.crps_logistic, {"loc": LOC, "scale": SCALE}),
    "Laplace": (1e7, sr.crps_laplace, {"loc": LOC, "scale": SCALE}),
    "TwoPieceNormal": (1e6, sr.crps_2pnormal, {"scale_left": SCALE, "scale_right": SCALE, "loc": LOC}),
    "LogNormal": (1e7, sr.crps_lognormal, {"meanlog": LOC, "sdlog": (0.1, 2)}),
    "Exponential": (1e7, sr.crps_exponential, {"rate": SCALE}),
    "Uniform": (1e7, sr.crps_uniform, {"lower": LOC, "upper": (1.5, 3)}),
    "GPD": (1e6, sr.crps_gpd, {"shape": (-0.4, 0.6), "loc": LOC, "scale": SCALE}),
    "GEV": (2e5, sr.crps_gev, {"shape": (-0.4, 0.6), "loc": LOC, "scale": SCALE}),
    "Weibull": (1e6, weibull_with_scipy, {"shape": (0.7, 5), "scale": SCALE}),
    "Gamma": (1e6, sr.crps_gamma, {"shape": (0.5, 20), "rate": SCALE}),
    "TwoPieceLaplace": (1e6, sr.crps_2pexponential, {"scale_left": SCALE, "scale_right": SCALE, "loc": LOC}),
    "LogLogistic": (1e6, sr.crps_loglogistic, {"loclog": LOC, "scalelog": (0.1, 0.9)}),
    "LogLaplace": (1e6, sr.crps_loglaplace, {"loclog": LOC, "scalelog": (0.1, 0.9)}),
    "Beta": (2e5, sr.crps_beta, {"a": (0.5, 20), "b": (0.5, 20)}),
}


def close_enough(ours, theirs):
    # The peer's GEV loses digits as the shape nears 0.
    np.testing.assert_allclose(ours, theirs, rtol=1e-6)
    assert np.median(abs(ours / theirs - 1)) < 1e-13


@pytest.mark.parametrize("family", JOBS)
def test_crps(race, size, family):
    rows, peer, ranges = JOBS[family]
    rng, rows = np.random.default_rng(1), size(rows)
    parameters = {name: rng.uniform(*bounds, rows) for name, bounds in ranges.items()}
    y = fs.FAMILIES[family](**parameters).quantile(rng.uniform(size=rows))
    race(
        f"{family} CRPS",
        ours=lambda: fs.crps(y, fs.FAMILIES[family](**parameters), threads=1),
        peer=lambda: peer(y, *parameters.values()),
        peer_name="SciPy" if peer is weibull_with_scipy else "scoringrules",
        floor=4,
        rows=rows,
        agree=close_enough,
    )
