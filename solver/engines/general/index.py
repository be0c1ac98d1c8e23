"""Finds keys in an array, with no branch that depends on a key, and with few cache misses.

A key that has a hash slot to itself keeps its place there. The keys that share one, about a
quarter, go on to a smaller table with another hash; probing would stall at every collision.

Neighbouring positions have neighbouring children. So keys are first put in buckets by their high
bits, and hashed only within their bucket's share of the table, which then stays in the cache.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.compile.jit import inlined, kernel
from solver.engines.general.keysets import Ints, Places, extremes

_EMPTY, _SHARED = -1, -2
_SLOTS_PER_KEY = 3
_FEWEST_SLOTS = 1 << 12
_KEYS_PER_BUCKET = 64
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_ANOTHER_HASH = np.uint64(0xD1B54A32D192ED02)  # even, so that each level's multiplier is odd


class _Level(NamedTuple):
    number: int
    least: int
    shift: int  # a key's bucket is (key - least) >> shift
    first_slots: NDArray[np.uint32]  # of each bucket
    slots: Places


class Index:
    def __init__(self, keys: Ints) -> None:
        """The keys are distinct, and best mostly ascending."""
        self._keys = keys
        self._levels: list[_Level] = []
        least, greatest = extremes(keys) if len(keys) else (0, 0)
        left = np.arange(len(keys), dtype=np.int32)
        while len(left):
            size = max(_SLOTS_PER_KEY * len(left), _FEWEST_SLOTS)
            shift = ((greatest - least) // (len(left) // _KEYS_PER_BUCKET + 1)).bit_length()
            first_slots = np.zeros((greatest - least >> shift) + 2, np.uint32)
            slots = np.full(size + 1, _EMPTY, np.int32)
            self._levels.append(_Level(len(self._levels), least, shift, first_slots, slots))
            left = left[: _fill(*self._levels[-1], keys, left)]

    def places(self, wanted: Ints) -> Places:
        """Raises KeyError, with the key, if one is absent."""
        places, left = np.empty(len(wanted), np.int32), np.arange(len(wanted), dtype=np.int32)
        for level in self._levels:
            if len(left):
                left = left[: _look_up(*level, wanted, left, places)]
        if len(left) or not _all_match(self._keys, places, wanted):
            raise KeyError(int(np.setdiff1d(wanted, self._keys)[0]))
        return places


@inlined
def _slot(key: int, number: int, least: int, shift: int, first_slots: NDArray[np.uint32]) -> Any:
    bucket = min(np.uint64(key - least) >> np.uint64(shift), np.uint64(len(first_slots) - 2))
    first, end = np.uint64(first_slots[bucket]), np.uint64(first_slots[bucket + np.uint64(1)])
    mixed = np.uint64(key) * (_GOLDEN_RATIO + np.uint64(number) * _ANOTHER_HASH)
    return first + ((mixed >> np.uint64(32)) * (end - first) >> np.uint64(32))


@kernel
def _fill(
    number: int,
    least: int,
    shift: int,
    first_slots: NDArray[np.uint32],
    slots: Places,
    keys: Ints,
    left: Places,
) -> int:
    """Enters the keys at the places in `left`, and keeps there those that share a slot."""
    slots_per_key = (len(slots) - 1) // len(left)
    for place in left:
        first_slots[np.uint64((keys[np.uint32(place)] - least >> shift) + 1)] += slots_per_key
    for bucket in range(1, len(first_slots)):
        first_slots[bucket] += first_slots[bucket - 1]
    for place in left:
        slot = _slot(keys[np.uint32(place)], number, least, shift, first_slots)
        slots[slot] = _SHARED + (slots[slot] == _EMPTY) * (place - _SHARED)
    kept = np.uint64(0)
    for place in left:
        left[kept] = place
        slot = _slot(keys[np.uint32(place)], number, least, shift, first_slots)
        kept += np.uint64(slots[slot] == _SHARED)
    return int(kept)


@kernel
def _look_up(
    number: int,
    least: int,
    shift: int,
    first_slots: NDArray[np.uint32],
    slots: Places,
    wanted: Ints,
    left: Places,
    places: Places,
) -> int:
    """Finds the wanted keys whose numbers are in `left`, and keeps there those not found."""
    for i in left:
        places[np.uint32(i)] = slots[_slot(wanted[np.uint32(i)], number, least, shift, first_slots)]
    kept = np.uint64(0)
    for i in left:
        left[kept] = i
        kept += np.uint64(places[np.uint32(i)] < 0)
    return int(kept)


@kernel
def _all_match(keys: Ints, places: Places, wanted: Ints) -> bool:
    differences = 0
    for i in range(len(wanted)):
        differences |= keys[np.uint32(places[i])] ^ wanted[i]
    return differences == 0
