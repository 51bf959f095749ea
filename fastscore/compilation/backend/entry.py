"""The function through which Python calls a kernel: it takes a tuple of arguments and returns an object.

Numba's own wrapper needs numba at run time. This one needs only Python's stable ABI, and takes arrays by
the buffer protocol, which refuses one that is not contiguous or not writable where the kernel needs that.
"""

import sys
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.pythonapi import PythonAPI
from numba.core.registry import cpu_target
from numba.np.arrayobj import populate_array

from fastscore.compilation import target
from fastscore.compilation.backend.helpers import helper
from fastscore.compilation.backend.lanes import call_external
from fastscore.compilation.backend.linking import new_module, optimised
from fastscore.compilation.kinds import Array, Kind

# The fields of Py_buffer, and the flags of PyObject_GetBuffer.
_POINTER, _SIZE, _INT = cgutils.voidptr_t, cgutils.intp_t, cgutils.int32_t
_BUFFER = ir.LiteralStructType(
    [_POINTER, _POINTER, _SIZE, _SIZE, _INT, _INT, _POINTER, *[_SIZE.as_pointer()] * 3, _POINTER]
)
_DATA, _OWNER, _BYTES, _ITEMSIZE, _READONLY, _NDIM, _FORMAT, _SHAPE, _STRIDES = range(9)
_WRITABLE, _WITH_FORMAT, _STRIDED, _CONTIGUOUS = 0x1, 0x4, 0x18, 0x38
# A buffer's format is one of these letters, after a mark of byte order if it has one.
_LETTERS = {"f": "fd", "i": "bhilq", "u": "BHILQ", "b": "?"}
_NATIVE_ORDER = "=<" if sys.byteorder == "little" else "=>"
# Only numba could read back the exception itself.
_OUT_OF_BOUNDS = "IndexError", "an index in compiled code is out of bounds, or a formula raised an exception"
_RAISED = "RuntimeError", "a formula raised an exception; state its conditions as a Rule instead"


def numba_type(kind: Kind) -> Any:
    if isinstance(kind, Array):
        return types.Array(numba_type(kind.dtype), kind.ndim, "A" if kind.strided else "C", kind.readonly)
    if isinstance(kind, tuple):
        return types.BaseTuple.from_types([numba_type(one) for one in kind], type(kind))
    return numba.from_dtype(np.dtype(kind))


class _Entry:
    def __init__(self, module: ir.Module) -> None:
        self.context = cpu_target.target_context.subtarget(enable_nrt=False)
        pointer = self.context.get_value_type(types.pyobject)
        function = ir.Function(module, ir.FunctionType(pointer, [pointer]), target.ENTRY)
        function.attributes.add("noinline")
        function.attributes.add("optnone")  # optimising it would take longer than optimising some kernels
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.python = PythonAPI(self.context, self.builder)
        self.result = cgutils.alloca_once_value(self.builder, self.python.get_null_object())
        self.exit = function.append_basic_block("exit")
        self.buffers: list[Any] = []

    def leave_if(self, has_raised: Any) -> None:
        with cgutils.if_unlikely(self.builder, has_raised):
            self.builder.branch(self.exit)

    def require(self, condition: Any, error: str, message: str) -> None:
        with cgutils.if_unlikely(self.builder, self.builder.not_(condition)):
            self.python.err_set_string(f"PyExc_{error}", message)
            self.builder.branch(self.exit)

    def equals(self, value: Any, *choices: int) -> Any:
        found = cgutils.false_bit
        for choice in choices:
            found = self.builder.or_(found, self.builder.icmp_signed("==", value, value.type(choice)))
        return found

    def unpack(self, kind: Kind, given: Any) -> Any:
        if isinstance(kind, Array):
            return self._array(kind, given)
        if isinstance(kind, tuple):
            fits = self.equals(self.python.tuple_size(given), len(kind))
            self.require(fits, "TypeError", f"the kernel takes a tuple of {len(kind)} here")
            parts = [self.unpack(one, self.python.tuple_getitem(given, n)) for n, one in enumerate(kind)]
            return self.context.make_tuple(self.builder, numba_type(kind), parts)
        number = self.python.to_native_value(numba_type(kind), given)
        self.leave_if(number.is_error)
        return number.value

    def _array(self, kind: Array, given: Any) -> Any:
        builder, dtype = self.builder, np.dtype(kind.dtype)
        buffer = self._buffer(given, kind)

        def field(number: int) -> Any:
            return builder.load(cgutils.gep_inbounds(builder, buffer, 0, number))

        def per_axis(number: int) -> list[Any]:
            return [builder.load(cgutils.gep(builder, field(number), axis)) for axis in range(kind.ndim)]

        has_mark = self.equals(builder.load(field(_FORMAT)), *map(ord, _NATIVE_ORDER))
        letter = builder.load(builder.gep(field(_FORMAT), [builder.zext(has_mark, _SIZE)]))
        fits = builder.and_(
            self.equals(field(_NDIM), kind.ndim), self.equals(field(_ITEMSIZE), dtype.itemsize)
        )
        fits = builder.and_(fits, self.equals(letter, *map(ord, _LETTERS[dtype.kind])))
        self.require(fits, "TypeError", f"the kernel takes a {kind.ndim}-D array of {dtype} here")
        array = self.context.make_array(numba_type(kind))(self.context, builder)
        data = builder.bitcast(field(_DATA), array.data.type)
        populate_array(array, data, per_axis(_SHAPE), per_axis(_STRIDES), dtype.itemsize, meminfo=None)
        return array._getvalue()

    def _buffer(self, given: Any, kind: Array) -> Any:
        buffer = cgutils.alloca_once(self.builder, _BUFFER)  # zeroed, so always releasable
        self.buffers.append(buffer)
        flags = (
            _WITH_FORMAT | (_STRIDED if kind.strided else _CONTIGUOUS) | (0 if kind.readonly else _WRITABLE)
        )
        status = call_external(self.builder, "PyObject_GetBuffer", _INT, given, buffer, _INT(flags))
        self.leave_if(cgutils.is_not_null(self.builder, status))
        return buffer

    def run(self, compiled: Any, arguments: list[Any]) -> None:
        builder, signature = self.builder, compiled.signature
        callee = self.context.declare_function(builder.module, compiled.fndesc)
        thread = self.python.save_thread()
        status, value = self.context.call_conv.call_function(
            builder, callee, signature.return_type, signature.args, arguments, attrs=("noinline",)
        )
        self.python.restore_thread(thread)
        self.require(status.is_ok, *(_OUT_OF_BOUNDS if target.CHECKS_BOUNDS else _RAISED))
        builder.store(self.python.from_native_return(signature.return_type, value, None), self.result)
        builder.branch(self.exit)

    def finish(self) -> None:
        self.builder.position_at_end(self.exit)
        for buffer in self.buffers:
            call_external(self.builder, "PyBuffer_Release", ir.VoidType(), buffer)
        self.builder.ret(self.builder.load(self.result))


@global_compiler_lock
def module_of(function: Callable[..., Any], signature: tuple[Kind, ...]) -> Any:
    """The optimised IR of a kernel and its entry."""
    if numba.config.DISABLE_JIT:
        raise RuntimeError("fastscore's kernels exist only as compiled code: unset NUMBA_DISABLE_JIT")
    compiled = helper(function, forceinline=False).compiled_for(tuple(map(numba_type, signature)))
    module = new_module()
    entry = _Entry(module)
    arguments = entry.unpack(signature, entry.builder.function.args[0])
    entry.run(compiled, cgutils.unpack_tuple(entry.builder, arguments))
    entry.finish()
    return optimised(module, [compiled.library])
