"""The table of one byte a position, which holds value and remoteness.

A *score* says how much the player who moved to a position likes it, so the best move is the one
to the highest score, and 0 is left to mean no move at all. For the player who is to move:

    1, 2, 3 ...        wins in 0, 1, 2 ...
    255, 254, 253 ...  loses in 0, 1, 2 ...
"""

import numpy as np
from numpy.typing import NDArray

from games.kit.game import LOSS, WIN, Value
from solver.engines.filling.folding import fold_outer_moves, interleave, put_back
from solver.engines.filling.moves import Bytes, Moves
from solver.engines.vectors import CACHE_LINE, lanes_of, larger, load, store, subtract, where_below
from solver.rows import Ints
from solver.runtime.jit import inlined_no_alloc, kernel

BLOCK_CELLS = 12
SCORES = 256

_WON, _LOST, _LEAST_LOSS = 1, 255, 128
_WIN, _LOSS = int(WIN), int(LOSS)


def final_score(value: Value) -> int:
    return _WON if value == WIN else _LOST


@kernel
def solve_scores(
    moves: Moves, stuck_score: int, table: Bytes, blocks: Ints, group: Bytes, spare: Bytes
) -> None:
    """Fills in some blocks of one layer. The layers above must be finished."""
    lanes = lanes_of(table)
    for first in range(0, len(blocks), lanes):
        some = blocks[first : first + lanes]
        for lane in range(len(some)):
            fold_outer_moves(moves, table, some[lane], group[lane * moves.block_length :])
        interleaved, other = interleave(group, spare)
        _settle(moves, stuck_score, interleaved)
        put_back(interleaved, other, table, some)


@inlined_no_alloc
def _settle(moves: Moves, stuck_score: int, group: Bytes) -> None:
    """Turns an interleaved group's best moves into scores, from the last position to the first."""
    lanes = lanes_of(group)
    for position in range(moves.block_length - 1, -1, -1):
        best = load(group, position * lanes, CACHE_LINE)
        for mask in moves.links[moves.ends[position] : moves.ends[position + 1]]:
            best = larger(best, load(group, (position | mask) * lanes, CACHE_LINE))
        # The other player's result, one ply further from the end.
        loss, win = subtract(_LOST + _WON - 1, best), subtract((_LOST + _WON + 1) % SCORES, best)
        score = where_below(best, _LEAST_LOSS, loss, win)
        store(group, position * lanes, where_below(best, 1, stuck_score, score))


@kernel
def _explain(scores: Bytes, values: NDArray[np.int8], remoteness: NDArray[np.int32]) -> None:
    for row in range(len(scores)):
        is_loss = scores[row] >= _LEAST_LOSS
        values[row] = _LOSS if is_loss else _WIN
        remoteness[row] = _LOST - scores[row] if is_loss else scores[row] - _WON


def outcomes(scores: Bytes) -> tuple[NDArray[np.int8], NDArray[np.int32]]:
    """The value and remoteness of each score."""
    values, remoteness = np.empty(len(scores), np.int8), np.empty(len(scores), np.int32)
    _explain(scores, values, remoteness)
    return values, remoteness
