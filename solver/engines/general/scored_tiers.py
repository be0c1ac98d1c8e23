"""Solves a scored game's tier with moves inside it, and refuses one in which play can repeat.

A move inside the tier has a *label*, `points << 1 | again`. Outcomes are the margin fold's.
"""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.kit.limits import POINTS
from solver.engines.general.broken_rules import REPEATS, BrokenRuleError
from solver.engines.general.links import Numbering
from solver.engines.general.looping_tier import LoopingTier
from solver.engines.general.paged_margins import PagedMargins
from solver.engines.general.paging import PagedKeys, paged_rows
from solver.engines.general.records import Array, Run, Shard, Solved
from solver.engines.general.units import Replies
from solver.model.rows import Ints, Places
from solver.model.valuations.margin_fold import best_margins, outcome_before, outcomes_of
from solver.runtime.jit import kernel

_ON_PATH, _DONE = 1, 2  # a row that the search has not met is 0


class ScoredLinks(NamedTuple):
    """A batch of the tier's rows."""

    rows: Array
    exits: Array  # the outcome of each one's ending, or of its best move out of the tier
    ends: Array  # of each one's moves within the tier
    children: Array
    labels: Array


class ScoredTier(LoopingTier):
    def _link(self, number: Numbering, shard: Shard, replies: Replies) -> list[ScoredLinks]:
        units = self.steps.units
        keys = units.scratch.keys([shard.keys.whole()])
        rows, links = number(shard.keys, keys), []
        batches = zip(shard.batches, units.moves(shard, keys), replies, strict=True)
        for batch, (moves, sent, places), answers in batches:
            assert moves.points is not None
            # Runs are in order of tier, so the one that stays within this tier comes first.
            run = batch.runs.get(self.tier)
            inside = number(run, sent[: run.size]) if run else rows[:0]
            margins = best_margins(moves, places, units.gather(answers), len(inside))
            exits = margins.clip(-POINTS - 1, POINTS + 1) << 1 | (moves.endings != 0)
            staying = np.flatnonzero(places < len(inside))
            labels = moves.points[staying] << 1 | moves.all_again()[staying]
            numbers = exits, staying.searchsorted(moves.ends), inside[places[staying]], labels
            arrays = [rows[: batch.parents], *(each.astype(np.int32) for each in numbers)]
            links.append(ScoredLinks(*units.scratch.save_arrays(arrays)))
            rows = rows[batch.parents :]
        return links

    def _settle(self, links: list[ScoredLinks], runs: list[Run]) -> list[Solved]:
        scratch = self.steps.units.scratch
        rows, moves = sum(run.size for run in runs), sum(some.children.shape[0] for some in links)
        if not self.steps.budget.holds_moves(rows, 2 * moves):  # a label is as large as a link
            return self._settle_in_pages(links, runs)
        outcomes, spans = np.empty(rows, np.int32), np.empty((rows, 2), np.int64)
        children, labels, first = np.empty(moves, np.int32), np.empty(moves, np.int32), 0
        for some in links:
            members, exits, ends, *inside = map(scratch.array, some)
            bounds = first + np.append(0, ends)
            outcomes[members], spans[members, 0], spans[members, 1] = exits, bounds[:-1], bounds[1:]
            children[first : bounds[-1]], labels[first : bounds[-1]] = inside
            first = bounds[-1]
            scratch.delete([some.rows.extent.file])
            self.on_work()
        self._refuse_repeat(runs, _search(spans, children, labels, outcomes))
        return self._stored(runs, lambda first, end: outcomes[first:end])

    def _settle_in_pages(self, links: list[ScoredLinks], runs: list[Run]) -> list[Solved]:
        scratch, budget = self.steps.units.scratch, self.steps.budget
        rows = sum(run.size for run in runs)
        labels = np.unique(np.concatenate([np.unique(scratch.array(s.labels)) for s in links]))
        with paged_rows(scratch, rows, budget.room_for_pages()) as state:
            pages = PagedMargins(state, rows, labels)
            moves: list[Run] = []
            for some in links:
                reversed_moves = pages.enter(*map(scratch.array, some))
                moves += scratch.save_runs([reversed_moves] if len(reversed_moves) else [])
                scratch.delete([some.rows.extent.file])
                self.on_work()
            merged = list(itertools.chain(*self.workers.run(self.steps.merging(moves))))
            scratch.delete(run.file for run in moves)
            unsettled = pages.spread(PagedKeys(scratch, merged), budget.wide_ply(), self.on_work)
            scratch.delete(run.file for run in merged)
            self._refuse_repeat(runs, unsettled)
            return self._stored(runs, pages.outcomes)

    def _refuse_repeat(self, runs: list[Run], row: int) -> None:
        """`row` leads to a cycle, unless it is -1."""
        for run in runs:
            if 0 <= row < run.size:
                key = self.steps.units.scratch.keys([run.whole()])[row]
                raise BrokenRuleError(REPEATS, int(key))
            row -= run.size

    def _stored(self, runs: list[Run], between: Callable[[int, int], NDArray[Any]]) -> list[Solved]:
        solved, first = [], 0
        for run in runs:
            wide = between(first, first := first + run.size)
            (saved,) = self.steps.units.scratch.save_arrays([outcomes_of(wide >> 1, wide & 1)])
            solved.append(Solved(run, saved, []))
        return solved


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
