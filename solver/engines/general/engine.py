"""The general engine as the store sees it."""

import contextlib
import shutil
from collections.abc import Iterator, Sequence
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from games.kit.game import Game
from solver.engines.general.broken_rules import BrokenRuleError
from solver.engines.general.budget import (
    DEFAULT_TUNING,
    Budget,
    GeneralTuning,
    LoopTooLargeError,
    keep_freed_memory,
)
from solver.engines.general.direct import solve_directly
from solver.engines.general.journal import Journal
from solver.engines.general.records import Cut, Solution, SolvedRange
from solver.engines.general.retrograde import Retrograde
from solver.engines.general.scratch import Scratch, ScratchDamagedError
from solver.engines.general.steps import Steps
from solver.engines.general.units import Units
from solver.loading.catalogue import has_unproved_symmetry
from solver.oracle import Oracle
from solver.rows import Ints, Piece, Rows
from solver.rules.checking.symmetry import FalseSymmetryError, SymmetryCheck, check_start
from solver.rules.compiling import AdaptiveRules
from solver.rules.plain import Rules, UncompilableError
from solver.runtime.job import Job
from solver.runtime.workers import Workers
from solver.values import valuation_of
from solver.values.base import NotExactError, Valuation

_CHUNK = 1 << 17
_STATES_CHECKED = 8
_IN_FLOATS = "floats"  # the folder in scratch of a solve that gave up on exact chances


class GeneralEngine(Oracle):
    name = "general"
    runs_on_cluster = True

    def __init__(self, game: Game, job: Job, tuning: GeneralTuning = DEFAULT_TUNING) -> None:
        super().__init__(game)
        self._job = job
        start = game.start() if job.root is None else job.root
        self._is_checked = has_unproved_symmetry(game) and not job.trust_symmetries
        if self._is_checked:
            check_start(game, start)
        self._root = game.canonical(start)
        wide = bool(valuation_of(game).columns)
        self._budget = Budget(
            job.memory, job.workers.threads, tuning, wide=wide, held_back=job.workers.held_back
        )
        self._rules = AdaptiveRules(game, job.progress)
        self._begin(exact=not (job.scratch / _IN_FLOATS).is_dir())

    def _begin(self, *, exact: bool) -> None:
        self._valuation = valuation_of(self.game, exact=exact)
        self._fold = self._valuation.fold()
        folder = self._job.scratch if exact else self._job.scratch / _IN_FLOATS
        self._scratch = Scratch(folder, self._budget.tuning.held_in_memory)

    @cached_property
    def valuation(self) -> Valuation:
        _ = self._solved  # which may find that the chances cannot be exact
        return self._valuation

    def has_loops(self) -> bool:
        return self._solved.loops

    def waves(self) -> Iterator[Sequence[Piece]]:
        yield [
            Piece(tier, each.size, partial(self._load, tier, each))
            for tier, ranges in self._solved.tiers.items()
            for each in ranges
        ]

    def start(self) -> Rows:
        return self.lookup(next(iter(self._solved.tiers)), np.array([self._root]))[1]

    def lookup(self, tier: int, keys: Ints) -> tuple[NDArray[np.bool_], Rows]:
        found, rows = np.zeros(len(keys), np.bool_), self.valuation.blank(tier, len(keys))
        for each in self._solved.tiers.get(tier, []):
            inside = (each.first_key <= keys) & (keys <= each.last_key)
            if inside.any():
                held, outcomes = each.read()
                at = held.searchsorted(keys[inside])
                found[inside] = held[at] == keys[inside]
                rows.fill(inside, self._fold.rows(tier, held[at], outcomes[at], np.ones_like(at)))
        return found, rows

    def _load(self, tier: int, solved: SolvedRange) -> Iterator[Rows]:
        keys, outcomes = solved.read()
        for first in range(0, len(keys), _CHUNK):
            chunk = slice(first, first + _CHUNK)
            sizes = self._rules.class_sizes(keys[chunk])
            yield self._fold.rows(tier, keys[chunk], outcomes[chunk], sizes)

    @cached_property
    def _solved(self) -> Solution:
        keep_freed_memory()
        self._job.scratch.parent.mkdir(parents=True, exist_ok=True)
        try:
            solved = self._solve_exactly_if_possible()
        except (BrokenRuleError, FalseSymmetryError) as broken:
            raise broken.explain(self.game) from None
        # An overflow that playouts missed is likeliest at the largest states.
        largest = sorted(ranges[-1].last_key for ranges in solved.tiers.values())
        self._rules.check_at(largest[-_STATES_CHECKED:])
        return solved

    def _solve_exactly_if_possible(self) -> Solution:
        with contextlib.suppress(NotExactError):
            return self._attempt()
        shutil.rmtree(self._job.scratch, ignore_errors=True)
        (self._job.scratch / _IN_FLOATS).mkdir(parents=True, exist_ok=True)
        self._begin(exact=False)
        return self._attempt()

    def _attempt(self) -> Solution:
        journal = Journal(self._scratch)
        return self._solve_directly(journal) or self._resume_or_solve(journal)

    def _solve_directly(self, journal: Journal) -> Solution | None:
        if journal.results or self._job.cluster is not None:
            return None
        return solve_directly(self._units(self._rules), self._job, self._budget, self._root)

    def _units(self, rules: Rules) -> Units:
        check = SymmetryCheck(self.game, rules) if self._is_checked else None
        return Units(rules, self._fold, self._scratch, check)

    def _resume_or_solve(self, journal: Journal) -> Solution:
        if journal.results:
            try:
                if self._fits(journal):
                    self._job.progress.notice("Resuming from the work of an earlier solve.")
                    return self._solve(journal)
                why = "was cut for more memory"
            except LoopTooLargeError:
                why = "was cut for more memory"
            except ScratchDamagedError:
                why = "is damaged"
            self._job.progress.notice(f"An earlier solve's work {why}, so this one starts afresh.")
            shutil.rmtree(self._scratch.folder, ignore_errors=True)  # a thread may be deleting too
            journal = Journal(self._scratch)
        return self._solve(journal)

    def _fits(self, journal: Journal) -> bool:
        cuts = (result for result in journal.results.values() if isinstance(result, Cut))
        return all(self._budget.allows(max(cut.keys, cut.edges)) for cut in cuts)

    def _solve(self, journal: Journal) -> Solution:
        if journal.results:
            with contextlib.suppress(UncompilableError):
                self._rules.compiled()  # the job was big enough to leave files
        with self._crew() as (rules, workers):
            steps = Steps(self._units(rules), workers, self._budget, journal)
            return Retrograde(steps, self._job).solve(self._root)

    @contextlib.contextmanager
    def _crew(self) -> Iterator[tuple[Rules, Workers]]:
        if self._job.cluster is None:
            yield self._rules, self._job.workers
            return
        from solver.engines.general.cluster import cluster_workers

        self._scratch.spill()
        rules = self._rules.compiled()
        with cluster_workers(self._job.cluster, self._job, self._budget) as workers:
            yield rules, workers
