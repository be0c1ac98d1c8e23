"""Sorted arrays without duplicates, in NumPy alone, for code that must not load numba."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from solver.model.rows import Ints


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
