"""Tuples, lists and ranges, and loops over any collection."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import register_jitable

from solver.rules.compile import generators, sets
from solver.rules.compile.comparing import equal, truth
from solver.rules.compile.kinds import (
    WORD,
    holds,
    is_generator,
    is_list,
    is_set,
    is_table,
    is_text,
    is_tuple,
    is_whole,
    unless_none,
)
from solver.rules.compile.primitive import (
    Code,
    Operand,
    primitive,
    primitive_taking_none,
    refusal,
    stop_if_wrapped,
)

_SHORT_RANGE = 256  # is let run on wrapped numbers, so that a loop of fixed length has no branch
_LONGEST_LIST = 1 << 24


def _is_sequence(kind: Any) -> bool:
    return is_tuple(kind) or is_list(kind) or is_table(kind) or is_text(kind)


@primitive
def whole(kind: Any) -> Any:
    """An index, a bound or a count."""
    if is_tuple(kind) and all(map(is_whole, kind)):
        result = types.UniTuple(types.int64, len(kind))
        return result, lambda code, numbers: code.context.make_tuple(
            code.builder, result, list(map(code.whole, code.parts(numbers)))
        )
    if not is_whole(kind) and kind != types.none:
        raise refusal("use {} in place of an int", kind)
    return types.int64, Code.whole


def _as_stored(kind: Any) -> Any:
    if is_tuple(kind) and not isinstance(kind, types.BaseNamedTuple):
        return types.BaseTuple.from_types([_as_stored(part) for part in kind])
    if isinstance(kind, types.Optional):
        return types.Optional(_as_stored(kind.type))
    return types.int64 if isinstance(kind, types.Boolean) else types.unliteral(kind)


@primitive_taking_none
def stored(kind: Any) -> Any:
    """An item for a list. Numba would fit it to the list's first: 5 among bools becomes True."""
    if holds(kind, types.Float):
        raise refusal("keep a float in a list")

    def emit(code: Code, item: Operand) -> Any:
        code.stop_if_wrapped()  # a list that grows while it is looped over can be endless
        return code.context.cast(code.builder, code.keep(item), kind, _as_stored(kind))

    return _as_stored(kind), emit


@primitive
def bounds(*kinds: Any) -> Any:
    """A range, from its start, stop and step."""

    def emit(code: Code, *operands: Operand) -> Any:
        build, (start, stop, step) = code.builder, map(code.whole, operands)
        span = build.ssub_with_overflow(stop, start)
        code.give_up(build.extract_value(span, 1))
        span = build.extract_value(span, 0)
        for number in span, step:
            code.give_up(code.is_outside(number, -(1 << 62), 1 << 62))
        code.give_up(code.test("==", step, 0))
        code.stop_if_wrapped(code.is_outside(span, -_SHORT_RANGE, _SHORT_RANGE))
        call = types.range_state64_type(types.int64, types.int64, types.int64)
        return code.context.get_function(range, call)(build, (start, stop, step))

    if not all(map(is_whole, kinds)):
        raise refusal("make a range of anything but ints")
    return types.range_state64_type, emit


@primitive
def items(kind: Any) -> Any:
    """What a loop runs over."""
    if is_set(kind):
        return sets.in_order
    if is_generator(kind):
        return generators.use_up
    if not _is_sequence(kind) and not isinstance(kind, types.RangeType):
        raise refusal("loop over {}", kind)
    return _nothing if is_tuple(kind) and not len(kind) else (kind, Code.keep)


@register_jitable
def _nothing(flag: Any, empty: Any) -> Any:
    return range(0)


@primitive
def in_any_order(kind: Any) -> Any:
    return sets.in_any_order if is_set(kind) else (kind, Code.keep)


@register_jitable
def _zeros(flag: Any, shape: Any) -> Any:
    stop_if_wrapped(flag)
    return np.zeros(shape, np.int64)


primitive(lambda shape: _zeros, "zeros")


@primitive
def not_text(kind: Any) -> Any:
    """For methods that mean something else to a str."""
    if is_text(kind):
        raise refusal("use this method of text")
    return kind, Code.keep


@primitive
def length(kind: Any) -> Any:
    if not _is_sequence(kind) and not isinstance(kind, types.RangeType) and not is_set(kind):
        raise refusal("take len() of {}", kind)
    if is_tuple(kind):
        return types.int64, lambda code, items: WORD(len(kind))
    if is_table(kind):  # with no call, as it is often a loop's bound
        return types.int64, lambda code, table: code.context.get_function(len, types.int64(kind))(
            code.builder, [table.value]
        )
    return sets.size if is_set(kind) else _length


@register_jitable
def _length(flag: Any, items: Any) -> int:
    return len(items)


@primitive_taking_none
def contains(item: Any, kind: Any) -> Any:
    if is_set(kind := unless_none(kind)):
        return sets.contains
    if is_text(kind) and is_text(item):
        return _is_in_text
    if is_text(kind):
        raise refusal("look for {} in text", item)
    return _is_among


@register_jitable
def _is_in_text(flag: Any, part: str, text: str) -> bool:
    return part in text


@register_jitable
def _is_among(flag: Any, item: Any, among: Any) -> bool:
    for each in items(flag, among):  # noqa: SIM110 (numba has no any())
        if truth(flag, equal(flag, each, item)):
            return True
    return False


@primitive
def remove(kind: Any, item: Any) -> Any:
    if not is_set(kind) and not is_list(kind):
        raise refusal("remove an item from {}", kind)
    return sets.remove if is_set(kind) else _remove


@register_jitable
def _remove(flag: Any, among: Any, item: Any) -> None:
    for place in range(len(among)):
        if truth(flag, equal(flag, among[place], item)):
            among.pop(place)
            return
    raise ValueError


def joining(name: str, *kinds: Any) -> Any:
    """The function for `+` or `*` on lists and tuples, if it is one of those."""
    if name == "add":
        left, right = kinds
        if (is_list(left) and left == right) or (is_tuple(left) and is_tuple(right)):
            return _join
    if name == "mul" and types.int64 in kinds:
        return _repeat if is_list(kinds[0]) else _repeat_right if is_list(kinds[1]) else None
    return None


@register_jitable
def _join(flag: Any, first: Any, second: Any) -> Any:
    return first + second


@register_jitable
def _repeat(flag: Any, pattern: Any, times: int) -> Any:
    stop_if_wrapped(flag)
    if times > _LONGEST_LIST:
        raise ArithmeticError
    return [item for _ in range(times) for item in pattern]


@register_jitable
def _repeat_right(flag: Any, times: int, pattern: Any) -> Any:
    return _repeat(flag, pattern, times)


@register_jitable
def extend(flag: Any, among: Any, more: Any) -> Any:
    """`+=` on a list, which every other name for that list sees."""
    stop_if_wrapped(flag)
    for place in range(len(more)):
        among.append(more[place])
    return among
