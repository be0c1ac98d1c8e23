"""The rules as the search calls them: plain Python at first, and compiled once that pays."""

import contextlib
import threading
from functools import cached_property

import numpy as np

from games.kit.errors import RulesError
from games.kit.game import Game
from games.kit.traits import run_time_sizes
from solver.engines.search import listing
from solver.engines.search.plain_listing import PlainListing, has_priority, terms_of
from solver.engines.search.scores import COLUMNS, KEY, ORDER, SCORE, SETTLED
from solver.rows import Ints
from solver.rules.compile.program import Program
from solver.rules.compile.translate import translate
from solver.rules.compiling import HANDED_BACK_NOTICE, MANY_HANDED_BACK, Workload
from solver.rules.plain import UncompilableError
from solver.runtime.jit import is_cached
from solver.runtime.progress import Progress

_COMPARED = 200  # of the positions listed in Python, with what the compiled rules give
_GIVING_UP = (ArithmeticError, LookupError, NameError, TypeError, ValueError)


class SearchRules:
    def __init__(self, game: Game, progress: Progress, uses_symmetries: bool) -> None:
        self._game, self._progress = game, progress
        self._kernel = listing.by_priority if has_priority(game) else listing.by_replies
        self._plain = PlainListing(game, uses_symmetries)
        self._lock = threading.Lock()  # plain rules need not be safe on threads
        self._workload, self._handed_back = Workload(), 0
        self._listed: dict[int, Ints] = {}
        self._is_final = False
        self.terms = terms_of(game, uses_symmetries)
        self.sizes = tuple(run_time_sizes(game).values()) or (0,)
        #: Of the machine code, once there is any.
        self.address = 0

    def plain_moves(self, state: int) -> Ints:
        with self._lock:
            if self.address:
                self._handed_back += 1
            else:
                self._workload.sample(lambda: self._plain(state))
                self._workload.states += 1
            moves = self._plain(state)
            if len(self._listed) < _COMPARED:
                self._listed[state] = moves
        return moves

    def reconsider(self) -> None:
        """Compiles if it is time to. No thread may be searching."""
        if self._is_final:
            return
        if self.address:
            if self._handed_back > MANY_HANDED_BACK:
                self._is_final = True
                self._progress.notice(HANDED_BACK_NOTICE)
        elif self._workload.repays_compiling(lambda: self._at_hand):
            try:
                self.compile()
            except UncompilableError as error:
                self._is_final = True
                self._progress.notice(error.notice)

    def compile(self) -> None:
        name = self._kernel.__name__
        if not self._at_hand:
            self._progress.update("Compiling", 0, None)
        row = np.empty(COLUMNS, np.int64)
        self._program.compile(name, (self.sizes, row, self.terms, row.reshape(1, -1)))
        for state, moves in self._listed.items():
            self._compare(state, moves)
        (compiled,) = self._program.kernels()[name].overloads.values()
        self.address = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)

    @cached_property
    def _program(self) -> Program:
        return translate(self._game, [self._kernel])

    @cached_property
    def _at_hand(self) -> bool:
        with contextlib.suppress(UncompilableError):
            return is_cached(self._program.kernels()[self._kernel.__name__])
        return False

    def _compare(self, state: int, expected: Ints) -> None:
        kernel = self._program.kernels()[self._kernel.__name__]
        room = np.zeros_like(expected)
        try:
            count = kernel(self.sizes, np.array([state], np.int64), self.terms, room)
        except _GIVING_UP:
            return
        if _meaning(room[:count]) != _meaning(expected):
            raise RulesError(
                f"The compiled rules differ from the plain ones at {self._game.format(state)}. "
                "The rules may depend only on the state and on what __init__ has set. If they "
                "do, this is a fault in solvox: please report it."
            )


def _meaning(moves: Ints) -> list[list[int]]:
    """Without what cannot change an answer."""
    moves = moves.copy()
    moves[moves[:, KEY] != SETTLED, SCORE] = moves[:, ORDER] = 0
    return sorted(moves[:, KEY:].tolist())
