"""Match arguments by their labels: pandas' indexes and xarray's coordinates.

Every call on arrays passes through `aligned`, after which its arguments broadcast by position. Neither
library is imported unless the caller has.
"""

from fastscore.scoring.alignment.calls import align_named, aligned_forecast, by_label
from fastscore.scoring.alignment.indexes import DifferentLabels
from fastscore.scoring.alignment.operands import Operand, is_container, operands_of, with_values
from fastscore.scoring.alignment.rows import Aligned, aligned, as_column, refuse_pairs

__all__ = [
    "Aligned",
    "DifferentLabels",
    "Operand",
    "align_named",
    "aligned",
    "aligned_forecast",
    "as_column",
    "by_label",
    "is_container",
    "operands_of",
    "refuse_pairs",
    "with_values",
]
