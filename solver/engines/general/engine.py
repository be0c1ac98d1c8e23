"""The general engine as the store sees it."""

import contextlib
import shutil
from collections.abc import Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from games.game import Game
from solver.compile.adaptive import AdaptiveRules
from solver.compile.source import NoSourceError
from solver.engines.general.budget import Budget, keep_freed_memory
from solver.engines.general.chances import Chancy
from solver.engines.general.faults import Fault
from solver.engines.general.journal import Journal
from solver.engines.general.records import Solved
from solver.engines.general.retrograde import Retrograde
from solver.engines.general.scores import Decisive
from solver.engines.general.scratch import Scratch, ScratchDamagedError
from solver.engines.general.units import Units
from solver.engines.job import Job
from solver.rows import Piece, Rows

_CHUNK = 1 << 17


@contextlib.contextmanager
def general_engine(
    game: Game, job: Job, *, cluster: str | None = None, root: int | None = None
) -> Iterator["GeneralEngine"]:
    yield GeneralEngine(game, job, cluster, game.start() if root is None else root)


class GeneralEngine:
    def __init__(self, game: Game, job: Job, cluster: str | None, root: int) -> None:
        self._game, self._job, self._cluster = game, job, cluster
        self._root = game.canonical(root)
        self._budget = Budget(job.memory, job.workers.threads, chance=bool(game.throws))
        self._rules = AdaptiveRules(game, job.progress)
        self._scoring = Chancy(game.throws.values()) if game.throws else Decisive()
        self._scratch = Scratch(job.scratch, self._budget.held_in_memory)

    def waves(self) -> Iterator[Sequence[Piece]]:
        yield [
            Piece(tier, shard.keys.size, partial(self._load, tier, shard))
            for tier, shards in self._solved.items()
            for shard in shards
        ]

    def start(self) -> Rows:
        tier, shards = next(iter(self._solved.items()))
        shard = [each for each in shards if each.keys.first_key() <= self._root][-1]
        keys = self._scratch.keys([shard.keys.whole()])
        place = int(keys.searchsorted(self._root))
        row = slice(place, place + 1)
        outcomes = self._scratch.array(shard.outcomes)[row]
        return self._scoring.rows(tier, keys[row], outcomes, np.ones(1, np.int64))

    def _load(self, tier: int, shard: Solved) -> Iterator[Rows]:
        keys = self._scratch.keys([shard.keys.whole()])
        outcomes = self._scratch.array(shard.outcomes)
        for first in range(0, len(keys), _CHUNK):
            chunk = slice(first, first + _CHUNK)
            sizes = self._rules.class_sizes(keys[chunk])
            yield self._scoring.rows(tier, keys[chunk], outcomes[chunk], sizes)

    @cached_property
    def _solved(self) -> dict[int, list[Solved]]:
        keep_freed_memory()
        self._job.scratch.parent.mkdir(parents=True, exist_ok=True)
        journal = Journal(self._scratch)
        if journal.results:
            self._job.progress.notice("Resuming from the work of an earlier solve.")
            try:
                return self._solve(journal)
            except ScratchDamagedError:
                self._job.progress.notice("That work is damaged, so the solve starts afresh.")
                shutil.rmtree(self._job.scratch)
                journal = Journal(self._scratch)
        return self._solve(journal)

    def _solve(self, journal: Journal) -> dict[int, list[Solved]]:
        with contextlib.ExitStack() as stack:
            units, workers = Units(self._rules, self._scoring, self._scratch), self._job.workers
            if self._cluster is not None:
                from solver.engines.general.cluster import cluster_workers

                self._scratch.spill()
                units = Units(self._rules.compiled(), self._scoring, self._scratch)
                workers = stack.enter_context(
                    cluster_workers(self._cluster, self._job, self._budget)
                )
            elif journal.results:
                with contextlib.suppress(NoSourceError):
                    self._rules.compiled()  # the job was big enough to leave files
            try:
                return Retrograde(units, workers, self._job, self._budget, journal).solve(
                    self._root
                )
            except Fault as fault:
                raise fault.explain(self._game) from None
