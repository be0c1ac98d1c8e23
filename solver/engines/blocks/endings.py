"""Finished positions, and the *score*: the byte that holds a value and a remoteness.

A score is `LEVEL` for a draw, more for a win and less for a loss, and further from `LEVEL` the
fewer tiles the game ends with. So the best move has the highest score, and it passes up unchanged.
A solved block holds scores for the player who has just moved.
"""

import numpy as np

from games.kit.game import DRAW, LOSS, WIN, Value
from solver.engines.blocks.faces import MOST_FACES
from solver.engines.blocks.layouts import MOST_CELLS, BoardTables, Bytes, Tier, layout_at, squeeze
from solver.engines.blocks.shuffles import LANES
from solver.engines.vectors import load, splat, store, where_below
from solver.runtime.jit import inlined_no_alloc, kernel

_LONGEST = MOST_CELLS + 1
LEVEL = _LONGEST + 1
SCORES = 2 * LEVEL


def score_of(ending: Value, tiles: int) -> int:
    """The score of a position that has ended so for the player to move."""
    return LEVEL + (DRAW - ending) * (_LONGEST - tiles)


@inlined_no_alloc
def meaning(score: int, tiles: int, cells: int) -> tuple[int, int]:
    """The value for the player to move, and the remoteness. Only a full board is drawn."""
    if score == LEVEL:
        return DRAW.value, cells - tiles
    if score > LEVEL:
        return LOSS.value, _LONGEST - (score - LEVEL) - tiles
    return WIN.value, _LONGEST - (LEVEL - score) - tiles


@kernel
def mark_lines(
    board: BoardTables, tier: Tier, blocks: Bytes, movers: int, others: int, start: int, end: int
) -> None:
    """Writes `movers` where the mover's line ends the game, or else `others` for the other's."""
    has_line = np.empty(MOST_FACES, np.uint8)
    for index in range(start, end):
        crosses, noughts = layout_at(board, tier, index)
        locked = ~board.beside[(1 << board.cells) - 1 ^ crosses ^ noughts]
        block = index * tier.area
        for is_mover in range(2):
            is_x = is_mover != tier.tiles % 2
            tiles = crosses if is_x else noughts
            counted = tiles if is_mover and not board.locked_only else tiles & locked
            if not board.holds_line[counted]:
                continue
            _find_lines(has_line, tier.rows if is_x else tier.cols, board, tiles, counted)
            mark = movers if is_mover else others
            for col in range(0, tier.pitch, LANES):
                by_col = load(has_line, col, LANES)
                for row in range(tier.rows):
                    ended = splat(blocks, has_line[row], LANES) if is_x else by_col
                    at = block + row * tier.pitch + col
                    store(blocks, at, where_below(ended, 1, load(blocks, at, LANES), mark))


@inlined_no_alloc
def _find_lines(has_line: Bytes, faces: int, board: BoardTables, tiles: int, counted: int) -> None:
    """Flags the faces of `tiles` that show a line among those `counted`."""
    has_line[:] = 0
    for line in board.lines:
        if line & counted == line:
            members = squeeze(board, line, tiles)
            for each in range(faces):
                has_line[each] |= (each & members == 0) | (each & members == members)
