"""Ways to reach an array's words that numba does not offer: atomically, and ahead of need."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_INT = ir.IntType(32)


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    words = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(words.data, [arguments[1]])


@intrinsic
def load(typing: Any, words: Any, index: Any) -> Any:
    """`words[index]`, read before anything that follows."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_pointer(context, builder, signature, arguments), "acquire", 8)

    return types.int64(words, types.int64), emit


@intrinsic
def store(typing: Any, words: Any, index: Any, word: Any) -> Any:
    """Sets `words[index]`, after everything that went before."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _pointer(context, builder, signature, arguments)
        builder.store_atomic(arguments[2], pointer, "release", 8)

    return types.none(words, types.int64, types.int64), emit


@intrinsic
def compare_and_swap(typing: Any, words: Any, index: Any, old: Any, new: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _pointer(context, builder, signature, arguments)
        return builder.extract_value(builder.cmpxchg(pointer, *arguments[2:], "acquire"), 1)

    return types.boolean(words, types.int64, types.int64, types.int64), emit


@intrinsic
def prefetch(typing: Any, words: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _pointer(context, builder, signature, arguments)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, in_every_cache, as_data = _INT(0), _INT(3), _INT(1)
        address = builder.bitcast(pointer, cgutils.voidptr_t)
        builder.call(function, [address, for_reading, in_every_cache, as_data])

    return types.none(words, types.int64), emit
