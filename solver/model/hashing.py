"""Hashes whole arrays of numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def scrambled(numbers: NDArray[Any], salt: int = 0x9E3779B97F4A7C15) -> NDArray[np.uint64]:
    """SplitMix64. It is one to one, and different sets get different sums but for chance."""
    mixed: NDArray[np.uint64] = numbers.astype(np.uint64) + np.uint64(salt)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return mixed ^ mixed >> np.uint64(31)
