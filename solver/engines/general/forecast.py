"""Estimates how many rows a game has, without visiting them.

Two beams of positions go through the game, each thinned at random to a fixed width. In a tier of
N rows, samples of a and b rows share about a * b / N, which gives N. Beams favour positions that
many games pass through, so the estimate errs low, which is the safe side for refusing a job.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from solver.engines.general.keysets import Ints, distinct, without
from solver.engines.general.units import Units
from solver.workers import Workers

_MOST_STEPS = 120  # of a full width each; a longer game is judged by its opening


class Forecast(NamedTuple):
    rows: int
    largest_loop: int  # the rows of the largest tier that has moves inside it


def forecast(units: Units, workers: Workers, tier: int, root: int, width: int) -> Forecast:
    """`width` is the number of moves that each beam makes in a step."""
    beams = [_Beam(units, tier, root, width, seed) for seed in range(2)]
    rows = largest_loop = 0
    while waiting := [min(beam.waiting) for beam in beams if beam.waiting and beam.has_steps]:
        first, second = workers.run([partial(beam.cross, min(waiting)) for beam in beams])
        shared = len(first) - len(without(first, second))
        size = (len(first) + 1) * (len(second) + 1) // (shared + 1) - 1
        rows += size
        if any(beam.looped for beam in beams):
            largest_loop = max(largest_loop, size)
    return Forecast(rows, largest_loop)


class _Beam:
    def __init__(self, units: Units, tier: int, root: int, width: int, seed: int) -> None:
        self._units, self._width = units, width
        self._random = np.random.default_rng(seed)
        self._moves_left = _MOST_STEPS * width
        self.waiting = {tier: np.array([root])}
        self.looped = False

    @property
    def has_steps(self) -> bool:
        return self._moves_left > 0

    def cross(self, tier: int) -> Ints:
        """Moves on from a tier, and returns the positions that it saw there."""
        seen, self.looped = np.empty(0, np.int64), False
        while tier in self.waiting:
            frontier = without(self.waiting.pop(tier), seen)
            seen = self._thinned(distinct(np.concatenate([seen, frontier])))
            if not len(frontier) or not self.has_steps:
                break
            parents = self._random.permutation(frontier)
            _, moves, children = next(self._units.children(tier, parents, self._width))
            self._moves_left -= max(moves, self._width // 100)
            self.looped |= tier in children
            for later, keys in children.items():
                earlier = self.waiting.get(later, keys[:0])
                self.waiting[later] = self._thinned(distinct(np.concatenate([earlier, keys])))
        return seen

    def _thinned(self, keys: Ints) -> Ints:
        if len(keys) <= self._width:
            return keys
        return keys[self._random.random(len(keys)) < self._width / len(keys)]
