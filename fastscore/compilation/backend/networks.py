"""The IR of sorting networks. Each sorts one register's worth of rows at a time."""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from fastscore.compilation import target
from fastscore.compilation.backend.lanes import call_external
from fastscore.compilation.backend.linking import built, new_module, optimised
from fastscore.compilation.backend.memory import CHUNK_BYTES, align_spills, columns_of, emit_prefetch
from fastscore.compilation.cache import Built
from fastscore.compilation.lanes import WIDTH
from fastscore.compilation.memory import COLUMN_LOOKAHEAD
from fastscore.compilation.networks import LONGEST_WRITTEN_OUT, RUN, SKEW

_INDEX = ir.IntType(64)
_POINTER = cgutils.voidptr_t
# The arguments of `run_network` after the address, and whether no item is NaN.
_SIGNATURE = ir.FunctionType(
    cgutils.bool_t, [_POINTER, _INDEX.as_pointer(), _INDEX.as_pointer(), _INDEX, _POINTER, _POINTER]
)
_ROW_LOOKAHEAD = 2048  # bytes beyond the rows that are being sorted
_HAS_THREE_WAY_XOR = "+avx512f" in target.FEATURES

Order = Callable[[Any, Any], list[Any]]


def _merge(first: list[Any], second: list[Any], order: Order) -> list[Any]:
    """Batcher's odd-even merge (Knuth, The Art of Computer Programming, section 5.3.4)."""
    if not first or not second:
        return first + second
    if len(first) == len(second) == 1:
        return order(first[0], second[0])
    evens, odds = _merge(first[::2], second[::2], order), _merge(first[1::2], second[1::2], order)
    pairs = [value for odd, even in zip(odds, evens[1:], strict=False) for value in order(odd, even)]
    return evens[:1] + pairs + odds[len(pairs) // 2 :] + evens[len(pairs) // 2 + 1 :]


def _sorted(fetch: Callable[[int, int], list[Any]], start: int, stop: int, order: Order) -> list[Any]:
    """Depth first, so that few values are alive at once. `fetch` gives one or two items."""
    if stop - start > 2:
        middle = start + 2 * ((stop - start + 2) // 4)
        return _merge(_sorted(fetch, start, middle, order), _sorted(fetch, middle, stop, order), order)
    values = fetch(start, stop)
    return order(*values) if len(values) == 2 else values


def _comparisons(length: int) -> int:
    pairs = []

    def order(*pair: Any) -> list[Any]:
        pairs.append(pair)
        return [*pair]

    _sorted(lambda start, stop: [*range(start, stop)], 0, length, order)
    return len(pairs)


def _bitonic_merge(values: list[Any], order: Order) -> list[Any]:
    if len(values) == 1:
        return values
    half = len(values) // 2
    lower, upper = zip(*map(order, values[:half], values[half:]), strict=True)
    return _bitonic_merge(list(lower), order) + _bitonic_merge(list(upper), order)


class _Rows:
    """Emits the reading, comparing and writing of one register's worth of rows."""

    def __init__(self, builder: Any, itemsize: int, by_column: bool, first_lane: Any, is_clean: Any) -> None:
        self.builder, self.itemsize, self.by_column, self._is_clean = builder, itemsize, by_column, is_clean
        self.lanes, self.chunk = WIDTH * 4 // itemsize, 1 if by_column else CHUNK_BYTES // itemsize
        self.vector = ir.VectorType(ir.FloatType() if itemsize == 4 else ir.DoubleType(), self.lanes)
        self.infinity = self.vector([math.inf] * self.lanes)
        items, starts, self._places, self.size, work, copy = builder.function.args
        items = builder.bitcast(items, self.vector.element.as_pointer())
        starts = builder.gep(starts, [first_lane])
        self._rows = [
            builder.gep(items, [builder.load(builder.gep(starts, [_INDEX(n)]))]) for n in range(self.lanes)
        ]
        self.work = builder.bitcast(work, self.vector.as_pointer())
        self._copy = builder.gep(builder.bitcast(copy, ir.DoubleType().as_pointer()), [first_lane])

    def read(self, position: Any) -> list[Any]:
        """The `chunk` items from `position` on."""
        builder = self.builder
        if not self.by_column:
            addresses = [builder.gep(row, [position]) for row in self._rows]
            return columns_of(builder, addresses, self.vector.element)
        return [builder.load(builder.bitcast(self._column(position), self.vector.as_pointer()), align=1)]

    def _column(self, position: Any) -> Any:
        return self.builder.gep(
            self._rows[0], [self.builder.load(self.builder.gep(self._places, [position]))]
        )

    def prefetch(self, position: Any, size: Any) -> None:
        """Fetch one item's share of later rows, which usually follow these, while these are sorted."""
        builder = self.builder
        if self.by_column:
            address = builder.gep(self._column(position), [_INDEX(COLUMN_LOOKAHEAD)])
        else:
            ahead = builder.add(
                builder.mul(size, _INDEX(self.lanes)), _INDEX(_ROW_LOOKAHEAD // self.itemsize)
            )
            address = builder.gep(
                self._rows[0], [builder.add(ahead, builder.mul(position, _INDEX(self.lanes)))]
            )
        emit_prefetch(builder, address)

    def wait_for(self, value: Any) -> None:
        """Keep later prefetches behind `value`, or LLVM moves them all to the front. It emits nothing."""
        first = self.builder.extract_element(value, cgutils.int32_t(0))
        self.builder.asm(ir.FunctionType(ir.VoidType(), [first.type]), "", "X", [first], side_effect=True)

    def note_nans(self, a: Any, b: Any) -> None:
        builder = self.builder
        are_numbers = builder.fcmp_ordered("ord", a, b)
        builder.store(builder.and_(builder.load(self._is_clean), are_numbers), self._is_clean)

    def order(self, a: Any, b: Any) -> list[Any]:
        builder = self.builder
        lesser = self._extreme("minnum", a, b)
        if not _HAS_THREE_WAY_XOR:
            return [lesser, self._extreme("maxnum", a, b)]
        # More of the CPU's units can do this than can take a maximum.
        bits = ir.VectorType(ir.IntType(8 * self.itemsize), self.lanes)
        a, b, known = (builder.bitcast(value, bits) for value in (a, b, lesser))
        return [lesser, builder.bitcast(builder.xor(builder.xor(a, b), known), self.vector)]

    def _extreme(self, name: str, a: Any, b: Any) -> Any:
        """One instruction, since the result for a NaN does not matter."""
        name = f"llvm.{name}.v{self.lanes}f{8 * self.itemsize}"
        call = call_external(self.builder, name, self.vector, a, b)
        call.fastmath.add("nnan")
        return call

    def write(self, position: Any, value: Any) -> None:
        builder, wide = self.builder, ir.VectorType(ir.DoubleType(), self.lanes)
        address = builder.gep(self._copy, [builder.mul(position, _INDEX(WIDTH))])
        value = builder.fpext(value, wide) if self.itemsize == 4 else value
        builder.store(value, builder.bitcast(address, wide.as_pointer()), align=8)


def _sort_written_out(rows: _Rows, length: int) -> None:
    columns: dict[int, Any] = {}
    # A CPU drops most of a burst of prefetches, so they are spread among the comparisons.
    turns = _comparisons(length)
    due = (range(n * length // turns, (n + 1) * length // turns) for n in range(turns))

    def fetch(start: int, stop: int) -> list[Any]:
        for position in range(start, stop):
            if position not in columns:
                first = min(position, length - rows.chunk)
                columns.update(enumerate(rows.read(_INDEX(first)), first))
        rows.note_nans(columns[start], columns[stop - 1])
        return [columns[position] for position in range(start, stop)]

    def order(a: Any, b: Any) -> list[Any]:
        for position in next(due):
            rows.wait_for(a)
            rows.prefetch(_INDEX(position), _INDEX(length))
        return rows.order(a, b)

    for position, value in enumerate(_sorted(fetch, 0, length, order)):
        rows.write(_INDEX(position), value)


class _LoopedSort:
    """Sorts lists that fill more than half of `capacity`, a power of two, in the work array.

    Runs of RUN items are sorted in registers, and joined by Batcher's bitonic merge (1968) in the form in
    which every block rises. Both go depth first, so that most work is on items that are in the cache.
    """

    def __init__(self, rows: _Rows, capacity: int) -> None:
        self.rows, self.builder, self.capacity = rows, rows.builder, capacity
        self._fetched = cgutils.alloca_once(self.builder, _INDEX)

    def emit(self) -> None:
        builder = self.builder
        builder.store(_INDEX(0), self._fetched)
        with cgutils.for_range(builder, _INDEX(self.capacity), self.rows.size) as loop:
            builder.store(self.rows.infinity, self._address(loop.index))
        self._sort(_INDEX(0), self.capacity)

    def _address(self, position: Any, offset: int = 0) -> Any:
        """Of the item at `position` + `offset`, which have no bit in common."""
        builder = self.builder
        skewed = builder.add(position, builder.udiv(position, _INDEX(SKEW)))
        return builder.gep(builder.gep(self.rows.work, [skewed]), [_INDEX(offset + offset // SKEW)])

    def _parts(self, start: Any, span: int, part: int) -> Any:
        """IR: a loop over those parts of a block that hold items."""
        stop = self._least(self.builder.add(start, _INDEX(span)), self.rows.size)
        return cgutils.for_range_slice(self.builder, start, stop, _INDEX(part))

    def _sort(self, start: Any, span: int) -> None:
        if span == RUN:
            self._sort_run(start)
            return
        with self._parts(start, span, span // 2) as (half, _):
            self._sort(half, span // 2)
        builder = self.builder
        with builder.if_then(builder.icmp_signed("<", builder.add(start, _INDEX(span // 2)), self.rows.size)):
            self._merge(start, span, mirrored=True, is_last=span == self.capacity)

    def _sort_run(self, start: Any) -> None:
        rows, builder = self.rows, self.builder
        # The last run is read from further back, and what it then repeats becomes padding.
        first = self._least(start, builder.sub(rows.size, _INDEX(RUN)))
        repeated = builder.sub(start, first)
        values = [v for n in range(0, RUN, rows.chunk) for v in rows.read(builder.add(first, _INDEX(n)))]
        for pair in zip(values[::2], values[1::2], strict=True):
            rows.note_nans(*pair)
        values = [
            builder.select(builder.icmp_signed("<", _INDEX(n), repeated), rows.infinity, value)
            for n, value in enumerate(values)
        ]
        for n, value in enumerate(_sorted(lambda *ends: values[slice(*ends)], 0, RUN, rows.order)):
            builder.store(value, self._address(start, n))

    def _merge(self, start: Any, span: int, mirrored: bool, is_last: bool) -> None:
        """As many layers of a block's merge as fit in registers, and then the rest on each of its parts."""
        rows, builder = self.rows, self.builder
        layers = span.bit_length() - 1
        count = 2 ** math.ceil(layers / _sweeps(span))
        spacing, half = span // count, count // 2
        with self._parts(start, spacing, 1) as (first, _):
            second = builder.xor(first, _INDEX(spacing - 1)) if mirrored else first
            addresses = [self._address(first if n < half else second, n * spacing) for n in range(count)]
            values = [*map(builder.load, addresses)]
            values[half:] = values[half:][:: -1 if mirrored else 1]
            for n, value in enumerate(_bitonic_merge(values, rows.order)):
                if is_last and spacing == 1:
                    rows.write(builder.add(first, _INDEX(n)), value)
                else:
                    builder.store(value, addresses[n])
            self._prefetch(count)
        if spacing > 1:
            with self._parts(start, span, spacing) as (part, _):
                self._merge(part, spacing, False, is_last)

    def _prefetch(self, items: int) -> None:
        """So many items of the next rows that all the sweeps together fetch them all."""
        rows, builder = self.rows, self.builder
        sweeps = sum(_sweeps(2**power) for power in range(RUN.bit_length(), self.capacity.bit_length()))
        shares = math.ceil(items / sweeps)
        first = self._least(builder.load(self._fetched), builder.sub(rows.size, _INDEX(shares)))
        for number in range(shares):
            rows.prefetch(builder.add(first, _INDEX(number)), rows.size)
        builder.store(builder.add(first, _INDEX(shares)), self._fetched)

    def _least(self, a: Any, b: Any) -> Any:
        return self.builder.select(self.builder.icmp_signed("<", a, b), a, b)


def _sweeps(span: int) -> int:
    """How often the merge of a block passes over its items."""
    return math.ceil(math.log2(span) / math.log2(RUN))


def network(length: int, itemsize: int, by_column: bool) -> Built:
    """A short `length` has its network written out. A longer one is the capacity of a looped sort."""
    module = new_module()
    function = ir.Function(module, _SIGNATURE, target.ENTRY)
    align_spills(function)
    builder = ir.IRBuilder(function.append_basic_block())
    lanes = WIDTH * 4 // itemsize
    is_clean = cgutils.alloca_once_value(builder, ir.VectorType(cgutils.bool_t, lanes)([1] * lanes))
    with cgutils.for_range_slice(builder, _INDEX(0), _INDEX(WIDTH), _INDEX(lanes)) as (first_lane, _):
        rows = _Rows(builder, itemsize, by_column, first_lane, is_clean)
        if length <= LONGEST_WRITTEN_OUT:
            _sort_written_out(rows, length)
        else:
            _LoopedSort(rows, length).emit()
    has_nan = builder.bitcast(builder.not_(builder.load(is_clean)), ir.IntType(lanes))
    builder.ret(cgutils.is_null(builder, has_nan))
    return built(optimised(module))


@intrinsic
def run_network(
    typing: Any, address: Any, items: Any, starts: Any, places: Any, size: Any, work: Any, copy: Any
) -> Any:

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        given = [
            builder.bitcast(context.make_array(kind)(context, builder, value).data, wanted)
            if isinstance(kind, types.Array)
            else value
            for kind, value, wanted in zip(signature.args[1:], arguments[1:], _SIGNATURE.args, strict=True)
        ]
        return builder.call(builder.inttoptr(arguments[0], _SIGNATURE.as_pointer()), given)

    return types.boolean(types.int64, items, starts, places, types.int64, work, copy), emit
