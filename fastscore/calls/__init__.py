"""The calls that take a whole table, of any kind."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Each loads on first use, so that `evaluate` does not wait for the SciPy that the others need.
_MODULES = {
    "Comparison": "comparison",
    "Diagnosis": "diagnosis.result",
    "cell_area": ".sources.grids.weights",
    "compare": "comparison",
    "diagnose": "diagnosis",
    "evaluate": "evaluation",
    "events": "event_tables",
    "one_hot": ".tables.one_hot",
    "score": "evaluation",
}
__all__ = [
    "Comparison",
    "Diagnosis",
    "cell_area",
    "compare",
    "diagnose",
    "evaluate",
    "events",
    "one_hot",
    "score",
]

if TYPE_CHECKING:
    from fastscore.calls.comparison import Comparison, compare
    from fastscore.calls.diagnosis import diagnose
    from fastscore.calls.diagnosis.result import Diagnosis
    from fastscore.calls.evaluation import evaluate, score
    from fastscore.calls.event_tables import events
    from fastscore.sources.grids.weights import cell_area
    from fastscore.tables.one_hot import one_hot
else:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_MODULES[name]}", __name__), name)
