"""Compile Python functions to IR. This owns numba's options."""

from collections.abc import Callable
from typing import Any

from numba.core import errors, ir, ir_utils, typed_passes, types, untyped_passes
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.registry import CPUDispatcher

from fastscore.compilation import target
from fastscore.compilation.backend.linking import Library
from fastscore.compilation.backend.mistakes import explained
from fastscore.compilation.jit import inline

_OPTIONS = {
    "nopython": True,
    "error_model": "numpy",
    "fastmath": False,  # a row gets the same bits wherever it lies in a batch, and NaN stays detectable
    "boundscheck": target.CHECKS_BOUNDS,
    "_nrt": False,  # compiled code never allocates, so it need not count references either
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": True,
}


@inline
def _min(a: Any, b: Any) -> Any:
    return b if b < a else a


@inline
def _max(a: Any, b: Any) -> Any:
    return b if b > a else a


@register_pass(mutates_CFG=False, analysis_only=False)
class _OwnExtremes(FunctionPass):
    """`min` and `max` of two numbers become helpers. Numba's own each get machine code, which takes long."""

    _name = "fastscore_extremes"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for call in block.find_exprs("call"):
                callee = ir_utils.guard(ir_utils.get_definition, state.func_ir, call.func)
                if isinstance(callee, ir.Global) and len(call.args) == 2 and callee.value in (min, max):
                    callee.name, callee.value = ("_min", _min) if callee.value is min else ("_max", _max)
        return True


# What plain code needs: it has no inner functions, comprehensions, array expressions or references to count.
_PLAIN_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    _OwnExtremes,
    untyped_passes.RewriteSemanticConstants,
    untyped_passes.DeadBranchPrune,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.InlineOverloads,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)
_signatures: dict[Any, Any] = {}


class _Typing:
    """Numba's typing context, but it looks up each call once. Numba tries all overloads at every use."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, kinds: Any, keywords: Any) -> Any:
        call = function, tuple(kinds), tuple(dict(keywords).items())
        if _signatures.get(call) is None:
            _signatures[call] = self._context.resolve_function_type(function, kinds, keywords)
        return _signatures[call]


class _Compiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        context = self.state.targetctx
        self.state.library = Library(context.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        # Callers find a helper's IR by its entry point, so any distinct object will do for one.
        result = super().compile_extra(function)._replace(entry_point=object())
        context.insert_user_function(result.entry_point, result.fndesc, [result.library])
        return result


class _Passes(PassManager):
    def _runPass(self, index: int, step: Any, state: Any) -> None:
        """Without numba's events and timers, nor its working out of variables' lifetimes after each pass."""
        step.analysis = self._analysis
        step.run_pass(state)


class _PlainCompiler(_Compiler):
    """For the library's own functions. Users' functions get all of numba's passes and checks."""

    def define_pipelines(self) -> list[PassManager]:
        self.state.typingctx = _Typing(self.state.typingctx)
        passes = _Passes("plain")
        for step in _PLAIN_PASSES:
            passes.add_pass(step)
        passes.finalize()
        return [passes]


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
    is_ours = not is_users and str(function.__module__).startswith("fastscore.")
    compiler = _PlainCompiler if is_ours else _Compiler
    made = Helper(function, targetoptions=_OPTIONS | {"forceinline": forceinline}, pipeline_class=compiler)
    made.is_users = is_users
    return made
