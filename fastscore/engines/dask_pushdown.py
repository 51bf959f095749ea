"""Hand a filter to `dask.dataframe.read_parquet`, whose default reader takes none from a later step."""

from typing import Any

import pandas as pd
import pyarrow as pa
from dask.dataframe.dask_expr import new_collection

from fastscore.engines.dask_types import hides_type
from fastscore.where.conditions import Condition


def skipping_files(frame: Any, condition: Condition, schema: pa.Schema) -> Any:
    """The frame without the folders that cannot hold a match, if it comes straight from Parquet files.

    Tests of other columns are not handed on: the reader would drop single rows, and number the rest anew.
    """
    read = frame.simplify().expr
    if not type(read).__name__.startswith("ReadParquet"):
        return frame
    if read.operand("filters") is not None or read.operand("_partitions") is not None:
        return frame  # a choice of partitions goes by their place in the list of files
    filters = []
    for name in condition.columns:
        dtype = frame.dtypes.get(name)
        if isinstance(dtype, pd.CategoricalDtype) and not hides_type(dtype):  # as a folder's key is
            values = pa.array([*dtype.categories, None], schema.field(name).type.value_type)
            passing = values.filter(condition.may_hold(pa.record_batch({name: values})))
            if 0 < len(passing) < len(values) and not passing.null_count:
                filters.append((name, "in", passing.to_pylist()))
    changes = {"filters": filters, "_dataset_info_cache": None}
    return new_collection(read.substitute_parameters(changes)) if filters else frame
