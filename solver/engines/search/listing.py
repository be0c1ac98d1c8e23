"""Lists a position's moves for the search: in plain Python at first, and compiled once that pays.

The kernels here are translated with the game's rules. Wherever they raise or overflow, the search
asks `_PlainListing`, which gives the same rows or an error that names the fault in the rules.

Moves are ordered by the game's `priority`. If it has none, a move is promising when it gains points
and leaves the opponent few replies.
"""

import contextlib
import itertools
import reprlib
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numba import types

from games.kit.errors import MOVES, STATE_BITS, RulesError
from games.kit.game import Game, Points, Value
from games.kit.scoring import as_played, ending_of, sign_of_play, step_of
from games.kit.traits import run_time_sizes
from solver.engines.search.bounds import MOST, OUT_OF_RANGE_MESSAGE, RANGE, TOP, UnsearchableError
from solver.engines.search.descent import (
    AGAIN,
    COLUMNS,
    FRAME_COLUMNS,
    NEXT,
    ORDER,
    POINTS,
    ROW,
    SCORE,
    UNSETTLED,
    WAIT,
)
from solver.keys import NARROW, Keys, KeyType, as_ints, as_keys
from solver.loading.user_files import users_code
from solver.rows import Ints
from solver.rules.compile.containers import POINTS as POINTS_KIND
from solver.rules.compile.containers import STEP, member, whole
from solver.rules.compile.primitive import (
    WORD,
    Code,
    Operand,
    is_whole,
    primitive,
    refusal,
    stop_if_wrapped,
)
from solver.rules.compile.program import GIVING_UP, Program
from solver.rules.compile.translate import translate
from solver.rules.compiling import HANDED_BACK_NOTICE, MANY_HANDED_BACK, Workload
from solver.rules.plain import UncompilableError, lock_of, too_many_moves
from solver.runtime.jit import is_cached
from solver.runtime.progress import Progress

# The *terms* are an array that tells the kernels how the game is being played. It begins with the
# score of each kind of ending: none, each `Value`, and `Points`. Then comes the sign by which
# points are multiplied, or 0 if the game may give none, and then whether to use symmetries.
_BY_POINTS, _SIGN, _SYMMETRIC = 4, 5, 6
_FORBIDDEN = 2 * TOP  # the score of a kind of ending that the game may not give

_SCORES = {Value.LOSS: -TOP, Value.DRAW: 0, Value.WIN: TOP}
_REPLIES_PER_POINT = 8
_WINS_AT_ONCE = -1
_MOST_ORDER = (1 << 63) - 1
_COMPARED = 200  # the compiled rules must agree with the plain ones at this many positions


class Listed(NamedTuple):
    """A position's moves, as rows for the arrays of the same names in a search's stack."""

    moves: Ints
    states: Keys
    keys: Keys

    def meaning(self) -> list[tuple[int, ...]]:
        """Returns the rows without what cannot change an answer, such as their order."""
        return sorted(
            (score, again, points, key if score == UNSETTLED else 0)
            for (score, again, points, _), key in zip(
                self.moves.tolist(), as_ints(self.keys), strict=True
            )
        )


