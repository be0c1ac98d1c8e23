"""Solves a tier with moves inside it, where play may loop. The work is done on this machine."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.compiled_keys import places_in
from solver.engines.general import settling
from solver.engines.general.links import ROW_MASK, split_moves
from solver.engines.general.paged_scores import PagedScores
from solver.engines.general.paged_settling import PagedSettler
from solver.engines.general.paging import PagedKeys, paged_rows
from solver.engines.general.scratch import Array, Overlap, Run
from solver.engines.general.shards import Replies, Shard, Solved, Steps, Units, rows_of, runs_within
from solver.rows import Expansion, Ints, Places
from solver.runtime.os_errors import TooLargeError
from solver.runtime.workers import Workers
from solver.values import remoteness_fold as scores
from solver.values.remoteness_fold import NO_MOVE

#: The row numbers of a run of the tier's keys, given the run and those keys.
Numbering = Callable[[Run, Ints], Places]
#: For each batch of the tier's rows, the arrays that `LoopingTier._link` made.
Links = list[list[Array]]


class LinkedBatch(NamedTuple):
    """A move's place is in `inside`, or past that in `replies`."""

    rows: Places
    moves: Expansion
    places: Places
    inside: Places  # the row numbers of children in this tier
    replies: NDArray[Any]  # the outcomes of those in later tiers


@dataclass(frozen=True)
class LoopingTier:
    """Both ways of solving give the whole tier, cut into ranges that do not overlap.

    This class finds remoteness. For other valuations, subclasses replace `_link` and `_settle`.
    """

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
        return self._settle(links, runs, is_spilled=False)

    def solve_on_disk(self) -> list[Solved]:
        """For shards that do not overlap. Rows are numbered as outcomes are sent: by replies."""
        if (rows := rows_of(self.shards)) > ROW_MASK:
            raise TooLargeError(
                f"Tier {self.tier} has moves inside it and {rows:,} rows. The limit for such a "
                f"tier is {ROW_MASK:,}. Give the game finer tiers."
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

        return self._settle(self._links(number), runs, is_spilled=True)

    def spent(self) -> list[str]:
        """The journalled files of row numbers, which can go once the result is journalled too."""
        steps = ((("numbered", self.tier), index) for index in range(len(self.shards)))
        numbered = filter(None, map(self.steps.journal.results.get, steps))
        return [reply.extent.file for each in numbered for reply in each.replies]

    def _link(self, batch: LinkedBatch) -> Sequence[NDArray[Any]]:
        """The rows, the score of each one's best way out, where its links end, and the links."""
        rows, moves, places, inside, replies = batch
        worth = np.append(np.full(len(inside), NO_MOVE, np.int32), scores.move_scores(replies))
        exits, links = split_moves(moves, places, worth, places, inside)
        return rows, exits, moves.ends, links

    def _settle(self, links: Links, runs: list[Run], is_spilled: bool) -> list[Solved]:
        rows, _, _, moves = lengths(links)
        if is_spilled or not self.steps.budget.holds_moves(rows, moves):
            return self._settle_in_pages(links, runs, PagedScores)
        settled = settling.settle(links, self._read, rows)
        self.steps.units.scratch.delete(some[0].extent.file for some in links)
        return self._saved(runs, lambda first, end: scores.outcomes_of(settled[first:end]))

    def _settle_in_pages(
        self, links: Links, runs: list[Run], settler: Callable[..., PagedSettler]
    ) -> list[Solved]:
        scratch, budget = self.steps.units.scratch, self.steps.budget
        rows = sum(run.size for run in runs)
        with paged_rows(scratch, rows, budget.room_for_pages()) as state:
            pages = settler(state, rows, budget.wide_ply(), self.on_work)
            reversed_moves = (pages.enter(*arrays) for arrays in self._spend(links))
            moves = [scratch.save_runs([keys])[0] for keys in reversed_moves if len(keys)]
            merged = list(itertools.chain(*self.workers.run(self.steps.merging(moves))))
            scratch.delete(run.file for run in moves)
            pages.spread(PagedKeys(scratch, merged))
            scratch.delete(run.file for run in merged)
            return self._saved(runs, pages.outcomes)

    def _links(self, number: Numbering) -> Links:
        units = self.steps.units

        def of_shard(shard: Shard, replies: Replies) -> Links:
            keys = units.scratch.keys([shard.keys.whole()])
            rows, links = number(shard.keys, keys), []
            batches = zip(shard.batches, units.moves(shard, keys), replies, strict=True)
            for batch, (moves, sent, places), answers in batches:
                # Runs are in order of tier, so the one that stays within this tier comes first.
                run = batch.runs.get(self.tier)
                inside = number(run, sent[: run.size]) if run else rows[:0]
                own, rows = np.split(rows, [batch.parents])
                arrays = self._link(LinkedBatch(own, moves, places, inside, units.gather(answers)))
                links.append(units.scratch.save_arrays(arrays))
            return links

        linking = [partial(of_shard, *each) for each in zip(self.shards, self.replies, strict=True)]
        linked = {}
        for index, links in self.workers.each(linking):
            linked[index] = links
            self.on_work()
        return [links for index in sorted(linked) for links in linked[index]]

    def _read(self, saved: Array) -> NDArray[Any]:
        self.on_work()
        return self.steps.units.scratch.array(saved)

    def _spend(self, links: Links) -> Iterator[list[NDArray[Any]]]:
        """Reads each batch for the last time."""
        for some in links:
            yield list(map(self._read, some))
            self.steps.units.scratch.delete([some[0].extent.file])

    def _saved(self, runs: list[Run], between: Callable[[int, int], NDArray[Any]]) -> list[Solved]:
        """`between` gives the outcomes of a range of rows."""
        return [
            Solved(run, self.steps.units.scratch.save_arrays([between(*bounds)])[0], [])
            for run, bounds in zip(runs, itertools.pairwise(_firsts(runs)), strict=True)
        ]


def lengths(links: Links) -> list[int]:
    """Of each array, over all the batches."""
    return [sum(each.shape[0] for each in arrays) for arrays in zip(*links, strict=True)]


def _firsts(runs: Sequence[Run]) -> list[int]:
    """The number of each run's first row, and the total."""
    return [0, *itertools.accumulate(run.size for run in runs)]


def _places_among(every_key: Ints, run: Run, keys: Ints) -> Places:
    return places_in(every_key, keys)


def _numbered(run: Run, first: int) -> Places:
    return np.arange(first, first + run.size, dtype=np.int32)


def _reply_with_rows(units: Units, run: Run, first: int, asking: Sequence[Overlap]) -> Solved:
    (rows,) = units.scratch.save_arrays([_numbered(run, first)])
    solved = units.reply_from(Solved(run, rows, []), asking)
    units.scratch.delete([rows.extent.file])
    return solved
