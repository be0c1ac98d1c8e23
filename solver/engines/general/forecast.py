"""Estimates how many rows a game has, without visiting them.

Two beams of positions go through the game, each thinned at random to a fixed width. In a tier of
N rows, samples of a and b rows share about a * b / N, which gives N. Beams favour positions that
many games pass through, so the estimate errs low, which is the safe side for refusing a job.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from games.kit.errors import DEPTH, MOVES
from solver.compiled_keys import sort_distinct, without
from solver.engines.general.budget import Budget
from solver.engines.general.records import Run
from solver.engines.general.units import Units
from solver.rows import Ints
from solver.runtime.job import Job
from solver.runtime.machine import free_disk, size_text
from solver.runtime.os_errors import TooLargeError
from solver.runtime.workers import Workers

_NONE = np.empty(0, np.int64)
_ROUNDS_BEFORE_LEAVING = 2
_MOST_STEPS = 80  # of a full width each; a longer game is judged by its opening


class Forecast(NamedTuple):
    rows: int
    moves: int


def forecast(
    units: Units, workers: Workers, tier: int, root: int, width: int
) -> Iterator[Forecast]:
    """The running totals, tier by tier. Each beam makes `width` moves in a step."""
    beams = [_Beam(units, tier, root, width, seed) for seed in range(2)]
    rows = moves = 0
    while waiting := [min(beam.waiting) for beam in beams if beam.waiting and beam.has_steps]:
        rounds = workers.run([partial(beam.cross, min(waiting)) for beam in beams])
        size = max(map(_recapture, *rounds), default=0)
        rows += size
        moves += int(size * beams[0].branching)
        yield Forecast(rows, moves)


def _recapture(first: Ints, second: Ints) -> int:
    shared = len(first) - len(without(first, second))
    return (len(first) + 1) * (len(second) + 1) // (shared + 1) - 1


class _Beam:
    def __init__(self, units: Units, tier: int, root: int, width: int, seed: int) -> None:
        self._units, self._width = units, width
        self._random = np.random.default_rng(seed)
        self._moves_left = _MOST_STEPS * width
        self.waiting = {tier: np.array([root])}
        self.branching = 0.0  # moves from a position, at the last step

    @property
    def has_steps(self) -> bool:
        return self._moves_left > 0

    def cross(self, tier: int) -> list[Ints]:
        """Moves on from a tier, and returns where it was after each ply there."""
        rounds: list[Ints] = []
        while len(frontier := self.waiting.pop(tier, _NONE)) and self.has_steps:
            if len(rounds) >= _ROUNDS_BEFORE_LEAVING and self.waiting:
                break
            rounds.append(frontier)
            parents = self._random.permutation(frontier)
            taken, moves, children = next(self._units.children(tier, parents, self._width))
            self._moves_left -= max(moves, self._width // 100)
            self.branching = moves / taken
            for later, keys in children.items():
                earlier = self.waiting.get(later, _NONE)
                self.waiting[later] = self._thinned(sort_distinct(np.concatenate([earlier, keys])))
        return rounds

    def _thinned(self, keys: Ints) -> Ints:
        if len(keys) <= self._width:
            return keys
        return keys[self._random.random(len(keys)) < self._width / len(keys)]


# MERGED
# Watches a game grow: reports progress, and stops early a job that cannot fit.


_WORTH_A_FORECAST = 1_000_000  # rows
_WORTH_AN_EARLY_FORECAST = 30_000_000  # moves
_WORTH_A_CLOSER_LOOK = 50_000_000  # rows
_SURELY_LARGE = 2 * _WORTH_A_FORECAST  # rows, by a forecast
_WORTH_A_SAMPLE = 1000  # keys in a step
_SAMPLE = 16
_HOPELESS = 10  # times the free disk, past which a closer look would only keep the user waiting
# Of scratch, where keys are dense. Sparse ones take more.
_DISK_BYTES_PER_ROW = 2.5
_DISK_BYTES_PER_MOVE = 0.7
_MEMORY_BYTES_PER_ROW = 0.02  # the directories of runs


class Watch:
    def __init__(
        self, job: Job, budget: Budget, units: Units, forecast: Callable[[int], Iterator[Forecast]]
    ) -> None:
        self._job, self._budget, self._units, self._forecast = job, budget, units, forecast
        self._expected: Forecast | None = None
        self._is_judged = False
        self._rows = self._moves = 0
        self.plies = 0  # tiers, and rounds within them

    def found(self, rows: int) -> None:
        self._rows += rows
        # A forecast errs low, so there is always taken to be a little more to come.
        total = max(self._expected.rows, self._rows * 1.05) if self._expected else None
        self._job.progress.update("Finding positions", self._rows, total)

    def expected_rows(self) -> int:
        """By the forecast, which errs low. 0 until one is made."""
        return self._expected.rows if self._expected else 0

    def forget(self, rows: int) -> None:
        self._rows -= rows

    def next_runs(self, runs: Sequence[Run], *, is_begun: bool) -> None:
        """Called before each tier, and each round within one, with the keys that wait.

        Those of a step that an earlier solve began may have been deleted, so they are not read.
        """

        def largest() -> Ints:
            return self._units.scratch.keys([max(runs, key=lambda run: run.size).whole()])

        self._next_step(sum(run.size for run in runs), None if is_begun else largest)

    def next_keys(self, keys: Ints) -> None:
        self._next_step(len(keys), lambda: keys)

    def _next_step(self, coming: int, some_keys: Callable[[], Ints] | None) -> None:
        self.plies += 1
        if self.plies > DEPTH:
            raise TooLargeError(
                f"{self._job.subject} has more than {DEPTH:,} tiers or plies, which is the limit. "
                "If play can go on for ever, it must return to earlier states."
            )
        if self._is_judged:
            return
        is_large = self._rows + coming > _WORTH_A_FORECAST
        if some_keys and not (is_large or self._expected) and coming >= _WORTH_A_SAMPLE:
            self._moves += coming * self._branching(some_keys())
        if not self._expected and (is_large or self._moves > _WORTH_AN_EARLY_FORECAST):
            self._expected = self._estimate()
        # Where many moves lead to few rows, most are duplicates, which take no disk.
        if self._expected and (is_large or self._expected.rows > _SURELY_LARGE):
            self._is_judged = True
            self._require_room(self._expected)

    def _branching(self, keys: Ints) -> int:
        sample = keys[:: -(-len(keys) // _SAMPLE)].astype(np.int64)
        expansion = self._units.rules.expand(sample, np.empty(_SAMPLE * MOVES, np.int64))
        return len(expansion.children) // len(expansion.endings)

    def _estimate(self) -> Forecast:
        *_, expected = self._forecast(MOVES)
        free = self._free_disk()
        if expected.rows > _WORTH_A_CLOSER_LOOK or _disk_for(expected) > free:
            self._job.progress.update("Estimating the size", 0, None)
            for expected in self._forecast(self._budget.wide_beam()):
                if expected.rows > _SURELY_LARGE and _disk_for(expected) > _HOPELESS * free:
                    break
        return expected

    def _free_disk(self) -> int:
        folder = self._job.scratch
        return free_disk(folder) + sum(file.stat().st_size for file in folder.glob("*"))

    def _require_room(self, expected: Forecast) -> None:
        disk, free = _disk_for(expected), self._free_disk()
        memory = self._budget.least + expected.rows * _MEMORY_BYTES_PER_ROW
        if disk > free or memory > self._budget.memory:
            memory = self._budget.cap_for(int(memory))
            raise TooLargeError(
                f"{self._job.subject} is too big to solve here. By a sample, which errs low, it "
                f"has at least {_rounded(expected.rows)} rows, and needs at least "
                f"{size_text(disk)} of disk ({size_text(free)} is free) and {size_text(memory)} of "
                f"memory ({size_text(self._budget.memory)} is allowed)."
                + f" Free some space, or choose a larger disk with {self._job.disk_setting}."
                * (disk > free)
            )


def _disk_for(expected: Forecast) -> float:
    return expected.rows * _DISK_BYTES_PER_ROW + expected.moves * _DISK_BYTES_PER_MOVE


def _rounded(count: int) -> str:
    for size, name in (1e12, "trillion"), (1e9, "billion"), (1e6, "million"):
        if count >= size:
            return f"{float(f'{count / size:.2g}'):,g} {name}"
    return f"{count:,}"
