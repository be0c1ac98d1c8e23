"""Progress, in units of time: what it takes to pull one byte of a block."""

import threading

from solver.engines.blocks.layouts import Tier
from solver.runtime.progress import Progress

_LAYOUT_COST = 900  # finding its links
_ROW_COST = 6  # most of it is the store's


def sweep_cost(tier: Tier, layouts: int) -> int:
    return layouts * (tier.area + _LAYOUT_COST)


def pass_cost(tiers: list[Tier]) -> int:
    """Two sweeps for each tier, but for the full board, which has no turn to be halfway through."""
    costs = [sweep_cost(tier, tier.layouts) for tier in tiers]
    return 2 * sum(costs) - costs[-1]


def rows_cost(rows: int) -> int:
    return rows * _ROW_COST


class Meter:
    """Safe on any thread."""

    def __init__(self, progress: Progress) -> None:
        self.done = self.total = 0
        self._progress = progress
        self._reporting = threading.Lock()

    def advance(self, cost: int) -> None:
        with self._reporting:
            self.done += cost
            self._progress.update("Solving", self.done, self.total)
