"""Vectors of one cache line, for kernels: 64 bytes or 8 words. Nothing here checks bounds.

All of it is plain LLVM, which cuts a vector to whatever registers the CPU has, so the same
kernels serve a CPU with no vector unit.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

VECTOR_BYTES = 64

_INT = ir.IntType(32)


class _Vector(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        self.lanes = 8 * VECTOR_BYTES // element.bitwidth
        self.llvm = ir.VectorType(ir.IntType(element.bitwidth), self.lanes)
        super().__init__(f"CacheLine({element})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


@intrinsic
def lanes_of(typing: Any, array: Any) -> Any:
    """How many of the array's elements make a vector, as a constant."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.get_constant(types.int64, _Vector(array.dtype).lanes)

    return types.int64(array), emit


@intrinsic
def load(typing: Any, array: Any, at: Any) -> Any:
    """`array[at : at + lanes]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments), align=1)

    return _Vector(array.dtype)(array, types.int64), emit


@intrinsic
def store(typing: Any, array: Any, at: Any, vector: Any) -> Any:
    """`array[at : at + lanes] = vector`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, array, *arguments[:2]), align=1)

    return types.void(array, types.int64, vector), emit


@intrinsic
def prefetch(typing: Any, array: Any, at: Any) -> Any:
    """Starts to bring `array[at]` into the cache."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        byte = ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [byte, _INT, _INT, _INT])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        address = builder.bitcast(_address(context, builder, array, *arguments), byte)
        to_read, keep_close, is_data = _INT(0), _INT(3), _INT(1)
        builder.call(function, [address, to_read, keep_close, is_data])

    return types.void(array, types.int64), emit


@intrinsic
def splat(typing: Any, array: Any, number: Any) -> Any:
    """A vector of the array's kind, with the number in each lane."""
    vector = _Vector(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _splat(builder, vector, arguments[1])

    return vector(array, array.dtype), emit


@intrinsic
def merge(typing: Any, best: Any, children: Any, shift: Any, fits: Any) -> Any:
    """Takes a move into account. `fits` has all bits set for a position that allows the move.

    Words hold a bit a position: `best | children >> shift & fits`.
    Bytes hold one position each, so there is no shift: `max(best, children & fits)`.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        ours, theirs, distance, allowed = arguments
        if best.element == types.uint8:
            theirs = builder.and_(theirs, allowed)
            return builder.select(builder.icmp_unsigned(">", ours, theirs), ours, theirs)
        theirs = builder.lshr(theirs, _splat(builder, best, distance))
        return builder.or_(ours, builder.and_(theirs, allowed))

    return best(best, best, types.int64, best), emit


@intrinsic
def subtract(typing: Any, one: Any, other: Any) -> Any:
    """`one - other` in each lane, wrapping round."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sub(*arguments)

    return one(one, one), emit


@intrinsic
def where_below(typing: Any, vector: Any, limit: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen if lane < limit else otherwise` in each lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_below = builder.icmp_unsigned("<", arguments[0], _splat(builder, vector, arguments[1]))
        return builder.select(is_below, *arguments[2:])

    return vector(vector, vector.element, vector, vector), emit


@intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    """How many of the word's 64 bits are set."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), emit


@intrinsic
def reverse_bits(typing: Any, word: Any) -> Any:
    """The word's 64 bits in the opposite order."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitreverse(arguments[0])

    return types.int64(types.int64), emit


def _address(context: Any, builder: Any, array_type: Any, array: Any, at: Any) -> Any:
    element = builder.gep(context.make_array(array_type)(context, builder, array).data, [at])
    return builder.bitcast(element, _Vector(array_type.dtype).llvm.as_pointer())


def _splat(builder: Any, vector: _Vector, number: Any) -> Any:
    first = builder.insert_element(vector.llvm(None), number, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, vector.lanes)(None))
