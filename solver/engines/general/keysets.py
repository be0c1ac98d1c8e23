"""Kernels for sets of keys, which are held as ascending arrays."""

import numpy as np
from numpy.typing import NDArray

from solver.compile.jit import inlined, kernel

Ints = NDArray[np.int64]
Places = NDArray[np.int32]

ABSENT = -1
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def distinct(keys: Ints) -> Ints:
    """Sorts in place, and returns a view with no duplicates. Much faster than `np.unique`."""
    keys.sort()
    return keys[: _drop_duplicates(keys)]


def without(keys: Ints, others: Ints) -> Ints:
    if not len(others):
        return keys
    return keys[others.take(others.searchsorted(keys), mode="clip") != keys]


def by_tier(keys: Ints, tiers: Ints) -> dict[int, Ints]:
    """The keys of each tier, in their order."""
    if not len(keys):
        return {}
    low, high = _extremes(tiers)
    if low == high:
        return {low: keys}
    if not 0 < high - low < max(len(keys), 256):  # too far apart to count into slots
        return {tier: keys[tiers == tier] for tier in np.unique(tiers).tolist()}
    grouped, ends = np.empty_like(keys), np.zeros(high - low + 2, np.int64)
    _group(keys, tiers, low, grouped, ends)
    bounds = [0, *ends.tolist()]
    return {
        low + offset: grouped[bounds[offset] : bounds[offset + 1]]
        for offset in range(high - low + 1)
        if bounds[offset] < bounds[offset + 1]
    }


class Index:
    """A hash table from distinct keys to their places in an array."""

    def __init__(self, keys: Ints) -> None:
        bits = (2 * len(keys) + len(keys) // 2 + 1).bit_length()
        self._keys, self._shift = keys, 64 - bits
        self._slots = np.full(1 << bits, ABSENT, np.int32)
        _insert(self._slots, self._shift, keys)

    def places(self, wanted: Ints) -> Places:
        """Raises KeyError, with the key, if one is absent."""
        places = np.empty(len(wanted), np.int32)
        found = _find(self._slots, self._shift, self._keys, wanted, places)
        if found < len(wanted):
            raise KeyError(int(wanted[found]))
        return places


@inlined
def _home(key: int, shift: int) -> int:
    return np.int64(np.uint64(key) * _GOLDEN_RATIO >> np.uint64(shift))  # type: ignore[return-value]


@kernel
def _insert(slots: Places, shift: int, keys: Ints) -> None:
    for place in range(len(keys)):
        slot = _home(keys[place], shift)
        while slots[slot] != ABSENT:
            slot = slot + 1 & len(slots) - 1
        slots[slot] = place


@kernel
def _find(slots: Places, shift: int, keys: Ints, wanted: Ints, places: Places) -> int:
    # With no branch in this loop, many cache misses are under way at once.
    for i in range(len(wanted)):
        places[i] = slots[_home(wanted[i], shift)]
    for i in range(len(wanted)):
        place, slot = places[i], _home(wanted[i], shift)
        while place != ABSENT and keys[place] != wanted[i]:
            slot = slot + 1 & len(slots) - 1
            place = slots[slot]
        if place == ABSENT:
            return i
        places[i] = place
    return len(wanted)


@kernel
def _drop_duplicates(keys: Ints) -> int:
    kept, previous = 0, ~keys[0] if len(keys) else 0
    for key in keys:
        keys[kept] = key
        kept += key != previous
        previous = key
    return kept


@kernel
def _extremes(numbers: Ints) -> tuple[int, int]:
    low = high = numbers[0]
    for i in range(len(numbers)):
        low, high = min(low, numbers[i]), max(high, numbers[i])
    return low, high


@kernel
def _group(keys: Ints, tiers: Ints, low: int, grouped: Ints, ends: Ints) -> None:
    for tier in tiers:
        ends[tier - low + 1] += 1
    for offset in range(1, len(ends)):
        ends[offset] += ends[offset - 1]
    for i in range(len(keys)):
        grouped[ends[tiers[i] - low]] = keys[i]
        ends[tiers[i] - low] += 1
