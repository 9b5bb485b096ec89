"""Sixteen float32 values that compiled code treats as one number.

A loop written with `Lanes` reads like its scalar formula, and is vectorised whatever the
compiler would have guessed. The type is LLVM's portable vector, so it becomes one AVX-512
register, two of AVX2 or four of NEON. Scalars mix in freely. Nothing checks bounds: arrays are
C-contiguous, and padded to a whole number of lanes.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16

Lanes: TypeAlias = Any
Mask: TypeAlias = Any

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(_FLOAT, WIDTH), ir.VectorType(_INT, WIDTH)
_FUSE = ("contract",)  # Multiply and add in one step, but never reorder a sum.


def padded(count: Any) -> Any:
    """The least whole number of lanes that holds `count` values."""
    return (count + WIDTH - 1) // WIDTH * WIDTH


def aligned(shape: tuple[int, ...]) -> Any:
    """Float32 zeros that start on a cache line."""
    size = math.prod(shape)
    room = np.zeros(size + WIDTH, np.float32)
    skip = -room.ctypes.data % (4 * WIDTH) // 4
    return room[skip : skip + size].reshape(shape)


class _VectorType(types.Type):
    def __init__(self, name: str, bits: int) -> None:
        super().__init__(name)
        self.bits = bits


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        element = _FLOAT if kind.bits == 32 else ir.IntType(1)
        super().__init__(manager, kind, ir.VectorType(element, WIDTH))


_lanes, _mask = _VectorType("Lanes", 32), _VectorType("Mask", 1)


def _shuffle(builder: Any, left: Any, right: Any, picks: Any) -> Any:
    order = ir.Constant(ir.VectorType(_INT, len(picks)), list(picks))
    return builder.shuffle_vector(left, right, order)


def _repeat(builder: Any, scalar: Any) -> Any:
    blank = ir.Constant(ir.VectorType(scalar.type, WIDTH), ir.Undefined)
    return _shuffle(builder, builder.insert_element(blank, scalar, _INT(0)), blank, [0] * WIDTH)


def _llvm(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    if kind.layout != "C":
        raise TypeError("lanes need a C-contiguous array")
    return builder.gep(context.make_array(kind)(context, builder, array).data, [offset])


def _read(builder: Any, address: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=4)


def _elementwise(result: Any, build: Callable[..., Any], *kinds: Any) -> Any:
    """Type and code of an operation whose scalar operands are first repeated in every lane."""

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        vectors = [
            operand
            if isinstance(kind, _VectorType)
            else _repeat(builder, context.cast(builder, operand, kind, types.float32))
            for operand, kind in zip(operands, signature.args, strict=True)
        ]
        return build(builder, *vectors)

    return result(*kinds), generate


def _unary(result: Any, build: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, value: _elementwise(result, build, value))


def _binary(result: Any, build: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, left, right: _elementwise(result, build, left, right))


def _define(operations: list[Any], result: Any, build: Callable[..., Any]) -> None:
    """Give operators their code directly. An `overload` would compile a function for each use."""

    def typer(left: Any, right: Any) -> Any:
        return result if _lanes in (left, right) else None

    _, generate = _elementwise(result, build)
    for operation in operations:
        type_callable(operation)(lambda _: typer)
        lower_builtin(operation, _VectorType, _VectorType)(generate)
        for scalar in types.Number, types.Boolean:
            lower_builtin(operation, _VectorType, scalar)(generate)
            lower_builtin(operation, scalar, _VectorType)(generate)


_define([operator.add, operator.iadd], _lanes, lambda b, x, y: b.fadd(x, y, flags=_FUSE))
_define([operator.sub, operator.isub], _lanes, lambda b, x, y: b.fsub(x, y, flags=_FUSE))
_define([operator.mul, operator.imul], _lanes, lambda b, x, y: b.fmul(x, y, flags=_FUSE))
_define([operator.truediv], _lanes, lambda b, x, y: b.fdiv(x, y))
_define([operator.lt], _mask, lambda b, x, y: b.fcmp_ordered("<", x, y))
_define([operator.le], _mask, lambda b, x, y: b.fcmp_ordered("<=", x, y))
_define([operator.gt], _mask, lambda b, x, y: b.fcmp_ordered(">", x, y))
_define([operator.eq], _mask, lambda b, x, y: b.fcmp_ordered("==", x, y))


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _smaller(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


def _fold(builder: Any, vector: Any, join: Callable[..., Any]) -> Any:
    """Join the two halves of a vector, again and again, until one value is left."""
    while (half := vector.type.count // 2) > 0:
        low = _shuffle(builder, vector, vector, range(half))
        vector = join(builder, low, _shuffle(builder, vector, vector, range(half, 2 * half)))
    return builder.extract_element(vector, _INT(0))


def _constant(value: int) -> Any:
    return ir.Constant(_INTS, [value] * WIDTH)


def _polynomial(builder: Any, x: Any, coefficients: tuple[float, ...]) -> Any:
    """By Estrin's scheme, whose chain of dependent steps is shorter than Horner's."""
    terms = [_repeat(builder, _FLOAT(coefficient)) for coefficient in coefficients]
    while len(terms) > 1:
        joined = [
            builder.fadd(low, builder.fmul(high, x, flags=_FUSE), flags=_FUSE)
            for low, high in zip(terms[::2], terms[1::2], strict=False)
        ]
        terms, x = joined + terms[2 * len(joined) :], builder.fmul(x, x)
    return terms[0]


_LN2 = 0.6931471805599453
# Chebyshev fits of 2^f on [-1/2, 1/2], and of ln(1 + m)/m on [√½ - 1, √2 - 1].
_EXP2 = (1.0000001, 0.69314719, 0.24022107, 0.055503571, 0.0096760319, 0.0013390863)
_LOG1P = (1.000001, -0.50000877, 0.33313563, -0.24920336, 0.20525444, -0.1857384, 0.11657806)


def _exp(builder: Any, x: Any) -> Any:
    def number(value: float) -> Any:
        return _repeat(builder, _FLOAT(value))

    # Results stop at 2^-60, so that the product of two is not subnormal, which is slow.
    power = _larger(builder, builder.fmul(x, number(1 / _LN2)), number(-60))
    rounder = number(1.5 * 2**23)  # Adding this leaves the nearest integer in the low bits.
    shifted = builder.fadd(power, rounder)
    fraction = builder.fsub(power, builder.fsub(shifted, rounder))
    exponent = builder.shl(builder.bitcast(shifted, _INTS), _constant(23))
    mantissa = builder.bitcast(_polynomial(builder, fraction, _EXP2), _INTS)
    return builder.bitcast(builder.add(mantissa, exponent), _FLOATS)


def _log(builder: Any, x: Any) -> Any:
    root_half = _constant(0x3F3504F3)
    offset = builder.sub(builder.bitcast(x, _INTS), root_half)
    exponent = builder.sitofp(builder.ashr(offset, _constant(23)), _FLOATS)
    mantissa = builder.add(builder.and_(offset, _constant(0x7FFFFF)), root_half)
    m = builder.fsub(builder.bitcast(mantissa, _FLOATS), _repeat(builder, _FLOAT(1)))
    whole = builder.fmul(exponent, _repeat(builder, _FLOAT(_LN2)), flags=_FUSE)
    return builder.fadd(whole, builder.fmul(m, _polynomial(builder, m, _LOG1P)), flags=_FUSE)


type_callable(operator.neg)(lambda _: lambda value: _lanes if value == _lanes else None)
lower_builtin(operator.neg, _VectorType)(_elementwise(_lanes, lambda b, x: b.fneg(x))[1])

splat = _unary(_lanes, lambda _, x: x)
sqrt = _unary(_lanes, lambda b, x: _llvm(b, f"llvm.sqrt.v{WIDTH}f32", _FLOATS, x))
absolute = _unary(_lanes, lambda b, x: _llvm(b, f"llvm.fabs.v{WIDTH}f32", _FLOATS, x))
exp = _unary(_lanes, _exp)  # For x < 88; never below 2^-60.
log = _unary(_lanes, _log)  # For x > 0.
maximum = _binary(_lanes, _larger)
minimum = _binary(_lanes, _smaller)
total = _unary(types.float32, lambda b, x: _fold(b, x, ir.IRBuilder.fadd))
largest = _unary(types.float32, lambda b, x: _fold(b, x, _larger))
# Bit i of the result is lane i of a mask.
bits = _unary(types.int64, lambda b, m: b.zext(b.bitcast(m, ir.IntType(WIDTH)), ir.IntType(64)))


@intrinsic
def where(_: Any, mask: Mask, chosen: Lanes, other: Lanes) -> Lanes:
    return _elementwise(_lanes, lambda b, *operands: b.select(*operands), mask, chosen, other)


@intrinsic
def first(_: Any, count: Any) -> Mask:
    """The mask of the first `count` lanes."""

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        limit = _repeat(builder, builder.trunc(operands[0], _INT))
        return builder.icmp_signed("<", ir.Constant(_INTS, list(range(WIDTH))), limit)

    return _mask(types.int64), generate


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        return builder.cttz(operands[0], cgutils.true_bit)

    return types.int64(types.int64), generate


@intrinsic
def bit_count(_: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, operands: builder.ctpop(*operands)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Lanes:
    """The float32 values from `array.flat[offset]` on."""

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        return _read(builder, _address(context, builder, array, *operands), _FLOATS)

    return (_lanes(array, types.int64), generate) if array.dtype == types.float32 else None


@intrinsic
def totals(_: Any, array: Any) -> Lanes:
    """The `total` of each of sixteen runs of lanes, for a third of the work of sixteen calls."""

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        starts = range(0, WIDTH * WIDTH, WIDTH)
        addresses = [_address(context, builder, array, operands[0], _INT(at)) for at in starts]
        sums = [_read(builder, address, _FLOATS) for address in addresses]
        while len(sums) > 1:
            sums = [
                builder.fadd(*(_shuffle(builder, *two, range(c, 2 * WIDTH, 2)) for c in range(2)))
                for two in zip(sums[::2], sums[1::2], strict=True)
            ]
        return sums[0]

    return _lanes(array), generate


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Ask for the cache line of `array.flat[offset]`, which may lie past the end."""

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *operands), cgutils.voidptr_t)
        _llvm(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))

    return types.void(array, types.int64), generate


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Lanes) -> Any:
    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> None:
        address = _address(context, builder, array, *operands[:2])
        builder.store(operands[2], builder.bitcast(address, _FLOATS.as_pointer()), align=4)

    fits = array.dtype == types.float32
    return (types.void(array, types.int64, _lanes), generate) if fits else None


