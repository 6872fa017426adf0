"""Teaches numba the operations of `lanes.py`, as LLVM's vectors, which suit any processor."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, register_model, type_callable

from tsne_cli.engine.native import lanes
from tsne_cli.engine.native.instructions import (
    BYTE,
    INDEX,
    WORD,
    byte_products,
    count_of,
    intrinsic,
    store_packed,
)

FLOAT = ir.FloatType()
ARITHMETIC = {
    operator.add: "fadd",
    operator.sub: "fsub",
    operator.mul: "fmul",
    operator.truediv: "fdiv",
}


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, count: int, element: Any = types.float32) -> None:
        self.count = count
        self.vector = ir.VectorType(FLOAT if element == types.float32 else INDEX, count)
        super().__init__(f"lanes{count}{element}")


register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def features() -> list[str]:
    """Of the processor that numba compiles for."""
    return str(cpu_target.target_context.codegen().magic_tuple()[-1]).split(",")


class Call:
    """One use of an operation: its arguments, and the builder that emits its instructions."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.values = context, builder, values
        self.kinds, self.result = signature.args, signature.return_type

    def cast(self, position: int, kind: Any) -> Any:
        return self.context.cast(self.builder, self.values[position], self.kinds[position], kind)

    def address(self, array: int, offset: Any, element: Any) -> Any:
        parts = self.context.make_array(self.kinds[array])(
            self.context, self.builder, self.values[array]
        )
        return self.builder.bitcast(self.builder.gep(parts.data, [offset]), element.as_pointer())

    def pack(self, scalars: list[Any]) -> Any:
        vector = ir.VectorType(scalars[0].type, len(scalars))(None)
        for lane, scalar in enumerate(scalars):
            vector = self.builder.insert_element(vector, scalar, INDEX(lane))
        return vector

    def as_lanes(self, position: int) -> Any:
        if isinstance(self.kinds[position], LanesType):
            return self.values[position]
        return self.pack([self.cast(position, types.float32)] * self.result.count)


def _define(
    function: Any, result: Callable[..., Any], emit: Callable[[Call], Any], *takes: Any
) -> None:
    """`result` gives the type for the arguments' types, where those are the kinds in `takes`."""

    def typer(
        a: Any = None, b: Any = None, c: Any = None, d: Any = None, e: Any = None, f: Any = None
    ) -> Any:
        kinds = [kind for kind in (a, b, c, d, e, f) if kind is not None]
        fits = len(kinds) == len(takes) and all(map(isinstance, kinds, takes, strict=True))
        return result(*kinds) if fits else None

    type_callable(function)(lambda context: typer)
    lower_builtin(function, *takes)(lambda *use: emit(Call(*use)))


def _load(call: Call) -> Any:
    return call.builder.load(call.address(0, call.cast(1, types.intp), call.result.vector), align=4)


def _store(call: Call) -> None:
    address = call.address(0, call.cast(1, types.intp), call.kinds[2].vector)
    call.builder.store(call.values[2], address, align=4)


