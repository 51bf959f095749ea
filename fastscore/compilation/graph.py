"""Join compiled functions into one, at the level of IR, so that they fuse into a single pass."""

from collections.abc import Sequence
from typing import Any

from fastscore.compilation.jit import Deferred, backend

INPUT, LITERAL = "input", "literal"


class Graph:
    """Inputs, literals and calls, numbered in the order of their making. Equal calls share one number."""

    def __init__(self) -> None:
        self._nodes: dict[tuple[Any, ...], int] = {}
        self._inputs = 0

    def _node(self, *description: Any) -> int:
        return self._nodes.setdefault(description, len(self._nodes))

    def input(self) -> int:
        self._inputs += 1
        return self._node(INPUT, self._inputs - 1)

    def literal(self, value: float) -> int:
        return self._node(LITERAL, value, type(value))  # the type tells 0 from 0.0 and False

    def call(self, function: Any, *arguments: int) -> int:
        return self._node(function, *arguments)

    def fuse(self, results: Sequence[int], is_sound: int, status: int) -> Deferred:
        """A function from the tuple of inputs to a tuple of lanes, a boolean and lanes: these nodes' values.

        Its `repr` is the same for equal graphs in every process.
        """
        parts = list(self._nodes), results, is_sound, status
        return Deferred(repr(parts), lambda: backend("graph").fused(*parts))