def _patch_rows(context: Any, builder: Any, kind: Any, grid: Any, row: Any, column: Any) -> Any:
    _, width = cgutils.unpack_tuple(builder, context.make_array(kind)(context, builder, grid).shape)
    corner = _address(context, builder, kind, grid, builder.add(builder.mul(row, width), column))
    rows = [builder.gep(corner, [builder.mul(width, width.type(down))]) for down in range(4)]
    return [builder.bitcast(start, ir.VectorType(_FLOAT, 4).as_pointer()) for start in rows]


@intrinsic
def load_patch(_: Any, grid: Any, row: Any, column: Any) -> Lanes:
    """`grid[row : row + 4, column : column + 4]` of a float32 matrix, row by row."""

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        rows = [builder.load(at, align=4) for at in _patch_rows(context, builder, grid, *operands)]
        top, bottom = (_shuffle(builder, rows[at], rows[at + 1], range(8)) for at in (0, 2))
        return _shuffle(builder, top, bottom, range(WIDTH))

    return _lanes(grid, types.int64, types.int64), generate


@intrinsic
def store_patch(_: Any, grid: Any, row: Any, column: Any, value: Lanes) -> Any:
    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> None:
        for down, at in enumerate(_patch_rows(context, builder, grid, *operands[:3])):
            four = _shuffle(builder, operands[3], operands[3], range(4 * down, 4 * down + 4))
            builder.store(four, at, align=4)

    return types.void(grid, types.int64, types.int64, _lanes), generate


