"""A job binds a forecast's arguments to a program, and runs it on blocks of rows."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from fastscore.compilation import float32, float64, int64, reads, writes
from fastscore.compilation.graph import tuple_type
from fastscore.compilation.lanes import WIDTH
from fastscore.families.forecast import Forecast
from fastscore.families.formulas import Formula, Rule
from fastscore.families.parameters import Parameter
from fastscore.scoring.feeds import Feed, ListFeed, Lists, Numbers, Shape
from fastscore.scoring.loop import FIRST_CHECK
from fastscore.scoring.program import Slot, program

MAX_ITEMS = 1_000_000  # in one row's list; a kernel works on a copy of WIDTH such lists

_COLUMN = reads(float64)
_LISTS = {
    dtype: tuple_type([reads(kind), reads(int64), reads(int64), int64, writes(float64)])
    for dtype, kind in ((np.float32, float32), (np.float64, float64))
}
_DRAW_SLOTS = (Slot("counter", None, reads(int64)), Slot("stream", None, int64))

# Given an argument's name, declaration and value, a binder makes its feed.
Binder = Callable[[str, Parameter, Any], Any]
Arguments = Mapping[str, tuple[Parameter, Any]]


class Draws(NamedTuple):
    """What keys the uniform draws of a block: each row's counter, or just the first row's, and the stream."""

    counters: NDArray[np.int64]
    stream: int


class Fault(NamedTuple):
    """Why a row is invalid, and the values to quote by their arguments' names."""

    message: str
    values: dict[str, Any]


class Job:
    """Computes `results` for `forecast`. `extra` holds the arguments that are not its own, such as `y`."""

    def __init__(
        self, forecast: Forecast, results: tuple[Formula, ...], extra: Arguments, bind: Binder, draws: bool
    ) -> None:
        formulas, arguments = forecast.model()
        self._family = type(forecast).__name__
        self._inputs: list[Any] = []
        self._lists: list[int] = []
        self.feeds: dict[str, Feed] = {}
        slots: list[Slot] = []
        deferred: dict[str, Callable[[], Any]] = {}
        for name, (parameter, value) in (arguments | extra).items():  # type: ignore[operator]
            if parameter is None and callable(value):
                deferred[name] = value
                continue
            if parameter is None:
                kind = _kind(value)
            else:
                value = self.feeds[name] = bind(name, parameter, value)
                if parameter.vector:
                    kind = _LISTS[value.dtype]
                    self._lists.append(len(slots))
                elif parameter.hoisted and not value.shape:
                    kind, value = float64, float(value.array)
                else:
                    kind = _COLUMN
            slots.append(Slot(name, parameter, kind))
            self._inputs.append(value)
        last = _DRAW_SLOTS if draws else ()
        if deferred:
            stand_ins = [Slot(name, None, float64) for name in deferred]
            used = program(formulas, (*slots, *stand_ins, *last), results).used
            for name in filter(used.__contains__, deferred):
                self._inputs.append(deferred[name]())
                slots.append(Slot(name, None, _kind(self._inputs[-1])))
        self.program = program(formulas, (*slots, *last), results)

    @property
    def row_cost(self) -> int:
        """Roughly how many numbers a row reads."""
        return max([1, *(self._inputs[number].length for number in self._lists)])

    def run(
        self, shape: Shape, start: int, outputs: Sequence[Any], status: NDArray[np.uint8], draws: Draws | None
    ) -> int:
        """Fill the outputs and `status` for the rows from `start` on, and count the rows not scored."""
        stop = start + len(status)
        blocks = [
            value.block(shape, start, stop) if isinstance(value, _FEEDS) else value for value in self._inputs
        ]
        if self._lists:
            self._complete_lists(blocks)
        inputs = (*blocks, *(draws or ()), *self.program.constants)
        return self.program.kernel(inputs, tuple(outputs), status)

    def _complete_lists(self, blocks: list[Any]) -> None:
        """Pad the rows to whole vectors, stretch single numbers along the lists, and add room for a copy."""
        stretched = [n for n in self._lists if getattr(self._inputs[n], "is_single", False)]
        leader: Lists = blocks[next((n for n in self._lists if n not in stretched), self._lists[0])]
        size = max(int(blocks[number][2].max()) for number in self._lists)
        if size > MAX_ITEMS:
            raise ValueError(
                f"{self._family}: a row's list has {size:,} items, and the limit is {MAX_ITEMS:,}"
            )
        for number in self._lists:
            items, starts, lengths, step = blocks[number]
            if number in stretched:
                lengths, step = leader[2], 0
            if spare := -len(starts) % WIDTH:
                starts, lengths = (np.append(part, np.repeat(part[-1], spare)) for part in (starts, lengths))
            items = items if len(items) else np.zeros(1, items.dtype)
            blocks[number] = (items, starts, lengths, step, _aligned(max(size, 1) * WIDTH))

    def fault(self, shape: Shape, row: int, code: int) -> Fault:
        """Explain the status `code` of an invalid row."""
        check = self.program.checks[code - FIRST_CHECK]
        if isinstance(check, Rule):
            shown = {name: self._value(name, shape, row) for name in check.shows if name in self.feeds}
            return Fault(f"{self._family}: {check.message}", shown)
        assert check.parameter
        domain, value = check.parameter.domain, self._value(check.name, shape, row)
        if check.parameter.vector:
            value = value[domain.excludes(value)][0]
        role = "the outcome" if check.name == "y" else check.name
        return Fault(f"{self._family}: {role} must be {domain.wording}", {check.name: value})

    def _value(self, name: str, shape: Shape, row: int) -> Any:
        block = self.feeds[name].block(shape, row, row + 1)
        if isinstance(block, np.ndarray):
            return block[0]
        items, starts, lengths, step = block
        return items[starts[0] + step * np.arange(lengths[0])]


_FEEDS = (Numbers, *ListFeed.__args__)


def _kind(value: Any) -> Any:
    """The numba type of what a family has prepared: a number, an array or a named tuple of such."""
    if isinstance(value, tuple):
        return numba.types.BaseTuple.from_types([_kind(part) for part in value], type(value))
    return reads(numba.from_dtype(value.dtype), value.ndim) if np.ndim(value) else numba.typeof(value)


def _aligned(size: int) -> NDArray[np.float64]:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    spare = np.empty(size + 7)
    return spare[-spare.ctypes.data // 8 % 8 :][:size]
