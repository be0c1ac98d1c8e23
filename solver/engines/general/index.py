"""Finds keys in an array, with no branch that depends on a key, and with few cache misses.

A key that has a hash slot to itself keeps its place there. The keys that share one, about a
fifth, go on to a smaller table with another hash; probing would stall at every collision.

Neighbouring positions have neighbouring children. So keys are first put in buckets by their high
bits, and hashed only within their bucket's share of the table, which then stays in the cache.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from solver.engines.general.keysets import extremes
from solver.rows import Ints, Places
from solver.runtime.jit import inlined, kernel

_EMPTY, _SHARED = -1, -2
_SLOTS_PER_KEY = 4
_KEYS_PER_BUCKET = 4
_FEW_KEYS = 1 << 8  # a level with fewer is made as roomy as for this many
_CHUNK = 1 << 12  # keys that go through all the levels together, while they are in the cache
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_ANOTHER_HASH = np.uint64(0xD1B54A32D192ED02)  # even, so that each level's multiplier is odd

# A level is a range of one table: where each bucket's slots begin, and then the slots.
_SHIFT, _BUCKETS, _SLOTS, _END = range(4)  # the columns that describe it


class Index:
    def __init__(self, keys: Ints) -> None:
        """The keys are distinct, and best mostly ascending."""
        self._keys = keys
        self._least, greatest = extremes(keys) if len(keys) else (0, 0)
        self._table = np.empty(2 * _SLOTS_PER_KEY * (len(keys) + _FEW_KEYS), np.int32)
        left, end = np.arange(len(keys), dtype=np.int32), 0
        levels: list[tuple[int, ...]] = []
        while len(left):
            shift = ((greatest - self._least) // (len(left) // _KEYS_PER_BUCKET + 1)).bit_length()
            slots = end + (greatest - self._least >> shift) + 2
            level = shift, end, slots, slots + _SLOTS_PER_KEY * max(len(left), _FEW_KEYS) + 1
            if (end := level[_END]) > len(self._table):
                self._table = np.resize(self._table, 2 * end)
            left = left[: _fill(self._table, level, len(levels), self._least, keys, left)]
            levels.append(level)
        self._levels = np.array(levels, np.int64).reshape(-1, 4)

    def places(self, wanted: Ints) -> Places:
        """Raises KeyError, with the key, if one is absent."""
        places, left = np.empty(len(wanted), np.int32), np.empty(_CHUNK, np.uint32)
        if not _find(self._table, self._levels, self._least, self._keys, wanted, places, left):
            raise KeyError(int(np.setdiff1d(wanted, self._keys)[0]))
        return places


@inlined
def _slot(offset: int, number: int, shift: int, buckets: Places) -> Any:
    """Unsigned, which spares each index a test for being negative."""
    bucket = min(np.uint64(offset) >> np.uint64(shift), np.uint64(len(buckets) - 2))
    first, end = np.uint64(buckets[bucket]), np.uint64(buckets[bucket + np.uint64(1)])
    mixed = np.uint64(offset) * (_GOLDEN_RATIO + np.uint64(number) * _ANOTHER_HASH)
    return first + ((mixed >> np.uint64(32)) * (end - first) >> np.uint64(32))


@kernel
def _fill(
    table: Places, level: tuple[int, ...], number: int, least: int, keys: Ints, left: Places
) -> int:
    """Enters the keys at the places in `left`, and keeps there those that share a slot."""
    shift = level[_SHIFT]
    buckets, slots = table[level[_BUCKETS] : level[_SLOTS]], table[level[_SLOTS] : level[_END]]
    buckets[:], slots[:] = 0, _EMPTY
    slots_per_key = (len(slots) - 1) // len(left)
    for place in left:
        buckets[np.uint64((keys[np.uint32(place)] - least >> shift) + 1)] += slots_per_key
    for bucket in range(1, len(buckets)):
        buckets[bucket] += buckets[bucket - 1]
    for place in left:
        slot = _slot(keys[np.uint32(place)] - least, number, shift, buckets)
        slots[slot] = _SHARED + (slots[slot] == _EMPTY) * (place - _SHARED)
    kept = np.uint64(0)
    for place in left:
        left[kept] = place
        slot = _slot(keys[np.uint32(place)] - least, number, shift, buckets)
        kept += np.uint64(slots[slot] == _SHARED)
    return int(kept)


@kernel
def _find(
    table: Places,
    levels: Ints,
    least: int,
    keys: Ints,
    wanted: Ints,
    places: Places,
    left: NDArray[np.uint32],
) -> bool:
    for first in range(0, len(wanted), _CHUNK):
        some, found = wanted[first : first + _CHUNK], places[first : first + _CHUNK]
        count = len(some)
        for i in range(count):
            left[i] = i
        for number in range(len(levels)):
            shift, buckets_at, slots_at, end = levels[number]
            buckets, slots = table[buckets_at:slots_at], table[slots_at:end]
            for i in left[:count]:
                found[i] = slots[_slot(some[i] - least, number, shift, buckets)]
            kept = np.uint64(0)
            for i in left[:count]:
                left[kept] = i
                kept += np.uint64(found[i] < 0)
            count = np.int64(kept)  # type: ignore[assignment]
        differences = 0
        for i in range(0 if count else len(some)):
            differences |= keys[np.uint32(found[i])] ^ some[i]
        if count or differences:
            return False
    return True