@intrinsic
def gather_pairs(_: Any, pairs: Any, indices: Any, offset: Any) -> Any:
    """Both columns of the (n, 2) float32 `pairs`, at the rows `indices.flat[offset:]`.

    One 64-bit load fetches two coordinates, and plain loads outrun hardware gathers.
    """

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        table = _address(context, builder, pairs, operands[0], _INT(0))
        table = builder.bitcast(table, ir.DoubleType().as_pointer())
        rows = _address(context, builder, indices, *operands[1:])
        halves = []
        for half in range(2):
            words = ir.Constant(ir.VectorType(ir.DoubleType(), WIDTH // 2), ir.Undefined)
            for lane in range(WIDTH // 2):
                row = builder.load(builder.gep(rows, [_INT(half * WIDTH // 2 + lane)]))
                word = builder.load(
                    builder.gep(table, [builder.zext(row, ir.IntType(64))]), align=4
                )
                words = builder.insert_element(words, word, _INT(lane))
            halves.append(builder.bitcast(words, _FLOATS))
        columns = [
            _shuffle(builder, halves[0], halves[1], range(c, 2 * WIDTH, 2)) for c in range(2)
        ]
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(_lanes, 2)(pairs, indices, types.int64), generate


@intrinsic
def add_to_pairs(_: Any, pairs: Any, indices: Any, offset: Any, x: Lanes, y: Lanes) -> Any:
    """The reverse of `gather_pairs`. Lanes are added in order, so an index may repeat."""

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> None:
        pair = ir.VectorType(_FLOAT, 2)
        table = _address(context, builder, pairs, operands[0], _INT(0))
        table = builder.bitcast(table, pair.as_pointer())
        rows = _address(context, builder, indices, *operands[1:3])
        for lane in range(WIDTH):
            row = builder.load(builder.gep(rows, [_INT(lane)]))
            address = builder.gep(table, [builder.zext(row, ir.IntType(64))])
            added = _shuffle(builder, operands[3], operands[4], [lane, WIDTH + lane])
            builder.store(builder.fadd(builder.load(address, align=4), added), address, align=4)

    return types.void(pairs, indices, types.int64, _lanes, _lanes), generate
