"""The rules as the search calls them: plain Python at first, and compiled once that pays."""

import contextlib
import threading
import time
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
from solver.rules.compile.source import UncompilableError
from solver.rules.compile.translate import translate
from solver.runtime.jit import is_cached
from solver.runtime.progress import Progress

# Seconds of plain Python after which to load compiled code, and to compile it if need be.
_WORTH_LOADING = 0.01
_WORTH_COMPILING = 0.4
_MANY_HANDED_BACK = 2.0  # seconds
_COMPARED = 200  # of the positions listed in Python, with what the compiled rules give
_GIVING_UP = (ArithmeticError, LookupError, NameError, TypeError, ValueError)


class SearchRules:
    def __init__(self, game: Game, progress: Progress, uses_symmetries: bool) -> None:
        self._game, self._progress = game, progress
        self._kernel = listing.by_priority if has_priority(game) else listing.by_replies
        self._plain = PlainListing(game, uses_symmetries)
        self._lock = threading.Lock()  # plain rules need not be safe on threads
        self._seconds = 0.0
        self._listed: dict[int, Ints] = {}
        self._is_final = False
        self.terms = terms_of(game, uses_symmetries)
        self.sizes = tuple(run_time_sizes(game).values()) or (0,)
        #: Of the machine code, once there is any.
        self.address = 0

    def plain_moves(self, state: int) -> Ints:
        with self._lock:
            began = time.thread_time()
            moves = self._plain(state)
            self._seconds += time.thread_time() - began
            if len(self._listed) < _COMPARED:
                self._listed[state] = moves
        return moves

    def reconsider(self) -> None:
        """Compiles if it is time to. No thread may be searching."""
        if self._is_final:
            return
        if self.address:
            if self._seconds > _MANY_HANDED_BACK:
                self._is_final = True
                self._progress.notice(
                    "Many positions are being worked in plain Python, which is far slower. "
                    "The usual cause is a product or a shift that passes 2**63."
                )
        elif self._seconds > _WORTH_COMPILING or (self._seconds > _WORTH_LOADING and self._at_hand):
            try:
                self.compile()
            except UncompilableError as error:
                self._is_final = True
                self._progress.notice(f"{error}\nGoing on in plain Python, which is far slower.")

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
        self._seconds = 0.0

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
