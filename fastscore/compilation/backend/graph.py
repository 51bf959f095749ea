"""The IR of a `Graph`: one call after another, which LLVM then inlines and merges."""

from collections.abc import Sequence
from typing import Any

import numba
from numba.core import cgutils, types
from numba.extending import intrinsic

from fastscore.compilation.backend.lanes import LANES
from fastscore.compilation.backend.memory import align_spills
from fastscore.compilation.graph import INPUT
from fastscore.errors import FormulaError


def _callee(function: Any, kinds: Sequence[Any], arguments: Sequence[int]) -> Any:
    return function.made.compiled_for(tuple(kinds[number] for number in arguments))


def fused(nodes: Sequence[tuple[Any, ...]], results: Sequence[int], is_sound: int, status: int) -> Any:
    returned = types.Tuple([types.UniTuple(LANES, len(results)), types.boolean, LANES])

    @intrinsic
    def run_graph(typing: Any, inputs: Any) -> Any:
        kinds: list[Any] = []
        for head, *rest in nodes:
            if callable(head):
                kinds.append(_callee(head, kinds, rest).signature.return_type)
            else:
                kinds.append(inputs[rest[0]] if head == INPUT else numba.typeof(rest[0]))

        for number in results:
            if kinds[number] != LANES and not isinstance(kinds[number], LANES.accepts):
                name = str(nodes[number][0]).rpartition("_")[0]
                raise FormulaError(
                    f"the formula {name} must return a number for each row, not {kinds[number]}; "
                    "for a condition, write where(condition, 1.0, 0.0)"
                )

        def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            align_spills(builder.function)
            sources = cgutils.unpack_tuple(builder, given[0])
            values: list[Any] = []
            for (head, *rest), kind in zip(nodes, kinds, strict=True):
                if callable(head):
                    callee = _callee(head, kinds, rest)
                    context.add_linking_libs([callee.library])
                    arguments = [values[number] for number in rest]
                    values.append(context.call_internal(builder, callee.fndesc, callee.signature, arguments))
                else:
                    values.append(sources[rest[0]] if head == INPUT else context.get_constant(kind, rest[0]))

            def as_lanes(number: int) -> Any:
                return context.cast(builder, values[number], kinds[number], LANES)

            lanes = context.make_tuple(builder, returned[0], [*map(as_lanes, results)])
            return context.make_tuple(builder, returned, [lanes, values[is_sound], as_lanes(status)])

        return returned(inputs), emit

    return run_graph
