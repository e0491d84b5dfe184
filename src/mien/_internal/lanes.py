"""Short vectors for kernels, where the compiler would leave a plain loop scalar or keep its sums in memory.

They become portable LLVM vectors, which any processor runs at its own width. `+`, `-` and `*` work on two of one
kind, or on one and a number. Nothing checks bounds. `benchmarks/machinery_lanes.py` measures what they gain.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_WORD = ir.IntType(32)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.count))


def _operation(typed: Callable[..., Any]) -> Any:
    """`typed` takes the arguments' types, and returns a signature and the function that writes the instructions."""
    return intrinsic(prefer_literal=True)(typed)


def _address(context: Any, builder: Any, array: Any, arguments: Any, kind: Lanes) -> Any:
    data = context.make_array(array)(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), context.get_value_type(kind).as_pointer())


def _picked(builder: Any, vector: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_WORD, len(places))(places))


def _spread(context: Any, builder: Any, value: Any, given: Any, kind: Lanes) -> Any:
    if given == kind:
        return value
    number = context.cast(builder, value, given, kind.dtype)
    first = builder.insert_element(context.get_value_type(kind)(None), number, _WORD(0))
    return _picked(builder, first, [0] * kind.count)


@_operation
def load(_: Any, array: Any, start: Any, count: Any) -> Any:
    """A constant `count` of elements, from `start` in the memory of a C-contiguous array."""
    kind = Lanes(array.dtype, count.literal_value)

    def write(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, arguments, kind), align=1)

    return (kind(array, types.intp, count), write) if array.layout == "C" else None


@_operation
def store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    def write(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, arguments, lanes), align=1)

    return (types.void(array, types.intp, lanes), write) if array.layout == "C" else None


@_operation
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring an element into the cache. It may lie beyond the array."""

    def write(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        address = _address(context, builder, array, arguments, Lanes(array.dtype, 1))
        kind = ir.FunctionType(ir.VoidType(), [address.type, _WORD, _WORD, _WORD])
        hint = builder.module.declare_intrinsic("llvm.prefetch", fnty=kind)
        builder.call(hint, [address, _WORD(0), _WORD(3), _WORD(1)])  # to read, to keep, data

    return types.void(array, types.intp), write


@_operation
def filled(_: Any, value: Any, count: Any) -> Any:
    kind = Lanes(value, count.literal_value)
    return kind(value, count), lambda context, builder, _, arguments: _spread(
        context, builder, arguments[0], value, kind
    )


def _paired(builder: Any, add: Callable[..., Any], vector: Any) -> Any:
    return add(*(_picked(builder, vector, list(range(first, vector.type.count, 2))) for first in (0, 1)))


@_operation
def paired_products(_: Any, a: Any, b: Any) -> Any:
    """a[2i] b[2i] + a[2i + 1] b[2i + 1] in 32 bits, for signed integers of up to 16. One instruction on x86."""

    def write(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        products = builder.mul(*(builder.sext(each, ir.VectorType(_WORD, a.count)) for each in arguments))
        return _paired(builder, builder.add, products)

    return Lanes(types.int32, a.count // 2)(a, b), write


@_operation
def paired_sums(_: Any, a: Any) -> Any:
    """a[2i] + a[2i + 1], for floating-point lanes."""
    return Lanes(a.dtype, a.count // 2)(a), lambda _, builder, __, given: _paired(builder, builder.fadd, given[0])


@_operation
def floats(_: Any, lanes: Any) -> Any:
    """Integers or doubles in single precision."""
    kind = Lanes(types.float32, lanes.count)

    def write(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        given = lanes.dtype
        convert = builder.fptrunc if given == types.float64 else builder.sitofp if given.signed else builder.uitofp
        return convert(arguments[0], context.get_value_type(kind))

    return kind(lanes), write


@_operation
def roots(_: Any, lanes: Any) -> Any:
    """The square roots of single-precision lanes."""

    def write(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(arguments[0].type, [arguments[0].type])
        return builder.call(get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{lanes.count}f32"), arguments)

    return lanes(lanes), write


@_operation
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """All but the first may be numbers."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        x, y, *choices = (_spread(context, builder, *each, a) for each in zip(arguments, signature.args, strict=True))
        compare = builder.fcmp_ordered if isinstance(a.dtype, types.Float) else builder.icmp_signed
        return builder.select(compare("<", x, y), *choices)

    return a(a, b, then, otherwise), write


@_operation
def total(_: Any, lanes: Any) -> Any:
    """The sum of a power of two of lanes, in their own type."""

    def write(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        vector, count = arguments[0], lanes.count
        add = builder.fadd if isinstance(lanes.dtype, types.Float) else builder.add
        while count := count // 2:
            vector = add(*(_picked(builder, vector, list(range(at, at + count))) for at in (0, count)))
        return builder.extract_element(vector, _WORD(0))

    return lanes.dtype(lanes), write


def _give(symbol: Callable[..., Any], on_integers: Callable[..., Any], on_floats: Callable[..., Any]) -> None:
    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b = signature.args
        instruction = on_floats if isinstance(a.dtype, types.Float) else on_integers
        return instruction(builder, arguments[0], _spread(context, builder, arguments[1], b, a))

    type_callable(symbol)(lambda _: lambda a, b: a if isinstance(a, Lanes) else None)
    lower_builtin(symbol, Lanes, types.Any)(write)


_give(operator.add, ir.IRBuilder.add, ir.IRBuilder.fadd)
_give(operator.sub, ir.IRBuilder.sub, ir.IRBuilder.fsub)
_give(operator.mul, ir.IRBuilder.mul, ir.IRBuilder.fmul)
