"""The inner loop of the engine: a block takes the best of itself and another, permuted.

block[row, col] = max(block[row, col], source[row_map[row] ^ x_xor, col_map[col] ^ o_xor])
"""

from collections.abc import Callable
from typing import NamedTuple

from solver.engines.blocks.layouts import Bytes, Tier
from solver.engines.blocks.shuffles import LANES, SHUFFLES, shuffle
from solver.engines.vectors import larger, load, store, xor
from solver.runtime.jit import inlined_no_alloc


class Link(NamedTuple):
    """A half-move between two blocks. The first four are where each starts in its array."""

    block: int
    source: int
    row_map: int
    col_map: int
    x_xor: int
    o_xor: int


BlockFold = Callable[[Tier, Bytes, int, Bytes, Bytes, Link], None]


@inlined_no_alloc
def fold_bytewise(
    tier: Tier, blocks: Bytes, source_pitch: int, sources: Bytes, maps: Bytes, link: Link
) -> None:
    """For a CPU that has no byte shuffle."""
    row_map, col_map = maps[link.row_map :], maps[link.col_map :]
    for row in range(tier.rows):
        ours = blocks[link.block + row * tier.pitch :]
        theirs = sources[link.source + (row_map[row] ^ link.x_xor) * source_pitch :]
        for col in range(tier.cols):
            pick = (col_map[col] ^ link.o_xor) & 255  # never negative, as the mask tells numba
            ours[col] = max(ours[col], theirs[pick])


def fold_by_shuffles(lanes: int) -> BlockFold:
    """A fold for blocks whose rows are a multiple of `lanes` bytes."""

    @inlined_no_alloc
    def fold_rows(
        tier: Tier, blocks: Bytes, source_pitch: int, sources: Bytes, maps: Bytes, link: Link
    ) -> None:
        row_map = maps[link.row_map :]
        for col in range(0, tier.pitch, lanes):
            picks = xor(load(maps, link.col_map + col, lanes), link.o_xor)
            for row in range(tier.rows):
                ours = link.block + row * tier.pitch + col
                theirs = link.source + (row_map[row] ^ link.x_xor) * source_pitch
                best = load(blocks, ours, lanes)
                # A shuffle sees one part of a row. For the others it gives 0, which never wins.
                for part in range(0, source_pitch, LANES):
                    choices = load(sources, theirs + part, LANES)
                    best = larger(best, shuffle(choices, xor(picks, part)))
                store(blocks, ours, best)

    @inlined_no_alloc
    def fold(
        tier: Tier, blocks: Bytes, source_pitch: int, sources: Bytes, maps: Bytes, link: Link
    ) -> None:
        # With a constant pitch, the loop over parts unrolls and their picks stay in registers.
        if source_pitch == 16:
            fold_rows(tier, blocks, 16, sources, maps, link)
        elif source_pitch == 32:
            fold_rows(tier, blocks, 32, sources, maps, link)
        elif source_pitch == 64:
            fold_rows(tier, blocks, 64, sources, maps, link)
        else:
            fold_rows(tier, blocks, 128, sources, maps, link)

    return fold


_WIDEST = max(SHUFFLES, default=0)
_fold_narrow = fold_by_shuffles(LANES) if SHUFFLES else fold_bytewise
_fold_wide = fold_by_shuffles(_WIDEST) if _WIDEST > LANES else _fold_narrow


@inlined_no_alloc
def fold(
    tier: Tier, blocks: Bytes, source_pitch: int, sources: Bytes, maps: Bytes, link: Link
) -> None:
    """The fastest fold that the CPU and the block's rows allow."""
    if tier.pitch >= _WIDEST:
        _fold_wide(tier, blocks, source_pitch, sources, maps, link)
    else:
        _fold_narrow(tier, blocks, source_pitch, sources, maps, link)
