"""The loops that apply a game's rules to arrays of states. Each is translated with the game.

Their own arithmetic is on indexes, and is left as numba has it.
"""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from games.kit.errors import MOVES
from games.kit.game import Game
from solver.rows import Bools, Ints
from solver.rules.compile.containers import POINTS, STEP, member, whole
from solver.rules.compile.primitive import (
    WORD,
    Code,
    Operand,
    is_whole,
    primitive,
    primitive_taking_none,
    refusal,
    stop_if_wrapped,
)

_BLOCK = 256  # states
#: This follows the three values in `endings`, for a position that ends with `Points`.
BY_POINTS = 4


def expand(
    game: Game,
    states: Ints,
    endings: NDArray[np.int8],
    ends: NDArray[np.int32],
    room: Ints,
    again: Bools,
    points: Ints,
    finals: Ints,
) -> int:
    """Puts each state's children in `room`. Returns the number of states whose children fit.

    `again`, `points` and `finals` start as zeros, and only a `Step` or `Points` is noted there.
    """
    filled = 0
    for first in range(0, len(states), _BLOCK):
        # Endings get a loop of their own, which has no branch to mispredict and may be vectorised.
        some, theirs = states[first : first + _BLOCK], endings[first : first + _BLOCK]
        for at in range(min(len(some), len(theirs))):
            theirs[at] = _ending_entry(game.ending(some[at]), first + at, finals)
        for at in range(len(some)):
            if theirs[at] == 0:
                for child in game.moves(some[at]):
                    if filled >= len(room):
                        stop_if_wrapped()
                        return first + at
                    _put(child, filled, room, again, points)
                    filled += 1
            ends[first + at] = filled
    stop_if_wrapped()
    return len(states)


def expand_by_throw(
    game: Game,
    states: Ints,
    endings: NDArray[np.int8],
    ends: NDArray[np.int32],
    room: Ints,
    again: Bools,
    points: Ints,
    finals: Ints,
) -> int:
    """Does what `expand` does, with an entry in `ends` for each throw of each state."""
    filled = 0
    for index in range(len(states)):
        endings[index] = ending = _ending_entry(game.ending(states[index]), index, finals)
        for throw in range(len(game.throws)):
            if ending == 0:
                for child in game.moves_after(states[index], throw):
                    if filled >= len(room):
                        stop_if_wrapped()
                        return index
                    _put(child, filled, room, again, points)
                    filled += 1
            ends[index * len(game.throws) + throw] = filled
    stop_if_wrapped()
    return len(states)


def canonical(game: Game, states: Ints) -> None:
    for index in range(len(states)):
        states[index] = whole(game.canonical(states[index]))
    stop_if_wrapped()


def tiers(game: Game, states: Ints) -> None:
    for index in range(len(states)):
        states[index] = whole(game.tier(states[index]))
    stop_if_wrapped()


def class_sizes(game: Game, states: Ints, room: Ints) -> None:
    for index in range(len(states)):
        states[index] = whole(game.class_size(states[index]))
    stop_if_wrapped()


def counted_class_sizes(game: Game, states: Ints, room: Ints) -> None:
    """Counts each state's different images, without the slow set of the default `class_size`."""
    for index in range(len(states)):
        room[0] = states[index]
        count = size = 1
        for given in game.symmetries(states[index]):
            room[count] = image = whole(given)
            is_new = True
            for earlier in range(count):
                is_new &= room[earlier] != image
            count, size = count + 1, size + is_new
        states[index] = size
    stop_if_wrapped()


def images(game: Game, states: Ints, ends: Ints, room: Ints) -> None:
    """Puts each state's different images in `room`, the state first."""
    filled = 0
    for index in range(len(states)):
        room[filled] = states[index]
        first, filled, count = filled, filled + 1, 0
        for given in game.symmetries(states[index]):
            room[filled] = image = whole(given)
            count += 1  # noqa: SIM113 (a compiled loop stays bare)
            if count > MOVES:
                raise ValueError
            is_new = True
            for earlier in range(first, filled):
                is_new &= room[earlier] != image
            filled += is_new
        ends[index] = filled
    stop_if_wrapped()


@primitive
def _put(child: Any, *_: Any) -> Any:
    """Stores a move, which is a bare state or a `Step`, at a place in the arrays."""

    def emit(code: Code, child: Operand, at: Operand, *arrays: Operand) -> Any:
        room, again, points = arrays
        if child.kind == STEP:
            _store(code, again, at, member(code, child, "again"))
            _store(code, points, at, member(code, child, "points"))
        state = member(code, child, "state") if child.kind == STEP else code.whole(child)
        code.flag_overflow(code.test("<", state, 0))
        _store(code, room, at, state)
        return state

    if not is_whole(child) and child != STEP:
        raise refusal("take {} for a state", child, advice="A state is an int.")
    return types.int64, emit


@primitive_taking_none
def _ending_entry(ending: Any, *_: Any) -> Any:
    """Gives an ending's entry for `endings`, which is 0 for None. It gives up on a bare int."""

    def emit(code: Code, ending: Operand, at: Operand, finals: Operand) -> Any:
        is_none, result = code.split(ending)
        if result.kind == POINTS:
            _store(
                code, finals, at, code.builder.select(is_none, WORD(0), member(code, result, "n"))
            )
            return code.builder.select(is_none, WORD(0), WORD(BY_POINTS))
        if isinstance(result.kind, types.IntEnumMember):
            return code.builder.select(is_none, WORD(0), result.value)
        code.give_up(code.builder.not_(is_none))
        return WORD(0)

    return types.int64, emit


def _store(code: Code, array: Operand, at: Operand, value: Any) -> None:
    view = code.context.make_array(array.kind)(code.context, code.builder, array.value)
    code.give_up(code.test(">=", at.value, view.nitems))
    place = cgutils.gep(code.builder, view.data, at.value)
    code.context.pack_value(code.builder, array.kind.dtype, value, place)
