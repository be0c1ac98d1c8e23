"""The two passes: forwards to find what play reaches, then backwards to score it.

Only two tiers of blocks are ever held: one at the start of a turn, and one between its halves.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from games.errors import ResourceError
from games.game import DRAW, LOSS, WIN, Game
from games.rubiks_magic import RubiksMagic
from solver.engines.blocks.endings import LEVEL, mark_lines, score_of
from solver.engines.blocks.layouts import MOST_CELLS, Bytes, Tier, survey
from solver.engines.blocks.listing import CHUNK_SIZE, Lister
from solver.engines.blocks.moves import pull
from solver.engines.job import Job
from solver.machine import memory_in_use, require_disk, size_text
from solver.rows import Piece, Rows

# In bytes of blocks.
_UNIT_SIZE = 1 << 22
_PIECE_SIZE = 1 << 23

_COMPILER_MEMORY = 150 << 20
_WRITER_MEMORY = 60 << 20
_TABLE_BYTES_PER_ROW = 0.25

# The time that work takes, where pulling one byte of a block takes 1.
_LAYOUT_COST = 500
_ROW_COST = 40


class BlockEngine:
    @staticmethod
    def can_solve(game: Game) -> bool:
        return type(game) is RubiksMagic and game.grid.cells <= MOST_CELLS

    def __init__(self, game: Game, job: Job) -> None:
        assert isinstance(game, RubiksMagic)
        self._job = job
        self._board, self._tiers = survey(game)
        self._line_endings = (LOSS, WIN) if game.options["misere"] else (WIN, LOSS)
        self._blocks = self._halfway = np.empty(0, np.uint8)
        self._idle_listers: list[Lister] = []
        self._start: Rows | None = None
        self._done, self._total = 0, 0
        self._reporting = threading.Lock()

    def start(self) -> Rows:
        if self._start is None:
            self._prepare(passes=1, more_memory=0)
            for _ in self._score_tiers():
                pass
        assert self._start is not None
        return self._start

    def waves(self) -> Iterator[Sequence[Piece]]:
        size = sum(tier.size for tier in self._tiers)
        most_pieces = max(len(tier.cut(_PIECE_SIZE)) for tier in self._tiers)
        writers = min(self._job.workers.threads, most_pieces)
        require_disk(self._job.scratch, int(size * _TABLE_BYTES_PER_ROW))
        self._prepare(passes=2, more_memory=size // 8 + writers * _WRITER_MEMORY)
        self._total += _ROW_COST * size
        reached_by_tier = list(self._reach_tiers())
        for tier in self._score_tiers():
            load = partial(self._load, tier, reached_by_tier.pop())
            done = self._done + _ROW_COST * tier.size
            yield [
                Piece(tier.tiles, len(run) * tier.rows * tier.cols, partial(load, run))
                for run in tier.cut(_PIECE_SIZE)
            ]
            self._advance(done - self._done)  # a resumed solve leaves some pieces unloaded

    def _load(self, tier: Tier, reached: Bytes, layouts: range) -> Iterator[Rows]:
        try:
            lister = self._idle_listers.pop()
        except IndexError:
            lister = Lister(self._board)
        for chunk in tier.cut(CHUNK_SIZE, layouts):
            rows = lister.rows(tier, self._blocks, reached, chunk)
            if len(rows.keys):
                yield rows
            self._advance(_ROW_COST * len(chunk) * tier.area)
        self._idle_listers.append(lister)

    def _prepare(self, passes: int, more_memory: int) -> None:
        largest = max(tier.size for tier in self._tiers)
        needed = memory_in_use() + _COMPILER_MEMORY + 2 * largest + more_memory
        if needed > self._job.memory:
            raise ResourceError(
                f"This solve needs about {size_text(needed)} of memory, and may use "
                f"{size_text(self._job.memory)}. Raise --memory, lower --threads or choose a "
                "smaller board."
            )
        self._blocks, self._halfway = _aligned(largest), _aligned(largest)
        self._done = 0
        self._total = passes * sum(2 * _cost(tier, tier.layouts) for tier in self._tiers)

    def _reach_tiers(self) -> Iterator[Bytes]:
        """Yields a bit for each byte of each tier: whether play gets there."""
        board, blocks = self._board, self._blocks

        def arrive(tier: Tier, reached: Bytes, start: int, end: int) -> None:
            ours = blocks[start * tier.area : end * tier.area]
            if tier.tiles:
                pull(board, tier, blocks, self._tiers[tier.tiles - 1], self._halfway, start, end)
            else:
                ours.fill(1)
            bits = np.packbits(ours, bitorder="little")
            reached[start * tier.area // 8 : end * tier.area // 8] = bits
            mark_lines(board, tier, blocks, 0, 0, start, end)  # play goes no further

        for tier in self._tiers:
            reached = np.empty(tier.size // 8, np.uint8)
            self._sweep(tier, partial(arrive, tier, reached))
            self._sweep(tier, partial(pull, board, tier, self._halfway, tier, blocks))
            yield reached

    def _score_tiers(self) -> Iterator[Tier]:
        """Yields each tier, from the last, while the blocks hold its scores."""
        board, blocks = self._board, self._blocks

        def flip(tier: Tier, start: int, end: int) -> None:
            ours = blocks[start * tier.area : end * tier.area]
            if tier.tiles < board.cells:
                pull(board, tier, blocks, tier, self._halfway, start, end)
                np.subtract(2 * LEVEL, ours, out=ours)  # as the other player sees it
            else:
                ours.fill(score_of(DRAW, tier.tiles))
            movers, others = (score_of(ending, tier.tiles) for ending in self._line_endings)
            mark_lines(board, tier, blocks, movers, others, start, end)

        for tier in reversed(self._tiers):
            if tier.tiles < board.cells:
                later = self._tiers[tier.tiles + 1]
                self._sweep(tier, partial(pull, board, tier, self._halfway, later, blocks))
            self._sweep(tier, partial(flip, tier))
            if tier.tiles == 0:
                self._start = Lister(board).rows(tier, blocks, np.ones(2, np.uint8), range(1))
            yield tier

    def _sweep(self, tier: Tier, work: Callable[[int, int], None]) -> None:
        runs = tier.cut(_UNIT_SIZE)
        for unit, _ in self._job.workers.each([partial(work, run.start, run.stop) for run in runs]):
            self._advance(_cost(tier, len(runs[unit])))

    def _advance(self, cost: int) -> None:
        with self._reporting:
            self._done += cost
            self._job.progress.update("Solving", self._done, self._total)


def _cost(tier: Tier, layouts: int) -> int:
    return layouts * (tier.area + _LAYOUT_COST)


def _aligned(size: int) -> Bytes:
    """Bytes that start on a cache line, so that no vector straddles two."""
    room = np.empty(size + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:size]
