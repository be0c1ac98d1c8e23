"""Outcomes in a scored game. An *outcome* is `margin << 1 | is_over`, which mostly fits a byte."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from games.kit.errors import POINTS, RulesError
from games.kit.game import DRAW
from solver.rows import Expansion, Ints, Places, Rows
from solver.runtime.jit import inlined, kernel
from solver.values.base import rows_without_plies

NO_MOVE = -2 * POINTS - 1  # below the margin of any move


class MarginFold:
    def outcomes(self, expansion: Expansion, places: Places, replies: NDArray[Any]) -> NDArray[Any]:
        return outcomes_of(best_margins(expansion, places, replies), expansion.endings != 0)

    def rows(self, tier: int, keys: Ints, outcomes: NDArray[Any], sizes: Ints) -> Rows:
        margins = outcomes.astype(np.int64) >> 1
        values = int(DRAW) + np.sign(margins)
        return rows_without_plies(tier, keys, values, outcomes & 1, margins[:, None], sizes)


def best_margins(
    expansion: Expansion, places: Places, replies: NDArray[Any], unanswered: int = 0
) -> Ints:
    """Of each parent's ending, or best move. The replies begin after `unanswered` places."""
    assert expansion.ending_points is not None and expansion.points is not None
    margins = np.where(expansion.endings, expansion.ending_points, NO_MOVE)
    moves = expansion.ends, expansion.all_again(), expansion.points, places
    _take_best(*moves, unanswered, (replies >> 1).astype(np.int32), margins)
    return margins


def outcomes_of(margins: NDArray[Any], is_over: NDArray[Any]) -> NDArray[Any]:
    """In the narrowest type that holds them."""
    if (widest := max(-int(margins.min()), int(margins.max()))) > POINTS:
        raise RulesError(f"A margin passes {POINTS:,} points, which is the limit.")
    return (margins << 1 | is_over).astype(np.min_scalar_type(-2 * widest - 2))


@inlined
def one_move_before(margin: int, again: bool, points: int) -> int:
    return points + (margin if again else -margin)


@inlined
def outcome_before(outcome: int, label: int) -> int:
    """That of a move with the label `points << 1 | again`. Past the limit, it stays in 32 bits."""
    margin = one_move_before(outcome >> 1, label & 1 == 1, label >> 1)
    return max(-POINTS - 1, min(margin, POINTS + 1)) << 1


@kernel
def _take_best(
    ends: Places,
    again: NDArray[np.bool_],
    points: Ints,
    places: Places,
    unanswered: int,
    children: NDArray[np.int32],
    margins: Ints,
) -> None:
    first = 0
    for parent in range(len(ends)):
        best = margins[parent]
        for move in range(first, ends[parent]):
            if places[move] >= unanswered:
                child = children[np.uint32(places[move] - unanswered)]
                best = max(best, one_move_before(child, again[move], points[move]))
        margins[parent], first = best, ends[parent]
