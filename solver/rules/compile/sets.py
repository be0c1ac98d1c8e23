"""Local sets of ints, or of tuples of small ints.

A set is a list of its members, each packed into a word, in the order in which they came. That
settles CPython's order for as long as none has left. After that, a loop over the set gives up.
"""

import functools
from typing import Any, NamedTuple

from numba import types
from numba.cpython.unsafe.tuple import tuple_setitem
from numba.extending import overload, register_jitable

from solver.rules.compile.kinds import WORD, NumpyInt, holds, is_set, is_tuple, is_whole
from solver.rules.compile.primitive import Code, Operand, primitive, refusal
from solver.rules.compile.set_order import IS_THIS_PYTHONS_ORDER, slots_after

_WIDTH, _IS_UNORDERED, _IS_LOOPED_OVER, _HOLDS_NUMPY = range(4)
_UNSET = -1


class LocalSet(NamedTuple):
    solvox_set: list[int]
    facts: list[int]  # the length of each member (0 for an int), and the three flags above
    example: Any  # gives the members' kind


@primitive
def _packed(member: Any) -> Any:
    """The member as a word, its length, and whether unpacking would lose what it is."""
    width = len(member) if is_tuple(member) else 0
    if not all(map(is_whole, member if width else [member])):
        raise refusal("keep anything in a set but ints or tuples of ints")
    result = types.UniTuple(types.int64, 3)

    def emit(code: Code, member: Operand) -> Any:
        build, bits = code.builder, 63 // max(1, width)
        word = WORD(0) if width else code.whole(member)
        for number in map(code.whole, code.parts(member) if width else ()):
            code.give_up(code.is_outside(number, -(1 << bits - 1), (1 << bits - 1) - 1))
            word = build.or_(build.shl(word, WORD(bits)), build.add(number, WORD(1 << bits - 1)))
        parts = word, WORD(width), WORD(int(holds(member.kind, NumpyInt)))
        return code.context.make_tuple(build, result, parts)

    return result, emit


@primitive
def _example_of(members: Any) -> Any:
    """A member of zeros. A set that starts empty is taken to hold ints when it is looped over."""
    member: Any = getattr(members, "dtype", None)
    kind = types.UniTuple(types.int64, len(member)) if is_tuple(member) else types.int64
    return kind, lambda code, members: code.context.get_constant_null(kind)


@primitive
def new_set(members: Any) -> Any:
    """From a list, or from the empty tuple."""
    return _empty if is_tuple(members) else _new


@register_jitable
def _empty(flag: Any, members: Any) -> LocalSet:
    return LocalSet([0][:0], [_UNSET, 0, 0, 0], _example_of(flag, members))


@register_jitable
def _new(flag: Any, members: Any) -> LocalSet:
    made = _empty(flag, members)
    for member in members:
        _add(flag, made, member)
    return made


@primitive
def copied_from(source: Any) -> Any:
    """What set() is given. CPython lays out a copy of another set in a way of its own."""
    is_ordered = isinstance(source, types.List | types.RangeType) or is_tuple(source)
    return types.boolean, lambda code, _: code.context.get_constant(types.boolean, is_ordered)


@register_jitable
def _ordered_if(flag: Any, members: LocalSet, condition: bool) -> LocalSet:
    members.facts[_IS_UNORDERED] |= not condition
    return members


@register_jitable
def _place(flag: Any, members: LocalSet, member: Any) -> int:
    word, width, _ = _packed(flag, member)
    words = members.solvox_set
    if members.facts[_WIDTH] == width:
        for place in range(len(words)):
            if words[place] == word:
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
        if facts[_IS_LOOPED_OVER] or (facts[_WIDTH] != width and facts[_WIDTH] != _UNSET):
            raise ValueError  # Python refuses the change if that loop is still running
        facts[_WIDTH] = width
        facts[_HOLDS_NUMPY] |= is_numpy
        members.solvox_set.append(word)


@register_jitable
def _discard(flag: Any, members: LocalSet, member: Any) -> None:
    place = _place(flag, members, member)
    if place >= 0:
        if members.facts[_IS_LOOPED_OVER]:
            raise ValueError
        members.facts[_IS_UNORDERED] = 1
        members.solvox_set.pop(place)


@register_jitable
def remove(flag: Any, members: LocalSet, member: Any) -> None:
    if not contains(flag, member, members):
        raise KeyError
    _discard(flag, members, member)


def _method(name: str, function: Any, kind: Any, argument: Any) -> Any:
    if not is_set(kind):
        raise refusal(f"use {name}() on {{}}", kind)
    return function


primitive(functools.partial(_method, "add", _add), "set_add")
primitive(functools.partial(_method, "discard", _discard), "discard")
primitive(functools.partial(_method, "update", _ordered_if), "ordered_if")


def _unpacked(word: int, width: int, example: Any) -> Any:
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
        for place in range(wanted):
            field = word >> (wanted - 1 - place) * bits & (1 << bits) - 1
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
    if members.facts[_IS_UNORDERED] or not IS_THIS_PYTHONS_ORDER:
        raise ValueError
    members.facts[_IS_LOOPED_OVER] = 1
    arrived = in_any_order(flag, members)
    return [arrived[each] for each in slots_after([hash(m) for m in arrived]) if each >= 0]
