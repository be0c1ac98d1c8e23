"""Outcomes in a game with no chance: a value and a remoteness.

An *outcome* is `(remoteness + 1) << 2 | value`, which mostly fits a byte. A *score* orders
outcomes by how much the mover wants them, so that the best move is a plain maximum:

    quick loss < slow loss < endless draw = 0 < slow draw < quick draw < slow win < quick win
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from games.kit.game import Value
from solver.rows import Expansion, Ints, Places, Rows
from solver.runtime.jit import inlined, kernel

Scores = NDArray[np.int32]

_LOSS, _DRAW, _WIN = map(int, Value)
_WON = 1 << 30  # the score of a win in 0
_DRAWN = 1 << 29
_DECISIVE = 3 << 28  # scores beyond this, either way, are wins and losses
NO_MOVE = -_WON  # below the score of any move
WIN_IN_ONE = _WON - 1  # no move scores more


class RemotenessFold:
    def outcomes(self, expansion: Expansion, places: Places, replies: NDArray[Any]) -> NDArray[Any]:
        return outcomes_of(best_scores(expansion, places, move_scores(replies)))

    def rows(self, tier: int, keys: Ints, outcomes: NDArray[Any], sizes: Ints) -> Rows:
        values = (outcomes & 3).astype(np.int8)
        remoteness = (outcomes >> 2).astype(f"i{outcomes.itemsize}") - 1
        least = int(outcomes.min())
        counts = np.zeros(int(outcomes.max()) - least + 1, np.int64)
        _tally(outcomes, least, sizes, counts)
        census = {
            ((least + offset) & 3, (least + offset >> 2) - 1): int(counts[offset])
            for offset in counts.nonzero()[0].tolist()
        }
        return Rows(tier, keys, values, remoteness, census=census)


def move_scores(outcomes: NDArray[Any]) -> Scores:
    """What it is worth to move to a position with each outcome. NO_MOVE for 0, not yet known."""
    scores = outcomes.astype(np.int32)
    _to_move_scores(scores)
    return scores


def ending_outcomes(endings: NDArray[np.int8]) -> NDArray[np.int8]:
    """The outcome of each finished position, and 0 where play goes on."""
    return endings | (endings != 0) * np.int8(1 << 2)


def best_scores(expansion: Expansion, places: Places, moves: Scores) -> Scores:
    if expansion.again is not None:  # such a move reads a copy that has the sides swapped
        places = np.where(expansion.again, places + len(moves), places)
        is_decided = (abs(moves) > _DECISIVE) & (moves != NO_MOVE)
        moves = np.concatenate([moves, np.where(is_decided, -moves, moves)])
    scores = np.empty(len(expansion.endings), np.int32)
    _take_best(expansion.endings, expansion.ends, places, moves, scores)
    return scores


def outcomes_of(scores: Scores) -> NDArray[Any]:
    """Overwrites the scores. The result has the narrowest type that holds it."""
    return scores.astype(np.min_scalar_type(_to_outcomes(scores)))


@inlined
def one_ply_before(score: int) -> int:
    """The score of a move that leaves the opponent with `score`."""
    from_win_or_loss = -score + (1 if score > 0 else -1)
    return from_win_or_loss if abs(score) > _DECISIVE else max(score - 1, 0)


@inlined
def as_extra_turn(score: int) -> int:
    """The score of a move, had it left its own maker to move."""
    return score if is_draw(score) else -score


@inlined
def is_draw(score: int) -> bool:
    return abs(score) < _DECISIVE


@inlined
def _score(value: int, remoteness: int) -> int:
    draw = _DRAWN - remoteness if remoteness >= 0 else 0
    return draw if value == _DRAW else (value - _DRAW) * (_WON - remoteness)


@kernel
def _to_move_scores(outcomes: Scores) -> None:
    for i in range(len(outcomes)):
        score = one_ply_before(_score(outcomes[i] & 3, (outcomes[i] >> 2) - 1))
        outcomes[i] = score if outcomes[i] else NO_MOVE


@kernel
def _take_best(
    endings: NDArray[np.int8], ends: Places, places: Places, moves: Scores, scores: Scores
) -> None:
    first = 0
    for parent in range(len(endings)):
        best = NO_MOVE
        for edge in range(np.uint32(first), np.uint32(ends[parent])):
            best = max(best, moves[np.uint32(places[edge])])
        scores[parent] = _score(endings[parent], 0) if endings[parent] else best
        first = ends[parent]


@kernel
def _to_outcomes(scores: Scores) -> int:
    greatest = 0
    for i in range(len(scores)):
        score = scores[i]
        drawn = (_DRAWN - score + 1 if score else 0) << 2 | _DRAW
        decided = _WON - abs(score) + 1 << 2 | (_WIN if score > 0 else _LOSS)
        scores[i] = drawn if is_draw(score) else decided
        greatest = max(greatest, scores[i])
    return greatest


@kernel
def _tally(outcomes: NDArray[Any], least: int, sizes: Ints, counts: Ints) -> None:
    for i in range(len(outcomes)):
        counts[np.uint32(outcomes[i] - least)] += sizes[i]
