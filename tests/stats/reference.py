"""The cases of inference.json: statistics and p-values from established R and Python implementations."""

import json
from pathlib import Path

import numpy as np

_REFERENCE = json.loads(Path(__file__).with_name("inference.json").read_text())
_CASES = {case["id"]: case for case in _REFERENCE["cases"]}


def inputs(case):
    """The named arrays that a case takes."""
    return {name: np.array(_REFERENCE["data"][key]) for name, key in _CASES[case]["inputs"].items()}


def options(case):
    return _CASES[case]["options"]


def check(case, **values):
    """Compare `values` with the case's expected ones, at the case's own tolerance."""
    expected, tolerance = _CASES[case]["expected"], _CASES[case]["tolerance"]
    for name, value in values.items():
        atol = tolerance.get("atol_by_field", {}).get(name, tolerance["atol"])
        np.testing.assert_allclose(value, expected[name], tolerance["rtol"], atol, err_msg=f"{case}: {name}")
