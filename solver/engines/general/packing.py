"""Ascending keys, packed into about two bytes each, in blocks that can be read alone.

A block is 64-bit words: its count of keys; a 16-bit gap for each key, padded to a whole word; and
in full, each key whose gap is 0, which marks the block's first key and any gap that is too wide.
"""

import numpy as np
from numpy.typing import NDArray

from solver.rows import Ints
from solver.runtime.jit import inlined, kernel

BLOCK = 4096
FIRST_KEY = 0  # a directory's columns are a block's first key and word, and the checksum before it
_WIDEST_GAP = 0xFFFF
_MIXER = 0x2545F4914F6CDD1D


def pack(keys: Ints) -> tuple[Ints, Ints]:
    """The words, and a directory with a row for each block and one for the end."""
    blocks = -(-len(keys) // BLOCK)
    words = np.empty(len(keys) + len(keys) // 4 + 2 * blocks + 1, np.int64)
    directory = np.empty((blocks + 1, 3), np.int64)
    return words[: _pack(keys, words, words.view(np.uint16), directory)], directory


def unpack(words: Ints, low: int, high: int, keys: Ints) -> int:
    """Writes the blocks' keys from `low` to `high`, both included, and returns their count."""
    return _unpack(words, words.view(np.uint16), low, high, keys)


@kernel
def checksum(words: Ints) -> int:
    """A sum, so that the checksum of a run of blocks is a difference of two running totals."""
    return _checksum(words)


@inlined
def _checksum(words: Ints) -> int:
    total = 0
    for i in range(len(words)):
        total += (words[i] ^ words[i] >> 29 & 0x7FFFFFFFF) * _MIXER + 1
    return total


@kernel
def _pack(keys: Ints, words: Ints, halves: NDArray[np.uint16], directory: Ints) -> int:
    end = total = 0
    for block in range(len(directory) - 1):
        some = keys[block * BLOCK : (block + 1) * BLOCK]
        directory[block, 0], directory[block, 1], directory[block, 2] = some[0], end, total
        first, gaps = end, halves[4 * (end + 1) :]
        words[first] = len(some)
        end += 1 + (len(some) + 3) // 4
        words[end - 1] = 0
        previous = some[0]
        for i in range(len(some)):
            gap = some[i] - previous
            gaps[i] = gap = gap if gap <= _WIDEST_GAP else 0
            words[end] = previous = some[i]
            end += gap == 0
        total += _checksum(words[first:end])
    directory[-1, 0], directory[-1, 1], directory[-1, 2] = keys[-1], end, total
    return end


@kernel
def _unpack(words: Ints, halves: NDArray[np.uint16], low: int, high: int, keys: Ints) -> int:
    at = kept = key = 0
    while at < len(words):
        count, gaps = words[at], halves[4 * (at + 1) :]
        at += 1 + (count + 3) // 4
        for i in range(count):
            in_full = words[min(at, len(words) - 1)]
            key = key + gaps[i] if gaps[i] else in_full
            at += gaps[i] == 0
            keys[kept] = key
            kept += (low <= key) & (key <= high)
    return kept
