"""Scores, and the table of bounds on them that all threads share.

A score is a position's worth for the player to move, and higher is better:

    TOP - n    a win in n plies          0    a draw          n - TOP    a loss in n plies

In a game that is played for points, the score is the points that the player gains on balance.
Either way it depends on the position alone, so a bound on it is true wherever the position recurs.

The table holds whole keys, and may forget any of them. A bucket is one cache line of eight words,
or two lines if a key has more than two words. It has three slots, or two if no more will fit:

    version | the effort behind each slot, in 16 bits | bounds key | bounds key | bounds key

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
from solver.keys import Keys, KeyType
from solver.rows import Ints
from solver.runtime.jit import compare_and_swap, inlined_no_alloc, kernel, load, prefetch, store

TOP = 1 << 30
#: No unfinished position scores more. This bound alone cuts short the search for a quick win.
MOST = TOP - 1
#: Points and plies must stay below this, to be told from a bound that is not known.
RANGE = TOP // 2
OUT_OF_RANGE_MESSAGE = f"A search counts points and plies only up to {RANGE - 1:,}."

#: A key as the machine words that it has in an array of keys. Their count is known when compiling.
Key = tuple[int, ...]

_LINE_WORDS = 8
_EFFORTS, _FIRST_SLOT = 1, 2
_MOST_SLOTS, _MOST_EFFORT = 3, 0xFFFF
_FIRST_BUCKETS = 1 << 12
_GROWTH = 4
_GOLDEN = 0x9E3779B97F4A7C15 - (1 << 64)


class UnsearchableError(UsageError):
    """The game has something that a search cannot follow, though another engine may."""


class BoundsTable:
    """The table starts small, as most searches are, and grows to at most `memory` bytes."""

    def __init__(self, memory: int, kind: KeyType) -> None:
        self._no_keys = np.empty(0, kind)
        self._bucket_words, self._slots = _shape.py_func(kind.itemsize // 8)  # type: ignore[attr-defined]
        # While it grows, the old table is held beside the new.
        self._sizes = [max(1, memory // (8 * self._bucket_words) * _GROWTH // (_GROWTH + 1))]
        while self._sizes[-1] > _FIRST_BUCKETS * _GROWTH:
            self._sizes.append(self._sizes[-1] // _GROWTH)
        self.words = self._next_size()

    def make_room(self, entries: int) -> None:
        """Grows the table if it holds fewer entries than this. No thread may be searching."""
        if self._sizes and entries > len(self.words) // self._bucket_words * self._slots:
            larger = self._next_size()
            _copy(self.words, larger, self._no_keys)
            self.words = larger

    def _next_size(self) -> Ints:
        return aligned(self._sizes.pop() * self._bucket_words, np.int64, np.zeros)


@intrinsic
def _key_like(typing: Any, keys: Any, array: Any, index: Any) -> Any:
    """Reads a `Key`, as wide as those in `keys`, from the words that begin at `array[index]`."""
    is_wide = isinstance(keys.dtype, types.CharSeq)
    kind = types.UniTuple(types.int64, keys.dtype.count // 8 if is_wide else 1)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = context.make_array(array)(context, builder, arguments[1]).data
        place = builder.gep(first, [arguments[2]])
        return builder.load(builder.bitcast(place, context.get_value_type(kind).as_pointer()))

    return kind(keys, array, types.int64), emit


@inlined_no_alloc
def key_in(keys: Keys, index: int) -> Key:
    return _key_like(keys, keys, index)


@intrinsic
def scaled(typing: Any, fraction: Any, size: Any) -> Any:
    """Reads 64 bits as a fraction, and returns that fraction of `size`, rounded down."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(each, wide) for each in arguments))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return types.int64(types.int64, types.int64), emit


@inlined_no_alloc
def hashed(key: Key) -> int:
    mixed = 0
    for word in key:
        mixed = (mixed ^ word) * _GOLDEN
        mixed ^= mixed >> 32
    return mixed * _GOLDEN


