"""Kernels for sets of keys, which are held as ascending arrays."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solver.rows import Ints, Places
from solver.runtime.jit import inlined, kernel
from solver.runtime.workers import Workers

_NEAR = 8
_WORTH_SPLITTING = 1 << 17  # keys to sort


def sort_distinct(keys: Ints) -> Ints:
    """Sorts in place, and returns a view with no duplicates. Much faster than `np.unique`."""
    keys.sort()
    return keys[: _drop_duplicates(keys)]


def sorted_on(workers: Workers, key_sets: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """All the keys, ascending. They are split at medians until each thread has its own range."""
    ends = np.cumsum([len(some) for some in key_sets])
    if ends[-1] <= _WORTH_SPLITTING:
        return np.sort(np.concatenate(key_sets))
    keys = np.empty(ends[-1], np.result_type(*{some.dtype for some in key_sets}))
    copies = zip(np.split(keys, ends[:-1]), key_sets, strict=True)
    workers.run([partial(np.copyto, *copy) for copy in copies])
    ranges = [keys]
    while len(ranges) < workers.threads and len(ranges[0]) > _WORTH_SPLITTING:
        workers.run([partial(some.partition, len(some) // 2) for some in ranges])
        ranges = [half for some in ranges for half in np.split(some, [len(some) // 2])]
    workers.run([some.sort for some in ranges])
    return keys


def without(keys: Ints, others: Ints) -> Ints:
    if not len(others):
        return keys
    return keys[others.take(places_in(others, keys)) != keys]


def by_tier(keys: Ints, tiers: Ints) -> dict[int, Ints]:
    """The keys of each tier, in their order."""
    if not len(keys):
        return {}
    low, high = extremes(tiers)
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


def gather(array: NDArray[Any], places: Places, dtype: Any = None) -> NDArray[Any]:
    """`array[places]`, unchecked, without the copy that NumPy makes of 32-bit places."""
    gathered = np.empty((len(places), *array.shape[1:]), dtype or array.dtype)
    _gather(array, places, gathered)
    return gathered


@kernel
def scatter(array: NDArray[Any], places: Places, values: NDArray[Any]) -> None:
    """`array[places] = values`, likewise."""
    for i in range(len(places)):
        array[np.uint32(places[i])] = values[i]


@kernel
def _gather(array: NDArray[Any], places: Places, gathered: NDArray[Any]) -> None:
    for i in range(len(places)):
        gathered[i] = array[np.uint32(places[i])]


def places_in(keys: Ints, wanted: Ints) -> Places:
    """`keys.searchsorted(wanted)` for ascending `wanted`, in one pass. It stops at the last key."""
    places = np.empty(len(wanted), np.int32)
    _walk(keys, wanted, places)
    return places


@kernel
def _walk(keys: Ints, wanted: Ints, places: Places) -> None:
    at, last = 0, len(keys) - 1
    for i in range(len(wanted)):
        key = wanted[i]
        if at + _NEAR <= last and keys[np.uint64(at + _NEAR)] >= key:
            near = np.uint64(at)
            for step in range(_NEAR):  # counted, not searched, so there is no branch to mispredict
                at += keys[near + np.uint64(step)] < key
        else:
            stride = _NEAR
            while at + stride < last and keys[at + stride] < key:
                at, stride = at + stride, 2 * stride
            while stride:
                at += stride * (keys[min(at + stride - 1, last)] < key)
                stride >>= 1
            at = min(at, last)
        places[i] = at


@kernel
def _drop_duplicates(keys: Ints) -> int:
    kept, previous = 0, ~keys[0] if len(keys) else 0
    for key in keys:
        keys[kept] = key
        kept += key != previous
        previous = key
    return kept


@kernel
def extremes(numbers: Ints) -> tuple[int, int]:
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


# MERGED
# Finds keys in an array, with no branch that depends on a key, and with few cache misses.
#
# A key that has a hash slot to itself keeps its place there. The keys that share one, about a
# fifth, go on to a smaller table with another hash; probing would stall at every collision.
#
# Neighbouring positions have neighbouring children. So keys are first put in buckets by their high
# bits, and hashed only within their bucket's share of the table, which then stays in the cache.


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
