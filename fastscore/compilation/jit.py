"""The decorators that own numba's options."""

import hashlib
import os
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock

from fastscore.compilation.cache import DiskCache, source_digest

Function = TypeVar("Function", bound=Callable[..., Any])

# No fast-math: a row gets the same bits wherever it lies in a batch, and NaN stays detectable.
# No runtime (_nrt): compiled code never allocates, so it need not count references either.
_OPTIONS = {"error_model": "numpy", "fastmath": False, "_nrt": False, "no_cfunc_wrapper": True}

if hasattr(os, "register_at_fork"):
    # A child forked while another thread compiles would wait for that thread forever.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def reads(dtype: Any, ndim: int = 1, layout: str = "C") -> Any:
    """The type of an input array. It takes Arrow's read-only views and writable arrays alike."""
    return numba.types.Array(dtype, ndim, layout, readonly=True)


def writes(dtype: Any, ndim: int = 1) -> Any:
    """The type of a contiguous output array."""
    return numba.types.Array(dtype, ndim, "C")


def identity(value: Any) -> str:
    """A name for a compiled function or a constant that is the same in every process."""
    function = getattr(value, "py_func", None)
    return f"{function.__module__}.{function.__qualname__}" if function else repr(value)


def _symbol(name: str, variant: str) -> str:
    # Loaded kernels are linked by name, so functions that differ must not share one.
    return f"{name}_{hashlib.sha256(variant.encode()).hexdigest()[:20]}"


class _HelperLibrary(JITCodeLibrary):
    """IR for kernels to link in. Machine code of its own would never run, and take half the compile time."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self.codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _HelperCompiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        context = self.state.targetctx
        self.state.library = _HelperLibrary(context.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        # Callers find a helper's IR by its entry point, so any distinct object will do for one.
        result = super().compile_extra(function)._replace(entry_point=object())
        context.insert_user_function(result.entry_point, result.fndesc, [result.library])
        return result


class _Helper(numba.core.registry.CPUDispatcher):
    """A compiled function without the costly wrapper that Python would need to call it."""

    def __call__(self, *arguments: Any) -> None:
        raise TypeError(f"{self.py_func.__name__} can be called only from compiled code")

    def get_call_template(self, kinds: Any, keywords: Any) -> Any:
        # Numba would compile it again for each constant argument, which LLVM folds anyway.
        return super().get_call_template([numba.types.unliteral(kind) for kind in kinds], keywords)

    def add_overload(self, result: Any) -> None:
        self.overloads[tuple(result.signature.args)] = result


def _helper(function: Callable[..., Any], forceinline: bool) -> Any:
    if function.__closure__:
        captured = ",".join(identity(cell.cell_contents) for cell in function.__closure__)
        function.__qualname__ = _symbol(function.__qualname__, captured)
    options = {**_OPTIONS, "nopython": True, "no_cpython_wrapper": True, "forceinline": forceinline}
    return _Helper(function, targetoptions=options, pipeline_class=_HelperCompiler)


def inline(function: Function) -> Function:
    """Compile a helper into each kernel that calls it."""
    return _helper(function, forceinline=True)


def outline(function: Function) -> Function:
    """Like `inline`, but it may stay a call: for long or rarely run code, which compiles faster so."""
    return _helper(function, forceinline=False)


class Kernel:
    """A compiled entry point with one signature, built or loaded at its first call. It releases the GIL.

    A kernel made by a factory says in `variant` all that sets it apart from the factory's others.
    """

    def __init__(
        self, function: Callable[..., Any], signature: tuple[Any, ...], variant: str = "", cached: bool = True
    ) -> None:
        self._name = _symbol(function.__name__, f"{function.__module__}{signature}{variant}")
        function.__qualname__ = self._name
        self._function, self._signature = function, signature
        self._digest = source_digest(function.__module__) if cached else None
        self._compiled: Any = None

    def __call__(self, *arguments: Any) -> Any:
        if self._compiled is None:
            with global_compiler_lock:
                self._compiled = self._compiled or self._compile(self._digest)
        return self._compiled(*arguments)

    def _compile(self, digest: str | None) -> Any:
        dispatcher = numba.njit(nogil=True, **_OPTIONS)(self._function)
        if digest:
            dispatcher._cache = DiskCache(self._name, digest)
        dispatcher.compile(self._signature)
        dispatcher.disable_compile()
        return dispatcher

    def llvm_ir(self) -> str:
        """The optimised LLVM IR. The disk cache does not keep it, so this compiles afresh."""
        return self._compile(None).inspect_llvm(self._signature)


def kernel(*signature: Any) -> Callable[[Callable[..., Any]], Kernel]:
    """Make a function a `Kernel` with these argument types."""
    return lambda function: Kernel(function, signature)
