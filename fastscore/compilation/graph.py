"""Join compiled functions into one, at the level of IR, so that they fuse into a single pass."""

from collections.abc import Sequence
from typing import Any

import numba
from numba.core import cgutils, types
from numba.extending import intrinsic

from fastscore.compilation.jit import identity
from fastscore.compilation.memory import align_spills

_INPUT, _LITERAL = "input", "literal"


def tuple_type(kinds: Sequence[Any]) -> Any:
    return types.Tuple(list(kinds))


class Graph:
    """Inputs, literals and calls, numbered in the order of their making. Equal calls share one number."""

    def __init__(self) -> None:
        self._nodes: dict[tuple[Any, ...], int] = {}
        self._inputs = 0

    def _node(self, *description: Any) -> int:
        return self._nodes.setdefault(description, len(self._nodes))

    def input(self) -> int:
        self._inputs += 1
        return self._node(_INPUT, self._inputs - 1)

    def literal(self, value: float) -> int:
        return self._node(_LITERAL, value, type(value))  # the type tells 0 from 0.0 and False

    def call(self, function: Any, *arguments: int) -> int:
        return self._node(function, *arguments)

    def functions(self) -> list[Any]:
        return [head for head, *_ in self._nodes if callable(head)]

    def describe(self) -> str:
        """Text that is the same for equal graphs in every process."""
        return repr([(identity(head), *rest) for head, *rest in self._nodes])

    def fuse(self, results: Sequence[tuple[Any, Sequence[int]]]) -> Any:
        """An intrinsic from the tuple of inputs to one tuple for each (element type, nodes) in `results`."""
        nodes = list(self._nodes)

        @intrinsic
        def fused(typing: Any, inputs: Any) -> Any:
            kinds: list[Any] = []
            for head, *rest in nodes:
                if callable(head):
                    kinds.append(_overload(head, kinds, rest).signature.return_type)
                else:
                    kinds.append(inputs[rest[0]] if head == _INPUT else numba.typeof(rest[0]))
            tuples = [tuple_type([kind] * len(numbers)) for kind, numbers in results]

            def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
                align_spills(builder.function)
                sources = cgutils.unpack_tuple(builder, given[0])
                values: list[Any] = []
                for (head, *rest), kind in zip(nodes, kinds, strict=True):
                    if callable(head):
                        callee = _overload(head, kinds, rest)
                        context.add_linking_libs([callee.library])
                        arguments = [values[number] for number in rest]
                        values.append(
                            context.call_internal(builder, callee.fndesc, callee.signature, arguments)
                        )
                    else:
                        values.append(
                            sources[rest[0]] if head == _INPUT else context.get_constant(kind, rest[0])
                        )
                packed = [
                    context.make_tuple(
                        builder, whole, [context.cast(builder, values[n], kinds[n], kind) for n in numbers]
                    )
                    for whole, (kind, numbers) in zip(tuples, results, strict=True)
                ]
                return context.make_tuple(builder, signature.return_type, packed)

            return tuple_type(tuples)(inputs), emit

        return fused


def _overload(function: Any, kinds: Sequence[Any], arguments: Sequence[int]) -> Any:
    """`function` compiled for the types of these nodes."""
    signature = tuple(kinds[number] for number in arguments)
    function.compile(signature)
    return function.overloads[signature]
