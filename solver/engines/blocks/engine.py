"""Runs the passes within the job's means, and offers each scored tier to the store."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from games.kit.game import WIN, Game
from games.kit.scoring import as_played
from games.rubiks_magic import RubiksMagic
from solver.engines.blocks.layouts import MOST_CELLS, Bytes, Tier, survey
from solver.engines.blocks.listing import CHUNK_SIZE, Lister
from solver.engines.blocks.meter import Meter, pass_cost, rows_cost
from solver.engines.blocks.passes import Passes
from solver.engines.blocks.starts import start_bytes
from solver.rows import Piece, Rows
from solver.runtime.job import Job
from solver.runtime.machine import (
    COMPILER_BYTES,
    WRITER_BYTES,
    memory_in_use,
    require_disk,
    require_memory,
)

_DISK_PER_BLOCK_BYTE = 0.2


class BlockTuning(NamedTuple):
    """How the work is cut, in bytes of blocks. It changes no row."""

    unit_size: int = 1 << 22  # a few milliseconds of a thread's work
    piece_size: int = 1 << 23


_USUAL_TUNING = BlockTuning()


class BlockEngine:
    name = "blocks"
    runs_on_cluster = False

    @staticmethod
    def can_solve(game: Game) -> bool:
        return isinstance(game, RubiksMagic) and game.grid.full.bit_count() <= MOST_CELLS

    def __init__(self, game: Game, job: Job, tuning: BlockTuning = _USUAL_TUNING) -> None:
        assert isinstance(game, RubiksMagic)
        self._job, self._meter = job, Meter(job.progress)
        self._tuning = tuning
        self._board, tiers = survey(game)
        self._tiers = tiers[game.tier(game.start()) :]
        self._starts = start_bytes(game, self._board, self._tiers[0])
        self._line_result = as_played(game, WIN)
        self._idle_listers: list[Lister] = []
        self._start: Rows | None = None

    def has_loops(self) -> bool:
        return False

    def start(self) -> Rows:
        if self._start is None:
            passes = self._make_passes(more_memory=0)
            self._meter.total = pass_cost(self._tiers)
            for _ in passes.score(self._line_result):
                pass
            self._start = self._start_row(passes.blocks)
        return self._start

    def waves(self) -> Iterator[Sequence[Piece]]:
        size = sum(tier.size for tier in self._tiers)
        most_pieces = max(len(tier.cut(self._tuning.piece_size)) for tier in self._tiers)
        writers = min(self._job.workers.threads, most_pieces)
        passes = self._make_passes(more_memory=size // 8 + writers * WRITER_BYTES)
        require_disk(self._job.scratch, int(size * _DISK_PER_BLOCK_BYTE))

        meter = self._meter
        meter.total = 2 * pass_cost(self._tiers) + rows_cost(size)
        reach = list(passes.reach(self._starts))
        meter.total -= rows_cost(size - sum(count for _, count in reach))
        for tier in passes.score(self._line_result):
            reached, count = reach.pop()
            load = partial(self._load, tier, passes.blocks, reached)
            done_after = meter.done + rows_cost(count)
            yield [
                Piece(tier.tiles, len(layouts) * tier.rows * tier.cols, partial(load, layouts))
                for layouts in tier.cut(self._tuning.piece_size)
            ]
            meter.advance(done_after - meter.done)  # a resumed solve leaves some pieces unloaded
        self._start = self._start_row(passes.blocks)

    def _make_passes(self, more_memory: int) -> Passes:
        needed = memory_in_use() + COMPILER_BYTES + Passes.memory(self._tiers) + more_memory
        require_memory(needed, self._job.memory, self._job.workers.held_back)
        self._meter.done = 0
        return Passes(
            self._board, self._tiers, self._job.workers, self._meter, self._tuning.unit_size
        )

    def _load(self, tier: Tier, blocks: Bytes, reached: Bytes, layouts: range) -> Iterator[Rows]:
        try:
            lister = self._idle_listers.pop()
        except IndexError:
            lister = Lister(self._board)
        for chunk in tier.cut(CHUNK_SIZE, layouts):
            rows = lister.rows(tier, blocks, reached, chunk)
            if len(rows.values):
                yield rows
            self._meter.advance(rows_cost(len(rows.values)))
        self._idle_listers.append(lister)

    def _start_row(self, blocks: Bytes) -> Rows:
        """Once the scores have come back to the start's tier. Its least byte is its key's."""
        tier, at = self._tiers[0], self._starts[0]
        reached = np.zeros(tier.size // 8, np.uint8)
        reached[at // 8] = 1 << at % 8
        layout = at // tier.area
        return Lister(self._board).rows(tier, blocks, reached, range(layout, layout + 1))
