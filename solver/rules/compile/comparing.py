"""Python's comparisons, and its idea of truth."""

import functools
import operator
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import register_jitable

from solver.rules.compile.kinds import (
    SIGNED,
    WORD,
    NumpyInt,
    holds,
    is_generator,
    is_list,
    is_number,
    is_set,
    is_table,
    is_text,
    is_tuple,
    is_whole,
)
from solver.rules.compile.primitive import Code, Operand, primitive, refusal

_SYMBOLS = {
    "equal": "==",
    "unequal": "!=",
    "less": "<",
    "at_most": "<=",
    "greater": ">",
    "at_least": ">=",
}


def _present(kind: Any) -> Any:
    return kind.type if isinstance(kind, types.Optional) else kind


def _unless(code: Code, is_settled: Any, answer: Any, otherwise: Any) -> Any:
    result = cgutils.alloca_once_value(code.builder, answer)
    with code.builder.if_then(code.builder.not_(is_settled)):
        code.builder.store(otherwise(), result)
    return code.builder.load(result)


def _or_none(code: Code, left: Operand, right: Operand, are_equal: Any) -> Any:
    """`==` or `is`, where either side may be None."""
    (left_is_none, left), (right_is_none, right) = code.split(left), code.split(right)
    both = code.builder.and_(left_is_none, right_is_none)
    if types.none in (left.kind, right.kind):
        return both
    either = code.builder.or_(left_is_none, right_is_none)
    return _unless(code, either, both, lambda: are_equal(left, right))


def _can_compare(symbol: str, left: Any, right: Any) -> bool:
    left, right = _present(types.unliteral(left)), _present(types.unliteral(right))
    if is_tuple(left) and is_tuple(right):
        return all(_can_compare(symbol, *pair) for pair in zip(left, right, strict=False))
    if is_list(left) and left == right:
        return symbol in ("==", "!=") and left.dtype == types.int64
    if is_text(left) and is_text(right):
        return symbol in ("==", "!=")
    if types.none in (left, right):
        return not is_table(left) and not is_table(right)
    return is_number(left) and is_number(right)


def _compare(code: Code, symbol: str, left: Operand, right: Operand) -> Any:
    build = code.builder
    if symbol == "!=":
        return build.not_(_compare(code, "==", left, right))
    if any(isinstance(side.kind, types.Optional | types.NoneType) for side in (left, right)):
        if symbol == "==":
            return _or_none(code, left, right, functools.partial(_compare, code, "=="))
        (left_is_none, left), (right_is_none, right) = code.split(left), code.split(right)
        code.give_up(build.or_(left_is_none, right_is_none))
        if types.none in (left.kind, right.kind):
            return cgutils.false_bit
    if is_whole(left.kind) and is_whole(right.kind):
        return code.test(symbol, code.whole(left), code.whole(right))
    if is_number(left.kind):
        return build.fcmp_ordered(symbol, code.real(left), code.real(right))
    if not is_tuple(left.kind):
        call = types.boolean(left.kind, right.kind)
        return code.context.compile_internal(build, _equal, call, (left.value, right.value))
    result = code.test(symbol, WORD(len(left.kind)), len(right.kind))
    for pair in reversed(list(zip(code.parts(left), code.parts(right), strict=False))):
        result = build.select(_compare(code, "==", *pair), result, _compare(code, symbol, *pair))
    return result


def _equal(left: Any, right: Any) -> Any:
    return operator.eq(left, right)


def _comparison(symbol: str, left: Any, right: Any) -> Any:
    if not _can_compare(symbol, left, right):
        raise refusal("compare {} with {}", _present(left), _present(right))
    if not any(holds(kind, NumpyInt) for kind in (left, right)):
        return types.boolean, lambda code, *sides: _compare(code, symbol, *sides)
    return (
        NumpyInt(may_be_bool=True, clashes=SIGNED),
        lambda code, *sides: code.builder.zext(_compare(code, symbol, *sides), WORD),
    )


_BY_NAME = {
    name: primitive(functools.partial(_comparison, symbol), name, takes_none=True)
    for name, symbol in _SYMBOLS.items()
}
equal = _BY_NAME["equal"]


def _same(left: Any, right: Any) -> Any:
    """`is`. Whether two equal ints are one object is for Python to say."""
    kinds = _present(left), _present(right)
    if types.none not in kinds and not all(map(is_whole, kinds)):
        raise refusal("use `is` on {} and {}", *kinds)

    def emit(code: Code, left: Operand, right: Operand) -> Any:
        def are_one(left: Operand, right: Operand) -> Any:
            are_equal = _compare(code, "==", left, right)
            if left.kind != right.kind or isinstance(left.kind, types.Integer | NumpyInt):
                code.give_up(are_equal)
            return are_equal

        return _or_none(code, left, right, are_one)

    return types.boolean, emit


def _truth(kind: Any) -> Any:
    if is_number(_present(kind)) or kind == types.none:

        def emit(code: Code, value: Operand) -> Any:
            is_none, number = code.split(value)
            if number.kind == types.none:
                return cgutils.false_bit
            zero = Operand(types.int64, WORD(0))
            return _unless(
                code, is_none, cgutils.false_bit, lambda: _compare(code, "!=", number, zero)
            )

        return types.boolean, emit
    if is_table(_present(kind)) and isinstance(_present(kind).dtype, NumpyInt):
        raise refusal("test the truth of a NumPy array", advice="Use len().")
    if is_generator(_present(kind)):
        raise refusal("test the truth of a generator")
    if is_set(_present(kind)):
        return _has_members
    return _is_some if isinstance(kind, types.Optional) else _has_items


@register_jitable
def _has_items(flag: Any, items: Any) -> bool:
    return len(items) > 0


@register_jitable
def _is_some(flag: Any, items: Any) -> bool:
    return items is not None and len(items) > 0


@register_jitable
def _has_members(flag: Any, members: Any) -> bool:
    return len(members.solvox_set) > 0


primitive(_same, "same", takes_none=True)
truth = primitive(_truth, "truth", takes_none=True)
