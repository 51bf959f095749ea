import numpy as np
import pytest

import fastscore as fs
from tests.families.reference import CASES, forecast_of, values


def compute(score, y, forecast, case):
    if score == "expected_shortfall":
        return forecast.expected_shortfall(np.full_like(y, case["level"]))
    if score == "twcrps":
        return fs.twcrps(y, forecast, **case["region"])
    if score == "cdf":
        return forecast.cdf(y)
    return fs.crps(y, forecast, fair=True) if score == "crps_fair" else getattr(fs, score)(y, forecast)


def tolerance(case, score):
    core = case["family"] in ("Normal", "StudentT") and score in ("crps", "log_score", "cdf")
    return case.get("rtol", (1e-11 if score == "cdf" else 1e-12) if core else 1e-10)


@pytest.mark.parametrize("family", fs.FAMILIES)
def test_reference_values(family):
    cases = [case for case in CASES if case["family"] == family]
    assert cases, f"{family} has no reference cases"
    for case in cases:
        for score, expected in case["expected"].items():
            for rows in (None, 37):
                y = values(case["observed"], case.get("dtype", "float64"), rows)
                if expected == "error":
                    with pytest.raises(fs.InvalidForecast):
                        compute(score, y, forecast_of(case, rows), case)
                    continue
                got, rtol = compute(score, y, forecast_of(case, rows), case), tolerance(case, score)
                assert np.shape(got) == np.shape(y)
                atol = rtol if score == "log_score" else 1e-300
                np.testing.assert_allclose(got, float(expected), rtol, atol, err_msg=f"{case['id']} {score}")
