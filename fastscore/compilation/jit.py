"""The decorators for compiled code. They only take note of a function: `backend` compiles it when needed."""

import ctypes
import functools
import hashlib
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any, TypeVar

from fastscore.compilation import cache
from fastscore.compilation.kinds import Kind
from fastscore.compilation.lock import lock

Function = TypeVar("Function", bound=Callable[..., Any])

_PYTHON_FUNCTION = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object)


def backend(name: str) -> ModuleType:
    """A module of the back end, which imports numba."""
    return import_module(f"fastscore.compilation.backend.{name}")


class Deferred:
    """A function that only compiled code can call. `make` gives numba's version of it."""

    __wrapped__: Any
    __qualname__: str

    def __init__(self, name: str, make: Callable[[], Any], is_inlined: bool = True) -> None:
        self._name, self._make, self.is_inlined = name, make, is_inlined

    def __reduce__(self) -> Any:
        """A user's function travels as its code, since a worker cannot import a notebook."""
        if cache.source_digest(self.__module__) and "<locals>" not in self.__qualname__:
            return self.__qualname__
        return inline if self.is_inlined else outline, (self.__wrapped__,)

    @functools.cached_property
    def made(self) -> Any:
        return self._make()

    def __call__(self, *arguments: Any) -> None:
        raise TypeError(f"{self} can be called only from compiled code")

    def __repr__(self) -> str:
        """The same in every process, and different for different functions."""
        return self._name


def _deferred(function: Callable[..., Any], make: Callable[[], Any], is_inlined: bool = True) -> Any:
    name = f"{function.__module__}.{function.__qualname__}"
    if function.__closure__ and cache.source_digest(function.__module__):  # users' are named when pinned
        captured = repr([cell.cell_contents for cell in function.__closure__])
        name += f"_{hashlib.sha256(captured.encode()).hexdigest()[:20]}"
    return functools.update_wrapper(Deferred(name, make, is_inlined), function)


def inline(function: Function) -> Function:
    """Compile a helper into each kernel that calls it."""
    return _deferred(function, lambda: backend("helpers").helper(function, forceinline=True))


def outline(function: Function) -> Function:
    """Like `inline`, but it may stay a call: for long or rarely run code, which compiles faster so."""
    return _deferred(
        function, lambda: backend("helpers").helper(function, forceinline=False), is_inlined=False
    )


def own_function(function: Callable[..., Any], name: str, is_inlined: bool) -> Deferred:
    """A user's function, under a name that covers all that it depends on."""
    return Deferred(name, lambda: backend("helpers").helper(function, is_inlined, is_users=True), is_inlined)


def primitive(function: Function) -> Function:
    """Declare an operation that the back end's module of the same name defines in LLVM IR."""
    module = function.__module__.rpartition(".")[2]
    return _deferred(function, lambda: getattr(backend(module), function.__name__))


class Kernel:
    """A compiled entry point with one signature, built or loaded at its first call. It releases the GIL.

    A kernel made by a factory says in `variant` all that sets it apart from the factory's others.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        signature: tuple[Kind, ...],
        variant: str = "",
        cached: bool = True,
    ) -> None:
        self._function, self._signature, self._variant = function, signature, variant
        self._digest = cache.source_digest(function.__module__) if cached else None
        self._entry: Any = None

    def __call__(self, *arguments: Any) -> Any:
        if self._entry is None:
            with lock:
                self._entry = self._entry or _PYTHON_FUNCTION(self._load())
        return self._entry(arguments)

    def _load(self) -> int:
        variant = f"{self._function.__module__}{self._signature}{self._variant}"
        return cache.address_of(
            self._function.__name__, variant, self._digest, lambda: backend("linking").built(self._module())
        )

    def _module(self) -> Any:
        return backend("entry").module_of(self._function, self._signature)

    def llvm_ir(self) -> str:
        """The optimised LLVM IR. The disk cache does not keep it, so this compiles afresh."""
        with lock:
            return str(self._module())


def kernel(*signature: Kind) -> Callable[[Callable[..., Any]], Kernel]:
    """Make a function a `Kernel` with arguments of these kinds."""
    return lambda function: Kernel(function, signature)