class SearchRules:
    """The rules as the search calls them, which decide for themselves when to compile."""

    def __init__(self, game: Game, progress: Progress, uses_symmetries: bool) -> None:
        self._game, self._progress = game, progress
        self._kernel = by_priority if _has_priority(game) else by_replies
        self._plain = _PlainListing(game, uses_symmetries)
        self._lock = lock_of(game)
        self._workload, self._handed_back = Workload(), 0
        self._compared: dict[int, Listed] = {}
        self._has_warned = False
        self.terms = _terms_of(game, uses_symmetries)
        self.sizes = tuple(run_time_sizes(game).values()) or (0,)
        self.key_type = NARROW
        #: The address of the compiled kernel, or 0 until there is one.
        self.address = 0

    def widen(self, kind: KeyType) -> None:
        """Goes back to plain Python, until a kernel is compiled for the wider keys."""
        self.key_type, self.address = kind, 0
        self._compared.clear()

    def plain_moves(self, state: int) -> Listed:
        """Raises TooWideError if a state does not fit in `key_type`."""
        with self._lock:
            if self.address:
                self._handed_back += 1
            else:
                self._workload.sample(lambda: self._plain.rows(state))
                self._workload.states += 1
            listed = self._plain(state, self.key_type)
            if len(self._compared) < _COMPARED:
                self._compared[state] = listed
        return listed

    def wins_at_once(self, state: int) -> bool:
        with self._lock:
            return any(move.ends_with(TOP) for move in self._plain.moves(state))

    def reconsider(self) -> None:
        """Compiles if it is time to. No thread may be searching."""
        if self._has_warned:
            return
        if self.address:
            if self._handed_back > MANY_HANDED_BACK:
                self._has_warned = True
                self._progress.notice(HANDED_BACK_NOTICE)
        elif self._workload.repays_compiling(lambda: self._is_cached):
            try:
                self.compile()
            except UncompilableError as error:
                self._has_warned = True
                self._progress.notice(error.notice)

    def compile(self) -> None:
        name = self._kernel.__name__
        if not self._is_cached:
            self._progress.update("Compiling", 0, None)
        arguments = self._arguments(0, 0)
        self._program.compile(name, arguments)
        for state, listed in self._compared.items():
            self._compare(state, listed)
        kernel = self._program.kernels()[name]
        compiled = kernel.overloads[tuple(map(kernel.typeof_pyval, arguments))]
        self.address = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)

    @cached_property
    def _program(self) -> Program:
        return translate(self._game, [self._kernel])

    @cached_property
    def _is_cached(self) -> bool:
        with contextlib.suppress(UncompilableError):
            return is_cached(self._program.kernels()[self._kernel.__name__])
        return False

    def _arguments(self, state: int, count: int) -> tuple[Any, ...]:
        """Returns the kernel's arguments for listing a state's moves in the first `count` rows."""
        frame = np.zeros(FRAME_COLUMNS, np.int64)
        frame[ROW], frame[WAIT] = count, 1
        moves = np.zeros((count, COLUMNS), np.int64)
        states = as_keys([state] * (count + 1), self.key_type)
        return self.sizes, frame, self.terms, moves, states, states.copy()

    def _compare(self, state: int, expected: Listed) -> None:
        arguments = self._arguments(state, len(expected.moves))
        try:
            count = self._program.kernels()[self._kernel.__name__](*arguments)
        except GIVING_UP:
            return
        if Listed(*(rows[:count] for rows in arguments[-3:])).meaning() != expected.meaning():
            raise RulesError(
                f"The compiled rules differ from the plain ones at {self._game.format(state)}. "
                "The rules may depend only on the state and on what __init__ has set. If they "
                "do, this is a fault in solvox: please report it."
            )


def _has_priority(game: Game) -> bool:
    return callable(getattr(game, "priority", None))


def _terms_of(game: Game, uses_symmetries: bool) -> Ints:
    if game.scored:
        terms = [0, *[_FORBIDDEN] * len(Value), 0, sign_of_play(game)]
    else:
        terms = [0, *(_SCORES[as_played(game, value)] for value in Value), _FORBIDDEN, 0]
    return np.array([*terms, uses_symmetries], np.int64)


def _promise(points: int, again: int, replies: int) -> int:
    """Returns the ORDER of a move in a game that has no `priority`."""
    return points * MOVES + (replies if again else -replies)


# The compiled listing. Each kernel puts a frame's moves in the rows from NEXT, and counts them.


def by_priority(game: Any, frame: Ints, terms: Ints, moves: Ints, states: Keys, keys: Keys) -> int:
    count = _list_moves(game, frame, terms, moves, states)
    for row in range(frame[NEXT], frame[NEXT] + count):
        if moves[row, SCORE] == UNSETTLED:
            child = states[row]
            keys[row] = _key(game, child, terms)
            moves[row, ORDER] = whole(game.priority(states[frame[ROW]], child))
    stop_if_wrapped()
    return count


def by_replies(game: Game, frame: Ints, terms: Ints, moves: Ints, states: Keys, keys: Keys) -> int:
    count = _list_moves(game, frame, terms, moves, states)
    for row in range(frame[NEXT], frame[NEXT] + count):
        move = moves[row]
        if move[SCORE] == UNSETTLED:
            child = states[row]
            replies = _weigh_replies(game, child, terms)
            if replies == _WINS_AT_ONCE:
                move[SCORE] = MOST
            else:
                keys[row] = _key(game, child, terms)
                move[ORDER] = _promise(move[POINTS], move[AGAIN], replies)
    stop_if_wrapped()
    return count


def _key(game: Game, state: int, terms: Ints) -> int:
    if terms[_SYMMETRIC]:
        return state_after(whole(game.canonical(state)))
    return state


def _list_moves(game: Game, frame: Ints, terms: Ints, moves: Ints, states: Keys) -> int:
    """Fills in all but each move's key and order. A move that wins at once is listed alone."""
    first = end = frame[NEXT]
    for move in game.moves(states[frame[ROW]]):
        child, again = state_after(move), moves_again(move)
        ending = game.ending(child)
        score = _score(ending_code(ending), points_in(ending), terms)
        wins = score == (TOP if again else -TOP)
        row = first if wins else end
        listed = moves[row]
        listed[SCORE], listed[AGAIN] = score if ending_code(ending) else UNSETTLED, again
        listed[POINTS] = _as_played(points_in(move), terms)
        states[row] = child
        if wins:
            return 1
        end += 1
    return end - first


