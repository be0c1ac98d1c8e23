"""Settles a tier that does not fit in memory, reading only the pages that a step touches.

Each row's best outcome so far and its count of open moves are in pages. A row that is final tells
its parents through the reversed moves, which are sorted keys in scratch.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solver.compiled_keys import sort_distinct
from solver.engines.general.paging import PAGE_ROWS, PagedKeys, PagedRows, groups
from solver.rows import Ints, Places
from solver.runtime.jit import kernel

OUTCOME_BITS = 32  # news of a move is `parent << OUTCOME_BITS | outcome`


class PagedSettler(ABC):
    """A reversed move is its child, then its kind, then its parent in the lowest bits."""

    #: How many kinds of move there are, each with its own step back.
    kinds: int

    def __init__(
        self, state: PagedRows, rows: int, batch: int, on_work: Callable[[], None]
    ) -> None:
        """News of up to `batch` moves is gathered, to be given to each page at once."""
        self._state, self._rows, self._batch, self._on_work = state, rows, batch, on_work
        self._pages = range(-(-rows // PAGE_ROWS))
        self._kind_at = (rows - 1).bit_length()
        self._child_at = self._kind_at + (self.kinds - 1).bit_length()

    @abstractmethod
    def enter(self, rows: Places, exits: Places, ends: Places, *links: Places) -> Ints:
        """Takes in a batch of ascending rows, and returns its moves reversed."""

    @abstractmethod
    def spread(self, moves: PagedKeys) -> None: ...

    @abstractmethod
    def outcomes(self, first: int, end: int) -> NDArray[Any]: ...

    @abstractmethod
    def _step_back(self, outcomes: Places, kinds: Ints) -> None:
        """Turns the outcomes of children into those of moves to them."""

    @abstractmethod
    def _hear(self, page: int, news: Ints) -> None: ...

    def _reversed(
        self, rows: Places, exits: Places, ends: Places, children: Places, kinds: NDArray[Any]
    ) -> Ints:
        parents = np.repeat(np.arange(len(rows)), np.diff(ends, prepend=0))
        wide = children.astype(np.int64) << self._child_at | kinds.astype(np.int64) << self._kind_at
        moves = sort_distinct(wide | parents)
        parents = moves & (1 << self._kind_at) - 1
        counts = np.bincount(parents, minlength=len(rows))
        for page, some in groups(rows // PAGE_ROWS):
            self._state.page(page)[:, rows[some] % PAGE_ROWS] = exits[some], counts[some]
        return moves + rows[parents] - parents

    def _between(self, first: int, end: int) -> Places:
        """The outcomes of a range of rows, and under them the counts of open moves."""
        pages = self._pages[first // PAGE_ROWS : -(-end // PAGE_ROWS)]
        return np.hstack(list(map(self._state.page, pages)))[:, first % PAGE_ROWS :][
            :, : end - first
        ]

    def _tell_parents(self, finals: Iterable[tuple[Ints, Places]], moves: PagedKeys) -> None:
        """`finals` gives ascending rows, with their outcomes."""
        waiting, count = [], 0
        for news in self._news(finals, moves):
            waiting.append(news)
            if (count := count + len(news)) >= self._batch:
                self._deliver(waiting)
                waiting, count = [], 0
        self._deliver(waiting)

    def _news(self, finals: Iterable[tuple[Ints, Places]], moves: PagedKeys) -> Iterator[Ints]:
        for rows, outcomes in finals:
            lows = rows << self._child_at
            for block in moves.blocks_over(lows, lows | (1 << self._child_at) - 1):
                told, theirs = _moves_to(block, rows, outcomes, self._child_at)
                self._step_back(theirs, told >> self._kind_at)
                yield (told & (1 << self._kind_at) - 1) << OUTCOME_BITS | theirs.view(np.uint32)

    def _deliver(self, waiting: list[Ints]) -> None:
        news = np.concatenate([*waiting, np.empty(0, np.int64)])
        news.sort()
        for page, some in groups((news >> OUTCOME_BITS) // PAGE_ROWS):
            self._hear(page, news[some])
        self._on_work()


@kernel
def _moves_to(moves: Ints, children: Ints, outcomes: Places, child_at: int) -> tuple[Ints, Places]:
    """Those of a block that lead to these ascending children, less the child, and its outcome."""
    told, theirs, count = np.empty(len(moves), np.int64), np.empty(len(moves), np.int32), 0
    for i in range(np.searchsorted(children, moves[0] >> child_at), len(children)):
        if children[i] > moves[-1] >> child_at:
            break
        for move in moves[np.searchsorted(moves, children[i] << child_at) :]:
            if move >> child_at != children[i]:
                break
            told[count], theirs[count] = move & (1 << child_at) - 1, outcomes[i]
            count += 1
    return told[:count], theirs[:count]
