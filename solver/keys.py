"""Arrays of keys of any width: making, sorting, searching and hashing them, with NumPy alone.

An array of *narrow* keys, which fit in 63 bits, is an array of int64. An array of *wide* keys holds
each as 8, 16, 24 or 32 big-endian bytes, which NumPy sorts and compares in the order of the
numbers. NumPy gives such a key back as bytes without its trailing zeros, so take keys out with
`as_ints`, and never with `tolist` or `int`.

A query uses these, so they must not load numba. `compiled_keys` has the quicker ones for a solve.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from solver.rows import Bools, Ints

Keys = NDArray[Any]
KeyType = np.dtype[Any]
T = TypeVar("T")

NARROW: KeyType = np.dtype(np.int64)
NARROW_BITS = 63


class TooWideError(Exception):
    """A state has more bits than the keys in use can hold. `widening` catches it."""

    def __init__(self, bits: int) -> None:
        super().__init__(bits)
        self.bits = bits


def widening(work: Callable[[KeyType], T], bits: int = 0) -> T:
    """Does the work on keys of at least so many bits, and again on wider ones if need be."""
    while True:
        try:
            return work(key_type(bits))
        except TooWideError as error:
            bits = error.bits


def widened(work: Callable[[Keys], T], keys: Keys) -> T:
    """Does the work on the keys as they are, and again on wider copies if need be."""
    return widening(lambda kind: work(converted(keys, kind)), bits_held(keys.dtype))


def key_type(bits: int) -> KeyType:
    """Returns the narrowest type of array that holds keys of so many bits."""
    return NARROW if bits <= NARROW_BITS else np.dtype(f"S{-(-bits // 64) * 8}")


def is_wide(kind: KeyType) -> bool:
    return kind.kind == "S"


def bits_held(kind: KeyType) -> int:
    return 8 * kind.itemsize if is_wide(kind) else NARROW_BITS


def as_keys(numbers: Sequence[int], kind: KeyType | None = None) -> Keys:
    """Returns the numbers as an array of keys, by default of the narrowest type that holds them."""
    bits = int(max(numbers, default=0)).bit_length()
    kind = key_type(bits) if kind is None else kind
    if bits > bits_held(kind):
        raise TooWideError(bits)
    if not is_wide(kind):
        return np.array(numbers, kind)
    return np.array([int(number).to_bytes(kind.itemsize) for number in numbers], kind)


def as_ints(keys: Keys) -> list[int]:
    if not is_wide(keys.dtype):
        return keys.tolist()
    return list(map(int.from_bytes, keys.view(f"V{keys.itemsize}").tolist()))


def as_numbers(keys: Keys) -> NDArray[Any]:
    """Returns an array that takes arithmetic. Wide keys become Python's ints, which are slow."""
    return np.array(as_ints(keys), object) if is_wide(keys.dtype) else keys


def int_at(keys: Keys, index: int | np.integer) -> int:
    return int.from_bytes(keys[[int(index)]].tobytes()) if is_wide(keys.dtype) else int(keys[index])


def fitting(keys: Keys, kind: KeyType) -> Bools:
    """Marks the keys that an array of another type can hold."""
    if bits_held(keys.dtype) <= bits_held(kind):
        return np.ones(len(keys), np.bool_)
    return keys < as_keys([1 << bits_held(kind)], keys.dtype)


def words_of(keys: Keys) -> NDArray[np.uint64]:
    """Returns a row of 64-bit words for each key, the highest first."""
    if not is_wide(keys.dtype):
        return keys.astype(np.uint64)[:, None]
    words = np.ascontiguousarray(keys).view(">u8")
    return words.reshape(len(keys), keys.itemsize // 8).astype(np.uint64)


def converted(keys: Keys, kind: KeyType) -> Keys:
    """Returns the same keys in another type of array. Raises TooWideError if one does not fit."""
    if keys.dtype == kind:
        return keys
    words, count = words_of(keys), kind.itemsize // 8
    lost, kept = words[:, :-count], words[:, -count:]
    if lost.any() or (not is_wide(kind) and (kept >> np.uint64(NARROW_BITS)).any()):
        raise TooWideError(max(as_ints(keys)).bit_length())
    if not is_wide(kind):
        return kept[:, 0].astype(kind)
    padded = np.zeros((len(keys), count), ">u8")
    padded[:, count - kept.shape[1] :] = kept
    return padded.view(kind)[:, 0]


def distinct(keys: Keys) -> Keys:
    """Returns each key once, in ascending order. It is several times quicker than `np.unique`."""
    keys = np.sort(keys)
    return keys[first_occurrences(keys)]


def first_occurrences(ascending: Keys) -> Bools:
    """Marks each key that differs from the one before it."""
    is_first = np.ones(len(ascending), np.bool_)
    is_first[1:] = ascending[1:] != ascending[:-1]
    return is_first


def locate(ascending: Keys, wanted: Keys) -> tuple[Bools, Ints]:
    """Returns whether each wanted key is among the ascending keys, and its place there.

    An absent key gets the place of a neighbour, so the places can index any array that is as long
    as `ascending`, unless that is empty.
    """
    if not len(ascending):
        return np.zeros(len(wanted), np.bool_), np.zeros(len(wanted), np.int64)
    places = ascending[:-1].searchsorted(wanted)
    return ascending[places] == wanted, places


def grouped(labels: Ints) -> Iterator[tuple[int, Ints]]:
    """Yields each label, in ascending order, with the indices that hold it."""
    order = np.argsort(labels, kind="stable")
    for where in np.split(order, np.flatnonzero(first_occurrences(labels[order])))[1:]:
        yield int(labels[where[0]]), where


def scrambled(keys: NDArray[Any], salt: int = 0x9E3779B97F4A7C15) -> NDArray[np.uint64]:
    """Hashes each key with SplitMix64, which never gives two keys the same hash."""
    mixed: NDArray[np.uint64] = keys.astype(np.uint64) + np.uint64(salt)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return mixed ^ mixed >> np.uint64(31)
