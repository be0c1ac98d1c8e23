"""The inner loop of the engine: one block takes the best of itself and another, permuted.

block[row, col] = max(block[row, col], source[row_map[row] ^ x_xor, col_map[col] ^ o_xor])
"""

from collections.abc import Callable
from typing import NamedTuple

from solver.compile.jit import inlined
from solver.engines.blocks.faces import MOST_FACES
from solver.engines.blocks.layouts import Bytes, Tier
from solver.engines.blocks.vectors import LANES, SHUFFLES, larger, load, shuffle, store, xor


class Link(NamedTuple):
    """Where the two blocks and the maps start. The column map follows `MOST_FACES` later."""

    block: int
    source: int
    row_map: int
    x_xor: int
    o_xor: int


Fold = Callable[[Tier, Bytes, Tier, Bytes, Bytes, Link], None]


@inlined
def fold_bytewise(
    tier: Tier, blocks: Bytes, source_tier: Tier, sources: Bytes, maps: Bytes, link: Link
) -> None:
    """For a CPU that has no byte shuffle."""
    col_map = maps[link.row_map + MOST_FACES :]
    for row in range(tier.rows):
        ours = blocks[link.block + row * tier.pitch :]
        theirs = sources[
            link.source + (maps[link.row_map + row] ^ link.x_xor) * source_tier.pitch :
        ]
        for col in range(tier.cols):
            ours[col] = max(ours[col], theirs[(col_map[col] ^ link.o_xor) & 255])


def fold_by_shuffles(lanes: int) -> Fold:
    """A fold for blocks whose rows are a multiple of `lanes` bytes."""

    @inlined
    def fold(
        tier: Tier, blocks: Bytes, source_tier: Tier, sources: Bytes, maps: Bytes, link: Link
    ) -> None:
        for col in range(0, tier.pitch, lanes):
            wanted = load(maps, link.row_map + MOST_FACES + col, lanes)
            # A shuffle sees one part of a row, and gives 0, which never wins, for the other parts.
            for part in range(0, source_tier.pitch, LANES):
                picks = xor(wanted, link.o_xor ^ part)
                for row in range(tier.rows):
                    ours = link.block + row * tier.pitch + col
                    theirs = (
                        maps[(link.row_map + row) & 0xFFFFFF] ^ link.x_xor
                    ) * source_tier.pitch
                    found = shuffle(load(sources, link.source + part + theirs, LANES), picks)
                    store(blocks, ours, larger(load(blocks, ours, lanes), found))

    return fold


_WIDEST = max(SHUFFLES, default=0)
_fold_narrow = fold_by_shuffles(LANES) if SHUFFLES else fold_bytewise
_fold_wide = fold_by_shuffles(_WIDEST) if _WIDEST > LANES else _fold_narrow


@inlined
def fold(
    tier: Tier, blocks: Bytes, source_tier: Tier, sources: Bytes, maps: Bytes, link: Link
) -> None:
    """The fastest fold that the CPU and the block's rows allow."""
    if tier.pitch >= _WIDEST:
        _fold_wide(tier, blocks, source_tier, sources, maps, link)
    else:
        _fold_narrow(tier, blocks, source_tier, sources, maps, link)
