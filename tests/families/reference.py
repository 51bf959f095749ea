"""Reference cases: values from the definitions in high precision, and inputs that break other libraries."""

import json
from pathlib import Path

import numpy as np

import fastscore as fs

CASES = [
    json.loads(line)
    for path in sorted(Path(__file__).parent.glob("*.jsonl"))
    for line in path.read_text().splitlines()
]
SETTINGS = {"kernel", "levels", "skip_missing", "categories"}


def values(value, dtype, rows):
    array = np.array(value, dtype=float).astype(dtype)
    return np.stack([array] * rows) if rows else array[()]


def forecast_of(case, rows=None, dtype=None):
    """The forecast of a case, with plain parameters or with each repeated in `rows` rows."""
    dtype = dtype or case.get("dtype", "float64")

    def parameter(name, value):
        if name == "base":
            return forecast_of(value, rows, dtype)
        if name == "forecasts":
            return {label: forecast_of(nested, rows, dtype) for label, nested in enumerate(value)}
        return value if name in SETTINGS else values(value, dtype, rows)

    return fs.FAMILIES[case["family"]](
        **{name: parameter(name, value) for name, value in case["params"].items()}
    )
