"""Outcomes in a game of chance: exact chances, as whole shares of one large denominator."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from games.kit.errors import ResourceError
from games.kit.game import DRAW, LOSS, WIN, Value
from solver.model.rows import NO_REMOTENESS, NO_VALUE, Expansion, Ints, Places, Rows
from solver.runtime.jit import kernel

_WINS, _LOSSES, _IS_OVER = range(3)  # the columns of an outcome
_LOSS, _DRAW, _WIN = map(int, Value)


class ChanceFold:
    allows_loops = False

    def __init__(self, weights: Iterable[int]) -> None:
        self._weights = np.array(list(weights), np.int64)
        self._weights //= math.gcd(*self._weights)
        total = int(self._weights.sum())
        # Each throw divides by the total weight, so certainty is its highest power that fits.
        self._most_throws = next((n for n in range(63) if total ** (n + 2) >> 63), 62)
        self._certain = total**self._most_throws

    def outcomes(self, expansion: Expansion, places: Places, replies: Ints) -> Ints:
        outcomes = np.empty((len(expansion.endings), 3), np.int64)
        endings, ends, _ = expansion
        replies = replies.astype(np.int64, copy=False).reshape(-1, 3)
        if expansion.again is not None:  # such a move reads a copy that has the sides swapped
            places = np.where(expansion.again, places + len(replies), places)
            replies = np.concatenate([replies, replies.take([_LOSSES, _WINS, _IS_OVER], axis=1)])
        if not _average(endings, ends, places, replies, self._weights, self._certain, outcomes):
            raise ResourceError(
                "This game's exact chances need more than 63 bits, which is the limit: with these "
                f"throws they fit for games of up to {self._most_throws} turns. Try a shorter game."
            )
        return outcomes

    def rows(self, tier: int, keys: Ints, outcomes: Ints, sizes: Ints) -> Rows:
        wins, losses, is_over = outcomes.T
        certain = np.full_like(wins, self._certain)
        chances = np.stack([wins, certain - wins - losses, losses, certain], axis=1)
        forced = [chances[:, column] == certain for column in range(3)]
        values = np.select(forced, [WIN, DRAW, LOSS], NO_VALUE).astype(np.int8)
        remoteness = np.where(is_over, 0, NO_REMOTENESS).astype(np.int32)
        census = {
            (value, plies): count
            for value in (NO_VALUE, _LOSS, _DRAW, _WIN)
            for plies in (NO_REMOTENESS, 0)
            if (count := int(sizes[(values == value) & (remoteness == plies)].sum()))
        }
        chances //= np.gcd.reduce(chances, axis=1, keepdims=True)
        return Rows(tier, keys, values, remoteness, chances, census)


@kernel
def _average(
    endings: NDArray[np.int8],
    ends: Places,
    places: Places,
    replies: Ints,
    weights: Ints,
    certain: int,
    outcomes: Ints,
) -> bool:
    """Averages the best move over the throws. False if some chance is not a whole share."""
    first, total = 0, weights.sum()
    for parent in range(len(endings)):
        ending = endings[parent]
        wins, losses = total * certain * (ending == _WIN), total * certain * (ending == _LOSS)
        for throw in range(len(weights) if ending == 0 else 0):
            best = (-certain - 1, 0)  # the lead, P(win) - P(loss), and then P(win)
            end = ends[parent * len(weights) + throw]
            for place in places[first:end]:
                won, lost = replies[place, _LOSSES], replies[place, _WINS]
                if (won - lost, won) > best:
                    best = (won - lost, won)
            wins += weights[throw] * best[1]
            losses += weights[throw] * (best[1] - best[0])
            first = end
        if wins % total or losses % total:
            return False
        outcomes[parent, _WINS], outcomes[parent, _LOSSES] = wins // total, losses // total
        outcomes[parent, _IS_OVER] = ending != 0
    return True
