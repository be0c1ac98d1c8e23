"""How large the units of work may be, so that the process stays within its memory."""

from collections.abc import Iterator

import numpy as np

from games.kit.errors import ResourceError
from games.kit.limits import MOVES
from solver.runtime.machine import memory_in_use, size_text
from solver.runtime.os_errors import TooLargeError

_MB = 1 << 20
_COMPILER = 110 * _MB  # what loading or compiling kernels adds to the process
_WRITER = 40 * _MB  # what the Parquet writer adds, beyond memory that units have freed
_HELD_IN_MEMORY = 16 * _MB  # a job with less scratch than this writes no files
_KEPT_BLOCK = 31 * _MB
_UNIT_BYTES_PER_KEY = 96  # at a unit's peak, for each key that it merges or move that it makes
_MOST_KEYS = 1 << 27  # places in a unit's tables have 32 bits
_BYTES_PER_RUN = 1000
_LOOP_BYTES_PER_ROW = 36
_LOOP_BYTES_PER_MOVE = 4
_MOST_LOOP_ROWS = 1 << 28  # rows are numbered in 32 bits, and a remoteness must fit its score

# Units are quickest while their arrays fit the processor's cache. But every unit of a tier reads
# from most units of the tier before, so a large tier gets larger units, not ever more of them.
_CACHE_KEYS = 1 << 19
_FEWEST_KEYS = 1 << 16
_UNITS_PER_TIER = 64
_UNITS_PER_WORKER = 4
_TAPER = 6  # the last units of a tier are this many times smaller than the first


class LoopTooLargeError(Exception):
    """A tier with moves inside it cannot be held in memory."""


def keep_freed_memory() -> None:
    """Spares units a page fault for each page of each array. Harmless with other allocators.

    The GNU allocator keeps freed memory for reuse up to the size of the largest block yet freed.
    """
    np.empty(_KEPT_BLOCK, np.uint8)


class Budget:
    def __init__(self, memory: int, threads: int, *, wide: bool = False) -> None:
        """A `wide` outcome is several numbers."""
        self.memory, self._threads, self._workers = memory, threads, threads
        self.held_in_memory = _HELD_IN_MEMORY
        self._fixed = memory_in_use() + _COMPILER + _WRITER + _HELD_IN_MEMORY
        self._key_bytes = _UNIT_BYTES_PER_KEY * (2 if wide else 1)
        self._spare = memory - self._fixed
        #: The most keys that a unit may merge, and the most moves that it may make at once.
        self.capacity = min(self._spare // (threads * self._key_bytes), _MOST_KEYS)
        self.least = self._fixed + 2 * MOVES * threads * self._key_bytes
        if memory < self.least:
            raise ResourceError(
                f"{size_text(memory)} of memory is too little: this solve needs at least "
                f"{size_text(self.least * 1.05)}. Raise --memory."
            )

    def share_with(self, workers: int, memory: int) -> None:
        """Units will run on this many other workers, with this many bytes each to work in."""
        self._workers = workers
        self.capacity = max(2 * MOVES, min(self.capacity, memory // self._key_bytes))

    def allows(self, keys: int) -> bool:
        """Whether units of this size, which an earlier run chose, are near enough to fit."""
        return keys <= 1.2 * self.capacity

    def shard_keys(self, total: int) -> int:
        """How many of a tier's `total` keys one unit should take."""
        shared_out = max(_FEWEST_KEYS, total // (_UNITS_PER_WORKER * self._workers))
        return min(self.capacity, shared_out, max(4 * _CACHE_KEYS, total // _UNITS_PER_TIER))

    def shard_starts(self, total: int) -> Iterator[int]:
        """Where each unit's keys begin. The last units shrink, so that workers finish together."""
        start, most = 0, self.shard_keys(total)
        least = min(most, max(_FEWEST_KEYS, most // _TAPER))
        while start < total:
            yield start
            start += min(most, max(least, (total - start) // (2 * self._workers - 1)))

    def batch_edges(self, total: int) -> int:
        """How many moves a unit should make at once, in a tier of `total` keys."""
        cached = max(MOVES, min(64 * total, _CACHE_KEYS))
        return min(self.capacity, max(cached, total // _UNITS_PER_TIER))

    def _memory_for(self, loop_rows: int) -> int:
        """The memory to solve in, while holding this many rows of a tier with moves inside it."""
        units = self._threads * self._key_bytes * min(self.capacity, _CACHE_KEYS) // 2
        return self._fixed + units + loop_rows * _LOOP_BYTES_PER_ROW

    def holds_moves(self, rows: int, moves: int) -> bool:
        """Whether the moves inside a tier fit in memory beside its rows."""
        return self._memory_for(rows) + moves * _LOOP_BYTES_PER_MOVE <= self.memory

    def wide_ply(self) -> int:
        """How many rows or moves of a tier on disk to gather in memory, and deal with at once."""
        return self.capacity // 2

    def room_for_pages(self) -> int:
        """Bytes. Units that merge moves leave this much of theirs unused."""
        return self._spare // 4

    def require_loop(self, rows: int) -> None:
        if self._memory_for(rows) > self.memory or rows > _MOST_LOOP_ROWS:
            raise LoopTooLargeError

    def require_runs(self, runs: int) -> None:
        """The record of each run stays in memory, and a game can have many more runs than rows."""
        if runs * _BYTES_PER_RUN > self._spare // 2:
            raise TooLargeError(
                f"Tracking this game's {runs:,} groups of moves between tiers needs more than the "
                f"{size_text(self.memory)} of memory allowed. Raise --memory, or give the game "
                "fewer tiers."
            )
