"""Runs the two passes over the tiers, and offers each scored tier's rows to the table."""

import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from games.kit.game import DRAW, WIN, Value
from games.kit.scoring import as_played
from games.rubiks_magic import RubiksMagic
from solver.engines.blocks.kernels import LEVEL, mark_lines, pull, score_of
from solver.engines.blocks.layouts import MOST_CELLS, BoardTables, Tier, start_bytes, survey
from solver.engines.blocks.listing import CHUNK_SIZE, Lister
from solver.engines.vectors import Bytes, aligned
from solver.keys import NARROW_BITS
from solver.rows import Rows, Shard
from solver.runtime.job import Job
from solver.runtime.machine import (
    COMPILER_BYTES,
    WRITER_BYTES,
    memory_in_use,
    require_disk,
    require_memory,
)
from solver.runtime.progress import Progress
from solver.runtime.workers import T, Workers

# The work is cut into units, which take a thread a few milliseconds, and the rows into shards.
_UNIT_BYTES, _SHARD_BYTES = 1 << 22, 1 << 23
_DISK_PER_BLOCK_BYTE = 0.2
# Progress is counted in the time that it takes to pull one byte of a block.
_LAYOUT_COST = 900  # to find a layout's links
_ROW_COST = 6  # to list a row and write it
_NO_FLAGS = np.empty(0, np.bool_)


