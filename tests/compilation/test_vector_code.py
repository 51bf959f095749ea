"""Guards of speed that need no clock, and the same answers from other machine code."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fastscore as fs
from fastscore.compilation.lanes import WIDTH
from fastscore.families.parameters import point
from fastscore.scoring.binding import bind_array
from fastscore.scoring.job import Job

ONES = np.ones(3)


@pytest.mark.parametrize(
    "forecast", [fs.Normal(loc=ONES, scale=ONES), fs.StudentT(df=ONES, loc=0, scale=1)], ids=repr
)
def test_the_hot_loop_is_vector_arithmetic_without_library_calls(forecast):
    job = Job(
        forecast, ("crps", "log_score", "pit"), {"y": (point(forecast.outcomes), ONES)}, bind_array, True
    )
    ir = job.program.kernel.llvm_ir()
    assert ir.count(f"@llvm.fmuladd.v{WIDTH}f64(") > 30
    assert not re.findall(r"= f(?:add|sub|mul|div) (?:\w+ )*double ", ir)
    declared = set(re.findall(r"^declare .*?@([\w.]+)\(", ir, re.MULTILINE))
    assert not [
        name
        for name in declared
        if re.match(r"(llvm\.|npy_|numba_)?(exp|log|pow|erf|[lt]?gamma)(?!ect)", name)
    ]
    assert not [name for name in declared if not re.match(r"llvm\.|_?Py", name)]


SAMPLE = """
import numpy as np, fastscore as fs
rng = np.random.default_rng(0)
y, df, members = rng.standard_cauchy(1003), rng.uniform(0.6, 30, 1003), rng.normal(size=(1003, 23))
y[5] = np.nan
ragged = [list(row[: 1 + number % 7]) for number, row in enumerate(members)]
answers = [
    fs.pit(y, fs.Normal(loc=0, scale=np.where(df < 2, 0, df)), seed=1),
    fs.crps(y, fs.StudentT(df=df, loc=0, scale=1)),
    fs.crps(y, fs.Ensemble(members=members)),
    fs.crps(y, fs.Ensemble(members=np.asfortranarray(members))),
    fs.crps(y, fs.Ensemble(members=ragged)),
    fs.crps(y, fs.Ensemble(members=np.tile(members, 6) + np.arange(138))),
]
"""
# The width of the lanes follows the CPU, so a test machine would otherwise see only one of the two.
OTHER_WIDTH = """
from importlib.machinery import SourceFileLoader
usual = SourceFileLoader.get_code
def get_code(loader, name):
    if name != "fastscore.compilation.lanes":
        return usual(loader, name)
    other = loader.get_source(name).replace("WIDTH = 16 if ", "WIDTH = 16 if not ")
    return compile(other, loader.path, "exec")
SourceFileLoader.get_code = get_code
"""


def test_avx_can_be_switched_off():
    script = "from fastscore.compilation import target; assert '+avx' not in target.FEATURES"
    environment = os.environ | {"NUMBA_ENABLE_AVX": "0"}
    subprocess.check_call([sys.executable, "-c", script], env=environment, cwd=Path(fs.__file__).parents[1])


@pytest.mark.parametrize(
    ("settings", "preamble"),
    [({"NUMBA_CPU_NAME": "generic"}, ""), ({"NUMBA_BOUNDSCHECK": "1"}, OTHER_WIDTH)],
    ids=["generic CPU", "bounds checked, other width"],
)
def test_other_machine_code_gives_the_same_answers(settings, preamble, tmp_path):
    report = "import json; print(json.dumps([fs.compilation.lanes.WIDTH, np.array(answers).tolist()]))"
    environment = os.environ | settings | {"NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", preamble + SAMPLE + report]
    printed = subprocess.check_output(command, env=environment, cwd=Path(fs.__file__).parents[1])
    width, answers = json.loads(printed)
    exec(SAMPLE, here := {})
    assert width != WIDTH or not preamble
    np.testing.assert_allclose(answers, here["answers"], rtol=1e-12)
