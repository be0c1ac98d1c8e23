"""Solves a tier with moves inside it, where play may loop. The work is done on this machine."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from solver.engines.general import settling
from solver.engines.general.keysets import places_in
from solver.engines.general.links import Numbering, link
from solver.engines.general.paged_settling import ROW_BITS, PagedSettling
from solver.engines.general.paging import PagedKeys, paged_rows
from solver.engines.general.records import Array, Run, Shard, Solved, Span, rows_of, runs_within
from solver.engines.general.steps import Steps
from solver.engines.general.units import Replies, Units
from solver.model.rows import Ints, Places
from solver.model.valuations import remoteness_fold as scores
from solver.model.valuations.remoteness_fold import Scores
from solver.runtime.os_errors import TooLargeError
from solver.runtime.workers import Workers


@dataclass(frozen=True)
class LoopingTier:
    """Both ways of solving give the whole tier, cut into ranges that do not overlap."""

    tier: int
    shards: Sequence[Shard]
    replies: Sequence[Replies]
    steps: Steps
    workers: Workers  # on this machine
    on_work: Callable[[], None]

    def solve_in_memory(self) -> list[Solved]:
        """For a tier whose rows fit in memory. Its moves need not."""
        scratch, budget = self.steps.units.scratch, self.steps.budget
        budget.require_loop(rows_of(self.shards))
        keys = scratch.keys([shard.keys.whole() for shard in self.shards])
        keys.sort()
        links = self._links(partial(_places_among, keys))
        size = budget.shard_keys(len(keys))
        runs = [scratch.save_runs([keys[at : at + size]])[0] for at in range(0, len(keys), size)]
        del keys
        return self._settle(links, runs)

    def _settle(self, links: list[Any], runs: list[Run]) -> list[Solved]:
        scratch, budget = self.steps.units.scratch, self.steps.budget
        rows, moves = sum(run.size for run in runs), sum(some.children.shape[0] for some in links)
        if not budget.holds_moves(rows, moves):
            return self._settle_in_pages(links, runs)
        settled = settling.settle(links, self._read, rows)
        scratch.delete(some.rows.extent.file for some in links)
        return self._saved(runs, lambda first, end: settled[first:end])

    def solve_on_disk(self) -> list[Solved]:
        """For shards that do not overlap. Rows are numbered as outcomes are sent: by replies."""
        if (rows := rows_of(self.shards)) >> ROW_BITS:
            raise TooLargeError(
                f"Tier {self.tier} has moves inside it and {rows:,} rows. The limit for such a "
                f"tier is {(1 << ROW_BITS) - 1:,}. Give the game finer tiers."
            )
        units, runs = self.steps.units, [shard.keys for shard in self.shards]
        firsts = dict(zip(runs, _firsts(runs), strict=False))
        ranges = [(run, partial(_reply_with_rows, units, run, firsts[run])) for run in runs]
        inside = runs_within(self.shards, self.tier)
        _, numbers = self.steps.solve(
            ("numbered", self.tier), ranges, inside, lambda _: self.on_work()
        )

        def number(run: Run, keys: Ints) -> Places:
            return units.gather(numbers[run]) if run in numbers else _numbered(run, firsts[run])

        return self._settle_in_pages(self._links(number), runs)

    def spent(self) -> list[str]:
        """The journalled files of row numbers, which can go once the result is journalled too."""
        steps = ((("numbered", self.tier), index) for index in range(len(self.shards)))
        numbered = filter(None, map(self.steps.journal.results.get, steps))
        return [reply.extent.file for each in numbered for reply in each.replies]

    def _read(self, saved: Array) -> Places:
        self.on_work()
        return self.steps.units.scratch.array(saved)

    def _link(self, number: Numbering, shard: Shard, replies: Replies) -> list[Any]:
        return link(self.steps.units, self.tier, number, shard, replies)

    def _links(self, number: Numbering) -> list[Any]:
        linking = [
            partial(self._link, number, *each)
            for each in zip(self.shards, self.replies, strict=True)
        ]
        linked = {}
        for index, links in self.workers.each(linking):
            linked[index] = links
            self.on_work()
        return [links for index in sorted(linked) for links in linked[index]]

    def _settle_in_pages(self, links: list[Any], runs: list[Run]) -> list[Solved]:
        scratch, budget = self.steps.units.scratch, self.steps.budget
        rows = sum(run.size for run in runs)
        with paged_rows(scratch, rows, budget.room_for_pages()) as state:
            pages = PagedSettling(scratch, state, rows, budget.wide_ply())
            moves: list[Run] = []
            for some in links:
                moves += pages.enter(some)
                scratch.delete([some.rows.extent.file])
                self.on_work()
            merged = self.workers.run(self.steps.merging(moves))
            scratch.delete(run.file for run in moves)
            moves = list(itertools.chain(*merged))
            pages.spread(PagedKeys(scratch, moves), self.on_work)
            scratch.delete(run.file for run in moves)
            return self._saved(runs, pages.scores)

    def _saved(self, runs: list[Run], scores_of: Callable[[int, int], Scores]) -> list[Solved]:
        save = self.steps.units.scratch.save_arrays
        return [
            Solved(run, save([scores.outcomes_of(scores_of(*bounds))])[0], [])
            for run, bounds in zip(runs, itertools.pairwise(_firsts(runs)), strict=True)
        ]


def _firsts(runs: Sequence[Run]) -> list[int]:
    """The number of each run's first row, and the total."""
    return [0, *itertools.accumulate(run.size for run in runs)]


def _places_among(every_key: Ints, run: Run, keys: Ints) -> Places:
    return places_in(every_key, keys)


def _numbered(run: Run, first: int) -> Places:
    return np.arange(first, first + run.size, dtype=np.int32)


def _reply_with_rows(
    units: Units, run: Run, first: int, asking: Sequence[Span], low: int, high: int
) -> Solved:
    (rows,) = units.scratch.save_arrays([_numbered(run, first)])
    solved = units.reply_from(Solved(run, rows, []), asking, low, high)
    units.scratch.delete([rows.extent.file])
    return solved
