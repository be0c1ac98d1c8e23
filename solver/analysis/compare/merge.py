"""The inner loop of comparing large tables. It stands apart so that small ones need no numba."""

import numpy as np
from numpy.typing import NDArray

from solver.keys import Keys
from solver.runtime.jit import kernel
from solver.runtime.wide_numbers import key_at


@kernel
def merge(
    keys: Keys,
    values: NDArray[np.int8],
    sizes: NDArray[np.int64],
    other_keys: Keys,
    other_values: NDArray[np.int8],
    counts: NDArray[np.int64],
    mine: int,
    theirs: int,
) -> bool:
    """Adds each shared key's class size to `counts`, and returns whether any value differs.

    It begins at the row `mine` of `keys`, and at the row `theirs` of `other_keys`.
    """
    changed = False
    while mine < len(keys) and theirs < len(other_keys):
        key, other_key = key_at(keys, mine), key_at(other_keys, theirs)
        if key == other_key:
            counts[values[mine], other_values[theirs]] += sizes[mine]
            changed |= values[mine] != other_values[theirs]
            mine += 1
            theirs += 1
        elif key < other_key:
            mine += 1
        else:
            theirs += 1
    return changed
