"""Shares questions out among threads, which work in short rounds on one table of bounds."""

import functools
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from games.kit.game import Game, is_scored
from solver.engines.search.descent import Shared
from solver.engines.search.rules import SearchRules
from solver.engines.search.scores import SETTLED
from solver.engines.search.searcher import Question, Searcher
from solver.engines.search.table import BoundsTable
from solver.runtime.job import Job
from solver.runtime.machine import COMPILER_BYTES, memory_in_use, size_text, workable_cap
from solver.runtime.os_errors import TooLargeError

_ROUND_SECONDS = 0.05
_LEAST_BYTES = 8 << 20
_STACKS_SHARE = 8
_NODES_PER_ENTRY = 4  # most are not worth keeping, and a smaller table is quicker to reach
_BUSY_KEYS = 1 << 12


class Team:
    def __init__(self, game: Game, job: Job, uses_symmetries: bool) -> None:
        spare = job.memory - memory_in_use() - COMPILER_BYTES
        if spare < _LEAST_BYTES:
            needed = size_text(workable_cap(job.memory - spare + _LEAST_BYTES))
            raise TooLargeError(f"A search needs at least {needed} of memory. Raise --memory.")
        stacks, threads = spare // _STACKS_SHARE, job.workers.threads
        self._workers, self._is_scored = job.workers, is_scored(game)
        self.rules = SearchRules(game, job.progress, uses_symmetries)
        self.table = BoundsTable(spare - 2 * stacks)  # a stack is copied as it grows
        self._busy = np.full(_BUSY_KEYS, SETTLED, np.int64)
        self._searchers = [
            Searcher(self.rules, self._is_scored, stacks // threads) for _ in range(threads)
        ]
        self._waiting: deque[Question] = deque()
        self._choosing = threading.Lock()

    @property
    def nodes(self) -> int:
        """How many times a position's moves have been listed."""
        return sum(searcher.nodes for searcher in self._searchers)

    def rounds(self, questions: Iterable[Question]) -> Iterator[None]:
        """Answers the questions. It yields before each round, while no thread is at work."""
        self._waiting = deque(each for each in questions if not each.is_answered)
        for searcher in self._searchers:
            searcher.question = None
        while self._waiting or self._begun():
            yield
            self.rules.reconsider()
            self.table.make_room(self.nodes // _NODES_PER_ENTRY)
            shared = Shared(self.table.words, self._busy, self.rules.terms, self._is_scored)
            searchers = self._searchers if self.rules.address else self._searchers[:1]
            until = time.monotonic() + _ROUND_SECONDS
            self._workers.run([functools.partial(self._work, s, shared, until) for s in searchers])

    def _begun(self) -> list[Question]:
        taken = (searcher.question for searcher in self._searchers)
        return [each for each in taken if each and not each.is_answered]

    def _work(self, searcher: Searcher, shared: Shared, until: float) -> None:
        """A thread helps with another's question only when none is waiting."""
        while True:
            if searcher.question is None or searcher.question.is_answered:
                with self._choosing:
                    if self._waiting:
                        searcher.take(self._waiting.popleft())
                    elif begun := self._begun():
                        searcher.take(min(begun, key=lambda each: each.searchers))
                    else:
                        return
            searcher.step(shared)
            if time.monotonic() >= until:
                return
