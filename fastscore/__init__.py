"""Score probabilistic forecasts: `import fastscore as fs`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastscore.errors import InvalidForecast as InvalidForecast

__version__ = "0.2.0"

# Public names load on first use, so that `fastscore --help` never waits for numba. A name comes from
# the first of these packages that has it in its `__all__`.
_PACKAGES = ("families", "scoring", "summaries", "calls", "modelling", "reports")
_MODULES = ("formulas", "plots", "stats")

if TYPE_CHECKING:
    from fastscore import formulas as formulas
    from fastscore import plots as plots
    from fastscore import stats as stats
    from fastscore.calls import *  # noqa: F403
    from fastscore.families import *  # noqa: F403
    from fastscore.families.bounded import *  # noqa: F403
    from fastscore.families.by_family import ByFamily as ByFamily
    from fastscore.families.continuous import *  # noqa: F403
    from fastscore.families.core import *  # noqa: F403
    from fastscore.families.discrete import *  # noqa: F403
    from fastscore.families.mixtures import *  # noqa: F403
    from fastscore.families.tabulated import *  # noqa: F403
    from fastscore.modelling import *  # noqa: F403
    from fastscore.reports import *  # noqa: F403
    from fastscore.scoring import *  # noqa: F403
    from fastscore.summaries import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if name in _MODULES:
            return import_module(f"fastscore.{name}")
        if not name.startswith("_") and name not in (*_PACKAGES, "cli"):
            for package in _PACKAGES:
                module = import_module(f"fastscore.{package}")
                if name in module.__all__:
                    globals()[name] = value = getattr(module, name)
                    return value
        raise AttributeError(f"module 'fastscore' has no attribute {name!r}")

    def __dir__() -> list[str]:
        exported = (import_module(f"fastscore.{package}").__all__ for package in _PACKAGES)
        return sorted(["InvalidForecast", *_MODULES, *(name for names in exported for name in names)])
