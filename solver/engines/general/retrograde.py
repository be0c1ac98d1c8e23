"""Schedules the units of work: forward through the tiers to find them, then back to solve them."""

import collections
import contextlib
import heapq
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import numpy as np

from solver.engines.general.budget import Budget
from solver.engines.general.forecast import forecast
from solver.engines.general.journal import Journal
from solver.engines.general.loops import LoopingTier
from solver.engines.general.packing import FIRST_KEY
from solver.engines.general.records import Array, Batch, Cut, Run, Shard, Solved, Span, high_of
from solver.engines.general.units import Replies, Units
from solver.engines.general.watch import Watch
from solver.engines.job import Job
from solver.workers import Workers

T = TypeVar("T")


@dataclass
class _Tier:
    asking: list[Run] = field(default_factory=list)  # the runs that earlier tiers sent here
    shards: list[Shard] = field(default_factory=list)
    loops: bool = False


class Retrograde:
    def __init__(
        self, units: Units, workers: Workers, job: Job, budget: Budget, journal: Journal
    ) -> None:
        """`workers` run the units. They are the job's own threads, or a cluster."""
        self._units, self._workers, self._job = units, workers, job
        self._budget, self._journal, self._scratch = budget, journal, units.scratch
        self._tiers: dict[int, _Tier] = collections.defaultdict(_Tier)
        self._replies: dict[tuple[str, int], list[Array]] = collections.defaultdict(list)
        self._readers: collections.Counter[str] = collections.Counter()  # of each file of replies
        self._work_done = self._work = 0

    def solve(self, root: int) -> dict[int, list[Solved]]:
        """Every tier's solved shards, in ascending order."""
        self._explore(root)
        self._work = sum(_work(shard) for tier in self._tiers.values() for shard in tier.shards)
        solved = {number: self._solve_tier(number) for number in sorted(self._tiers, reverse=True)}
        return dict(reversed(solved.items()))

    def _explore(self, root: int) -> None:
        keys = np.array([root])
        first = int(self._units.rules.tiers(keys)[0])
        watch = Watch(
            self._job, self._budget, partial(forecast, self._units, self._job.workers, first, root)
        )
        # Only the root is not sent by an earlier tier.
        seeds = self._journal.once("root", lambda: self._scratch.save_runs([keys]))
        waiting = [first]
        while waiting:
            number = heapq.heappop(waiting)
            tier = self._tiers[number]
            tier.shards = self._explore_runs(
                ("entered", number), number, tier.asking or seeds, watch
            )
            tier.loops = any(number in batch.runs for batch in _batches(tier.shards))
            if tier.loops:
                rest = self._journal.once(("rest", number), partial(self._rest, number, watch))
                tier.shards += self._explore_runs(("looped", number), number, rest, watch)
                self._scratch.delete(run.file for run in rest)
            for batch in _batches(tier.shards):
                for later, run in batch.runs.items():
                    if later not in self._tiers:
                        heapq.heappush(waiting, later)
                    if later != number:
                        self._tiers[later].asking.append(run)

    def _explore_runs(
        self, step: Hashable, tier: int, runs: list[Run], watch: Watch
    ) -> list[Shard]:
        watch.next_step(sum(run.size for run in runs))
        lows, _, edges = self._journal.once(step, partial(_cut, runs, self._budget))
        explore = partial(self._units.explore, tier, edges=edges)
        units = [
            partial(explore, [span for _, span in spans], lows[i], high_of(lows, i))
            for i, spans in enumerate(_spans(runs, lows))
        ]
        shards = {}
        for index, shard in self._run(step, units):
            if shard:
                shards[index] = shard
                watch.found(shard.keys.size)
        return [shards[index] for index in sorted(shards)]

    def _rest(self, number: int, watch: Watch) -> list[Run]:
        found = 0

        def on_round(rows: int) -> None:
            nonlocal found
            found += rows
            watch.found(rows)
            watch.next_step(0)

        rest = self._looping(number).rest(on_round)
        watch.found(-found)  # they are counted again as they are explored
        return rest

    def _solve_tier(self, number: int) -> list[Solved]:
        tier = self._tiers[number]
        replies = [self._take_replies(shard) for shard in tier.shards]
        if tier.loops:
            settled = self._journal.once(
                ("settled", number), partial(self._settle, number, replies)
            )
            runs = [each.keys for each in settled]
            units = [partial(self._units.reply_from, each) for each in settled]
        else:
            runs = [shard.keys for shard in tier.shards]
            units = [
                partial(self._units.solve, *each) for each in zip(tier.shards, replies, strict=True)
            ]
        lows = [0, *(run.first_key() for run in runs[1:])]
        asked = _spans(tier.asking, lows)
        units = [
            partial(unit, [span for _, span in spans], lows[i], high_of(lows, i))
            for i, (unit, spans) in enumerate(zip(units, asked, strict=True))
        ]
        results = {}
        for index, results[index] in self._run(("solved", number), units):
            self._report(0 if tier.loops else _work(tier.shards[index]))
        solved = [results[index] for index in range(len(units))]
        for spans, each in zip(asked, solved, strict=True):
            for (run, _), reply in zip(spans, each.replies, strict=True):
                self._replies[run.file, run.first_word].append(reply)
                self._readers[reply.extent.file] += 1
        self._report(sum(map(_work, tier.shards)) if tier.loops else 0)
        self._delete_spent(tier, replies)
        return solved

    def _settle(self, number: int, replies: Sequence[Replies]) -> list[Solved]:
        keys, outcomes = self._looping(number).settle(replies, partial(self._report, 0))
        size = self._budget.shard_keys(len(keys))
        cuts = [slice(first, first + size) for first in range(0, len(keys), size)]
        runs = self._scratch.save_runs(keys[cut] for cut in cuts)
        arrays = self._scratch.save_arrays(outcomes[cut] for cut in cuts)
        return [Solved(*each, []) for each in zip(runs, arrays, strict=True)]

    def _looping(self, number: int) -> LoopingTier:
        shards = self._tiers[number].shards
        return LoopingTier(number, shards, self._units, self._job.workers, self._budget)

    def _take_replies(self, shard: Shard) -> Replies:
        return [
            [
                reply
                for run in batch.runs.values()
                for reply in self._replies.pop((run.file, run.first_word), ())
            ]
            for batch in shard.batches
        ]

    def _delete_spent(self, tier: _Tier, replies: Sequence[Replies]) -> None:
        spent = [run.file for batch in _batches(tier.shards) for run in batch.runs.values()]
        spent += [shard.keys.file for shard in tier.shards if tier.loops]
        for reply in (reply for shard in replies for batch in shard for reply in batch):
            self._readers[reply.extent.file] -= 1
            if not self._readers[reply.extent.file]:
                spent.append(reply.extent.file)
        self._scratch.delete(spent)

    def _run(self, step: Hashable, units: Sequence[Callable[[], T]]) -> Iterator[tuple[int, T]]:
        """Each unit's index and result, from the journal if an earlier run finished it."""
        finished = self._journal.results
        left = [index for index in range(len(units)) if (step, index) not in finished]
        for index in sorted(set(range(len(units))) - set(left)):
            yield index, finished[step, index]
        with contextlib.closing(self._workers.each([units[index] for index in left])) as results:
            for place, result in results:
                self._journal.record((step, left[place]), result)
                yield left[place], result

    def _report(self, work: int) -> None:
        self._work_done += work
        self._job.progress.update("Solving", self._work_done, self._work)


def _cut(runs: list[Run], budget: Budget) -> Cut:
    """Key ranges that hold about equal shares of the runs, judged by their blocks' first keys."""
    total = sum(run.size for run in runs)
    size = min(total, budget.shard_keys(total))
    lows = {0}
    if size < total:
        firsts = np.sort(np.concatenate([run.blocks()[:-1, FIRST_KEY] for run in runs]))
        blocks = max(1, len(firsts) * size // total)
        lows.update(firsts[blocks::blocks].tolist())
    return Cut(sorted(lows), size, budget.batch_edges(total))


def _spans(runs: list[Run], lows: list[int]) -> list[list[tuple[Run, Span]]]:
    """For each range of keys, the runs that overlap it."""
    overlapping: list[list[tuple[Run, Span]]] = [[] for _ in lows]
    for run in runs:
        for index, span in run.spans(lows):
            overlapping[index].append((run, span))
    return overlapping


def _batches(shards: list[Shard]) -> Iterator[Batch]:
    return (batch for shard in shards for batch in shard.batches)


def _work(shard: Shard) -> int:
    return shard.keys.size + sum(batch.edges for batch in shard.batches)
