"""Does the work of `settling` for a tier that does not fit in memory.

The reversed moves are sorted keys in scratch. Each row's best score so far and its count of open
moves are in pages. A *level* is a value of |score|, and levels are taken in falling order. A row
that is winning, drawing or out of open moves is final when its level comes, and then tells its
parents. Only the pages that hold such rows, their moves and their parents are read.
"""

import heapq
from collections.abc import Callable, Iterator

import numpy as np

from solver.engines.general.keysets import distinct
from solver.engines.general.links import ROW_MASK, Links
from solver.engines.general.paging import PAGE_ROWS, PagedKeys, PagedRows, groups
from solver.engines.general.records import Run
from solver.engines.general.scratch import Scratch
from solver.model.rows import Ints, Places
from solver.model.valuations.remoteness_fold import Scores, as_extra_turn, one_ply_before
from solver.runtime.jit import kernel

ROW_BITS = ROW_MASK.bit_length()
_MOVE_BITS = ROW_BITS + 1  # a reversed move is `child << _MOVE_BITS | again << ROW_BITS | parent`
_MOVE_MASK = (1 << _MOVE_BITS) - 1
_SCORE_BITS = 32  # news of a move is `parent << _SCORE_BITS | score`
_ABOVE_ALL = 1 << 31  # as a level


class PagedSettling:
    def __init__(self, scratch: Scratch, state: PagedRows, rows: int, batch: int) -> None:
        """News of up to `batch` moves is gathered, to be given to each page at once."""
        self._scratch, self._state, self._batch = scratch, state, batch
        self._due = np.zeros(-(-rows // PAGE_ROWS), np.int64)  # each page's next level
        self._agenda: dict[int, set[int]] = {}  # the pages that are due at each level
        self._levels: list[int] = []  # a heap of the agenda's levels, negated

    def enter(self, links: Links) -> list[Run]:
        """Takes in a batch of rows, and returns its moves reversed."""
        rows, exits, ends, children = map(self._scratch.array, links)
        parents = np.repeat(np.arange(len(rows)), np.diff(ends, prepend=0))
        wide = children.astype(np.int64)
        moves = distinct((wide & ROW_MASK) << _MOVE_BITS | wide & 1 << ROW_BITS | parents)
        parents = moves & ROW_MASK
        counts = np.bincount(parents, minlength=len(rows))
        for page, some in groups(rows // PAGE_ROWS):
            self._state.page(page)[:, rows[some] % PAGE_ROWS] = exits[some], counts[some]
            self._schedule(page, _ABOVE_ALL)
        moves += rows[parents] - parents
        return self._scratch.save_runs([moves] if len(moves) else [])

    def spread(self, moves: PagedKeys, on_work: Callable[[], None]) -> None:
        while self._levels:
            waiting, count = [], 0
            for news in self._news_of_level(-heapq.heappop(self._levels), moves):
                waiting.append(news)
                if (count := count + len(news)) >= self._batch:
                    self._tell(waiting)
                    waiting, count = [], 0
                    on_work()
            if count:
                self._tell(waiting)
            on_work()

    def scores(self, first: int, end: int) -> Scores:
        parts = []
        for page in range(first // PAGE_ROWS, -(-end // PAGE_ROWS)):
            scores, open_moves = self._state.page(page)
            parts.append(np.where((scores < 0) & (open_moves > 0), 0, scores))
        return np.concatenate(parts)[first % PAGE_ROWS :][: end - first]

    def _news_of_level(self, level: int, moves: PagedKeys) -> Iterator[Ints]:
        for page in sorted(self._agenda.pop(level)):
            rows, scores, next_level = _final_at(level, *self._state.page(page))
            self._due[page] = 0
            self._schedule(page, next_level)
            lows = rows + page * PAGE_ROWS << _MOVE_BITS
            for block in moves.blocks_over(lows, lows | _MOVE_MASK):
                yield _news(block, lows, scores)

    def _tell(self, waiting: list[Ints]) -> None:
        news = np.concatenate(waiting)
        news.sort()
        for page, some in groups((news >> _SCORE_BITS) // PAGE_ROWS):
            self._schedule(page, _hear(news[some], *self._state.page(page)))

    def _schedule(self, page: int, level: int) -> None:
        if level > (before := int(self._due[page])):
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
def _news(moves: Ints, lows: Ints, scores: Scores) -> Ints:
    """What a block of moves tells the parents of the children whose moves begin at `lows`."""
    news, count = np.empty(len(moves), np.int64), 0
    for i in range(np.searchsorted(lows, moves[0] & ~_MOVE_MASK), len(lows)):
        if lows[i] > moves[-1]:
            break
        for move in moves[np.searchsorted(moves, lows[i]) :]:
            if move > lows[i] | _MOVE_MASK:
                break
            score = one_ply_before(scores[i])
            score = as_extra_turn(score) if move >> ROW_BITS & 1 else score
            news[count] = (move & ROW_MASK) << _SCORE_BITS | np.uint32(score)
            count += 1
    return news[:count].copy()


@kernel
def _hear(news: Ints, scores: Scores, open_moves: Places) -> int:
    """Updates a page, and returns the highest level at which this makes a row final."""
    level = 0
    for item in news:
        row, score = (item >> _SCORE_BITS) % PAGE_ROWS, np.int32(item)
        open_moves[row] -= 1
        is_better = score > scores[row]
        scores[row] = max(score, scores[row])
        if is_better if scores[row] > 0 else open_moves[row] == 0:
            level = max(level, abs(scores[row]))
    return level
