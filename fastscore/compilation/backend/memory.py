"""The IR of the loads and stores in `compilation.memory`."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from fastscore.compilation.backend.lanes import BITS, LANES, LaneType, call_external
from fastscore.compilation.lanes import WIDTH

_LINE_BYTES = 64  # of the cache
CHUNK_BYTES = 16  # within this span, every CPU shuffles cheaply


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
    if vector.type.element == cgutils.int32_t:
        return builder.sext(vector, BITS.vector)
    return builder.fpext(vector, LANES.vector) if vector.type.element == ir.FloatType() else vector


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, array, arguments[0], arguments[1], WIDTH)
        vector = ir.VectorType(context.get_data_type(array.dtype), WIDTH)
        return _widened(builder, builder.load(builder.bitcast(address, vector.as_pointer()), align=1))

    return _kind(array)(array, types.int64), emit


@intrinsic
def load_anew(typing: Any, array: Any, index: Any) -> Any:

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, array, arguments[0], arguments[1], 1)
        return builder.load_atomic(address, "monotonic", array.dtype.bitwidth // 8)

    return array.dtype(array, types.int64), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, values: Any) -> Any:

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, array, arguments[0], arguments[1], WIDTH)
        builder.store(arguments[2], builder.bitcast(address, arguments[2].type.as_pointer()), align=1)
        return context.get_dummy_value()

    return types.none(array, types.int64, _kind(array)), emit


def _each(builder: Any, indices: Any, offset: Any) -> list[Any]:
    return [builder.add(builder.extract_element(indices, cgutils.int32_t(n)), offset) for n in range(WIDTH)]


@intrinsic
def gather(typing: Any, array: Any, indices: Any, offset: Any) -> Any:

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.Constant(ir.VectorType(context.get_data_type(array.dtype), WIDTH), ir.Undefined)
        # Single loads: on most CPUs they beat the gather instruction.
        for number, index in enumerate(_each(builder, *arguments[1:])):
            value = builder.load(_address(context, builder, array, arguments[0], index, 1), align=1)
            vector = builder.insert_element(vector, value, cgutils.int32_t(number))
        return _widened(builder, vector)

    return _kind(array)(array, BITS, types.int64), emit


def _shuffle(builder: Any, a: Any, b: Any, picks: Any) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(cgutils.int32_t, len(picks)), list(picks)))


def columns_of(builder: Any, rows: list[Any], element: Any) -> list[Any]:
    """IR: load a chunk of floats at each address in `rows`, and transpose them into one vector a column."""
    count = CHUNK_BYTES // (4 if element == ir.FloatType() else 8)
    chunk = ir.VectorType(element, count).as_pointer()
    vectors = [builder.load(builder.bitcast(address, chunk), align=1) for address in rows]
    vectors = [_joined(builder, vectors[first::count]) for first in range(count)]
    # Interleaving within chunks, which is the cheap kind of shuffle, log2(count) times.
    half, width = count // 2, len(rows)
    low = [base + n + other for base in range(0, width, count) for n in range(half) for other in (0, width)]
    for _ in range(half):
        pairs = zip(vectors[:half], vectors[half:], strict=True)
        vectors = [
            _shuffle(builder, a, b, [pick + skip for pick in low]) for a, b in pairs for skip in (0, half)
        ]
    return vectors


def _joined(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [_shuffle(builder, a, b, range(2 * a.type.count)) for a, b in pairs]
    return parts[0]


@intrinsic
def gather_four(typing: Any, array: Any, indices: Any, offset: Any) -> Any:

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = [
            _address(context, builder, array, arguments[0], index, 4)
            for index in _each(builder, *arguments[1:])
        ]
        element = context.get_data_type(array.dtype)
        columns: list[Any] = []
        while len(columns) < 4:
            columns += columns_of(
                builder, [builder.gep(row, [cgutils.int32_t(len(columns))]) for row in rows], element
            )
        return context.make_tuple(builder, signature.return_type, [_widened(builder, one) for one in columns])

    return types.UniTuple(LANES, 4)(array, BITS, types.int64), emit


def _transposed(builder: Any, four: list[Any]) -> list[Any]:
    """IR: four vectors of four numbers, transposed by shuffles that each take one instruction."""
    a, b, c, d = four
    pairs = [
        (_shuffle(builder, a, b, picks), _shuffle(builder, c, d, picks))
        for picks in ((0, 4, 2, 6), (1, 5, 3, 7))
    ]
    return [_shuffle(builder, *pair, picks) for picks in ((0, 1, 4, 5), (2, 3, 6, 7)) for pair in pairs]


@intrinsic
def scatter_add(typing: Any, array: Any, slots: Any, index: Any, values: Any) -> Any:

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors, count = cgutils.unpack_tuple(builder, arguments[3]), len(values)
        own_slots = _address(context, builder, slots, arguments[1], arguments[2], WIDTH)
        for first in range(0, WIDTH, 4):
            fours = [_shuffle(builder, vector, vector, range(first, first + 4)) for vector in vectors]
            blocks = [_transposed(builder, fours[n : n + 4]) for n in range(0, count, 4)]
            for number, parts in enumerate(zip(*blocks, strict=True), first):
                slot = builder.load(builder.gep(own_slots, [cgutils.int32_t(number)]))
                start = builder.mul(builder.zext(slot, cgutils.intp_t), cgutils.intp_t(count))
                address = _address(context, builder, array, arguments[0], start, count)
                address = builder.bitcast(address, parts[0].type.as_pointer())
                for place, part in enumerate(parts):
                    sums = builder.gep(address, [cgutils.int32_t(place)])
                    builder.store(builder.fadd(builder.load(sums, align=8), part), sums, align=8)
        return context.get_dummy_value()

    return types.none(array, slots, types.int64, values), emit


def align_spills(function: Any) -> None:
    """IR: keep the vectors that `function` spills to its stack from straddling cache lines."""
    function.attributes.alignstack = 64
    function.attributes.add("nounwind")  # llvmlite prints the alignment only beside another attribute


def emit_prefetch(builder: Any, address: Any) -> None:
    reading, keep_close, is_data = map(cgutils.int32_t, (0, 3, 1))
    pointer = builder.bitcast(address, cgutils.voidptr_t)
    call_external(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, reading, keep_close, is_data)


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        for offset in range(0, WIDTH, _LINE_BYTES * 8 // array.dtype.bitwidth):
            emit_prefetch(builder, builder.gep(first, [cgutils.int32_t(offset)]))
        return context.get_dummy_value()

    return types.none(array, types.int64), emit
