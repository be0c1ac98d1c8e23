"""Moves that give an extra turn or gain points, and endings that are counted in points."""

import operator
import reprlib
from dataclasses import KW_ONLY, dataclass
from typing import Any

from games.kit.errors import RulesError


@dataclass(frozen=True, slots=True, order=True)
class Step:
    """What `moves` or `moves_after` may yield in place of a bare state."""

    state: int
    _: KW_ONLY
    #: The same player moves next.
    again: bool = False
    #: What the mover gains, in a `scored` game.
    points: int = 0

    def __post_init__(self) -> None:
        if (type(self.state), type(self.again), type(self.points)) != (int, bool, int):
            object.__setattr__(self, "state", _whole(self.state, "The state of a Step"))
            object.__setattr__(self, "again", bool(self.again))
            object.__setattr__(self, "points", _whole(self.points, "The points of a Step"))


@dataclass(frozen=True, slots=True)
class Points:
    """The ending of a `scored` game: the player to move gains `n` more, which may be negative."""

    n: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "n", _whole(self.n, "The n of Points(n)"))

    def __str__(self) -> str:
        return f"Points({self.n})"


def state_of(move: int | Step) -> int:
    """Where something that `moves` yielded leads."""
    return move.state if isinstance(move, Step) else move


def as_step(move: int | Step) -> Step:
    return move if isinstance(move, Step) else Step(move)


def simplest(move: int | Step) -> int | Step:
    """The bare state, if a step says no more than that. Equal moves then compare equal."""
    return move if isinstance(move, Step) and (move.again or move.points) else state_of(move)


def _whole(number: Any, what: str) -> int:
    try:
        return int(operator.index(number))
    except TypeError:
        raise RulesError(f"{what} must be a whole number, not {reprlib.repr(number)}.") from None
