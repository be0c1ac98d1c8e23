"""The steps that the kernels for bits and for bytes share.

A *group* is as many blocks of one layer as a vector has lanes. It is held either block after
block, or *interleaved*: a vector for each element, with a lane for each block.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from solver.engines.filling.moves import Elements, Moves
from solver.engines.vectors import CACHE_LINE, emit_larger, lanes_of, lanewise, load, splat, store
from solver.rows import Ints
from solver.runtime.jit import inlined, inlined_no_alloc


@intrinsic
def merge(typing: Any, best: Any, children: Any, shift: Any, fits: Any) -> Any:
    """Takes a move into account. `fits` has all bits set for a position that allows the move.

    Words hold a bit a position: `best | children >> shift & fits`.
    Bytes hold one position each, so there is no shift: `max(best, children & fits)`.
    """

    def operation(builder: Any, ours: Any, theirs: Any, distance: Any, allowed: Any) -> Any:
        if best.element == types.uint8:
            return emit_larger(builder, ours, builder.and_(theirs, allowed))
        return builder.or_(ours, builder.and_(builder.lshr(theirs, distance), allowed))

    return lanewise(operation, best, children, shift, fits)


@inlined_no_alloc
def fold_outer_moves(moves: Moves, table: Elements, block: int, best: Elements) -> None:
    """Sets `best` to the best that each of a block's positions can get in other blocks."""
    lanes, length = lanes_of(table), moves.block_length
    for at in range(0, length, lanes):
        store(best, at, splat(table, 0, CACHE_LINE))
    first = block * length
    for mask in moves.outer:
        distance = mask >> moves.element_cells
        if distance & first:
            continue
        shift = mask - (distance << moves.element_cells)
        fits = load(moves.fits, (mask & (lanes << moves.element_cells) - 1) * lanes, CACHE_LINE)
        vector_cells = distance & (length - lanes)
        at = 0
        while at < length:
            # This may run past the children's block, but only in lanes that the mask does not fit.
            children = load(table, first + distance + at, CACHE_LINE)
            store(best, at, merge(load(best, at, CACHE_LINE), children, shift, fits))
            at = (at | vector_cells) + lanes & ~vector_cells  # the next with those cells empty


@inlined
def interleave(group: Elements, spare: Elements) -> tuple[Elements, Elements]:
    """Returns the interleaved group, and the other array. Each riffle moves an index's top bit
    to the bottom, and is a loop that compiles to vector code.
    """
    half, riffled = len(group) // 2, 1
    while riffled < lanes_of(group):
        upper = group[half:]
        for at in range(half):
            spare[np.uint64(2 * at)], spare[np.uint64(2 * at + 1)] = group[at], upper[at]
        group, spare, riffled = spare, group, 2 * riffled
    return group, spare


@inlined_no_alloc
def put_back(group: Elements, spare: Elements, table: Elements, blocks: Ints) -> None:
    """Undoes `interleave`, and copies the blocks into the table."""
    lanes = lanes_of(group)
    half, riffled = len(group) // 2, 1
    while riffled < lanes:
        upper = spare[half:]
        for at in range(half):
            spare[at], upper[at] = group[np.uint64(2 * at)], group[np.uint64(2 * at + 1)]
        group, spare, riffled = spare, group, 2 * riffled
    length = len(group) // lanes
    for lane in range(len(blocks)):
        for at in range(0, length, lanes):
            store(table, blocks[lane] * length + at, load(group, lane * length + at, CACHE_LINE))
