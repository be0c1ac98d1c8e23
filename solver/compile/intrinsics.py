"""What translated rules call for the operations that numba does not offer, on any CPU."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, register_jitable


@intrinsic
def bit_count(typing: Any, number: Any) -> Any:
    """`int.bit_count`, which counts the bits of the absolute value."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(_magnitude(builder, arguments[0]))

    return types.int64(types.int64), emit


@intrinsic
def bit_length(typing: Any, number: Any) -> Any:
    """`int.bit_length`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zeros = builder.ctlz(_magnitude(builder, arguments[0]), ir.Constant(ir.IntType(1), 0))
        return builder.sub(ir.Constant(zeros.type, 64), zeros)

    return types.int64(types.int64), emit


def _magnitude(builder: Any, number: Any) -> Any:
    is_negative = builder.icmp_signed("<", number, ir.Constant(number.type, 0))
    return builder.select(is_negative, builder.neg(number), number)


@intrinsic
def shift_left(typing: Any, number: Any, count: Any) -> Any:
    """`<<` as in Python, for any count. The machine's own takes the count modulo 64."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number, count = arguments
        _refuse_negative(context, builder, count)
        fits = builder.icmp_unsigned("<", count, ir.Constant(count.type, 64))
        return builder.select(fits, builder.shl(number, count), ir.Constant(count.type, 0))

    return types.int64(types.int64, types.int64), emit


@intrinsic
def shift_right(typing: Any, number: Any, count: Any) -> Any:
    """`>>` as in Python, for any count."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number, count = arguments
        _refuse_negative(context, builder, count)
        most = ir.Constant(count.type, 63)
        fits = builder.icmp_unsigned("<", count, most)
        return builder.ashr(number, builder.select(fits, count, most))

    return types.int64(types.int64, types.int64), emit


def _refuse_negative(context: Any, builder: Any, count: Any) -> None:
    with builder.if_then(builder.icmp_signed("<", count, count.type(0)), likely=False):
        context.call_conv.return_user_exc(builder, ValueError)


@register_jitable
def power(base: Any, exponent: Any) -> Any:
    """`**`. Where Python would turn ints into a fraction, numba gives 0."""
    if exponent < 0:
        raise ValueError
    return base**exponent


@register_jitable
def same(first: Any, second: Any) -> bool:
    """`is` or `==` between results, either of which may be None. Numba's `is` compares types."""
    if first is None or second is None:
        return first is None and second is None
    return bool(first == second)


@register_jitable
def place_of(keys: Any, key: tuple[int, ...]) -> int:
    """Where a key lies among the sorted rows of an array, or -1."""
    low, high = 0, len(keys) if len(key) == keys.shape[1] else 0
    while low < high:
        middle, column = (low + high) // 2, 0
        while column < len(key) and keys[middle, column] == key[column]:
            column += 1
        if column == len(key):
            return middle
        low, high = (middle + 1, high) if keys[middle, column] < key[column] else (low, middle)
    return -1


@register_jitable
def found(place: int) -> int:
    if place < 0:
        raise KeyError
    return place


@register_jitable
def entry_or(values: Any, place: int, default: Any) -> Any:
    if place < 0:
        return default
    return values[place]
