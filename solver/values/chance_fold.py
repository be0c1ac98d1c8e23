"""Outcomes in a game of chance: exact chances, as whole shares of one large denominator."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from games.kit.game import DRAW, LOSS, WIN
from solver.graph import MoveGraph, components_of
from solver.rows import NO_VALUE, Expansion, Ints, Places, Rows
from solver.runtime.jit import kernel
from solver.values.base import NotExactError, rows_without_plies

_WINS, _LOSSES, _IS_OVER = range(3)  # the columns of an outcome
_LOSS, _WIN = int(LOSS), int(WIN)


class ChanceFold:
    width = 3

    def __init__(self, weights: Iterable[int]) -> None:
        self._weights = np.array(list(weights), np.int64)
        self._weights //= math.gcd(*self._weights)
        total = int(self._weights.sum())
        # Each throw divides by the total weight, so certainty is its highest power that fits.
        self._certain = total ** next((n for n in range(63) if total ** (n + 2) >> 63), 62)

    def outcomes(self, expansion: Expansion, places: Places, replies: Ints) -> Ints:
        outcomes = np.empty((len(expansion.endings), 3), np.int64)
        endings, ends = expansion.endings, expansion.ends
        replies = replies.astype(np.int64, copy=False).reshape(-1, 3)
        starts = np.append(0, ends).astype(np.int64, copy=False)
        rows = np.arange(len(endings), dtype=np.int32)
        graph = MoveGraph(endings, starts, places, expansion.all_again())
        if not _average(graph, rows, replies, self._weights, self._certain, outcomes):
            raise NotExactError
        return outcomes

    def settle(self, graph: MoveGraph, outcomes: Ints, on_work: Callable[[], None]) -> None:
        """Fills in the outcomes of the graph's rows, which come before those that are solved."""
        rows, _, loops = components_of(graph)
        if loops.any() or not _average(
            graph, rows, outcomes, self._weights, self._certain, outcomes
        ):
            raise NotExactError

    def rows(self, tier: int, keys: Ints, outcomes: Ints, sizes: Ints) -> Rows:
        wins, losses, is_over = outcomes.T
        certain = np.full_like(wins, self._certain)
        chances = np.stack([wins, certain - wins - losses, losses, certain], axis=1)
        forced = [chances[:, column] == certain for column in range(3)]
        values = np.select(forced, [WIN, DRAW, LOSS], NO_VALUE)
        chances //= np.gcd.reduce(chances, axis=1, keepdims=True)
        return rows_without_plies(tier, keys, values, is_over, chances, sizes)


@kernel
def _average(
    graph: MoveGraph, rows: Places, replies: Ints, weights: Ints, certain: int, outcomes: Ints
) -> bool:
    """Averages the best move over the throws. False if some chance is not a whole share."""
    total = weights.sum()
    for parent in rows:
        ending = graph.endings[parent]
        wins, losses = total * certain * (ending == _WIN), total * certain * (ending == _LOSS)
        for throw in range(len(weights) if ending == 0 else 0):
            best = (-certain - 1, 0)  # the lead, P(win) - P(loss), and then P(win)
            group = parent * len(weights) + throw
            for move in range(graph.starts[group], graph.starts[group + 1]):
                child = np.uint32(graph.children[move])
                won, lost = replies[child, _LOSSES], replies[child, _WINS]
                if graph.again[move]:
                    won, lost = lost, won
                if (won - lost, won) > best:
                    best = (won - lost, won)
            wins += weights[throw] * best[1]
            losses += weights[throw] * (best[1] - best[0])
        if wins % total or losses % total:
            return False
        outcomes[parent, _WINS], outcomes[parent, _LOSSES] = wins // total, losses // total
        outcomes[parent, _IS_OVER] = ending != 0
    return True
