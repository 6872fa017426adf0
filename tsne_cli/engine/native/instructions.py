"""Operations that each processor has its own best instructions for. All give the same results."""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba.core import cgutils

BYTE, SHORT, INDEX, WORD = map(ir.IntType, (8, 16, 32, 64))
# For each mask of eight lanes, those that it takes and then the others.
PACKING_ORDERS = bytearray(
    lane for mask in range(256) for lane in sorted(range(8), key=lambda lane: ~mask >> lane & 1)
)


def intrinsic(builder: Any, name: str, result: Any, *values: Any, **flags: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(builder.module.declare_intrinsic(name, fnty=signature), values, **flags)


def byte_products(builder: Any, features: list[str], sums: Any, signed: Any, small: Any) -> Any:
    """`lanes.add_products`, on vectors of words. Bytes under 128 pass as signed and as unsigned."""
    _, width, emit = next(way for way in WAYS if way[0] in [*features, ""])
    pieces = [
        emit(builder, *(_pick(builder, range(at, at + width), v) for v in (sums, small, signed)))
        for at in range(0, sums.type.count, width)
    ]
    while len(pieces) > 1:
        both = range(2 * pieces[0].type.count)
        pieces = [_pick(builder, both, *pieces[at : at + 2]) for at in range(0, len(pieces), 2)]
    return pieces[0]


def count_of(builder: Any, mask: Any) -> Any:
    return builder.ctpop(_as_number(builder, mask))


def store_packed(builder: Any, features: list[str], address: Any, values: Any, mask: Any) -> None:
    """`lanes.store_below`."""

    def store(packed: Any) -> None:
        builder.store(packed, builder.bitcast(address, packed.type.as_pointer()), align=4)

    if "+avx512f" in features:
        store(_compressed(builder, values, mask))
    elif "+avx2" in features:
        for at in range(0, values.type.count, 8):
            some, taken = (_pick(builder, range(at, at + 8), each) for each in (values, mask))
            store(_shuffled(builder, some, taken))
            address = builder.gep(address, [count_of(builder, taken)])
    else:  # It takes many instructions here, so it pays to see first whether any lane is taken.
        with builder.if_then(builder.icmp_signed(">", count_of(builder, mask), WORD(0))):
            store(_compressed(builder, values, mask))


def _compressed(builder: Any, values: Any, mask: Any) -> Any:
    kind = values.type
    name = f"llvm.experimental.vector.compress.v{kind.count}{kind.element.intrinsic_name}"
    return intrinsic(builder, name, kind, values, mask, kind(ir.Undefined))


def _shuffled(builder: Any, values: Any, mask: Any) -> Any:
    orders = ir.ArrayType(BYTE, len(PACKING_ORDERS))(PACKING_ORDERS)
    table = cgutils.global_constant(builder, "packing_orders", orders)
    lines = builder.bitcast(table, ir.VectorType(BYTE, 8).as_pointer())
    order = builder.load(builder.gep(lines, [_as_number(builder, mask)]), align=1)
    words = ir.VectorType(INDEX, 8)
    both = builder.bitcast(values, words), builder.zext(order, words)
    return intrinsic(builder, "llvm.x86.avx2.permd", words, *both)


def _as_number(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), WORD)


def _pick(builder: Any, lanes: range, *vectors: Any) -> Any:
    picks = ir.VectorType(INDEX, len(lanes))(list(lanes))
    return builder.shuffle_vector(vectors[0], vectors[-1], picks)


def _bytes(builder: Any, *words: Any) -> list[Any]:
    return [builder.bitcast(each, ir.VectorType(BYTE, 4 * each.type.count)) for each in words]


def _vnni(builder: Any, sums: Any, *words: Any) -> Any:
    name = f"llvm.x86.avx512.vpdpbusd.{32 * sums.type.count}"
    return intrinsic(builder, name, sums.type, sums, *words)


def _avx2(builder: Any, sums: Any, *words: Any) -> Any:
    """Its sums of two products have 16 bits, which is why one factor has only 7."""
    shorts = ir.VectorType(SHORT, 16)
    pairs = intrinsic(builder, "llvm.x86.avx2.pmadd.ub.sw", shorts, *_bytes(builder, *words))
    fours = intrinsic(builder, "llvm.x86.avx2.pmadd.wd", sums.type, pairs, shorts([1] * 16))
    return builder.add(sums, fours)


def _arm(builder: Any, sums: Any, *words: Any) -> Any:
    name = "llvm.aarch64.neon.sdot.v4i32.v16i8"
    return intrinsic(builder, name, sums.type, sums, *_bytes(builder, *words))


def _anywhere(builder: Any, sums: Any, *words: Any) -> Any:
    wide = ir.VectorType(INDEX, 4 * sums.type.count)
    products = builder.mul(*(builder.sext(each, wide) for each in _bytes(builder, *words)))
    quarters = (_pick(builder, range(first, wide.count, 4), products) for first in range(4))
    return reduce(builder.add, quarters, sums)


# The feature that each needs, and how many words it takes at once.
WAYS: list[tuple[str, int, Any]] = [
    ("+avx512vnni", 16, _vnni),
    ("+avxvnni", 8, _vnni),
    ("+avx2", 8, _avx2),
    ("+dotprod", 4, _arm),
    ("", 4, _anywhere),
]
