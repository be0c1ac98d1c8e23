"""One thread's search: it narrows a position's bounds, one null window at a time."""

import itertools
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from games.kit.errors import DEPTH as DEEPEST
from solver.engines.search import descent
from solver.engines.search.descent import BEST, DEPTH, END, LISTED, NEXT, NODES, TARGET, Stack
from solver.engines.search.rules import SearchRules
from solver.engines.search.scores import (
    COLUMNS,
    KEY,
    MOST,
    STATE,
    TOP,
    UnsearchableError,
    out_of_range,
)
from solver.rows import Ints
from solver.runtime.os_errors import TooLargeError

_FIRST_FRAMES, _FIRST_MOVES = 64, 1 << 12
_PAUSE_SECONDS = 0.002  # of compiled search between two looks at the clock
_FIRST_EFFORT = 256  # nodes
_SHALLOW_SHARE = 16
_NARROWING = threading.Lock()


class LoopError(Exception):
    """Its argument is a state that follows from itself."""


@dataclass
class Question:
    """Any number of threads may work on one."""

    key: int
    wants_score: bool  # and not only its sign
    lower: int = -MOST
    upper: int = MOST
    is_finished: bool = False
    searchers: int = 0

    def narrow(self, lower: int, upper: int) -> None:
        with _NARROWING:
            self.lower, self.upper = max(self.lower, lower), min(self.upper, upper)

    @property
    def is_answered(self) -> bool:
        lower, upper = self.lower, self.upper
        return lower >= upper or (not self.wants_score and (lower > 0 or upper < 0))


class Searcher:
    def __init__(self, rules: SearchRules, is_scored: bool, memory: int) -> None:
        self._rules, self._is_scored, self._memory = rules, is_scored, memory
        self._stack = Stack(
            np.zeros((_FIRST_FRAMES, descent.FRAME_COLUMNS), np.int64),
            np.zeros((_FIRST_MOVES, COLUMNS), np.int64),
            np.zeros(16, np.int64),  # long enough to share no cache line with another's
        )
        self._stride = 16  # nodes
        self.question: Question | None = None
        self._steps: Iterator[None] = iter(())

    @property
    def nodes(self) -> int:
        return self._stack.cursor.item(NODES)

    def take(self, question: Question) -> None:
        self.question, self._steps = question, self._narrow(question)
        question.searchers += 1

    def step(self, shared: descent.Shared) -> None:
        """A few milliseconds of work on the question."""
        self._shared = shared
        next(self._steps, None)

    def _narrow(self, question: Question) -> Iterator[None]:
        effort, plies = _FIRST_EFFORT, itertools.count(2, 2)
        horizon = next(plies)
        while question.lower <= 0 <= question.upper and not question.is_answered:
            # A search with no horizon may overlook a quick win, so a shallow one takes turns.
            until = self.nodes + effort // _SHALLOW_SHARE
            while not self._is_scored and self.nodes < until and horizon < _FIRST_FRAMES:
                for target in TOP - horizon, horizon + 1 - TOP:
                    yield from self._test(question, target, until)
                if question.upper >= TOP - horizon or question.lower <= horizon - TOP:
                    break
                horizon = next(plies)
            until, effort = self.nodes + effort, 2 * effort
            for target in 1, 0:
                yield from self._test(question, target, until)
        for tries in itertools.count():
            if question.is_answered:
                return
            # The bound in hand is mostly close. If it is not, the strides grow.
            lower, upper = question.lower, question.upper
            stride = min(1 << max(0, tries - 3), (upper - lower + 1) // 2)
            yield from self._test(question, lower + stride if lower > 0 else upper + 1 - stride)

    def _test(self, question: Question, target: int, until: int = 1 << 62) -> Iterator[None]:
        """Moves a bound past the target, unless the count of nodes reaches `until` first."""
        self._begin(question.key, target)
        while question.lower < target <= question.upper and self.nodes < until:
            if self._go_on(until, has_company=question.searchers > 1):
                bound = self._stack.frames.item(0, BEST)
                question.narrow(*((bound, MOST) if bound >= target else (-MOST, bound)))
            yield

    def _begin(self, key: int, target: int) -> None:
        frames, _, cursor = self._stack
        root = frames[0]
        root[:] = cursor[DEPTH] = cursor[LISTED] = 0
        root[STATE] = root[KEY] = key
        root[TARGET], root[BEST], root[END] = target, -TOP, descent.UNLISTED
        root[descent.BEGAN] = self.nodes

    def _go_on(self, until: int, has_company: bool) -> bool:
        """Whether the search has ended."""
        rules, nodes = self._rules, min(self._stride, until - self.nodes)
        began = time.perf_counter()
        status = descent.descend(
            self._stack, self._shared, rules.address, rules.sizes, nodes, has_company
        )
        if status == descent.PAUSED and nodes == self._stride:
            is_brief = time.perf_counter() - began < _PAUSE_SECONDS
            self._stride = nodes * 2 if is_brief else max(1, nodes * 3 // 4)
        elif status == descent.NEEDS_MOVES:
            self._list_moves()
        elif status == descent.NEEDS_FRAMES:
            self._deepen()
        elif status == descent.OUT_OF_RANGE:
            raise out_of_range()
        return status == descent.ANSWERED

    def _list_moves(self) -> None:
        frames, room, cursor = self._stack
        frame = frames[cursor[DEPTH]]
        moves = self._rules.plain_moves(frame.item(STATE))
        end = frame[NEXT] + len(moves)
        if end > len(room) // 2:  # the compiled rules give up for lack of room, too
            self._stack = self._stack._replace(moves=self._grown(room, 2 * end))
        self._stack.moves[frame[NEXT] : end] = moves
        cursor[LISTED] = len(moves)

    def _deepen(self) -> None:
        """A search that follows a loop comes here in the end, so no node need look for one."""
        frames = self._stack.frames
        keys, counts = np.unique(frames[:, KEY], return_counts=True)
        if counts.max() > 1:
            raise LoopError(int(keys[counts.argmax()]))
        if len(frames) > DEEPEST:
            raise UnsearchableError(f"Play can pass {DEEPEST:,} plies, which is the limit.")
        self._stack = self._stack._replace(frames=self._grown(frames, 2 * len(frames)))

    def _grown(self, rows: Ints, count: int) -> Ints:
        more = np.zeros((count - len(rows), rows.shape[1]), np.int64)
        if self._stack.frames.nbytes + self._stack.moves.nbytes + more.nbytes > self._memory:
            raise TooLargeError("The search is too deep for its memory. Raise --memory.")
        return np.concatenate([rows, more])
