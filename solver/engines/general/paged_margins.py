"""Finds the margins of a tier that does not fit in memory.

Each row's best outcome so far and its count of open moves are in pages. A row with no open move is
final, and tells its parents through the reversed moves, which are sorted keys in scratch.
"""

from collections.abc import Callable

import numpy as np

from solver.engines.general.keysets import distinct
from solver.engines.general.paging import PAGE_ROWS, PagedKeys, PagedRows, groups
from solver.model.rows import Ints, Places
from solver.model.valuations.margin_fold import outcome_before
from solver.runtime.jit import kernel
from solver.runtime.os_errors import TooLargeError

_TOLD = -1  # in place of a count of open moves
_OUTCOME_BITS = 32  # news of a move is `parent << _OUTCOME_BITS | outcome`


class PagedMargins:
    """A reversed move is its child, the place of its label in `labels`, and its parent."""

    def __init__(self, state: PagedRows, rows: int, labels: Places) -> None:
        self._state, self._rows, self._labels = state, rows, labels
        self._row_bits = (rows - 1).bit_length()
        self._child_at = self._row_bits + (len(labels) - 1).bit_length()
        if self._child_at + self._row_bits > 63:
            raise TooLargeError(
                f"A tier has {rows:,} rows, and {len(labels):,} kinds of Step inside it, which "
                "together pass the limit. Give the game finer tiers."
            )

    def enter(
        self, rows: Places, exits: Places, ends: Places, children: Places, labels: Places
    ) -> Ints:
        """Takes in a batch of ascending rows, and returns its moves reversed."""
        parents = np.repeat(rows, np.diff(ends, prepend=0))
        kinds = self._labels.searchsorted(labels) << self._row_bits
        moves = distinct(children.astype(np.int64) << self._child_at | kinds | parents)
        owners = rows.searchsorted(moves & (1 << self._row_bits) - 1)
        counts = np.bincount(owners, minlength=len(rows))
        for page, some in groups(rows // PAGE_ROWS):
            self._state.page(page)[:, rows[some] % PAGE_ROWS] = exits[some], counts[some]
        return moves

    def spread(self, moves: PagedKeys, batch: int, on_work: Callable[[], None]) -> int:
        """Returns a row that is never final, or -1. News is given `batch` moves at a time."""
        pages = range(-(-self._rows // PAGE_ROWS))
        due = set(pages)
        while due:
            waiting, count = [], 0
            turn, due = sorted(due), set()
            for page in turn:
                rows, outcomes = self._newly_final(page)
                lows = rows << self._child_at
                for block in moves.blocks_over(lows, lows | (1 << self._child_at) - 1):
                    bits = self._row_bits, self._child_at
                    waiting.append(_news(block, rows, outcomes, self._labels, *bits))
                    if (count := count + len(waiting[-1])) >= batch:
                        due |= self._tell(waiting)
                        waiting, count = [], 0
                        on_work()
            due |= self._tell(waiting) if count else set()
            on_work()
        for page in pages:
            for row in np.flatnonzero(self._state.page(page)[1] > 0):
                return page * PAGE_ROWS + int(row)
        return -1

    def outcomes(self, first: int, end: int) -> Places:
        pages = range(first // PAGE_ROWS, -(-end // PAGE_ROWS))
        joined = np.concatenate([self._state.page(page)[0] for page in pages])
        return joined[first % PAGE_ROWS :][: end - first]

    def _newly_final(self, page: int) -> tuple[Ints, Places]:
        outcomes, open_moves = self._state.page(page)
        rows = np.flatnonzero(open_moves[: self._rows - page * PAGE_ROWS] == 0)
        open_moves[rows] = _TOLD
        return rows + page * PAGE_ROWS, outcomes[rows]

    def _tell(self, waiting: list[Ints]) -> set[int]:
        """Returns the pages in which rows have become final."""
        news = np.concatenate(waiting)
        news.sort()
        pages = groups((news >> _OUTCOME_BITS) // PAGE_ROWS)
        return {page for page, some in pages if _hear(news[some], *self._state.page(page))}


@kernel
def _news(
    moves: Ints, children: Ints, outcomes: Places, labels: Places, row_bits: int, child_at: int
) -> Ints:
    """What a block of moves tells the parents of these ascending children."""
    news, count = np.empty(len(moves), np.int64), 0
    for i in range(np.searchsorted(children, moves[0] >> child_at), len(children)):
        if children[i] > moves[-1] >> child_at:
            break
        for move in moves[np.searchsorted(moves, children[i] << child_at) :]:
            if move >> child_at != children[i]:
                break
            label = labels[(move & (1 << child_at) - 1) >> row_bits]
            outcome = np.uint32(outcome_before(outcomes[i], label))
            news[count] = (move & (1 << row_bits) - 1) << _OUTCOME_BITS | outcome
            count += 1
    return news[:count].copy()


@kernel
def _hear(news: Ints, outcomes: Places, open_moves: Places) -> bool:
    """Updates a page, and returns whether this makes a row final."""
    has_final = False
    for item in news:
        row = (item >> _OUTCOME_BITS) % PAGE_ROWS
        outcomes[row] = max(outcomes[row], np.int32(item))
        open_moves[row] -= 1
        has_final |= open_moves[row] == 0
    return has_final
