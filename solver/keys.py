"""Sorts, searches, groups and hashes arrays of keys, with NumPy alone.

A query uses these, so they must not load numba. `compiled_keys` has the quicker ones for a solve.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solver.rows import Bools, Ints


def distinct(keys: Ints) -> Ints:
    """Returns each key once, in ascending order. It is several times quicker than `np.unique`."""
    keys = np.sort(keys)
    return keys[first_occurrences(keys)]


def first_occurrences(ascending: Ints) -> Bools:
    """Marks each key that differs from the one before it."""
    is_first = np.ones(len(ascending), np.bool_)
    is_first[1:] = ascending[1:] != ascending[:-1]
    return is_first


def locate(ascending: Ints, wanted: Ints) -> tuple[Bools, Ints]:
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
