"""Short vectors for kernels, where the compiler would leave a plain loop scalar or keep its sums in memory.

They become portable LLVM vectors, which any processor runs at its own width. `+ - * & << >>` work on two of one
kind, or on one and a number. Nothing checks bounds. `benchmarks/machinery_lanes.py` measures what they gain.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function, memset, unpack_tuple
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


def _joined(builder: Any, vectors: list[Any]) -> Any:
    """A power of two of vectors, end to end."""
    while len(vectors) > 1:
        count = 2 * vectors[0].type.count
        places = ir.VectorType(_WORD, count)(list(range(count)))
        vectors = [builder.shuffle_vector(a, b, places) for a, b in zip(vectors[::2], vectors[1::2], strict=True)]
    return vectors[0]


def _called(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [each.type for each in arguments])
    return builder.call(get_or_insert_function(builder.module, kind, name), arguments)


def _spread(context: Any, builder: Any, value: Any, given: Any, kind: Lanes) -> Any:
    if given == kind:
        return value
    number = context.cast(builder, value, given, kind.dtype)
    first = builder.insert_element(context.get_value_type(kind)(None), number, _WORD(0))
    return _picked(builder, first, [0] * kind.count)


@_operation
def scratch(_: Any, count: Any, dtype: Any) -> Any:
    """As `np.zeros`, for a `count` of 0 or more. It begins on a cache line, and compiles far faster."""
    kind = types.Array(dtype.instance_type, 1, "C")

    def write(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        array, item = context.make_array(kind)(context, builder), context.get_data_type(kind.dtype)
        itemsize = context.get_constant(types.intp, context.get_abi_sizeof(item))
        size = builder.mul(arguments[0], itemsize)
        owner = context.nrt.meminfo_alloc_aligned(builder, size, 64)
        data = context.nrt.meminfo_data(builder, owner)
        memset(builder, data, size, 0)
        data = builder.bitcast(data, item.as_pointer())
        context.populate_array(
            array, data=data, shape=arguments[:1], strides=[itemsize], itemsize=itemsize, meminfo=owner
        )
        return array._getvalue()

    return kind(types.intp, dtype), write


@_operation
def load(_: Any, array: Any, start: Any, count: Any) -> Any:
    """A constant `count` of elements, from `start` in the memory of a C-contiguous array."""
    kind = Lanes(array.dtype, count.literal_value)

    def write(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, arguments, kind), align=1)

    return (kind(array, types.intp, count), write) if array.layout == "C" else None


@_operation
def gathered(_: Any, array: Any, starts: Any, offset: Any, count: Any) -> Any:
    """What `load` gives at `offset` from each of a tuple of two, four or eight `starts`, end to end."""
    piece = Lanes(array.dtype, count.literal_value)

    def write(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        places = ((arguments[0], builder.add(start, arguments[2])) for start in unpack_tuple(builder, arguments[1]))
        return _joined(builder, [builder.load(_address(context, builder, array, at, piece), align=1) for at in places])

    kind = Lanes(array.dtype, piece.count * starts.count)
    signature = kind(array, types.UniTuple(types.intp, starts.count), types.intp, count)
    return (signature, write) if array.layout == "C" else None


@_operation
def store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    def write(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, arguments, lanes), align=1)

    return (types.void(array, types.intp, lanes), write) if array.layout == "C" else None


@_operation
def prefetch(_: Any, array: Any, index: Any, lines: Any) -> Any:
    """Start to bring a constant number of cache `lines` of bytes into the cache. They may lie beyond the array."""

    def write(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        address = _address(context, builder, array, arguments, Lanes(types.uint8, 64))
        kind = ir.FunctionType(ir.VoidType(), [address.type, _WORD, _WORD, _WORD])
        hint = builder.module.declare_intrinsic("llvm.prefetch", fnty=kind)
        for line in range(lines.literal_value):
            builder.call(hint, [builder.gep(address, [_WORD(line)]), _WORD(0), _WORD(3), _WORD(1)])  # read, keep, data

    return types.void(array, types.intp, lines), write


@_operation
def filled(_: Any, value: Any, count: Any) -> Any:
    kind = Lanes(value, count.literal_value)
    return kind(value, count), lambda context, builder, _, arguments: _spread(
        context, builder, arguments[0], value, kind
    )


@_operation
def joined(_: Any, parts: Any) -> Any:
    """A tuple of two, four or eight lanes of one kind, end to end."""
    kind = Lanes(parts.dtype.dtype, parts.dtype.count * parts.count)
    return kind(parts), lambda _, builder, __, given: _joined(builder, unpack_tuple(builder, given[0]))


@_operation
def part(_: Any, lanes: Any, start: Any, count: Any) -> Any:
    """A constant `count` of the lanes, from a constant `start`."""
    places = list(range(start.literal_value, start.literal_value + count.literal_value))
    kind = Lanes(lanes.dtype, len(places))
    return kind(lanes, start, count), lambda _, builder, __, given: _picked(builder, given[0], places)


@_operation
def repeated(_: Any, lanes: Any, times: Any) -> Any:
    """Each lane a constant number of `times` in a row."""
    places = [place for place in range(lanes.count) for _ in range(times.literal_value)]
    kind = Lanes(lanes.dtype, len(places))
    return kind(lanes, times), lambda _, builder, __, given: _picked(builder, given[0], places)


@_operation
def converted(_: Any, lanes: Any, dtype: Any) -> Any:
    """Each value as another type, such as `np.int32`. Floats lose their fractions, and integers their high bits."""
    old, new = lanes.dtype, dtype.instance_type
    wider, from_floats, to_floats = new.bitwidth > old.bitwidth, old in types.real_domain, new in types.real_domain
    if from_floats:
        name = "fptosi" if not to_floats else "fpext" if wider else "fptrunc"
    elif to_floats:
        name = "sitofp" if old.signed else "uitofp"
    else:
        name = "trunc" if not wider else "sext" if old.signed else "zext"
    kind = Lanes(new, lanes.count)
    return kind(lanes, dtype), lambda context, builder, _, given: getattr(builder, name)(
        given[0], context.get_value_type(kind)
    )


def _paired(builder: Any, add: Callable[..., Any], vector: Any) -> Any:
    return add(*(_picked(builder, vector, list(range(first, vector.type.count, 2))) for first in (0, 1)))


@_operation
def paired_products(_: Any, a: Any, b: Any) -> Any:
    """a[2i] b[2i] + a[2i + 1] b[2i + 1] in 32 bits, for signed integers of up to 16. A shorter `a` is repeated."""

    def write(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        factors = _joined(builder, [arguments[0]] * (b.count // a.count)), arguments[1]
        products = builder.mul(*(builder.sext(each, ir.VectorType(_WORD, b.count)) for each in factors))
        return _paired(builder, builder.add, products)

    return Lanes(types.int32, b.count // 2)(a, b), write


@_operation
def paired_byte_products(_: Any, a: Any, b: Any) -> Any:
    """a[2i] b[2i] + a[2i + 1] b[2i + 1] for 64 unsigned bytes `a` and 64 signed ones `b`. It must fit 16 bits.

    `b` may come as lanes of any width. x86 has an instruction for this, which the compiler does not find by itself.
    """
    result = ir.VectorType(ir.IntType(16), 32)

    def write(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        x, y = (builder.bitcast(each, ir.VectorType(ir.IntType(8), 64)) for each in arguments)
        features = context.codegen().magic_tuple()[2].split(",")
        for feature, name, count in (("+avx512bw", "avx512.pmaddubs.w.512", 64), ("+avx2", "avx2.pmadd.ub.sw", 32)):
            if feature in features:
                kind, parts = ir.VectorType(result.element, count // 2), []
                for at in range(0, 64, count):
                    pair = (_picked(builder, each, list(range(at, at + count))) for each in (x, y))
                    parts.append(_called(builder, f"llvm.x86.{name}", kind, *pair))
                return _joined(builder, parts)
        x, y, eight = builder.bitcast(x, result), builder.bitcast(y, result), result([8] * 32)
        even = builder.mul(builder.and_(x, result([255] * 32)), builder.ashr(builder.shl(y, eight), eight))
        return builder.add(even, builder.mul(builder.lshr(x, eight), builder.ashr(y, eight)))

    return Lanes(types.int16, 32)(a, b), write


@_operation
def paired_sums(_: Any, a: Any) -> Any:
    """a[2i] + a[2i + 1], for floating-point lanes."""
    return Lanes(a.dtype, a.count // 2)(a), lambda _, builder, __, given: _paired(builder, builder.fadd, given[0])


@_operation
def roots(_: Any, lanes: Any) -> Any:
    """The square roots of single-precision lanes."""
    name = f"llvm.sqrt.v{lanes.count}f32"
    return lanes(lanes), lambda _, builder, __, given: _called(builder, name, given[0].type, given[0])


@_operation
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """All but the first may be numbers."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        x, y, *choices = (_spread(context, builder, *each, a) for each in zip(arguments, signature.args, strict=True))
        compare = builder.fcmp_ordered if isinstance(a.dtype, types.Float) else builder.icmp_signed
        return builder.select(compare("<", x, y), *choices)

    return a(a, b, then, otherwise), write


