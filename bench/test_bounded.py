"""Censored and truncated forecasts, as for precipitation (a bound at 0) and cloud cover (two bounds)."""

import numpy as np
import pytest
import scoringrules as sr

import fastscore as fs


@pytest.mark.parametrize("upper", [np.inf, 4.0])
@pytest.mark.parametrize(
    ("base", "suffix"), [("Normal", "normal"), ("Logistic", "logistic"), ("StudentT", "t")]
)
@pytest.mark.parametrize("family", ["Censored", "Truncated"])
def test_crps(race, size, family, base, suffix, upper):
    rng, rows = np.random.default_rng(1), size(1e5 if base == "StudentT" else 5e5)
    shape = {"df": rng.uniform(2.5, 30, rows)} if base == "StudentT" else {}
    loc, scale = rng.uniform(-1, 3, rows), rng.uniform(0.5, 2, rows)
    y = np.clip(loc + scale * rng.normal(size=rows), 0, upper)
    forecast = fs.FAMILIES[family](
        base=fs.FAMILIES[base](**shape, loc=loc, scale=scale), lower=0, upper=upper
    )
    peer = getattr(sr, f"crps_{family[0].lower()}{suffix}")
    peer_upper = min(upper, 200) if base == "Logistic" else upper  # its logistic forms give NaN for inf
    race(
        f"{family} {base} CRPS, {'one bound' if upper == np.inf else 'two bounds'}",
        ours=lambda: fs.crps(y, forecast, threads=1),
        peer=lambda: peer(y, *shape.values(), loc, scale, 0.0, peer_upper),
        peer_name="scoringrules",
        floor=4,
        rows=rows,
    )
