"""Tiers with moves inside them, where play may loop.

Such a tier is worked on this machine, with a few numbers for each of its rows in memory. Its
moves, which are many more, stay in scratch once they pass the room that is left.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from solver.compile.jit import kernel
from solver.engines.general import scores
from solver.engines.general.budget import Budget
from solver.engines.general.keysets import Ints, Places, distinct, places_in, without
from solver.engines.general.records import Array, Run, Shard, Solved, runs_of
from solver.engines.general.scores import NO_MOVE, Scores, is_draw, one_ply_before
from solver.engines.general.units import Replies, Units
from solver.workers import Workers


class _Links(NamedTuple):
    """Some rows of the tier: their best move out of it, and their moves within it."""

    members: Array
    exits: Array
    ends: Array
    targets: Array


class LoopingTier:
    def __init__(
        self, tier: int, shards: Sequence[Shard], units: Units, workers: Workers, budget: Budget
    ) -> None:
        self._tier, self._shards = tier, shards
        self._units, self._workers, self._budget = units, workers, budget
        self._scratch = units.scratch
        self._rows = sum(shard.keys.size for shard in shards)
        budget.require_loop(self._rows)

    def rest(self, on_round: Callable[[int], None]) -> list[Run]:
        """The rows that only moves within the tier reach."""
        known = self._scratch.keys([shard.keys.whole() for shard in self._shards])
        levels = [known]  # each at most half of the one before, so that adding keys stays cheap
        inside = (run for to, run in runs_of(self._shards) if to == self._tier)
        sources = [partial(self._new_in_run, run, levels) for run in inside]
        while len(frontier := self._union(sources)):
            levels.append(frontier)
            while len(levels) > 2 and 2 * len(levels[-1]) > len(levels[-2]):
                levels[-2:] = [distinct(np.concatenate(levels[-2:]))]
            on_round(len(frontier))
            self._rows += len(frontier)
            step = self._budget.shard_keys(len(frontier))
            sources = [
                partial(self._new_children, frontier[first : first + step], levels)
                for first in range(0, len(frontier), step)
            ]
        return self._scratch.save_runs([distinct(np.concatenate(levels[1:]))] if levels[1:] else [])

    def _union(self, sources: Sequence[Callable[[], Ints]]) -> Ints:
        return self._merged(keys for _, keys in self._workers.each(sources))

    def _merged(self, key_sets: Iterator[Ints]) -> Ints:
        merged, waiting = np.empty(0, np.int64), []
        for keys in key_sets:
            waiting.append(keys)
            if sum(map(len, waiting)) > len(merged):
                merged, waiting = distinct(np.concatenate([merged, *waiting])), []
                self._budget.require_loop(self._rows + len(merged))
        return distinct(np.concatenate([merged, *waiting])) if waiting else merged

    def _new_in_run(self, run: Run, levels: list[Ints]) -> Ints:
        return without(self._scratch.keys([run.whole()]), levels[0])

    def _new_children(self, keys: Ints, levels: list[Ints]) -> Ints:
        batches = self._units.children(self._tier, keys, self._budget.batch_edges(len(keys)))
        inside = (children[self._tier] for *_, children in batches if self._tier in children)
        return self._merged(reduce(without, levels, each) for each in inside)

    def settle(self, replies: Sequence[Replies], on_sweep: Callable[[], None]) -> list[Solved]:
        """The whole tier, solved, and cut into ranges that do not overlap."""
        keys = self._scratch.keys([shard.keys.whole() for shard in self._shards])
        keys.sort()
        linking = [
            partial(self._link, keys, *each) for each in zip(self._shards, replies, strict=True)
        ]
        links = list(itertools.chain(*self._workers.run(linking)))
        # Each row's score, and that of a move to it. What never leaves 0 is an endless draw.
        state = np.zeros((2, len(keys)), np.int32)
        sweepers = self._sweepers(links, state)
        # A draw's remoteness passes only through true draws, so those must be known first.
        for timing_draws in False, True:
            for backward in itertools.cycle((True, False)):
                on_sweep()
                sweeps = [partial(sweeper, timing_draws, backward) for sweeper in sweepers]
                if not any(self._workers.run(sweeps[:: -1 if backward else 1])):
                    break
        self._scratch.delete(each.members.extent.file for each in links)
        del sweepers, sweeps
        outcomes, size = scores.outcomes_of(state[0]), self._budget.shard_keys(len(keys))
        cuts = [slice(first, first + size) for first in range(0, len(keys), size)]
        runs = [self._scratch.save_runs([keys[cut]])[0] for cut in cuts]
        arrays = self._scratch.save_arrays(outcomes[cut] for cut in cuts)
        return [Solved(*each, []) for each in zip(runs, arrays, strict=True)]

    def _sweepers(self, links: list[_Links], state: Scores) -> list[Callable[[bool, bool], bool]]:
        def sweep(arrays: Iterable[Any], timing_draws: bool, backward: bool) -> bool:
            members, exits, ends, targets = arrays
            return _sweep(members, exits, ends, targets, state, timing_draws, backward)

        def read_and_sweep(some: _Links, timing_draws: bool, backward: bool) -> bool:
            return sweep(map(self._scratch.array, some), timing_draws, backward)

        room = self._budget.room_beside_loop(self._rows)
        sweepers: list[Callable[[bool, bool], bool]] = []
        for some in links:
            room -= 8 * sum(array.extent.words for array in some)
            held = [self._scratch.array(array) for array in some if room > 0]
            sweepers.append(partial(sweep, held) if held else partial(read_and_sweep, some))
        return sweepers

    def _link(self, rows: Ints, shard: Shard, replies: Replies) -> list[_Links]:
        keys = self._scratch.keys([shard.keys.whole()])
        members, links = places_in(rows, keys), []
        moves = self._units.moves(shard, keys)
        for batch, (expansion, sent, places), answers in zip(
            shard.batches, moves, replies, strict=True
        ):
            # Runs are in order of tier, so the one that stays within this tier comes first.
            inside = batch.runs[self._tier].size if self._tier in batch.runs else 0
            leaving = scores.move_scores(self._units.gather(answers))
            worth = np.concatenate([np.full(inside, NO_MOVE, np.int32), leaving])
            exits = scores.best_scores(expansion, places, worth)
            count = _keep_inside(expansion.ends, places, places_in(rows, sent[:inside]))
            arrays = members[: batch.parents], exits, expansion.ends, places[:count]
            links.append(_Links(*self._scratch.save_arrays(arrays)))
            members = members[batch.parents :]
        return links


@kernel
def _keep_inside(ends: Places, places: Places, rows: Places) -> int:
    """Keeps the moves whose place is among `rows`, as those rows. Returns their count."""
    first = kept = 0
    for parent in range(len(ends)):
        for edge in range(first, ends[parent]):
            place = places[edge]
            places[kept] = place
            kept += place < len(rows)
        first, ends[parent] = ends[parent], kept
    for edge in range(kept):
        places[edge] = rows[places[edge]]
    return kept


@kernel
def _sweep(
    members: Places,
    exits: Scores,
    ends: Places,
    targets: Places,
    state: Scores,
    timing_draws: bool,
    backward: bool,
) -> bool:
    """Gives each row its best move as things stand, and says whether any row changed.

    A row only ever turns from a draw into a win or a loss, or gets nearer its end. So sweeps
    reach the same result in any order, and threads may read each other's rows at any time.
    """
    changed, own, to_reach = False, state[0], state[1]
    for step in range(len(members)):
        row = len(members) - 1 - step if backward else step
        before = own[members[row]]
        if timing_draws and not is_draw(before):
            continue
        best = exits[row]
        for target in targets[ends[row - 1] if row else 0 : ends[row]]:
            best = max(best, to_reach[np.uint32(target)])
        if is_draw(best) and not timing_draws:
            best = 0
        if best != before:
            own[members[row]], to_reach[members[row]] = best, one_ply_before(best)
            changed = True
    return changed
