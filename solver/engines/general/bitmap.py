"""A set of small keys, held as one bit each, which gives each key an index with no hash or search.

A key's high bits find its page in a directory, and its low bits find its place in that page. Pages
are handed out as they are first needed, so a range that holds no key costs nothing. Page 0 stays
empty, and stands for all such ranges.

The low half of a word says which of 32 keys are present. The high half counts the keys in all
earlier words, so one read of memory gives a key's index.
"""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solver.engines.vectors import count_bits
from solver.rows import Ints, Places
from solver.runtime.jit import inlined, kernel, prefetch

KEY_BITS = 36
_PAGE_BITS = 12
_WORD_BITS = 5
_PAGE_WORDS = 1 << _PAGE_BITS - _WORD_BITS
_PAGE_BYTES = 8 * _PAGE_WORDS
_PAGE_NUMBERS = 1 << KEY_BITS - _PAGE_BITS
_CHUNK = 1 << 10  # this many keys go through each loop together, so that they stay in the cache

Directory = NDArray[np.uint32]  # the first word of each range's page


class SetFullError(Exception):
    """A set has run out of room, or a key has too many bits for a bitmap."""


class Bitmap:
    def __init__(self, room: int) -> None:
        """Pages may take `room` bytes. The system supplies the memory only as it is touched."""
        self._directory = np.zeros(_PAGE_NUMBERS, np.uint32)
        self._words = np.zeros(max(1, room // _PAGE_BYTES) * _PAGE_WORDS, np.int64)
        self._used, self._key_bits = _PAGE_WORDS, 0
        self._lock = threading.Lock()
        self.size = 0

    @property
    def nbytes(self) -> int:
        return 8 * self._used + (self._directory.itemsize << self._key_bits >> _PAGE_BITS)

    def add(self, keys: Ints) -> Ints:
        """Returns the keys that are new, once each. It overwrites `keys`, and is thread-safe."""
        count, all_bits = _keep_absent(self._directory, self._words, keys)
        if all_bits >> KEY_BITS:
            raise SetFullError
        with self._lock:  # another thread may have added some since, so each is tested again
            self._key_bits = max(self._key_bits, all_bits.bit_length())
            count, self._used = _insert(self._directory, self._words, self._used, keys[:count])
            if count < 0:
                raise SetFullError
            self.size += count
        return keys[:count]

    def compact(self, keys: Ints) -> NDArray[Any]:
        """Copies some keys of the set, into 32 bits if all fit, which saves memory and time."""
        return keys.astype(np.uint32 if self._key_bits <= 32 else np.int64)

    def close(self) -> None:
        """Gives the keys indexes from 0, in no useful order. No key may be added afterwards."""
        _count_keys(self._words[: self._used])

    def indexes(self, keys: Ints) -> Places:
        """Returns each key's index. An absent key gets some index from 0 to the size of the set."""
        indexes = np.empty(len(keys), np.int32)
        _look_up(self._directory, self._words, keys, indexes)
        return indexes


@inlined
def _page_number(key: int) -> Any:
    # This and `_word` are unsigned, so that numba does not test for a negative index.
    return np.uint64(key >> _PAGE_BITS & _PAGE_NUMBERS - 1)


@inlined
def _word(directory: Directory, key: int) -> Any:
    return directory[_page_number(key)] + np.uint64(key >> _WORD_BITS & _PAGE_WORDS - 1)


@inlined
def _prefetch_words(directory: Directory, words: Ints, keys: Ints, places: Ints) -> None:
    """Writes the place of each key's word, and prefetches it, so that the cache misses overlap."""
    for i in range(len(keys)):
        places[i] = place = np.int64(_word(directory, keys[i]))
        prefetch(words, place)


@kernel
def _keep_absent(directory: Directory, words: Ints, keys: Ints) -> tuple[int, int]:
    """Moves the absent keys to the front. Returns their count, and the OR of all the keys."""
    kept = all_bits = 0
    places = is_absent = np.empty(_CHUNK, np.int64)  # one array serves for each in turn
    for first in range(0, len(keys), _CHUNK):
        some = keys[first : first + _CHUNK]
        _prefetch_words(directory, words, some, places)
        for i in range(len(some)):
            all_bits |= some[i]
            is_absent[i] = ~words[np.uint64(places[i])] >> (some[i] & 31) & 1
        for i in range(len(some)):
            keys[np.uint64(kept)] = some[i]
            kept += is_absent[i]
    return kept, all_bits


@kernel
def _insert(directory: Directory, words: Ints, used: int, keys: Ints) -> tuple[int, int]:
    """Adds the keys, and moves the new ones to the front.

    Returns their count, which is -1 if the pages ran out, and the count of words now in use.
    """
    kept = 0
    places = is_new = np.empty(_CHUNK, np.uint64)  # one array serves for each in turn
    for first in range(0, len(keys), _CHUNK):
        some = keys[first : first + _CHUNK]
        for i in range(len(some)):
            if not directory[_page_number(some[i])]:
                if used == len(words):
                    return -1, used
                directory[_page_number(some[i])] = used
                used += _PAGE_WORDS
            places[i] = _word(directory, some[i])
            prefetch(words, np.int64(places[i]))
        for i in range(len(some)):
            word = words[places[i]]
            words[places[i]] = word | 1 << (some[i] & 31)
            is_new[i] = ~word >> (some[i] & 31) & 1
        for i in range(len(some)):
            keys[np.uint64(kept)] = some[i]
            kept += np.int64(is_new[i])  # type: ignore[assignment]
    return kept, used


@kernel
def _count_keys(words: Ints) -> None:
    earlier = 0
    for at in range(len(words)):
        present = words[at]
        words[at] = earlier << 32 | present
        earlier += count_bits(present)


@kernel
def _look_up(directory: Directory, words: Ints, keys: Ints, indexes: Places) -> None:
    places = np.empty(_CHUNK, np.int64)
    for first in range(0, len(keys), _CHUNK):
        some, found = keys[first : first + _CHUNK], indexes[first : first + _CHUNK]
        _prefetch_words(directory, words, some, places)
        for i in range(len(some)):
            word = words[np.uint64(places[i])]
            found[i] = (word >> 32) + count_bits(word & (1 << (some[i] & 31)) - 1)
