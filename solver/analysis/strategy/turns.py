"""A game's moves as one side sees them, for many positions at once.

A state need not tell who moves, so a *turn* is the state where the strategy's side moves, and
`~state`, which is negative, where the opponent does. An array of turns holds int64 while they fit,
and Python's ints otherwise. NumPy works on both alike, and on any mixture of them.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from games.kit.errors import MOVES, ResourceError, UsageError, quoted
from games.kit.game import Game, as_step
from games.text.position import Position, start_position, write_position
from solver.keys import (
    NARROW,
    Keys,
    KeyType,
    as_ints,
    as_keys,
    as_numbers,
    bits_held,
    converted,
    distinct,
    grouped,
    is_wide,
    widening,
)
from solver.loading.user_files import users_code
from solver.rows import Bools, Expansion, Ints
from solver.rules.checking.checks import check_compiled_at
from solver.rules.compiling import fastest_rules, repays_compiling
from solver.rules.plain import PlainRules, Rules
from solver.runtime.machine import (
    MemoryCapError,
    memory_budget,
    memory_in_use,
    size_text,
    workable_cap,
)
from solver.runtime.progress import Progress

T = TypeVar("T")

OPPONENT = {"X": "O", "O": "X"}
_EXPANSIONS_PER_ROW = 4
_STATES_COMPARED = 500
_BYTES_PER_MOVE = 160  # at the peak of a batch, with its sorting and its lookups
_BYTES_PER_ROW = 64  # for a row of the table that the strategy meets, as it waits and once covered
_WIDE_COST = 4  # how many times as much memory Python's ints take
#: What compiling the rules and the kernels, and reading the table, add to the process.
CODE_BYTES = 160 << 20


class TurnMoves(NamedTuple):
    """The moves from the first `len(endings)` of some turns."""

    #: Each turn's result for the player to move, or 0 where play goes on.
    endings: NDArray[np.int8]
    #: For each move, the index of the turn that it is made from, ascending.
    parents: Ints
    children: Ints


class Turns:
    """Applies the rules to arrays of turns, and keeps the work within the memory allowed."""

    def __init__(self, game: Game, memory: str | int | None, progress: Progress) -> None:
        self.game, self._budget, self._progress = game, memory_budget(memory), progress
        self._rules: Rules = PlainRules(game)
        self._has_tried = False
        self._enough = 0
        self._key_type = NARROW  # the widest that the rules have needed so far

    @property
    def is_compiled(self) -> bool:
        return self._rules.is_compiled

    def compile_for(self, rows: int) -> None:
        """Compiles the rules if a table or a strategy of this many rows repays it."""
        if not self._has_tried and repays_compiling(self.game, rows * _EXPANSIONS_PER_ROW):
            self._has_tried = True
            self._rules = fastest_rules(self.game, self._progress, bits_held(self._key_type))

    def check_compiled_at(self, turns: Ints) -> None:
        """Compares compiled moves and endings with the plain ones, at a sample of the turns."""
        if self.is_compiled:
            sample = as_ints(states_of(turns[:: 1 + len(turns) // _STATES_COMPARED]))
            check_compiled_at(self.game, self._rules, sample)

    def start(self, side: str) -> Ints:
        start = start_position(self.game)
        return turn_array([start.state if start.to_move == side else ~start.state])

    @users_code()
    def name(self, turn: int, side: str) -> str:
        position = Position(turn, side) if turn >= 0 else Position(~turn, OPPONENT[side])
        return quoted(write_position(self.game, position))

    def classes(self, turns: Ints) -> Ints:
        """Returns the same turns, with each state replaced by its key."""
        return _turns_at(self._apply(self._rules.canonical, turns), turns < 0)

    def tiers(self, turns: Ints) -> Ints:
        return self._apply(self._rules.tiers, turns)

    def _apply(self, rule: Callable[[Keys], T], turns: Ints) -> T:
        """Applies a rule to the turns' states, in an array that is wide enough for its answers."""

        def attempt(kind: KeyType) -> T:
            self._key_type = kind
            return rule(converted(states, kind))

        states = states_of(turns)
        return widening(attempt, bits_held(self._key_type))

    def moves(self, turns: Ints, most_moves: int) -> TurnMoves:
        """Returns the moves from as many of the first turns as have about `most_moves` in all."""
        size = max(MOVES, most_moves)

        def expand(states: Keys) -> Expansion:
            return self._rules.expand_unreduced(states, np.empty(size, states.dtype))

        moves = self._apply(expand, turns[:size])
        parents = np.repeat(np.arange(len(moves.endings)), np.diff(moves.ends, prepend=0))
        is_theirs = (turns[parents] < 0) == moves.all_again()
        return TurnMoves(moves.endings, parents, _turns_at(moves.children, is_theirs))

    def children_by_class(self, turn: int) -> dict[int, int]:
        """Returns one turn for each class that a move leads to, by the plain rules."""
        game, state = self.game, max(turn, ~turn)
        children: dict[int, int] = {}
        if game.ending(state) is None:
            for step in map(as_step, game.moves(state)):
                child, key = int(step.state), int(game.canonical(step.state))
                is_theirs = (turn < 0) == bool(step.again)
                children.setdefault(*((~key, ~child) if is_theirs else (key, child)))
        return children

    def batches(self, turns: Ints, most_moves: int) -> Iterator[tuple[Ints, TurnMoves]]:
        while len(turns):
            moves = self.moves(turns, self.moves_within(most_moves))
            yield turns[: len(moves.endings)], moves
            turns = turns[len(moves.endings) :]

    def moves_within(self, most: int) -> int:
        """Returns how many moves the memory has room to work on, up to `most`."""
        move_bytes = _BYTES_PER_MOVE * self._cost
        self.require_room(MOVES * move_bytes)
        return min(most, (self._budget - memory_in_use()) // move_bytes)

    @property
    def _cost(self) -> int:
        return _WIDE_COST if is_wide(self._key_type) else 1

    def foresee(self, rows: int, key_type: KeyType) -> None:
        """Works out a cap that is enough for any strategy drawn from a table of so many rows."""
        self._key_type = key_type
        arrays = self._cost * (MOVES * _BYTES_PER_MOVE + rows * _BYTES_PER_ROW)
        self._enough = workable_cap(memory_in_use() + CODE_BYTES + arrays)

    def require_room(self, more: int) -> None:
        """Raises if `more` bytes would not fit. It names a cap only if one has been foreseen."""
        if memory_in_use() + more <= self._budget:
            return
        if self._budget < self._enough <= memory_budget(None):
            claim = "To be sure of room, this strategy needs at least"
            raise MemoryCapError(claim, self._enough, self._budget)
        raise ResourceError(
            f"This strategy needs more than the {size_text(self._budget)} of memory that it may "
            "use. Raise --memory, or choose a smaller game."
        )


class Waiting:
    """Turns that are still to be looked at, by tier."""

    def __init__(self, turns: Turns) -> None:
        self._turns = turns
        self._by_tier: dict[int, list[Ints]] = {}

    def __bool__(self) -> bool:
        return bool(self._by_tier)

    def add(self, turns: Ints) -> None:
        for tier, where in grouped(self._turns.tiers(turns)):
            arrays = self._by_tier.setdefault(tier, [])
            arrays.append(turns[where])
            if sum(map(len, arrays)) > 2 * len(arrays[0]):  # many may be repeats
                self._merge(arrays)

    def lowest(self) -> int:
        return min(self._by_tier)

    def take(self, tier: int) -> Ints:
        """Removes a tier's turns, and returns them in ascending order, so the opponent's first."""
        return self._merge(self._by_tier.pop(tier))

    def _merge(self, arrays: list[Ints]) -> Ints:
        self._turns.require_room(3 * sum(array.nbytes for array in arrays))
        arrays[:] = [distinct(np.concatenate(arrays))]
        return arrays[0]


def require_plain_result(game: Game) -> None:
    if game.throws or game.scored:
        kind = "a game of chance" if game.throws else "a scored game"
        raise UsageError(
            f"A strategy secures a win or a draw by force, so it is not for {kind}. "
            "`solvox query` and `solvox export` give the best moves."
        )


def turn_array(turns: Sequence[Any]) -> Ints:
    """Makes an array of turns, or of rows of them. NumPy's own choice of type could round them."""
    try:
        return np.array(turns, np.int64)
    except OverflowError:
        return np.array(turns, object)


def states_of(turns: Ints) -> Keys:
    states = np.maximum(turns, ~turns)
    return as_keys(states.tolist()) if states.dtype == object else states


def _turns_at(states: Keys, is_theirs: Bools) -> Ints:
    """Applies `~` where the opponent moves, by an exclusive or with -1."""
    return as_numbers(states) ^ -is_theirs.astype(np.int64)