def _weigh_replies(game: Game, state: int, terms: Ints) -> int:
    """Counts the moves that do not lose at once, and counts those that gain points for more."""
    weight = count = 0
    for move in game.moves(state):
        ending = game.ending(state_after(move))
        score = _score(ending_code(ending), points_in(ending), terms)
        own = score if moves_again(move) else -score
        if own == TOP:
            return _WINS_AT_ONCE
        weight += (own != -TOP) + _REPLIES_PER_POINT * max(0, _as_played(points_in(move), terms))
        count += 1  # noqa: SIM113
        if count > MOVES:
            raise ValueError
    return weight


def _score(code: int, points: int, terms: Ints) -> int:
    score = terms[code]
    if score == _FORBIDDEN:
        raise ValueError
    return score + _as_played(points, terms)


def _as_played(points: int, terms: Ints) -> int:
    if points == 0:
        return 0
    if terms[_SIGN] == 0 or not -RANGE < points < RANGE:
        raise ValueError
    return points * terms[_SIGN]


# These primitives take apart what the rules give: a state or a `Step`, and any kind of ending.


@primitive
def state_after(move: Any) -> Any:
    def emit(code: Code, move: Operand) -> Any:
        state = member(code, move, "state") if move.kind == STEP else code.whole(move)
        code.flag_overflow(code.test("<", state, 0))
        return state

    if not is_whole(move) and move != STEP:
        raise refusal("take {} for a state", move, advice="A state is an int.")
    return types.int64, emit


@primitive
def moves_again(move: Any) -> Any:
    def emit(code: Code, move: Operand) -> Any:
        if move.kind != STEP:
            return WORD(0)
        return code.builder.zext(member(code, move, "again"), WORD)

    return types.int64, emit


def _points_in(move_or_ending: Any) -> Any:
    def emit(code: Code, given: Operand) -> Any:
        is_none, given = code.split(given)
        if given.kind not in (STEP, POINTS_KIND):
            return WORD(0)
        points = member(code, given, "points" if given.kind == STEP else "n")
        return code.builder.select(is_none, WORD(0), points)

    return types.int64, emit


def _ending_code(ending: Any) -> Any:
    """Gives the ending's place in the terms. It leaves a faulty ending for Python to report."""

    def emit(code: Code, ending: Operand) -> Any:
        is_none, result = code.split(ending)
        if result.kind == POINTS_KIND:
            return code.builder.select(is_none, WORD(0), WORD(_BY_POINTS))
        if getattr(result.kind, "instance_class", None) is Value:
            return code.builder.select(is_none, WORD(0), result.value)
        code.give_up(code.builder.not_(is_none))
        return WORD(0)

    return types.int64, emit


points_in = primitive(_points_in, "points_in", takes_none=True)
ending_code = primitive(_ending_code, "ending_code", takes_none=True)

# The plain listing.


def final_score(game: Game, state: int) -> int | None:
    """Returns the score of a finished position, or None while play goes on."""
    ending = ending_of(game, state)
    if isinstance(ending, Points):
        return _in_range(ending.n)
    return None if ending is None else _SCORES[ending]


def _in_range(points: int) -> int:
    if abs(points) >= RANGE:
        raise UnsearchableError(OUT_OF_RANGE_MESSAGE)
    return points


class _PlainMove(NamedTuple):
    child: int
    score: int | None  # the child's score, if it is finished
    again: bool
    points: int

    def ends_with(self, score: int) -> bool:
        """Tells whether the move ends the game with this score for its maker."""
        return self.score == (score if self.again else -score)


#: The state that a move leads to, its key, and the move's columns.
_Row = tuple[int, int, tuple[int, ...]]


class _PlainListing:
    def __init__(self, game: Game, uses_symmetries: bool) -> None:
        self._game: Any = game
        self._key = game.canonical if uses_symmetries else int
        self._has_priority = _has_priority(game)

    def __call__(self, state: int, kind: KeyType) -> Listed:
        states, keys, moves = zip(*self.rows(state), strict=True)
        return Listed(np.array(moves, np.int64), as_keys(states, kind), as_keys(keys, kind))

    def rows(self, state: int) -> list[_Row]:
        """Returns a row for each move, as the kernels would."""
        with users_code():
            moves = self.moves(state)
            winning = [move for move in moves if move.ends_with(TOP)]
            return [self._row(state, move) for move in winning[:1] or moves]

    def _row(self, state: int, move: _PlainMove) -> _Row:
        child, score, again, points = move
        order = 0
        if score is None and self._has_priority:
            order = self._priority(state, child)
        elif score is None:
            replies = [reply for reply in self.moves(child) if not reply.ends_with(-TOP)]
            score = MOST if any(reply.ends_with(TOP) for reply in replies) else None
            order = _promise(points, again, len(replies))
        if score is not None:
            return child, 0, (score, again, points, 0)
        key = self._state("canonical", child, self._key(child))
        return child, key, (UNSETTLED, again, points, order)

    def moves(self, state: int) -> list[_PlainMove]:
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
            moves.append(
                _PlainMove(child, final_score(game, child), step.again, _in_range(step.points))
            )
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
