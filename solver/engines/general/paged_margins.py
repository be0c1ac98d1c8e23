"""Finds the margins of a tier that does not fit in memory. A row with no open move is final."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solver.engines.general.paged_settling import OUTCOME_BITS, PagedSettler
from solver.engines.general.paging import PAGE_ROWS, PagedKeys
from solver.rows import Ints, Places
from solver.runtime.jit import kernel
from solver.runtime.os_errors import TooLargeError
from solver.values.margin_fold import outcome_before, outcomes_of

_TOLD = -1  # in place of a count of open moves


def narrowed(outcomes: Places) -> NDArray[Any]:
    return outcomes_of(outcomes >> 1, outcomes & 1)


class PagedMargins(PagedSettler):
    """A move's kind is the place of its label in `labels`."""

    def __init__(self, labels: Places, refuse: Callable[[int], None], *arguments: Any) -> None:
        """`refuse` is given a row that is never final, as it leads to a cycle."""
        self._labels, self._refuse, self.kinds = labels, refuse, len(labels)
        super().__init__(*arguments)
        self._due = set(self._pages)
        if self._child_at + self._kind_at > 63:
            raise TooLargeError(
                f"A tier has {self._rows:,} rows, and {len(labels):,} kinds of Step inside it, "
                "which together pass the limit. Give the game finer tiers."
            )

    def enter(self, rows: Places, exits: Places, ends: Places, *links: Places) -> Ints:
        children, labels = links
        return self._reversed(rows, exits, ends, children, self._labels.searchsorted(labels))

    def spread(self, moves: PagedKeys) -> None:
        while self._due:
            turn, self._due = sorted(self._due), set()
            self._tell_parents(map(self._newly_final, turn), moves)
        for page in self._pages:
            for row in np.flatnonzero(self._state.page(page)[1] > 0):
                self._refuse(page * PAGE_ROWS + int(row))

    def outcomes(self, first: int, end: int) -> NDArray[Any]:
        return narrowed(self._between(first, end)[0])

    def _newly_final(self, page: int) -> tuple[Ints, Places]:
        outcomes, open_moves = self._state.page(page)
        rows = np.flatnonzero(open_moves[: self._rows - page * PAGE_ROWS] == 0)
        open_moves[rows] = _TOLD
        return rows + page * PAGE_ROWS, outcomes[rows]

    def _step_back(self, outcomes: Places, kinds: Ints) -> None:
        _to_move_outcomes(outcomes, self._labels[kinds])

    def _hear(self, page: int, news: Ints) -> None:
        if _take_news(news, *self._state.page(page)):
            self._due.add(page)


@kernel
def _to_move_outcomes(outcomes: Places, labels: Places) -> None:
    for i in range(len(outcomes)):
        outcomes[i] = outcome_before(outcomes[i], labels[i])


@kernel
def _take_news(news: Ints, outcomes: Places, open_moves: Places) -> bool:
    """Updates a page, and returns whether this makes a row final."""
    has_final = False
    for item in news:
        row = (item >> OUTCOME_BITS) % PAGE_ROWS
        outcomes[row] = max(outcomes[row], np.int32(item))
        open_moves[row] -= 1
        has_final |= open_moves[row] == 0
    return has_final
