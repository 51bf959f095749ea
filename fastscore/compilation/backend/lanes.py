"""The numba types of lanes, their operators, and the IR of the operations in `compilation.lanes`."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model

from fastscore.compilation.lanes import POWERS, WIDTH


class LaneType(types.Type):
    """The numba type of `WIDTH` values of one scalar type."""

    def __init__(self, name: str, scalar: Any, element: Any, accepts: tuple[type, ...]) -> None:
        super().__init__(name)
        self.scalar, self.accepts = scalar, accepts
        self.vector = ir.VectorType(element, WIDTH)

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, self.accepts) else None

    def unify(self, context: Any, other: Any) -> Any:
        return self if isinstance(other, self.accepts) else None


LANES = LaneType("Lanes", types.float64, ir.DoubleType(), (types.Float, types.Integer))
BITS = LaneType("Bits", types.int64, ir.IntType(64), (types.Integer,))
MASK = LaneType("Mask", types.boolean, ir.IntType(1), (types.Boolean,))


@register_model(LaneType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lane_type: LaneType) -> None:
        super().__init__(manager, lane_type, lane_type.vector)


def broadcast(builder: Any, value: Any) -> Any:
    """IR: the scalar `value` in every lane."""
    empty = ir.Constant(ir.VectorType(value.type, WIDTH), ir.Undefined)
    first = builder.insert_element(empty, value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(cgutils.int32_t, WIDTH), None))


def call_external(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """IR: a call of an LLVM intrinsic or a C function."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


@lower_cast(types.Number, LaneType)
@lower_cast(types.IntegerLiteral, LaneType)
@lower_cast(types.Boolean, LaneType)
@lower_cast(types.BooleanLiteral, LaneType)
def _from_scalar(context: Any, builder: Any, source: Any, target: LaneType, value: Any) -> Any:
    return broadcast(builder, context.cast(builder, value, source, target.scalar))


def _math(name: str) -> Callable[..., Any]:
    return lambda builder, *arguments: call_external(
        builder, f"llvm.{name}.v{WIDTH}f64", LANES.vector, *arguments
    )


def _compare(method: str, relation: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, method)(relation, a, b)


_IR = ir.IRBuilder
_RELATIONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}
_LOGIC = {"and_": _IR.and_, "or_": _IR.or_, "xor": _IR.xor, "invert": _IR.not_}
_OPERATORS: dict[LaneType, dict[str, Callable[..., Any]]] = {
    LANES: {
        **{"add": _IR.fadd, "sub": _IR.fsub, "mul": _IR.fmul, "truediv": _IR.fdiv, "neg": _IR.fneg},
        **{name: _compare("fcmp_ordered", relation) for name, relation in _RELATIONS.items()},
        **{"ne": _compare("fcmp_unordered", "!="), "abs": _math("fabs")},
    },
    BITS: {
        **{"add": _IR.add, "sub": _IR.sub, "mul": _IR.mul, "lshift": _IR.shl, "rshift": _IR.lshr, **_LOGIC},
        **{name: _compare("icmp_signed", relation) for name, relation in _RELATIONS.items()},
    },
    MASK: _LOGIC,
}


def _define_operator(function: Any, name: str) -> None:
    arity = 1 if name in ("neg", "abs", "invert") else 2

    @infer_global(function)
    class Template(AbstractTemplate):
        def generic(self, given: tuple[Any, ...], keywords: Any) -> Any:
            for kind, emitters in _OPERATORS.items():
                fits = kind in given and all(one == kind or isinstance(one, kind.accepts) for one in given)
                if fits and name in emitters:
                    return (MASK if name in (*_RELATIONS, "ne") else kind)(*[kind] * arity)
            return None

    @lower_builtin(function, *[LaneType] * arity)
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _OPERATORS[signature.args[0]][name](builder, *arguments)


for _name in {name for emitters in _OPERATORS.values() for name in emitters}:
    _define_operator(abs if _name == "abs" else getattr(operator, _name), _name)
    if _in_place := getattr(operator, f"i{_name.rstrip('_')}", None):
        _define_operator(_in_place, _name)


def _power_for(exponent: Any) -> Any:
    return POWERS[exponent == LANES].made.compiled_for((LANES, exponent))


@infer_global(operator.pow)
@infer_global(operator.ipow)
class _Power(AbstractTemplate):
    def generic(self, given: tuple[Any, ...], keywords: Any) -> Any:
        if LANES not in given or not all(one == LANES or isinstance(one, LANES.accepts) for one in given):
            return None
        return _power_for(LANES if given[1] == LANES else types.float64).signature


