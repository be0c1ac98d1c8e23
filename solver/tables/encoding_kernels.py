"""The inner loops of encodings.py, compiled for long pages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from solver.rows import Ints
from solver.runtime.jit import inlined_no_alloc, kernel

Bytes = NDArray[np.uint8]

_MINIBLOCK = 32  # as in encodings.py, which imports this module


@kernel
def pack_deltas(numbers: Ints, widths: Bytes, packed: Bytes) -> int:
    """Fills in each miniblock's width and its deltas. Returns the bytes that the deltas take."""
    return _pack_miniblocks(numbers, widths, packed)


@inlined_no_alloc
def _pack_miniblocks(numbers: Ints, widths: Bytes, packed: Bytes) -> int:
    size = 0
    for miniblock in range(len(widths)):
        run = numbers[miniblock * _MINIBLOCK :][: _MINIBLOCK + 1]
        bits = 0
        for i in range(len(run) - 1):
            bits |= run[i + 1] - run[i] - 1
        width = _bytes_needed(bits)
        widths[miniblock] = 8 * width
        if not width:
            continue
        for i in range(_MINIBLOCK):
            gap = run[i + 1] - run[i] - 1 if i + 1 < len(run) else 0
            for byte in range(8):  # one store, of which the next overwrites all but `width` bytes
                packed[np.uint64(size + byte)] = gap >> 8 * byte
            size += width
    return size


@kernel
def pack_runs(
    starts: Ints, offsets: Ints, rows: int, widths: Bytes, packed: Bytes, cuts: Ints
) -> None:
    """Does `pack_deltas` for pages of `KeyRuns`. Each has a row of `widths` and ends at a cut."""
    run, size = 1, 0
    for page in range(len(widths)):
        # Only a run's first key has a gap before it, and a page's first key has no delta.
        first, end = page * rows + 1, (page + 1) * rows
        run += run < len(starts) and starts[run] < first
        while run < len(starts) and starts[run] < end:
            miniblock = (starts[run] - first) // _MINIBLOCK
            low = first + miniblock * _MINIBLOCK
            since, bits = run, 0
            while run < len(starts) and starts[run] < min(low + _MINIBLOCK, end):
                bits |= offsets[run] - offsets[run - 1]
                run += 1
            width = _bytes_needed(bits)
            widths[page, miniblock] = 8 * width
            for at in range(size, size + _MINIBLOCK * width):
                packed[np.uint64(at)] = 0
            for each in range(since, run):
                gap, at = offsets[each] - offsets[each - 1], size + (starts[each] - low) * width
                for byte in range(width):
                    packed[np.uint64(at + byte)] = gap >> 8 * byte
            size += _MINIBLOCK * width
        cuts[page + 1] = size


@inlined_no_alloc
def _bytes_needed(bits: int) -> int:
    width = 0
    while width < 8 and bits >> 8 * width:
        width += 1
    return width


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
    """Packs each word of numbers into a byte. With a constant width, the loop is vectorised."""
    for at in range(len(packed)):
        byte = np.int64(0)
        for i in range(8 // width):
            byte += (np.int64(words[at]) >> 8 * i) - least << i * width
        packed[at] = byte  # storing one byte drops the higher bits
