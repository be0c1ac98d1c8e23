"""Does the work of `settling` for a tier that does not fit in memory.

A *level* is a value of |score|, and levels are taken in falling order. A row that is winning,
drawing or out of open moves is final when its level comes.
"""

import heapq
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solver.engines.general.links import ROW_MASK
from solver.engines.general.paged_settling import OUTCOME_BITS, PagedSettler
from solver.engines.general.paging import PAGE_ROWS, PagedKeys
from solver.rows import Ints, Places
from solver.runtime.jit import kernel
from solver.values.remoteness_fold import Scores, as_extra_turn, one_ply_before, outcomes_of

_ABOVE_ALL = 1 << 31  # as a level


class PagedScores(PagedSettler):
    kinds = 2  # the second is an extra turn

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._due = [_ABOVE_ALL] * len(self._pages)  # each page's next level
        self._agenda = {_ABOVE_ALL: set(self._pages)}  # the pages that are due at each level
        self._levels = [-_ABOVE_ALL]  # a heap of the agenda's levels, negated

    def enter(self, rows: Places, exits: Places, ends: Places, *links: Places) -> Ints:
        return self._reversed(rows, exits, ends, links[0] & ROW_MASK, links[0] < 0)

    def spread(self, moves: PagedKeys) -> None:
        while self._levels:
            self._tell_parents(self._finals(-heapq.heappop(self._levels)), moves)

    def outcomes(self, first: int, end: int) -> NDArray[Any]:
        scores, open_moves = self._between(first, end)
        return outcomes_of(np.where((scores < 0) & (open_moves > 0), 0, scores))

    def _finals(self, level: int) -> Iterator[tuple[Ints, Scores]]:
        for page in sorted(self._agenda.pop(level)):
            rows, scores, next_level = _final_at(level, *self._state.page(page))
            self._due[page] = 0
            self._schedule(page, next_level)
            yield rows + page * PAGE_ROWS, scores

    def _step_back(self, outcomes: Scores, kinds: Ints) -> None:
        _to_move_scores(outcomes, kinds)

    def _hear(self, page: int, news: Ints) -> None:
        self._schedule(page, _take_news(news, *self._state.page(page)))

    def _schedule(self, page: int, level: int) -> None:
        if level > (before := self._due[page]):
            self._agenda.get(before, set()).discard(page)
            self._due[page] = level
            if level not in self._agenda:
                heapq.heappush(self._levels, -level)
            self._agenda.setdefault(level, set()).add(page)


@kernel
def _final_at(level: int, scores: Scores, open_moves: Places) -> tuple[Ints, Scores, int]:
    """A page's rows that are final at this level, their scores, and the page's next level."""
    rows, count, next_level = np.empty(len(scores), np.int64), 0, 0
    for row in range(len(scores)):
        own = abs(scores[row]) * ((scores[row] > 0) | (open_moves[row] == 0))
        rows[count] = row
        count += own == level
        next_level = max(next_level, own * (own < level))
    return rows[:count], scores[rows[:count]], next_level


@kernel
def _to_move_scores(scores: Scores, again: Ints) -> None:
    for i in range(len(scores)):
        usual = one_ply_before(scores[i])
        scores[i] = as_extra_turn(usual) if again[i] else usual


@kernel
def _take_news(news: Ints, scores: Scores, open_moves: Places) -> int:
    """Updates a page, and returns the highest level at which this makes a row final."""
    level = 0
    for item in news:
        row, score = (item >> OUTCOME_BITS) % PAGE_ROWS, np.int32(item)
        open_moves[row] -= 1
        is_better = score > scores[row]
        scores[row] = max(score, scores[row])
        if is_better if scores[row] > 0 else open_moves[row] == 0:
            level = max(level, abs(scores[row]))
    return level
