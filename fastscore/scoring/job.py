"""A job binds a forecast's arguments to a program, and runs it on blocks of rows."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscore.columns.precision import DOUBLE, precision_of
from fastscore.columns.status import INVALID
from fastscore.compilation import float64, int64, kind_of, reads
from fastscore.families.forecast import Forecast
from fastscore.families.formulas import Formula, Rule
from fastscore.families.items import request_stop
from fastscore.families.parameters import Parameter
from fastscore.scoring.feeds import Feed, Placed, Shape, as_array
from fastscore.scoring.list_inputs import LIST_KINDS, list_input, longest_list
from fastscore.scoring.program import COLUMN, NUMBER, program
from fastscore.system.threads import interruptibly

MAX_ITEMS = 1_000_000  # in one row's list; a kernel works on a copy of WIDTH such lists

_LONG_WORK = 10_000_000  # items, which may take a tenth of a second
_PAIRS_AN_ITEM = 16

_DRAW_SLOTS = (("counter", None, reads(int64)), ("stream", None, int64))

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
    forecast: Forecast | None = None  # whose arguments they are


class Job:
    """Computes `results` for `forecast`. `extra` holds the arguments that are not its own, such as `y`."""

    def __init__(
        self,
        forecast: Forecast,
        results: tuple[Formula, ...],
        extra: Arguments,
        bind: Binder,
        draws: bool,
        transform: str | None = None,
    ) -> None:
        formulas, arguments = forecast.transformed_model(transform) if transform else forecast.model()
        self._forecast = forecast
        self.feeds: dict[str, Feed] = {}
        self._inputs: list[Any] = []
        self._fed: list[int] = []  # which of the inputs are feeds
        self._lists: dict[int, bool] = {}  # which are lists, and whether each stretches along the others
        deferred: dict[str, Callable[[], Any]] = {}
        # Plain tuples, which are quicker to make than a `Slot`: small calls feel every microsecond.
        slots: list[tuple[str, Any, Any]] = []
        for name, (parameter, value) in {**arguments, **extra}.items():
            if parameter is None:
                if callable(value):
                    deferred[name] = value
                    continue
                kind = kind_of(value)
            else:
                value = self.feeds[name] = bind(name, parameter, value)
                if parameter.hoisted and not value.shape:
                    kind, value = NUMBER, float(value.array)
                else:
                    self._fed.append(len(slots))
                    kind = LIST_KINDS[value.dtype, bool(parameter.sorted_for)] if parameter.vector else COLUMN
                    if parameter.vector:
                        self._lists[len(slots)] = parameter.stretches and value.is_single
            slots.append((name, parameter, kind))
            self._inputs.append(value)
        last = _DRAW_SLOTS if draws else ()
        if deferred:
            stand_ins = [(name, None, float64) for name in deferred]
            used = program(formulas, (*slots, *stand_ins, *last), results).used
            for name in filter(used.__contains__, deferred):
                self._inputs.append(deferred[name]())
                slots.append((name, None, kind_of(self._inputs[-1])))
        narrow = [(name, feed.precision) for name, feed in self.feeds.items() if feed.precision < DOUBLE]
        if "nearest_member" in formulas.named and (bits := precision_of(as_array(forecast.members))) < DOUBLE:
            narrow.append(("members", bits))
        self.program = program(formulas, (*slots, *last), results, tuple(narrow))
        self._sorted_for = {number: slots[number][1].sorted_for for number in self._lists}
        self._visits_pairs = self._lists and any(
            slots[n][1].paired_for in self.program.used - deferred.keys() for n in self._lists
        )

    @property
    def _family(self) -> str:
        return type(self._forecast).__name__

    @property
    def row_cost(self) -> int:
        """A row's weight in sizing blocks. Lists cost more to set up, so their blocks hold more numbers."""
        return max(1, self._work(max((self._inputs[n].length for n in self._lists), default=0)) // 16)

    def run(
        self, shape: Shape, start: int, outputs: Sequence[Any], status: NDArray[np.uint8], draws: Draws | None
    ) -> int:
        """Fill the outputs and `status` for the rows from `start` on, and count the rows not scored."""
        return self._call(self._blocks(shape, start, start + len(status)), outputs, status, draws)

    def run_rows(
        self,
        shape: Shape,
        start: int,
        stop: int,
        rows: NDArray[np.int64],
        outputs: Sequence[Any],
        status: NDArray[np.uint8],
        draws: Draws | None,
    ) -> int:
        """Like `run`, for some `rows` of a block."""
        blocks = self._blocks(shape, start, stop)
        for number in self._fed:
            if number in self._lists:
                items, starts, lengths, step = blocks[number]
                blocks[number] = items, starts[rows], lengths[rows], step
            elif len(blocks[number]) > 1:
                blocks[number] = blocks[number].take(rows, mode="clip")
        if draws:
            counters = draws.counters
            draws = Draws(counters[0] + rows if len(counters) == 1 else counters[rows], draws.stream)
        return self._call(blocks, outputs, status, draws)

    def _blocks(self, shape: Shape, start: int, stop: int) -> list[Any]:
        blocks = self._inputs.copy()
        for number in self._fed:
            feed = blocks[number]
            blocks[number] = (feed.in_place if number in self._lists else feed.block)(shape, start, stop)
        return blocks

    def _call(self, blocks: list[Any], outputs: Sequence[Any], status: Any, draws: Draws | None) -> int:
        size = self._complete_lists(blocks) if self._lists else 0
        arguments = (*blocks, *(draws or ()), *self.program.constants), tuple(outputs), status
        if not size or len(status) * self._work(size) < _LONG_WORK:
            return self.program.kernel(*arguments)

        def stop_all() -> None:
            for number in self._lists:
                request_stop(blocks[number].copy)

        return interruptibly(lambda: self.program.kernel(*arguments), stop_all)

    def _work(self, size: int) -> int:
        """That of a row whose lists have `size` items, counted in items."""
        return max(size, size * size // _PAIRS_AN_ITEM) if self._visits_pairs else size

    def _complete_lists(self, blocks: list[Any]) -> int:
        """Make each block of lists a kernel's input, and give the longest list's size.

        Single numbers are stretched along the other lists.
        """
        stretched = [number for number, stretches in self._lists.items() if stretches]
        leader: Placed = blocks[next((n for n in self._lists if n not in stretched), min(self._lists))]
        size = max(longest_list(blocks[number]) for number in self._lists)
        if size > MAX_ITEMS:
            raise ValueError(
                f"{self._family}: a row's list has {size:,} items, and the limit is {MAX_ITEMS:,}"
            )
        for number in self._lists:
            if number in stretched:
                blocks[number] = (*blocks[number][:2], leader[2], 0)
            formula = self._sorted_for[number]
            blocks[number] = list_input(blocks[number], size, bool(formula), formula in self.program.used)
        return size

    def fault(self, shape: Shape, row: int, code: int) -> Fault:
        """Explain the status `code` of an invalid row."""
        check = self.program.checks[code - INVALID]
        if isinstance(check, Rule):
            shown = {name: self.feeds[name].shown(shape, row) for name in check.shows if name in self.feeds}
            return Fault(f"{self._family}: {check.message}", shown, self._forecast)
        assert check.parameter
        domain, value = check.parameter.domain, self.feeds[check.name].shown(shape, row)
        if check.parameter.vector:
            value = value[domain.excludes(value)][0]
        role = "the outcome" if check.name == "y" else check.name
        return Fault(f"{self._family}: {role} must be {domain.wording}", {check.name: value}, self._forecast)