@lower_builtin(operator.pow, LaneType, types.Any)
@lower_builtin(operator.ipow, LaneType, types.Any)
def _lower_power(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    power = _power_for(signature.args[1])
    context.add_linking_libs([power.library])
    return context.call_internal(builder, power.fndesc, power.signature, arguments)


def emitted(signature: Any, emit: Callable[..., Any]) -> tuple[Any, Callable[..., Any]]:
    """What an intrinsic returns: its signature, and `emit(builder, *arguments)` as its body."""
    return signature, lambda context, builder, signature, arguments: emit(builder, *arguments)


@intrinsic
def where(context: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    kind = next((one for one in (chosen, otherwise) if isinstance(one, LaneType)), LANES)
    return emitted(kind(MASK, kind, kind), _IR.select)


def _pick(relation: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(relation, a, b), a, b)


@intrinsic
def minimum(context: Any, a: Any, b: Any) -> Any:
    return emitted(LANES(LANES, LANES), _pick("<"))


@intrinsic
def maximum(context: Any, a: Any, b: Any) -> Any:
    return emitted(LANES(LANES, LANES), _pick(">"))


@intrinsic
def fma(context: Any, a: Any, b: Any, c: Any) -> Any:
    return emitted(LANES(LANES, LANES, LANES), _math("fmuladd"))


@intrinsic
def sqrt(context: Any, x: Any) -> Any:
    return emitted(LANES(LANES), _math("sqrt"))


@intrinsic
def floor(context: Any, x: Any) -> Any:
    return emitted(LANES(LANES), _math("floor"))


@intrinsic
def copysign(context: Any, magnitude: Any, sign: Any) -> Any:
    return emitted(LANES(LANES, LANES), _math("copysign"))


@intrinsic
def polynomial(context: Any, x: Any, coefficients: Any) -> Any:

    def expand(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        multiply_add, point = _math("fmuladd"), arguments[0]
        given = zip(cgutils.unpack_tuple(builder, arguments[1]), coefficients, strict=True)
        terms = [target.cast(builder, value, kind, LANES) for value, kind in given]
        if len(terms) > 5:
            # One step of Estrin's scheme halves the chain of dependent operations.
            pairs = zip(terms[::2], terms[1::2], strict=False)
            odd_one = terms[-1:] * (len(terms) % 2)
            terms = [multiply_add(builder, odd, point, even) for even, odd in pairs] + odd_one
            point = builder.fmul(point, point)
        *lower, total = terms
        for coefficient in reversed(lower):
            total = multiply_add(builder, total, point, coefficient)
        return total

    return LANES(LANES, coefficients), expand


def _expected(builder: Any, condition: Any) -> Any:
    return call_external(builder, "llvm.expect.i1", condition.type, condition, cgutils.true_bit)


def _packed(builder: Any, mask: Any) -> Any:
    return builder.bitcast(mask, ir.IntType(WIDTH))


@intrinsic
def any_lane(context: Any, mask: Any) -> Any:
    return emitted(types.boolean(MASK), lambda builder, m: cgutils.is_not_null(builder, _packed(builder, m)))


@intrinsic
def all_lanes(context: Any, mask: Any) -> Any:

    def emit(builder: Any, value: Any) -> Any:
        return _expected(builder, cgutils.is_null(builder, _packed(builder, builder.not_(value))))

    return emitted(types.boolean(MASK), emit)


@intrinsic
def likely(context: Any, condition: Any) -> Any:
    return emitted(types.boolean(types.boolean), _expected)


@intrinsic
def stay_a_call(context: Any) -> Any:

    def emit(builder: Any) -> Any:
        builder.function.attributes.add("noinline")
        return cgutils.true_bit

    return emitted(types.boolean(), emit)


@intrinsic
def splat(context: Any, value: Any) -> Any:
    return emitted(LANES(LANES), lambda builder, lanes: lanes)


@intrinsic
def lane(context: Any, values: Any, index: Any) -> Any:
    return emitted(values.scalar(values, types.int64), _IR.extract_element)


@intrinsic
def lane_sum(context: Any, values: Any) -> Any:

    def emit(builder: Any, vector: Any) -> Any:
        while (half := vector.type.count // 2) > 0:
            picks = (
                ir.Constant(ir.VectorType(cgutils.int32_t, half), [*range(n, n + half)]) for n in (0, half)
            )
            vector = builder.fadd(*(builder.shuffle_vector(vector, vector, pick) for pick in picks))
        return builder.extract_element(vector, cgutils.int32_t(0))

    return emitted(types.float64(LANES), emit)


@intrinsic
def lane_numbers(context: Any) -> Any:
    return emitted(BITS(), lambda builder: ir.Constant(BITS.vector, list(range(WIDTH))))


@intrinsic
def as_bits(context: Any, x: Any) -> Any:
    return emitted(BITS(LANES), lambda builder, value: builder.bitcast(value, BITS.vector))


@intrinsic
def from_bits(context: Any, bits: Any) -> Any:
    return emitted(LANES(BITS), lambda builder, value: builder.bitcast(value, LANES.vector))
