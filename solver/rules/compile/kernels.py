"""The loops that apply a game's rules to arrays of states. Each is translated with the game.

Their own arithmetic is on indexes, and is left as numba has it.
"""

from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from games.kit.game import Game
from games.kit.limits import MOVES
from solver.rules.compile.containers import whole
from solver.rules.compile.kinds import WORD, is_whole
from solver.rules.compile.primitive import Code, Operand, primitive, refusal, stop_if_wrapped

States = NDArray[np.int64]


def expand(
    game: Game, states: States, endings: NDArray[np.int8], ends: NDArray[np.int32], room: States
) -> int:
    """Puts each state's children in `room`. Returns the number of states whose children fit."""
    filled = 0
    for index in range(len(states)):
        endings[index] = ending = _code(game.ending(states[index]))
        if ending == 0:
            for child in game.moves(states[index]):
                if filled == len(room):
                    stop_if_wrapped()
                    return index
                room[filled] = _state(child)
                filled += 1
        ends[index] = filled
    stop_if_wrapped()
    return len(states)


def expand_by_throw(
    game: Game, states: States, endings: NDArray[np.int8], ends: NDArray[np.int32], room: States
) -> int:
    """The same, with an entry in `ends` for each throw of each state."""
    filled = 0
    for index in range(len(states)):
        endings[index] = ending = _code(game.ending(states[index]))
        for throw in range(len(game.throws)):
            if ending == 0:
                for child in game.moves_after(states[index], throw):
                    if filled == len(room):
                        stop_if_wrapped()
                        return index
                    room[filled] = _state(child)
                    filled += 1
            ends[index * len(game.throws) + throw] = filled
    stop_if_wrapped()
    return len(states)


def canonical(game: Game, states: States) -> None:
    for index in range(len(states)):
        states[index] = whole(game.canonical(states[index]))
    stop_if_wrapped()


def tiers(game: Game, states: States) -> None:
    for index in range(len(states)):
        states[index] = whole(game.tier(states[index]))
    stop_if_wrapped()


def class_sizes(game: Game, states: States, room: States) -> None:
    for index in range(len(states)):
        states[index] = whole(game.class_size(states[index]))
    stop_if_wrapped()


def counted_class_sizes(game: Game, states: States, room: States) -> None:
    """For a game with no `class_size` of its own: the default needs a set, which is slow."""
    for index in range(len(states)):
        states[index] = _add_images(game, states[index], room, 0)
    stop_if_wrapped()


def images(game: Game, states: States, ends: States, room: States) -> None:
    filled = 0
    for index in range(len(states)):
        filled = _add_images(game, states[index], room, filled)
        ends[index] = filled
    stop_if_wrapped()


def _add_images(game: Game, state: int, room: States, first: int) -> int:
    """Writes the state's different images from `room[first]` on, and returns their end."""
    room[first] = state
    end, count = first + 1, 0
    for given in game.symmetries(state):
        image = whole(given)
        count += 1  # noqa: SIM113 (a compiled loop stays bare)
        if count > MOVES:
            raise ValueError
        is_new = True
        for earlier in range(first, end):
            is_new &= room[earlier] != image
        room[end] = image
        end += is_new
    return end


@primitive
def _state(child: Any) -> Any:
    def emit(code: Code, child: Operand) -> Any:
        code.flag_overflow(code.test("<", code.whole(child), 0))
        return code.whole(child)

    if not is_whole(child):
        raise refusal("take {} for a state", child, advice="A state is an int.")
    return types.int64, emit


def _code_of(ending: Any) -> Any:
    """0 for None. What may be a bare int, and not WIN, LOSS or DRAW, is for Python to judge."""

    def emit(code: Code, ending: Operand) -> Any:
        is_none, result = code.split(ending)
        if isinstance(result.kind, types.IntEnumMember):
            return code.builder.select(is_none, WORD(0), result.value)
        code.give_up(code.builder.not_(is_none))
        return WORD(0)

    return types.int64, emit


_code = primitive(_code_of, takes_none=True)
