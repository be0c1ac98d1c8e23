"""What a position's row must hold, given the rows that its moves lead to.

This restates the definitions of value, remoteness, chances and margins, apart from the engines.
Rows that all follow from their moves are the one true solution, even in a game with loops: a win or
a loss counts down to an ending, so no cycle can prop itself up.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from games.kit.game import DRAW, LOSS, WIN
from solver.rows import NO_REMOTENESS, NO_VALUE, Expansion, Ints, Rows

_NEVER = np.iinfo(np.int32).max
_CHANCE_COLUMNS = WIN, DRAW, LOSS

#: Values, remoteness and details. The last are the chances and their denominator, or the margin.
Results = tuple[NDArray[Any], NDArray[Any], NDArray[Any] | None]


def deduce(moves: Expansion, counts: Ints, children: Rows, weights: Sequence[int]) -> Results:
    """`counts` has a column for each throw. Each position's children adjoin."""
    if moves.again is not None:
        children = _as_if_turns_alternate(children, moves.again, bool(weights))
    if moves.points is not None:
        return _by_margin(moves, counts[:, 0], children)
    if weights:
        return _by_chance(moves.endings, counts, children, weights)
    return _by_value(moves.endings, counts[:, 0], children)


def _as_if_turns_alternate(children: Rows, again: NDArray[np.bool_], by_chance: bool) -> Rows:
    """Each child for the opponent of the move's maker, who after an extra turn is not to move."""
    values = np.where(again, WIN + LOSS - children.values, children.values)
    details = children.details
    if details is not None:
        swapped = details[:, [2, 1, 0, 3]] if by_chance else -details
        details = np.where(again[:, None], swapped, details)
    return Rows(children.tier, children.keys, values, children.remoteness, details)


def _by_margin(moves: Expansion, counts: Ints, children: Rows) -> Results:
    assert moves.points is not None and moves.ending_points is not None
    assert children.details is not None
    margins, playing = moves.ending_points.copy(), counts > 0
    if playing.any():
        firsts = (np.cumsum(counts) - counts)[playing]
        margins[playing] = np.maximum.reduceat(moves.points - children.details[:, 0], firsts)
    values = np.select([margins > 0, margins < 0], [WIN, LOSS], DRAW)
    return values, np.where(playing, NO_REMOTENESS, 0), margins[:, None]


def _by_value(endings: NDArray[np.int8], counts: Ints, children: Rows) -> Results:
    values, remoteness = endings.copy(), np.zeros(len(endings), np.int64)
    playing = counts > 0
    if not playing.any():
        return values, remoteness, None
    counts = counts[playing]
    firsts = np.cumsum(counts) - counts
    for_mover = WIN + LOSS - children.values
    best = np.maximum.reduceat(for_mover, firsts)
    keeps_value = for_mover == np.repeat(best, counts)
    ends = keeps_value & (children.remoteness != NO_REMOTENESS)
    soonest = np.minimum.reduceat(np.where(ends, children.remoteness, _NEVER), firsts)
    latest = np.maximum.reduceat(children.remoteness, firsts)
    plies = np.where(best == LOSS, latest, soonest).astype(np.int64)
    values[playing] = best
    remoteness[playing] = np.where(plies == _NEVER, NO_REMOTENESS, plies + 1)
    return values, remoteness, None


def _by_chance(
    endings: NDArray[np.int8], counts: Ints, children: Rows, weights: Sequence[int]
) -> Results:
    assert children.details is not None
    playing = endings == 0
    common = math.lcm(*np.unique(children.details[:, 3]).tolist())
    whole = common * sum(weights)
    exact: Any = np.int64 if whole < 1 << 62 else object
    chances = np.full((len(endings), 4), whole, exact)
    for column, value in enumerate(_CHANCE_COLUMNS):
        chances[endings != value, column] = 0
    if playing.any():
        offered = counts[playing].ravel()
        firsts = np.cumsum(offered) - offered
        scaled = children.details.astype(exact)
        wins, losses = (scaled[:, theirs] * (common // scaled[:, 3]) for theirs in (2, 0))
        lead = np.maximum.reduceat(wins - losses, firsts)
        is_best = wins - losses == np.repeat(lead, offered)
        win = np.maximum.reduceat(np.where(is_best, wins, 0), firsts)
        for column, share in enumerate((win, common - 2 * win + lead, win - lead)):
            chances[playing, column] = share.reshape(-1, len(weights)) @ np.array(weights, exact)
    values = np.full(len(endings), NO_VALUE, np.int8)
    for column, value in enumerate(_CHANCE_COLUMNS):
        values[chances[:, column] == whole] = value
    lowest = chances // np.gcd.reduce(chances, axis=1)[:, None]
    return values, np.where(playing, NO_REMOTENESS, 0), lowest
