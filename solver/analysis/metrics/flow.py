"""Follows every move: chances and counts of games flow from the start, through the tiers.

A row holds the total for its whole class, since symmetric positions have moves into the same
classes. `mass[row, side, lead]` is the chance of arriving there with the first player (side 0) or
the second to move, and with the first player that far ahead of the middle column.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from games.kit.game import DRAW
from solver.analysis.graph import Graph, Links, parents_first
from solver.analysis.metrics.random_play import (
    DRAWS,
    ENDLESS,
    KEPT,
    OFFERED,
    PLIES,
    RISKED,
    Floats,
    Totals,
    odds_of_throws,
    worth_of,
)
from solver.rows import Ints, Places
from solver.rules.plain import Rules
from solver.runtime.jit import inlined, kernel
from solver.runtime.progress import Progress, Stage
from solver.tables.stored import StoredTable

_DRAW = int(DRAW)
_LIMB_BITS = 32  # a count is a row of limbs, which leaves room to add many before carrying
_MOST_LIMBS = 400  # Python refuses to print, or to read as JSON, a number much longer
_NEGLIGIBLE = 1e-16
_WORK_OF_A_CALL = 5000  # without which a tiny loop that is hard to leave would go on for hours


class OverBudgetError(Exception):
    """The work, or the arrays, outgrew what was allowed."""


class Flow:
    def __init__(self, table: StoredTable, rules: Rules, work: int, spare_bytes: int) -> None:
        game, self._work, self._spare_bytes = table.game, work, spare_bytes
        keys, self._worth, done = np.empty(len(table), np.int64), np.empty(len(table)), 0
        for rows in table.chunks():
            here = slice(done, done := done + len(rows.keys))
            keys[here], self._worth[here] = rows.keys, worth_of(game, rows)
        self._graph, self._odds = Graph(keys, table.tiers, rules), odds_of_throws(game)
        start = self._graph.rows_of(rules.canonical(np.array([game.start()], np.int64)))
        self._mass, self._totals = np.zeros((len(keys), 2, 1)), np.zeros(len(Totals._fields))
        counts = np.zeros((len(keys) + 1, 2), np.int64)  # the last row is for finished games
        self._mass[start, 0, 0] = counts[start, 0] = 1
        self._counts: Ints | None = counts

    def run(self, progress: Progress) -> tuple[Totals, int | None]:
        """The totals, and the number of games if it is finite and not too long to hold."""
        for links in self._graph.tiers(Stage("Following every move", len(self._worth), progress)):
            if len(order := parents_first(links)) == len(links.endings):
                self._push(links, order)
                self._count(links, order)
            else:
                self._counts = None
                self._drain(links)
        totals = Totals(*self._totals.tolist())
        if self._counts is None:
            return totals, None
        return totals, sum(n << _LIMB_BITS * i for i, n in enumerate(self._counts[-1].tolist()))

    def _push(self, links: Links, order: Places) -> None:
        while True:
            self._spend(len(links.children) * self._mass.shape[2])
            order = order[_push(links, order, self._odds, self._worth, self._mass, self._totals) :]
            if not len(order):
                return
            more = self._mass.shape[2] // 2 + 2
            self._mass = self._widened(self._mass, more, more)

    def _count(self, links: Links, order: Places) -> None:
        while self._counts is not None and len(order := order[_add(links, order, self._counts) :]):
            try:
                limbs = self._counts.shape[1]
                self._counts = self._widened(self._counts, 0, 1 + limbs // 4, _MOST_LIMBS)
            except OverBudgetError:
                self._counts = None

    def _drain(self, links: Links) -> None:
        """Goes round a tier's loops until all that can leave has left. The rest never ends."""
        can_leave = links.endings != 0
        while _spread_exits(links, can_leave):
            self._spend(len(links.children))
        mass = self._mass[links.first : links.first + len(can_leave)]
        order = np.flatnonzero(can_leave).astype(np.int32)
        while mass[order].sum() > _NEGLIGIBLE:
            self._push(links, order)
        self._totals[[DRAWS, ENDLESS]] += mass[~can_leave].sum()

    def _spend(self, work: int) -> None:
        self._work -= work + _WORK_OF_A_CALL
        if self._work < 0:
            raise OverBudgetError

    def _widened(
        self, array: NDArray[Any], before: int, after: int, widest: float = np.inf
    ) -> NDArray[Any]:
        growth = array.nbytes // array.shape[-1] * (before + after)
        if array.nbytes + growth > self._spare_bytes or array.shape[-1] + after > widest:
            raise OverBudgetError
        self._spare_bytes -= growth
        return np.pad(array, [(0, 0)] * (array.ndim - 1) + [(before, after)])


