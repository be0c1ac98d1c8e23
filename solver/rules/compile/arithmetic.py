"""Primitives for Python's arithmetic, on 64-bit words and on floats."""

import functools
import operator
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import register_jitable

from solver.rules.compile import containers
from solver.rules.compile.primitive import (
    LEAST,
    SIGNED,
    UINT64,
    WORD,
    Code,
    NumpyInt,
    Operand,
    is_list,
    is_number,
    is_whole,
    primitive,
    refusal,
)

Wrapped = tuple[Any, Any]  # the low 64 bits of a result, and whether it has more (None: never)


def _add(code: Code, left: Any, right: Any) -> Wrapped:
    # The signs show an overflow. LLVM's own test would keep a loop from being vectorised.
    build = code.builder
    total = build.add(left, right)
    return total, code.test("<", build.and_(build.xor(left, total), build.xor(right, total)), 0)


def _subtract(code: Code, left: Any, right: Any) -> Wrapped:
    build = code.builder
    rest = build.sub(left, right)
    return rest, code.test("<", build.and_(build.xor(left, right), build.xor(left, rest)), 0)


def _multiply(code: Code, left: Any, right: Any) -> Wrapped:
    build = code.builder
    return build.mul(left, right), build.extract_value(build.smul_with_overflow(left, right), 1)


def _divide(code: Code, left: Any, right: Any) -> tuple[Any, Any]:
    """Returns the quotient and the remainder, rounded downward as in Python and not toward zero."""
    build = code.builder
    is_too_large = build.and_(code.test("==", left, LEAST), code.test("==", right, -1))
    code.give_up(build.or_(code.test("==", right, 0), is_too_large))
    quotient, rest = build.sdiv(left, right), build.srem(left, right)
    is_high = build.and_(code.test("!=", rest, 0), code.test("<", build.xor(rest, right), 0))
    quotient = build.sub(quotient, build.zext(is_high, WORD))
    return quotient, build.select(is_high, build.add(rest, right), rest)


def _shift_left(code: Code, number: Any, count: Any) -> Wrapped:
    build = code.builder
    code.give_up(code.test("<", count, 0))
    fits, count = code.test("<", count, 64), build.and_(count, WORD(63))
    shifted = build.select(fits, build.shl(number, count), WORD(0))
    return shifted, code.test("!=", build.ashr(shifted, count), number)


def _shift_right(code: Code, number: Any, count: Any) -> Wrapped:
    build = code.builder
    code.give_up(code.test("<", count, 0))
    return build.ashr(number, build.select(code.test("<", count, 63), count, WORD(63))), None


def _absolute(code: Code, number: Any) -> Wrapped:
    size = code.builder.select(code.test("<", number, 0), code.builder.neg(number), number)
    return size, code.test("==", number, LEAST)


def _true_divide(code: Code, left: Any, right: Any) -> Any:
    code.give_up(code.builder.fcmp_ordered("==", right, right.type(0)))
    return code.builder.fdiv(left, right)


_Emit = Callable[..., Any] | None
#: Each operator's symbol, its code for whole numbers, and its code for floats.
_OPERATORS: dict[str, tuple[str, _Emit, _Emit]] = {
    "add": ("+", _add, lambda code, a, b: code.builder.fadd(a, b)),
    "sub": ("-", _subtract, lambda code, a, b: code.builder.fsub(a, b)),
    "mul": ("*", _multiply, lambda code, a, b: code.builder.fmul(a, b)),
    "truediv": ("/", None, _true_divide),
    "floordiv": ("//", lambda code, a, b: (_divide(code, a, b)[0], None), None),
    "mod": ("%", lambda code, a, b: (_divide(code, a, b)[1], None), None),
    "lshift": ("<<", _shift_left, None),
    "rshift": (">>", _shift_right, None),
    "and_": ("&", lambda code, a, b: (code.builder.and_(a, b), None), None),
    "or_": ("|", lambda code, a, b: (code.builder.or_(a, b), None), None),
    "xor": ("^", lambda code, a, b: (code.builder.xor(a, b), None), None),
    "invert": ("~", lambda code, a: (code.builder.not_(a), None), None),
    "pos": ("+", lambda code, a: (a, None), lambda code, a: a),
    "neg": ("-", lambda code, a: _subtract(code, WORD(0), a), lambda code, a: code.builder.fneg(a)),
    "abs": ("abs()", _absolute, lambda code, a: code.call("llvm.fabs", a)),
}
_BITWISE = ("and_", "or_", "xor")
_SAME_FOR_NUMPY_BOOLS = (*_BITWISE, "mul", "abs")


def _operator(name: str, is_masked: bool, *kinds: Any) -> Any:
    """Chooses an operator's code for these kinds. A masked one may overflow without harm."""
    symbol, on_wholes, on_floats = _OPERATORS[name]
    numbers = [kind for kind in kinds if kind != types.none]
    from_numpy = [kind for kind in kinds if isinstance(kind, NumpyInt)]
    if name in _BITWISE and kinds == (types.boolean, types.boolean) and on_wholes:
        return types.boolean, lambda code, left, right: on_wholes(code, left.value, right.value)[0]
    if on_wholes and all(map(is_whole, numbers)):
        if from_numpy:
            return _numpy_operator(name, on_wholes, from_numpy)

        def emit(code: Code, *operands: Operand) -> Any:
            result, overflows = on_wholes(code, *map(code.whole, operands))
            if overflows is not None and not is_masked:
                code.flag_overflow(overflows)
            return result

        return types.int64, emit
    if on_floats and all(map(is_number, numbers)) and not from_numpy:
        return types.float64, lambda code, *operands: on_floats(code, *map(code.real, operands))
    if joining := containers.joining(name, *kinds):
        return joining
    raise refusal(f"use {symbol} on " + " and ".join(["{}"] * len(kinds)), *kinds)


