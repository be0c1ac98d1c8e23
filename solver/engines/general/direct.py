"""The direct way to solve a game, which keeps everything in memory and cannot be resumed.

The forward pass adds each position to a set, which gives it an *index* in one array of outcomes.
So children are never sorted or written to scratch. The forward pass gives up if the game is too
large or too long, or if the set cannot hold its keys.

Narrow keys go in a bitmap, which is so quick that the backward pass just makes the moves again.
Wide keys go in a hash table, and their moves cost more, so those are kept, as indexes.
"""

import collections
import contextlib
import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np

from solver.compiled_keys import by_tier, gather, scatter, sort_on_threads
from solver.engines.general.bitmap import Bitmap, SetFullError
from solver.engines.general.budget import Budget
from solver.engines.general.forecast import Forecaster
from solver.engines.general.hash_table import HashTable
from solver.engines.general.moves import CHANGING_RULES, BrokenRuleError, batches_of, checked_tiers
from solver.engines.general.scratch import checksum
from solver.engines.general.shards import ShardReader, Solution, Units
from solver.keys import Keys, KeyType, int_at, is_wide
from solver.rows import Expansion, Places
from solver.runtime.job import Job
from solver.values import remoteness_fold as scores
from solver.values.fold import Links, PackedOutcomes
from solver.values.remoteness_fold import RemotenessFold

T = TypeVar("T")
KeySet = Bitmap | HashTable

_READER_ROWS = 1 << 17
_PLAIN_MOVE_COST = 400  # a move in plain Python counts as this many compiled ones
_EVERY_BYTE = np.arange(256, dtype=np.uint8)


def solve_directly(units: Units, job: Job, budget: Budget, root: Keys) -> Solution | None:
    """Returns None if the game must be solved in shards."""
    forward = _DirectForward(units, job, budget, root)
    try:
        tiers = forward.find()
    except (SetFullError, _NotDirectError):
        return None
    outcomes = _DirectBackward(units, job, budget, forward.reached, tiers, root.dtype).solve()
    readers = {
        number: _readers(tier.keys, outcomes[number], root.dtype) for number, tier in tiers.items()
    }
    return Solution(readers, any(tier.loops for tier in tiers.values()))


def _readers(keys: Keys, outcomes: PackedOutcomes, kind: KeyType) -> list[ShardReader]:
    def starting_at(first: int) -> ShardReader:
        some, theirs = keys[first : first + _READER_ROWS], outcomes[first : first + _READER_ROWS]
        return ShardReader(
            len(some),
            int_at(some, 0),
            int_at(some, -1),
            lambda: (some.astype(kind, copy=False), theirs),
        )

    return list(map(starting_at, range(0, len(keys), _READER_ROWS)))


class _NotDirectError(Exception):
    """The game is too large or too long, or has loops that cannot be settled here."""


class _MoveTotal(NamedTuple):
    """Sums over some moves. If the two passes get different sums, the rules have changed."""

    moves: int = 0
    checksum: int = 0

    def plus(self, other: "_MoveTotal") -> "_MoveTotal":
        return _MoveTotal(self.moves + other.moves, (self.checksum + other.checksum) % (1 << 64))


def _total_of(children: Keys) -> _MoveTotal:
    return _MoveTotal(len(children), checksum(children.view(np.int64)))


class _IndexedBatch(NamedTuple):
    """Some parents and their moves, with the index of each parent and each child."""

    parents: Places
    expansion: Expansion  # the next batch overwrites its children
    children: Places

    def kept(self) -> "_IndexedBatch":
        """Copies all of the moves but their keys, so that the arrays behind them can be freed."""
        moves = self.expansion
        arrays = {name: getattr(moves, name) for name in moves.__slots__ if name != "children"}
        copies = {name: each.copy() for name, each in arrays.items() if each is not None}
        return self._replace(expansion=Expansion(**copies, children=self.children))

    @property
    def nbytes(self) -> int:
        arrays = (getattr(self.expansion, name) for name in self.expansion.__slots__)
        return self.parents.nbytes + sum(each.nbytes for each in arrays if each is not None)


