"""The interface to a game's rules on arrays of states, and its form in plain Python."""

import itertools
import reprlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from numbers import Integral
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from games.kit.errors import MOVES, STATE_BITS, RulesError
from games.kit.game import Game, Points, Step, images_of, state_of
from games.kit.scoring import ending_of, step_of, value_of
from solver.loading.user_files import users_code
from solver.rows import Expansion, Ints
from solver.runtime.workers import while_wanted

_LOCKS: WeakValueDictionary[int, Any] = WeakValueDictionary()
_FINDING_A_LOCK = threading.Lock()


def lock_of(game: Game) -> AbstractContextManager[object]:
    """Returns the lock to hold while a game's rules run, since they may use scratch data on it."""
    with _FINDING_A_LOCK:
        return _LOCKS.setdefault(id(game), threading.RLock())


class UncompilableError(RulesError):
    """The rules can run only as plain Python."""

    @property
    def notice(self) -> str:
        return f"{self}\nGoing on in plain Python, which is far slower."


class Rules(ABC):
    """A game's rules on arrays of states, with `misere` applied. Any thread may call them."""

    @property
    def is_compiled(self) -> bool:
        return False

    @abstractmethod
    def expand(self, states: Ints, room: Ints) -> Expansion:
        """Finds the children's keys for as many states as fit in `room`, of MOVES or more."""

    @abstractmethod
    def expand_unreduced(self, states: Ints, room: Ints) -> Expansion:
        """Does the same, but gives each child as the game yields it, and not as its key."""

    @abstractmethod
    def canonical(self, states: Ints) -> Ints: ...

    @abstractmethod
    def tiers(self, states: Ints) -> Ints: ...

    @abstractmethod
    def class_sizes(self, states: Ints) -> Ints: ...

    @abstractmethod
    def images(self, states: Ints) -> tuple[Ints, Ints]:
        """Returns where each state's images end, and the different images, each state first."""


class PlainRules(Rules):
    def __init__(self, game: Game) -> None:
        self.game, self._lock = game, lock_of(game)

    def expand(self, states: Ints, room: Ints) -> Expansion:
        moves = self.expand_unreduced(states, room)
        moves.children[:] = self.canonical(moves.children)
        return moves

    def expand_unreduced(self, states: Ints, room: Ints) -> Expansion:
        game = self.game
        endings: list[int] = []
        ends: list[int] = []
        children: list[int] = []
        steps: dict[int, Step] = {}  # by the number of the move
        finals: list[int] = []
        with self._lock, users_code():
            for state in while_wanted(states.tolist()):
                ending = ending_of(game, state)
                groups = self._moves_by_throw(state, finished=ending is not None)
                if len(children) + sum(map(len, groups)) > len(room):
                    break
                finals.append(ending.n if isinstance(ending, Points) else 0)
                endings.append(value_of(ending) or 0)
                for group in groups:
                    for move in group:
                        if isinstance(move, Step):
                            steps[len(children)] = step_of(game, state, move)
                        children.append(state_of(move))
                    ends.append(len(children))
        room[: len(children)] = children
        again, points = np.zeros(len(children), np.bool_), np.zeros(len(children), np.int64)
        for number, step in steps.items():
            again[number], points[number] = step.again, step.points
        return Expansion(
            np.array(endings, np.int8),
            np.array(ends, np.int32),
            room[: len(children)],
            again if again.any() else None,
            *((points, np.array(finals, np.int64)) if game.scored else ()),
        )

    def _moves_by_throw(self, state: int, finished: bool) -> list[list[int | Step]]:
        game = self.game
        if finished:
            return [[]] * max(1, len(game.throws))
        offers = [game.moves_after(state, throw) for throw in range(len(game.throws))]
        groups = [list(itertools.islice(each, MOVES + 1)) for each in offers or [game.moves(state)]]
        if sum(map(len, groups)) > MOVES:
            raise too_many_moves(state)
        for child in map(state_of, itertools.chain(*groups)):
            if not isinstance(child, int | np.integer) or not 0 <= child < 1 << STATE_BITS:
                raise RulesError(
                    f"A move from {game.format(state)} leads to {child!r}. A state must be a "
                    f"whole number from 0 up, and the limit is {STATE_BITS} bits."
                )
        return groups

    def canonical(self, states: Ints) -> Ints:
        return self._each(self.game.canonical, states)

    def tiers(self, states: Ints) -> Ints:
        return self._each(self.game.tier, states)

    def class_sizes(self, states: Ints) -> Ints:
        return self._each(self.game.class_size, states)

    def images(self, states: Ints) -> tuple[Ints, Ints]:
        with self._lock, users_code():
            classes = [images_of(self.game, state) for state in while_wanted(states.tolist())]
        ends = np.cumsum([len(images) for images in classes], dtype=np.int64)
        return ends, _as_array(list(itertools.chain(*classes)), "symmetries")

    def _each(self, rule: Callable[[int], Any], states: Ints) -> Ints:
        with self._lock, users_code():
            # map() would hide StopIteration.
            results = [rule(state) for state in while_wanted(states.tolist())]
        return _as_array(results, getattr(rule, "__name__", "A rule"))


def _as_array(results: list[Any], rule: str) -> Ints:
    try:
        return np.fromiter(results, np.int64, len(results))
    except (OverflowError, TypeError, ValueError):
        wrong = next(n for n in results if not isinstance(n, Integral) or int(n) >> STATE_BITS)
        raise RulesError(
            f"{rule}() gave {reprlib.repr(wrong)}. It must give a whole number from 0 up, and the "
            f"limit is {STATE_BITS} bits."
        ) from None


def too_many_moves(state: int) -> RulesError:
    return RulesError(f"The state {state} has more than {MOVES:,} moves, which is the limit.")
