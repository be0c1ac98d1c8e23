"""Solves a tier of a game of chance that has moves inside it. All its moves are held in memory."""

from typing import Any, NamedTuple, cast

import numpy as np

from solver.engines.general.links import Numbering
from solver.engines.general.looping_tier import LoopingTier
from solver.engines.general.records import Array, Run, Shard, Solved, rows_of
from solver.engines.general.units import Replies
from solver.model.valuations.chance_fold import ChanceFold
from solver.model.valuations.move_graph import MoveGraph


class ChanceLinks(NamedTuple):
    """A batch of the tier's rows. A move's place is in `inside`, or past that in `replies`."""

    rows: Array
    endings: Array
    ends: Array
    places: Array
    again: Array
    inside: Array  # row numbers
    replies: Array  # the outcomes of children in later tiers


class ChanceTier(LoopingTier):
    def solve_on_disk(self) -> list[Solved]:
        self.steps.budget.require_chance_tier(self.tier, rows_of(self.shards), 0, 0, 0)
        return self.solve_in_memory()

    def _link(self, number: Numbering, shard: Shard, replies: Replies) -> list[ChanceLinks]:
        units = self.steps.units
        keys = units.scratch.keys([shard.keys.whole()])
        rows, links = number(shard.keys, keys), []
        batches = zip(shard.batches, units.moves(shard, keys), replies, strict=True)
        for batch, (moves, sent, places), answers in batches:
            # Runs are in order of tier, so the one that stays within this tier comes first.
            run = batch.runs.get(self.tier)
            inside = number(run, sent[: run.size]) if run else rows[:0]
            arrays: list[Any] = [rows[: batch.parents], moves.endings, moves.ends, places]
            arrays += moves.all_again(), inside, units.gather(answers)
            links.append(ChanceLinks(*units.scratch.save_arrays(arrays)))
            rows = rows[batch.parents :]
        return links

    def _settle(self, links: list[ChanceLinks], runs: list[Run]) -> list[Solved]:
        scratch, fold = self.steps.units.scratch, cast(ChanceFold, self.steps.units.fold)
        rows, _, groups, moves, _, _, exits = (
            sum(each.shape[0] for each in arrays) for arrays in zip(*links, strict=True)
        )
        self.steps.budget.require_chance_tier(self.tier, rows, groups, moves, exits)
        # The graph numbers the rows as the batches list them, which is not by key.
        renumbered = np.empty(rows, np.int32)
        renumbered[np.concatenate([self._read(some.rows) for some in links])] = np.arange(rows)
        endings = np.concatenate([scratch.array(some.endings) for some in links])
        starts, outcomes = (
            np.zeros(groups + 1, np.int64),
            np.empty((rows + exits, fold.width), "i8"),
        )
        graph = MoveGraph(endings, starts, np.empty(moves, np.int32), np.empty(moves, np.bool_))
        group, solved = 0, rows
        for some in links:
            ends, places, again, inside, replies = map(self._read, some[2:])
            first = starts[group]
            starts[group + 1 : group + 1 + len(ends)] = first + ends
            children = np.append(renumbered[inside], solved + np.arange(len(replies)))
            graph.children[first : first + len(places)] = children[places]
            graph.again[first : first + len(places)] = again
            outcomes[solved : solved + len(replies)] = replies.reshape(-1, fold.width)
            group, solved = group + len(ends), solved + len(replies)
            scratch.delete([some.rows.extent.file])
        fold.settle(graph, outcomes, self.on_work)
        by_run = np.split(renumbered, np.cumsum([run.size for run in runs])[:-1])
        return [
            Solved(run, scratch.save_arrays([outcomes[numbers]])[0], [])
            for run, numbers in zip(runs, by_run, strict=True)
        ]
