"""A tier with moves inside it that is too big for memory, worked by the ordinary units.

Each ply of remoteness costs a whole pass over the tier, so this is the slow way: see `loops`.
"""

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from solver.engines.general.records import Array, Run, Shard, Solved, runs_of
from solver.engines.general.scores import ENDLESS_DRAW, Decisive
from solver.engines.general.steps import Steps
from solver.engines.general.units import Replies
from solver.engines.general.watch import Watch


def close(steps: Steps, tier: int, shards: list[Shard], watch: Watch) -> list[Shard]:
    """The whole tier, from the shards by which it is entered."""
    scratch, known = steps.units.scratch, [shard.keys for shard in shards]
    for ply in itertools.count():
        frontier = [run for to, run in runs_of(shards) if to == tier]
        spent = [run.file for _, run in runs_of(shards)]
        watch.next_step(sum(run.size for run in frontier))
        shards = steps.explore(("ply", tier, ply), tier, frontier, watch.found, known)
        scratch.delete(spent)
        if not shards:
            break
        known += [shard.keys for shard in shards]
    # The plies' ranges overlap, and replies need ranges that do not.
    shards = steps.explore(("closed", tier), tier, known, lambda rows: watch.found(0))
    scratch.delete(run.file for run in known)
    return shards


def settle(
    steps: Steps,
    tier: int,
    shards: Sequence[Shard],
    exits: Sequence[Replies],
    on_range: Callable[[int], None],
) -> list[Solved]:
    """Solves every shard from the last pass's outcomes, until a pass changes nothing."""
    scratch = steps.units.scratch
    inside = [run for to, run in runs_of(shards) if to == tier]

    def unknown(keys: Run) -> Solved:
        return Solved(
            keys, scratch.save_arrays([np.full(keys.size, ENDLESS_DRAW, np.uint8)])[0], []
        )

    solved = steps.journal.once(("unknown", tier), lambda: [unknown(s.keys) for s in shards])
    ranges = [(each.keys, partial(steps.units.reply_from, each)) for each in solved]
    solved, replies = steps.solve(("pass", tier), ranges, inside, on_range)
    # A draw's remoteness passes only through true draws, so those must be known first.
    for timing_draws in False, True:
        units = dataclasses.replace(steps.units, scoring=Decisive(timing_draws))
        for number in itertools.count():
            ranges = [
                (shard.keys, partial(units.solve_again, shard, _joined(shard, replies, out), was))
                for shard, out, was in zip(shards, exits, solved, strict=True)
            ]
            before = solved
            solved, replies = steps.solve(
                ("pass", tier, timing_draws, number), ranges, inside, on_range
            )
            replaced = {each.outcomes for each in before} - {each.outcomes for each in solved}
            scratch.delete(_files([*replaced, *(r for each in before for r in each.replies)]))
            if not replaced:
                break
    scratch.delete(_files([reply for each in solved for reply in each.replies]))
    return solved


def _joined(shard: Shard, inside: dict[Run, list[Array]], exits: Replies) -> Replies:
    """Runs are in order of tier, so the one that stays inside comes first."""
    return [
        [*(reply for run in batch.runs.values() for reply in inside.get(run, ())), *leaving]
        for batch, leaving in zip(shard.batches, exits, strict=True)
    ]


def _files(arrays: list[Array]) -> list[str]:
    return [array.extent.file for array in arrays]
