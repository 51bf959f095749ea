"""The IR of sorting networks."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from fastscore.compilation import target
from fastscore.compilation.backend.linking import built, new_module, optimised
from fastscore.compilation.backend.memory import CHUNK_BYTES, align_spills, columns_of, emit_prefetch
from fastscore.compilation.cache import Built
from fastscore.compilation.lanes import WIDTH

_INDEX = ir.IntType(64)
# (items, the rows' starts, the step between items, the sorted copy) -> whether no item is NaN
_SIGNATURE = ir.FunctionType(
    cgutils.bool_t, [cgutils.voidptr_t, _INDEX.as_pointer(), _INDEX, cgutils.voidptr_t]
)


def _merge(first: list[Any], second: list[Any], order: Callable[[Any, Any], list[Any]]) -> list[Any]:
    """Batcher's odd-even merge (Knuth, The Art of Computer Programming, section 5.3.4)."""
    if not first or not second:
        return first + second
    if len(first) == len(second) == 1:
        return order(first[0], second[0])
    evens, odds = _merge(first[::2], second[::2], order), _merge(first[1::2], second[1::2], order)
    pairs = [value for odd, even in zip(odds, evens[1:], strict=False) for value in order(odd, even)]
    return evens[:1] + pairs + odds[len(pairs) // 2 :] + evens[len(pairs) // 2 + 1 :]


class _Network:
    """Emits the code that sorts one register's worth of rows."""

    def __init__(self, builder: Any, length: int, itemsize: int, by_column: bool, first_lane: Any) -> None:
        self.builder, self.length, self.itemsize, self.by_column = builder, length, itemsize, by_column
        self.lanes = WIDTH * 4 // itemsize
        self.vector = ir.VectorType(ir.FloatType() if itemsize == 4 else ir.DoubleType(), self.lanes)
        items, starts, self.step, _ = builder.function.args
        items = builder.bitcast(items, self.vector.element.as_pointer())
        starts = builder.gep(starts, [first_lane])
        self.rows = [
            builder.gep(items, [builder.load(builder.gep(starts, [_INDEX(n)]))]) for n in range(self.lanes)
        ]
        self.columns: dict[int, Any] = {}
        self.has_nan = ir.Constant(ir.VectorType(cgutils.bool_t, self.lanes), None)
        # Rows usually follow each other, so later ones can be fetched while these are sorted.
        ahead = max(2 * WIDTH * length, 2048 // itemsize)
        for offset in () if by_column else range(ahead, ahead + self.lanes * length, 64 // itemsize):
            emit_prefetch(builder, builder.gep(self.rows[0], [_INDEX(offset)]))

    def column(self, position: int) -> Any:
        builder = self.builder
        if self.by_column:
            address = builder.gep(self.rows[0], [builder.mul(self.step, _INDEX(position))])
            return builder.load(builder.bitcast(address, self.vector.as_pointer()), align=1)
        if position not in self.columns:
            first = min(position, self.length - CHUNK_BYTES // self.itemsize)
            addresses = [builder.gep(row, [_INDEX(first)]) for row in self.rows]
            self.columns.update(enumerate(columns_of(builder, addresses, self.vector.element), first))
        return self.columns[position]

    def order(self, a: Any, b: Any) -> list[Any]:
        builder = self.builder
        return [
            builder.select(builder.fcmp_ordered("<", a, b), a, b),
            builder.select(builder.fcmp_ordered(">", a, b), a, b),
        ]

    def sorted(self, start: int, stop: int) -> list[Any]:
        if stop - start > 2:
            middle = start + 2 * ((stop - start + 2) // 4)
            return _merge(self.sorted(start, middle), self.sorted(middle, stop), self.order)
        a, b = self.column(start), self.column(stop - 1)
        self.has_nan = self.builder.or_(self.has_nan, self.builder.fcmp_unordered("uno", a, b))
        return self.order(a, b) if stop - start == 2 else [a]


def network(length: int, itemsize: int, by_column: bool) -> Built:
    module = new_module()
    function = ir.Function(module, _SIGNATURE, target.ENTRY)
    align_spills(function)
    builder = ir.IRBuilder(function.append_basic_block())
    is_clean = cgutils.alloca_once_value(builder, cgutils.true_bit)
    lanes = WIDTH * 4 // itemsize
    wide = ir.VectorType(ir.DoubleType(), lanes)
    with cgutils.for_range_slice(builder, _INDEX(0), _INDEX(WIDTH), _INDEX(lanes)) as (first_lane, _):
        emitter = _Network(builder, length, itemsize, by_column, first_lane)
        copy = builder.gep(builder.bitcast(function.args[3], ir.DoubleType().as_pointer()), [first_lane])
        for position, value in enumerate(emitter.sorted(0, length)):
            address = builder.bitcast(builder.gep(copy, [_INDEX(position * WIDTH)]), wide.as_pointer())
            builder.store(builder.fpext(value, wide) if itemsize == 4 else value, address, align=8)
        no_nan = cgutils.is_null(builder, builder.bitcast(emitter.has_nan, ir.IntType(lanes)))
        builder.store(builder.and_(builder.load(is_clean), no_nan), is_clean)
    builder.ret(builder.load(is_clean))
    return built(optimised(module))


@intrinsic
def run_network(typing: Any, address: Any, items: Any, starts: Any, row: Any, step: Any, copy: Any) -> Any:

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def data(number: int) -> Any:
            return context.make_array(signature.args[number])(context, builder, arguments[number]).data

        source, target = (builder.bitcast(data(number), cgutils.voidptr_t) for number in (1, 5))
        function = builder.inttoptr(arguments[0], _SIGNATURE.as_pointer())
        return builder.call(function, [source, builder.gep(data(2), [arguments[3]]), arguments[4], target])

    return types.boolean(types.int64, items, starts, types.int64, types.int64, copy), emit
