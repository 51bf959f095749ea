"""From a fresh interpreter to the first score."""

import os
import subprocess
import sys
import time
from functools import partial

import pytest

OURS = "import fastscore as fs; print(fs.crps({y}, fs.{forecast}))"
COLD = {
    "Normal": "Normal(loc=0.0, scale=1.0)",
    "StudentT": "StudentT(df=4.0, loc=0.0, scale=1.0)",
    "Ensemble": "Ensemble(members=[0.0, 2.0, 3.0])",
    "KDE": "KDE(sample=[0.0, 2.0, 3.0])",
    "NegativeBinomial": "NegativeBinomial(mean=2.0, size=3.0)",
    "Beta": "Beta(a=2.0, b=3.0)",
    "Truncated": "Truncated(base=fs.StudentT(df=4.0, loc=0.0, scale=1.0), lower=0.0)",
}


def answer_of(script, **settings):
    # An installed package has bytecode, so let a checkout write its own.
    environment = os.environ | settings | {"PYTHONDONTWRITEBYTECODE": ""}
    return float(subprocess.check_output([sys.executable, "-c", script], env=environment))


def test_warm_start(limit, best_time):
    scripts = {
        "fastscore": OURS.format(y=1.0, forecast=COLD["Normal"]),
        "scoringrules": "import scoringrules as sr; print(sr.crps_normal(1.0, 0.0, 1.0))",
    }
    assert answer_of(scripts["fastscore"]) == pytest.approx(answer_of(scripts["scoringrules"]))
    ours, theirs = (best_time(partial(answer_of, script)) for script in scripts.values())
    limit("Import and first score, warm cache, against scoringrules'", ours, theirs, "s")


@pytest.mark.parametrize("family", COLD)
def test_cold_start(limit, smoke, tmp_path, family):
    if smoke and family != "Normal":
        pytest.skip("one cold start is enough for a smoke run")
    start = time.perf_counter()
    assert answer_of(OURS.format(y=1.0, forecast=COLD[family]), NUMBA_CACHE_DIR=str(tmp_path)) > 0
    limit(f"Import and first CRPS, cold cache, {family}", time.perf_counter() - start, 5, "s")
