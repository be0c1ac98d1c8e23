"""Sorted arrays without duplicates, in NumPy alone, for code that must not load numba."""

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
