"""Compile Python functions to IR. This owns numba's options."""

from collections.abc import Callable
from typing import Any

from numba.core import errors, types
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher

from fastscore.compilation import target
from fastscore.compilation.backend.linking import Library
from fastscore.compilation.backend.mistakes import explained

_OPTIONS = {
    "nopython": True,
    "error_model": "numpy",
    "fastmath": False,  # a row gets the same bits wherever it lies in a batch, and NaN stays detectable
    "boundscheck": target.CHECKS_BOUNDS,
    "_nrt": False,  # compiled code never allocates, so it need not count references either
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": True,
}


class _Compiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        context = self.state.targetctx
        self.state.library = Library(context.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        # Callers find a helper's IR by its entry point, so any distinct object will do for one.
        result = super().compile_extra(function)._replace(entry_point=object())
        context.insert_user_function(result.entry_point, result.fndesc, [result.library])
        return result


class Helper(CPUDispatcher):
    """A function's IR for each signature, with neither machine code nor a way for Python to call it."""

    is_users = False

    def get_call_template(self, kinds: Any, keywords: Any) -> Any:
        # Numba would compile it again for each constant argument, which LLVM folds anyway.
        return super().get_call_template([types.unliteral(kind) for kind in kinds], keywords)

    def compile(self, kinds: Any) -> Any:
        try:
            return super().compile(kinds)
        except (errors.NumbaError, errors.UnsupportedBytecodeError) as error:
            if not self.is_users:
                raise
            raise explained(self.py_func, error) from None

    def add_overload(self, result: Any) -> None:
        self.overloads[tuple(result.signature.args)] = result

    def compiled_for(self, kinds: tuple[Any, ...]) -> Any:
        self.compile(kinds)
        return self.overloads[kinds]


def helper(function: Callable[..., Any], forceinline: bool, is_users: bool = False) -> Helper:
    made = Helper(function, targetoptions=_OPTIONS | {"forceinline": forceinline}, pipeline_class=_Compiler)
    made.is_users = is_users
    return made