@kernel
def _push(
    links: Links, order: Places, odds: Floats, worth: Floats, mass: Floats, totals: Floats
) -> int:
    """Passes on each row's mass. Returns how many it did before a lead would not fit."""
    width, throws = mass.shape[2], len(odds)
    for done in range(len(order)):
        row = order[done]
        reach = 0
        for points in links.points[links.starts[row * throws] : links.starts[(row + 1) * throws]]:
            reach = max(reach, abs(points))
        for edge in range(min(reach, width)):
            for side in range(2):
                if mass[links.first + row, side, edge] + mass[links.first + row, side, ~edge] > 0:
                    return done
        for side in range(2):
            for lead in range(width):
                chance = mass[links.first + row, side, lead]
                if chance > 0:
                    mass[links.first + row, side, lead] = 0
                    _pass_on(links, row, side, lead, chance, odds, worth, mass, totals)
    return len(order)


@inlined
def _pass_on(
    links: Links,
    row: int,
    side: int,
    lead: int,
    chance: float,
    odds: Floats,
    worth: Floats,
    mass: Floats,
    totals: Floats,
) -> None:
    sign, before = 1 - 2 * side, worth[links.first + row]
    if links.endings[row]:
        last = links.ending_points[row] if len(links.ending_points) else links.endings[row] - _DRAW
        totals[DRAWS + np.sign(lead - mass.shape[2] // 2 + sign * last)] += chance
        return
    totals[PLIES] += chance
    for throw in range(len(odds)):
        offer = row * len(odds) + throw
        first, end = links.starts[offer], links.starts[offer + 1]
        share, kept = chance * odds[throw] / (end - first), 0
        for move in range(first, end):
            child, again = links.children[move], len(links.again) > 0 and links.again[move]
            points = links.points[move] if len(links.points) else 0
            mass[child, side if again else 1 - side, lead + sign * points] += share
            after = points + (worth[child] if again else -worth[child])
            kept += after > 0 if before > 0 else after == 0
        totals[OFFERED] += chance * odds[throw] * (end - first)
        if before >= 0:
            totals[RISKED] += chance * odds[throw]
            totals[KEPT] += share * kept


@kernel
def _add(links: Links, order: Places, counts: Ints) -> int:
    """Passes on each row's count. Returns how many it did before one needed the spare limb."""
    limbs, throws = counts.shape[1], (len(links.starts) - 1) // len(links.endings)
    for done in range(len(order)):
        row, parent = order[done], links.first + order[done]
        for limb in range(limbs - 1):
            counts[parent, limb + 1] += counts[parent, limb] >> _LIMB_BITS
            counts[parent, limb] &= (1 << _LIMB_BITS) - 1
        if counts[parent, -1]:
            return done
        for limb in range(limbs - 1 if links.endings[row] else 0):
            counts[-1, limb] += counts[parent, limb]
        for move in range(links.starts[row * throws], links.starts[(row + 1) * throws]):
            for limb in range(limbs - 1):
                counts[links.children[move], limb] += counts[parent, limb]
    return len(order)


@kernel
def _spread_exits(links: Links, can_leave: NDArray[np.bool_]) -> bool:
    """Marks the rows with a move out of the tier or to a marked row. Returns whether any is new."""
    count, is_news = len(can_leave), False
    throws = (len(links.starts) - 1) // count
    for step in range(2 * count):  # up and then down, as a long chain may run either way
        row = min(step, 2 * count - 1 - step)
        for move in range(links.starts[row * throws], links.starts[(row + 1) * throws]):
            if can_leave[row]:
                break
            child = links.children[move] - links.first
            if child >= count or can_leave[child]:
                can_leave[row] = is_news = True
    return is_news
