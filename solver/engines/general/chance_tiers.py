"""Solves a tier of a game of chance that has moves inside it. All its moves are held in memory."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from solver.engines.general.looping_tier import LinkedBatch, Links, LoopingTier, lengths
from solver.engines.general.scratch import Run
from solver.engines.general.shards import Solved, rows_of
from solver.graph import MoveGraph
from solver.values.chance_fold import ChanceFold


class ChanceTier(LoopingTier):
    def solve_on_disk(self) -> list[Solved]:
        self.steps.budget.require_chance_tier(self.tier, rows_of(self.shards), 0, 0, 0)
        return self.solve_in_memory()

    def _link(self, batch: LinkedBatch) -> Sequence[NDArray[Any]]:
        rows, moves, places, inside, replies = batch
        return rows, moves.endings, moves.ends, places, moves.all_again(), inside, replies

    def _settle(self, links: Links, runs: list[Run], is_spilled: bool) -> list[Solved]:
        fold = cast(ChanceFold, self.steps.units.fold)
        rows, _, groups, moves, _, _, exits = lengths(links)
        self.steps.budget.require_chance_tier(self.tier, rows, groups, moves, exits)
        # The graph numbers the rows as the batches list them, which is not by key.
        renumbered = np.empty(rows, np.int32)
        renumbered[np.concatenate([self._read(some[0]) for some in links])] = np.arange(rows)
        endings = np.concatenate([self._read(some[1]) for some in links])
        starts = np.zeros(groups + 1, np.int64)
        outcomes = np.empty((rows + exits, fold.width), np.int64)
        graph = MoveGraph(endings, starts, np.empty(moves, np.int32), np.empty(moves, np.bool_))
        group, solved = 0, rows
        for _, _, ends, places, again, inside, replies in self._spend(links):
            first = starts[group]
            starts[group + 1 : group + 1 + len(ends)] = first + ends
            children = np.append(renumbered[inside], solved + np.arange(len(replies)))
            graph.children[first : first + len(places)] = children[places]
            graph.again[first : first + len(places)] = again
            outcomes[solved : solved + len(replies)] = replies.reshape(-1, fold.width)
            group, solved = group + len(ends), solved + len(replies)
        fold.settle(graph, outcomes, self.on_work)
        return self._saved(runs, lambda first, end: outcomes[renumbered[first:end]])
