"""Sorts, searches, groups and hashes arrays of keys for a solve. `keys` does so without numba."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solver.rows import Ints, Places
from solver.runtime.jit import inlined, kernel
from solver.runtime.workers import Workers

_NEAR = 8  # a walk looks through this many keys before it takes longer strides
_WORTH_SPLITTING = 1 << 17  # fewer keys than this are sorted on one thread


def sort_distinct(keys: Ints) -> Ints:
    """Returns each key once, in ascending order. The result is a view of the overwritten `keys`."""
    keys.sort()
    return keys[: _drop_duplicates(keys)]


def sort_on_threads(workers: Workers, key_sets: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Returns all the keys, ascending. They are split at medians until each thread has a range."""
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
    """Returns the keys that are not among the others. Both must be ascending."""
    if not len(others):
        return keys
    return keys[others.take(places_in(others, keys)) != keys]


def by_tier(keys: Ints, tiers: Ints) -> dict[int, Ints]:
    """Splits the keys by their tiers, and keeps their order within each."""
    if not len(keys):
        return {}
    low, high = extremes(tiers)
    if low == high:
        return {low: keys}
    if not 0 < high - low < max(len(keys), 256):  # the tiers are too far apart for a counting sort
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
    """Returns `array[places]`, with no check of bounds and no 64-bit copy of the places."""
    gathered = np.empty((len(places), *array.shape[1:]), dtype or array.dtype)
    _gather(array, places, gathered)
    return gathered


@kernel
def scatter(array: NDArray[Any], places: Places, values: NDArray[Any]) -> None:
    """Does `array[places] = values`, with no check of bounds and no 64-bit copy of the places."""
    for i in range(len(places)):
        array[np.uint32(places[i])] = values[i]


@kernel
def _gather(array: NDArray[Any], places: Places, gathered: NDArray[Any]) -> None:
    for i in range(len(places)):
        gathered[i] = array[np.uint32(places[i])]


def places_in(keys: Ints, wanted: Ints) -> Places:
    """Returns the same places as `keys.locate`, but in one pass, as `wanted` is ascending too."""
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
            for step in range(_NEAR):  # counting the lesser keys needs no branch to predict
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
    """Counting-sorts the keys by tier into `grouped`, and notes where each tier ends."""
    for tier in tiers:
        ends[tier - low + 1] += 1
    for offset in range(1, len(ends)):
        ends[offset] += ends[offset - 1]
    for i in range(len(keys)):
        grouped[ends[tiers[i] - low]] = keys[i]
        ends[tiers[i] - low] += 1


_EMPTY, _SHARED = -1, -2
_SLOTS_PER_KEY = 4
_KEYS_PER_BUCKET = 4
_FEW_KEYS = 1 << 8  # every level has slots for at least this many keys
_CHUNK = 1 << 12  # this many keys go through the levels together, so that they stay in the cache
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_ANOTHER_HASH = np.uint64(0xD1B54A32D192ED02)  # it is even, so that each level's multiplier is odd

# The levels share one array. Each holds where its buckets' slots begin, and then the slots. Four
# numbers describe a level: the shift that gives a key's bucket, and three places in that array.
_SHIFT, _BUCKETS, _SLOTS, _END = range(4)


class KeyIndex:
    """A hash table of the places of some keys. Its search has no branch that depends on a key.

    Probing would stall the processor at every collision, so the table has *levels*. A key with a
    slot to itself keeps its place there. The keys that share a slot, about a fifth of them, go on
    to the next level, which is smaller and has another hash.

    Neighbouring positions have neighbouring children. So keys are first put in buckets by their
    high bits, and hashed only among their bucket's slots, which then stay in the cache.
    """

    def __init__(self, keys: Ints) -> None:
        """The keys must be distinct. It is quickest if they are mostly ascending."""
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
        """Returns the place of each wanted key. Raises KeyError, with the key, if one is absent."""
        places, left = np.empty(len(wanted), np.int32), np.empty(_CHUNK, np.uint32)
        if not _find(self._table, self._levels, self._least, self._keys, wanted, places, left):
            raise KeyError(int(np.setdiff1d(wanted, self._keys)[0]))
        return places


@inlined
def _slot(offset: int, number: int, shift: int, buckets: Places) -> Any:
    """Returns a key's slot, unsigned so that numba does not test for a negative index."""
    bucket = min(np.uint64(offset) >> np.uint64(shift), np.uint64(len(buckets) - 2))
    first, end = np.uint64(buckets[bucket]), np.uint64(buckets[bucket + np.uint64(1)])
    mixed = np.uint64(offset) * (_GOLDEN_RATIO + np.uint64(number) * _ANOTHER_HASH)
    return first + ((mixed >> np.uint64(32)) * (end - first) >> np.uint64(32))


@kernel
def _fill(
    table: Places, level: tuple[int, ...], number: int, least: int, keys: Ints, left: Places
) -> int:
    """Enters the keys whose places are in `left` into a level.

    Moves the places of those that share a slot to the front of `left`, and returns their count.
    """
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
    """Fills in `places`, and says whether every wanted key was found."""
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
        if count:
            return False
        differences = 0
        for i in range(len(some)):
            differences |= keys[np.uint32(found[i])] ^ some[i]
        if differences:
            return False
    return True
