"""From Python functions to object files, with numba and LLVM. All use of numba's internals is here."""

from typing import Any

from numba.core.registry import cpu_target
from numba.extending import typeof_impl

from fastscore.compilation.backend import lanes as lanes  # defines the operators, before any compilation
from fastscore.compilation.jit import Deferred


@typeof_impl.register(Deferred)
def _type_of_deferred(value: Deferred, context: Any) -> Any:
    made = value.made
    cpu_target.typing_context.refresh()  # making it may have defined an intrinsic
    return cpu_target.typing_context.resolve_value_type(made)