class _Explored(NamedTuple):
    """What the forward pass learns from a shard."""

    new: list[tuple[int, Keys]]  # children, by tier
    total: _MoveTotal
    stays_inside: bool  # whether any move does
    kept: list[_IndexedBatch]


class _DirectTier(NamedTuple):
    keys: Keys  # ascending; those from a bitmap may be in 32 bits
    total: _MoveTotal
    loops: bool
    kept: list[list[_IndexedBatch]]  # the moves of each shard of each ply, or none


class _DirectForward:
    def __init__(self, units: Units, job: Job, budget: Budget, root: Keys) -> None:
        self._units, self._workers, self._budget = units, job.workers, budget
        self._root = root
        self._forecaster = Forecaster(job, budget, units.rules, root)
        self.reached: KeySet = (
            HashTable(root.dtype, budget.room_for_hash_table())
            if is_wide(root.dtype)
            else Bitmap(budget.room_for_bitmap())
        )
        self._waiting: dict[int, list[Keys]] = collections.defaultdict(list)  # by tier
        self._order: list[int] = []  # a heap of the tiers that wait
        self._work = 0  # in compiled moves
        self._kept_bytes = 0
        self._loop_rows = self._loop_moves = 0  # the most in any looping tier

    def find(self) -> dict[int, _DirectTier]:
        """Returns the tiers in ascending order, and leaves their keys numbered in `reached`."""
        self.reached.add(self._root.copy())
        self._add_waiting(int(self._units.rules.tiers(self._root)[0]), self._root)
        tiers = {}
        while self._order:
            number = self._order[0]
            tiers[number] = self._find_tier(number)
        if isinstance(self.reached, Bitmap):
            self.reached.close()
        return tiers

    def _find_tier(self, number: int) -> _DirectTier:
        plies, kept, rows, total, loops = [], [], 0, _MoveTotal(), False
        # Only plain rules can change their moves, and making those again is what shows it.
        keeps = isinstance(self.reached, HashTable) and self._units.rules.is_compiled
        while number in self._waiting:
            keys = sort_on_threads(self._workers, self._waiting.pop(heapq.heappop(self._order)))
            plies.append(keys)
            rows += len(keys)
            self._forecaster.next_keys(keys)
            shards, by_shard = self._budget.direct_shards(keys), {}
            units = [partial(self._explore, number, shard, keeps) for shard in shards]
            with contextlib.closing(self._workers.each(units)) as results:
                for index, explored in results:
                    for later, new in explored.new:
                        self._add_waiting(later, new)
                    total = total.plus(explored.total)
                    loops |= explored.stays_inside
                    if loops:
                        self._note_loop(rows, total.moves)
                    if keeps:
                        by_shard[index] = explored.kept
                        self._kept_bytes += sum(batch.nbytes for batch in explored.kept)
                    cost = 1 if self._units.rules.is_compiled else _PLAIN_MOVE_COST
                    self._work += cost * explored.total.moves
                    self._forecaster.found(len(shards[index]))
                    self._require_room()
            kept += [by_shard[index] for index in sorted(by_shard)]
        whole = sort_on_threads(self._workers, plies) if len(plies) > 1 else plies[0]
        return _DirectTier(whole, total, loops, kept)

    def _explore(self, tier: int, keys: Keys, keeps: bool) -> _Explored:
        rules, keys = self._units.rules, keys.astype(self._root.dtype, copy=False)
        if self._units.check:
            self._units.check(keys)
        found, kept, total, stays_inside = [], [], _MoveTotal(), False
        for parents, expansion in batches_of(rules, keys, self._budget.tuning.direct_batch_moves):
            children = expansion.children
            _, tiers = checked_tiers(rules, tier, parents, expansion, children)
            stays_inside |= tier in tiers
            total = total.plus(_total_of(children))
            if isinstance(self.reached, Bitmap):
                new = self.reached.add(children)
            else:
                new, indexes = self.reached.add(children)
                if keeps:
                    batch = _IndexedBatch(self.reached.indexes(parents), expansion, indexes)
                    kept.append(batch.kept())
            if len(new):
                split = by_tier(new, rules.tiers(new)) if len(tiers) > 1 else {tiers[0]: new}
                found += [(later, self.reached.compact(some)) for later, some in split.items()]
            self._require_room()
        return _Explored(found, total, stays_inside, kept)

    def _add_waiting(self, tier: int, keys: Keys) -> None:
        if tier not in self._waiting:
            heapq.heappush(self._order, tier)
        self._waiting[tier].append(keys)

    def _note_loop(self, rows: int, moves: int) -> None:
        if not isinstance(self._units.fold, RemotenessFold):  # `_link` works on its scores
            raise _NotDirectError
        self._loop_rows, self._loop_moves = max(self._loop_rows, rows), max(self._loop_moves, moves)

    def _require_room(self) -> None:
        budget, rows = self._budget, max(self.reached.size, self._forecaster.expected_rows())
        held = self.reached.nbytes + self._kept_bytes
        fits = budget.holds_direct(held, rows, self._loop_rows, self._loop_moves)
        if not fits or self._work > budget.tuning.direct_moves * self._workers.threads:
            raise _NotDirectError


