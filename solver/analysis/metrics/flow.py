"""Follows every move: chances and counts of games flow from the start, through the tiers.

A row holds the total for its whole class, since symmetric positions have moves into the same
classes. `mass[row, side, lead]` is the chance of arriving there with the first player (side 0) or
the second to move, and with the first player that far ahead of the middle column.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.kit.errors import MOVES, RulesError
from games.kit.game import DRAW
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
)
from solver.graph import MoveGraph, parents_first
from solver.keys import Keys, KeyType, as_keys, converted, int_at
from solver.rows import Bools, Ints, Places
from solver.rules.plain import Rules
from solver.runtime.jit import inlined, kernel
from solver.runtime.progress import Progress, Stage
from solver.runtime.wide_numbers import key_at
from solver.tables.stored import StoredTable

_DRAW = int(DRAW)
_LIMB_BITS = 32  # a count is a row of limbs, which leaves room to add many before carrying
_MOST_LIMBS = 400  # Python refuses to print, or to read as JSON, a number much longer
_NEGLIGIBLE = 1e-16
# Each pass is charged this much more, or a tiny loop that is hard to leave could take hours.
_WORK_OF_A_CALL = 5000


class OverBudgetError(Exception):
    """The work, or the arrays, outgrew what was allowed."""


class _TierMoves(NamedTuple):
    """The fields of a `MoveGraph`, and the points. Rows are numbered from the tier's first."""

    endings: NDArray[np.int8]
    starts: Ints
    children: Places
    #: These three are empty if the tier has none.
    again: Bools
    points: Ints
    ending_points: Ints


