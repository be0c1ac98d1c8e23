"""The two units of work. Their inputs and outputs are in scratch, so they can run anywhere.

`explore` merges one key range of the runs that earlier tiers sent, and sends on runs of its own
children. `solve` reads the replies to those runs, and replies in turn to the runs that it merged.
No unit needs a whole tier, so its memory does not grow with the game.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from games.kit.errors import MOVES, TIERS
from solver.compiled_keys import Index, by_tier, extremes, places_in, sort_distinct, without
from solver.engines.general import broken_rules
from solver.engines.general.broken_rules import BrokenRuleError
from solver.engines.general.records import Array, Batch, Overlap, Run, Shard, Solved
from solver.engines.general.scratch import Scratch
from solver.rows import Expansion, Ints, Places
from solver.rules.checking.symmetry import SymmetryCheck
from solver.rules.plain import Rules
from solver.runtime.jit import kernel
from solver.values.base import Fold

#: For each batch of a shard, the replies to its runs, in the order of their keys.
Replies = Sequence[Sequence[Array]]


@dataclass(frozen=True)
class Units:
    rules: Rules
    fold: Fold
    scratch: Scratch
    #: For a game whose symmetries must be checked, at each row as it is explored.
    check: SymmetryCheck | None = None

    def explore(
        self,
        tier: int,
        new: Sequence[Overlap],
        known: Sequence[Overlap],
        low: int,
        high: int,
        edges: int,
    ) -> Shard | None:
        keys = sort_distinct(self.scratch.keys(new, low, high))
        for overlap in known:
            keys = without(keys, self.scratch.keys([overlap], low, high))
        if not len(keys):
            return None
        if self.check:
            self.check(keys)
        batches = []
        for parents, count, children in self.children(tier, keys, edges):
            runs = dict(zip(children, self.scratch.save_runs(children.values()), strict=True))
            batches.append(Batch(parents, count, runs))
        return Shard(self.scratch.save_runs([keys])[0], batches)

    def merge(self, overlaps: Sequence[Overlap], low: int, high: int) -> list[Run]:
        keys = sort_distinct(self.scratch.keys(overlaps, low, high))
        return self.scratch.save_runs([keys] if len(keys) else [])

    def children(
        self, tier: int, keys: Ints, edges: int
    ) -> Iterator[tuple[int, int, dict[int, Ints]]]:
        """For each batch of at most `edges` moves: its parents, its moves, its children by tier."""
        for parents, expansion in self.expansions(keys, edges):
            unique = sort_distinct(expansion.children)
            tiers, _ = self.checked_tiers(tier, parents, expansion, unique)
            yield len(parents), len(expansion.children), by_tier(unique, tiers)

    def expansions(self, keys: Ints, edges: int) -> Iterator[tuple[Ints, Expansion]]:
        """Each batch's parents and its moves, at most `edges`, which are good until the next."""
        keys, room = keys.astype(np.int64, copy=False), np.empty(edges, np.int64)
        while len(keys):
            expansion = self.rules.expand(keys, room)
            yield keys[: len(expansion.endings)], expansion
            keys = keys[len(expansion.endings) :]

    def checked_tiers(
        self, tier: int, keys: Ints, expansion: Expansion, children: Ints
    ) -> tuple[Ints, range]:
        """The tiers of a batch's children, and the range that they lie in.

        Raises BrokenRuleError if the batch's moves are not allowed.
        """
        if (stuck := _first_stuck(expansion.endings, expansion.ends)) >= 0:
            raise BrokenRuleError(broken_rules.NO_MOVE, int(keys[stuck]))
        if not len(children):
            return children, range(0)
        if extremes(children)[0] < 0:
            raise self._blame(broken_rules.TOO_WIDE, keys, lambda states: states < 0)
        tiers = self.rules.tiers
        lowest, highest = extremes(reached := tiers(children))
        if lowest < tier:
            raise self._blame(broken_rules.TIER_FALLS, keys, lambda states: tiers(states) < tier)
        if highest >= TIERS:
            raise self._blame(broken_rules.BAD_TIER, keys, lambda states: tiers(states) >= TIERS)
        return reached, range(lowest, highest + 1)

    def solve(
        self, shard: Shard, replies: Replies, asking: Sequence[Overlap], low: int, high: int
    ) -> Solved:
        keys = self.scratch.keys([shard.keys.whole()])
        outcomes = [
            self.fold.outcomes(expansion, places, self.gather(answers))
            for (expansion, _, places), answers in zip(
                self.moves(shard, keys), replies, strict=True
            )
        ]
        joined = np.concatenate(outcomes)
        (saved,) = self.scratch.save_arrays([joined])
        return Solved(shard.keys, saved, self._replies(keys, joined, asking, low, high))

    def reply_from(self, solved: Solved, asking: Sequence[Overlap], low: int, high: int) -> Solved:
        """The second half of `solve`, for a range whose outcomes are known already."""
        keys, outcomes = (
            self.scratch.keys([solved.keys.whole()]),
            self.scratch.array(solved.outcomes),
        )
        return solved._replace(replies=self._replies(keys, outcomes, asking, low, high))

    def moves(self, shard: Shard, keys: Ints) -> Iterator[tuple[Expansion, Ints, Places]]:
        """For each batch: its moves, its runs joined, and each child's place in those."""
        room = np.empty(max(MOVES, *(max(batch[:2]) for batch in shard.batches)), np.int64)
        for batch in shard.batches:
            parents, keys = keys[: batch.parents], keys[batch.parents :]
            expansion = self.rules.expand(parents, room)
            if (len(expansion.endings), len(expansion.children)) != batch[:2]:
                raise BrokenRuleError(broken_rules.UNSTEADY, int(parents[0]))
            sent = self.scratch.keys([run.whole() for run in batch.runs.values()])
            try:
                places = Index(sent).places(expansion.children)
            except KeyError as missing:
                raise BrokenRuleError(broken_rules.UNSTEADY, *missing.args) from None
            yield expansion, sent, places

    def gather(self, replies: Sequence[Array]) -> NDArray[Any]:
        return np.concatenate([*map(self.scratch.array, replies)] or [np.empty(0, np.uint8)])

    def _replies(
        self, keys: Ints, outcomes: NDArray[Any], asking: Sequence[Overlap], low: int, high: int
    ) -> list[Array]:
        return self.scratch.save_arrays(
            outcomes.take(places_in(keys, self.scratch.keys([overlap], low, high)), axis=0)
            for overlap in asking
        )

    def _blame(
        self, message: str, keys: Ints, is_wrong: Callable[[Ints], NDArray[np.bool_]]
    ) -> BrokenRuleError:
        """The error, with the first key that has a wrong child."""
        for parents, expansion in self.expansions(keys, MOVES):
            ends = expansion.ends
            for edge in is_wrong(expansion.children).nonzero()[0]:
                parent = ends.searchsorted(edge, "right") * len(parents) // len(ends)
                return BrokenRuleError(message, int(parents[parent]))
        return BrokenRuleError(broken_rules.UNSTEADY, int(parents[0]))


@kernel
def _first_stuck(endings: NDArray[np.int8], ends: Places) -> int:
    """The first unfinished state that has no move for some throw, or -1."""
    throws = len(ends) // len(endings)
    # A finished state has no moves, so counting tells whether there is any other, and is quicker.
    empty, finished = int(ends[0] == 0), 0
    for group in range(1, len(ends)):
        empty += ends[group] == ends[group - 1]
    for ending in endings:
        finished += ending != 0
    for group in range(len(ends) if empty > finished * throws else 0):
        if ends[group] == (ends[group - 1] if group else 0) and not endings[group // throws]:
            return group // throws
    return -1
