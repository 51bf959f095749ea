"""Turn a family's formulas and the results asked for into one fused kernel."""

import functools
import inspect
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from fastscore.columns.status import INVALID, SCORED
from fastscore.compilation import Kernel, float64, reads, uint8, writes
from fastscore.compilation.graph import Graph
from fastscore.compilation.pinning import Pins
from fastscore.errors import FormulaError, unknown
from fastscore.families.brier import BRIER
from fastscore.families.derived import DERIVED
from fastscore.families.formulas import Formula, Formulas, Rule, Term
from fastscore.families.parameters import Parameter
from fastscore.families.shortfall import SHORTFALL
from fastscore.families.tail_likelihood import TAIL_LIKELIHOOD
from fastscore.scoring import checks, draws, loop, readers
from fastscore.scoring.ties import with_ties

_FALLBACK = DERIVED.extended(
    draws.pit,
    rules=TAIL_LIKELIHOOD.rules + SHORTFALL.rules,
    **TAIL_LIKELIHOOD.named,
    **SHORTFALL.named,
    **BRIER.named,
)
_NO_FORMULAS = Formulas()


# The usual kinds of input have names, which hash faster than their descriptions do.
COLUMN, NUMBER = "column", "number"
_KINDS = {COLUMN: reads(float64), NUMBER: float64}


class Slot(NamedTuple):
    """One input of a kernel: its name in formulas, its declaration if it is checked, and its kind."""

    name: str
    parameter: Parameter | None
    kind: Any


class Program(NamedTuple):
    """A kernel, which takes the slots' values and then `constants`. A status code indexes `checks`."""

    kernel: Kernel
    constants: tuple[float, ...]
    checks: tuple[Slot | Rule, ...]
    used: frozenset[str]  # the names that the results and the rules read
    has_point_pit: bool  # the results pit_lower and pit_upper are one formula
    pins: Pins | None  # of users' formulas


class Unavailable(LookupError):
    """The family has no formula of this name."""


class _Builder:
    def __init__(
        self, slots: tuple[Slot, ...], points: Mapping[str, Formula], replaced: Mapping[str, Formula]
    ) -> None:
        self.graph, self.pins = Graph(), Pins()
        self.unfinished: set[Any] = set()
        self.row = self.graph.input()
        self.constants: dict[float, int] = {}
        self.checks: dict[int, Slot | Rule] = {}
        self.missing: list[int] = []
        self.entered: set[Formulas] = set()
        self.used: set[str] = set()
        inputs = [self.graph.input() for _ in slots]
        self.suspects = self.graph.call(checks.no_suspects)
        self.size = self.graph.literal(0)
        for slot, source in zip(slots, inputs, strict=True):
            if slot.parameter and slot.parameter.vector:
                self.size = self.graph.call(readers.longest, self.size, source, self.row)
        self.arguments = {
            slot.name: self._read(slot, source) for slot, source in zip(slots, inputs, strict=True)
        }
        self.points: dict[str, int] = {}
        for name, formula in points.items():
            self.points[name] = self.value(formula, _NO_FORMULAS, self.points)
        self.arguments |= {
            name: self.value(formula, _NO_FORMULAS, {})
            for name, formula in replaced.items()
            if name in self.arguments
        }

    def _read(self, slot: Slot, source: int) -> int:
        call, literal, parameter = self.graph.call, self.graph.literal, slot.parameter
        if parameter is None:
            return call(readers.read_counter, source, self.row) if slot.name == "counter" else source
        bounds = literal(parameter.domain.low), literal(parameter.domain.high)
        if parameter.vector:
            traits = literal(parameter.padding), literal(parameter.skips_missing)
            value = call(readers.read_items, source, self.row, self.size, *bounds, *traits)
            valid, missing = call(readers.items_valid, value), call(readers.items_missing, value)
        else:
            shared = slot.kind == float64
            value = (
                call(readers.read_number, source) if shared else call(readers.read_column, source, self.row)
            )
            valid = call(
                checks.is_whole_between if parameter.domain.whole else checks.is_between, value, *bounds
            )
            missing = call(checks.is_nan, value)
        self.checks[valid] = slot
        if parameter.vector:
            self.suspects = call(checks.suspect_unless, self.suspects, valid)
        else:
            self.suspects = call(
                checks.suspect_outside, self.suspects, value, *bounds, literal(parameter.domain.whole)
            )
        self.missing.append(missing)
        return value

    def value(self, formula: Formula, formulas: Formulas, bound: Mapping[str, int]) -> int:
        """The node of the graph that computes `formula`. The graph merges equal nodes."""
        if formulas not in self.entered:
            self.entered.add(formulas)
            self._add_rules(None, formulas, {})
        if isinstance(formula, str):
            return self._named(formula, formulas, bound)
        if isinstance(formula, Term):
            bindings = {name: self.value(value, formulas, bound) for name, value in formula.bindings}
            return self.value(formula.formula, formula.within or formulas, {**bound, **bindings})
        if callable(formula):
            needs = inspect.signature(formula).parameters
            function = self.pins.function(formula)
            if function is not formula:
                self._check_needs(formula.__name__, needs, formulas, bound)
            return self.graph.call(function, *[self._named(name, formulas, bound) for name in needs])
        # A number is an input, so that one kernel serves every level and threshold.
        if formula not in self.constants:
            self.constants[formula] = self.graph.call(readers.read_number, self.graph.input())
        return self.constants[formula]

    def _named(self, name: str, formulas: Formulas, bound: Mapping[str, int]) -> int:
        self.used.add(name)
        for known in (bound, self.arguments):
            if name in known:
                return known[name]
        formula = formulas.named.get(name, _FALLBACK.named.get(name))
        if formula is None:
            raise Unavailable(name)
        if (request := (name, formulas, *bound.items())) in self.unfinished:
            raise FormulaError(
                f"the formula {name} needs itself: an argument's name means the formula of that name"
            )
        self.unfinished.add(request)
        node = self.value(formula, formulas, bound)
        self.unfinished.remove(request)
        self._add_rules(name, formulas, bound)
        return node

    def _check_needs(
        self, user: str, needs: Iterable[str], formulas: Formulas, bound: Mapping[str, int]
    ) -> None:
        """A name that a user's formula needs in vain is a slip, and not a score that the family lacks."""
        known = [*self.arguments, *bound, *formulas.named]
        for name in needs:
            if name not in known and name not in _FALLBACK.named:
                raise FormulaError(str(unknown("argument", name, known, f"the formula {user}")))

    def _add_rules(self, needed_by: str | None, formulas: Formulas, bound: Mapping[str, int]) -> None:
        for rule in (*formulas.rules, *_FALLBACK.rules):
            if rule.needed_by == needed_by:
                # Where a name is bound to an argument, such as a column of thresholds, quote that.
                names = {node: name for name, node in self.arguments.items()}
                shows = tuple(names.get(bound.get(name, -1), name) for name in rule.shows)
                self.checks.setdefault(self.value(rule.holds, formulas, bound), rule._replace(shows=shows))

    def verdict(self) -> tuple[int, int]:
        """The nodes that say whether all rows surely pass every check, and their status."""
        call, literal = self.graph.call, self.graph.literal
        status = call(readers.read_number, literal(float(SCORED)))
        for code, holds in reversed(list(enumerate(self.checks, INVALID))):
            status = call(checks.first_failure, holds, literal(float(code)), status)
        for missing in self.missing:
            status = call(checks.missing_first, missing, status)
        rules = [holds for holds, check in self.checks.items() if isinstance(check, Rule)]
        suspects = functools.reduce(functools.partial(call, checks.suspect_unless), rules, self.suspects)
        return call(checks.is_sound, suspects), status


