"""The column of weights."""

import numpy as np
import pyarrow as pa

from fastscore.columns.origin import Origin
from fastscore.columns.status import INVALID, MISSING, SCORED
from fastscore.scoring import faults
from fastscore.scoring.job import Fault
from fastscore.scoring.plan import Plan
from fastscore.scoring.vectors.lists import depth_of
from fastscore.scoring.vectors.tables import row_means


def check_weights(plan: Plan, name: str | None, schema: pa.Schema) -> None:
    if not isinstance(name, str | None):
        raise TypeError(f"weights= takes a column name, not a {type(name).__name__}")
    if name is not None and depth_of(kind := schema.field(name).type) not in (0, int(plan.has_vectors)):
        raise ValueError(f"the weights in column {name!r} are {kind}, not numbers")


def weighed(
    plan: Plan, name: str, batch: pa.RecordBatch, status: np.ndarray, origin: Origin
) -> tuple[np.ndarray, np.ndarray]:
    """The rows' weights, and their status once those with a missing or invalid weight are marked."""
    weights = row_means(batch.column(name))
    if not len(weights) or (weights.min() >= 0 and weights.max() < np.inf):
        return weights, status
    invalid = ((weights < 0) | (weights == np.inf)) & (status == SCORED)
    if plan.on_invalid == "raise" and invalid.any():
        row = int(invalid.argmax())
        fault = Fault("weights must be finite and at least 0", {"weight": weights[row]})
        raise faults.invalid(fault, plan.place(batch, origin, row), {"weight": [name]})
    status = status.copy()
    status[np.isnan(weights) & (status == SCORED)] = MISSING
    status[invalid] = INVALID
    return weights, status
