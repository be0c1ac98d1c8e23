"""The two passes over the tiers: forwards to find what play reaches, backwards to score it.

Only two tiers of blocks are ever held: one at the start of a turn, and one halfway through it.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from games.kit.game import DRAW, Value
from solver.engines.blocks.endings import LEVEL, mark_lines, score_of
from solver.engines.blocks.layouts import BoardTables, Bytes, Tier
from solver.engines.blocks.meter import Meter, sweep_cost
from solver.engines.blocks.moves import pull
from solver.engines.vectors import aligned
from solver.runtime.workers import T, Workers

_NO_FLAGS = np.empty(0, np.bool_)


class Passes:
    @staticmethod
    def memory(tiers: list[Tier]) -> int:
        return 2 * _largest(tiers)

    def __init__(
        self, board: BoardTables, tiers: list[Tier], workers: Workers, meter: Meter, unit_size: int
    ) -> None:
        """`tiers` run from the start's to the full board."""
        self._board, self._workers, self._meter = board, workers, meter
        self._unit_size, self._pull = unit_size, partial(pull, board)
        self._tiers = {tier.tiles: tier for tier in tiers}
        self.blocks, self._halfway = (aligned(_largest(tiers), np.uint8) for _ in range(2))
        # For each block of those two, whether play reaches all of it.
        most_layouts = max(tier.layouts for tier in tiers)
        self._whole_blocks, self._whole_halfway = np.zeros((2, most_layouts), np.bool_)

    def reach(self, starts: list[int]) -> Iterator[tuple[Bytes, int]]:
        """Yields for each tier a bit a byte, set if play gets there, and how many are set.

        `starts` are the bytes of the first tier where play begins.
        """
        self.blocks[: self._tiers[min(self._tiers)].size] = 0
        self.blocks[starts] = 1
        for tier in self._tiers.values():
            reached = np.empty(tier.size // 8, np.uint8)
            counts = self._sweep(tier, partial(self._arrive, tier, reached))
            yield reached, sum(counts)
            if tier.tiles < self._board.cells:
                self._sweep(tier, partial(self._depart, tier))

    def score(self, line_result: Value) -> Iterator[Tier]:
        """Yields each tier, from the last, while `blocks` holds its scores.

        `line_result` is what a line is worth to the player who has it.
        """
        for tier in reversed(self._tiers.values()):
            if tier.tiles < self._board.cells:
                self._sweep(tier, partial(self._pull_halfway, tier, self._tiers[tier.tiles + 1]))
            self._sweep(tier, partial(self._judge, tier, line_result))
            yield tier

    def _pull_halfway(self, tier: Tier, source_tier: Tier, start: int, end: int) -> None:
        self._pull(tier, self._halfway, source_tier, self.blocks, _NO_FLAGS, start, end)

    def _arrive(self, tier: Tier, reached: Bytes, start: int, end: int) -> int:
        ours = self.blocks[start * tier.area : end * tier.area]
        if earlier := self._tiers.get(tier.tiles - 1):
            self._pull(tier, self.blocks, earlier, self._halfway, self._whole_halfway, start, end)
        bits = np.packbits(ours, bitorder="little")
        reached[start * tier.area // 8 : end * tier.area // 8] = bits
        mark_lines(self._board, tier, self.blocks, 0, 0, start, end)  # play goes no further
        self._whole_blocks[start:end] = _are_whole(tier, ours)
        return int(np.bitwise_count(bits.view(np.uint64)).sum())

    def _depart(self, tier: Tier, start: int, end: int) -> None:
        self._pull(tier, self._halfway, tier, self.blocks, self._whole_blocks, start, end)
        ours = self._halfway[start * tier.area : end * tier.area]
        self._whole_halfway[start:end] = _are_whole(tier, ours)

    def _judge(self, tier: Tier, line_result: Value, start: int, end: int) -> None:
        ours = self.blocks[start * tier.area : end * tier.area]
        if tier.tiles < self._board.cells:
            self._pull(tier, self.blocks, tier, self._halfway, _NO_FLAGS, start, end)
            np.subtract(2 * LEVEL, ours, out=ours)  # as the other player sees it
        else:
            ours.fill(score_of(DRAW, tier.tiles))
        movers, others = (score_of(v, tier.tiles) for v in (line_result, line_result.opposite))
        mark_lines(self._board, tier, self.blocks, movers, others, start, end)

    def _sweep(self, tier: Tier, work: Callable[[int, int], T]) -> list[T]:
        """Does the work on all of a tier's layouts, in units. Results come in any order."""
        units, results = tier.cut(self._unit_size), []
        for index, result in self._workers.each([partial(work, u.start, u.stop) for u in units]):
            results.append(result)
            self._meter.advance(sweep_cost(tier, len(units[index])))
        return results


def _largest(tiers: list[Tier]) -> int:
    return max(tier.size for tier in tiers)


def _are_whole(tier: Tier, blocks: Bytes) -> Any:
    return blocks.view(np.bool_).reshape(-1, tier.area).all(axis=1)
