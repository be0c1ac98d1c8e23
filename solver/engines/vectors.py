"""Vectors of whole numbers, for kernels. Nothing here checks bounds.

All of it is plain LLVM, which cuts a vector to whatever registers the CPU has, so the same kernels
serve a CPU with no vector unit. A number given in place of a vector stands in each of its lanes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model
from numpy.typing import DTypeLike, NDArray

CACHE_LINE = 64

_INT = ir.IntType(32)


def aligned(length: int, element: DTypeLike, make: Callable[..., Any] = np.empty) -> NDArray[Any]:
    """An array that starts on a cache line, and has room after it for a load that overruns."""
    size = length * np.dtype(element).itemsize
    room = make(size + 2 * CACHE_LINE, np.uint8)
    return room[-room.ctypes.data % CACHE_LINE :][:size].view(element)


class _Vector(types.Type):
    def __init__(self, element: Any, size: int) -> None:
        self.element, self.lanes = element, 8 * size // element.bitwidth
        self.llvm = ir.VectorType(ir.IntType(element.bitwidth), self.lanes)
        super().__init__(f"Vector({element}, {self.lanes})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


@intrinsic
def lanes_of(typing: Any, array: Any) -> Any:
    """How many of the array's elements make a cache line, as a constant."""
    lanes = ir.IntType(64)(_Vector(array.dtype, CACHE_LINE).lanes)
    return types.int64(array), lambda *_: lanes


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, at: Any, size: Any) -> Any:
    """The vector of `size` bytes, a constant, that starts at `array[at]`."""
    vector = _Vector(array.dtype, size.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, vector, arguments), align=1)

    return vector(array, types.int64, size), emit


@intrinsic
def store(typing: Any, array: Any, at: Any, vector: Any) -> Any:
    """`array[at : at + lanes] = vector`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, array, vector, arguments), align=1)

    return types.void(array, types.int64, vector), emit


@intrinsic(prefer_literal=True)
def splat(typing: Any, array: Any, number: Any, size: Any) -> Any:
    """A vector of the kind that `load` gives, with the number in each lane."""
    vector = _Vector(array.dtype, size.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _spread(builder, vector, arguments[1])

    return vector(array, array.dtype, size), emit


def lanewise(operation: Callable[..., Any], *operands: Any) -> Any:
    """What an intrinsic returns, for an operation on a builder and vectors of one kind."""
    vector = next(each for each in operands if isinstance(each, _Vector))

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return operation(builder, *(_spread(builder, vector, each) for each in arguments))

    return vector(*(vector if each == vector else vector.element for each in operands)), emit


@intrinsic
def xor(typing: Any, one: Any, other: Any) -> Any:
    return lanewise(ir.IRBuilder.xor, one, other)


@intrinsic
def subtract(typing: Any, one: Any, other: Any) -> Any:
    """It wraps round."""
    return lanewise(ir.IRBuilder.sub, one, other)


@intrinsic
def larger(typing: Any, one: Any, other: Any) -> Any:
    return lanewise(emit_larger, one, other)


def emit_larger(builder: Any, one: Any, other: Any) -> Any:
    return builder.select(builder.icmp_unsigned(">", one, other), one, other)


@intrinsic
def where_below(typing: Any, vector: Any, limit: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen if lane < limit else otherwise` in each lane."""

    def operation(builder: Any, lanes: Any, limits: Any, *choices: Any) -> Any:
        return builder.select(builder.icmp_unsigned("<", lanes, limits), *choices)

    return lanewise(operation, vector, limit, chosen, otherwise)


@intrinsic
def count_equal(typing: Any, vector: Any, number: Any) -> Any:
    """How many of a cache line's 64 bytes hold the number."""

    def operation(builder: Any, *vectors: Any) -> Any:
        return builder.ctpop(builder.bitcast(builder.icmp_unsigned("==", *vectors), ir.IntType(64)))

    signature, emit = lanewise(operation, vector, number)
    return types.int64(*signature.args), emit


@intrinsic
def trailing_zeros(typing: Any, word: Any) -> Any:
    """The place of the word's lowest set bit, or 64."""
    return _of_word(lambda builder, bits: builder.cttz(bits, ir.IntType(1)(0)))


@intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    """How many of the word's 64 bits are set."""
    return _of_word(ir.IRBuilder.ctpop)


@intrinsic
def reverse_bits(typing: Any, word: Any) -> Any:
    """The word's 64 bits in the opposite order."""
    return _of_word(ir.IRBuilder.bitreverse)


def _of_word(operation: Callable[[Any, Any], Any]) -> Any:
    return types.int64(types.int64), lambda _, builder, __, words: operation(builder, *words)


def _address(context: Any, builder: Any, array: Any, vector: _Vector, arguments: Any) -> Any:
    """Where the first two arguments, an array and an index, point."""
    data = context.make_array(array)(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.llvm.as_pointer())


def _spread(builder: Any, vector: _Vector, value: Any) -> Any:
    if value.type == vector.llvm:
        return value
    first = builder.insert_element(vector.llvm(None), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, vector.lanes)(None))
