"""Goes forward through the tiers to find their positions, then back to solve them."""

import collections
import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from solver.engines.general.chance_tiers import ChanceTier
from solver.engines.general.closure import Closure
from solver.engines.general.forecast import Watch, forecast
from solver.engines.general.looping_tier import LoopingTier
from solver.engines.general.records import Array, Run, Shard, Solution, Solved, SolvedRange, runs_of
from solver.engines.general.scored_tiers import ScoredTier
from solver.engines.general.steps import Solver, Steps
from solver.engines.general.units import Replies
from solver.runtime.job import Job
from solver.values.bounded_fold import BoundedFold
from solver.values.chance_fold import ChanceFold
from solver.values.margin_fold import MarginFold

#: What solves a tier with moves inside it, by the kind of fold.
_TIER_KINDS: dict[type, type[LoopingTier]] = {
    MarginFold: ScoredTier,
    ChanceFold: ChanceTier,
    BoundedFold: ChanceTier,
}


@dataclass
class _Tier:
    asking: list[Run] = field(default_factory=list)  # the runs that earlier tiers sent here
    shards: list[Shard] = field(default_factory=list)
    loops: bool = False
    is_spilled: bool = False


class Retrograde:
    def __init__(self, steps: Steps, job: Job) -> None:
        self._steps, self._job = steps, job
        self._units, self._scratch = steps.units, steps.units.scratch
        self._tiers: dict[int, _Tier] = collections.defaultdict(_Tier)
        self._replies: dict[Run, list[Array]] = {}
        self._readers: collections.Counter[str] = collections.Counter()  # of each file of replies
        self._work_done = self._work = 0

    def solve(self, root: int) -> Solution:
        self._explore(root)
        self._work = sum(_work(shard) for tier in self._tiers.values() for shard in tier.shards)
        solved = {number: self._solve_tier(number) for number in sorted(self._tiers, reverse=True)}
        tiers = {number: list(map(self._range, solved[number])) for number in reversed(solved)}
        return Solution(tiers, any(tier.loops for tier in self._tiers.values()))

    def _range(self, solved: Solved) -> SolvedRange:
        run, scratch = solved.keys, self._scratch
        return SolvedRange(
            run.size,
            run.first_key(),
            run.last_key(),
            lambda: (scratch.keys([run.whole()]), scratch.array(solved.outcomes)),
        )

    def _explore(self, root: int) -> None:
        keys = np.array([root], np.int64)
        first = int(self._units.rules.tiers(keys)[0])
        estimate = partial(forecast, self._units, self._job.workers, first, root)
        watch = Watch(self._job, self._steps.budget, self._units, estimate)
        start = self._steps.journal.once("root", lambda: self._scratch.save_runs([keys]))
        waiting, sent = [first], 0
        while waiting:
            number = heapq.heappop(waiting)
            tier = self._tiers[number]
            runs = tier.asking or start
            step = "entered", number
            watch.next_runs(runs, is_begun=step in self._steps.journal.results)
            tier.shards = self._steps.explore(step, number, runs, watch.found)
            tier.loops = any(to == number for to, _ in runs_of(tier.shards))
            if tier.loops:
                self._close(number, watch)
            for later, run in runs_of(tier.shards):
                if later not in self._tiers:
                    heapq.heappush(waiting, later)
                if later != number:
                    self._tiers[later].asking.append(run)
                sent += 1
            self._steps.budget.require_runs(sent)

    def _close(self, number: int, watch: Watch) -> None:
        """Adds the positions that only moves inside the tier reach."""
        tier = self._tiers[number]
        closure = Closure(number, self._steps, self._job.workers, watch)
        rest = self._steps.journal.once(("rest", number), partial(closure.in_memory, tier.shards))
        if rest is None:
            self._job.progress.notice(
                f"Tier {number} has moves inside it and does not fit in memory, so it is worked on "
                "disk, more slowly. More --memory or finer tiers would avoid that."
            )
            tier.shards = closure.on_disk(tier.shards)
            tier.is_spilled = True
        else:
            tier.shards += self._steps.explore(("looped", number), number, rest, watch.found)
            self._scratch.delete(run.file for run in rest)

    def _solve_tier(self, number: int) -> list[Solved]:
        tier = self._tiers[number]
        replies = [
            [
                [reply for run in batch.runs.values() for reply in self._replies.pop(run, ())]
                for batch in shard.batches
            ]
            for shard in tier.shards
        ]
        ranges: list[tuple[Run, Solver]]
        if tier.loops:
            settled = self._settle(number, replies)
            self._report(sum(map(_work, tier.shards)))
            ranges = [(each.keys, partial(self._units.reply_from, each)) for each in settled]
        else:
            pairs = zip(tier.shards, replies, strict=True)
            ranges = [(s.keys, partial(self._units.solve, s, answers)) for s, answers in pairs]

        def on_range(index: int) -> None:
            self._report(0 if tier.loops else _work(tier.shards[index]))

        solved, sent = self._steps.solve(("solved", number), ranges, tier.asking, on_range)
        self._replies |= sent
        self._readers.update(reply.extent.file for each in solved for reply in each.replies)
        self._delete_spent(tier, replies)
        return solved

    def _settle(self, number: int, replies: Sequence[Replies]) -> list[Solved]:
        tier = self._tiers[number]
        kind = _TIER_KINDS.get(type(self._units.fold), LoopingTier)
        looping = kind(
            number, tier.shards, replies, self._steps, self._job.workers, lambda: self._report(0)
        )
        journal = self._steps.journal
        solve = looping.solve_on_disk if tier.is_spilled else looping.solve_in_memory
        settled = journal.once(("settled", number), solve)
        self._scratch.delete(looping.spent())
        return settled

    def _delete_spent(self, tier: _Tier, replies: Sequence[Replies]) -> None:
        spent = [run.file for _, run in runs_of(tier.shards)]
        if tier.loops and not tier.is_spilled:  # its keys were merged, and cut afresh
            spent += [shard.keys.file for shard in tier.shards]
        for reply in (reply for shard in replies for batch in shard for reply in batch):
            self._readers[reply.extent.file] -= 1
            if not self._readers[reply.extent.file]:
                spent.append(reply.extent.file)
        if self._scratch.is_on_disk:  # which is slow enough to keep the other threads waiting
            self._job.workers.meanwhile(partial(self._scratch.delete, spent))
        else:
            self._scratch.delete(spent)

    def _report(self, work: int) -> None:
        self._work_done += work
        self._job.progress.update("Solving", self._work_done, self._work)


def _work(shard: Shard) -> int:
    return shard.keys.size + sum(batch.edges for batch in shard.batches)
