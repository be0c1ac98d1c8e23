"""Estimates how many rows a game has, without visiting them.

Two beams of positions go through the game, each thinned at random to a fixed width. In a tier of
N rows, samples of a and b rows share about a * b / N, which gives N. Beams favour positions that
many games pass through, so the estimate errs low, which is the safe side for refusing a job.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from solver.engines.general.keysets import distinct, without
from solver.engines.general.units import Units
from solver.rows import Ints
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
                self.waiting[later] = self._thinned(distinct(np.concatenate([earlier, keys])))
        return rounds

    def _thinned(self, keys: Ints) -> Ints:
        if len(keys) <= self._width:
            return keys
        return keys[self._random.random(len(keys)) < self._width / len(keys)]