def _numpy_operator(name: str, on_wholes: Any, from_numpy: list[NumpyInt]) -> Any:
    """Gives up wherever NumPy's result would differ from that of Python's ints."""
    least, most = max(k.least for k in from_numpy), min(k.most for k in from_numpy)
    may_be_bools = all(kind.may_be_bool for kind in from_numpy)
    clashes = functools.reduce(operator.or_, (kind.clashes for kind in from_numpy))
    if len(from_numpy) > 1 and clashes == SIGNED | UINT64:
        raise refusal("mix NumPy's uint64 with its signed ints", advice="Wrap them in int().")

    def emit(code: Code, *operands: Operand) -> Any:
        build, numbers = code.builder, list(map(code.whole, operands))
        result, overflows = on_wholes(code, *numbers)
        if overflows is not None:
            code.give_up(overflows)
        for number in *numbers, result:
            code.give_up(code.is_outside(number, least, most))
        if may_be_bools and name not in _SAME_FOR_NUMPY_BOOLS:
            unlike_bools = [code.is_outside(number, int(name == "add"), 1) for number in numbers]
            code.give_up(build.not_(functools.reduce(build.or_, unlike_bools)))
        return result

    return NumpyInt(least, most, may_be_bools, clashes), emit


_BY_NAME = {name: primitive(functools.partial(_operator, name, False), name) for name in _OPERATORS}
for _name in _OPERATORS:  # for results of which only the low bits are wanted
    primitive(functools.partial(_operator, _name, True), f"masked_{_name}")
_times = _BY_NAME["mul"]


def _in_place(name: str, target: Any, other: Any) -> Any:
    if not is_list(target):
        return _operator(name, False, target, other)
    if name != "add" or target != other:
        raise refusal("change a list in this way", advice="Use append() or extend().")
    return containers.extend


for _name in "add", "mul":
    primitive(functools.partial(_in_place, _name), f"{_name}_in_place")


@primitive
def _pow(base: Any, exponent: Any) -> Any:
    if not all(is_whole(kind) and not isinstance(kind, NumpyInt) for kind in (base, exponent)):
        raise refusal("use ** on {} and {}", base, exponent)
    return _power


@register_jitable
def _power(flag: Any, base: int, exponent: int) -> int:
    square, left, result = _times(flag, base, 1), _times(flag, exponent, 1), 1
    if left < 0:
        raise ArithmeticError  # Python gives a fraction
    while left:
        if left & 1:
            result = _times(flag, result, square)
        left >>= 1
        if left:
            square = _times(flag, square, square)
    return result


@primitive
def unsigned(number: Any) -> Any:
    """Flags an overflow if 64 bits that stand for a number from 0 up have their highest bit set."""
    if not is_whole(number):
        raise refusal("use {} in place of an int", number)

    def emit(code: Code, number: Operand) -> Any:
        code.flag_overflow(code.test("<", code.whole(number), 0))
        return number.value

    return number, emit


@primitive
def too_wide() -> Any:
    """Stands for a constant that needs more than 64 bits, and always gives up."""
    return types.int64, lambda code: code.whole(Operand(types.none, None))


def _bits(name: str, number: Any) -> Any:
    if not is_whole(number):
        raise refusal(f"use {name}() on {{}}", number)

    def emit(code: Code, number: Operand) -> Any:
        build, size = code.builder, _absolute(code, code.whole(number))[0]
        if name == "bit_count":
            return build.ctpop(size)
        return build.sub(WORD(64), build.ctlz(size, cgutils.false_bit))

    return types.int64, emit


def _rounded(instruction: str, number: Any) -> Any:
    def emit(code: Code, number: Operand) -> Any:
        if is_whole(number.kind):
            return code.whole(number)
        real = code.call(instruction, code.real(number))
        size = code.call("llvm.fabs", real)
        code.give_up(code.builder.fcmp_ordered("==", size, size.type(float("inf"))))
        return code.builder.fptosi(real, WORD)

    if not is_number(number):
        raise refusal("turn {} into an int", number)
    return types.int64, emit


for _name in "bit_count", "bit_length":
    primitive(functools.partial(_bits, _name), _name)
for _name in "trunc", "floor", "ceil", "rint":
    primitive(functools.partial(_rounded, f"llvm.{_name}"), _name)


@primitive
def square_root(number: Any) -> Any:
    def emit(code: Code, number: Operand) -> Any:
        real = code.real(number)
        code.give_up(code.builder.fcmp_ordered("<", real, real.type(0)))
        return code.call("llvm.sqrt", real)

    if not is_number(number):
        raise refusal("take the square root of {}", number)
    return types.float64, emit
