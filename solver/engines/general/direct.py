"""Solves a game with narrow keys in memory, finding each child by its bits, with no journal.

The bitmap of the positions found gives each an index into one array of outcomes. So children are
never sorted, hashed or written to scratch. It is tried first, and gives up while still finding
positions if a key is too wide or the solve too large or too long.
"""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from solver.compiled_keys import gather, scatter
from solver.engines.general.bitmap import Bitmap, BitmapFullError
from solver.engines.general.broken_rules import UNSTEADY, BrokenRuleError
from solver.engines.general.budget import Budget
from solver.engines.general.direct_finding import Forward, FoundTier, MoveChecksum, NotDirectError
from solver.engines.general.forecast import Watch, forecast
from solver.engines.general.links import split_moves
from solver.engines.general.records import Solution, SolvedRange
from solver.engines.general.settling import settle
from solver.engines.general.units import Units
from solver.rows import Expansion, Ints, Places
from solver.runtime.job import Job
from solver.values import remoteness_fold as scores
from solver.values.margin_fold import MarginFold

T = TypeVar("T")
Outcomes = NDArray[Any]

_RANGE_ROWS = 1 << 17
_EVERY_BYTE = np.arange(256, dtype=np.uint8)


def solve_directly(units: Units, job: Job, budget: Budget, root: int) -> Solution | None:
    """None if the game is not one for this way."""
    if isinstance(units.fold, MarginFold):  # its looping tiers are settled in a way of their own
        return None
    first = int(units.rules.tiers(np.array([root], np.int64))[0])
    watch = Watch(job, budget, units, partial(forecast, units, job.workers, first, root))
    forward = Forward(units, job.workers, budget, watch)
    try:
        tiers = forward.find(first, root)
    except (BitmapFullError, NotDirectError):
        return None
    outcomes = _Backward(units, job, budget, forward.bitmap, tiers).solve()
    ranges = {number: _ranges(tier.keys, outcomes[number]) for number, tier in tiers.items()}
    return Solution(ranges, any(tier.loops for tier in tiers.values()))


def _ranges(keys: NDArray[Any], outcomes: Outcomes) -> list[SolvedRange]:
    def starting_at(first: int) -> SolvedRange:
        some, theirs = keys[first : first + _RANGE_ROWS], outcomes[first : first + _RANGE_ROWS]
        return SolvedRange(
            len(some), int(some[0]), int(some[-1]), lambda: (some.astype(np.int64), theirs)
        )

    return list(map(starting_at, range(0, len(keys), _RANGE_ROWS)))


class _Batch(NamedTuple):
    """Some parents and their moves. Indexes are those that the bitmap gives."""

    parents: Places
    expansion: Expansion  # whose children are good only until the next batch is made
    children: Places


