"""The inner loops of packing.py, compiled for long pages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from solver.runtime.jit import inlined_no_alloc, kernel

Bytes = NDArray[np.uint8]

_MINIBLOCK = 32  # as in packing.py; numba's cache would miss an edit to an imported constant


@kernel
def bounds(integers: NDArray[Any]) -> tuple[int, int]:
    least = most = integers[0]
    for i in range(len(integers)):
        least, most = min(least, integers[i]), max(most, integers[i])
    return least, most


@kernel
def pack_deltas(numbers: NDArray[np.int64], widths: Bytes, packed: Bytes) -> int:
    """Fills in each miniblock's width and its deltas. Returns the bytes that the deltas take."""
    return _pack_miniblocks(numbers, widths, packed)


@inlined_no_alloc
def _pack_miniblocks(numbers: NDArray[np.int64], widths: Bytes, packed: Bytes) -> int:
    size = 0
    for miniblock in range(len(widths)):
        run = numbers[miniblock * _MINIBLOCK :][: _MINIBLOCK + 1]
        bits = width = 0
        for i in range(len(run) - 1):
            bits |= run[i + 1] - run[i] - 1
        while width < 8 and bits >> 8 * width:
            width += 1
        widths[miniblock] = 8 * width
        for i in range(_MINIBLOCK if width else 0):
            gap = run[i + 1] - run[i] - 1 if i + 1 < len(run) else 0
            for byte in range(8):  # one store, of which the next overwrites all but `width` bytes
                packed[np.uint64(size + byte)] = gap >> 8 * byte
            size += width
    return size


@kernel
def pack_indices(numbers: NDArray[np.int8], least: int, width: int, packed: Bytes) -> None:
    """Packs each number less `least`, lowest first, at a width of 1, 2 or 4 bits."""
    if width == 1:
        _pack_words(numbers.view(np.uint64), least, 1, packed)
    elif width == 2:
        _pack_words(numbers.view(np.uint32), least, 2, packed)
    else:
        _pack_words(numbers.view(np.uint16), least, 4, packed)


@inlined_no_alloc
def _pack_words(words: NDArray[Any], least: int, width: int, packed: Bytes) -> None:
    """A word of numbers makes a byte. With that and a constant width, the loop is vectorised."""
    for at in range(len(packed)):
        byte = np.int64(0)
        for i in range(8 // width):
            byte += (np.int64(words[at]) >> 8 * i) - least << i * width
        packed[at] = byte  # which drops the higher numbers that each shift left in
