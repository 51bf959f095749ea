"""A digest of a job's settings that is the same in every process."""

import dataclasses
import hashlib
import secrets
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastscore.compilation.pinning import Pins
from fastscore.families import Forecast


def fingerprint(value: Any) -> str:
    return hashlib.sha256(repr(_plain(value)).encode()).hexdigest()


def _definition(family: type[Forecast]) -> list[Any]:
    """What a family of the user's own computes. One that overrides `model` always counts as changed."""
    if family.is_built_in():
        return []
    if family.model is not Forecast.model or not hasattr(family, "formulas"):
        return [secrets.token_hex(16)]
    domains = family.outcomes, *(parameter.domain for parameter in family.parameters.values())
    return [Pins().described((tuple(family.formulas.named.items()), family.formulas.rules, domains))[1]]


def _plain(value: Any) -> Any:
    """Nested lists whose `repr` says all there is to say about `value`."""
    if isinstance(value, Forecast):
        return [type(value).__qualname__, _plain(value.given), *_definition(type(value))]
    if dataclasses.is_dataclass(value) and not isinstance(value, type) and not callable(value):
        fields = {
            field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.compare
        }
        return [type(value).__qualname__, _plain(fields)]
    if isinstance(value, str | bytes | int | float | Decimal | date | None):
        return [type(value).__qualname__, value]
    if isinstance(value, Mapping):
        return ["mapping", *map(_plain, value.items())]
    if isinstance(value, list | tuple | range):
        return list(map(_plain, value))
    if isinstance(value, pc.Expression):
        return value.__reduce__()[1][0].to_pybytes()
    if isinstance(value, pa.Array | pa.ChunkedArray):
        return _plain(value.to_pylist())
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        return (
            _plain(array.tolist())
            if array.dtype == object
            else [array.dtype.str, array.shape, array.tobytes()]
        )
    # What a user's function does cannot be told from outside, so it always counts as changed.
    return secrets.token_hex(16)
