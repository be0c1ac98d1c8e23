"""The loops that apply a game's rules to arrays of states. Each is translated with the game."""

import numpy as np
from numpy.typing import NDArray

from games.kit.game import Game

States = NDArray[np.int64]


def expand(
    game: Game, states: States, endings: NDArray[np.int8], ends: NDArray[np.int32], room: States
) -> int:
    """Puts each state's children in `room`. Returns the number of states whose children fit."""
    filled = 0
    for index in range(len(states)):
        ending = game.ending(states[index])
        endings[index] = _code(ending)
        if ending is None:
            for child in game.moves(states[index]):
                if filled == len(room):
                    return index
                room[filled] = child
                filled += 1
        ends[index] = filled
    return len(states)


def expand_by_throw(
    game: Game, states: States, endings: NDArray[np.int8], ends: NDArray[np.int32], room: States
) -> int:
    """The same, with an entry in `ends` for each throw of each state."""
    filled = 0
    for index in range(len(states)):
        ending = game.ending(states[index])
        endings[index] = _code(ending)
        for throw in range(len(game.throws)):
            if ending is None:
                for child in game.moves_after(states[index], throw):
                    if filled == len(room):
                        return index
                    room[filled] = child
                    filled += 1
            ends[index * len(game.throws) + throw] = filled
    return len(states)


def _code(ending: int | None) -> int:
    if ending is None:
        return 0
    return ending


def canonical(game: Game, states: States) -> None:
    for index in range(len(states)):
        states[index] = game.canonical(states[index])


def tiers(game: Game, states: States) -> None:
    for index in range(len(states)):
        states[index] = game.tier(states[index])


def class_sizes(game: Game, states: States, room: States) -> None:
    for index in range(len(states)):
        states[index] = game.class_size(states[index])


def counted_class_sizes(game: Game, states: States, room: States) -> None:
    """For a game with no `class_size` of its own: the default needs a set, which is slow."""
    for index in range(len(states)):
        states[index] = _add_images(game, states[index], room, 0)


def images(game: Game, states: States, ends: States, room: States) -> None:
    filled = 0
    for index in range(len(states)):
        filled = _add_images(game, states[index], room, filled)
        ends[index] = filled


def _add_images(game: Game, state: int, room: States, first: int) -> int:
    """Writes the state's different images from `room[first]` on, and returns their end."""
    room[first] = state
    end = first + 1
    for image in game.symmetries(state):
        is_new = True
        for earlier in range(first, end):
            is_new &= room[earlier] != image
        room[end] = image
        end += is_new
    return end
