"""What the search needs of the machine and numba does not offer."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

GAVE_UP = -1
_WORD = ir.IntType(64)


@intrinsic
def scaled(typing: Any, fraction: Any, size: Any) -> Any:
    """A number below `size`, from 64 bits that are read as a fraction."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(each, wide) for each in arguments))
        return builder.trunc(builder.lshr(product, wide(64)), _WORD)

    return types.int64(types.int64, types.int64), emit


@intrinsic
def call_kernel(typing: Any, address: Any, operands: Any) -> Any:
    """The int from the kernel at an address, or GAVE_UP if it raises.

    Calling the rules by address lets every game share one compiled search.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        convention, kinds = context.call_conv, tuple(operands)
        kind = convention.get_function_type(types.int64, kinds)
        function = builder.inttoptr(arguments[0], kind.as_pointer())
        given = cgutils.unpack_tuple(builder, arguments[1])
        status, result = convention.call_function(builder, function, types.int64, kinds, given)
        return builder.select(status.is_error, _WORD(GAVE_UP), result)

    return types.int64(types.int64, operands), emit
