"""Local sets of ints, or of tuples of small ints.

A set is held as a list of its members, each packed into an int. That list is not in the order in
which Python would loop over the set, so code whose result could depend on the order gives up.
"""

from typing import Any, NamedTuple

from numba import types
from numba.cpython.unsafe.tuple import tuple_setitem
from numba.extending import overload, register_jitable

from solver.rules.compile.comparing import equal
from solver.rules.compile.primitive import (
    WORD,
    Code,
    NumpyInt,
    Operand,
    any_int,
    as_any_int,
    holds,
    is_set,
    is_tuple,
    is_whole,
    primitive,
    primitive_taking_width,
    refusal,
)

_WIDTH, _HOLDS_NUMPY = range(2)
_UNSET = -1


class LocalSet(NamedTuple):
    solvox_set: list[int]
    #: The length of each member (0 for an int), and whether any came from NumPy.
    facts: list[int]
    #: A value of the members' kind.
    example: Any


@primitive_taking_width
def _packed(int_bits: int, member: Any) -> Any:
    """Gives the member as one int, its length, and whether it holds a NumPy number."""
    width = len(member) if is_tuple(member) else 0
    if not all(map(is_whole, member if width else [member])):
        raise refusal("keep anything in a set but ints or tuples of ints")
    result = types.BaseTuple.from_types([any_int(int_bits), types.int64, types.int64])

    def emit(code: Code, member: Operand) -> Any:
        build, bits = code.builder, 63 // max(1, width)
        word = WORD(0)
        for number in map(code.whole, code.parts(member) if width else ()):
            code.give_up(code.is_outside(number, -(1 << bits - 1), (1 << bits - 1) - 1))
            word = build.or_(build.shl(word, WORD(bits)), build.add(number, WORD(1 << bits - 1)))
        packed = code.resized(Operand(types.int64, word) if width else member, int_bits)
        parts = packed, WORD(width), WORD(int(holds(member.kind, NumpyInt)))
        return code.context.make_tuple(build, result, parts)

    return result, emit


@primitive
def _example_of(members: Any) -> Any:
    """Gives a member made of zeros. A set that starts empty is taken to hold ints."""
    member: Any = getattr(members, "dtype", None)
    kind = types.UniTuple(types.int64, len(member)) if is_tuple(member) else types.int64
    return kind, lambda code, members: code.context.get_constant_null(kind)


@primitive
def new_set(members: Any) -> Any:
    """Makes a set from a list, or from the empty tuple."""
    return _empty if is_tuple(members) else _new


@register_jitable
def _empty(flag: Any, members: Any) -> LocalSet:
    return LocalSet([as_any_int(flag, 0)][:0], [_UNSET, 0], _example_of(flag, members))


@register_jitable
def _new(flag: Any, members: Any) -> LocalSet:
    made = _empty(flag, members)
    for member in members:
        _add(flag, made, member)
    return made


@register_jitable
def _place(flag: Any, members: LocalSet, member: Any) -> int:
    word, width, _ = _packed(flag, member)
    words = members.solvox_set
    if members.facts[_WIDTH] == width:
        for place in range(len(words)):
            if equal(flag, words[place], word):
                return place
    return -1


@register_jitable
def contains(flag: Any, member: Any, members: LocalSet) -> bool:
    return _place(flag, members, member) >= 0


@register_jitable
def size(flag: Any, members: LocalSet) -> int:
    return len(members.solvox_set)


@register_jitable
def _add(flag: Any, members: LocalSet, member: Any) -> None:
    if _place(flag, members, member) < 0:
        word, width, is_numpy = _packed(flag, member)
        facts = members.facts
        if facts[_WIDTH] != width and facts[_WIDTH] != _UNSET:
            raise ValueError
        facts[_WIDTH] = width
        facts[_HOLDS_NUMPY] |= is_numpy
        members.solvox_set.append(word)


@register_jitable
def _discard(flag: Any, members: LocalSet, member: Any) -> None:
    place = _place(flag, members, member)
    if place >= 0:
        members.solvox_set.pop(place)


@register_jitable
def remove(flag: Any, members: LocalSet, member: Any) -> None:
    if not contains(flag, member, members):
        raise KeyError
    _discard(flag, members, member)


@primitive
def set_add(kind: Any, member: Any) -> Any:
    if not is_set(kind):
        raise refusal("use add() or update() on {}", kind)
    return _add


@primitive
def discard(kind: Any, member: Any) -> Any:
    if not is_set(kind):
        raise refusal("use discard() on {}", kind)
    return _discard


@primitive
def _low_word(packed: Any) -> Any:
    return types.int64, Code.whole


def _unpacked(word: int, width: int, example: Any) -> Any:
    """Turns a word back into a member like the example. Only compiled code can call it."""
    raise NotImplementedError


@overload(_unpacked)
def _unpacking(word: int, width: int, example: Any) -> Any:
    wanted = len(example) if is_tuple(example) else 0
    bits = 63 // max(1, wanted)

    def as_int(word: int, width: int, example: Any) -> Any:
        if width:
            raise TypeError
        return word

    def as_tuple(word: int, width: int, example: Any) -> Any:
        if width != wanted:
            raise TypeError
        fields = _low_word(None, word)
        for place in range(wanted):
            field = fields >> (wanted - 1 - place) * bits & (1 << bits) - 1
            example = tuple_setitem(example, place, field - (1 << bits - 1))
        return example

    return as_tuple if wanted else as_int


@register_jitable
def in_any_order(flag: Any, members: LocalSet) -> Any:
    if members.facts[_HOLDS_NUMPY]:
        raise ValueError
    return [_unpacked(word, members.facts[_WIDTH], members.example) for word in members.solvox_set]


@register_jitable
def in_order(flag: Any, members: LocalSet) -> Any:
    """Gives up unless the set is empty, since only Python knows its order."""
    if len(members.solvox_set):
        raise ValueError
    return in_any_order(flag, members)
