"""Whole numbers of more than 64 bits for kernels, and the way to and from arrays of wide keys.

A kernel that reads its keys with `key_at` and writes them with `put_key` works on any width. On
an array of narrow keys those are plain indexing, so the machine code is the same as without them.
"""

import operator
from typing import Any, ClassVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import intrinsic, lower_builtin, models, register_model, typeof_impl

_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
#: LLVM's name for each of Python's operators.
_ARITHMETIC = {"add": "add", "sub": "sub", "mul": "mul", "and_": "and_", "or_": "or_", "xor": "xor"}
_ARITHMETIC |= {"lshift": "shl", "rshift": "lshr"}


class Wide(types.Integer):
    """An unsigned number of any width, which wraps around. Any narrower one mixes with it."""

    def __init__(self, bits: int) -> None:
        super().__init__(f"wide{bits}", bits, signed=False)

    def can_convert_from(self, context: Any, other: Any) -> Any:
        is_narrower = isinstance(other, types.Integer) and other.bitwidth <= self.bitwidth
        return Conversion.safe if is_narrower else None

    def unify(self, context: Any, other: Any) -> Any:
        return self if self.can_convert_from(context, other) else None


register_model(Wide)(models.IntegerModel)


def _declare(operation: Any, name: str) -> None:
    """Defines an operator for any two whole numbers of which one is wide."""

    @infer_global(operation)
    class Typing(AbstractTemplate):
        # A named target puts this before the typing for arrays, which fails on a wide number.
        metadata: ClassVar[dict[str, str]] = {"target": "cpu"}

        def generic(self, operands: tuple[Any, ...], _: Any) -> Any:
            wide = [each for each in operands if isinstance(each, Wide)]
            if not wide or not all(isinstance(each, types.Integer) for each in operands):
                return None
            widest = max(wide, key=lambda each: each.bitwidth)
            return signature(types.boolean if name in _COMPARISONS else widest, widest, widest)

    @lower_builtin(operation, Wide, Wide)
    def generate(context: Any, builder: Any, _: Any, operands: Any) -> Any:
        if name in _COMPARISONS:
            return builder.icmp_unsigned(_COMPARISONS[name], *operands)
        return getattr(builder, _ARITHMETIC[name])(*operands)


for _name in _COMPARISONS | _ARITHMETIC:
    _declare(getattr(operator, _name), _name)
for _name in _ARITHMETIC:
    _declare(getattr(operator, f"i{_name.rstrip('_')}"), _name)


_typeof_any_array = typeof_impl.dispatch(np.ndarray)
_WIDE_ARRAY_TYPES: dict[Any, Any] = {}


@typeof_impl.register(np.ndarray)
def _typeof_array(array: Any, context: Any) -> Any:
    """Remembers the types of arrays of wide keys. Numba works each out slowly, at every call."""
    if array.dtype.kind != "S":
        return _typeof_any_array(array, context)
    form = type(array), array.dtype, array.ndim, array.flags.num
    if form not in _WIDE_ARRAY_TYPES:
        _WIDE_ARRAY_TYPES[form] = _typeof_any_array(array, context)
    return _WIDE_ARRAY_TYPES[form]


def _address(context: Any, builder: Any, keys: Any, given: Any) -> Any:
    """Returns a pointer to a key, given the array's type, and then the array and the index."""
    array, index, bits = given[0], given[1], _key_kind(keys).bitwidth
    first = context.make_array(keys)(context, builder, array).data
    return builder.bitcast(builder.gep(first, [index]), ir.IntType(bits).as_pointer())


def _key_kind(keys: Any) -> Any:
    return Wide(8 * keys.dtype.count) if isinstance(keys.dtype, types.CharSeq) else keys.dtype


@intrinsic
def bits_in(_: Any, number: Any) -> Any:
    """Returns the width of a number's type, which is a constant to the compiler."""
    return types.intp(number), lambda context, *_: context.get_constant(types.intp, number.bitwidth)


@intrinsic
def key_at(_: Any, keys: Any, index: Any) -> Any:
    """Returns `keys[index]` as a number. The array must be contiguous, and the index in range."""
    kind = _key_kind(keys)

    def generate(context: Any, builder: Any, _: Any, given: Any) -> Any:
        key = builder.load(_address(context, builder, keys, given), align=1)
        return builder.bswap(key) if isinstance(kind, Wide) else key

    return (kind(keys, types.intp), generate) if keys.layout == "C" else None


@intrinsic
def put_key(_: Any, keys: Any, index: Any, key: Any) -> Any:
    """Does `keys[index] = key`, on the same terms as `key_at`."""
    kind = _key_kind(keys)

    def generate(context: Any, builder: Any, _: Any, given: Any) -> None:
        number = context.cast(builder, given[2], key, kind)
        stored = builder.bswap(number) if isinstance(kind, Wide) else number
        builder.store(stored, _address(context, builder, keys, given), align=1)

    return (types.void(keys, types.intp, key), generate) if keys.layout == "C" else None