def _fetch(call: Call) -> Any:
    """Two coordinates of a point in one plain load, which outruns a gather instruction."""
    builder, count, start = call.builder, call.result[0].count, call.cast(2, types.intp)
    word, width = start.type, len(call.result)
    places = [builder.add(start, word(lane)) for lane in range(count)]
    mask = call.cast(3, types.uint32)
    masked = [builder.and_(builder.load(call.address(1, place, INDEX)), mask) for place in places]
    indices = [builder.zext(index, word) for index in masked]
    columns = []
    for first in range(0, width, 2):
        offsets = [builder.add(builder.mul(index, word(width)), word(first)) for index in indices]
        pairs = [builder.load(call.address(0, at, ir.DoubleType()), align=4) for at in offsets]
        # Dealt out in twos, the axes part without crossing the 128-bit parts of a register.
        hands = [[pair for at, pair in enumerate(pairs) if at // 2 % 2 == hand] for hand in (0, 1)]
        both = [builder.bitcast(call.pack(hand), call.result[0].vector) for hand in hands]
        for axis in (0, 1):
            picks = [at // 2 % 2 * count + at // 4 * 4 + at % 2 * 2 + axis for at in range(count)]
            columns.append(builder.shuffle_vector(*both, ir.VectorType(INDEX, count)(picks)))
    return call.context.make_tuple(builder, call.result, columns)


def _load_first(call: Call) -> Any:
    kind, present = call.result, call.cast(2, types.int32)
    numbers = ir.VectorType(INDEX, kind.count)(list(range(kind.count)))
    mask = call.builder.icmp_signed("<", numbers, call.pack([present] * kind.count))
    address, zeros = call.address(0, call.cast(1, types.intp), kind.vector), kind.vector(None)
    name = f"llvm.masked.load.v{kind.count}f32.p0"
    return intrinsic(call.builder, name, kind.vector, address, INDEX(4), mask, zeros)


def _total(call: Call) -> Any:
    name = f"llvm.vector.reduce.fadd.v{call.kinds[0].count}f32"
    return intrinsic(call.builder, name, FLOAT, FLOAT(0), *call.values, fastmath=["fast"])


def _largest(call: Call) -> Any:
    name = f"llvm.vector.reduce.fmax.v{call.kinds[0].count}f32"
    return intrinsic(call.builder, name, FLOAT, *call.values, fastmath=["fast"])


def _whole_to_float(call: Call) -> Any:
    return call.builder.sitofp(call.values[0], call.result.vector)


def _prefetch(call: Call) -> None:
    address, (reading, nearest_cache, data) = (
        call.address(0, call.cast(1, types.intp), BYTE),
        map(INDEX, (0, 3, 1)),
    )
    intrinsic(
        call.builder, "llvm.prefetch.p0", ir.VoidType(), address, reading, nearest_cache, data
    )


def _high_bits(call: Call) -> Any:
    return call.builder.lshr(
        call.values[0], call.pack([call.cast(1, types.uint32)] * call.result.count)
    )


def _store_bytes(call: Call) -> None:
    builder, count = call.builder, call.kinds[2].count
    whole = builder.fptosi(call.values[2], ir.VectorType(INDEX, count))
    narrow = builder.trunc(whole, ir.VectorType(BYTE, count))
    builder.store(narrow, call.address(0, call.cast(1, types.intp), narrow.type), align=4)


def _add_products(call: Call) -> Any:
    copies = call.pack([call.cast(2, types.uint32)] * call.result.count)
    return byte_products(call.builder, features(), call.values[0], call.values[1], copies)


def _below(call: Call) -> Any:
    """Which of the last lanes are under the bound that follows them."""
    bounds = call.pack([call.cast(-1, types.float32)] * call.kinds[-2].count)
    return call.builder.fcmp_ordered("<", call.values[-2], bounds)


def _count_below(call: Call) -> Any:
    return count_of(call.builder, _below(call))


def _store_below(call: Call) -> None:
    address = call.address(0, call.cast(1, types.intp), call.kinds[2].vector.element)
    store_packed(call.builder, features(), address, call.values[2], _below(call))


def _arithmetic(name: str) -> Callable[[Call], Any]:
    # With all of fastmath's flags, LLVM would refine an estimated reciprocal, which takes longer.
    flags = ["nnan" if name == "fdiv" else "fast"]
    return lambda call: getattr(call.builder, name)(call.as_lanes(0), call.as_lanes(1), flags=flags)


def _size(call: Call) -> Any:
    name = f"llvm.fabs.v{call.result.count}f32"
    return intrinsic(call.builder, name, call.result.vector, *call.values)


def _choice(relation: str) -> Callable[[Call], Any]:
    return lambda call: call.builder.select(
        call.builder.fcmp_ordered(relation, *call.values), *call.values
    )


def _lane(call: Call) -> Any:
    return call.builder.extract_element(call.values[0], call.values[1])


def _counted_lanes(*kinds: Any) -> LanesType:
    return LanesType(kinds[-1].literal_value, kinds[0].dtype)


def _counted_columns(*kinds: Any) -> Any:
    return types.UniTuple(_counted_lanes(*kinds[:-1]), kinds[-1].literal_value)


def define_lanes() -> None:
    array, whole, constant = types.Array, types.Integer, types.IntegerLiteral
    summed = constant(32 if "+avx512f" in features() else 16)
    _define(lanes.summed_lanes, lambda: summed, lambda _: WORD(summed.literal_value))
    _define(lanes.load, _counted_lanes, _load, array, whole, constant)
    _define(lanes.store, lambda *_: types.none, _store, array, whole, LanesType)
    _define(lanes.fetch, _counted_columns, _fetch, array, array, whole, whole, constant, constant)
    _define(lanes.total, lambda _: types.float32, _total, LanesType)
    _define(lanes.load_first, _counted_lanes, _load_first, array, whole, whole, constant)
    _define(lanes.largest, lambda _: types.float32, _largest, LanesType)
    _define(lanes.whole_to_float, lambda a: LanesType(a.count), _whole_to_float, LanesType)
    _define(lanes.high_bits, lambda a, _: a, _high_bits, LanesType, whole)
    _define(lanes.prefetch, lambda *_: types.none, _prefetch, array, whole)
    _define(lanes.store_bytes, lambda *_: types.none, _store_bytes, array, whole, LanesType)
    _define(lanes.add_products, lambda a, *_: a, _add_products, LanesType, LanesType, whole)
    compared = LanesType, types.Number
    _define(lanes.count_below, lambda *_: types.int64, _count_below, *compared)
    _define(
        lanes.store_below, lambda *_: types.none, _store_below, array, whole, LanesType, *compared
    )
    _define(operator.getitem, lambda *_: types.float32, _lane, LanesType, whole)
    _define(abs, lambda a: a, _size, LanesType)
    _define(min, lambda a, _: a, _choice("<"), LanesType, LanesType)
    _define(max, lambda a, _: a, _choice(">"), LanesType, LanesType)
    for function, name in ARITHMETIC.items():
        _define(function, lambda a, _: a, _arithmetic(name), LanesType, LanesType)
        _define(function, lambda a, _: a, _arithmetic(name), LanesType, types.Number)
        _define(function, lambda _, b: b, _arithmetic(name), types.Number, LanesType)
