"""Hand a filter to `dask.dataframe.read_parquet`, whose default reader takes none from a later step."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa
from dask.dataframe.dask_expr import new_collection

from fastscore.engines.dask_types import hides_type
from fastscore.where.conditions import Condition


@dataclass(frozen=True)
class _AllOf:
    """Tests as `filters=` takes them. Of alternatives, nothing is sure."""

    tests: tuple[tuple[str, str, Any], ...] = ()

    def __and__(self, other: _AllOf) -> _AllOf:
        return _AllOf(self.tests + other.tests)

    def __or__(self, other: _AllOf) -> _AllOf:
        return _AllOf()


def skipping_files(frame: Any, condition: Condition, schema: pa.Schema) -> Any:
    """The frame without some rows that fail, if it comes straight from Parquet files."""
    read = frame.simplify().expr
    if not type(read).__name__.startswith("ReadParquet") or read.operand("filters") is not None:
        return frame
    dtypes = {name: frame.dtypes[name] for name in condition.columns if name in frame.columns}
    dtypes = {name: dtype for name, dtype in dtypes.items() if not hides_type(dtype)}
    folders = {name: dtype for name, dtype in dtypes.items() if isinstance(dtype, pd.CategoricalDtype)}
    # A column of text may be one that Dask has made of dates or decimals.
    stored = [schema.field(name) for name in dtypes.keys() - folders if dtypes[name].kind in "iufM"]
    filters = condition.pushdown(pa.schema(stored), _translated) or _AllOf()
    for name, dtype in folders.items():
        values = pa.array([*dtype.categories, None], schema.field(name).type.value_type)
        passing = values.filter(condition.may_hold(pa.record_batch({name: values})))
        if 0 < len(passing) < len(values) and not passing.null_count:
            filters &= _AllOf(((name, "in", passing.to_pylist()),))
    if not filters.tests:
        return frame
    return new_collection(
        read.substitute_parameters({"filters": list(filters.tests), "_dataset_info_cache": None})
    )


def _translated(column: str, operator: str, values: pa.Array, form: str | None) -> _AllOf | None:
    listed = values.to_pylist()
    return (
        None
        if operator == "not in"
        else _AllOf(((column, operator, listed if operator == "in" else listed[0]),))
    )
