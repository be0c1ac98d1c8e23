"""What kernels call for the operations that numba does not offer, on any CPU."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


@intrinsic
def bit_count(typing: Any, number: Any) -> Any:
    """`int.bit_count`, which counts the bits of the absolute value."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(_magnitude(builder, arguments[0]))

    return types.int64(types.int64), emit


def _magnitude(builder: Any, number: Any) -> Any:
    is_negative = builder.icmp_signed("<", number, ir.Constant(number.type, 0))
    return builder.select(is_negative, builder.neg(number), number)
