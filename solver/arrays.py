"""Sorted arrays without duplicates, in NumPy alone, for code that must not load numba."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solver.rows import Ints


def run_starts(ascending: Ints) -> NDArray[np.bool_]:
    """Which are the first of their value."""
    starts = np.ones(len(ascending), np.bool_)
    starts[1:] = ascending[1:] != ascending[:-1]
    return starts


def distinct(numbers: Ints) -> Ints:
    """As `np.unique`, which is several times slower where it hashes."""
    numbers = np.sort(numbers)
    return numbers[run_starts(numbers)]


def grouped(labels: Ints) -> Iterator[tuple[int, Ints]]:
    """Each label, ascending, with the indices that hold it."""
    order = np.argsort(labels, kind="stable")
    for where in np.split(order, np.flatnonzero(run_starts(labels[order])))[1:]:
        yield int(labels[where[0]]), where


# MERGED
# Hashes whole arrays of numbers.


def scrambled(numbers: NDArray[Any], salt: int = 0x9E3779B97F4A7C15) -> NDArray[np.uint64]:
    """SplitMix64. It is one to one, and different sets get different sums but for chance."""
    mixed: NDArray[np.uint64] = numbers.astype(np.uint64) + np.uint64(salt)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return mixed ^ mixed >> np.uint64(31)
