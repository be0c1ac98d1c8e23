"""A step shares one tier among units by key range, runs them, and journals their results."""

import contextlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from solver.engines.general.budget import Budget
from solver.engines.general.journal import Journal
from solver.engines.general.packing import FIRST_KEY
from solver.engines.general.records import Array, Cut, Overlap, Run, Shard, Solved, high_of
from solver.engines.general.units import Units
from solver.runtime.workers import Workers

T = TypeVar("T")

#: A unit that solves a range, once it is told who asks about it and its lowest and highest key.
Solver = Callable[[Sequence[Overlap], int, int], Solved]


@dataclass(frozen=True)
class Steps:
    units: Units
    workers: Workers  # the job's own threads, or a cluster
    budget: Budget
    journal: Journal

    def explore(
        self,
        step: Hashable,
        tier: int,
        runs: Sequence[Run],
        on_rows: Callable[[int], None],
        known: Sequence[Run] = (),
    ) -> list[Shard]:
        """The keys of the runs that are not `known`, as shards in ascending order."""
        lows, _, edges = self.journal.once(step, partial(self._cut, runs))
        ranges = zip(_overlaps(runs, lows), _overlaps(known, lows), strict=True)
        units = [
            partial(self.units.explore, tier, new, old, lows[i], high_of(lows, i), edges)
            for i, (new, old) in enumerate(map(_without_runs, each) for each in ranges)
        ]
        shards = {}
        for index, shard in self._run(step, units):
            if shard:
                shards[index] = shard
                on_rows(shard.keys.size)
        return [shards[index] for index in sorted(shards)]

    def merge(self, step: Hashable, runs: Sequence[Run]) -> list[Run]:
        """The same keys, in ascending runs that do not overlap."""
        cut = self.journal.once(step, partial(self._cut, runs))
        merged = dict(self._run(step, self.merging(runs, cut)))
        return [run for index in sorted(merged) for run in merged[index]]

    def merging(self, runs: Sequence[Run], cut: Cut | None = None) -> list[Callable[[], list[Run]]]:
        """The units of a merge."""
        lows = (cut or self._cut(runs)).lows
        return [
            partial(self.units.merge, _without_runs(overlaps), lows[i], high_of(lows, i))
            for i, overlaps in enumerate(_overlaps(runs, lows))
        ]

    def solve(
        self,
        step: Hashable,
        ranges: Sequence[tuple[Run, Solver]],
        asking: Sequence[Run],
        on_range: Callable[[int], None],
    ) -> tuple[list[Solved], dict[Run, list[Array]]]:
        """The solved ranges, and the replies to each run that asks, in the order of its keys."""
        lows = [0, *(keys.first_key() for keys, _ in ranges[1:])]
        asked = _overlaps(asking, lows)
        units = [
            partial(solver, _without_runs(asked[i]), lows[i], high_of(lows, i))
            for i, (_, solver) in enumerate(ranges)
        ]
        results = {}
        for index, result in self._run(step, units):
            results[index] = result
            on_range(index)
        solved = [results[index] for index in range(len(units))]
        replies: dict[Run, list[Array]] = {run: [] for run in asking}
        for overlaps, each in zip(asked, solved, strict=True):
            for (run, _), reply in zip(overlaps, each.replies, strict=True):
                replies[run].append(reply)
        return solved, replies

    def _run(self, step: Hashable, units: Sequence[Callable[[], T]]) -> Iterator[tuple[int, T]]:
        """Each unit's index and result, from the journal if an earlier run finished it."""
        finished, left = self.journal.results, []
        for index in range(len(units)):
            if (step, index) in finished:
                yield index, finished[step, index]
            else:
                left.append(index)
        with contextlib.closing(self.workers.each([units[index] for index in left])) as results:
            for place, result in results:
                self.journal.record((step, left[place]), result)
                yield left[place], result

    def _cut(self, runs: Sequence[Run]) -> Cut:
        """Ranges that hold about equal shares of the runs, judged by their blocks' first keys."""
        total = sum(run.size for run in runs)
        size = min(total, self.budget.shard_keys(total))
        lows = {0}
        if size < total:
            firsts = np.sort(np.concatenate([run.blocks()[:-1, FIRST_KEY] for run in runs]))
            _, *starts = self.budget.shard_starts(total)
            lows.update(int(firsts[len(firsts) * start // total]) for start in starts)
        return Cut(sorted(lows), size, self.budget.batch_edges(total))


def _overlaps(runs: Sequence[Run], lows: list[int]) -> list[list[tuple[Run, Overlap]]]:
    """For each range of keys, the runs that overlap it."""
    overlapping: list[list[tuple[Run, Overlap]]] = [[] for _ in lows]
    for run in runs:
        for index, overlap in run.overlaps(lows):
            overlapping[index].append((run, overlap))
    return overlapping


def _without_runs(overlaps: list[tuple[Run, Overlap]]) -> list[Overlap]:
    return [overlap for _, overlap in overlaps]
