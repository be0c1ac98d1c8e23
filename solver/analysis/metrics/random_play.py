"""What both ways of measuring random play share: the moves to choose among, and the totals."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.kit.errors import MOVES
from games.kit.game import Game, Step, overrides
from solver.compiled_keys import GOLDEN_RATIO, hashed
from solver.keys import Keys
from solver.loading.catalogue import built_in_name
from solver.rows import Bools, Expansion, Ints, Places
from solver.rules.compiling import fastest_rules
from solver.rules.plain import PlainRules, Rules
from solver.runtime.jit import kernel
from solver.runtime.progress import Progress
from solver.runtime.wide_numbers import key_at

Floats = NDArray[np.float64]

_SLOTS = 2 * MOVES


class Totals(NamedTuple):
    """Expected amounts in one random game. The results are the first player's."""

    loss: float
    draw: float
    win: float
    plies: float
    #: The moves on offer, summed over the plies.
    offered: float
    #: Moves made from won or drawn positions, and those of them that kept the value.
    risked: float
    kept: float
    #: The part of `draw` in which play does not end.
    endless: float


#: Where each of the totals lies in an array of them.
LOSSES, DRAWS, WINS, PLIES, OFFERED, RISKED, KEPT, ENDLESS = range(len(Totals._fields))


def odds_of_throws(game: Game) -> Floats:
    weights = list(game.throws.values()) or [1]
    return np.array([weight / sum(weights) for weight in weights])


def choices(game: Game, progress: Progress, bits: int, *, compiled: bool) -> Rules:
    """Returns rules that give each named move once, as a built-in game's own do already."""
    if not built_in_name(game) and overrides(game, "named_moves"):
        return _Choices(game, PlainRules(game), PlainRules(_NamedMovesGame.of(game)))
    rules = fastest_rules(game, progress, bits) if compiled else PlainRules(game)
    return rules if built_in_name(game) else _Choices(game, rules, rules)


class _Choices(PlainRules):
    """Rules that take their moves from `choices`, and their keys and tiers from `rules`."""

    def __init__(self, game: Game, rules: Rules, choices: Rules) -> None:
        super().__init__(game)
        self._rules, self._choices = rules, choices
        self._is_named = overrides(game, "named_moves")

    @property
    def is_compiled(self) -> bool:
        return self._rules.is_compiled

    def expand(self, states: Keys, room: Keys) -> Expansion:
        if self._is_named:
            with self._lock:  # the stand-in's own lock does not cover the game that it calls
                moves = self._choices.expand_unreduced(states, room)
        else:
            moves = _without_repeats(self._choices.expand_unreduced(states, room))
        return replace(moves, children=self.canonical(moves.children))

    def canonical(self, states: Keys) -> Keys:
        return self._rules.canonical(states)

    def tiers(self, states: Keys) -> Ints:
        return self._rules.tiers(states)


class _NamedMovesGame(Game):
    """A game whose moves are another's named ones, two of which may lead to one state."""

    game: Game

    @classmethod
    def of(cls, game: Game) -> Game:
        named = cls()
        named.options["misere"] = game.options["misere"]
        vars(named).update(game=game, throws=game.throws, scored=game.scored, ending=game.ending)
        return named

    def moves(self, state: int) -> Iterator[int | Step]:
        return (move.state for move in self.game.named_moves(state))

    def moves_after(self, state: int, throw: int) -> Iterator[int | Step]:
        name = list(self.throws)[throw]
        return (move.state for move in self.game.named_moves(state) if move.throw == name)


def _without_repeats(moves: Expansion) -> Expansion:
    labels = moves.all_again().astype(np.int64) + (0 if moves.points is None else 2 * moves.points)
    is_new = np.ones(len(labels), np.bool_)
    _mark_repeats(moves.ends, moves.children, labels, is_new)
    if is_new.all():
        return moves
    ends = np.cumsum(np.append(0, is_new))[moves.ends].astype(np.int32)
    arrays = {name: getattr(moves, name) for name in ("children", "again", "points")}
    kept: dict[str, Any] = {name: a[is_new] for name, a in arrays.items() if a is not None}
    return replace(moves, ends=ends, **kept)


@kernel
def _mark_repeats(ends: Places, children: Keys, labels: Ints, is_new: Bools) -> None:
    """Clears `is_new` for each move that repeats an earlier one of its position.

    The hash table holds the numbers of moves, so the slots of earlier positions count as empty.
    """
    slots, first = np.full(_SLOTS, -1, np.int32), 0
    for end in ends:
        for move in range(first, end):
            child = key_at(children, move)
            slot = np.int64(hashed(child, GOLDEN_RATIO) >> np.uint64(40)) & _SLOTS - 1
            while is_new[move] and slots[slot] >= first:
                other = slots[slot]
                is_new[move] = key_at(children, other) != child or labels[other] != labels[move]
                slot = slot + 1 & _SLOTS - 1
            if is_new[move]:
                slots[slot] = move
        first = end
