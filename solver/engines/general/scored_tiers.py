"""Solves a scored game's tier with moves inside it, and refuses one in which play can repeat.

A move inside the tier has a *label*, `points << 1 | again`. Outcomes are the margin fold's.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from games.kit.errors import POINTS
from solver.engines.general.looping_tier import LinkedBatch, Links, LoopingTier, lengths
from solver.engines.general.moves import REPEATS, BrokenRuleError
from solver.engines.general.paged_margins import PagedMargins, narrowed
from solver.engines.general.scratch import Run
from solver.engines.general.shards import Solved
from solver.rows import Ints, Places
from solver.runtime.jit import kernel
from solver.values.margin_fold import best_margins, outcome_before

_ON_PATH, _DONE = 1, 2  # a row that the search has not met is 0


class ScoredTier(LoopingTier):
    def _link(self, batch: LinkedBatch) -> Sequence[NDArray[Any]]:
        """As for remoteness, but an exit is an outcome, and each link has a label."""
        rows, moves, places, inside, replies = batch
        assert moves.points is not None
        margins = best_margins(moves, places, replies, len(inside))
        exits = margins.clip(-POINTS - 1, POINTS + 1) << 1 | (moves.endings != 0)
        staying = np.flatnonzero(places < len(inside))
        labels = moves.points[staying] << 1 | moves.all_again()[staying]
        arrays = rows, exits, staying.searchsorted(moves.ends), inside[places[staying]], labels
        return [each.astype(np.int32) for each in arrays]

    def _settle(self, links: Links, runs: list[Run], is_spilled: bool) -> list[Solved]:
        rows, *_, moves = lengths(links)
        refuse = partial(self._refuse_repeat, runs)
        # A label is as large as a link.
        if is_spilled or not self.steps.budget.holds_moves(rows, 2 * moves):
            kinds = np.unique(np.concatenate([np.unique(self._read(some[-1])) for some in links]))
            return self._settle_in_pages(links, runs, partial(PagedMargins, kinds, refuse))
        outcomes, spans = np.empty(rows, np.int32), np.empty((rows, 2), np.int64)
        children, labels, first = np.empty(moves, np.int32), np.empty(moves, np.int32), 0
        for members, exits, ends, *inside in self._spend(links):
            bounds = first + np.append(0, ends)
            outcomes[members], spans[members, 0], spans[members, 1] = exits, bounds[:-1], bounds[1:]
            children[first : bounds[-1]], labels[first : bounds[-1]] = inside
            first = bounds[-1]
        refuse(_search(spans, children, labels, outcomes))
        return self._saved(runs, lambda first, end: narrowed(outcomes[first:end]))

    def _refuse_repeat(self, runs: list[Run], row: int) -> None:
        """`row` leads to a cycle, unless it is -1."""
        for run in runs:
            if 0 <= row < run.size:
                key = self.steps.units.scratch.keys([run.whole()])[row]
                raise BrokenRuleError(REPEATS, int(key))
            row -= run.size


@kernel
def _search(spans: Ints, children: Places, labels: Places, outcomes: Places) -> int:
    """Depth first, using up each row's span of moves. Returns a row on a cycle, or -1."""
    status, path = np.zeros(len(spans), np.uint8), np.empty(len(spans), np.int32)
    for root in range(len(spans)):
        path[0], depth = root, 1
        while depth:
            row = path[depth - 1]
            move = spans[row, 0]
            if move == spans[row, 1]:
                status[row] = _DONE
                depth -= 1
                continue
            child = children[move]
            if status[child] == _DONE:
                outcomes[row] = max(outcomes[row], outcome_before(outcomes[child], labels[move]))
                spans[row, 0] += 1
            else:
                status[row] = _ON_PATH
                if status[child] == _ON_PATH:
                    return int(child)
                path[depth] = child
                depth += 1
    return -1
