"""Scores, and the table of bounds on them that all threads share.

A score is a position's worth for the player to move, and higher is better:

    TOP - n    a win in n plies          0    a draw          n - TOP    a loss in n plies

In a game that is played for points, the score is the points that the player gains on balance.
Either way it depends on the position alone, so a bound on it is true wherever the position recurs.

The table holds whole keys, and may forget any of them. A bucket is one cache line of eight words:

    version | key key key | bounds bounds bounds | the effort behind each, in 16 bits

A writer makes the version odd while it works. A reader who sees an odd version, or two different
ones, has found nothing, and a second writer gives way. So no one waits, and no entry is torn.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from games.kit.errors import UsageError
from solver.engines.vectors import aligned
from solver.rows import Ints
from solver.runtime.jit import compare_and_swap, inlined_no_alloc, kernel, load, store

TOP = 1 << 30
#: No unfinished position scores more. This bound alone cuts short the search for a quick win.
MOST = TOP - 1
#: Points and plies must stay below this, to be told from a bound that is not known.
RANGE = TOP // 2
OUT_OF_RANGE_MESSAGE = f"A search counts points and plies only up to {RANGE - 1:,}."

_WORDS, _SLOTS = 8, 3
_KEYS, _BOUNDS, _EFFORTS = 1, 4, 7  # a key is stored inverted, so that 0 is an empty slot
_MOST_EFFORT = 0xFFFF
_BUCKET_BYTES = 8 * _WORDS
_FIRST_BUCKETS = 1 << 12
_GROWTH = 4
_GOLDEN = 0x9E3779B97F4A7C15 - (1 << 64)


class UnsearchableError(UsageError):
    """The game has something that a search cannot follow, though another engine may."""


class BoundsTable:
    """The table starts small, as most searches are, and grows to at most `memory` bytes."""

    def __init__(self, memory: int) -> None:
        # While it grows, the old table is held beside the new.
        self._sizes = [max(1, memory // _BUCKET_BYTES * _GROWTH // (_GROWTH + 1))]
        while self._sizes[-1] > _FIRST_BUCKETS * _GROWTH:
            self._sizes.append(self._sizes[-1] // _GROWTH)
        self.words = aligned(self._sizes.pop() * _WORDS, np.int64, np.zeros)

    def make_room(self, entries: int) -> None:
        """Grows the table if it holds fewer entries than this. No thread may be searching."""
        if self._sizes and entries > len(self.words) // _WORDS * _SLOTS:
            larger = aligned(self._sizes.pop() * _WORDS, np.int64, np.zeros)
            _copy(self.words, larger)
            self.words = larger


@intrinsic
def _scaled(typing: Any, fraction: Any, size: Any) -> Any:
    """Reads 64 bits as a fraction, and returns that fraction of `size`, rounded down."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(each, wide) for each in arguments))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return types.int64(types.int64, types.int64), emit


@inlined_no_alloc
def hashed(key: int, size: int) -> int:
    mixed = key * _GOLDEN
    return _scaled((mixed ^ mixed >> 32) * _GOLDEN, size)


@inlined_no_alloc
def bucket_of(words: Ints, key: int) -> int:
    return hashed(key, len(words) // _WORDS) * _WORDS


@inlined_no_alloc
def bounds_of(words: Ints, key: int) -> tuple[int, int]:
    """Returns the least and the most that an unfinished position can score."""
    bucket = bucket_of(words, key)
    version = load(words, bucket)
    for slot in range(_SLOTS):
        if load(words, bucket + _KEYS + slot) == ~key:
            bounds = load(words, bucket + _BOUNDS + slot)
            if version & 1 == 0 and load(words, bucket) == version:
                return bounds >> 32, bounds << 32 >> 32
    return -MOST, MOST


@inlined_no_alloc
def record(words: Ints, key: int, lower: int, upper: int, effort: int) -> None:
    """Narrows the key's bounds. A new key replaces the one that took the fewest nodes to find."""
    bucket = bucket_of(words, key)
    version = load(words, bucket)
    if version & 1 or not compare_and_swap(words, bucket, version, version + 1):
        return
    efforts = load(words, bucket + _EFFORTS)
    chosen, least = 0, _MOST_EFFORT + 1
    for slot in range(_SLOTS):
        spent = efforts >> 16 * slot & _MOST_EFFORT
        if load(words, bucket + _KEYS + slot) == ~key:
            known = load(words, bucket + _BOUNDS + slot)
            lower, upper = max(lower, known >> 32), min(upper, known << 32 >> 32)
            chosen, effort = slot, effort + spent
            break
        if spent < least:
            chosen, least = slot, spent
    efforts &= ~(_MOST_EFFORT << 16 * chosen)
    store(words, bucket + _KEYS + chosen, ~key)
    store(words, bucket + _BOUNDS + chosen, lower << 32 | upper & 0xFFFFFFFF)
    store(words, bucket + _EFFORTS, efforts | min(effort, _MOST_EFFORT) << 16 * chosen)
    store(words, bucket, version + 2)


@kernel
def _copy(words: Ints, larger: Ints) -> None:
    for bucket in range(0, len(words), _WORDS):
        for slot in range(_SLOTS):
            inverted = words[bucket + _KEYS + slot]
            if inverted:
                bounds = words[bucket + _BOUNDS + slot]
                effort = words[bucket + _EFFORTS] >> 16 * slot & _MOST_EFFORT
                record(larger, ~inverted, bounds >> 32, bounds << 32 >> 32, effort)
