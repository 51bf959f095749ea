"""Families that users write."""

import math
import os
import pickle
import subprocess
import sys
from pathlib import Path

import cloudpickle
import numpy as np
import pyarrow as pa
import pytest
from scipy import special, stats

import fastscore as fs
from fastscore.calls.fingerprint import fingerprint
from fastscore.formulas import FINITE, FormulaError, Formulas, exp, inline, log_gamma, parameter

FACTOR = 2.0


@pytest.fixture(autouse=True)
def _own_families_leave_no_trace():
    before = dict(fs.FAMILIES)
    yield
    fs.FAMILIES.clear()
    fs.FAMILIES.update(before)


def own(*functions, **named):
    return type("Own", (fs.Forecast,), {"a": parameter(FINITE), "formulas": Formulas(*functions, **named)})


def test_powers_and_special_functions():
    def result(y, a, kind):
        y **= 1
        values = y**2, y**3, y**-2, y**0, y**0.5, y**1.5, y**a, 2**y, log_gamma(abs(y))
        chosen = values[0]
        for number in range(len(values)):
            chosen = fs.formulas.where(kind == number, values[number], chosen)
        return chosen

    class Powers(own(crps=result)):
        kind = parameter(FINITE)

    y, a = np.array([0.3, 7.0, -2.0, -2.0, -2.0, 0.0]), np.array([2.5, -1, 3, 2, 0.5, 0])
    with np.errstate(all="ignore"):
        expected = [y**2, y**3, y**-2, y**0, y**0.5, y**1.5, y**a, 2**y, special.gammaln(abs(y))]
    found = fs.crps(y[None], Powers(a=a[None], kind=np.arange(9)[:, None]))
    np.testing.assert_allclose(found, expected, rtol=1e-14, atol=1e-15)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (lambda y: np.log(y), r"log from NumPy.*fastscore.formulas, such as log"),
        (lambda y: math.exp(y), r"`.*math.exp\(y\).*`.*such as exp"),
        (lambda y: np.where(y > 0, y, 0), "such as where"),
        (lambda y: y if y > 0 else -y, r"write where\(condition, a, b\)"),
        (lambda y, a: (0 < y < a) * 1.0, r"write where\(condition, a, b\)"),
        (lambda y: max(y, 0.0), "use maximum"),
        (lambda y: (y > 0) * y, r"where\(condition, 1.0, 0.0\)"),
        (lambda y: y > 0, "must return a number"),
        (lambda y: y * UNDEFINED, "UNDEFINED is not defined"),  # noqa: F821
        (lambda y: y * os.environ, "in the formula"),
        (lambda yy: yy, "unknown argument 'yy' in the formula <lambda>; did you mean 'y'"),
        (lambda crps: crps, "crps needs itself"),
    ],
)
def test_a_mistake_gets_one_line_with_the_cure(formula, message):
    with pytest.raises(FormulaError, match=message) as error:
        fs.crps(1.0, own(crps=formula)(a=1))
    assert "\n" not in str(error.value)


def test_a_family_without_formulas():
    class Bare(fs.Forecast):
        pass

    class Declared(fs.Forecast):
        a = parameter(FINITE)

    for forecast in (Bare(), Declared(a=1)):
        with pytest.raises(FormulaError, match=r"has no formulas.*Formulas\("):
            fs.crps(1.0, forecast)
    with pytest.raises(ValueError, match=r"Own has no crps. Add a formula.*no score at all"):
        fs.crps(1.0, own(crsp=lambda y: y)(a=1))


def test_a_built_in_family_is_not_replaced():
    class Normal(fs.Forecast):
        a = parameter(FINITE)

    assert fs.FAMILIES["Normal"] is fs.Normal
    own()
    assert own() is fs.FAMILIES["Own"]


def _scaled(y):
    return FACTOR * y


def test_a_change_in_this_process_is_seen(monkeypatch):
    table = np.array([0.0, 1.0])
    forecast = own(crps=inline(lambda y: _scaled(y) + table[1]))(a=0)
    before = fingerprint(forecast)
    assert (fs.crps(1.0, forecast), fingerprint(forecast)) == (3, before)
    monkeypatch.setitem(globals(), "FACTOR", 4.0)
    assert fs.crps(1.0, forecast) == 5
    table[1] = 2
    assert fs.crps(1.0, forecast) == 6
    assert fingerprint(forecast) != before


SCRIPT = """
import sys, fastscore as fs, helpers
from fastscore.formulas import FINITE, Formulas, parameter

class Own(fs.Forecast):
    a = parameter(FINITE)
    formulas = Formulas(crps=lambda y, a: helpers.shifted(y) * a)

print(fs.crps(1.0, Own(a=2.0)), "numba" in sys.modules)
"""


def _python(script, folder):
    environment = os.environ | {
        "PYTHONPATH": str(Path(fs.__file__).parents[1]),
        "NUMBA_CACHE_DIR": str(folder),
    }
    return subprocess.check_output(
        [sys.executable, "-B", "-c", script], cwd=folder, env=environment, text=True
    )


def test_kernels_are_kept_and_never_stale(tmp_path):
    (tmp_path / "helpers.py").write_text("import constants\ndef shifted(y): return y + constants.SHIFTS[0]")
    (tmp_path / "constants.py").write_text("SHIFTS = (1.0,)")
    assert [_python(SCRIPT, tmp_path) for _ in "12"] == ["4.0 True\n", "4.0 False\n"]
    (tmp_path / "constants.py").write_text("SHIFTS = (2.0,)")
    assert _python(SCRIPT, tmp_path) == "6.0 True\n"


def test_a_family_travels_to_a_process_that_cannot_import_it(tmp_path):
    @inline
    def gap(y, a):
        return y - a

    class Travelling(fs.Forecast):
        a = parameter(FINITE)
        formulas = fs.Normal.formulas.extended(gap, crps=inline(lambda gap: exp(gap)))

    scorer, table = fs.Scorer(Travelling(a="a"), "y", scores="crps"), pa.table({"a": [1.0], "y": [1.0]})
    assert scorer(table)["crps"].to_pylist() == [1]
    (tmp_path / "job").write_bytes(cloudpickle.dumps((scorer, table)))
    script = "import pickle; scorer, table = pickle.load(open('job', 'rb')); print(scorer(table)['crps'][0])"
    assert float(_python(script, tmp_path)) == 1
    assert pickle.loads(pickle.dumps(exp)) is exp


@pytest.mark.parametrize("distribution", [stats.norm(0, 1), stats.Normal(mu=0, sigma=1), stats.norm])
def test_a_scipy_distribution_is_pointed_to_from_scipy(distribution):
    for call in (
        fs.crps,
        lambda y, d: fs.evaluate(pa.table({"y": [y]}), d, "y"),
        lambda y, d: fs.sample(d, 1),
    ):
        with pytest.raises(TypeError, match=r"SciPy distribution.*fs\.from_scipy"):
            call(0.0, distribution)
