"""How large the units of work may be, so that the process stays within its memory."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from games.kit.errors import MOVES
from solver.rows import Ints
from solver.runtime.machine import (
    COMPILER_BYTES,
    MemoryCapError,
    memory_in_use,
    size_text,
    workable_cap,
)
from solver.runtime.os_errors import TooLargeError

_MB = 1 << 20
_WRITER = 40 * _MB  # what the Parquet writer adds, beyond memory that units have freed
_KEPT_BLOCK = 31 * _MB
_UNIT_BYTES_PER_KEY = 96  # at a unit's peak, for each key that it merges or move that it makes
_MOST_KEYS = 1 << 27  # places in a unit's tables have 32 bits
_LOOP_BYTES_PER_ROW = 36
_LOOP_BYTES_PER_MOVE = 4
_CHANCE_BYTES = 104, 8, 5, 40  # for each row, throw of a row, move, and child in a later tier
_DIRECT_BYTES_PER_ROW = 16  # a key, a row number, an outcome twice, and a part of a sort's copy
_DIRECT_BYTES_PER_LOOP_MOVE = 12  # its link, its reverse, and a move of the next tier
_DIRECT_SHARE = 1 << 17  # keys to a thread at a time

# Units are quickest while their arrays fit the processor's cache. But every unit of a tier reads
# from most units of the tier before, so a large tier gets larger units, not ever more of them.
_CACHE_KEYS = 1 << 19
_UNITS_PER_TIER = 64
_TAPER = 6  # the last units of a tier are this many times smaller than the first


@dataclass(frozen=True)
class GeneralTuning:
    """The sizes at which the engine changes its ways. None of them changes a row."""

    #: A direct solve gives way to the units past this many rows, or bytes of bitmap, or seconds
    #: a thread spent in finding positions.
    direct_rows: int = 1 << 27
    bitmap_bytes: int = 512 * _MB
    direct_seconds: float = 10
    direct_edges: int = max(MOVES, 1 << 18)  # in a batch
    held_in_memory: int = 16 * _MB  # a job with less scratch than this writes no files
    fewest_keys: int = 1 << 16  # to a unit
    capacity: int = _MOST_KEYS  # keys that a unit merges, or moves that it makes at once
    units_per_worker: int = 4  # in a tier
    bytes_per_run: int = 1000
    #: Of a tier with moves inside it, the most that memory holds. A remoteness must fit its score.
    loop_rows: int = 1 << 28
    loop_moves: int = 1 << 62
    wide_ply: int = _MOST_KEYS
    page_bytes: int = 1 << 62
    wide_beam: int = 1 << 21  # moves in a step of a close forecast


DEFAULT_TUNING = GeneralTuning()


class LoopTooLargeError(Exception):
    """A tier with moves inside it cannot be held in memory."""


def keep_freed_memory() -> None:
    """Spares units a page fault for each page of each array. Harmless with other allocators.

    The GNU allocator keeps freed memory for reuse up to the size of the largest block yet freed.
    """
    np.empty(_KEPT_BLOCK, np.uint8)


class Budget:
    def __init__(
        self,
        memory: int,
        threads: int,
        tuning: GeneralTuning = DEFAULT_TUNING,
        *,
        wide: bool = False,
        held_back: int = 0,
    ) -> None:
        """A `wide` outcome is several numbers. More memory would add `held_back` threads."""
        self.memory, self._threads, self._workers = memory, threads, threads
        self.tuning, self._held_back = tuning, held_back
        self._fixed = memory_in_use() + COMPILER_BYTES + _WRITER + tuning.held_in_memory
        self._row_bytes = _DIRECT_BYTES_PER_ROW * (4 if wide else 1)
        self._key_bytes = _UNIT_BYTES_PER_KEY * (2 if wide else 1)
        self._spare = memory - self._fixed
        #: The most keys that a unit may merge, and the most moves that it may make at once.
        self.capacity = min(self._spare // (threads * self._key_bytes), tuning.capacity)
        self.least = self._fixed + 2 * MOVES * threads * self._key_bytes
        if memory < self.least:
            raise MemoryCapError("This solve needs at least", self.cap_for(self.least), memory)

    def cap_for(self, needed: int) -> int:
        """The cap to ask for, where this much is needed with the present threads."""
        return workable_cap(needed, self._held_back, 2 * MOVES * self._key_bytes)

    def share_with(self, workers: int, memory: int) -> None:
        """Units will run on this many other workers, with this many bytes each to work in."""
        self._workers = workers
        self.capacity = max(2 * MOVES, min(self.capacity, memory // self._key_bytes))

    def allows(self, keys: int) -> bool:
        """Whether units of this size, which an earlier run chose, are near enough to fit."""
        return keys <= 1.2 * self.capacity

    def shard_keys(self, total: int) -> int:
        """How many of a tier's `total` keys one unit should take."""
        shared_out = max(
            self.tuning.fewest_keys, total // (self.tuning.units_per_worker * self._workers)
        )
        return min(self.capacity, shared_out, max(4 * _CACHE_KEYS, total // _UNITS_PER_TIER))

    def shard_starts(self, total: int) -> Iterator[int]:
        """Where each unit's keys begin. The last units shrink, so that workers finish together."""
        start, most = 0, self.shard_keys(total)
        least = min(most, max(self.tuning.fewest_keys, most // _TAPER))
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
        needed = self._memory_for(rows) + moves * _LOOP_BYTES_PER_MOVE
        return needed <= self.memory and moves <= self.tuning.loop_moves

    def wide_ply(self) -> int:
        """How many rows or moves of a tier on disk to gather in memory, and deal with at once."""
        return min(self.capacity // 2, self.tuning.wide_ply)

    def room_for_pages(self) -> int:
        """Bytes. Units that merge moves leave this much of theirs unused."""
        return min(self._spare // 4, self.tuning.page_bytes)

    def wide_beam(self) -> int:
        return min(self.capacity, self.tuning.wide_beam)

    def room_for_bitmap(self) -> int:
        return min(self._spare // 4, self.tuning.bitmap_bytes)

    def holds_direct(self, bitmap_bytes: int, rows: int, loop_rows: int, loop_moves: int) -> bool:
        """Whether a direct solve fits, given the largest tier that has moves inside it.

        It may have half of the memory, as what it frees on giving up may not all be reused.
        """
        batches = self._threads * self._key_bytes * self.tuning.direct_edges
        loops = loop_rows * _LOOP_BYTES_PER_ROW + loop_moves * _DIRECT_BYTES_PER_LOOP_MOVE
        needed = batches + bitmap_bytes + rows * self._row_bytes + loops
        return needed <= self._spare // 2 and rows <= self.tuning.direct_rows

    def direct_shares(self, keys: Ints) -> list[Ints]:
        """The keys in consecutive slices, enough to keep the threads busy."""
        even = len(keys) // (4 * self.tuning.units_per_worker * self._threads)
        size = min(_DIRECT_SHARE, max(self.tuning.fewest_keys // 16 + 1, even))
        return [keys[first : first + size] for first in range(0, len(keys), size)]

    def require_loop(self, rows: int) -> None:
        if self._memory_for(rows) > self.memory or rows > self.tuning.loop_rows:
            raise LoopTooLargeError

    def require_chance_tier(
        self, tier: int, rows: int, throws: int, moves: int, exits: int
    ) -> None:
        """A tier of a game of chance with moves inside it cannot be worked on disk."""
        held = int(np.dot(_CHANCE_BYTES, (rows, throws, moves, exits)))
        if self._memory_for(0) + held > self.memory:
            # With more memory the units grow, until they fill the cache.
            units = self._key_bytes * _CACHE_KEYS // 2
            needed = self._fixed + self._threads * units + held
            cap = workable_cap(needed, self._held_back, units)
            raise TooLargeError(
                f"Tier {tier} has moves inside it, so in a game of chance it must fit in memory. "
                f"Its {rows:,} rows need at least {size_text(cap)}, and "
                f"{size_text(self.memory)} is allowed. Raise --memory, or use finer tiers."
            )
        if rows > self.tuning.loop_rows or (rows + exits) >> 31:
            raise TooLargeError(
                f"Tier {tier} has moves inside it and {rows:,} rows, which is too many for a game "
                "of chance. Give the game finer tiers."
            )

    def require_runs(self, runs: int) -> None:
        """The record of each run stays in memory, and a game can have many more runs than rows."""
        if runs * self.tuning.bytes_per_run > self._spare // 2:
            raise TooLargeError(
                f"Tracking this game's {runs:,} groups of moves between tiers needs more than the "
                f"{size_text(self.memory)} of memory allowed. Raise --memory, or give the game "
                "fewer tiers."
            )