@inlined_no_alloc
def _shape(key_words: int) -> tuple[int, int]:
    """Returns the words and the slots in a bucket."""
    words = _LINE_WORDS if key_words <= 2 else 2 * _LINE_WORDS
    return words, min(_MOST_SLOTS, (words - _FIRST_SLOT) // (1 + key_words))


@inlined_no_alloc
def _bucket_of(words: Ints, key: Key) -> int:
    size, _ = _shape(len(key))
    return scaled(hashed(key), len(words) // size) * size


@inlined_no_alloc
def _place(bucket: int, slot: int, key: Key) -> int:
    return bucket + _FIRST_SLOT + slot * (1 + len(key))


@inlined_no_alloc
def _holds(words: Ints, place: int, key: Key) -> bool:
    differences = 0
    for index in range(len(key)):
        differences |= load(words, place + 1 + index) ^ key[index]
    return differences == 0


@inlined_no_alloc
def _packed(lower: int, upper: int) -> int:
    """Makes one word of two bounds. Zero says nothing, so an empty slot needs no other mark."""
    return (MOST + lower) << 32 | MOST - upper


@inlined_no_alloc
def _unpacked(bounds: int) -> tuple[int, int]:
    return (bounds >> 32) - MOST, MOST - (bounds & 0xFFFFFFFF)


@inlined_no_alloc
def prefetch_bounds(words: Ints, key: Key) -> None:
    for line in range(0, _shape(len(key))[0], _LINE_WORDS):
        prefetch(words, _bucket_of(words, key) + line)


@inlined_no_alloc
def bounds_of(words: Ints, key: Key) -> tuple[int, int]:
    """Returns the least and the most that an unfinished position can score."""
    bucket = _bucket_of(words, key)
    version = load(words, bucket)
    for slot in range(_shape(len(key))[1]):
        place = _place(bucket, slot, key)
        if _holds(words, place, key):
            bounds = load(words, place)
            if version & 1 == 0 and load(words, bucket) == version:
                return _unpacked(bounds)
    return -MOST, MOST


@inlined_no_alloc
def record(words: Ints, key: Key, lower: int, upper: int, effort: int) -> None:
    """Narrows the key's bounds. A new key replaces the one that took the fewest nodes to find."""
    bucket = _bucket_of(words, key)
    version = load(words, bucket)
    if version & 1 or not compare_and_swap(words, bucket, version, version + 1):
        return
    efforts = load(words, bucket + _EFFORTS)
    chosen, least = 0, _MOST_EFFORT + 1
    for slot in range(_shape(len(key))[1]):
        spent = efforts >> 16 * slot & _MOST_EFFORT
        place = _place(bucket, slot, key)
        if _holds(words, place, key):
            known_lower, known_upper = _unpacked(load(words, place))
            lower, upper = max(lower, known_lower), min(upper, known_upper)
            chosen, effort = slot, effort + spent
            break
        if spent < least:
            chosen, least = slot, spent
    efforts &= ~(_MOST_EFFORT << 16 * chosen)
    place = _place(bucket, chosen, key)
    store(words, place, _packed(lower, upper))
    for index in range(len(key)):
        store(words, place + 1 + index, key[index])
    store(words, bucket + _EFFORTS, efforts | min(effort, _MOST_EFFORT) << 16 * chosen)
    store(words, bucket, version + 2)


@kernel
def look_up(words: Ints, keys: Keys, index: int) -> tuple[int, int]:
    """Lets Python call `bounds_of`."""
    return bounds_of(words, key_in(keys, index))


@kernel
def _copy(words: Ints, larger: Ints, keys: Keys) -> None:
    """Copies the entries, whose keys are as wide as `keys`."""
    key = _key_like(keys, words, 0)
    size, slots = _shape(len(key))
    for bucket in range(0, len(words), size):
        for slot in range(slots):
            place = _place(bucket, slot, key)
            if words[place]:
                lower, upper = _unpacked(words[place])
                effort = words[bucket + _EFFORTS] >> 16 * slot & _MOST_EFFORT
                record(larger, _key_like(keys, words, place + 1), lower, upper, effort)
