"""Dot products of small integers, for compiled code.

They are written as widening products that are added in pairs, which LLVM turns into the processor's
own instruction (pmaddwd, smlal). Integer sums are exact, so their order cannot change a result.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from steermap.runtime.lanes import _FLOATS, _INT, WIDTH, _address, _lanes, _llvm, _repeat, _shuffle

STEP = 64  # Bytes in a cache line. Rows are padded to a whole number of steps.
GROUP = 6  # Queries that share each load of a tile. Their sums still fit AVX2's registers.


def _load(builder: Any, address: Any, bits: int, count: int) -> Any:
    kind = ir.VectorType(ir.IntType(bits), count)
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=1)


def _add_products(builder: Any, sums: Any, left: Any, right: Any) -> None:
    """Add the products of elements 2i and 2i + 1 to element i of the vector at `sums`."""
    count = left.type.count
    products = builder.mul(*(builder.sext(x, ir.VectorType(_INT, count)) for x in (left, right)))
    even, odd = (_shuffle(builder, products, products, range(c, count, 2)) for c in range(2))
    builder.store(builder.add(builder.load(sums), builder.add(even, odd)), sums)


def _zeros(builder: Any, count: int) -> Any:
    return cgutils.alloca_once_value(builder, ir.Constant(ir.VectorType(_INT, count), None))


@intrinsic
def byte_dot(_: Any, query: Any, row: Any) -> Any:
    """`query @ row`, for an int16 and an int8 vector."""

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        length = context.make_array(query)(context, builder, operands[0]).nitems
        sums = _zeros(builder, STEP // 2)
        with cgutils.for_range_slice(builder, length.type(0), length, length.type(STEP)) as (at, _):
            left = _load(builder, _address(context, builder, query, operands[0], at), 16, STEP)
            right = _load(builder, _address(context, builder, row, operands[1], at), 8, STEP)
            _add_products(builder, sums, left, right)
        return _llvm(builder, f"llvm.vector.reduce.add.v{STEP // 2}i32", _INT, builder.load(sums))

    fits = query.dtype == types.int16 and row.dtype == types.int8
    return (types.int32(query, row), generate) if fits else None


@intrinsic
def tile_dots(_: Any, queries: Any, group: Any, tile: Any) -> Any:
    """The dot products of six int16 rows, `queries[group]`, with the sixteen rows of a tile.

    `tile[p, r]` holds the bytes of row r in columns 2p and 2p + 1, as one int16.
    """

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        shape = context.make_array(queries)(context, builder, operands[0]).shape
        length = builder.extract_value(shape, 1)
        starts = [builder.mul(row, length) for row in cgutils.unpack_tuple(builder, operands[1])]
        sums = [_zeros(builder, WIDTH) for _ in starts]
        with cgutils.for_range_slice(builder, length.type(0), length, length.type(2)) as (at, _):
            offset = builder.mul(at, at.type(WIDTH // 2))
            rows = _load(
                builder, _address(context, builder, tile, operands[2], offset), 8, 2 * WIDTH
            )
            for start, sum_ in zip(starts, sums, strict=True):
                address = _address(context, builder, queries, operands[0], builder.add(start, at))
                pair = builder.load(builder.bitcast(address, _INT.as_pointer()), align=2)
                pairs = ir.VectorType(ir.IntType(16), 2 * WIDTH)
                _add_products(builder, sum_, builder.bitcast(_repeat(builder, pair), pairs), rows)
        dots = [builder.sitofp(builder.load(sum_), _FLOATS) for sum_ in sums]
        return context.make_tuple(builder, signature.return_type, dots)

    signature = types.UniTuple(_lanes, GROUP)(queries, types.UniTuple(types.int64, GROUP), tile)
    return (signature, generate) if queries.dtype == tile.dtype == types.int16 else None
