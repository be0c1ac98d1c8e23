"""The steps that the kernels for bits and for bytes share.

A *group* is as many blocks of one layer as a vector has lanes. It is held either block after
block, or *interleaved*: a vector for each element, with a lane for each block.
"""

import numpy as np

from solver.engines.filling.moves import Elements, Moves
from solver.engines.filling.vectors import lanes_of, load, merge, splat, store
from solver.model.rows import Ints
from solver.runtime.jit import inlined, inlined_no_alloc


@inlined_no_alloc
def fold_outer_moves(moves: Moves, table: Elements, block: int, best: Elements) -> None:
    """Sets `best` to the best that each of a block's positions can get in other blocks."""
    lanes, length = lanes_of(table), moves.block_length
    for at in range(0, length, lanes):
        store(best, at, splat(table, 0))
    first = block * length
    for mask in moves.outer:
        distance = mask >> moves.element_cells
        if distance & first:
            continue
        shift = mask - (distance << moves.element_cells)
        fits = load(moves.fits, (mask & (lanes << moves.element_cells) - 1) * lanes)
        vector_cells = distance & (length - lanes)
        at = 0
        while at < length:
            # This may run past the children's block, but only in lanes that the mask does not fit.
            children = load(table, first + distance + at)
            store(best, at, merge(load(best, at), children, shift, fits))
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
            store(table, blocks[lane] * length + at, load(group, lane * length + at))