class BlockEngine:
    name = "blocks"
    runs_on_cluster = False

    @staticmethod
    def can_solve(game: RubiksMagic) -> bool:
        """Tells whether the board fits, and whether every turn of it keeps the lines.

        No solve checks this engine's symmetries, and a user may have changed the game's lines.
        """
        grid = game.grid
        lines = {line for line in game.lines.masks if line & grid.full == line}
        images = {grid.turn(line, turn) for line in lines for turn in range(grid.turns)}
        return grid.full.bit_count() <= MOST_CELLS and images == lines

    def __init__(self, game: RubiksMagic, job: Job) -> None:
        self._job, self._meter = job, Meter(job.progress)
        self._board, tiers = survey(game)
        self._tiers = tiers[game.tier(game.start()) :]
        self._starts = start_bytes(game, self._board, self._tiers[0])
        self._line_result = as_played(game, WIN)
        self._idle_listers: list[Lister] = []
        self._start: Rows | None = None

    def has_loops(self) -> bool:
        return False

    def key_bits(self) -> int:
        return NARROW_BITS

    def start(self) -> Rows:
        if self._start is None:
            passes = self._make_passes(more_memory=0)
            self._meter.total = _pass_cost(self._tiers)
            for _ in passes.score(self._line_result):
                pass
            self._start = self._start_row(passes.blocks)
        return self._start

    def waves(self) -> Iterator[Sequence[Shard]]:
        size = sum(tier.size for tier in self._tiers)
        most_shards = max(len(tier.cut(_SHARD_BYTES)) for tier in self._tiers)
        writers = min(self._job.workers.threads, most_shards)
        passes = self._make_passes(more_memory=size // 8 + writers * WRITER_BYTES)
        require_disk(self._job.scratch, int(size * _DISK_PER_BLOCK_BYTE))

        meter = self._meter
        meter.total = 2 * _pass_cost(self._tiers) + _ROW_COST * size
        reach = list(passes.reach(self._starts))
        meter.total -= _ROW_COST * (size - sum(count for _, count in reach))
        for tier in passes.score(self._line_result):
            reached, count = reach.pop()
            load = partial(self._load, tier, passes.blocks, reached)
            done_after = meter.done + _ROW_COST * count
            yield [
                Shard(tier.tiles, len(layouts) * tier.rows * tier.cols, partial(load, layouts))
                for layouts in tier.cut(_SHARD_BYTES)
            ]
            meter.advance(done_after - meter.done)  # a resumed solve leaves some shards unloaded
        self._start = self._start_row(passes.blocks)

    def _make_passes(self, more_memory: int) -> "Passes":
        needed = memory_in_use() + COMPILER_BYTES + 2 * _largest(self._tiers) + more_memory
        require_memory(needed, self._job.memory, self._job.workers.held_back)
        self._meter.done = 0
        return Passes(self._board, self._tiers, self._job.workers, self._meter)

    def _load(self, tier: Tier, blocks: Bytes, reached: Bytes, layouts: range) -> Iterator[Rows]:
        try:
            lister = self._idle_listers.pop()
        except IndexError:
            lister = Lister(self._board)
        for chunk in tier.cut(CHUNK_SIZE, layouts):
            rows = lister.rows(tier, blocks, reached, chunk)
            if len(rows.values):
                yield rows
            self._meter.advance(_ROW_COST * len(rows.values))
        self._idle_listers.append(lister)

    def _start_row(self, blocks: Bytes) -> Rows:
        """Returns the start's row, once `blocks` holds the scores of its tier."""
        tier, at = self._tiers[0], self._starts[0]  # the least image is the key
        reached = np.zeros(tier.size // 8, np.uint8)
        reached[at // 8] = 1 << at % 8
        layout = at // tier.area
        return Lister(self._board).rows(tier, blocks, reached, range(layout, layout + 1))


class Passes:
    """The pass that finds what play reaches, and the pass that scores it.

    They hold only two tiers of blocks: one at the start of a turn, and one halfway through it.
    """

    def __init__(
        self, board: BoardTables, tiers: list[Tier], workers: Workers, meter: "Meter"
    ) -> None:
        """`tiers` run from the start's to the full board."""
        self._board, self._workers, self._meter = board, workers, meter
        self._pull = partial(pull, board)
        self._tiers = {tier.tiles: tier for tier in tiers}
        self.blocks, self._halfway = (aligned(_largest(tiers), np.uint8) for _ in range(2))
        # These flag the blocks that play reaches all of.
        most_layouts = max(tier.layouts for tier in tiers)
        self._whole_blocks, self._whole_halfway = np.zeros((2, most_layouts), np.bool_)

    def reach(self, starts: list[int]) -> Iterator[tuple[Bytes, int]]:
        """Yields for each tier the flags of the bytes that play reaches, and their number.

        `starts` are the bytes of the first tier where play begins.
        """
        self.blocks[: self._tiers[min(self._tiers)].size] = 0
        self.blocks[starts] = 1
        for tier in self._tiers.values():
            reached = np.empty(tier.size // 8, np.uint8)
            counts = self._sweep(tier, partial(self._reach_by_placing, tier, reached))
            yield reached, sum(counts)
            if tier.tiles < self._board.cells:
                self._sweep(tier, partial(self._reach_by_flipping, tier))

    def score(self, line_result: Value) -> Iterator[Tier]:
        """Yields each tier, from the last, while `blocks` holds its scores.

        `line_result` is what a line is worth to the player who has it.
        """
        for tier in reversed(self._tiers.values()):
            if tier.tiles < self._board.cells:
                self._sweep(tier, partial(self._score_placing, tier, self._tiers[tier.tiles + 1]))
            self._sweep(tier, partial(self._score_flipping, tier, line_result))
            yield tier

    def _score_placing(self, tier: Tier, source_tier: Tier, start: int, end: int) -> None:
        """Scores the positions after a flip, by the best placement."""
        self._pull(tier, self._halfway, source_tier, self.blocks, _NO_FLAGS, start, end)

    def _reach_by_placing(self, tier: Tier, reached: Bytes, start: int, end: int) -> int:
        """Sets the flags of `reached` for a range of layouts, and returns how many it set."""
        ours = self.blocks[start * tier.area : end * tier.area]
        if earlier := self._tiers.get(tier.tiles - 1):
            self._pull(tier, self.blocks, earlier, self._halfway, self._whole_halfway, start, end)
        bits = np.packbits(ours, bitorder="little")
        reached[start * tier.area // 8 : end * tier.area // 8] = bits
        mark_lines(self._board, tier, self.blocks, 0, 0, start, end)  # a line stops play
        self._whole_blocks[start:end] = _are_whole(tier, ours)
        return int(np.bitwise_count(bits.view(np.uint64)).sum())

    def _reach_by_flipping(self, tier: Tier, start: int, end: int) -> None:
        self._pull(tier, self._halfway, tier, self.blocks, self._whole_blocks, start, end)
        ours = self._halfway[start * tier.area : end * tier.area]
        self._whole_halfway[start:end] = _are_whole(tier, ours)

    def _score_flipping(self, tier: Tier, line_result: Value, start: int, end: int) -> None:
        """Scores the positions at the start of a turn, by the best flip or by their ending."""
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
        units, results = tier.cut(_UNIT_BYTES), []
        for index, result in self._workers.each([partial(work, u.start, u.stop) for u in units]):
            results.append(result)
            self._meter.advance(_sweep_cost(tier, len(units[index])))
        return results


def _largest(tiers: list[Tier]) -> int:
    return max(tier.size for tier in tiers)


def _are_whole(tier: Tier, blocks: Bytes) -> Any:
    """Tells for each block whether play reaches all of it."""
    return blocks.view(np.bool_).reshape(-1, tier.area).all(axis=1)


class Meter:
    """Reports progress, from any thread."""

    def __init__(self, progress: Progress) -> None:
        self.done = self.total = 0
        self._progress = progress
        self._reporting = threading.Lock()

    def advance(self, cost: int) -> None:
        with self._reporting:
            self.done += cost
            self._progress.update("Solving", self.done, self.total)


def _sweep_cost(tier: Tier, layouts: int) -> int:
    return layouts * (tier.area + _LAYOUT_COST)


def _pass_cost(tiers: list[Tier]) -> int:
    """Counts two sweeps for each tier, but one for the full board, from which no turn begins."""
    costs = [_sweep_cost(tier, tier.layouts) for tier in tiers]
    return 2 * sum(costs) - costs[-1]
