"""What the kernels of listing.py do, in plain Python, with an error for each fault of the rules."""

import inspect
import itertools
import reprlib
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from games.kit.errors import MOVES, STATE_BITS, RulesError
from games.kit.game import Game, Points, Value, is_scored
from games.kit.scoring import as_played, ending_of, sign_of_play, step_of
from solver.engines.search.scores import FORBIDDEN, MOST, RANGE, SETTLED, TOP, out_of_range
from solver.loading.user_files import users_code
from solver.rows import Ints
from solver.rules.plain import too_many_moves

_SCORES = {Value.LOSS: -TOP, Value.DRAW: 0, Value.WIN: TOP}
_MOST_ORDER = (1 << STATE_BITS) - 1


def has_priority(game: Game) -> bool:
    """A game may use the name for something else."""
    method = getattr(game, "priority", None)
    if not inspect.ismethod(method):
        return False
    kinds = [each.kind for each in inspect.signature(method).parameters.values()]
    return len(kinds) == 2 and max(kinds) <= inspect.Parameter.POSITIONAL_OR_KEYWORD


def terms_of(game: Game, uses_symmetries: bool) -> Ints:
    if is_scored(game):
        terms = [0, *[FORBIDDEN] * len(Value), 0, sign_of_play(game)]
    else:
        terms = [0, *(_SCORES[as_played(game, value)] for value in Value), FORBIDDEN, 0]
    return np.array([*terms, uses_symmetries], np.int64)


def final_score(game: Game, state: int) -> int | None:
    """None while play goes on."""
    ending = ending_of(game, state)
    if isinstance(ending, Points):
        return _in_range(ending.n)
    return None if ending is None else _SCORES[ending]


def _in_range(points: int) -> int:
    if abs(points) >= RANGE:
        raise out_of_range()
    return points


class _Move(NamedTuple):
    child: int
    score: int | None  # the child's, if it is finished
    again: bool
    points: int

    def ends_with(self, score: int) -> bool:
        """For its maker."""
        return self.score == (score if self.again else -score)


class PlainListing:
    def __init__(self, game: Game, uses_symmetries: bool) -> None:
        self._game: Any = game
        self._key = game.canonical if uses_symmetries else int
        self._has_priority = has_priority(game)

    def __call__(self, state: int) -> Ints:
        """A row for each move, in the columns of scores.py."""
        with users_code():
            moves = self._moves(state)
            winning = [move for move in moves if move.ends_with(TOP)]
            return np.array([self._row(state, move) for move in winning[:1] or moves], np.int64)

    def _row(self, state: int, move: _Move) -> tuple[int, ...]:
        child, score, again, points = move
        order = 0
        if score is None and self._has_priority:
            order = self._priority(state, child)
        elif score is None:
            replies = [reply for reply in self._moves(child) if not reply.ends_with(-TOP)]
            score = MOST if any(reply.ends_with(TOP) for reply in replies) else None
            order = points * MOVES + (len(replies) if again else -len(replies))
        if score is not None:
            return child, SETTLED, score, again, points, 0
        key = self._state("canonical", child, self._key(child))
        return child, key, 0, again, points, order

    def _moves(self, state: int) -> list[_Move]:
        game = self._game
        offered = list(itertools.islice(game.moves(state), MOVES + 1))
        if len(offered) > MOVES:
            raise too_many_moves(state)
        if not offered:
            raise RulesError(f"The position {game.format(state)} is not finished, but has no move.")
        moves = []
        for move in offered:
            step = step_of(game, state, move)
            child = self._state("moves", state, step.state)
            moves.append(_Move(child, final_score(game, child), step.again, _in_range(step.points)))
        return moves

    def _priority(self, state: int, child: int) -> int:
        order = self._game.priority(state, child)
        if not isinstance(order, Integral):
            raise RulesError(
                f"priority() gave {reprlib.repr(order)} at {self._game.format(state)}. It must "
                "give an int."
            )
        return max(-_MOST_ORDER, min(int(order), _MOST_ORDER))

    def _state(self, rule: str, state: int, given: object) -> int:
        if not isinstance(given, Integral) or not 0 <= int(given) < 1 << STATE_BITS:
            raise RulesError(
                f"{rule}() gave {reprlib.repr(given)} at {self._game.format(state)}. A state must "
                f"be a whole number from 0 up, and the limit is {STATE_BITS} bits."
            )
        return int(given)
