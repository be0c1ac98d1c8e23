"""Finds the positions that only moves inside a tier reach, ply by ply from a frontier."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from solver.compiled_keys import sort_distinct, without
from solver.engines.general.budget import LoopTooLargeError
from solver.engines.general.forecast import Watch
from solver.engines.general.paging import PagedKeys
from solver.engines.general.records import Run, Shard, rows_of, runs_of, runs_within
from solver.engines.general.steps import Steps
from solver.rows import Ints
from solver.runtime.workers import Workers


@dataclass(frozen=True)
class Closure:
    tier: int
    steps: Steps
    workers: Workers  # on this machine
    watch: Watch

    def in_memory(self, shards: Sequence[Shard]) -> list[Run] | None:
        """The rows besides those by which the tier is entered, or None if it does not fit."""
        scratch, entered = self.steps.units.scratch, rows_of(shards)
        began = self.watch.plies

        def require_room(found: int) -> None:
            self.steps.budget.require_loop(entered + found)

        try:
            require_room(0)
            known = scratch.keys([shard.keys.whole() for shard in shards])
            return self._search(shards, partial(without, others=known), require_room)
        except LoopTooLargeError:
            self.watch.plies = began
            return None

    def on_disk(self, shards: list[Shard]) -> list[Shard]:
        """The whole tier, in ranges that do not overlap.

        Units take a wide ply, and read all that is known to do so. That would be too much for each
        of many narrow plies, so those are searched in memory until they add up to a wide one.
        """
        steps, tier, scratch = self.steps, self.tier, self.steps.units.scratch
        known, wide = [shard.keys for shard in shards], steps.budget.wide_ply()
        for stage in itertools.count():
            frontier = runs_within(shards, tier)
            spent = [run.file for _, run in runs_of(shards)]
            if rows_of(shards) < wide:
                merged = steps.merge(("known", tier, stage), known)
                scratch.delete(run.file for run in known)
                known = merged
                unknown = PagedKeys(scratch, known).absent
                search = partial(self._search, shards, unknown, lambda found: None, wide)
                frontier = steps.journal.once(("narrow", tier, stage), search)
            step = "wide", tier, stage
            self.watch.next_runs(frontier, is_begun=step in steps.journal.results)
            shards = steps.explore(step, tier, frontier, self.watch.found, known)
            scratch.delete([*spent, *(run.file for run in frontier)])
            if not shards:
                break
            known += [shard.keys for shard in shards]
        shards = steps.explore(("whole", tier), tier, known, lambda rows: self.watch.found(0))
        scratch.delete(run.file for run in known)
        return shards

    def _search(
        self,
        shards: Sequence[Shard],
        unknown: Callable[[Ints], Ints],
        require_room: Callable[[int], None],
        enough: float = np.inf,
    ) -> list[Run]:
        """The `unknown` rows that the shards lead to. It stops at the ply that makes `enough`."""
        units, budget = self.steps.units, self.steps.budget
        levels: list[Ints] = []  # each at most half of the one before, so adding keys stays cheap
        found = 0

        def union(key_sets: Iterable[Ints]) -> Ints:
            return _union(key_sets, lambda rows: require_room(found + rows))

        def new_in_run(run: Run) -> Ints:
            return unknown(units.scratch.keys([run.whole()]))

        def new_children(keys: Ints) -> Ints:
            batches = units.children(self.tier, keys, budget.batch_edges(len(keys)))
            inside = (children[self.tier] for *_, children in batches if self.tier in children)
            return union(unknown(reduce(without, levels, each)) for each in inside)

        sources = [partial(new_in_run, run) for run in runs_within(shards, self.tier)]
        try:
            while len(frontier := union(keys for _, keys in self.workers.each(sources))):
                levels.append(frontier)
                while len(levels) > 1 and 2 * len(levels[-1]) > len(levels[-2]):
                    levels[-2:] = [sort_distinct(np.concatenate(levels[-2:]))]
                self.watch.next_keys(frontier)
                found += len(frontier)
                self.watch.found(len(frontier))
                require_room(found)
                if found >= enough:
                    break
                step = budget.shard_keys(len(frontier))
                sources = [
                    partial(new_children, frontier[first : first + step])
                    for first in range(0, len(frontier), step)
                ]
        finally:
            self.watch.forget(found)  # they are counted again as they are explored
        return units.scratch.save_runs([sort_distinct(np.concatenate(levels))] if levels else [])


def _union(key_sets: Iterable[Ints], require_room: Callable[[int], None]) -> Ints:
    merged = np.empty(0, np.int64)
    waiting: list[Ints] = []
    for keys in key_sets:
        waiting.append(keys)
        if sum(map(len, waiting)) > len(merged):
            is_first = len(waiting) == 1 and not len(merged)
            merged, waiting = (
                keys if is_first else sort_distinct(np.concatenate([merged, *waiting])),
                [],
            )
            require_room(len(merged))
    return sort_distinct(np.concatenate([merged, *waiting])) if waiting else merged