class Flow:
    def __init__(
        self, table: StoredTable, rules: Rules, work: int, spare_bytes: int, kind: KeyType
    ) -> None:
        self._rules, self._work, self._spare_bytes = rules, work, spare_bytes
        self._odds = odds_of_throws(table.game)
        self._tiers = np.array(list(table.tiers), np.int64)
        self._firsts = np.cumsum([0, *table.tiers.values()])
        self._keys, self._signs, done = np.empty(len(table), kind), np.empty(len(table)), 0
        for rows in table.chunks():
            here = slice(done, done + len(rows.keys))
            self._keys[here] = converted(rows.keys, kind)
            self._signs[here] = table.valuation.signs(rows)
            done = here.stop
        start = self._rows_of(rules.canonical(as_keys([table.game.start()], kind)))
        self._mass, self._totals = np.zeros((done, 2, 1)), np.zeros(len(Totals._fields))
        counts = np.zeros((done + 1, 2), np.int64)  # the last row is for finished games
        self._mass[start, 0, 0] = counts[start, 0] = 1
        self._counts: Ints | None = counts

    def run(self, progress: Progress) -> tuple[Totals, int | None]:
        """Returns the totals, and the number of games if it is finite and not too long to hold."""
        stage = Stage("Following every move", len(self._keys), progress)
        room = np.empty(4 * MOVES, self._keys.dtype)
        for first, end in itertools.pairwise(self._firsts.tolist()):
            tier = self._moves_of(first, end, room, stage)
            order = parents_first(MoveGraph(*tier[:4]))
            if len(order) == len(tier.endings):
                self._push(first, tier, order)
                self._count(first, tier, order)
            else:
                self._counts = None
                self._drain(first, tier)
        totals = Totals(*self._totals.tolist())
        if self._counts is None:
            return totals, None
        return totals, sum(n << _LIMB_BITS * i for i, n in enumerate(self._counts[-1].tolist()))

    def _moves_of(self, first: int, end: int, room: Keys, stage: Stage) -> _TierMoves:
        batches, children, starts, done = [], [], [np.zeros(1, np.int64)], first
        while done < end:
            batch = self._rules.expand(self._keys[done:end], room)
            batches.append(batch)
            children.append(self._rows_of(batch.children) - first)
            starts.append(batch.ends.astype(np.int64) + starts[-1][-1])
            done += len(batch.endings)
            stage.advance(len(batch.endings))

        def joined(arrays: list[Any]) -> NDArray[Any]:
            return np.empty(0, np.int64) if arrays[0] is None else np.concatenate(arrays)

        has_again = any(batch.again is not None for batch in batches)
        return _TierMoves(
            joined([batch.endings for batch in batches]),
            joined(starts),
            joined(children),
            joined([batch.all_again() for batch in batches]) if has_again else np.empty(0, bool),
            joined([batch.points for batch in batches]),
            joined([batch.ending_points for batch in batches]),
        )

    def _rows_of(self, keys: Keys) -> Places:
        rows = np.empty(len(keys), np.int32)
        tiers = self._tiers.searchsorted(self._rules.tiers(keys)).clip(max=len(self._tiers) - 1)
        if (stray := _find_rows(self._keys, self._firsts, tiers, keys, rows)) >= 0:
            raise RulesError(
                f"Play reaches the state {int_at(keys, stray)}, which the solve did not find. "
                "Test the rules with `solvox check`, and the table with `solvox verify`."
            )
        return rows

    def _push(self, first: int, tier: _TierMoves, order: Places) -> None:
        """Passes on the mass of the rows in `order`, making room for greater leads as it must."""
        while len(order):
            self._spend(len(tier.children) * self._mass.shape[2])
            signs, mass = self._signs[first:], self._mass[first:]
            order = order[_push_mass(tier, order, self._odds, signs, mass, self._totals) :]
            if len(order):
                more = self._mass.shape[2] // 2 + 2
                self._mass = self._widened(self._mass, more, more)

    def _count(self, first: int, tier: _TierMoves, order: Places) -> None:
        """Passes on the rows' counts of games, adding limbs as it must, or gives up counting."""
        while self._counts is not None:
            order = order[_push_counts(tier, order, self._counts[first:]) :]
            if not len(order):
                return
            try:
                limbs = self._counts.shape[1]
                self._counts = self._widened(self._counts, 0, 1 + limbs // 4, _MOST_LIMBS)
            except OverBudgetError:
                self._counts = None

    def _drain(self, first: int, tier: _TierMoves) -> None:
        """Goes round a tier's loops until all that can leave has left. The rest never ends."""
        can_leave = tier.endings != 0
        while _spread_exits(tier, can_leave):
            self._spend(len(tier.children))
        order = np.flatnonzero(can_leave).astype(np.int32)
        while self._mass[first:][order].sum() > _NEGLIGIBLE:
            self._push(first, tier, order)
        self._totals[[DRAWS, ENDLESS]] += self._mass[first + np.flatnonzero(~can_leave)].sum()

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
def _find_rows(keys: Keys, firsts: Ints, tiers: Ints, wanted: Keys, rows: Places) -> int:
    """Finds each wanted key's row in its tier. Returns the index of one that has none, or -1."""
    for index in range(len(wanted)):
        key = key_at(wanted, index)
        row, count = firsts[tiers[index]], firsts[tiers[index] + 1] - firsts[tiers[index]]
        while count > 1:
            half = count >> 1
            row += half * (key_at(keys, row + half) <= key)
            count -= half
        if key_at(keys, row) != key:
            return index
        rows[index] = row
    return -1


@kernel
def _push_mass(
    tier: _TierMoves, order: Places, odds: Floats, signs: Floats, mass: Floats, totals: Floats
) -> int:
    """Passes on each row's mass, and returns how many it did before a lead would not fit."""
    width, throws = mass.shape[2], len(odds)
    for done in range(len(order)):
        row = order[done]
        reach = 0  # how far one move can shift the lead
        for points in tier.points[tier.starts[row * throws] : tier.starts[(row + 1) * throws]]:
            reach = max(reach, abs(points))
        for edge in range(min(reach, width)):
            for side in range(2):
                if mass[row, side, edge] + mass[row, side, ~edge] > 0:
                    return done
        for side in range(2):
            for lead in range(width):
                chance = mass[row, side, lead]
                if chance > 0:
                    mass[row, side, lead] = 0
                    _pass_on(tier, row, side, lead, chance, odds, signs, mass, totals)
    return len(order)


@inlined
def _pass_on(
    tier: _TierMoves,
    row: int,
    side: int,
    lead: int,
    chance: float,
    odds: Floats,
    signs: Floats,
    mass: Floats,
    totals: Floats,
) -> None:
    """Shares one entry of a row's mass among its children, and adds what it meets to `totals`."""
    sign, before = 1 - 2 * side, signs[row]
    if tier.endings[row]:
        last = tier.ending_points[row] if len(tier.ending_points) else tier.endings[row] - _DRAW
        totals[DRAWS + np.sign(lead - mass.shape[2] // 2 + sign * last)] += chance
        return
    totals[PLIES] += chance
    for throw in range(len(odds)):
        offer = row * len(odds) + throw
        first, end = tier.starts[offer], tier.starts[offer + 1]
        share, kept = chance * odds[throw] / (end - first), 0
        for move in range(first, end):
            child, again = tier.children[move], len(tier.again) > 0 and tier.again[move]
            points = tier.points[move] if len(tier.points) else 0
            mass[child, side if again else 1 - side, lead + sign * points] += share
            after = points + (signs[child] if again else -signs[child])
            kept += after > 0 if before > 0 else after == 0
        totals[OFFERED] += chance * odds[throw] * (end - first)
        if before >= 0:
            totals[RISKED] += chance * odds[throw]
            totals[KEPT] += share * kept


@kernel
def _push_counts(tier: _TierMoves, order: Places, counts: Ints) -> int:
    """Passes on each row's count, and returns how many it did before one needed a new limb."""
    limbs, throws = counts.shape[1], (len(tier.starts) - 1) // len(tier.endings)
    for done in range(len(order)):
        row = order[done]
        for limb in range(limbs - 1):
            counts[row, limb + 1] += counts[row, limb] >> _LIMB_BITS
            counts[row, limb] &= (1 << _LIMB_BITS) - 1
        if counts[row, -1]:
            return done
        if tier.endings[row]:
            for limb in range(limbs - 1):
                counts[-1, limb] += counts[row, limb]
        for move in range(tier.starts[row * throws], tier.starts[(row + 1) * throws]):
            for limb in range(limbs - 1):
                counts[tier.children[move], limb] += counts[row, limb]
    return len(order)


@kernel
def _spread_exits(tier: _TierMoves, can_leave: Bools) -> bool:
    """Marks the rows with a move out of the tier or to a marked row. Returns whether any is new."""
    count, found_more = len(can_leave), False
    throws = (len(tier.starts) - 1) // count
    for step in range(2 * count):  # up and then down, as a long chain may run either way
        row = min(step, 2 * count - 1 - step)
        for move in range(tier.starts[row * throws], tier.starts[(row + 1) * throws]):
            if can_leave[row]:
                break
            child = tier.children[move]
            if child >= count or can_leave[child]:
                can_leave[row] = found_more = True
    return found_more
