"""Labels of rows, such as times and regimes, and their order."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fastscore.columns.dates import iso_dates, orders_shown, settled_order

_TIME_TYPES = (pa.int64(), pa.float64(), pa.timestamp("us"), pa.timestamp("us", "UTC"))


def ranked_labels(name: str, values: Any) -> tuple[list[Any], NDArray[np.intp]]:
    """The distinct labels in order, and each row's place among them, or -1 where it has none."""
    # As objects, or a NaN among words would become a word.
    labels = np.asarray(values, object if isinstance(values, list | tuple) else None)
    if labels.ndim != 1:
        raise ValueError(f"{name} must have one label a row, not shape {labels.shape}")
    if hasattr(values, "isna"):
        known = ~np.asarray(values.isna())  # pandas' NA cannot be compared
    else:
        known = labels == labels
        if labels.dtype.kind == "O":
            known &= np.not_equal(labels, np.array(None))
    if isinstance(values, np.ma.MaskedArray):
        known &= ~np.ma.getmaskarray(values)
    places = np.full(len(labels), -1, np.intp)
    distinct, places[known] = np.unique(labels[known], return_inverse=True)
    # Times in nanoseconds would turn into bare integers.
    return list(distinct) if distinct.dtype.kind in "mM" else distinct.tolist(), places


def sortable_times(text: pa.Array, role: str) -> pa.Array:
    """Distinct times written as text, in a form that sorts by time. The alphabet puts 10 before 9."""
    respelt = iso_dates(text, settled_order(orders_shown(text)))
    for kind in _TIME_TYPES:
        try:
            parsed = respelt.cast(kind)
        except pa.ArrowInvalid:
            continue
        if pc.count_distinct(parsed).as_py() < len(text) - text.null_count:
            raise ValueError(f"{role} writes the same time in more than one way")
        return parsed
    shapes = pc.replace_substring_regex(text.drop_null(), r"\d", "0").unique()
    # Text of one shape is in order if it starts with the year or has just one number: 2014Q1, week_07.
    if len(shapes) == 1 and pc.match_substring_regex(shapes, "^(0000[^0].*|[^0]*0+[^0]*)$")[0].as_py():
        return text
    raise ValueError(
        f"{role} is text of no certain order, such as {text.drop_null()[-1].as_py()!r}: "
        "make it numbers, dates, or text like 2024-01-31 or 2024Q1"
    )
