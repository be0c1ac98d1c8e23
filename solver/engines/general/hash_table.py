"""A set of wide keys, which gives each key an index as it is added.

The keys are listed in the order that they were added, from place 1, and a key's place is its index.
The *slots* that find them are probed in line. A slot holds the high half of a key's hash above its
index, or 0 if it is empty. The hash's highest bits say where probing begins. So the list is read
only when a key almost surely matches, and the slots can be enlarged in one pass, without the list.
"""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solver.compiled_keys import GOLDEN_RATIO, hashed
from solver.engines.general.bitmap import SetFullError
from solver.keys import Keys, KeyType
from solver.rows import Places
from solver.runtime.jit import inlined_no_alloc, kernel, prefetch
from solver.runtime.wide_numbers import key_at, put_key

Words = NDArray[np.uint64]

_HALF = np.uint64(32)
_INDEX_MASK = np.uint64((1 << 32) - 1)
_MOST_LOAD = 2 / 3
_GROWTH = 4  # a power of 2
_AHEAD = 24  # a slot is prefetched this many keys early
_CHUNK = 256  # this many keys go through each loop together, so that they stay in the cache


class HashTable:
    def __init__(self, kind: KeyType, room: int) -> None:
        """The list may take `room` bytes. The system supplies the memory only as it is touched."""
        self._listed = np.empty(room // kind.itemsize + 1, kind)
        self._slots = np.zeros(1, np.uint64)
        self._lock = threading.Lock()
        self.size = 0

    @property
    def nbytes(self) -> int:
        """Allows for the old slots, which are held while the new ones are filled."""
        return (
            self.size * self._listed.itemsize + self._slots.nbytes + self._slots.nbytes // _GROWTH
        )

    def add(self, keys: Keys) -> tuple[Keys, Places]:
        """Returns the keys that are new, once each, and every key's index. It is thread-safe."""
        hashes, indexes = _hashes(keys), np.empty(len(keys), np.int32)
        with self._lock:
            first = self.size + 1
            if first + len(keys) > len(self._listed):
                raise SetFullError
            while first + len(keys) > _MOST_LOAD * len(self._slots):
                larger = np.zeros(_GROWTH * len(self._slots), np.uint64)
                _move_slots(self._slots, larger)
                self._slots = larger
            self.size = _insert(self._slots, self._listed, self.size, keys, hashes, indexes)
            return self._listed[first : self.size + 1], indexes

    def compact(self, keys: Keys) -> Keys:
        """Wide keys have no smaller form, and those that `add` returned are never overwritten."""
        return keys

    def indexes(self, keys: Keys) -> Places:
        """Returns each key's index, or 0 for an absent key.

        Another thread may be adding keys meanwhile, if all of these are present already.
        """
        indexes = np.empty(len(keys), np.int32)
        _look_up(self._slots, self._listed, keys, _hashes(keys), indexes)
        return indexes


@kernel
def _hashes(keys: Keys) -> Words:
    """Returns the high half of each key's hash, and then zeros for prefetching to run on into."""
    hashes = np.zeros(len(keys) + _AHEAD, np.uint64)
    for i in range(len(keys)):
        once = hashed(key_at(keys, i), GOLDEN_RATIO)
        hashes[i] = (once ^ once >> _HALF) * GOLDEN_RATIO & ~_INDEX_MASK
    return hashes


@inlined_no_alloc
def _home(slots: Words, word: Any) -> Any:
    """Returns where probing begins for a hash, or for the slot that holds it."""
    return (word >> _HALF) * np.uint64(len(slots)) >> _HALF


@inlined_no_alloc
def _next(slots: Words, at: Any) -> Any:
    return at + np.uint64(1) & np.uint64(len(slots) - 1)


@inlined_no_alloc
def _probe_hashes(slots: Words, listed: Keys, hashes: Words, places: Words) -> None:
    """Finds, for each hash, the first slot that is empty or holds it, and prefetches its key."""
    for i in range(len(places)):
        prefetch(slots, np.int64(_home(slots, hashes[np.uint64(i + _AHEAD)])))
        at = _home(slots, hashes[i])
        while (slots[at] != 0) & (slots[at] ^ hashes[i] > _INDEX_MASK):
            at = _next(slots, at)
        places[i] = at
        prefetch(listed, np.int64(slots[at] & _INDEX_MASK))


@inlined_no_alloc
def _probe_keys(slots: Words, listed: Keys, key: Any, at: Any) -> Any:
    """Goes on from a slot until one is empty or holds the key. It seldom has to move."""
    while slots[at] and key_at(listed, np.int64(slots[at] & _INDEX_MASK)) != key:
        at = _next(slots, at)
    return at


@kernel
def _insert(
    slots: Words, listed: Keys, size: int, keys: Keys, hashes: Words, indexes: Places
) -> int:
    """Lists the keys that are absent, and returns the new size."""
    places = np.empty(_CHUNK, np.uint64)
    for first in range(0, len(keys), _CHUNK):
        some, theirs = keys[first : first + _CHUNK], hashes[first:]
        _probe_hashes(slots, listed, theirs, places[: len(some)])
        for i in range(len(some)):
            at = _probe_keys(slots, listed, key_at(some, i), places[i])
            if not slots[at]:
                size += 1
                slots[at] = theirs[i] | np.uint64(size)
                put_key(listed, size, key_at(some, i))
            indexes[first + i] = slots[at] & _INDEX_MASK
    return size


@kernel
def _look_up(slots: Words, listed: Keys, keys: Keys, hashes: Words, indexes: Places) -> None:
    places = np.empty(_CHUNK, np.uint64)
    for first in range(0, len(keys), _CHUNK):
        some, found = keys[first : first + _CHUNK], indexes[first:]
        _probe_hashes(slots, listed, hashes[first:], places[: len(some)])
        for i in range(len(some)):
            found[i] = slots[_probe_keys(slots, listed, key_at(some, i), places[i])] & _INDEX_MASK


@kernel
def _move_slots(old: Words, slots: Words) -> None:
    for slot in old:
        if slot:
            at = _home(slots, slot)
            while slots[at]:
                at = _next(slots, at)
            slots[at] = slot