@_operation
def nonzero(_: Any, lanes: Any) -> Any:
    """A word with bit i set where lane i, of 64 integers, is not 0."""

    def write(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.bitcast(builder.icmp_unsigned("!=", arguments[0], arguments[0].type(None)), ir.IntType(64))

    return types.int64(lanes), write


@_operation
def lowest_bit(_: Any, word: Any) -> Any:
    """The place of the lowest bit that is set in a word that is not 0."""
    return word(word), lambda _, builder, __, given: builder.cttz(given[0], ir.IntType(1)(1))


def _group_sums(builder: Any, vector: Any, dtype: Any, groups: int) -> Any:
    add = builder.fadd if isinstance(dtype, types.Float) else builder.add
    while half := vector.type.count // groups // 2:
        places = [2 * half * group + place for group in range(groups) for place in range(half)]
        vector = add(_picked(builder, vector, places), _picked(builder, vector, [place + half for place in places]))
    return vector


@_operation
def total(_: Any, lanes: Any) -> Any:
    """The sum of a power of two of lanes, in their own type."""

    def write(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.extract_element(_group_sums(builder, arguments[0], lanes.dtype, 1), _WORD(0))

    return lanes.dtype(lanes), write


@_operation
def totals(_: Any, lanes: Any, groups: Any) -> Any:
    """The `total` of each of a constant number of equal parts."""
    kind = Lanes(lanes.dtype, groups.literal_value)
    return kind(lanes, groups), lambda _, builder, __, given: _group_sums(builder, given[0], kind.dtype, kind.count)


def _give(symbol: Callable[..., Any], on_integers: Callable[..., Any], on_floats: Any = None) -> None:
    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b = signature.args
        instruction = on_floats if isinstance(a.dtype, types.Float) else on_integers
        return instruction(builder, arguments[0], _spread(context, builder, arguments[1], b, a))

    type_callable(symbol)(lambda _: lambda a, b: a if isinstance(a, Lanes) else None)
    lower_builtin(symbol, Lanes, types.Any)(write)


_give(operator.add, ir.IRBuilder.add, ir.IRBuilder.fadd)
_give(operator.sub, ir.IRBuilder.sub, ir.IRBuilder.fsub)
_give(operator.mul, ir.IRBuilder.mul, ir.IRBuilder.fmul)
_give(operator.and_, ir.IRBuilder.and_)
_give(operator.lshift, ir.IRBuilder.shl)
_give(operator.rshift, ir.IRBuilder.lshr)  # zeros come in, whatever the sign
