"""A set of narrow keys, a bit each, that can then number its keys. No key is hashed or compared.

A key's high bits find its page in a directory, and its low bits its place in that page. Pages are
handed out as they are first needed, so the ranges that no state falls in cost nothing. Page 0
stays empty, and stands for all of those.

The low half of a word says which of 32 keys are present. The high half counts the keys in all
earlier words, so one read of memory gives a key's number.
"""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solver.rows import Ints, Places
from solver.runtime.jit import inlined, kernel, prefetch

KEY_BITS = 36
_PAGE_BITS = 12
_WORD_BITS = 5
_PAGE_WORDS = 1 << _PAGE_BITS - _WORD_BITS
_PAGE_BYTES = 8 * _PAGE_WORDS
_PAGE_NUMBERS = 1 << KEY_BITS - _PAGE_BITS
_CHUNK = 1 << 10  # keys that go through each loop together, while they are in the cache

Directory = NDArray[np.uint32]  # the first word of each range's page


class BitmapFullError(Exception):
    """A key is too wide, or the keys are too scattered."""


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
        """Moves the new keys to the front, once each, and returns them. Threads may share it."""
        count, all_bits = _keep_absent(self._directory, self._words, keys)
        if all_bits >> KEY_BITS:
            raise BitmapFullError
        with self._lock:  # another thread may have added some since, so each is tested again
            self._key_bits = max(self._key_bits, all_bits.bit_length())
            count, self._used = _insert(self._directory, self._words, self._used, keys[:count])
            if count < 0:
                raise BitmapFullError
            self.size += count
        return keys[:count]

    def narrowed(self, keys: Ints) -> NDArray[Any]:
        """A copy of keys of the set. If they fit in 32 bits, that saves memory and sorting."""
        return keys.astype(np.uint32 if self._key_bits <= 32 else np.int64)

    def close(self) -> None:
        """Numbers the keys from 0, in no useful order. None may be added afterwards."""
        _count_keys(self._words[: self._used])

    def numbers(self, keys: Ints) -> Places:
        """An absent key gets some number from 0 to the size of the set."""
        numbers = np.empty(len(keys), np.int32)
        _look_up(self._directory, self._words, keys, numbers)
        return numbers


@inlined
def _page_number(key: int) -> Any:
    """Unsigned, as is the next, which spares each index a test for being negative."""
    return np.uint64(key >> _PAGE_BITS & _PAGE_NUMBERS - 1)


@inlined
def _word(directory: Directory, key: int) -> Any:
    return directory[_page_number(key)] + np.uint64(key >> _WORD_BITS & _PAGE_WORDS - 1)


@inlined
def _bit_count(bits: int) -> int:
    """The compiler makes one instruction of this."""
    count = np.uint64(bits)
    count -= count >> np.uint64(1) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    count = (count & pairs) + (count >> np.uint64(2) & pairs)
    count = count + (count >> np.uint64(4)) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64(count * np.uint64(0x0101010101010101) >> np.uint64(56))  # type: ignore[return-value]


@inlined
def _locate(directory: Directory, words: Ints, keys: Ints, places: Ints) -> None:
    """Where each key's word is. They are sent for now, so that many are on their way at once."""
    for i in range(len(keys)):
        places[i] = place = np.int64(_word(directory, keys[i]))
        prefetch(words, place)


@kernel
def _keep_absent(directory: Directory, words: Ints, keys: Ints) -> tuple[int, int]:
    """Moves the absent keys to the front. Returns their count, and the OR of all the keys."""
    kept = all_bits = 0
    places = np.empty(_CHUNK, np.int64)
    for first in range(0, len(keys), _CHUNK):
        some = keys[first : first + _CHUNK]
        _locate(directory, words, some, places)
        for i in range(len(some)):
            all_bits |= some[i]
            places[i] = ~words[np.uint64(places[i])] >> (some[i] & 31) & 1  # now, whether absent
        for i in range(len(some)):
            keys[np.uint64(kept)] = some[i]
            kept += places[i]
    return kept, all_bits


@kernel
def _insert(directory: Directory, words: Ints, used: int, keys: Ints) -> tuple[int, int]:
    """Moves the new keys to the front. Returns their count (-1 if full), and the words used."""
    kept, places = 0, np.empty(_CHUNK, np.uint64)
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
            places[i] = ~word >> (some[i] & 31) & 1  # now, whether the key is new
        for i in range(len(some)):
            keys[np.uint64(kept)] = some[i]
            kept += np.int64(places[i])  # type: ignore[assignment]
    return kept, used


@kernel
def _count_keys(words: Ints) -> None:
    earlier = 0
    for at in range(len(words)):
        present = words[at]
        words[at] = earlier << 32 | present
        earlier += _bit_count(present)


@kernel
def _look_up(directory: Directory, words: Ints, keys: Ints, numbers: Places) -> None:
    places = np.empty(_CHUNK, np.int64)
    for first in range(0, len(keys), _CHUNK):
        some, found = keys[first : first + _CHUNK], numbers[first : first + _CHUNK]
        _locate(directory, words, some, places)
        for i in range(len(some)):
            word = words[np.uint64(places[i])]
            found[i] = (word >> 32) + _bit_count(word & (1 << (some[i] & 31)) - 1)
