"""The masks, laid out for the kernels.

A table is an array of *elements*: bytes of one position, or words of 64. From the top, the bits
of an index, and so of a mask, are

    | block | element within the block | position within the element (words only) |
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.engines.vectors import CACHE_LINE
from solver.rows import Ints

Bytes = NDArray[np.uint8]
Elements = NDArray[Any]

WORD_CELLS = 6
WORD_POSITIONS = 1 << WORD_CELLS


class Moves(NamedTuple):
    element_cells: int
    block_length: int  # in elements
    #: The masks that lead to another block, and those that stay in one.
    outer: Ints
    inner: Ints
    #: Those that lead from a block's element `e` to another are `links[ends[e] : ends[e + 1]]`.
    links: NDArray[np.uint16]
    ends: Ints
    #: For each set of the cells that vary within a vector, a vector of the positions it fits.
    fits: Elements


def moves_on_bytes(masks: Sequence[int], block_cells: int) -> Moves:
    return _moves(masks, 0, block_cells, _disjoint(CACHE_LINE) * np.uint8(255))


def moves_on_words(masks: Sequence[int], block_cells: int) -> Moves:
    return _moves(masks, WORD_CELLS, block_cells, as_words(_disjoint(8 * CACHE_LINE)))


def as_words(flags: NDArray[np.bool_]) -> Ints:
    """Each 64 flags as a word, the first in the lowest bit."""
    return np.packbits(flags, bitorder="little").view("<i8").astype(np.int64)


def _disjoint(sets: int) -> NDArray[np.bool_]:
    each = np.arange(sets, dtype=np.uint16)
    return (each[:, None] & each == 0).ravel()


def _moves(masks: Sequence[int], element_cells: int, block_cells: int, fits: Elements) -> Moves:
    assert block_cells <= 16, "a link is a uint16"
    every = np.array(masks, np.int64)
    outer, inner = every[every >> block_cells > 0], every[every >> block_cells == 0]
    between = inner[inner >> element_cells > 0].astype(np.uint16)
    firsts = np.arange(0, 1 << block_cells, 1 << element_cells).astype(np.uint16)
    elements, fitting = np.nonzero(firsts[:, None] & between == 0)
    ends = elements.searchsorted(np.arange(len(firsts) + 1))
    return Moves(element_cells, len(firsts), outer, inner, between[fitting], ends, fits)
