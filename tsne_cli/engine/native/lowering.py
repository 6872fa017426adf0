"""Teaches numba the operations of `lanes.py`, as LLVM's vectors, which suit any processor."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from tsne_cli.engine.native import lanes

FLOAT, INDEX = ir.FloatType(), ir.IntType(32)
ARITHMETIC = {
    operator.add: "fadd",
    operator.sub: "fsub",
    operator.mul: "fmul",
    operator.truediv: "fdiv",
}


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        self.count, self.vector = count, ir.VectorType(FLOAT, count)
        super().__init__(f"lanes{count}")


register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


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

    def typer(a: Any = None, b: Any = None, c: Any = None, d: Any = None, e: Any = None) -> Any:
        kinds = [kind for kind in (a, b, c, d, e) if kind is not None]
        fits = len(kinds) == len(takes) and all(map(isinstance, kinds, takes))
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
    indices = [builder.zext(builder.load(call.address(1, place, INDEX)), word) for place in places]
    columns = []
    for first in range(0, width, 2):
        offsets = [builder.add(builder.mul(index, word(width)), word(first)) for index in indices]
        pairs = [builder.load(call.address(0, at, ir.DoubleType()), align=4) for at in offsets]
        both = builder.bitcast(call.pack(pairs), ir.VectorType(FLOAT, 2 * count))
        for axis in (0, 1):
            picks = ir.VectorType(INDEX, count)(list(range(axis, 2 * count, 2)))
            columns.append(builder.shuffle_vector(both, both, picks))
    return call.context.make_tuple(builder, call.result, columns)


def _total(call: Call) -> Any:
    kind = call.kinds[0]
    signature = ir.FunctionType(FLOAT, [FLOAT, kind.vector])
    name = f"llvm.vector.reduce.fadd.v{kind.count}f32"
    add_up = call.builder.module.declare_intrinsic(name, fnty=signature)
    return call.builder.call(add_up, [FLOAT(0), call.values[0]], fastmath=["fast"])


def _arithmetic(name: str) -> Callable[[Call], Any]:
    return lambda call: getattr(call.builder, name)(call.as_lanes(0), call.as_lanes(1))


def _size(call: Call) -> Any:
    kind = call.result
    signature = ir.FunctionType(kind.vector, [kind.vector])
    size = call.builder.module.declare_intrinsic(f"llvm.fabs.v{kind.count}f32", fnty=signature)
    return call.builder.call(size, call.values)


def _choice(relation: str) -> Callable[[Call], Any]:
    return lambda call: call.builder.select(
        call.builder.fcmp_ordered(relation, *call.values), *call.values
    )


def _lane(call: Call) -> Any:
    return call.builder.extract_element(call.values[0], call.values[1])


def _counted_lanes(*kinds: Any) -> LanesType:
    return LanesType(kinds[-1].literal_value)


def _counted_columns(*kinds: Any) -> Any:
    return types.UniTuple(_counted_lanes(*kinds[:-1]), kinds[-1].literal_value)


def define_lanes() -> None:
    array, whole, constant = types.Array, types.Integer, types.IntegerLiteral
    _define(lanes.load, _counted_lanes, _load, array, whole, constant)
    _define(lanes.store, lambda *_: types.none, _store, array, whole, LanesType)
    _define(lanes.fetch, _counted_columns, _fetch, array, array, whole, constant, constant)
    _define(lanes.total, lambda _: types.float32, _total, LanesType)
    _define(operator.getitem, lambda *_: types.float32, _lane, LanesType, whole)
    _define(abs, lambda a: a, _size, LanesType)
    _define(min, lambda a, _: a, _choice("<"), LanesType, LanesType)
    _define(max, lambda a, _: a, _choice(">"), LanesType, LanesType)
    for function, name in ARITHMETIC.items():
        _define(function, lambda a, _: a, _arithmetic(name), LanesType, LanesType)
        _define(function, lambda a, _: a, _arithmetic(name), LanesType, types.Number)
        _define(function, lambda _, b: b, _arithmetic(name), types.Number, LanesType)