class _DirectBackward:
    def __init__(
        self,
        units: Units,
        job: Job,
        budget: Budget,
        reached: KeySet,
        tiers: dict[int, _DirectTier],
        kind: KeyType,
    ) -> None:
        self._units, self._job, self._budget = units, job, budget
        self._reached, self._tiers, self._kind = reached, tiers, kind
        self._counting = np.arange(budget.tuning.direct_batch_moves, dtype=np.int32)
        # Folding no moves shows the shape and the type of an outcome.
        no_moves = units.rules.expand(np.empty(0, kind), np.empty(0, kind))
        like = units.fold.outcomes(no_moves, self._counting[:0], np.empty(0, np.uint8))
        # Both arrays go by index. The spare entry is for a child that the forward pass never saw.
        self._outcomes = np.zeros((reached.size + 1, *like.shape[1:]), like.dtype)
        self._rows = np.empty(reached.size + 1, np.int32)  # numbers the rows of a looping tier
        self._solved: dict[int, PackedOutcomes] = {}
        self._work = sum(len(tier.keys) + tier.total.moves for tier in tiers.values())
        self._work_done = 0

    def solve(self) -> dict[int, PackedOutcomes]:
        """Returns each tier's outcomes, in the order of its keys."""
        # Settling takes one thread, so the others meanwhile make the moves of the tier before.
        settling: list[Callable[[], None]] = []
        for number, tier in reversed(self._tiers.items()):
            if tier.loops:
                batches = self._each_batch(tier, _IndexedBatch.kept, alongside=settling)
                settling = [partial(self._settle, number, *self._link(batches))]
                del batches
            else:
                self._job.workers.run(settling)
                settling = []
                self._keep(number, self._each_batch(tier, self._fold))
        self._job.workers.run(settling)
        for number, tier in self._tiers.items():
            if tier.loops and tier.kept:  # its rows were numbered ply by ply
                self._solved[number] = gather(self._outcomes, self._reached.indexes(tier.keys))
        return self._solved

    def _each_batch(
        self,
        tier: _DirectTier,
        work: Callable[[_IndexedBatch], T],
        alongside: Sequence[Callable[[], Any]] = (),
    ) -> list[T]:
        """Returns the result of `work` on each batch of a tier's moves, in order."""
        totals: list[_MoveTotal] = []

        def made_again(keys: Keys) -> Iterator[_IndexedBatch]:
            keys, indexes = keys.astype(self._kind, copy=False), self._reached.indexes
            for parents, expansion in batches_of(self._units.rules, keys, len(self._counting)):
                totals.append(_total_of(expansion.children))
                yield _IndexedBatch(indexes(parents), expansion, indexes(expansion.children))

        def on_shard(batches: Iterable[_IndexedBatch]) -> tuple[list[T], int]:
            results, size = [], 0
            for batch in batches:
                results.append(work(batch))
                size += len(batch.parents) + len(batch.children)
            return results, size

        shards = tier.kept or map(made_again, self._budget.direct_shards(tier.keys))
        units: list[Callable[[], Any]] = [*alongside, *(partial(on_shard, each) for each in shards)]
        done = {}
        for index, result in self._job.workers.each(units):
            if (shard := index - len(alongside)) >= 0:
                done[shard], size = result
                self._work_done += size
                self._job.progress.update("Solving", min(self._work_done, self._work), self._work)
        if not tier.kept and reduce(_MoveTotal.plus, totals, _MoveTotal()) != tier.total:
            raise BrokenRuleError(CHANGING_RULES, int_at(tier.keys, 0))
        return [result for shard in sorted(done) for result in done[shard]]

    def _fold(self, batch: _IndexedBatch) -> tuple[Places, PackedOutcomes]:
        outcomes = self._units.fold.outcomes(batch.expansion, *self._replies(batch))
        scatter(self._outcomes, batch.parents, outcomes)  # no move of this tier reads them
        return batch.parents, outcomes

    def _replies(self, batch: _IndexedBatch) -> tuple[Places, PackedOutcomes]:
        """Returns each child's place in an array of outcomes, and that array."""
        if self._outcomes.dtype == np.uint8 and self._outcomes.ndim == 1:
            # One-byte outcomes can index a table of all 256 bytes, so the fold unpacks only those.
            return gather(self._outcomes, batch.children, np.int32), _EVERY_BYTE
        return self._counting[: len(batch.children)], gather(self._outcomes, batch.children)

    def _keep(self, number: int, batches: Sequence[tuple[Places, PackedOutcomes]]) -> None:
        """Keeps a tier's outcomes, and gives `self._outcomes` a larger type if they need it."""
        self._solved[number] = joined = np.concatenate([outcomes for _, outcomes in batches])
        if joined.itemsize > self._outcomes.itemsize:  # a fold gives the narrowest type it can
            self._outcomes = self._outcomes.astype(joined.dtype)
            for indexes, outcomes in batches:
                scatter(self._outcomes, indexes, outcomes)

    def _link(self, batches: list[_IndexedBatch]) -> tuple[Places, list[tuple[Places, ...]]]:
        """Returns the indexes of a looping tier's rows, and the moves between those rows."""
        firsts = np.cumsum([0, *(len(batch.parents) for batch in batches)]).tolist()

        def enter(batch: _IndexedBatch, first: int) -> Places:
            # A move to a finished position has a known outcome, which leaves fewer to settle.
            scatter(self._outcomes, batch.parents, scores.ending_outcomes(batch.expansion.endings))
            rows = np.arange(first, first + len(batch.parents), dtype=np.int32)
            scatter(self._rows, batch.parents, rows)
            return rows

        def link(batch: _IndexedBatch, rows: Places) -> tuple[Places, ...]:
            places, replies = self._replies(batch)
            worth = scores.move_scores(replies)
            exits, children = scores.split_moves(
                batch.expansion, places, worth, batch.children, self._rows
            )
            # A win in one is final, so batches that are linked later need not keep moves to it.
            won = np.flatnonzero(exits == scores.WIN_IN_ONE)
            scatter(self._outcomes, batch.parents[won], scores.outcomes_of(exits[won]))
            return rows, exits, batch.expansion.ends, children

        links = self._map(link, batches, self._map(enter, batches, firsts))
        return np.concatenate([batch.parents for batch in batches]), links

    def _settle(self, number: int, indexes: Places, links: list[tuple[Places, ...]]) -> None:
        outcomes = self._units.fold.settle(Links(links))
        scatter(self._outcomes, indexes, outcomes)
        self._keep(number, [(indexes, outcomes)])

    def _map(self, work: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
        calls = zip(*arguments, strict=False)
        return self._job.workers.run([partial(work, *each) for each in calls])
