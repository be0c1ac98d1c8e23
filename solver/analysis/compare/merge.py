"""The inner loop of comparing large tables. It stands apart so that small ones need no numba."""

import numpy as np
from numpy.typing import NDArray

from solver.runtime.jit import kernel


@kernel
def merge(
    keys: NDArray[np.int64],
    values: NDArray[np.int8],
    sizes: NDArray[np.int64],
    other_keys: NDArray[np.int64],
    other_values: NDArray[np.int8],
    counts: NDArray[np.int64],
) -> bool:
    """Adds each shared key's class size to `counts`, and returns whether any value differs."""
    mine = np.searchsorted(keys, other_keys[0])
    theirs = np.searchsorted(other_keys, keys[0])
    changed = False
    while mine < len(keys) and theirs < len(other_keys):
        if keys[mine] == other_keys[theirs]:
            counts[values[mine], other_values[theirs]] += sizes[mine]
            changed |= values[mine] != other_values[theirs]
            mine += 1
            theirs += 1
        elif keys[mine] < other_keys[theirs]:
            mine += 1
        else:
            theirs += 1
    return changed