class _Backward:
    def __init__(
        self, units: Units, job: Job, budget: Budget, bitmap: Bitmap, tiers: dict[int, FoundTier]
    ) -> None:
        self._units, self._job, self._budget = units, job, budget
        self._bitmap, self._tiers = bitmap, tiers
        self._in_order = np.arange(budget.tuning.direct_edges, dtype=np.int32)
        nothing = units.rules.expand(np.empty(0, np.int64), np.empty(0, np.int64))
        like = units.fold.outcomes(nothing, self._in_order[:0], np.empty(0, np.uint8))
        # By index. The spare one is for a stray child of unsteady rules.
        self._outcomes = np.zeros((bitmap.size + 1, *like.shape[1:]), like.dtype)
        self._rows = np.empty(bitmap.size + 1, np.int32)  # within its tier, if that loops
        self._solved: dict[int, Outcomes] = {}
        self._work_done = 0
        self._work = sum(len(tier.keys) + tier.moves.count for tier in tiers.values())

    def solve(self) -> dict[int, Outcomes]:
        """Each tier's outcomes, in the order of its keys."""
        # Settling takes one thread, so the others meanwhile make the moves of the tier before.
        settling: list[Callable[[], None]] = []
        for number, tier in reversed(self._tiers.items()):
            if tier.loops:
                batches = self._each_batch(tier, self._hold, settling)
                settling = [partial(self._settle, number, *self._link(batches))]
                del batches
            else:
                self._job.workers.run(settling)
                settling = []
                self._keep(number, self._each_batch(tier, self._fold, settling))
        self._job.workers.run(settling)
        return self._solved

    def _each_batch(
        self, tier: FoundTier, work: Callable[[_Batch], T], others: Sequence[Callable[[], Any]]
    ) -> list[T]:
        """The result of `work` on each batch of a tier. `others` run alongside."""

        def on_share(keys: Ints) -> tuple[list[T], MoveChecksum]:
            results, moves, indexes = [], MoveChecksum(), self._bitmap.numbers
            for parents, expansion in self._units.expansions(keys, len(self._in_order)):
                moves.add(MoveChecksum.of(expansion))
                results.append(
                    work(_Batch(indexes(parents), expansion, indexes(expansion.children)))
                )
            return results, moves

        shares = self._budget.direct_shares(tier.keys)
        units: list[Callable[[], Any]] = [*others, *(partial(on_share, share) for share in shares)]
        done, moves = {}, MoveChecksum()
        for index, result in self._job.workers.each(units):
            if (share := index - len(others)) >= 0:
                done[share], made = result
                moves.add(made)
                self._work_done += len(shares[share]) + made.count
                self._job.progress.update("Solving", min(self._work_done, self._work), self._work)
        if moves != tier.moves:
            raise BrokenRuleError(UNSTEADY, int(tier.keys[0]))
        return [result for share in sorted(done) for result in done[share]]

    def _fold(self, batch: _Batch) -> tuple[Places, Outcomes]:
        outcomes = self._units.fold.outcomes(batch.expansion, *self._replies(batch))
        scatter(self._outcomes, batch.parents, outcomes)  # no move of this tier reads them
        return batch.parents, outcomes

    def _replies(self, batch: _Batch) -> tuple[Places, Outcomes]:
        """The children's outcomes, as places among some outcomes."""
        if self._outcomes.dtype == np.uint8 and self._outcomes.ndim == 1:
            # A byte is its own place, so the fold unpacks 256 outcomes and not one for each move.
            return gather(self._outcomes, batch.children, np.int32), _EVERY_BYTE
        return self._in_order[: len(batch.children)], gather(self._outcomes, batch.children)

    def _keep(self, number: int, batches: Sequence[tuple[Places, Outcomes]]) -> None:
        """The outcomes are entered already, but must be again if they did not fit."""
        self._solved[number] = joined = np.concatenate([outcomes for _, outcomes in batches])
        if joined.itemsize > self._outcomes.itemsize:  # a fold gives the narrowest type
            self._outcomes = self._outcomes.astype(joined.dtype)
            for indexes, outcomes in batches:
                scatter(self._outcomes, indexes, outcomes)

    def _hold(self, batch: _Batch) -> _Batch:
        """A copy that keeps no larger array alive."""
        moves, none = batch.expansion, np.empty(0, np.int64)
        return batch._replace(
            expansion=dataclasses.replace(moves, ends=moves.ends.copy(), children=none)
        )

    def _link(self, batches: list[_Batch]) -> tuple[Places, list[tuple[Places, ...]]]:
        """The indexes of a looping tier's rows, and their links."""
        firsts = np.cumsum([0, *(len(batch.parents) for batch in batches)]).tolist()

        def enter(batch: _Batch, first: int) -> Places:
            # A move to a finished position is as good as an exit, which leaves fewer to settle.
            scatter(self._outcomes, batch.parents, scores.ending_outcomes(batch.expansion.endings))
            rows = np.arange(first, first + len(batch.parents), dtype=np.int32)
            scatter(self._rows, batch.parents, rows)
            return rows

        def link(batch: _Batch, rows: Places) -> tuple[Places, ...]:
            places, replies = self._replies(batch)
            worth = scores.move_scores(replies)
            exits, children = split_moves(
                batch.expansion, places, worth, batch.children, self._rows
            )
            # So is a move to a win in one, for the batches that are linked after this one.
            won = np.flatnonzero(exits == scores.WIN_IN_ONE)
            scatter(self._outcomes, batch.parents[won], scores.outcomes_of(exits[won]))
            return rows, exits, batch.expansion.ends, children

        links = self._map(link, batches, self._map(enter, batches, firsts))
        return np.concatenate([batch.parents for batch in batches]), links

    def _settle(self, number: int, indexes: Places, links: list[tuple[Places, ...]]) -> None:
        outcomes = scores.outcomes_of(settle(links, np.asarray, len(indexes)))
        scatter(self._outcomes, indexes, outcomes)
        self._keep(number, [(indexes, outcomes)])

    def _map(self, work: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
        calls = zip(*arguments, strict=False)
        return self._job.workers.run([partial(work, *each) for each in calls])
