"""The forward pass of a direct solve: finds every position, and marks it in a bitmap."""

import collections
import contextlib
import heapq
import time
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.compiled_keys import by_tier, sorted_on
from solver.engines.general.bitmap import Bitmap
from solver.engines.general.budget import Budget
from solver.engines.general.forecast import Watch
from solver.engines.general.packing import checksum
from solver.engines.general.units import Units
from solver.rows import Expansion, Ints
from solver.runtime.workers import Workers
from solver.values.remoteness_fold import RemotenessFold

# Checking the symmetries must not make a solve too long to be direct, and so begin again.
_SLOWER_WITH_CHECK = 3

#: Keys, each set after its tier.
Found = list[tuple[int, NDArray[Any]]]


class NotDirectError(Exception):
    """The solve is too large, too long to do without a journal, or loops in a game of chance."""


@dataclass
class MoveChecksum:
    """A summary of some moves, the same in any order. Both passes must arrive at the same one."""

    count: int = 0
    checksum: int = 0

    @classmethod
    def of(cls, expansion: Expansion) -> "MoveChecksum":
        return cls(len(expansion.children), checksum(expansion.children))

    def add(self, other: "MoveChecksum") -> None:
        self.count += other.count
        self.checksum = (self.checksum + other.checksum) % (1 << 64)


class FoundTier(NamedTuple):
    keys: NDArray[Any]  # ascending, and perhaps in 32 bits
    moves: MoveChecksum
    loops: bool


class Forward:
    def __init__(self, units: Units, workers: Workers, budget: Budget, watch: Watch) -> None:
        self._units, self._workers, self._budget, self._watch = units, workers, budget, watch
        self.bitmap = Bitmap(budget.room_for_bitmap())
        self._waiting: dict[int, list[Ints]] = collections.defaultdict(list)  # keys, by tier
        self._order: list[int] = []  # a heap of the tiers that wait
        self._loop_rows = self._loop_moves = 0
        seconds = budget.tuning.direct_seconds * (_SLOWER_WITH_CHECK if units.check else 1)
        self._deadline = time.process_time() + seconds * workers.threads

    def find(self, first: int, root: int) -> dict[int, FoundTier]:
        """The tiers in ascending order. Raises NotDirectError or BitmapFullError to give up."""
        self._enter(first, self.bitmap.add(np.array([root], np.int64)))
        tiers = {}
        while self._order:
            number = self._order[0]
            tiers[number] = self._find_tier(number)
        self.bitmap.close()
        return tiers

    def _find_tier(self, number: int) -> FoundTier:
        plies, rows, moves, loops = [], 0, MoveChecksum(), False
        while number in self._waiting:
            keys = sorted_on(self._workers, self._waiting.pop(heapq.heappop(self._order)))
            plies.append(keys)
            rows += len(keys)
            self._watch.next_keys(keys)
            shares = self._budget.direct_shares(keys)
            units = [partial(self._new_children, number, share) for share in shares]
            with contextlib.closing(self._workers.each(units)) as results:
                for index, (children, made, stays) in results:
                    for later, new in children:
                        self._enter(later, new)
                    moves.add(made)
                    if loops := loops or stays:
                        if not isinstance(self._units.fold, RemotenessFold):
                            raise NotDirectError
                        self._loop_rows = max(self._loop_rows, rows)
                        self._loop_moves = max(self._loop_moves, moves.count)
                    self._watch.found(len(shares[index]))
                    self._require_room()
        whole = sorted_on(self._workers, plies) if len(plies) > 1 else plies[0]
        return FoundTier(whole, moves, loops)

    def _new_children(self, tier: int, keys: Ints) -> tuple[Found, MoveChecksum, bool]:
        """Those not yet found; the moves made; and whether any stays in the tier."""
        if self._units.check:
            self._units.check(keys)
        found, moves, stays = [], MoveChecksum(), False
        for parents, expansion in self._units.expansions(keys, self._budget.tuning.direct_edges):
            _, reached = self._units.checked_tiers(tier, parents, expansion, expansion.children)
            stays |= tier in reached
            moves.add(MoveChecksum.of(expansion))
            if len(new := self.bitmap.add(expansion.children)):
                is_mixed = len(reached) > 1
                tiers = (
                    by_tier(new, self._units.rules.tiers(new)) if is_mixed else {reached[0]: new}
                )
                found += [(later, self.bitmap.narrowed(some)) for later, some in tiers.items()]
            self._require_room()
        return found, moves, stays

    def _enter(self, tier: int, keys: Ints) -> None:
        if tier not in self._waiting:
            heapq.heappush(self._order, tier)
        self._waiting[tier].append(keys)

    def _require_room(self) -> None:
        rows = max(self.bitmap.size, self._watch.expected_rows())
        fits = self._budget.holds_direct(
            self.bitmap.nbytes, rows, self._loop_rows, self._loop_moves
        )
        if not fits or time.process_time() > self._deadline:
            raise NotDirectError
