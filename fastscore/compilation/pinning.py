"""Pin a user's function to the code and constants that it uses now, and name it by a digest of those.

Within the package, a name and the digest of the sources fix a function's machine code. A user's function may
read anything, in any file or notebook cell. So it is copied with all that it reaches, and the copy is
compiled: what is in the cache under its name is then exactly what the name describes.
"""

import dis
import functools
import hashlib
import secrets
import sys
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from fastscore.compilation.cache import source_digest
from fastscore.compilation.jit import Deferred, own_function
from fastscore.errors import FormulaError

_LIBRARIES = (
    "builtins",
    "math",
    "cmath",
    "operator",
    "_operator",
    "numpy",
    "numba",
)  # which numba knows itself
_UNDEFINED = object()
Described = tuple[Any, Any]  # a value for compiled code, and something whose `repr` says all about it


class Pins:
    """Copies of functions. `are_current` tells whether the originals would still give the same."""

    def __init__(self) -> None:
        self.are_described = True  # or else something was read that has no certain description
        self._checks: list[Callable[[], bool]] = []
        self._functions: dict[Any, Deferred | None] = {}

    def are_current(self) -> bool:
        return all(check() for check in self._checks)

    @property
    def are_needed(self) -> bool:
        return bool(self._functions)

    def function(self, given: Any) -> Deferred:
        """The package's own functions stay as they are."""
        if is_built_in(given):
            return given
        if given not in self._functions:
            self._functions[given] = None
            self._functions[given] = self._copy(given)
        if (copy := self._functions[given]) is None:
            raise FormulaError(f"{given.__name__} calls itself, which compiled code cannot: write a loop")
        return copy

    def described(self, value: Any, attributes: tuple[str, ...] = ()) -> Described:
        """`attributes` are the names that may be looked up in a module."""
        if isinstance(value, bool | int | float | complex | str | bytes | np.generic | None):
            return value, (type(value).__name__, value.tobytes() if isinstance(value, np.generic) else value)
        if isinstance(value, np.ndarray) and value.dtype != object:
            content = value.tobytes()
            self._checks.append(lambda: value.tobytes() == content)
            return value.copy(), (value.dtype.descr, value.shape, hashlib.sha256(content).hexdigest())
        if isinstance(value, tuple):
            parts = [self.described(part, attributes) for part in value]
            copy = getattr(value, "_make", tuple)(part for part, _ in parts)
            return copy, (getattr(value, "_fields", ()), [text for _, text in parts])
        if isinstance(value, type) and issubclass(value, tuple) and hasattr(value, "_fields"):
            return value, (value._fields, self.described(tuple(value._field_defaults.items()))[1])  # type: ignore[attr-defined]
        if (library := _library_of(value)) is not None:
            return value, (library, getattr(sys.modules[library], "__version__", ""), value.__name__)
        if isinstance(value, ModuleType):
            return self._module(value, attributes)
        if isinstance(value, Deferred | FunctionType) or hasattr(value, "py_func"):  # or numba's own
            function = self.function(value)
            return function, (repr(function), source_digest(getattr(value, "__module__", "")))
        self.are_described = False
        return value, secrets.token_hex(16)

    def _read(self, get: Callable[[], Any], attributes: tuple[str, ...]) -> Described:
        value = get()
        self._checks.append(lambda: get() is value)
        return (value, "undefined") if value is _UNDEFINED else self.described(value, attributes)

    def _module(self, module: ModuleType, attributes: tuple[str, ...]) -> Described:
        copy, texts = ModuleType(module.__name__), []
        for name in filter(vars(module).__contains__, attributes):
            others = tuple(other for other in attributes if other != name)  # modules may import each other
            value, text = self._read(functools.partial(vars(module).get, name), others)
            setattr(copy, name, value)
            texts.append((name, text))
        return copy, texts

    def _copy(self, given: Any) -> Deferred:
        function = given.__wrapped__ if isinstance(given, Deferred) else getattr(given, "py_func", given)
        if not isinstance(function, FunctionType):
            raise FormulaError(f"a formula must be a function written with def, not {given!r}")
        code, space = function.__code__, function.__globals__
        self._checks.append(lambda: function.__code__ is code)  # a notebook's autoreload swaps it
        steps = [step for one in _codes(code) for step in dis.get_instructions(one)]
        attributes = tuple(
            sorted({step.argval for step in steps if step.opname in ("LOAD_ATTR", "LOAD_METHOD")})
        )
        names = sorted({step.argval for step in steps if step.opname == "LOAD_GLOBAL"})
        read = {
            name: self._read(functools.partial(space.get, name, _UNDEFINED), attributes) for name in names
        }
        cells = [
            self._read(functools.partial(getattr, cell, "cell_contents"), attributes)
            for cell in function.__closure__ or ()
        ]
        defaults = self.described(function.__defaults__, attributes)
        known = {name: value for name, (value, _) in read.items() if value is not _UNDEFINED}
        closure = tuple(CellType(value) for value, _ in cells)
        copy = FunctionType(code, known | {"__name__": function.__module__}, None, defaults[0], closure)
        texts = [text for _, text in (*read.values(), *cells, defaults)]
        is_inlined = getattr(given, "is_inlined", True)
        digest = hashlib.sha256(repr((_code_text(code), texts, is_inlined)).encode()).hexdigest()
        return own_function(copy, f"{function.__name__}_{digest}", is_inlined)


def is_built_in(function: Any) -> bool:
    """Whether it is compiled code of the package, also in all that it has captured."""
    if not isinstance(function, Deferred) or not source_digest(function.__module__):
        return False
    captured = (cell.cell_contents for cell in function.__wrapped__.__closure__ or ())
    return all(is_built_in(value) for value in captured if isinstance(value, Deferred | FunctionType))


def _library_of(value: Any) -> str | None:
    if isinstance(value, np.ufunc):
        return "numpy"
    is_module = isinstance(value, ModuleType)
    if not is_module and not (callable(value) and hasattr(value, "__name__")):
        return None
    library = str(value.__name__ if is_module else getattr(value, "__module__", "")).partition(".")[0]
    return library if library in _LIBRARIES else None


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _code_text(code: CodeType) -> Any:
    """Without its file and lines, so that the same function in another cell finds its kernels."""
    constants = [_code_text(one) if isinstance(one, CodeType) else one for one in code.co_consts]
    arguments = code.co_argcount, code.co_kwonlyargcount, code.co_varnames, code.co_freevars
    return code.co_code, code.co_exceptiontable, code.co_names, arguments, constants
