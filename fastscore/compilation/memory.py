"""Move lanes to and from contiguous 1-D arrays. NUMBA_BOUNDSCHECK=1 checks these accesses too."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from fastscore.compilation.lanes import BITS, LANES, WIDTH, Bits, Lanes, LaneType


def _kind(array: Any) -> LaneType:
    return LANES if isinstance(array.dtype, types.Float) else BITS


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any, span: int) -> Any:
    fields = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        size = builder.extract_value(fields.shape, 0)
        beyond = builder.icmp_signed(">", builder.add(index, index.type(span)), size)
        with cgutils.if_unlikely(builder, builder.or_(beyond, cgutils.is_neg_int(builder, index))):
            context.call_conv.return_user_exc(builder, IndexError, ("lanes are out of bounds",))
    return builder.gep(fields.data, [index])


def _widened(builder: Any, vector: Any) -> Any:
    return builder.fpext(vector, LANES.vector) if vector.type.element == ir.FloatType() else vector


@intrinsic
def load(typing: Any, array: Any, index: int) -> Lanes:
    """array[index : index + WIDTH]: `Lanes` from float32 or float64, `Bits` from 64-bit integers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, array, arguments[0], arguments[1], WIDTH)
        vector = ir.VectorType(context.get_data_type(array.dtype), WIDTH)
        return _widened(builder, builder.load(builder.bitcast(address, vector.as_pointer()), align=1))

    return _kind(array)(array, types.int64), emit


@intrinsic
def store(typing: Any, array: Any, index: int, values: Lanes) -> Any:
    """array[index : index + WIDTH] = values, for float64 or 64-bit integers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, array, arguments[0], arguments[1], WIDTH)
        builder.store(arguments[2], builder.bitcast(address, arguments[2].type.as_pointer()), align=1)
        return context.get_dummy_value()

    return types.none(array, types.int64, _kind(array)), emit


@intrinsic
def gather(typing: Any, array: Any, indices: Bits, offset: int) -> Lanes:
    """array[indices + offset]. The indices must be in bounds in every lane, also in rows that are NaN."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.Constant(ir.VectorType(context.get_data_type(array.dtype), WIDTH), ir.Undefined)
        # Single loads: on most CPUs they beat the gather instruction.
        for number in map(cgutils.int32_t, range(WIDTH)):
            index = builder.add(builder.extract_element(arguments[1], number), arguments[2])
            value = builder.load(_address(context, builder, array, arguments[0], index, 1), align=1)
            vector = builder.insert_element(vector, value, number)
        return _widened(builder, vector)

    return _kind(array)(array, BITS, types.int64), emit
