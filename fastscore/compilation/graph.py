"""Join compiled functions into one, at the level of IR, so that they fuse into a single pass."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from numba.core import cgutils, types
from numba.extending import intrinsic


class Step(NamedTuple):
    """A call of `function`. Values are numbered: the graph's inputs first, then each step's result."""

    function: Any
    arguments: tuple[int, ...]


def compose(steps: Sequence[Step], results: Sequence[tuple[Any, Sequence[int]]]) -> Any:
    """An intrinsic from a tuple of inputs to one tuple for each (element type, value numbers) in `results`."""

    @intrinsic
    def graph(typing: Any, inputs: Any) -> Any:
        kinds, calls = list(inputs), []
        for function, arguments in steps:
            callee = typing.resolve_value_type(function)
            signature = typing.resolve_function_type(callee, [kinds[number] for number in arguments], {})
            calls.append((callee, signature, arguments))
            kinds.append(signature.return_type)
        tuples = [types.Tuple([kind] * len(numbers)) for kind, numbers in results]

        def emit(context: Any, builder: Any, whole: Any, given: Any) -> Any:
            values = cgutils.unpack_tuple(builder, given[0])

            def cast(numbers: Sequence[int], targets: Any) -> list[Any]:
                pairs = zip(numbers, targets, strict=True)
                return [context.cast(builder, values[number], kinds[number], kind) for number, kind in pairs]

            for callee, signature, arguments in calls:
                compiled = callee.dispatcher.overloads[signature.args]
                context.add_linking_libs([compiled.library])
                values.append(
                    context.call_internal(
                        builder, compiled.fndesc, signature, cast(arguments, signature.args)
                    )
                )
            parts = zip(tuples, results, strict=True)
            packed = [context.make_tuple(builder, kind, cast(numbers, kind)) for kind, (_, numbers) in parts]
            return context.make_tuple(builder, whole.return_type, packed)

        return types.Tuple(tuples)(inputs), emit

    return graph
