"""What kernels call for the operations that numba does not offer, on any CPU."""

from typing import Any

from numba import types
from numba.extending import intrinsic


@intrinsic
def bit_count(typing: Any, number: Any) -> Any:
    """`int.bit_count`, for a number from 0 up."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), emit