_kernels: dict[str, Kernel] = {}


def program(*request: Any) -> Program:
    """`_program`, made anew if a user has since changed something that its formulas read."""
    found = _program(*request)
    if found.pins and not found.pins.are_current():
        _program.cache_clear()
        return _program(*request)
    return found


@functools.lru_cache(maxsize=1024)
def _program(
    formulas: Formulas,
    inputs: tuple[tuple[Any, ...], ...],
    asked: tuple[Formula, ...],
    precisions: tuple[tuple[str, int], ...] = (),
) -> Program:
    """The program for the results `asked`, given each slot's fields and the precisions of the narrow ones.

    Nothing compiles until its kernel is called.
    """
    slots = tuple(Slot(name, parameter, _KINDS.get(kind, kind)) for name, parameter, kind in inputs)
    lists = {slot.name: slot.parameter.vector for slot in slots if slot.parameter}
    points, results = with_ties(asked, formulas, lists, dict(precisions))
    builder = _Builder(slots, points, formulas.replaced)
    nodes = [builder.value(result, formulas, builder.points) for result in results]
    sorts = [s.parameter.sorted_for for s in slots if s.parameter and s.parameter.sorted_for in builder.used]
    if sorts:
        # A list may arrive sorted or not. Sorting first gives every sum one order, and so the same bits.
        builder = _Builder(slots, points, formulas.replaced)
        nodes = [builder.value(result, formulas, builder.points) for result in (*sorts, *results)][
            len(sorts) :
        ]
    fused = builder.graph.fuse(nodes, *builder.verdict())
    given = tuple(slot.kind for slot in slots) + (float64,) * len(builder.constants)
    signature = (given, (writes(float64),) * len(results), writes(uint8))
    pins = builder.pins
    kernel = Kernel(loop.row_loop(fused), signature, repr(fused), cached=pins.are_described)
    if pins.are_described:
        kernel = _kernels.setdefault(f"{fused}{signature}", kernel)
    by_result = dict(zip(asked, nodes, strict=True))
    has_point_pit = by_result.get("pit_lower", -1) == by_result.get("pit_upper")
    constants, checked = tuple(builder.constants), tuple(builder.checks.values())
    return Program(
        kernel, constants, checked, frozenset(builder.used), has_point_pit, pins if pins.are_needed else None
    )
